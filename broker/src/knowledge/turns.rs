//! A session's turns, as `/undo`, `/diff` and `/fork` count them.

use std::ops::Range;

use anyhow::Result;
use snaga_shared::{Seq, SessionId};

use crate::record::{Entry, Record, RecordKind, Span};
use crate::store::Store;
use crate::text;

/// Earlier turns cannot be named.
const LATEST: usize = 10_000;

pub struct PastTurn {
    /// From its first message to its end.
    pub records: Range<Seq>,
    pub request: String,
    /// Its changes, each with the workspace that they were made in.
    spans: Vec<(String, Span)>,
}

/// Oldest first.
pub async fn turns(
    store: &Store,
    session: SessionId,
    is_undone: impl Fn(Seq) -> bool,
) -> Result<Vec<PastTurn>> {
    let entries = store
        .latest(
            session,
            Seq(0)..Seq::END,
            &[RecordKind::User, RecordKind::Checkpoint, RecordKind::TurnEnded],
            LATEST,
        )
        .await?;
    let mut turns = Vec::<PastTurn>::new();
    for Entry { seq, record, .. } in entries.into_iter().filter(|entry| !is_undone(entry.seq)) {
        match (record, turns.last_mut()) {
            (Record::User(message), last)
                if last.as_ref().is_none_or(|last| last.records.end != Seq::END) =>
            {
                turns.push(PastTurn {
                    records: seq..Seq::END,
                    request: text::preview(&message.text, 80),
                    spans: Vec::new(),
                });
            }
            (Record::Checkpoint { workspace, span: Some(span) }, Some(last)) => {
                last.spans.push((workspace, span))
            }
            (Record::TurnEnded { .. }, Some(last)) => last.records.end = last.records.end.min(seq.next()),
            _ => {}
        }
    }
    Ok(turns)
}

/// What these turns changed in `workspace`.
pub fn spans(turns: &[PastTurn], workspace: &std::path::Path) -> Vec<Span> {
    let all = turns.iter().flat_map(|turn| &turn.spans);
    all.filter(|(folder, _)| workspace == folder).map(|(_, span)| span.clone()).collect()
}
