//! The task that runs a session's turns: how it starts, is stopped and ends.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::BoxFuture;
use snaga_shared::{Author, Outcome, Seq, Timestamp, ToolStatus, TurnTally, Usage};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::feed::Feed;
use super::journal::{Commit, Locked, TaskControl};
use super::{Session, git_bar, recount, standby, terminals};
use crate::exec::Holder;
use crate::panics::catch_panic;
use crate::record::{LandingRecord, Pause, Record, Reply, ToolResult};
use crate::state::{CallStage, OpenCall, State};
use crate::store::Fault;

const FULL_DISK_RETRY: Duration = Duration::from_secs(1);

/// The agent's loop, which stands above the sessions and is handed to them.
pub type RunTurn = fn(TurnHandle) -> BoxFuture<'static, Result<TurnEnd>>;

pub enum TurnEnd {
    /// There is nothing more to do, or the turn was told to stop.
    AtRest,
    /// The turn stays open, and only a person can make it go on.
    Paused(Pause),
}

/// The running turn's hold on its session. Nothing else can write to the log without an intent.
pub struct TurnHandle {
    session: Arc<Session>,
    stop: CancellationToken,
    ended: CancellationToken,
}

impl TurnHandle {
    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// Returns the token that is cancelled when the turn is to stop.
    pub fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    /// Returns the session's holder, which this spares a new start for each command of the turn.
    pub fn holder(&self) -> Holder {
        self.session.holder().staying_until(self.ended.clone())
    }

    pub fn feed(&self) -> &Feed {
        &self.session.journal.feed
    }

    pub async fn state(&self) -> Arc<State> {
        self.session.state().await
    }

    /// Holds the journal, for a commit that depends on the state at that moment.
    pub async fn lock(&self) -> Locked<'_> {
        self.session.journal.lock().await
    }

    pub async fn commit(&self, commit: impl Into<Commit>) -> Result<()> {
        self.lock().await.commit(commit).await?;
        Ok(())
    }

    /// Has the end of a terminal that the agent has opened logged when it comes.
    pub fn follow_terminal(&self, id: Seq) {
        terminals::log_end_of(&self.session, id);
    }

    /// Brings what clients show of the repository up to date.
    pub fn refresh_git_bar(&self) {
        git_bar::refresh(&self.session);
        recount::schedule(&self.session);
    }
}

/// Commits what opens or continues a turn, and makes sure that a task runs it.
pub(super) async fn commit_and_run(
    session: &Arc<Session>,
    locked: &mut Locked<'_>,
    commit: Commit,
) -> Result<Option<Seq>> {
    if locked.task.is_some() {
        return locked.commit(commit).await;
    }
    // These are set first, so that no client sees an open turn that nothing runs.
    let control = locked.task.insert(TaskControl::default()).clone();
    let stalled = locked.stalled.take();
    let committed = locked.commit(commit).await;
    if committed.is_ok() {
        tokio::spawn(drive(session.clone(), control));
    } else {
        locked.task = None;
        locked.stalled = stalled;
    }
    committed
}

/// Asks the open turn to stop, if there is one. The token that it returns is cancelled once the turn has ended.
pub(super) fn ask_to_stop(
    session: &Arc<Session>,
    locked: &mut Locked,
    by: &Author,
) -> Option<CancellationToken> {
    locked.state.turn.as_ref()?;
    let is_orphan = locked.task.is_none();
    let control = locked.task.get_or_insert_default();
    control.stopped_by.get_or_insert_with(|| by.clone());
    control.stop.cancel();
    if is_orphan {
        // It takes a task to stop the turn's command and to close its calls.
        tokio::spawn(drive(session.clone(), control.clone()));
    }
    Some(control.finished.clone())
}

/// Ends the open turn, and returns with the journal held so that no other begins.
pub(super) async fn stop_for_good<'a>(
    session: &'a Arc<Session>,
    mut locked: Locked<'a>,
    by: &Author,
) -> Locked<'a> {
    while let Some(finished) = ask_to_stop(session, &mut locked, by) {
        if let Some(control) = &mut locked.task {
            control.is_last = true;
        }
        drop(locked);
        finished.cancelled().await;
        locked = session.journal.lock().await;
        // The turn is still open if its end could not be logged, and trying again would not help.
        if locked.task.is_none() {
            break;
        }
    }
    locked
}

async fn drive(session: Arc<Session>, mut control: TaskControl) {
    loop {
        let ended = run_turn(&session, control.stop.clone()).await;
        let mut locked = session.journal.lock().await;
        let was_read_only = locked.state.is_read_only();
        let had_skill_settings =
            locked.state.turn.as_ref().is_some_and(|turn| !turn.skill_settings.is_empty());
        let finished = match ended {
            Ok(end) if !control.stop.is_cancelled() && came_too_late(&end, &locked.state) => continue,
            Err(error) if is_disk_full(&error) => Err(error),
            ended => finish(&session, &mut locked, ended).await,
        };
        if let Err(error) = finished {
            tracing::error!("session {}: {error:#}", session.id);
            if is_disk_full(&error) && !control.stop.is_cancelled() {
                locked.task = Some(control.clone());
                locked.stalled = Some(format!("{error:#}; work goes on when there is room"));
                locked.announce();
                drop(locked);
                wait_for_room(&session, &control.stop).await;
                continue;
            }
            locked.task = None;
            locked.stalled = Some(format!("{error:#}"));
            locked.announce();
        }
        control.finished.cancel();
        git_bar::refresh(&session);
        if was_read_only || had_skill_settings {
            // Reading the settings shows clients that the mode and the model are the session's own again.
            let session = session.clone();
            tokio::spawn(async move { session.settings().await });
        }
        match &locked.task {
            Some(next) => control = next.clone(),
            None => return,
        }
    }
}

async fn run_turn(session: &Arc<Session>, stop: CancellationToken) -> Result<TurnEnd> {
    let run_turn = session.registry()?.run_turn;
    let ended = CancellationToken::new();
    let _ends_on_return = ended.clone().drop_guard();
    tokio::select! {
        end = catch_panic(run_turn(TurnHandle { session: session.clone(), stop, ended })) => end,
        never = standby::cover(session) => match never {},
    }
}

/// Says whether something came in just as the turn returned, which it must still see to.
fn came_too_late(end: &TurnEnd, state: &State) -> bool {
    match end {
        TurnEnd::AtRest => state.has_more_to_do() || state.landing.is_some(),
        TurnEnd::Paused(pause) => pause.at_limit && state.chore.is_some(),
    }
}

fn is_disk_full(error: &anyhow::Error) -> bool {
    Fault::behind(error) == Some(Fault::Full)
}

/// Nothing announces that a disk has room again, so this polls.
async fn wait_for_room(session: &Session, stop: &CancellationToken) {
    while stop.run_until_cancelled(sleep(FULL_DISK_RETRY)).await.is_some() && !session.store().has_room() {}
    session.store().keep_reserve();
    let mut locked = session.journal.lock().await;
    locked.stalled = None;
    // If this does not fit either, the turn finds that out.
    let _ = locked.commit(Record::Notice { text: "The disk was full. The turn goes on.".into() }).await;
}

/// Closes the turn so that the next request is valid, however it ended.
async fn finish(session: &Session, locked: &mut Locked<'_>, ended: Result<TurnEnd>) -> Result<()> {
    let TaskControl { stopped_by, is_last, .. } = locked.task.take().unwrap_or_default();
    let state = locked.state.clone();
    let tally = tally(session, &state).await;
    let failed = |error| Record::TurnEnded { outcome: Outcome::Failed, error: Some(error), by: None, tally };
    let closing = match ended {
        _ if stopped_by.is_some() && is_unfinished(&state) => {
            Record::TurnEnded { outcome: Outcome::Interrupted, error: None, by: stopped_by, tally }
        }
        Ok(TurnEnd::Paused(pause)) => {
            locked.commit(Record::Suspended(pause)).await?;
            return Ok(());
        }
        Ok(TurnEnd::AtRest) => match state.turn.as_ref().and_then(|turn| turn.failure.clone()) {
            Some(failure) => failed(failure),
            None => Record::TurnEnded { outcome: Outcome::Done, error: None, by: None, tally },
        },
        Err(error) => {
            tracing::warn!("session {}: the turn failed: {error:#}", session.id);
            failed(format!("{error:#}"))
        }
    };
    let mut records = Vec::new();
    records
        .extend(session.journal.feed.unfinished_reply().map(|text| Record::Assistant(Reply::partial(text))));
    records.extend(state.open_calls().iter().map(abandon_call));
    records.extend(abandon_chore(&state, &closing));
    records.extend(abandon_landing(&state, &closing));
    let deliveries = locked.deliveries().await?;
    if is_last || deliveries.is_empty() {
        records.extend(deliveries);
        records.push(closing);
    } else {
        records.push(closing);
        records.extend(deliveries);
        locked.task = Some(TaskControl::default());
    }
    locked.commit(records).await?;
    Ok(())
}

/// Returns what the open turn has taken. The bill has all of it, however many brokers have run the turn.
async fn tally(session: &Session, state: &State) -> Option<TurnTally> {
    let began = state.turn.as_ref().filter(|turn| turn.has_message)?.began;
    let spent = session.store().spending_since(session.id, began).await.ok()?;
    let milliseconds = Timestamp::now().0.saturating_sub(began.0);
    Some(TurnTally { milliseconds, tokens: spent.tokens(), cost: spent.cost, partial: spent.partial })
}

fn is_unfinished(state: &State) -> bool {
    let owes_reply = state.turn.as_ref().is_some_and(|turn| turn.owes_reply);
    owes_reply || !state.open_calls().is_empty() || state.work.is_under_way() || state.landing.is_some()
}

/// Returns the records that close the open turn in a copy of a log, without running a call.
pub(super) fn closing_records(state: &State) -> Vec<Record> {
    let mut records: Vec<_> = state.open_calls().iter().map(abandon_call).collect();
    if state.turn.is_some() {
        records.push(Record::TurnEnded { outcome: Outcome::Interrupted, error: None, by: None, tally: None });
    }
    records
}

fn abandon_call(call: &OpenCall) -> Record {
    let text = match call.stage {
        CallStage::Started => "The turn ended while this call ran, and its outcome is unknown.",
        _ => "The turn ended before this call ran.",
    };
    Record::ToolResult(ToolResult::new(call.seq, ToolStatus::Interrupted, text))
}

/// A chore that was acknowledged is done, or says why not.
fn abandon_chore(state: &State, closing: &Record) -> Option<Record> {
    let chore = state.chore.as_ref()?.chore.clone();
    let text = match closing {
        Record::TurnEnded { error: Some(error), .. } => format!("Not done: {error}."),
        _ => "Not done: it was interrupted.".to_owned(),
    };
    Some(Record::Concluded { chore, text, failed: true, usage: Usage::default() })
}

/// Whoever waits for a landing always learns how it ended.
fn abandon_landing(state: &State, closing: &Record) -> Option<Record> {
    let departure = state.landing.as_ref()?.departure.as_ref();
    let news = match (departure, closing) {
        (Some(departure), _) => departure.news.clone(),
        (None, Record::TurnEnded { error: Some(error), .. }) => format!("Not landed: {error}"),
        (None, _) => "Not landed: it was interrupted".to_owned(),
    };
    Some(Record::Landing(LandingRecord::Ended { landed: departure.is_some(), news }))
}
