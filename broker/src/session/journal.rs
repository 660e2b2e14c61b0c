//! The one way in which a session changes: commit records, fold them, then show them.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{
    Approval, FailureCode, Grant, Seq, SessionId, SessionInfo, SessionKind, SessionState, Timestamp,
};
use tokio::sync::MutexGuard;

use super::Session;
use super::run::Run;
use crate::context::Budget;
use crate::record::{Bodies, Entry, Pause, Record};
use crate::settings::Settings;
use crate::state::{OpenTurn, State};
use crate::store::{Append, Page, Store};

/// Within a turn, the most records that loading has to fold. Outside one it folds none.
const SNAPSHOT_EVERY: u64 = 64;

const RESTARTED: &str = "the broker stopped in mid-turn";

#[derive(Default)]
pub struct Journal {
    pub state: State,
    /// The task that runs the open turn.
    pub run: Option<Run>,
    /// Why it does not go on, where the log could not take the reason.
    pub stalled: Option<String>,
    pub removed: bool,
    /// What one of its sub-agents waits for a person to answer.
    pub relayed: Option<Approval>,
    /// What the settings came to when they were last read.
    pub setup: Option<Setup>,
}

pub struct Setup {
    pub model: String,
    pub budget: Budget,
    pub settings: Arc<Settings>,
}

impl Setup {
    pub fn looks_like(&self, other: &Self) -> bool {
        let shown = |setup: &Self| {
            let Setup { model, budget, settings } = setup;
            (model.clone(), *budget, settings.permission, settings.mode, settings.bell, settings.appearance())
        };
        shown(self) == shown(other)
    }
}

/// Records that are committed together.
#[derive(Default)]
pub struct Commit {
    pub records: Vec<Record>,
    pub bodies: Bodies,
    pub key: Option<String>,
}

impl From<Record> for Commit {
    fn from(record: Record) -> Self {
        vec![record].into()
    }
}

impl From<Vec<Record>> for Commit {
    fn from(records: Vec<Record>) -> Self {
        Self { records, ..Self::default() }
    }
}

impl Commit {
    /// What the store must write, and the state once it has.
    pub fn onto(self, session: SessionId, state: &State) -> Result<(Append, State)> {
        let mut next = state.clone();
        let at = Timestamp::now();
        let number = |record| {
            let entry = Entry { seq: next.seq.next(), at, record };
            next.fold(&entry);
            entry
        };
        let entries = Arc::new(self.records.into_iter().map(number).collect());
        let is_due = next.turn.is_none() || next.seq.0 / SNAPSHOT_EVERY != state.seq.0 / SNAPSHOT_EVERY;
        let snapshot = is_due.then(|| next.snapshot()).transpose()?;
        Ok((
            Append {
                session,
                entries,
                bodies: self.bodies,
                key: self.key.map(|key| (state.seq.next(), key)),
                snapshot,
                is_live: next.is_live(),
            },
            next,
        ))
    }
}

pub async fn fold_until(store: &Store, session: SessionId, mut state: State, last: Seq) -> Result<State> {
    while state.seq < last {
        let page = Page { entries: 1024, bytes: 4 << 20 };
        let entries = store.entries(session, state.seq.next()..last.next(), page).await?;
        anyhow::ensure!(!entries.is_empty(), "the log ends early");
        entries.iter().for_each(|entry| state.fold(entry));
    }
    Ok(state)
}

impl Journal {
    /// `None` if there is no such session.
    pub async fn load(store: &Store, session: SessionId) -> Result<Option<Self>> {
        let Some(stored) = store.stored(session).await? else { return Ok(None) };
        let state = stored.snapshot.as_deref().and_then(State::from_snapshot).unwrap_or_default();
        let is_outdated = state.seq == Seq(0);
        let state = fold_until(store, session, state, stored.head).await?;
        if is_outdated {
            let _ = store.save_snapshot(session, state.snapshot()?).await;
        }
        Ok(Some(Self { state, ..Self::default() }))
    }

    /// Writes the journal's part of what clients see.
    pub fn describe(&self, info: &mut SessionInfo) {
        let state = &self.state;
        let setup = self.setup.as_ref();
        let pending = state.pending_approvals().next().or(self.relayed.as_ref());
        (info.state, info.problem) = match (&state.turn, &self.run) {
            (Some(OpenTurn { pause: Some(Pause { reason, at_limit: true }), .. }), None) => {
                (SessionState::Waiting, Some(reason.clone()))
            }
            (Some(turn), None) => {
                let reason = self.stalled.as_deref().or(turn.pause.as_ref().map(|pause| &*pause.reason));
                (SessionState::Interrupted, Some(reason.unwrap_or(RESTARTED).to_owned()))
            }
            (Some(_), Some(_)) if self.stalled.is_some() => (SessionState::Waiting, self.stalled.clone()),
            (Some(_), Some(_)) if pending.is_some() => (SessionState::Waiting, None),
            (Some(_), Some(_)) => (SessionState::Working, None),
            (None, _) if state.killed => (SessionState::Stopped, None),
            (None, _) if state.failure.is_some() => (SessionState::Failed, state.failure.clone()),
            (None, _) => (SessionState::Idle, None),
        };
        info.name.clone_from(&state.name);
        info.title.clone_from(&state.title);
        info.workspace = state.workspace.display().to_string();
        info.oneshot = state.kind != SessionKind::Interactive;
        info.last_activity = state.active_at;
        info.turn_began = state.turn.as_ref().and_then(|turn| turn.began);
        info.seq = state.seq;
        info.pending = pending.cloned();
        info.queued.clone_from(&state.queued);
        info.todos.clone_from(&state.todos);
        info.multi = state.work.is_multi;
        info.lead = state.work.lead.as_ref().map(|lead| lead.0);
        info.progress = state.work.progress();
        info.terminals.clone_from(&state.terminals);
        info.staged = state.staged.iter().map(|(_, attached)| attached.clone()).collect();
        info.model =
            setup.map(|setup| &setup.model).or(state.basis.as_ref().map(|basis| &basis.model)).cloned();
        info.permission = setup.map(|setup| setup.settings.permission.to_string());
        info.mode = setup.map(|setup| setup.settings.mode.to_string());
        info.bell = setup.is_some_and(|setup| setup.settings.bell);
        info.appearance = setup.map(|setup| setup.settings.appearance()).unwrap_or_default();
        info.suggestions.clone_from(&state.suggestions);
        info.guests =
            state.guests.iter().map(|guest| Grant { user: guest.user.clone(), role: guest.role }).collect();
        info.context =
            setup.map(|setup| setup.budget.gauge(state.meter.used(), &state.pressure, Timestamp::now()));
    }
}

/// A session's journal, held for one decision.
pub struct Locked<'a> {
    pub session: &'a Session,
    journal: MutexGuard<'a, Journal>,
}

impl Session {
    pub(super) async fn lock(&self) -> Locked<'_> {
        Locked { session: self, journal: self.journal.lock().await }
    }

    pub(super) async fn commit(&self, commit: impl Into<Commit>) -> Result<Seq> {
        self.lock().await.commit(commit).await
    }

    pub async fn state(&self) -> State {
        self.lock().await.state.clone()
    }
}

impl Locked<'_> {
    /// Returns the first record's `seq`. It must be awaited to its end, or the store could get ahead
    /// of the state; so requests and turns are asked to stop, and never aborted.
    pub async fn commit(&mut self, commit: impl Into<Commit>) -> Result<Seq> {
        let (commit, first): (Commit, _) = (commit.into(), self.state.seq.next());
        if self.removed {
            return Err(FailureCode::NotFound.because("the session was removed").into());
        }
        if !commit.records.is_empty() {
            let (append, next) = commit.onto(self.session.id, &self.state)?;
            let entries = append.entries.clone();
            self.session.store().append(append).await?;
            self.notify(&entries);
            self.state = next;
            self.session.feed.publish(&entries, self);
            self.react(&entries);
        }
        Ok(first)
    }

    /// Shows a change that has no record.
    pub fn announce(&self) {
        self.session.feed.publish(&[], self);
    }
}

impl Deref for Locked<'_> {
    type Target = Journal;

    fn deref(&self) -> &Journal {
        &self.journal
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Journal {
        &mut self.journal
    }
}
