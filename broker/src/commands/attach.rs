//! Images and video from the sender's machine.

use anyhow::Result;
use snaga_shared::{FileKind, Reply};

use super::{CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, compose, given, invalid};
use crate::media::image;
use crate::media::is_named_like_media;
use crate::media::video;
use crate::state::Intent;
use crate::text;

pub const IMAGE: SlashCommand = SlashCommand {
    name: "image",
    argument: "PATH [MESSAGE]",
    help: "Send an image or a video with this message, or with the next",
    values: Values::File(FileKind::Media),
    entry: MenuEntry::showing(3, "Send image or video", |context| {
        video::check_use(context.endpoint()?)?;
        Ok(context.settings()?.image_tier.to_string())
    })
    .typed(),
    probes: true,
    run: |argument, context| {
        attach(argument, context, video::is_named_like_one(path_and_rest(argument).0.as_ref()))
    },
    ..SlashCommand::PLAIN
};

pub const VIDEO: SlashCommand = SlashCommand {
    name: "video",
    argument: "PATH [MESSAGE]",
    help: "Send a video with this message, or with the next",
    values: Values::File(FileKind::Video),
    probes: true,
    run: |argument, context| attach(argument, context, true),
    ..SlashCommand::PLAIN
};

pub const DROP: SlashCommand = SlashCommand {
    name: "drop",
    help: "Drop what waits to go with the next message",
    run: |_, _| Ok(CommandEffect::Apply(Intent::DropStaged)),
    is_destructive: true,
    ..SlashCommand::PLAIN
};

/// Parts the path from the message. A path with spaces needs no quotes if nothing follows it.
fn path_and_rest(argument: &str) -> (String, &str) {
    match text::first_word(argument) {
        (word, _) if !is_named_like_media(word.as_ref()) && is_named_like_media(argument.as_ref()) => {
            (argument.to_owned(), "")
        }
        (word, rest) => (word, rest.trim()),
    }
}

fn attach(argument: &str, context: &CommandContext, is_video: bool) -> Result<CommandEffect> {
    let (path, message) = path_and_rest(argument);
    let settings = context.settings()?;
    let endpoint = context.endpoint()?;
    let usable = if is_video { video::check_use(endpoint) } else { endpoint.check_sight() };
    usable.map_err(|why| invalid(why.to_string()))?;
    let Some(file) = &context.fetched else {
        let limit = if is_video { video::FILE_LIMIT } else { image::FILE_LIMIT };
        return Ok(CommandEffect::Reply(Reply::Fetch { path, limit }));
    };
    let name = text::preview(path.rsplit('/').next().unwrap_or_default(), 100);
    let attachments = match is_video {
        true => video::load(file, &name, settings, &context.guarded_environment())?,
        false => vec![image::load(file, &name, settings.image_tier)?],
    };
    match given(message) {
        Some(text) => Ok(CommandEffect::Apply(Intent::Prompt(compose(text, attachments, context)?))),
        None => context.stage(attachments),
    }
}
