//! The agent's loop. It reads its next move from the session's state, so a turn that a new broker takes
//! up runs the same code as one that has just begun.

mod absence;
mod approvals;
pub mod aside;
mod briefing;
mod calls;
mod checkpoints;
mod chores;
mod compaction;
mod contexts;
mod conversation;
mod delegation;
mod follow_up;
mod goal;
mod history;
mod hooks;
pub mod inspect;
mod instructions;
mod jobs;
mod landing;
mod learning;
mod limits;
mod models;
mod overflow;
mod replies;
mod request;
mod revert;
mod review;
mod surroundings;
mod team;
mod undo;
mod view;
mod waking;
mod warming;
mod workflow;
mod worktree;

use anyhow::Result;
use futures_util::future::BoxFuture;

use self::conversation::Conversation;
use self::follow_up::Sequel;
use self::landing::Lander;
use self::request::Requester;
use self::view::{Step, StepView};
use crate::model::ModelError;
use crate::record::{Chore, Pause, Record, Reply};
use crate::session::{TurnEnd, TurnHandle};
use crate::state::OpenTurn;

/// Works until the model has nothing more to do, or the turn is told to stop.
pub fn run_turn(handle: TurnHandle) -> BoxFuture<'static, Result<TurnEnd>> {
    Box::pin(async move {
        log_unfinished_reply(&handle).await?;
        worktree::tell_if_gone(&handle).await?;
        checkpoints::catch_up(&handle).await?;
        let view = StepView::first(handle.session(), handle.stop()).await?;
        Turn::new(handle, view).run().await
    })
}

/// After a fault of the store this broker still has the whole text, and after a crash the part that was saved.
async fn log_unfinished_reply(handle: &TurnHandle) -> Result<()> {
    let session = handle.session();
    let saved = session.store().partial_reply(session.id).await?;
    if let Some(text) = handle.feed().unfinished_reply().or(saved) {
        handle.commit(Record::Assistant(Reply::partial(text))).await?;
    }
    Ok(())
}

/// All of this goes with the turn, so an idle session holds none of it.
struct Turn {
    handle: TurnHandle,
    view: StepView,
    conversation: Conversation,
    requester: Requester,
    lander: Lander,
}

impl Turn {
    fn new(handle: TurnHandle, view: StepView) -> Self {
        Self {
            handle,
            view,
            conversation: Conversation::default(),
            requester: Requester::default(),
            lander: Lander::default(),
        }
    }

    async fn run(mut self) -> Result<TurnEnd> {
        let session = self.handle.session().clone();
        let mcp = &session.services.mcp;
        let _servers_in_use = mcp.hold(session.id);
        mcp.start(session.id, &self.view.settings, &self.view.workspace.folder, &session.environment());
        if let Some(servers) = mcp.of(session.id) {
            self.handle.stop().run_until_cancelled(servers.give_head_start()).await;
        }

        // What an earlier turn could not price has been told, or was under no limit.
        session.tab.take_unpriced_reply();
        let ended = tokio::select! {
            biased;
            ended = self.work() => ended,
            never = warming::keep_warm(&session) => match never {},
        };
        if ended.is_err() {
            self.do_last_chore().await;
        }
        if self.handle.stop().is_cancelled() || ended.is_err() {
            team::stop_all(&self.handle).await;
            landing::make_whole(&self.handle).await?;
        }
        // Nobody comes back for the unfinished commands of a script.
        let is_over = self.handle.state().await.is_scripted() && !matches!(ended, Ok(TurnEnd::Paused(_)));
        if is_over || self.handle.stop().is_cancelled() {
            jobs::stop_overdue(&self.handle).await?;
        }
        self.lander.step_aside();
        self.close_for_hooks(is_over).await?;
        checkpoints::close_span(&self.handle).await?;
        worktree::measure(&self.handle).await?;

        let state = self.handle.state().await;
        if !matches!(ended, Ok(TurnEnd::Paused(_))) && state.is_scripted() && !state.has_more_to_do() {
            mcp.stop(session.id);
        }
        if matches!(ended, Ok(TurnEnd::AtRest)) && !self.handle.stop().is_cancelled() {
            learning::learn_later(&session, &state, &self.view.settings);
        }
        ended
    }

    async fn work(&mut self) -> Result<TurnEnd> {
        loop {
            let state = self.handle.state().await;
            let pause = if !state.hooks.due.is_empty() && !self.handle.stop().is_cancelled() {
                self.run_hooks().await?;
                None
            } else if !state.open_calls().is_empty() {
                self.settle_calls().await?
            } else if self.handle.stop().is_cancelled() {
                return Ok(TurnEnd::AtRest);
            } else if let Some(call) = state.worktree.setup {
                worktree::conclude_setup(&self.handle, call).await?;
                None
            } else if hooks::are_due(&state, &self.view.settings) {
                self.run_hooks().await?;
                None
            } else if let Some(asked) = &state.chore {
                self.do_chore(asked.chore.clone()).await?;
                None
            } else if self.take_messages().await?.owes_reply {
                match self.ask_model().await {
                    Ok(pause) => pause,
                    Err(error) => self.pause_if_overdue(error).await?,
                }
            } else {
                match self.follow_up().await {
                    Ok(Sequel::End) => return Ok(TurnEnd::AtRest),
                    Ok(Sequel::GoOn) => None,
                    Err(error) => self.pause_if_overdue(error).await?,
                }
            };
            if let Some(pause) = pause {
                return Ok(TurnEnd::Paused(pause));
            }
        }
    }

    /// Time that runs out during a request pauses the turn, as it does between two. The turn goes on if the
    /// limit has been raised meanwhile.
    async fn pause_if_overdue(&mut self, error: anyhow::Error) -> Result<Option<Pause>> {
        if !ModelError::is_overdue(&error) {
            return Err(error);
        }
        self.view.expire();
        self.view.refresh(self.handle.session()).await?;
        Ok(limits::reached(self.handle.session(), &*self.handle.state().await, &self.view.settings))
    }

    async fn settle_calls(&mut self) -> Result<Option<Pause>> {
        self.view.refresh(self.handle.session()).await?;
        let settled = calls::settle_next(Step { turn: &self.handle, view: &self.view }).await?;
        self.view.add_guides_for(settled.touched).await?;
        if !settled.only_looked {
            self.view.expire();
        }
        Ok(settled.pause)
    }

    async fn run_hooks(&mut self) -> Result<()> {
        self.view.refresh(self.handle.session()).await?;
        let step = Step { turn: &self.handle, view: &self.view };
        let state = self.handle.state().await;
        hooks::run_due(step, calls::call_context(step, state.seq, &state).await).await?;
        self.view.expire();
        Ok(())
    }

    async fn close_for_hooks(&mut self, is_script_over: bool) -> Result<()> {
        let is_script_over = is_script_over && !self.handle.state().await.has_more_to_do();
        if self.view.settings.hooks.active.is_empty()
            || !(is_script_over || self.handle.stop().is_cancelled())
        {
            return Ok(());
        }
        // Settings that have broken meanwhile must not keep the turn from ending.
        if self.view.refresh(self.handle.session()).await.is_err() {
            return Ok(());
        }
        hooks::close_turn(Step { turn: &self.handle, view: &self.view }, is_script_over).await
    }

    async fn do_chore(&mut self, chore: Chore) -> Result<()> {
        self.lander.step_aside();
        self.prepare_for_model().await?;
        let step = Step { turn: &self.handle, view: &self.view };
        chores::perform(step, &mut self.conversation, chore).await?;
        self.view.expire();
        Ok(())
    }

    /// A chore that came in while a request failed may well work, and its sender has been promised it.
    async fn do_last_chore(&mut self) {
        let state = self.handle.state().await;
        let was_at_work = state.turn.as_ref().is_some_and(|turn| turn.owes_reply && turn.calls.is_empty());
        if let Some(asked) = state.chore.as_ref().filter(|_| was_at_work) {
            // If this fails too, the end of the turn says that the chore was not done.
            let _ = self.do_chore(asked.chore.clone()).await;
        }
    }

    /// Hands the sub-agents' reports and the queued messages to the model, and returns the turn as it then is.
    async fn take_messages(&self) -> Result<OpenTurn> {
        team::collect_reports(&self.handle).await?;
        let mut locked = self.handle.lock().await;
        let deliveries = locked.deliveries().await?;
        locked.commit(deliveries).await?;
        Ok(locked.state.turn.clone().unwrap_or_default())
    }

    async fn ask_model(&mut self) -> Result<Option<Pause>> {
        self.lander.step_aside();
        let state = self.handle.state().await;
        limits::ensure_not_stuck(&state)?;
        self.prepare_for_model().await?;
        let session = self.handle.session();
        let settings = &self.view.settings;
        if hooks::are_due(&state, settings) {
            return Ok(None);
        }
        if let Some(pause) =
            limits::reached(session, &state, settings).or(limits::unenforceable(session, settings))
        {
            return Ok(Some(pause));
        }
        let attached = briefing::attached_paths(self.handle.session(), &self.view, &state).await?;
        self.view.add_guides_for(attached).await?;
        let step = Step { turn: &self.handle, view: &self.view };
        absence::note_return(step, &state).await?;
        let plan = briefing::brief(step).await?;
        let Some(plan) = compaction::make_room(step, &mut self.conversation, plan).await? else {
            self.view.expire();
            return Ok(None);
        };
        // Hooks may follow a compaction, or have ended the turn before it.
        limits::ensure_not_stuck(&plan.state)?;
        if !plan.state.hooks.due.is_empty() {
            return Ok(None);
        }
        // A compaction may have used up what was left.
        if let Some(pause) = limits::reached(session, &plan.state, &plan.settings) {
            return Ok(Some(pause));
        }
        self.requester.ask(step, &mut self.conversation, plan).await?;
        self.view.expire();
        Ok(None)
    }

    async fn follow_up(&mut self) -> Result<Sequel> {
        let state = self.handle.state().await;
        if state.work.is_under_way()
            || state.landing.is_some()
            || hooks::is_stop_unjudged(&state, &self.view.settings)
        {
            self.view.refresh(self.handle.session()).await?;
        }
        let step = Step { turn: &self.handle, view: &self.view };
        let sequel = follow_up::follow_up(step, &mut self.conversation, &mut self.lander).await?;
        self.view.expire();
        Ok(sequel)
    }

    /// Brings the view up to date, with all that the servers can tell of their models.
    async fn prepare_for_model(&mut self) -> Result<()> {
        let session = self.handle.session();
        self.view.refresh(session).await?;
        if models::is_probe_due(session, &self.view.settings) {
            let probe = models::probe(session, &self.view.settings, &mut self.conversation.connection);
            self.handle.stop().run_until_cancelled(probe).await.transpose()?;
            self.view.expire();
            self.view.refresh(session).await?;
        }
        Ok(())
    }
}
