//! Takes each tool call from the model's request, through permission and approval, to one result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::join_all;
use snaga_shared::{Approval, Seq, Source, Timestamp, ToolStatus};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::limits;
use super::turn::Turn;
use crate::context::clip;
use crate::record::{Pause, Record, ToolCall, ToolResult, Verdict};
use crate::state::{OpenCall, Stage, State};
use crate::tools::permission::{self, Decision};
use crate::tools::{self, Action, Effect, Output, Workbench};

/// How many calls that only read may run at once.
const SIDE_BY_SIDE: usize = 8;

const HOLDER_LOST: &str = "a command was cut off at an unknown point, as by a reboot";

struct Pending {
    call: ToolCall,
    stage: Stage,
    action: Result<Arc<dyn Action>>,
    bench: Workbench,
}

impl Turn<'_> {
    /// Calls that only read run side by side; the others one at a time, in the model's order.
    pub async fn settle_calls(&mut self) -> Result<Option<Pause>> {
        loop {
            if self.session.state().await.open_calls().is_empty() {
                return Ok(None);
            }
            self.desk.reload_settings().await;
            let batch = self.next_batch().await?;
            let (mut touched, mut pause) = (Vec::new(), None);
            let settled = join_all(batch.iter().map(|pending| self.settle(pending))).await;
            for (pending, settled) in batch.iter().zip(settled) {
                let (mut result, lost_its_holder) = settled?;
                limits::flag_repeat(&self.session.state().await, &mut result);
                if let (Ok(action), false) = (&pending.action, result.status == ToolStatus::Refused) {
                    touched.extend(action.touches(&self.desk.workspace));
                }
                self.session.commit(Record::ToolResult(result)).await?;
                if matches!(self.effect(pending), Effect::Command { .. }) {
                    pending.bench.holder.forget(pending.bench.call);
                }
                pause =
                    pause.or(lost_its_holder.then(|| Pause { reason: HOLDER_LOST.into(), at_limit: false }));
            }
            touched.iter().for_each(|path| self.desk.guides.touch(path));
            if pause.is_some() {
                return Ok(pause);
            }
        }
    }

    async fn next_batch(&self) -> Result<Vec<Pending>> {
        let (state, mut batch) = (self.session.state().await, Vec::new());
        for open in state.open_calls().iter().take(SIDE_BY_SIDE) {
            let pending = self.look_up(open, &state).await?;
            let effect = self.effect(&pending);
            let runs_alone = !effect.is_harmless() || self.decide(&effect) != Decision::Run;
            if !runs_alone || batch.is_empty() {
                batch.push(pending);
            }
            if runs_alone {
                break;
            }
        }
        Ok(batch)
    }

    async fn look_up(&self, OpenCall { seq, stage, .. }: &OpenCall, state: &State) -> Result<Pending> {
        let entry = self.session.store().entry(self.session.id, *seq).await?;
        let Some(Record::ToolCall(call)) = entry.map(|entry| entry.record) else {
            bail!("record {seq} should be a call")
        };
        let (feed, source) = (self.session.feed.clone(), Source::Output { call: *seq });
        let bench = Workbench {
            call: *seq,
            session: self.session.id,
            session_name: state.name.clone(),
            result_limit: clip::result_limit(state.budget_in(&self.desk.settings)),
            workspace: self.desk.workspace.clone(),
            settings: self.desk.settings.clone(),
            environment: self.session.environment(),
            store: self.session.store().clone(),
            holder: self.session.holder(),
            stop: self.stop.clone(),
            on_output: Arc::new(move |text| feed.stream(source, text)),
        };
        Ok(Pending { action: tools::understand(&call), call, stage: stage.clone(), bench })
    }

    fn effect(&self, pending: &Pending) -> Effect {
        pending.action.as_ref().map_or(Effect::None, |action| action.effect(&self.desk.workspace))
    }

    fn decide(&self, effect: &Effect) -> Decision {
        permission::decide(self.desk.settings.permission, effect, &self.desk.workspace)
    }

    /// An error here is the store's. What goes wrong with a tool is a result for the model.
    async fn settle(&self, pending: &Pending) -> Result<(ToolResult, bool)> {
        let output = match (&pending.action, &pending.stage) {
            (Err(error), _) => failed(error),
            (Ok(action), Stage::Started) => {
                action.clone().recover(pending.bench.clone()).await.unwrap_or_else(|e| failed(&e))
            }
            (Ok(action), _) => match self.objection(pending, action).await? {
                Some(objection) => objection,
                None => self.execute(pending, action).await?,
            },
        };
        let lost_its_holder = output.lost_its_holder;
        Ok((output.into_result(&pending.bench).await?, lost_its_holder))
    }

    /// What the model is told instead, if the call may not run.
    async fn objection(&self, pending: &Pending, action: &Arc<dyn Action>) -> Result<Option<Output>> {
        let refused = |text: String| Ok(Some(Output::new(ToolStatus::Refused, text)));
        let interrupted = || Ok(Some(Output::new(ToolStatus::Interrupted, "Not run: the user interrupted.")));
        let effect = self.effect(pending);
        if self.stop.is_cancelled() {
            return interrupted();
        }
        if let (Err(error), false) = (self.desk.workspace.check(), matches!(effect, Effect::None)) {
            return Ok(Some(failed(&error)));
        }
        match (&pending.stage, self.decide(&effect)) {
            (Stage::New, Decision::Run) => return Ok(None),
            (Stage::New, Decision::Refuse(why)) => return refused(format!("Refused: {why}.")),
            (Stage::New, Decision::Ask(why))
                if self.session.state().await.turn.is_some_and(|turn| turn.unattended) =>
            {
                return refused(format!(
                    "Refused: this needs approval, because {why}, and nobody is there to give it."
                ));
            }
            (Stage::New, Decision::Ask(why)) => {
                if let Some(doomed) = self.ask_a_person(pending, action, why).await? {
                    return Ok(Some(doomed));
                }
            }
            _ => {}
        }
        match self.verdict(pending.bench.call).await? {
            None => interrupted(),
            Some(Verdict { allow: true, .. }) => Ok(None),
            Some(verdict) if verdict.is_expired() => refused(
                "Nobody answered the request for approval in time. Go on with what you can do without it."
                    .into(),
            ),
            Some(Verdict { reason: Some(reason), .. }) => {
                refused(format!("The user denied this call, saying: {reason}"))
            }
            Some(Verdict { reason: None, .. }) => {
                refused("The user denied this call. Do not try to get around that.".into())
            }
        }
    }

    /// Nobody is asked about a change that is bound to fail; its error is returned instead.
    async fn ask_a_person(
        &self,
        pending: &Pending,
        action: &Arc<dyn Action>,
        why: &str,
    ) -> Result<Option<Output>> {
        let (planned, workspace) = (action.clone(), self.desk.workspace.clone());
        let (diff, effect) = (spawn_blocking(move || planned.diff(&workspace)).await?, self.effect(pending));
        let subject = match &effect {
            // The error could quote a file that the model may not read.
            Effect::Write(path) if self.desk.workspace.contains(path) && diff.is_err() => {
                return Ok(diff.err().as_ref().map(failed));
            }
            // Where the path really leads, which a link may hide.
            Effect::Read(path) | Effect::Write(path) => self.desk.workspace.show(path),
            Effect::Command { .. } | Effect::None => pending.call.subject(),
        };
        let (id, tool) = (pending.bench.call, pending.call.name.clone());
        let approval =
            Approval { id, tool, subject, why: why.into(), diff: diff.ok().flatten(), ..Approval::default() };
        self.session.commit(Record::ApprovalAsked(approval)).await.map(|_| None)
    }

    /// `None` if the turn is stopped first.
    async fn verdict(&self, call: Seq) -> Result<Option<Verdict>> {
        loop {
            let (answered, mut locked) = (self.session.answered.notified(), self.session.lock().await);
            let left = match locked.state.stage(call) {
                Some(Stage::Answered(verdict)) => return Ok(Some(verdict.clone())),
                Some(Stage::Asked(_, at)) => self
                    .desk
                    .settings
                    .approval_timeout
                    .map(|timeout| at.plus(timeout.0).since(Timestamp::now())),
                _ => bail!("call {call} should be waiting for approval"),
            };
            if left == Some(Duration::ZERO) {
                locked.commit(Record::ApprovalAnswered { call, verdict: Verdict::expired() }).await?;
                continue;
            }
            drop(locked);
            tokio::select! {
                () = answered => {}
                () = sleep(left.unwrap_or_default()), if left.is_some() => {}
                () = self.stop.cancelled() => return Ok(None),
            }
        }
    }

    async fn execute(&self, pending: &Pending, action: &Arc<dyn Action>) -> Result<Output> {
        action.prepare(&pending.bench)?;
        if !self.effect(pending).is_harmless() {
            self.session.commit(Record::ToolStarted { call: pending.bench.call }).await?;
        }
        Ok(action.clone().run(pending.bench.clone()).await.unwrap_or_else(|error| failed(&error)))
    }
}

fn failed(error: &anyhow::Error) -> Output {
    Output::new(ToolStatus::Error, format!("{error:#}"))
}
