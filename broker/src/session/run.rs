//! The task that runs a session's turns: how it starts, is stopped and ends.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::FutureExt;
use snaga_shared::{Author, FailureCode, Outcome, Seq, Terminal, ToolStatus};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::journal::{Commit, Locked};
use super::turn::Turn;
use super::{Caller, Session};
use crate::record::{Pause, Record, Reply, ToolResult, UserMessage};
use crate::state::{OpenCall, Stage, State};
use crate::store::Fault;

/// A turn that this many brokers took up and died on is likely what kills them.
const RESTART_LIMIT: u32 = 5;

const FULL_DISK_RETRY: Duration = Duration::from_secs(1);

/// A handle on the turn that is running.
#[derive(Clone, Default)]
pub struct Run {
    stop: CancellationToken,
    stopped_by: Option<Author>,
    /// Queued messages do not start another turn.
    is_last: bool,
    finished: CancellationToken,
}

impl Session {
    /// Commits what opens or continues a turn, and makes sure that a task runs it.
    pub(super) async fn commit_and_run(
        self: &Arc<Self>,
        locked: &mut Locked<'_>,
        commit: Commit,
    ) -> Result<Seq> {
        if locked.run.is_some() {
            return locked.commit(commit).await;
        }
        // Set first, so that no client sees an open turn that nothing runs.
        let run = locked.run.insert(Run::default()).clone();
        let committed = locked.commit(commit).await;
        match committed {
            Ok(_) => {
                locked.stalled = None;
                tokio::spawn(self.clone().drive(run));
            }
            Err(_) => locked.run = None,
        }
        committed
    }

    /// Takes up a turn that an earlier broker left open. Fails if the caller's environment will not do.
    pub(super) async fn recover(self: &Arc<Self>, caller: &Caller) -> Result<()> {
        self.ensure_environment(caller).await?;
        let mut locked = self.lock().await;
        locked.state.terminals.iter().for_each(|terminal| self.mind(terminal.clone()));
        match &locked.state.turn {
            Some(turn) if locked.run.is_some() || turn.pause.is_some() => {}
            Some(turn) if turn.restarts >= RESTART_LIMIT && !locked.is_waiting_on_others() => {
                let reason =
                    format!("parked: the broker ended {RESTART_LIMIT} times in a row while it ran this turn");
                locked.commit(Record::Suspended(Pause { reason, at_limit: false })).await?;
            }
            Some(_) => drop(self.commit_and_run(&mut locked, Record::Resumed { by: None }.into()).await?),
            None => {}
        }
        Ok(())
    }

    pub async fn resume(self: &Arc<Self>, caller: &Caller) -> Result<Seq> {
        let not_interrupted = || FailureCode::Conflict.because("the session has no interrupted turn");
        let is_interrupted = |locked: &Locked| locked.state.turn.is_some() && locked.run.is_none();
        anyhow::ensure!(is_interrupted(&self.lock().await), not_interrupted());
        self.refresh_environment(caller).await?;
        let mut locked = self.lock().await;
        anyhow::ensure!(is_interrupted(&locked), not_interrupted());
        self.commit_and_run(&mut locked, Record::Resumed { by: Some(caller.author.clone()) }.into()).await
    }

    /// Once the turn has ended, messages that were queued start the next.
    pub async fn interrupt(self: &Arc<Self>, by: &Author, wait: bool) {
        let finished = self.ask_to_stop(&mut self.lock().await, by, false);
        if let Some(finished) = finished.filter(|_| wait) {
            finished.cancelled().await;
        }
    }

    /// Ends the turn, and holds the journal so that no other begins.
    pub(super) async fn stop_turns(self: &Arc<Self>, by: &Author) -> Locked<'_> {
        let mut locked = self.lock().await;
        while let Some(finished) = self.ask_to_stop(&mut locked, by, true) {
            drop(locked);
            finished.cancelled().await;
            locked = self.lock().await;
            if locked.run.is_none() {
                break;
            }
        }
        locked
    }

    /// Ends its processes too.
    pub(super) async fn halt(self: &Arc<Self>, by: &Author) -> Result<Locked<'_>> {
        let mut locked = self.stop_turns(by).await;
        self.services.mcp.stop(self.id);
        let ended = |terminal: &Terminal| Record::TerminalEnded { id: terminal.id, ending: "stopped".into() };
        let ends: Vec<_> = locked.state.terminals.iter().map(ended).collect();
        locked.commit(ends).await?;
        self.holder().stop_all().await?;
        Ok(locked)
    }

    fn ask_to_stop(
        self: &Arc<Self>,
        locked: &mut Locked,
        by: &Author,
        is_last: bool,
    ) -> Option<CancellationToken> {
        locked.state.turn.as_ref()?;
        let is_orphan = locked.run.is_none();
        let run = locked.run.get_or_insert_default();
        run.stopped_by.get_or_insert_with(|| by.clone());
        run.is_last |= is_last;
        run.stop.cancel();
        if is_orphan {
            // It takes a task to stop the turn's command and close its calls.
            tokio::spawn(self.clone().drive(run.clone()));
        }
        Some(run.finished.clone())
    }

    async fn drive(self: Arc<Self>, mut run: Run) {
        loop {
            let turn = AssertUnwindSafe(Turn::run(&self, run.stop.clone())).catch_unwind();
            let ended = turn
                .await
                .unwrap_or_else(|_| Err(anyhow!("snaga hit a bug; the broker's log has the details")));
            let mut locked = self.lock().await;
            let finished = match ended {
                // It came just as the model finished.
                Ok(None) if !run.stop.is_cancelled() && locked.state.has_more_to_do() => continue,
                Err(error) if Fault::behind(&error) == Some(Fault::Full) => Err(error),
                ended => locked.finish(ended).await,
            };
            if let Err(error) = finished {
                log::error!("session {}: {error:#}", self.id);
                let may_pass = Fault::behind(&error) == Some(Fault::Full) && !run.stop.is_cancelled();
                let sequel = if may_pass { "; work goes on when there is room" } else { "" };
                locked.run = may_pass.then(|| run.clone());
                locked.stalled = Some(format!("{error:#}{sequel}"));
                locked.announce();
                if may_pass {
                    drop(locked);
                    self.wait_for_room(&run.stop).await;
                    continue;
                }
            }
            run.finished.cancel();
            match &locked.run {
                Some(next) => run = next.clone(),
                None => return,
            }
        }
    }

    /// Nothing announces that a disk has room again, so this is the one place that polls.
    async fn wait_for_room(&self, stop: &CancellationToken) {
        while stop.run_until_cancelled(sleep(FULL_DISK_RETRY)).await.is_some() && !self.store().has_room() {}
        let mut locked = self.lock().await;
        locked.stalled = None;
        // If this does not fit either, the turn finds that out.
        let _ = locked.commit(Record::Notice { text: "The disk was full. The turn goes on.".into() }).await;
    }
}

impl Locked<'_> {
    /// A turn that only waits for a command or a person cannot be what crashes a broker.
    fn is_waiting_on_others(&self) -> bool {
        self.state.work.awaited().next().is_some()
            || self.state.open_calls().iter().any(|call| match call.stage {
                Stage::Asked(..) => true,
                Stage::Started => self.session.holder().is_running(call.seq),
                Stage::New | Stage::Answered(_) => false,
            })
    }

    /// The records that hand the queued messages to the model.
    pub async fn deliveries(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for queued in &self.state.queued {
            let entry = self.session.store().entry(self.session.id, queued.seq).await?;
            if let Some(Record::Queued(message)) = entry.map(|entry| entry.record) {
                records.push(Record::User(UserMessage { queued: Some(queued.seq), ..message }));
            }
        }
        Ok(records)
    }

    /// Closes the turn so that the next request is valid, however it ended.
    async fn finish(&mut self, ended: Result<Option<Pause>>) -> Result<()> {
        let Run { stopped_by: by, is_last, .. } = self.run.take().unwrap_or_default();
        let is_unfinished =
            self.state.turn.as_ref().is_some_and(|turn| turn.owes_reply || !turn.calls.is_empty())
                || self.state.work.is_under_way();
        let closing = match ended {
            _ if by.is_some() && is_unfinished => {
                Record::TurnEnded { outcome: Outcome::Interrupted, error: None, by }
            }
            Ok(Some(pause)) => return self.commit(Record::Suspended(pause)).await.map(drop),
            Ok(None) => Record::TurnEnded { outcome: Outcome::Done, error: None, by: None },
            Err(error) => {
                log::warn!("session {}: the turn failed: {error:#}", self.session.id);
                Record::TurnEnded { outcome: Outcome::Failed, error: Some(format!("{error:#}")), by: None }
            }
        };
        let streamed = self.session.feed.reply_from(0);
        let mut records =
            Vec::from_iter((!streamed.is_empty()).then(|| Record::Assistant(Reply::partial(streamed))));
        records.extend(self.state.open_calls().iter().map(abandoned));
        let deliveries = self.deliveries().await?;
        if is_last || deliveries.is_empty() {
            records.extend(deliveries.into_iter().chain([closing]));
        } else {
            records.extend([closing].into_iter().chain(deliveries));
            self.run = Some(Run::default());
        }
        self.commit(records).await.map(drop)
    }
}

/// For a copy of a log: closes the turn that is open in it, without running a call.
pub fn closing(state: &State) -> Vec<Record> {
    let ended = Record::TurnEnded { outcome: Outcome::Interrupted, error: None, by: None };
    state.open_calls().iter().map(abandoned).chain(state.turn.is_some().then_some(ended)).collect()
}

fn abandoned(call: &OpenCall) -> Record {
    let text = match call.stage {
        Stage::Started => "The turn ended while this call ran, and its outcome is unknown.",
        _ => "The turn ended before this call ran.",
    };
    Record::ToolResult(ToolResult::new(call.seq, ToolStatus::Interrupted, text))
}
