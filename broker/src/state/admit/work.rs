//! Chores, instructions, goals and workflows.

use snaga_shared::FailureCode::{Conflict, Invalid};
use snaga_shared::{Author, Lifetime, Usage};

use super::{Admitted, Circumstances, Decided, INTERRUPTED, Then, WORKING, ensure_not_interrupted, messages};
use crate::record::{Chore, Goal, Record, Workflow};
use crate::state::intent::{GoalChange, NewMessage};
use crate::state::{OpenTurn, State};
use crate::text::grouped;

/// Instructions and the goal are in every request, and no compaction can shrink them.
const INSTRUCTION_BYTES: usize = 16 << 10;
const GOAL_BYTES: usize = 8 << 10;

const WORKFLOW_UNDER_WAY: &str = "a workflow is under way; /workflow off ends it";

/// A chore is done at once, or between two steps of the open turn.
pub(super) fn ask_for_chore(state: &State, chore: Chore, now: &Circumstances) -> Decided {
    if state.chore.is_some() {
        return Err(Conflict.because("a compaction, an undo or a review is already under way"));
    }
    let needs_rest = match chore {
        Chore::Clear | Chore::UndoTurns { .. } | Chore::RedoTurns { .. } | Chore::RevertFile { .. } => true,
        Chore::Compact { .. } | Chore::UndoCompaction | Chore::Review { .. } => false,
    };
    ensure_not_interrupted(state, now)?;
    // An earlier chore is answered a moment before its turn has ended.
    let has_work = |turn: &OpenTurn| turn.has_message || state.has_more_to_do() || state.landing.is_some();
    if needs_rest && state.turn.as_ref().is_some_and(has_work) {
        return Err(Conflict.because(WORKING));
    }
    if matches!(chore, Chore::RedoTurns { .. }) && state.undo.next_redo().is_none() {
        return Err(Invalid.because("there is nothing to redo"));
    }
    Ok(Admitted::log([Record::ChoreAsked { chore, by: now.by.clone() }]).and(Then::RunTurn))
}

/// Work that is under way would go on in the same turn, and find that it can change nothing.
pub(super) fn consult(state: &State, message: NewMessage, now: &Circumstances) -> Decided {
    if state.turn.is_some() {
        return Err(Conflict.because(if now.is_running { WORKING } else { INTERRUPTED }));
    }
    if state.work.run.is_some() || state.work.active_goal().is_some() {
        return Err(
            Conflict.because("a goal or a workflow is under way; /goal pause or /workflow off stops it")
        );
    }
    let mut admitted = messages::prompt(state, message, now)?;
    if let Some(Record::User(message)) = admitted.records.first_mut() {
        message.read_only = true;
    }
    Ok(admitted)
}

pub(super) fn instruct(state: &State, text: String, lifetime: Lifetime, now: &Circumstances) -> Decided {
    let in_force: usize =
        state.instructions.in_force(now.now).map(|instruction| instruction.text.len()).sum();
    if in_force + text.len() > INSTRUCTION_BYTES {
        let limit = grouped(INSTRUCTION_BYTES);
        let complaint =
            format!("instructions hold at most {limit} bytes together; put long ones in SNAGA.md");
        return Err(Invalid.because(complaint));
    }
    Ok(Admitted::log([Record::Instruction { text, lifetime, by: now.by.clone() }]))
}

pub(super) fn change_goal(state: &State, change: GoalChange, now: &Circumstances) -> Decided {
    let present = match state.work.goal.clone() {
        Some(goal) => Ok(Goal { needs_person: None, ..goal }),
        None => Err(Invalid.because("there is no goal; /goal TEXT sets one")),
    };
    let record =
        |goal, deed| Record::Goal { goal, news: format!("{} {deed}", now.by), usage: Usage::default() };
    let pursue = |goal, deed, message| {
        if state.work.run.is_some() {
            return Err(Invalid.because(WORKFLOW_UNDER_WAY));
        }
        Ok(messages::prompt(state, message, now)?.after([record(Some(goal), deed)]))
    };
    match change {
        GoalChange::Set { check, message } => {
            if message.text.len() + check.as_ref().map_or(0, String::len) > GOAL_BYTES {
                return Err(Invalid.because("a goal holds at most 8 KiB; put the details in a workdoc"));
            }
            pursue(Goal { text: message.text.clone(), check, ..Goal::default() }, "set a goal", message)
        }
        GoalChange::Resume(message) => {
            pursue(Goal { is_paused: false, stalls: 0, ..present? }, "resumed the goal", message)
        }
        GoalChange::Pause => {
            let paused = Goal { is_paused: true, ..present? };
            Ok(Admitted::log([record(Some(paused), "paused the goal")]))
        }
        GoalChange::Off => present.map(|_| Admitted::log([record(None, "turned the goal off")])),
    }
}

pub(super) fn start_workflow(
    state: &State,
    workflow: Workflow,
    message: NewMessage,
    now: &Circumstances,
) -> Decided {
    if state.work.run.is_some() {
        return Err(Invalid.because(WORKFLOW_UNDER_WAY));
    }
    if state.work.active_goal().is_some() || state.turn.is_some() {
        return Err(Invalid.because("the agent is working or has a goal; end that first"));
    }
    let first = workflow.stages.first().ok_or_else(|| Invalid.because("the workflow has no stage"))?;
    let first = Record::StageBegun { index: 0, name: first.name.clone() };
    Ok(messages::prompt(state, message, now)?.after([Record::WorkflowBegun(workflow), first]))
}

pub(super) fn end_workflow(state: &State, by: &Author) -> Decided {
    let run = state.work.run.as_ref().ok_or_else(|| Invalid.because("no workflow is under way"))?;
    let news = format!("{by} ended the workflow {}", run.workflow.name);
    Ok(Admitted::log([Record::WorkflowEnded { news, failed: false }]))
}

pub(super) fn set_multi_agent(state: &State, multi: bool) -> Decided {
    state.check_type_is_open()?;
    Ok(Admitted::log([Record::Typed { multi, for_roles: false }]))
}
