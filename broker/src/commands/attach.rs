//! Images and video from the sender's machine.

use std::path::Path;

use anyhow::Result;

use super::{Command, Effect, Entry, View, given, invalid};
use crate::media::image;
use crate::media::video;
use crate::record::Record;
use crate::text;

pub const IMAGE: Command = Command {
    name: "image",
    argument: "PATH [MESSAGE]",
    help: "Send an image or a video with this message, or with the next",
    entry: Entry::showing(3, "Send image or video", |view| {
        video::check_use(view.endpoint()?)?;
        Ok(view.settings()?.image_tier.to_string())
    })
    .typed(),
    probes: true,
    run: |argument, view| {
        attach(argument, view, video::is_named_like_one(path_and_rest(argument).0.as_ref()))
    },
    ..Command::PLAIN
};

pub const VIDEO: Command = Command {
    name: "video",
    argument: "PATH [MESSAGE]",
    help: "Send a video with this message, or with the next",
    probes: true,
    run: |argument, view| attach(argument, view, true),
    ..Command::PLAIN
};

pub const DROP: Command = Command {
    name: "drop",
    help: "Drop what waits to go with the next message",
    run: |_, view| Ok(Effect::Log(vec![Record::Staged { attachments: Vec::new(), by: view.by.clone() }])),
    ..Command::PLAIN
};

/// A path with spaces needs no quotes if nothing follows it.
fn path_and_rest(argument: &str) -> (String, &str) {
    let is_media = |path: &Path| image::is_named_like_one(path) || video::is_named_like_one(path);
    match text::first_word(argument) {
        (word, _) if !is_media(word.as_ref()) && is_media(argument.as_ref()) => (argument.to_owned(), ""),
        (word, rest) => (word, rest.trim()),
    }
}

fn attach(argument: &str, view: &View, is_video: bool) -> Result<Effect> {
    let (path, message) = path_and_rest(argument);
    let settings = view.settings()?;
    let endpoint = view.endpoint()?;
    if is_video { video::check_use(endpoint) } else { endpoint.check_sight() }
        .map_err(|why| invalid(why.to_string()))?;
    let Some(file) = &view.fetched else {
        return Ok(Effect::Fetch {
            path,
            limit: if is_video { video::FILE_LIMIT } else { image::FILE_LIMIT },
        });
    };
    let name = text::preview(path.rsplit('/').next().unwrap_or_default(), 100);
    let enclosures = match is_video {
        true => video::load(file, &name, settings, &view.environment)?,
        false => vec![image::load(file, &name, settings.image_tier)?],
    };
    Ok(Effect::Attach { enclosures, text: given(message) })
}
