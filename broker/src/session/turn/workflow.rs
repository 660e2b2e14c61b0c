//! A workflow's next move once the agent stops: the stage's check, its gate, and then another stage.

use anyhow::Result;
use serde_json::json;
use snaga_shared::{Seq, ToolStatus};

use super::Turn;
use crate::record::{Record, RecordKind, UserMessage};
use crate::state::{OpenTurn, WorkflowRun};

/// How often one stage may begin.
const ATTEMPTS: u32 = 5;

impl Turn<'_> {
    pub async fn advance(&self, run: &WorkflowRun, turn: &OpenTurn) -> Result<()> {
        let name = &run.workflow.name;
        let end = |news| vec![Record::WorkflowEnded { news, failed: false }];
        let Some(stage) = run.stage() else { return self.conclude(end(String::new()), |_| true).await };
        let check = stage.check.iter().map(|command| ("shell", json!({"command": command})));
        let gate = stage
            .gate
            .then(|| ("gate", json!({"question": format!("leave the stage {} of {name}", stage.name)})));
        let failed = turn.checks.last().filter(|(_, status)| *status != ToolStatus::Ok);
        if let (Some((tool, arguments)), None) = (check.chain(gate).nth(turn.checks.len()), failed) {
            return self.run_check(tool, arguments).await;
        }
        let (index, why) = match failed {
            Some(_) => {
                (stage.on_failure, format!("The stage {} did not pass, as you see above. ", stage.name))
            }
            None => (run.index + 1, String::new()),
        };
        let records = match (run.workflow.stages.get(index), failed) {
            (_, Some((call, ToolStatus::Refused))) if !self.has_reason(*call).await? => {
                end(format!("The workflow {name} was stopped at {}", stage.name))
            }
            (None, _) => end(format!("The workflow {name} is complete")),
            (Some(next), _) if run.attempts[index] >= ATTEMPTS => {
                end(format!("The workflow {name} has failed: {} began {ATTEMPTS} times", next.name))
            }
            (Some(next), _) => {
                let message = UserMessage::automatic(format!("{why}Do the stage {} now.", next.name));
                vec![Record::StageBegun { index, name: next.name.clone() }, Record::User(message)]
            }
        };
        self.conclude(records, |state| {
            state.work.run.as_ref().is_some_and(|now| now.attempts == run.attempts)
        })
        .await
    }

    /// A no with a reason asks for another try, and a plain one ends the workflow.
    async fn has_reason(&self, call: Seq) -> Result<bool> {
        let answers = self
            .session
            .store()
            .latest(self.session.id, call..Seq::END, &[RecordKind::ApprovalAnswered], 1)
            .await?;
        Ok(answers.iter().any(
            |it| matches!(&it.record, Record::ApprovalAnswered { verdict, .. } if verdict.reason.is_some()),
        ))
    }
}
