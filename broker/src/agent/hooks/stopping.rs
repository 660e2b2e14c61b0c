//! The hooks that may refuse to let the agent stop.

use anyhow::Result;
use serde_json::json;
use snaga_shared::Seq;

use super::tell;
use super::watching::consult_and_watch;
use crate::agent::replies;
use crate::agent::view::Step;
use crate::hooks::{Answers, Invocation, transcript};
use crate::record::{HookRecord, Record};
use crate::settings::{HookEvent, Settings};
use crate::state::State;
use crate::tools::CallContext;

/// After so many objections the agent stops all the same, so that no hook keeps it going all night.
const MOST_OBJECTIONS: u32 = 8;

pub fn is_stop_unjudged(state: &State, settings: &Settings) -> bool {
    !state.hooks.is_stop_judged && !invocations(state, settings).is_empty()
}

fn invocations(state: &State, settings: &Settings) -> Vec<Invocation> {
    let fields = json!({"stop_hook_active": state.hooks.objections > 0});
    match &state.work.assignment {
        Some(assignment) => {
            Invocation::for_event(&settings.hooks, HookEvent::SubagentStop, &assignment.role, fields)
        }
        None => Invocation::for_event(&settings.hooks, HookEvent::Stop, "", fields),
    }
}

pub async fn judge_stop(step: Step<'_>, context: CallContext) -> Result<()> {
    let state = context.state.clone();
    let answer = replies::last_answer(step.session(), Seq(0)..Seq::END).await?;
    let mut fields = json!({"last_assistant_message": answer});
    if state.work.lead().is_some() {
        let path = transcript::path_of(step.view.workspace.fence.data_folder(), step.session().id);
        fields["agent_transcript_path"] = path.to_string_lossy().into();
    }
    let invocations =
        invocations(&state, &step.view.settings).into_iter().map(|it| it.with(fields.clone())).collect();
    let conclude = |answers: &Answers| {
        let judged = |has_objection| Record::Hook(HookRecord::StopJudged { has_objection });
        match answers.objection().filter(|_| answers.halt().is_none()) {
            None => vec![judged(false)],
            Some(_) if state.hooks.objections >= MOST_OBJECTIONS => {
                let text = format!(
                    "Hooks have kept the agent from stopping {MOST_OBJECTIONS} times, and are overruled."
                );
                vec![Record::Notice { text }, judged(false)]
            }
            Some(why) => {
                let text = format!(
                    "A hook of the user's does not let you stop yet: {why}\nSee to that. Then give your whole \
                     answer, since only your last reply is passed on."
                );
                vec![tell(text, None), judged(true)]
            }
        }
    };
    consult_and_watch(step, invocations, None, context, conclude).await
}
