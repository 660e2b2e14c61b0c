//! Whether a call may run: by the rules, by the permissions, by what is always allowed, or by a person's answer.

use anyhow::Result;
use snaga_shared::{Approval, ApprovalChoice, ApprovalScope, Seq, ToolStatus};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::view::Step;
use crate::clock;
use crate::record::{Record, Verdict};
use crate::state::CallStage;
use crate::tools::permission::Decision;
use crate::tools::{Effect, PlannedCall, Ruling};

const UNANSWERED: &str = "Nobody has answered. Decide by yourself, and say what you assumed.";

#[derive(Debug, PartialEq)]
pub enum Judgement {
    Run,
    /// A person must be asked, for this reason.
    Ask(String),
    /// A person has been asked, and has yet to answer.
    Wait,
    /// A person has been asked, and a rule has since been added that allows the call.
    Release,
    /// The call does not run, and the model is told this.
    Tell(ToolStatus, String),
}

fn refuse(text: impl Into<String>) -> Judgement {
    Judgement::Tell(ToolStatus::Refused, text.into())
}

/// Judges a call as it has just been planned. `decision` is what the present permissions say of its effect.
///
/// Rules decide whether a person is asked. They never let a call run that the permissions refuse.
pub fn judge_by_rules(stage: &CallStage, planned: &PlannedCall, decision: Decision) -> Judgement {
    let judge = |decision| judge(stage, &planned.effect, &planned.subject, decision);
    match (&planned.ruling, stage) {
        (_, CallStage::Answered { verdict, .. }) if !verdict.allow => judge(decision),
        (Ruling::Deny(why), _) => refuse(format!("Refused: {why}.")),
        _ if matches!(decision, Decision::Refuse(_)) => judge(decision),
        (Ruling::Ask(why), CallStage::New) => Judgement::Ask(with_other_reason(why, planned, &decision)),
        (Ruling::Ask(why), CallStage::Answered { approval, .. }) => {
            match with_other_reason(why, planned, &decision) {
                why if approval.why == why || approval.why.starts_with(&format!("{why}, and ")) => {
                    judge(Decision::Run)
                }
                why => ask_again(&why),
            }
        }
        (Ruling::Allow, CallStage::Asked { .. }) => Judgement::Release,
        (Ruling::Allow, _) => judge(Decision::Run),
        (Ruling::Silent | Ruling::Ask(_), _) => judge(decision),
    }
}

/// A person must also learn that a command would leave the sandbox.
fn with_other_reason(why: &str, planned: &PlannedCall, decision: &Decision) -> String {
    match (&planned.effect, decision) {
        (Effect::Command { .. }, Decision::Ask(other)) => format!("{why}, and {other}"),
        _ => why.to_owned(),
    }
}

fn ask_again(why: &str) -> Judgement {
    refuse(format!(
        "Not run: since the user approved this, another reason to ask has come up: {why}. Call it again."
    ))
}

/// An answer can come hours after its question. It lets only the very call run that it was given for.
fn judge(stage: &CallStage, effect: &Effect, subject: &str, decision: Decision) -> Judgement {
    match stage {
        CallStage::Started => Judgement::Run,
        CallStage::Asked { .. } => Judgement::Wait,
        CallStage::Answered { verdict, .. } if *effect == Effect::Question => pass_answer_on(verdict),
        CallStage::Answered { verdict, .. } if !verdict.allow => explain_denial(verdict),
        CallStage::Answered { approval, .. } => match decision {
            Decision::Refuse(why) => refuse(format!("Refused: {why}.")),
            _ if approval.subject != subject => refuse(format!(
                "Not run: the user approved this for {}, and the path now leads elsewhere.",
                approval.subject
            )),
            Decision::Ask(why) if why != approval.why => ask_again(why),
            Decision::Ask(_) | Decision::Run => Judgement::Run,
        },
        CallStage::New => match decision {
            Decision::Run => Judgement::Run,
            Decision::Ask(why) => Judgement::Ask(why.to_owned()),
            Decision::Refuse(why) => refuse(format!("Refused: {why}.")),
        },
    }
}

fn pass_answer_on(verdict: &Verdict) -> Judgement {
    let text = match &verdict.reason {
        Some(answer) => format!("The user answered: {answer}"),
        None if verdict.is_expired() => UNANSWERED.to_owned(),
        None => format!("The user answered: {}", if verdict.allow { "yes" } else { "no" }),
    };
    Judgement::Tell(ToolStatus::Ok, text)
}

fn explain_denial(verdict: &Verdict) -> Judgement {
    match &verdict.reason {
        Some(reason) => refuse(format!("The user denied this call, saying: {reason}")),
        None if verdict.is_expired() => {
            refuse("Nobody answered the request for approval in time. Go on with what you can do without it.")
        }
        None => refuse("The user denied this call. Do not try to get around that."),
    }
}

/// What comes of a call that needs a person.
pub enum Asking {
    AlwaysAllowed,
    Needed(Approval),
    /// Nobody is asked, and the model is told this.
    Pointless(ToolStatus, String),
}

pub async fn prepare_to_ask(step: Step<'_>, call: Seq, planned: &PlannedCall, why: &str) -> Result<Asking> {
    let state = step.turn.state().await;
    let mut approval = Approval {
        id: call,
        tool: planned.tool.to_string(),
        subject: planned.subject.clone(),
        why: why.into(),
        diff: None,
        question: planned.effect == Effect::Question,
        options: planned.options(),
        ..Approval::default()
    };
    if matches!(planned.ruling, Ruling::Ask(_)) {
        approval.choices = vec![once()];
    } else if !matches!(planned.effect, Effect::Question | Effect::Gate) {
        if state.always_allowed.has_exactly(&approval) {
            return Ok(Asking::AlwaysAllowed);
        }
        let described = planned.clone();
        approval.rules = spawn_blocking(move || described.suggested_rules()).await?.unwrap_or_default();
        approval.choices = choices_for(&approval.rules);
    }
    let written = planned.effect.written();
    let writes_only_inside =
        !written.is_empty() && written.iter().all(|path| step.view.workspace.contains(path));
    let compared = planned.clone();
    match spawn_blocking(move || compared.diff()).await? {
        Ok(diff) => approval.diff = diff,
        // The change is bound to fail. But of a file outside, the error could quote what the model may not read.
        Err(error) if writes_only_inside => {
            return Ok(Asking::Pointless(ToolStatus::Error, format!("{error:#}")));
        }
        Err(_) => {}
    }
    Ok(if !state.is_unattended() {
        Asking::Needed(approval)
    } else if approval.question {
        Asking::Pointless(ToolStatus::Ok, UNANSWERED.into())
    } else {
        let refusal = format!("Refused: this needs approval, because {why}, and nobody is there to give it.");
        Asking::Pointless(ToolStatus::Refused, refusal)
    })
}

fn once() -> ApprovalChoice {
    ApprovalChoice { scope: ApprovalScope::Once, label: "once".into() }
}

/// A call that no rule can describe is allowed for the session at most.
fn choices_for(rules: &[String]) -> Vec<ApprovalChoice> {
    let choice = |scope, what: &str| ApprovalChoice { scope, label: format!("{what} in this {scope}") };
    if rules.is_empty() {
        return vec![once(), choice(ApprovalScope::Session, "exactly this")];
    }
    let rules = rules.join(", ");
    vec![once(), choice(ApprovalScope::Session, &rules), choice(ApprovalScope::Project, &rules)]
}

/// Answers an approval in the name of a rule, unless a person has been quicker.
pub async fn release(step: Step<'_>, call: Seq) -> Result<()> {
    let mut locked = step.turn.lock().await;
    if locked.state.pending_approvals().any(|pending| pending.id == call) {
        locked.commit(Record::ApprovalAnswered { call, verdict: Verdict::by_a_rule() }).await?;
    }
    Ok(())
}

/// Returns once the call has an answer, its time for one is over, rules have changed, or the turn is stopped.
pub async fn await_answer(step: Step<'_>, call: Seq) -> Result<()> {
    let mut changes = step.turn.feed().changes();
    let mut rule_changes = step.session().services.rule_changes.subscribe();
    loop {
        let mut locked = step.turn.lock().await;
        let Some(CallStage::Asked { at, .. }) = locked.state.open_call(call).map(|open| &open.stage) else {
            return Ok(());
        };
        let timeout = step.view.settings.approval_timeout;
        let time_left = timeout.map(|timeout| timeout.0.saturating_sub(clock::passed_since(*at)));
        if time_left.is_some_and(|left| left.is_zero()) {
            locked.commit(Record::ApprovalAnswered { call, verdict: Verdict::expired() }).await?;
            return Ok(());
        }
        drop(locked);
        tokio::select! {
            () = changes.next() => {}
            _ = rule_changes.wait_for(|count| *count != step.view.rule_changes) => return Ok(()),
            () = sleep(time_left.unwrap_or_default()), if time_left.is_some() => {}
            () = step.turn.stop().cancelled() => return Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use snaga_shared::Author;

    use super::*;
    use crate::record::Decider;

    const WHY: &str = "every change needs approval";

    fn answered(allow: bool, reason: Option<&str>) -> CallStage {
        let by = Decider::Person(Author::default());
        CallStage::Answered {
            approval: Approval { subject: "real/f".into(), why: WHY.into(), ..Approval::default() },
            verdict: Verdict { allow, scope: ApprovalScope::Once, by, reason: reason.map(Into::into) },
        }
    }

    #[test]
    fn only_what_was_approved_runs() {
        let cases = [
            (answered(true, None), "real/f", Decision::Ask(WHY), None),
            (answered(true, None), "real/f", Decision::Run, None),
            (answered(true, None), "/outside/f", Decision::Ask("it is outside"), Some("now leads elsewhere")),
            (answered(true, None), "other/f", Decision::Ask(WHY), Some("now leads elsewhere")),
            (answered(true, None), "other/f", Decision::Run, Some("now leads elsewhere")),
            (answered(true, None), "real/f", Decision::Ask("it is git's"), Some("another reason")),
            (answered(true, None), "real/f", Decision::Refuse("it is readonly"), Some("it is readonly")),
            (answered(false, None), "real/f", Decision::Run, Some("denied this call.")),
            (answered(false, Some("later")), "real/f", Decision::Run, Some("saying: later")),
            (CallStage::New, "real/f", Decision::Run, None),
            (CallStage::New, "real/f", Decision::Refuse("the mode is plan"), Some("the mode is plan")),
        ];
        for (row, (stage, subject, decision, refusal)) in cases.into_iter().enumerate() {
            match (judge(&stage, &Effect::Write(subject.into()), subject, decision), refusal) {
                (Judgement::Run, None) => {}
                (Judgement::Tell(ToolStatus::Refused, text), Some(part)) if text.contains(part) => {}
                (judged, _) => panic!("row {row}: {judged:?}"),
            }
        }
    }
}
