//! Whether a call may run: by the permissions, by a saved rule, or by a person's answer.

use std::time::Duration;

use anyhow::{Result, bail};
use snaga_shared::{Approval, Seq, Timestamp, ToolStatus};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::Turn;
use super::calls::{Pending, failed};
use crate::record::{Origin, Record, Verdict};
use crate::state::{Stage, rule_for};
use crate::tools::permission::Decision;
use crate::tools::{Effect, Output, PlannedCall};

const UNANSWERED: &str = "Nobody has answered. Decide by yourself, and say what you assumed.";

fn refused(text: impl Into<String>) -> Option<Output> {
    Some(Output::new(ToolStatus::Refused, text))
}

impl Turn<'_> {
    /// What the model is told instead, if the call is not to run.
    pub async fn objection(&self, pending: &Pending, planned: &PlannedCall) -> Result<Option<Output>> {
        let interrupted = || Some(Output::new(ToolStatus::Interrupted, "Not run: the user interrupted."));
        let effect = pending.effect();
        if self.stop.is_cancelled() {
            return Ok(interrupted());
        }
        if let (Err(error), false) = (self.desk.workspace.check(), matches!(effect, Effect::None)) {
            return Ok(Some(failed(&error)));
        }
        let is_question = matches!(effect, Effect::Question);
        match (&pending.stage, self.decide(&effect)) {
            _ if pending.call.origin == Origin::User => return Ok(None),
            (Stage::New, Decision::Run) => return Ok(None),
            (Stage::New, Decision::Refuse(why)) => return Ok(refused(format!("Refused: {why}."))),
            (Stage::New, Decision::Ask(why)) => {
                let (approval, state) = match self.approval(pending, planned, why).await? {
                    Ok(approval) => (approval, self.session.state().await),
                    Err(doomed) => return Ok(Some(failed(&doomed))),
                };
                if !matches!(effect, Effect::Question | Effect::Gate)
                    && state.rules.contains(&rule_for(&approval))
                {
                    return Ok(None);
                }
                if state.turn.is_some_and(|turn| turn.unattended) {
                    let refusal = format!(
                        "Refused: this needs approval, because {why}, and nobody is there to give it."
                    );
                    return Ok(if is_question { Some(Output::ok(UNANSWERED)) } else { refused(refusal) });
                }
                self.close_span().await?;
                self.session.commit(Record::ApprovalAsked(approval)).await?;
            }
            _ => {}
        }
        Ok(match self.verdict(pending.context.call).await? {
            None => interrupted(),
            Some(Verdict { reason: Some(answer), .. }) if is_question => {
                Some(Output::ok(format!("The user answered: {answer}")))
            }
            Some(verdict) if verdict.is_expired() && is_question => Some(Output::ok(UNANSWERED)),
            Some(Verdict { allow, .. }) if is_question => {
                Some(Output::ok(format!("The user answered: {}", if allow { "yes" } else { "no" })))
            }
            Some(Verdict { allow: true, .. }) => None,
            Some(verdict) if verdict.is_expired() => refused(
                "Nobody answered the request for approval in time. Go on with what you can do without it.",
            ),
            Some(Verdict { reason: Some(reason), .. }) => {
                refused(format!("The user denied this call, saying: {reason}"))
            }
            Some(Verdict { reason: None, .. }) => {
                refused("The user denied this call. Do not try to get around that.")
            }
        })
    }

    /// Nobody is asked about a change that is bound to fail; the inner error is returned instead.
    async fn approval(
        &self,
        pending: &Pending,
        planned: &PlannedCall,
        why: &str,
    ) -> Result<Result<Approval>> {
        let compared = planned.clone();
        let effect = &planned.effect;
        let diff = match (effect, spawn_blocking(move || compared.diff()).await?) {
            // Of a file outside, the error could quote what the model may not read.
            (Effect::Write(path), Err(error)) if self.desk.workspace.contains(path) => return Ok(Err(error)),
            (_, diff) => diff,
        };
        let subject = planned.subject.clone();
        let id = pending.context.call;
        let tool = planned.tool.to_string();
        let question = matches!(effect, Effect::Question);
        Ok(Ok(Approval {
            id,
            tool,
            subject,
            why: why.into(),
            diff: diff.ok().flatten(),
            question,
            agent: None,
        }))
    }

    /// `None` if the turn is stopped first.
    async fn verdict(&self, call: Seq) -> Result<Option<Verdict>> {
        loop {
            let answered = self.session.answered.notified();
            let mut locked = self.session.lock().await;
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
}
