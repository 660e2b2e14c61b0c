//! A session's turns, as `/undo`, `/diff` and `/fork` count them.

use std::ops::Range;

use anyhow::Result;
use snaga_shared::{Seq, SessionId};

use crate::record::{Entry, Record, RecordKind, Span};
use crate::store::Store;
use crate::text;

/// This many records of each kind are read, so earlier turns cannot be named.
const LATEST: usize = 10_000;

pub struct PastTurn {
    /// These go from its first message to its end.
    pub records: Range<Seq>,
    pub request: String,
    changes: Vec<WorkspaceSpan>,
}

/// Changes, with the workspace that they were made in.
struct WorkspaceSpan {
    workspace: String,
    span: Span,
}

/// Returns the turns that are not undone, oldest first.
pub async fn turns(
    store: &Store,
    session: SessionId,
    is_undone: impl Fn(Seq) -> bool,
) -> Result<Vec<PastTurn>> {
    let kinds = [RecordKind::User, RecordKind::Checkpoint, RecordKind::TurnEnded];
    let entries = store.latest(session, Seq(0)..Seq::END, &kinds, LATEST).await?;
    let mut turns = Vec::<PastTurn>::new();
    for Entry { seq, record, .. } in entries.into_iter().filter(|entry| !is_undone(entry.seq)) {
        let is_open = turns.last().is_some_and(|last| last.records.end == Seq::END);
        if !is_open && let Record::User(message) = &record {
            let request = text::preview(&message.text, 80);
            turns.push(PastTurn { records: seq..Seq::END, request, changes: Vec::new() });
        }
        let Some(last) = turns.last_mut() else { continue };
        if let Record::Checkpoint { workspace, span: Some(span) } = record {
            last.changes.push(WorkspaceSpan { workspace, span });
        } else if is_open && matches!(record, Record::TurnEnded { .. }) {
            last.records.end = seq.next();
        }
    }
    Ok(turns)
}

/// Returns what these turns changed in `workspace`.
pub fn spans(turns: &[PastTurn], workspace: &std::path::Path) -> Vec<Span> {
    let all = turns.iter().flat_map(|turn| &turn.changes);
    all.filter(|change| workspace == &change.workspace).map(|change| change.span.clone()).collect()
}
