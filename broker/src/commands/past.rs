//! What was said before, in this session and in others.

use anyhow::Result;
use snaga_shared::{Place, Reply, Seq};

use super::{CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, invalid, verb};
use crate::knowledge::past::{self, Past};
use crate::media::NewAttachment;
use crate::record::{Chore, Record, RecordKind};
use crate::text;

const FOUND: usize = 30;

pub const FIND: SlashCommand = SlashCommand {
    name: "find",
    argument: "WORDS",
    help: "Search the whole history of this session",
    run: |words, context| {
        let mut found =
            context.wait(context.services.store.search(context.session.id, words, Seq::END, FOUND))?;
        found.sort_by_key(|entry| entry.seq);
        let place = |entry| past::place(context.session.id, &context.state.name, entry, words);
        let line =
            |Place { at, who, text, .. }| format!("{}, {who}: {}", text::when(at), text::as_code(&text));
        let places = found.iter().map(place);
        Ok(if context.has_views && !found.is_empty() {
            CommandEffect::Reply(Reply::Places { words: words.into(), places: places.rev().collect() })
        } else {
            CommandEffect::list(places.map(line), "Nothing matches.")
        })
    },
    needs: super::Access::Suggest,
    ..SlashCommand::PLAIN
};

pub const HISTORY: SlashCommand = SlashCommand {
    name: "history",
    argument: "[WORDS]",
    help: "List this project's sessions, or search what was said in them",
    run: |words, context| {
        let past = Past::of(&context.services.store, &context.state.workspace);
        let places = if context.has_views { context.wait(past.places(words))? } else { Vec::new() };
        if places.is_empty() {
            return context.wait(past.browse(words)).map(CommandEffect::Say);
        }
        Ok(CommandEffect::Reply(Reply::Places { words: words.into(), places }))
    },
    ..SlashCommand::PLAIN
};

pub const REVIEW: SlashCommand = SlashCommand {
    name: "review",
    argument: "[save FILE|from SESSION]",
    help: "Sum up this conversation, or bring in the review of another",
    values: Values::Fixed(&["save ", "from "]),
    entry: MenuEntry::at(10, "Review").sent(),
    run: |argument, context| match verb(argument) {
        ("", _) => Ok(CommandEffect::chore(Chore::Review { save: None })),
        (_, "") => Err(REVIEW.misused()),
        ("save", file) => Ok(CommandEffect::chore(Chore::Review { save: Some(context.new_file(file)?) })),
        ("from", name) => context.stage(vec![context.wait(review_of(name, context))?]),
        _ => Err(REVIEW.misused()),
    },
    ..SlashCommand::PLAIN
};

/// Returns a session's latest review or, if it has gone on since, what its log says without a model.
async fn review_of(name: &str, context: &CommandContext) -> Result<NewAttachment> {
    let store = &context.services.store;
    let found = store.sessions_starting(name.into()).await?.into_iter().next();
    let unknown = || invalid(format!("there is no session named `{}`", text::preview(name, 80)));
    let (session, name) = found.ok_or_else(unknown)?;
    let mut review = None;
    let mut last_reply = String::new();
    for entry in
        store.latest(session, Seq(0)..Seq::END, &[RecordKind::Concluded, RecordKind::Assistant], 1).await?
    {
        match entry.record {
            Record::Concluded { chore: Chore::Review { .. }, failed: false, text, .. } => review = Some(text),
            Record::Assistant(reply) => {
                review = None;
                last_reply = text::ends(&reply.text(), 4000);
            }
            _ => {}
        }
    }
    let text = match review {
        Some(review) => review,
        None => {
            let heard = store.heard_among(session, past::latest_messages(store, session).await?).await?;
            let outline = past::outline(store, session, &name, &heard).await?;
            format!("{outline}\n## Last reply\n\n{last_reply}")
        }
    };
    Ok(NewAttachment::text(format!("review of {name}"), format!("<review>\n{text}\n</review>")))
}
