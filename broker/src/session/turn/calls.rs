//! Takes each tool call from the model's request, through permission and approval, to one result.

use std::sync::Arc;

use anyhow::{Result, bail};
use futures_util::future::join_all;
use snaga_shared::{Source, ToolStatus};

use super::Turn;
use crate::context::clip;
use crate::record::{Origin, Pause, Record, ToolCall, ToolResult};
use crate::session::limits;
use crate::state::{OpenCall, Stage, State};
use crate::tools::permission::{self, Decision};
use crate::tools::{self, CallContext, Effect, Output, PlannedCall};

/// How many calls that only read may run at once.
const SIDE_BY_SIDE: usize = 8;

const HOLDER_LOST: &str = "a command was cut off at an unknown point, as by a reboot";

pub struct Pending {
    pub call: ToolCall,
    pub stage: Stage,
    planned: Result<PlannedCall>,
    pub context: CallContext,
}

impl Pending {
    pub fn effect(&self) -> Effect {
        self.planned.as_ref().map_or(Effect::None, |planned| planned.effect.clone())
    }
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
            let mut touched = Vec::new();
            let mut pause = None;
            let settled = join_all(batch.iter().map(|pending| self.settle(pending))).await;
            for (pending, settled) in batch.iter().zip(settled) {
                let (mut result, records, lost_its_holder) = settled?;
                limits::flag_repeat(&self.session.state().await, &mut result);
                if let (Ok(planned), false) = (&pending.planned, result.status == ToolStatus::Refused) {
                    touched.extend(planned.touches.clone());
                }
                self.session.commit([vec![Record::ToolResult(result)], records].concat()).await?;
                if matches!(pending.effect(), Effect::Command { .. }) {
                    pending.context.holder.forget(pending.context.call);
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
        let state = self.session.state().await;
        let mut batch = Vec::new();
        for open in state.open_calls().iter().take(SIDE_BY_SIDE) {
            let pending = self.look_up(open, &state).await?;
            let effect = pending.effect();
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
        let feed = self.session.feed.clone();
        let source = Source::Output { call: *seq };
        let context = CallContext {
            call: *seq,
            session: self.session.id,
            state: Arc::new(state.clone()),
            result_limit: clip::result_limit(state.budget_in(&self.desk.settings)),
            workspace: self.desk.workspace.clone(),
            settings: self.desk.settings.clone(),
            environment: self.session.environment(),
            services: self.session.services.clone(),
            skills: self.desk.skills.clone(),
            holder: self.session.holder(),
            delegate: self.session.delegate(),
            stop: self.stop.clone(),
            on_output: Arc::new(move |text| feed.stream(source, text)),
        };
        let stage = stage.clone();
        let plan = move || Pending { planned: tools::plan(&call, &context), call, stage, context };
        Ok(tokio::task::spawn_blocking(plan).await?)
    }

    pub fn decide(&self, effect: &Effect) -> Decision {
        permission::decide(self.desk.settings.permission, effect, &self.desk.workspace)
    }

    /// An error here is the store's. What goes wrong with a tool is a result for the model.
    async fn settle(&self, pending: &Pending) -> Result<(ToolResult, Vec<Record>, bool)> {
        let mut output = match (&pending.planned, &pending.stage) {
            (Err(error), _) => failed(error),
            (Ok(planned), Stage::Started) => planned.recover().await.unwrap_or_else(|e| failed(&e)),
            (Ok(planned), _) => match self.objection(pending, planned).await? {
                Some(objection) => objection,
                None => self.execute(pending, planned).await?,
            },
        };
        let records = std::mem::take(&mut output.records);
        let lost_its_holder = output.lost_its_holder;
        Ok((output.into_result(&pending.context).await?, records, lost_its_holder))
    }

    async fn execute(&self, pending: &Pending, planned: &PlannedCall) -> Result<Output> {
        planned.prepare()?;
        let effect = pending.effect();
        if !effect.is_harmless() {
            if pending.call.origin == Origin::User {
                self.close_span().await
            } else {
                self.open_span(&effect).await
            }?;
            self.session.commit(Record::ToolStarted { call: pending.context.call }).await?;
        }
        Ok(planned.run().await.unwrap_or_else(|error| failed(&error)))
    }
}

pub fn failed(error: &anyhow::Error) -> Output {
    Output::new(ToolStatus::Error, format!("{error:#}"))
}
