//! A session's turns, as `/undo`, `/diff` and `/fork` count them, and what they have changed.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use anyhow::Result;
use snaga_shared::{Seq, SessionId, Timestamp};

use crate::record::{CallChanges, Chore, Entry, LandingRecord, Record, RecordKind, Revert, Span, UndoRecord};
use crate::store::{Page, RecordFilter, Store};
use crate::text;

/// This many records of each kind are read, so earlier turns cannot be named.
const LATEST: usize = 10_000;

const END_OF_TIME: Timestamp = Timestamp(u64::MAX);

#[derive(Clone)]
pub struct PastTurn {
    /// These go from its first message to its end.
    pub records: Range<Seq>,
    pub request: String,
    /// It has no message, and only reverted a file.
    pub is_revert: bool,
    period: RangeInclusive<Timestamp>,
}

impl PastTurn {
    /// Returns the part of the turn from `entry` on, if there is any.
    pub fn since(mut self, entry: &Entry) -> Option<Self> {
        self.records.start = self.records.start.max(entry.seq);
        self.period = entry.at.max(*self.period.start())..=*self.period.end();
        (!self.records.is_empty()).then_some(self)
    }
}

/// What some turns have done to a workspace, with the help of their sub-agents.
#[derive(Default)]
pub struct TurnChanges {
    /// These are in the order in which they were made.
    pub spans: Vec<Span>,
    /// These changed during a call, and someone else may have done it.
    pub unattributed: BTreeSet<String>,
    /// Git's `HEAD` moved to these.
    pub commits: Vec<String>,
    /// A sub-agent shares these changes with the rest of its team, so only its lead can take them back.
    pub shared: Vec<Span>,
    /// Files were changed in these other workspaces too.
    pub elsewhere: BTreeSet<String>,
    /// Work has landed since the first of the turns began.
    pub has_landed: bool,
}

/// Returns the turns that are not undone, oldest first.
pub async fn turns(
    store: &Store,
    session: SessionId,
    is_undone: impl Fn(Seq) -> bool,
) -> Result<Vec<PastTurn>> {
    let kinds = [RecordKind::User, RecordKind::TurnEnded, RecordKind::ChoreAsked, RecordKind::Concluded];
    let entries = store.latest(session, Seq(0)..Seq::END, &kinds, LATEST).await?;
    let mut turns = Vec::<PastTurn>::new();
    for Entry { seq, at, record } in entries.into_iter().filter(|entry| !is_undone(entry.seq)) {
        let begin = |request, is_revert| PastTurn {
            records: seq..Seq::END,
            request,
            is_revert,
            period: at..=END_OF_TIME,
        };
        match (turns.last_mut().filter(|last| last.records.end == Seq::END), record) {
            (None, Record::User(message)) => turns.push(begin(text::preview(&message.text, 80), false)),
            (None, Record::ChoreAsked { chore: Chore::RevertFile { paths, .. }, .. }) => {
                turns.push(begin(text::preview(&format!("/revert {}", paths.join(" ")), 80), true));
            }
            (Some(PastTurn { is_revert: true, .. }), Record::Concluded { failed: true, .. }) => {
                turns.pop();
            }
            (Some(open), Record::TurnEnded { .. })
            | (Some(open @ PastTurn { is_revert: true, .. }), Record::Concluded { .. }) => {
                open.records.end = seq.next();
                open.period = *open.period.start()..=at;
            }
            _ => {}
        }
    }
    Ok(turns)
}

/// Returns the parts of these turns that came after the session's latest landing.
pub async fn since_landing(store: &Store, session: SessionId, turns: Vec<PastTurn>) -> Result<Vec<PastTurn>> {
    let steps = all_of(store, session, Seq(0), &[RecordKind::Landing]).await?;
    Ok(match steps.iter().rfind(|step| has_moved_the_base(step)) {
        Some(landing) => turns.into_iter().filter_map(|turn| turn.since(landing)).collect(),
        None => turns,
    })
}

fn has_moved_the_base(step: &Entry) -> bool {
    matches!(step.record, Record::Landing(LandingRecord::Ended { landed: true, .. }))
}

/// Returns what these turns of `session` have changed in `workspace`.
pub async fn changes(
    store: &Store,
    session: SessionId,
    turns: &[PastTurn],
    workspace: &Path,
) -> Result<TurnChanges> {
    let Some(first) = turns.first() else { return Ok(TurnChanges::default()) };
    let own = kept_calls(store, session, first.records.start).await?.into_iter();
    let is_within = |seq: &Seq| turns.iter().any(|turn| turn.records.contains(seq));
    let mut calls: Vec<_> = own.filter(|(seq, _)| is_within(seq)).map(|(_, call)| call).collect();

    let mut changes =
        TurnChanges { has_landed: has_landed(store, session, first).await?, ..Default::default() };

    let team = all_of(store, session, Seq(0), &[RecordKind::Led, RecordKind::Delegated]).await?;
    let has_lead = team.iter().any(|entry| matches!(entry.record, Record::Led { .. }));
    let agents = team.iter().filter_map(|entry| match entry.record {
        Record::Delegated { agent, .. } => Some(agent),
        _ => None,
    });
    for agent in BTreeSet::from_iter(agents) {
        let theirs = kept_calls(store, agent, Seq(0)).await?.into_iter().map(|(_, call)| call);
        calls.extend(theirs.filter(|call| turns.iter().any(|turn| turn.period.contains(&call.began))));
        calls.sort_by_key(|call| call.order);
        changes.has_landed |= has_landed(store, agent, first).await?;
    }

    for call in calls {
        if workspace != &call.workspace {
            changes.elsewhere.extend(call.own.or(call.team).map(|_| call.workspace));
            continue;
        }
        changes.spans.extend(call.own);
        if has_lead { &mut changes.shared } else { &mut changes.spans }.extend(call.team);
        changes.unattributed.extend(call.unattributed);
        changes.commits.extend(call.commit.filter(|commit| !changes.commits.contains(commit)));
    }
    Ok(changes)
}

async fn has_landed(store: &Store, session: SessionId, since: &PastTurn) -> Result<bool> {
    let steps = all_of(store, session, Seq(0), &[RecordKind::Landing]).await?;
    let mut later = steps.iter().filter(|step| step.at >= *since.period.start());
    Ok(later.any(has_moved_the_base))
}

/// Returns what the session's undo or redo with this number did to the files.
pub async fn revert(store: &Store, session: SessionId, number: u64) -> Result<Option<Revert>> {
    let entries = all_of(store, session, Seq(0), &[RecordKind::Undo]).await?;
    Ok(entries.into_iter().find_map(|entry| match entry.record {
        Record::Undo(UndoRecord::RevertBegun(revert)) if revert.number == number => Some(revert),
        _ => None,
    }))
}

/// Returns what the calls of a session have changed from `from` on, less what it has undone.
async fn kept_calls(store: &Store, session: SessionId, from: Seq) -> Result<Vec<(Seq, CallChanges)>> {
    let kinds = [RecordKind::Undo, RecordKind::Checkpoint, RecordKind::Rewound, RecordKind::Redone];
    let mut calls = Vec::new();
    let mut gaps = Vec::new();
    for Entry { seq, at, record } in all_of(store, session, from, &kinds).await? {
        match record {
            Record::Undo(UndoRecord::CallEnded(call) | UndoRecord::FileReverted(call)) => {
                calls.push((call.part_of.unwrap_or(seq), call))
            }
            Record::Checkpoint { workspace, span } => {
                let order = at.0.saturating_mul(1000);
                calls.push((
                    seq,
                    CallChanges { workspace, began: at, order, own: span, ..Default::default() },
                ));
            }
            Record::Rewound { gap, .. } => gaps.push(gap),
            Record::Redone => gaps.truncate(gaps.len().saturating_sub(1)),
            _ => {}
        }
    }
    calls.retain(|(seq, _)| !gaps.iter().any(|gap| gap.contains(seq)));
    Ok(calls)
}

/// Returns every record of these kinds from `from` on, oldest first. An undo must miss none.
async fn all_of(store: &Store, session: SessionId, from: Seq, kinds: &[RecordKind]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for &kind in kinds {
        entries.extend(store.latest_first(session, from..Seq::END, RecordFilter::Of(kind), Page::ALL).await?);
    }
    entries.sort_by_key(|entry| entry.seq);
    Ok(entries)
}
