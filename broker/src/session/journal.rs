//! The one way in which a session changes: commit records, fold them, then show them.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use anyhow::{Result, ensure};
use snaga_shared::{Author, FailureCode, Seq, SessionId, Timestamp};
use tokio::sync::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::environment::EnvironmentSlot;
use super::feed::Feed;
use super::notify;
use super::secrecy::UnmaskedCalls;
use super::status::{self, Liveness, ShownSettings};
use super::tmux::TmuxPane;
use crate::clock;
use crate::record::{Bodies, Entry, Record, UserMessage};
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::state::State;
use crate::store::{Append, Page, Store};

/// Within a turn, loading has to fold at most this many records. Outside one it folds none.
const SNAPSHOT_EVERY: u64 = 64;

const FOLDED_AT_A_TIME: Page = Page { entries: 1024, bytes: 4 << 20 };

pub struct Journal {
    session: SessionId,
    store: Store,
    environment: EnvironmentSlot,
    pub(super) secrets: Arc<Secrets>,
    pub(super) feed: Feed,
    /// A sub-agent's approvals and the ends of its turns show in its lead too.
    lead_feed: Option<Feed>,
    /// The lock is fair, so it also queues requests. Nobody holds it across a tool or a model.
    guarded: Mutex<Guarded>,
}

/// What only the holder of a journal's lock may see or change.
#[derive(Default)]
pub struct Guarded {
    pub state: Arc<State>,
    pub(super) task: Option<TaskControl>,
    /// Why the open turn does not go on, where the log could not take the reason.
    pub(super) stalled: Option<String>,
    pub(super) is_removed: bool,
    /// A task waits for the next timer or expiry.
    pub(super) has_alarm: bool,
    pub(super) unmasked_calls: UnmaskedCalls,
    /// The settings as they were last read.
    settings: Option<Arc<Settings>>,
    shown_settings: Option<ShownSettings>,
}

/// The means to stop the task that runs the open turn.
#[derive(Clone, Default)]
pub(super) struct TaskControl {
    pub stop: CancellationToken,
    pub stopped_by: Option<Author>,
    /// Queued messages do not start another turn after this one.
    pub is_last: bool,
    pub finished: CancellationToken,
}

/// Records that are committed together.
#[derive(Default)]
pub struct Commit {
    pub records: Vec<Record>,
    pub bodies: Bodies,
    /// The key of the request that they come from.
    pub key: Option<String>,
}

/// A commit that has been numbered and folded, and is not yet stored.
pub struct NumberedCommit {
    pub append: Append,
    /// The state as it will be once the store has it.
    pub state: State,
    /// The record that stands for the commit: its message if it has one, or else its first.
    pub seq: Seq,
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
    pub fn onto(self, session: SessionId, before: &State) -> Result<NumberedCommit> {
        let at = Timestamp::now();
        let mut state = before.clone();
        let mut entries = Vec::new();
        for record in self.records {
            let entry = Entry { seq: state.seq.next(), at, record };
            state.fold(&entry);
            entries.push(entry);
        }
        let message =
            entries.iter().find(|entry| matches!(entry.record, Record::User(_) | Record::Queued(_)));
        let seq = message.map_or(before.seq.next(), |entry| entry.seq);
        let is_snapshot_due =
            state.turn.is_none() || state.seq.0 / SNAPSHOT_EVERY != before.seq.0 / SNAPSHOT_EVERY;
        let append = Append {
            session,
            entries: Arc::new(entries),
            bodies: self.bodies,
            key: self.key.map(|key| (seq, key)),
            snapshot: is_snapshot_due.then(|| state.snapshot()).transpose()?,
            is_live: state.is_live(),
            is_numbered: state.is_numbered(),
        };
        Ok(NumberedCommit { append, state, seq })
    }
}

/// Returns the state of a stored session, or `None` if there is no such session.
pub(super) async fn load_state(store: &Store, session: SessionId) -> Result<Option<State>> {
    let Some(stored) = store.stored(session).await? else { return Ok(None) };
    if let Some(snapshot) = stored.snapshot.as_deref().and_then(State::from_snapshot) {
        return Ok(Some(fold_until(store, session, snapshot, stored.head).await?));
    }
    let state = fold_until(store, session, State::default(), stored.head).await?;
    // A snapshot is only a cache, so a session opens without one on a full disk.
    let _ = store.save_snapshot(session, state.snapshot()?).await;
    Ok(Some(state))
}

pub(super) async fn fold_until(
    store: &Store,
    session: SessionId,
    mut state: State,
    last: Seq,
) -> Result<State> {
    while state.seq < last {
        let entries = store.entries(session, state.seq.next()..last.next(), FOLDED_AT_A_TIME).await?;
        ensure!(!entries.is_empty(), "the log ends early");
        for entry in &entries {
            state.fold(entry);
        }
    }
    Ok(state)
}

impl Journal {
    pub(super) fn new(
        session: SessionId,
        state: State,
        store: Store,
        environment: EnvironmentSlot,
        secrets: Arc<Secrets>,
        lead_feed: Option<Feed>,
    ) -> Self {
        let guarded = Guarded { state: Arc::new(state), ..Guarded::default() };
        let journal = Self {
            session,
            store,
            environment,
            secrets,
            feed: Feed::default(),
            lead_feed,
            guarded: Mutex::default(),
        };
        journal.publish(&guarded, &[]);
        Self { guarded: Mutex::new(guarded), ..journal }
    }

    pub(super) async fn lock(&self) -> Locked<'_> {
        Locked { journal: self, guarded: self.guarded.lock().await }
    }

    /// Returns the state of a session that is leaving memory.
    pub(super) fn final_state(&mut self) -> &State {
        &self.guarded.get_mut().state
    }

    fn publish(&self, guarded: &Guarded, entries: &[Entry]) {
        let state = &guarded.state;
        let liveness = Liveness { is_running: guarded.task.is_some(), stalled: guarded.stalled.as_deref() };
        self.feed.publish(entries, |info| {
            info.id = self.session;
            status::describe(info, state, liveness, guarded.shown_settings.as_ref());
        });
        if let Some(lead_feed) = &self.lead_feed {
            let pending = state.pending_approvals().next().filter(|_| !guarded.is_removed);
            lead_feed.relay(self.session, &state.name, pending);
            let is_at_rest = state.turn.as_ref().is_none_or(|turn| turn.pause.is_some());
            if guarded.is_removed || (is_at_rest && !entries.is_empty()) {
                lead_feed.wake();
            }
        }
    }
}

/// A session's journal, held for one decision.
pub struct Locked<'a> {
    journal: &'a Journal,
    guarded: MutexGuard<'a, Guarded>,
}

impl Locked<'_> {
    /// Returns the `seq` that stands for the commit, unless it is empty.
    ///
    /// This must be awaited to its end, or the store could get ahead of the state. That is why requests and
    /// turns are asked to stop, and never aborted.
    pub async fn commit(&mut self, commit: impl Into<Commit>) -> Result<Option<Seq>> {
        let mut commit: Commit = commit.into();
        ensure!(!self.is_removed, FailureCode::NotFound.because("the session was removed"));
        if commit.records.is_empty() {
            return Ok(None);
        }
        // It comes last, since the other records may count on their numbers.
        let skipped = clock::skipped_since(self.state.active_at);
        if !skipped.is_zero() && self.state.was_at_work_until(&commit.records[0]) {
            commit.records.push(Record::ClockJumped { milliseconds: skipped.as_millis() as u64 });
        }
        let Guarded { unmasked_calls, state, .. } = &mut *self.guarded;
        unmasked_calls.mask(&mut commit.records, &self.journal.secrets, state)?;
        let NumberedCommit { append, state, seq } = commit.onto(self.journal.session, &self.state)?;
        let entries = append.entries.clone();
        self.journal.store.append(append).await?;
        self.notify(&entries);
        self.state = Arc::new(state);
        self.journal.publish(self, &entries);
        Ok(Some(seq))
    }

    /// Returns the records that hand the queued messages to the model.
    pub async fn deliveries(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for queued in &self.state.inbox.queued {
            let entry = self.journal.store.entry(self.journal.session, queued.seq).await?;
            if let Some(Entry { record: Record::Queued(message), .. }) = entry {
                records.push(Record::User(UserMessage { queued: Some(queued.seq), ..message }));
            }
        }
        Ok(records)
    }

    /// Shows a change that has no record.
    pub(super) fn announce(&self) {
        self.journal.publish(self, &[]);
    }

    pub(super) fn last_settings(&self) -> Option<Arc<Settings>> {
        self.settings.clone()
    }

    /// Keeps settings that have just been read, and shows them if they look different.
    pub(super) fn adopt_settings(&mut self, settings: &Arc<Settings>) {
        let Some(shown) = ShownSettings::of(settings, &self.state) else { return };
        self.settings = Some(settings.clone());
        if self.shown_settings.as_ref() != Some(&shown) {
            self.shown_settings = Some(shown);
            self.announce();
        }
    }

    /// The state must not yet include `entries`.
    fn notify(&self, entries: &[Entry]) {
        if let Some(settings) = &self.settings
            && settings.notify_command.is_some()
            && let Some(panes) = self.panes_in_view()
        {
            let environment = self.journal.environment.get().unwrap_or_default();
            notify::tell_of(entries, &self.state, settings, &environment, panes);
        }
    }

    /// What a sub-agent waits for is also seen by whoever looks at its lead.
    fn panes_in_view(&self) -> Option<Vec<TmuxPane>> {
        let mut panes = self.journal.feed.panes_in_view()?;
        if let Some(lead_feed) = &self.journal.lead_feed {
            panes.extend(lead_feed.panes_in_view()?);
        }
        Some(panes)
    }
}

impl Deref for Locked<'_> {
    type Target = Guarded;

    fn deref(&self) -> &Guarded {
        &self.guarded
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Guarded {
        &mut self.guarded
    }
}
