//! A project's earlier sessions. All of it is computed from their logs, so it costs no request.

use std::path::Path;

use anyhow::Result;
use snaga_shared::{Place, Seq, SessionId};

use crate::git::project;
use crate::record::{Entry, Record, RecordKind};
use crate::settings::{Continuity, Settings};
use crate::store::Store;
use crate::text;

const LISTED: usize = 20;
const OUTLINED: usize = 100;
const FILES_NAMED: usize = 5;
const QUOTED_CHARS: usize = 300;

/// A narrow screen still shows the match after this much.
const BYTES_BEFORE_MATCH: usize = 20;

/// A message that a hook has withheld is for people alone.
enum Audience {
    Person,
    Model,
}

/// The sessions of the project that one workspace belongs to.
pub struct Past<'a> {
    store: &'a Store,
    project: String,
}

impl<'a> Past<'a> {
    pub fn of(store: &'a Store, workspace: &Path) -> Self {
        Self { store, project: project::main_root(workspace).display().to_string() }
    }

    /// Lists the latest sessions for a person or, with a query, what was said in any.
    pub async fn browse(&self, query: &str) -> Result<String> {
        let found = if query.trim().is_empty() {
            self.recent(LISTED, Audience::Person).await?
        } else {
            self.search(query, None).await?
        };
        Ok(if found.is_empty() { "Nothing was found in this project's sessions.".into() } else { found })
    }

    /// Finds the same as [`Self::browse`], as places that a client can go to.
    pub async fn places(&self, query: &str) -> Result<Vec<Place>> {
        if !query.trim().is_empty() {
            let found = self.store.search_project(self.project.clone(), query, None, LISTED).await?;
            return Ok(found
                .iter()
                .map(|(session, name, entry)| place(*session, name, entry, query))
                .collect());
        }
        let mut places = Vec::new();
        for session in self.store.sessions_of_project(self.project.clone(), LISTED).await? {
            let name = self.store.name_of(session).await?.unwrap_or_default();
            if let Some(first) = self.store.first_message(session, Seq(0)).await? {
                let text = text::preview(&spoken(&first).unwrap_or_default(), QUOTED_CHARS);
                places.push(Place { seq: None, text, ..place(session, &name, &first, "") });
            }
        }
        Ok(places)
    }

    pub async fn search(&self, query: &str, except: Option<SessionId>) -> Result<String> {
        let found = self.store.search_project(self.project.clone(), query, except, LISTED).await?;
        Ok(found.iter().map(|(_, name, entry)| format!("- `{name}`, {}\n", quote(entry, query))).collect())
    }

    /// Returns what a new session is told, if there is anything.
    pub async fn hint(&self, settings: &Settings) -> Result<Option<String>> {
        let advice = match settings.continuity {
            Continuity::Low => "Draw on them only when the user refers to one.",
            Continuity::Medium => "Draw on them where they clearly bear on the task.",
            Continuity::High => "Assume that the work goes on from them, and build on their decisions.",
        };
        let recent = self.recent(settings.recent_count.0 as usize, Audience::Model).await?;
        Ok((!recent.is_empty()).then(|| {
            format!(
                "<snaga>\nThis project's latest sessions, which `recall` searches. {advice}\n{recent}</snaga>"
            )
        }))
    }

    async fn recent(&self, count: usize, audience: Audience) -> Result<String> {
        let mut lines = String::new();
        for session in self.store.sessions_of_project(self.project.clone(), count).await? {
            let name = self.store.name_of(session).await?.unwrap_or_default();
            let first = match audience {
                Audience::Person => self.store.first_message(session, Seq(0)).await?,
                Audience::Model => self.store.first_heard_message(session).await?,
            };
            let last = self.store.latest(session, Seq(0)..Seq::END, &[RecordKind::Assistant], 1).await?.pop();
            let said = |entry: &Option<Entry>| {
                text::preview(&entry.as_ref().and_then(spoken).unwrap_or_default(), 200)
            };
            let date = last.as_ref().or(first.as_ref()).map(|entry| text::when(entry.at)).unwrap_or_default();
            let files = first_of(self.store.files_changed(session).await?, FILES_NAMED);
            let files =
                if files.is_empty() { String::new() } else { format!(" Changed: {}", files.join(", ")) };
            lines +=
                &format!("- `{name}`, {date}. Asked: {} Ended with: {}{files}\n", said(&first), said(&last));
        }
        Ok(lines)
    }
}

fn spoken(entry: &Entry) -> Option<String> {
    match &entry.record {
        Record::User(message) => Some(message.text.clone()),
        other => other.said(),
    }
}

/// Says who said something and when, and quotes the part that matches `query`.
pub fn quote(entry: &Entry, query: &str) -> String {
    let said = entry.record.said().unwrap_or_default();
    let quoted = text::preview(text::around(&said, query, QUOTED_CHARS), QUOTED_CHARS);
    format!("{}, {}: {quoted}", text::when(entry.at), speaker(entry))
}

/// Returns where a client shows `entry`, with the part that matches `query`.
pub fn place(session: SessionId, name: &str, entry: &Entry, query: &str) -> Place {
    let said = entry.record.said().unwrap_or_default();
    let seq = match &entry.record {
        Record::ToolResult(result) => result.call,
        _ => entry.seq,
    };
    let start = said.floor_char_boundary(text::first_match(&said, query).saturating_sub(BYTES_BEFORE_MATCH));
    let text = format!("{}{}", if start > 0 { "…" } else { "" }, text::preview(&said[start..], QUOTED_CHARS));
    Place {
        session,
        name: name.to_owned(),
        seq: Some(seq),
        at: entry.at,
        who: speaker(entry).to_owned(),
        text,
    }
}

fn speaker(entry: &Entry) -> &str {
    match &entry.record {
        Record::User(message) => &message.author.user,
        Record::Assistant(_) => "the agent",
        Record::ToolCall(call) => &call.name,
        _ => "a result",
    }
}

/// Keeps the first `count` items of a list, and says how many others it had.
fn first_of(mut items: Vec<String>, count: usize) -> Vec<String> {
    if items.len() > count {
        let others = items.split_off(count).len();
        items.push(format!("and {} more", text::grouped(others)));
    }
    items
}

/// Returns the messages from which an [`outline`] is made.
pub async fn latest_messages(store: &Store, session: SessionId) -> Result<Vec<Entry>> {
    store.latest(session, Seq(0)..Seq::END, &[RecordKind::User], OUTLINED).await
}

/// Returns the start of a review: what was asked, and which files the agent changed.
pub async fn outline(store: &Store, session: SessionId, name: &str, messages: &[Entry]) -> Result<String> {
    let mut requests = Vec::new();
    for entry in messages {
        if let Record::User(message) = &entry.record
            && !message.automatic
        {
            requests.push(text::preview(&message.text, 300));
        }
    }
    let files = store.files_changed(session).await?;
    let files = first_of(files.iter().map(|path| format!("`{path}`")).collect(), OUTLINED);
    Ok(format!(
        "# Review of {name}\n\n## Requests\n\n{}\n## Changes\n\n{}",
        bullets(&requests),
        bullets(&files)
    ))
}

fn bullets(items: &[String]) -> String {
    if items.is_empty() {
        return "None.\n".to_owned();
    }
    items.iter().map(|item| format!("- {item}\n")).collect()
}
