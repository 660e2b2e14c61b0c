//! What was said before, in this session and in others.

use anyhow::Result;
use snaga_shared::Seq;

use super::{Command, Effect, Entry, Values, View, invalid, verb};
use crate::knowledge::past::{self, Past};
use crate::media::NewAttachment;
use crate::record::{Chore, Record, RecordKind};
use crate::text;

const FOUND: usize = 30;

pub const FIND: Command = Command {
    name: "find",
    argument: "WORDS",
    help: "Search the whole history of this session",
    run: |words, view| {
        let mut found = view.wait(view.services.store.search(view.session, words, Seq::END, FOUND))?;
        found.sort_by_key(|entry| entry.seq);
        Ok(Effect::list(found.iter().map(|entry| past::quote(entry, words)), "Nothing matches."))
    },
    needs: super::Access::Suggest,
    ..Command::PLAIN
};

pub const HISTORY: Command = Command {
    name: "history",
    argument: "[WORDS]",
    help: "List this project's sessions, or search what was said in them",
    run: |words, view| {
        view.wait(Past::of(&view.services.store, &view.state.workspace).browse(words)).map(Effect::Say)
    },
    ..Command::PLAIN
};

pub const REVIEW: Command = Command {
    name: "review",
    argument: "[save FILE|from SESSION]",
    help: "Review this conversation, or bring in the review of another",
    values: Values::Fixed(&["save ", "from "]),
    entry: Entry::at(10, "Conversation review").sent(),
    run: |argument, view| match verb(argument) {
        ("", _) => Ok(Effect::Chore(Chore::Review { save: None })),
        (_, "") => Err(REVIEW.misused()),
        ("save", file) => Ok(Effect::Chore(Chore::Review { save: Some(view.new_file(file)?) })),
        ("from", name) => view.wait(bring(name, view)),
        _ => Err(REVIEW.misused()),
    },
    ..Command::PLAIN
};

/// Its latest review; or, if it has gone on since, what its log says without a model.
async fn bring(name: &str, view: &View) -> Result<Effect> {
    let store = &view.services.store;
    let found = store.sessions_starting(name.into()).await?.into_iter().next();
    let (session, name) =
        found.ok_or_else(|| invalid(format!("there is no session named `{}`", text::preview(name, 80))))?;
    let latest =
        store.latest(session, Seq(0)..Seq::END, &[RecordKind::Concluded, RecordKind::Assistant], 1).await?;
    let text = match latest.into_iter().map(|entry| entry.record).rfind(
        |record| !matches!(record, Record::Concluded { chore, .. } if !matches!(chore, Chore::Review { .. })),
    ) {
        Some(Record::Concluded { text, .. }) => text,
        last => {
            let reply = text::ends(&last.and_then(|record| record.said()).unwrap_or_default(), 4000);
            format!("{}\n## Last reply\n\n{reply}", past::outline(store, session, &name, |_| false).await?)
        }
    };
    let review = NewAttachment::text(format!("review of {name}"), format!("<review>\n{text}\n</review>"));
    Ok(Effect::Attach { enclosures: vec![review], text: None })
}
