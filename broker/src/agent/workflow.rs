//! A workflow's next move once the agent stops: the stage's check, its gate, and then another stage.

use anyhow::Result;
use serde_json::json;
use snaga_shared::{Seq, ToolStatus};

use crate::record::{Origin, Record, RecordKind, ToolCall, ToolName, UserMessage, WorkflowStage};
use crate::session::{Session, TurnHandle};
use crate::state::{OpenTurn, WorkflowRun};

/// One stage may begin this often.
const ATTEMPTS: u32 = 5;

pub async fn advance(handle: &TurnHandle, run: &WorkflowRun, turn: &OpenTurn) -> Result<()> {
    let name = &run.workflow.name;
    let records = match (run.stage(), turn.failed_check()) {
        // Only an imported log can name a stage that is not there.
        (None, _) => vec![Record::WorkflowEnded { news: String::new(), failed: false }],
        (Some(stage), None) => match checks(stage, name).into_iter().nth(turn.checks.len()) {
            Some(check) => vec![Record::ToolCall(check)],
            None => begin_stage(run, run.index + 1, ""),
        },
        (Some(stage), Some(failed)) => {
            if failed.status == ToolStatus::Refused && !has_reason(handle.session(), failed.call).await? {
                let news = format!("The workflow {name} was stopped at {}", stage.name);
                vec![Record::WorkflowEnded { news, failed: true }]
            } else {
                let why = format!("The stage {} did not pass, as you see above. ", stage.name);
                begin_stage(run, stage.on_failure, &why)
            }
        }
    };
    let mut locked = handle.lock().await;
    // A person may have ended the workflow in the meantime.
    if locked.state.work.run.as_ref().is_some_and(|present| present.attempts == run.attempts) {
        locked.commit(records).await?;
    }
    Ok(())
}

/// Returns the calls that must succeed before a stage is left, in order.
fn checks(stage: &WorkflowStage, workflow: &str) -> Vec<ToolCall> {
    let mut checks = Vec::from_iter(stage.check.as_deref().map(ToolCall::check));
    if stage.gate {
        let question = format!("leave the stage {} of {workflow}", stage.name);
        checks.push(ToolCall::aside(Origin::Check, ToolName::Gate, json!({"question": question})));
    }
    checks
}

/// Returns the records that begin the stage at `index`, or that end the workflow.
fn begin_stage(run: &WorkflowRun, index: usize, why: &str) -> Vec<Record> {
    let name = &run.workflow.name;
    let Some(stage) = run.workflow.stages.get(index) else {
        return vec![Record::WorkflowEnded {
            news: format!("The workflow {name} is complete"),
            failed: false,
        }];
    };
    if run.attempts[index] >= ATTEMPTS {
        let news = format!("The workflow {name} has failed: {} began {ATTEMPTS} times", stage.name);
        return vec![Record::WorkflowEnded { news, failed: true }];
    }
    let message = UserMessage::automatic(format!("{why}Do the stage {} now.", stage.name));
    vec![Record::StageBegun { index, name: stage.name.clone() }, Record::User(message)]
}

/// A no with a reason asks for another try, and a plain one ends the workflow.
async fn has_reason(session: &Session, call: Seq) -> Result<bool> {
    let answers =
        session.store().latest(session.id, call..Seq::END, &[RecordKind::ApprovalAnswered], 1).await?;
    Ok(answers.iter().any(|entry| entry.record.own_words().is_some()))
}
