//! What one run of a hook has said, by its exit status and by what it has printed.

use std::time::Duration;

use serde_json::{Map, Value};

use super::invocation::Invocation;
use crate::exec::{Exit, HOOK_OUTPUT_LIMIT, HookOutput};
use crate::record::{HookRecord, Record};
use crate::rules::Stance;
use crate::settings::HookEvent::{self, *};
use crate::text;

/// A reason or a context is cut to this size.
const TEXT_BYTES: usize = 10_000;

/// People are shown this much of what a hook has said.
const SHOWN_CHARS: usize = 400;

const SIGNS_OF_THE_SANDBOX: [&str; 4] =
    ["Read-only file system", "Operation not permitted", "Permission denied", "No such file"];

type Object = Map<String, Value>;

pub struct Answer {
    pub invocation: Invocation,
    pub was_confined: bool,
    /// To deny is to block whatever the event is about.
    pub stance: Option<Stance>,
    pub reason: String,
    /// The whole turn is to end, for this reason.
    pub halt: Option<String>,
    pub context: String,
    pub new_input: Option<Object>,
    /// People are told each of these clauses.
    remarks: Vec<String>,
    ending: String,
}

impl Answer {
    /// `output` must be masked already, since it is cut here.
    pub fn read(invocation: Invocation, output: &HookOutput, took: Duration, was_confined: bool) -> Self {
        let place = if was_confined { " in the sandbox" } else { "" };
        let mut answer = Self {
            invocation,
            was_confined,
            stance: None,
            reason: String::new(),
            halt: None,
            context: String::new(),
            new_input: None,
            remarks: Vec::new(),
            ending: format!(
                "{}{place}, after {} ms",
                ending_of(&output.exit),
                text::grouped(took.as_millis())
            ),
        };
        match &output.exit {
            Exit::Code(0) => answer.read_stdout(output.stdout.trim()),
            Exit::Code(2) => answer.take_stance(Stance::Deny, &output.stderr),
            Exit::Stopped => {}
            // It is snaga that has failed, which must not open a way around a guard.
            Exit::Failed(_) | Exit::Unknown => {
                answer.fail(output, matches!(answer.event(), PreToolUse | UserPromptSubmit))
            }
            Exit::Code(_) | Exit::Signal(_) | Exit::TimedOut(_) | Exit::TooMuchOutput => {
                answer.fail(output, false)
            }
        }
        answer.drop_what_has_no_effect();
        answer
    }

    fn event(&self) -> HookEvent {
        self.invocation.hook.event
    }

    fn fail(&mut self, output: &HookOutput, blocks: bool) {
        let complaint = text::preview(text::tail(output.stderr.trim(), SHOWN_CHARS), SHOWN_CHARS);
        self.remarks.push(if complaint.is_empty() {
            "it has failed".into()
        } else {
            format!("it has failed: {complaint}")
        });
        if self.was_confined && SIGNS_OF_THE_SANDBOX.iter().any(|sign| output.stderr.contains(sign)) {
            self.remarks.push("if the sandbox is in its way, see docs/hooks.md".into());
        }
        if blocks || self.invocation.hook.blocks_on_failure {
            self.take_stance(Stance::Deny, &format!("it gave no answer ({})", ending_of(&output.exit)));
        }
    }

    fn take_stance(&mut self, stance: Stance, reason: &str) {
        if Some(stance) >= self.stance {
            self.stance = Some(stance);
            self.reason = text::ends(reason.trim(), TEXT_BYTES);
        }
    }

    fn read_stdout(&mut self, printed: &str) {
        let is_context = matches!(self.event(), SessionStart | SubagentStart | UserPromptSubmit);
        match serde_json::from_str(printed) {
            Ok(object) => self.read_object(object),
            Err(_) if is_context => self.add_context(printed),
            Err(error) if printed.starts_with('{') => {
                self.remarks.push(format!("its JSON cannot be read: {error}"))
            }
            Err(_) if printed.contains("\"hookSpecificOutput\"") || printed.contains("\"decision\"") => {
                self.remarks.push("its JSON is ignored, because it has printed more than that".into());
            }
            Err(_) => {}
        }
    }

    fn add_context(&mut self, context: &str) {
        if context.len() > TEXT_BYTES {
            self.remarks.push(format!("its context is cut to {} bytes", text::grouped(TEXT_BYTES)));
        }
        self.context = text::ends(context.trim(), TEXT_BYTES);
    }

    fn read_object(&mut self, mut object: Object) {
        // What it prints is not shown anyway.
        object.shift_remove("suppressOutput");
        if let Some(message) = take_text(&mut object, "systemMessage") {
            self.remarks.push(format!("it says: {}", text::ends(&message, TEXT_BYTES)));
        }
        let stop_reason = take_text(&mut object, "stopReason").unwrap_or_default();
        if take(&mut object, "continue", Value::as_bool) == Some(false) {
            self.halt = Some(text::ends(&stop_reason, TEXT_BYTES));
        }
        let reason = take_text(&mut object, "reason").unwrap_or_default();
        if let Some(stance) = take(&mut object, "decision", stance_in) {
            self.take_stance(stance, &reason);
        }
        if let Some(specific) = take_object(&mut object, "hookSpecificOutput") {
            self.read_specific(specific);
        }
        self.name_as_ignored("", &object);
    }

    fn read_specific(&mut self, mut specific: Object) {
        let event = self.event().to_string();
        take(&mut specific, "hookEventName", |name| (*name == *event).then_some(()));
        if let Some(context) = take_text(&mut specific, "additionalContext") {
            self.add_context(&context);
        }
        if self.event() == PreToolUse {
            let reason = take_text(&mut specific, "permissionDecisionReason").unwrap_or_default();
            if let Some(stance) = take(&mut specific, "permissionDecision", stance_in) {
                self.take_stance(stance, &reason);
            }
            self.new_input = take_object(&mut specific, "updatedInput");
        }
        if self.event() == PermissionRequest
            && let Some(mut decision) = take_object(&mut specific, "decision")
        {
            let reason = take_text(&mut decision, "message").unwrap_or_default();
            if let Some(stance) = take(&mut decision, "behavior", stance_in) {
                self.take_stance(stance, &reason);
            }
            if take(&mut decision, "interrupt", Value::as_bool) == Some(true) {
                self.halt = Some(self.reason.clone());
            }
            self.new_input = take_object(&mut decision, "updatedInput");
            self.name_as_ignored("hookSpecificOutput.decision.", &decision);
        }
        self.name_as_ignored("hookSpecificOutput.", &specific);
    }

    fn name_as_ignored(&mut self, prefix: &str, left: &Object) {
        let names =
            left.iter().filter(|(_, value)| !value.is_null()).map(|(name, _)| format!("`{prefix}{name}`"));
        let names = names.collect::<Vec<_>>().join(", ");
        if !names.is_empty() {
            self.remarks.push(format!("snaga ignores {} in its answer", text::preview(&names, SHOWN_CHARS)));
        }
    }

    /// Each event can be told only some things, and a hook that nothing waits for none.
    fn drop_what_has_no_effect(&mut self) {
        let event = self.event();
        let is_awaited = !self.invocation.hook.is_async;
        let is_too_late = matches!(event, SessionEnd | Interrupt);
        let can_block = !is_too_late && !matches!(event, SessionStart | SubagentStart | PostCompact);
        let can_add_context =
            !is_too_late && !matches!(event, PreCompact | PostCompact | Stop | SubagentStop);
        let can_be_rewritten = self.invocation.form.as_ref().is_some_and(|form| form.is_whole);

        let mut dropped = Vec::new();
        if self.stance.take_if(|stance| *stance == Stance::Deny && !(is_awaited && can_block)).is_some() {
            dropped.push(format!("its objection ({})", text::preview(&self.reason, SHOWN_CHARS)));
        }
        if self.halt.take_if(|_| !is_awaited || is_too_late).is_some() {
            dropped.push("`continue`".into());
        }
        if !(self.context.is_empty() || is_awaited && can_add_context) {
            self.context.clear();
            dropped.push("its context".into());
        }
        if self.new_input.take_if(|_| !is_awaited || !can_be_rewritten).is_some() {
            // It has allowed another call than this one.
            self.stance.take_if(|stance| *stance == Stance::Allow);
            dropped.push("`updatedInput`".into());
        }
        let why = if is_awaited { "here" } else { "in a hook that is `async`" };
        self.remarks.extend(dropped.into_iter().map(|what| format!("{what} has no effect {why}")));
    }

    /// Returns the record of the run.
    pub fn record(&self) -> Record {
        let reason = text::preview(&self.reason, SHOWN_CHARS);
        let mut clauses = vec![format!(
            "{} hook `{}`: {}",
            self.event(),
            text::preview(&self.invocation.hook.command, 80),
            self.ending
        )];
        clauses.extend(self.stance.map(|stance| match stance {
            Stance::Allow => "it allows this".to_owned(),
            Stance::Ask => "it asks for approval".to_owned(),
            Stance::Deny if reason.is_empty() => "it objects".to_owned(),
            Stance::Deny => format!("it objects: {reason}"),
        }));
        let new_input =
            self.new_input.clone().map(|input| text::preview(&Value::from(input).to_string(), SHOWN_CHARS));
        clauses.extend(new_input.map(|input| format!("it changes the input to {input}")));
        clauses.extend(
            self.halt.as_ref().map(|why| format!("it ends the turn: {}", text::preview(why, SHOWN_CHARS))),
        );
        clauses.extend((!self.context.is_empty()).then(|| "it adds context".to_owned()));
        clauses.extend_from_slice(&self.remarks);
        let has_stepped_in =
            self.stance == Some(Stance::Deny) || self.new_input.is_some() || self.halt.is_some();
        Record::Hook(HookRecord::Ran {
            text: clauses.join("; "),
            is_notable: has_stepped_in || !self.remarks.is_empty(),
        })
    }
}

fn ending_of(exit: &Exit) -> String {
    match exit {
        Exit::TimedOut(after) => format!("stopped at its timeout of {}", humantime::format_duration(*after)),
        Exit::TooMuchOutput => {
            format!("stopped for printing more than {} bytes", text::grouped(HOOK_OUTPUT_LIMIT))
        }
        Exit::Failed(cause) => format!("not run to its end ({cause})"),
        Exit::Code(_) | Exit::Signal(_) | Exit::Stopped | Exit::Unknown => exit.to_string(),
    }
}

fn stance_in(value: &Value) -> Option<Stance> {
    match value.as_str()? {
        "allow" | "approve" => Some(Stance::Allow),
        // To defer is to leave it to someone else.
        "ask" | "defer" => Some(Stance::Ask),
        "block" | "deny" => Some(Stance::Deny),
        _ => None,
    }
}

/// A field that `convert` does not accept stays, and so is named as ignored.
fn take<T>(object: &mut Object, name: &str, convert: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
    let converted = convert(object.get(name)?)?;
    object.shift_remove(name);
    Some(converted)
}

fn take_text(object: &mut Object, name: &str) -> Option<String> {
    take(object, name, |value| value.as_str().map(str::to_owned))
}

fn take_object(object: &mut Object, name: &str) -> Option<Object> {
    take(object, name, |value| value.as_object().cloned())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::junk;
    use crate::settings::Hook;

    fn answer_to(event: HookEvent, exit: Exit, printed: String) -> Answer {
        let hook = Arc::new(Hook::for_tests(event));
        let invocation = Invocation { hook, fields: Map::new(), form: None, sees_all: true };
        let output = HookOutput { exit, stdout: printed.clone(), stderr: printed };
        Answer::read(invocation, &output, Duration::ZERO, true)
    }

    fn fields() -> impl Strategy<Value = Value> {
        junk::object(
            "decision¦reason¦continue¦stopReason¦systemMessage¦hookEventName¦additionalContext¦permissionDecision¦\
             updatedInput¦behavior¦message¦interrupt",
            "allow¦ask¦deny¦block¦PreToolUse¦한",
        )
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn nothing_else_in_an_answer_outweighs_its_objection(
            event in select(vec![PreToolUse, PermissionRequest, UserPromptSubmit, Stop]),
            mut printed in fields(),
            specific in fields(),
        ) {
            printed["decision"] = "block".into();
            printed["hookSpecificOutput"] = specific;
            prop_assert_eq!(answer_to(event, Exit::Code(0), printed.to_string()).stance, Some(Stance::Deny));
        }

        #[test]
        fn whatever_is_printed_comes_to_a_bounded_answer(
            piece in junk::text("{¦}¦[¦\"¦:¦,¦\"decision\"¦\"systemMessage\":\"¦ ¦\n¦한"),
            times in select(vec![1, 1, 500]),
            code in 0..3,
        ) {
            let answer = answer_to(UserPromptSubmit, Exit::Code(code), piece.repeat(times));
            prop_assert!(answer.context.len().max(answer.reason.len()) <= TEXT_BYTES);
            let is_bounded = |text: &str| text.len() <= 2 * TEXT_BYTES;
            let record = answer.record();
            prop_assert!(matches!(&record, Record::Hook(HookRecord::Ran { text, .. }) if is_bounded(text)), "{:?}", record);
        }
    }
}
