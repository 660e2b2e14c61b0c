//! The hooks that have a say in whether a call runs, and with which arguments.

use anyhow::{Result, bail};
use snaga_shared::Seq;

use super::{consult, tell};
use crate::agent::view::Step;
use crate::hooks::Invocation;
use crate::record::{Entry, HookRecord, HookRuling, Origin, Record, Screening, ToolCall, ToolName};
use crate::session::Session;
use crate::settings::HookEvent;
use crate::text;
use crate::tools::permission::Decision;
use crate::tools::{CallContext, CallForms, Effect, PlannedCall, Ruling};

/// The model is told so much of the arguments that a hook has given its call.
const ARGUMENTS_SHOWN: usize = 1000;

/// A call of the model's, as hooks are shown it.
pub struct HookedCall {
    pub forms: CallForms,
    /// This is `None` until hooks have run for the call.
    screening: Option<Screening>,
}

/// Returns what the record `screened` holds, and gives `call` the arguments that it has.
pub async fn recall(
    session: &Session,
    screened: Option<Seq>,
    call: &mut ToolCall,
) -> Result<Option<Screening>> {
    let Some(seq) = screened else { return Ok(None) };
    let Some(Entry { record: Record::Hook(HookRecord::Screened { screening, .. }), .. }) =
        session.store().entry(session.id, seq).await?
    else {
        bail!("record {seq} should hold what hooks said of a call")
    };
    if let Some(arguments) = &screening.arguments {
        call.arguments.clone_from(arguments);
    }
    Ok(Some(screening))
}

/// Puts the word of the hooks beside that of the rules. The stricter holds, so a hook lifts no rule.
pub fn add_ruling(
    planned: &mut PlannedCall,
    screening: &Screening,
    decision: &Decision,
    context: &CallContext,
) {
    // Without a sandbox, only a person can tell whether a command keeps to a read-only mode.
    let may_allow = context.workspace.fence.read_only().is_none() && planned.effect != Effect::Question;
    let of_hooks = match &screening.ruling {
        HookRuling::Deny(why) => Ruling::Deny(format!("a hook blocks it: {}", why.trim_end_matches('.'))),
        HookRuling::Ask(why) if planned.effect != Effect::Question => {
            Ruling::Ask(format!("a hook asks for it ({why})"))
        }
        HookRuling::Allow if may_allow => Ruling::Allow,
        HookRuling::AllowWithinFence if may_allow && decision.is_within_the_fence() => Ruling::Allow,
        HookRuling::Silent | HookRuling::AllowWithinFence | HookRuling::Allow | HookRuling::Ask(_) => {
            Ruling::Silent
        }
    };
    planned.ruling = planned.ruling.clone().max(of_hooks);
}

impl HookedCall {
    /// Returns `None` if no hook is about calls, or the call is not the model's. It may block.
    pub fn of(
        call: &ToolCall,
        planned: &PlannedCall,
        screening: Option<Screening>,
        context: &CallContext,
    ) -> Option<Self> {
        let is_watched = context.settings.hooks.active.iter().any(|hook| hook.event.is_about_a_call());
        (is_watched && call.origin == Origin::Model).then(|| {
            let typed = if call.is_of(ToolName::Terminal) { planned.command_lines() } else { Vec::new() };
            Self { forms: CallForms::of(call, &typed, &context.workspace), screening }
        })
    }

    fn invocations(&self, event: HookEvent, context: &CallContext) -> Vec<Invocation> {
        Invocation::for_call(&context.settings.hooks, event, context.call, &self.forms, &context.workspace)
    }

    /// Returns the hooks that must run before the call does, or anyone is asked about it.
    pub fn before_use(&self, context: &CallContext) -> Vec<Invocation> {
        if self.screening.is_some() { Vec::new() } else { self.invocations(HookEvent::PreToolUse, context) }
    }

    /// Returns the hooks that may answer before a person is asked.
    pub fn before_asking(&self, context: &CallContext) -> Vec<Invocation> {
        let has_asked = self.screening.as_ref().is_some_and(|screening| screening.has_asked_permission);
        if has_asked { Vec::new() } else { self.invocations(HookEvent::PermissionRequest, context) }
    }

    /// Runs the hooks and logs what they say. The call must then be planned and judged again.
    pub async fn screen(&self, step: Step<'_>, call: Seq, invocations: Vec<Invocation>) -> Result<()> {
        let has_asked_permission = invocations.iter().any(|it| it.hook.event == HookEvent::PermissionRequest);
        let Some(answers) = consult(step, invocations).await? else { return Ok(()) };
        let earlier = self.screening.clone().unwrap_or_default();
        let new_arguments = answers.new_arguments(&self.forms);
        let ruling = match (answers.ruling(), earlier.ruling) {
            // One hook does not answer a question that another has put to a person.
            (
                HookRuling::Silent | HookRuling::Allow | HookRuling::AllowWithinFence,
                asked @ HookRuling::Ask(_),
            ) => asked,
            (ruling, _) => ruling,
        };
        let mut records = answers.records();
        if let Some(arguments) = new_arguments.as_ref().filter(|_| !matches!(ruling, HookRuling::Deny(_))) {
            let text = format!(
                "A hook has changed the arguments of your call to {}",
                text::ends(arguments, ARGUMENTS_SHOWN)
            );
            records.push(tell(text, Some(call)));
        }
        records.extend(answers.context().map(|text| tell(text, Some(call))));
        let screening =
            Screening { ruling, arguments: new_arguments.or(earlier.arguments), has_asked_permission };
        records.push(Record::Hook(HookRecord::Screened { call, screening }));
        records.extend(answers.giving_up());
        step.turn.commit(records).await
    }
}
