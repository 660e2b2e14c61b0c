//! What the hooks of one event have said together. The strictest decides.

use std::sync::Arc;

use super::answer::Answer;
use crate::record::{Digest, HookRuling, LastingContext, Record, Setback};
use crate::rules::Stance;
use crate::text;
use crate::tools::CallForms;

/// The model gets no more from the hooks of one event, however many there are.
const TEXT_BYTES: usize = 20_000;

#[derive(Default)]
pub struct Answers(pub Vec<Answer>);

impl Answers {
    /// Returns the record of each run.
    pub fn records(&self) -> Vec<Record> {
        self.0.iter().map(Answer::record).collect()
    }

    /// Returns the reasons of the hooks that block, if any does.
    pub fn objection(&self) -> Option<String> {
        self.reasons(Stance::Deny)
    }

    fn reasons(&self, stance: Stance) -> Option<String> {
        let reason_of = |answer: &Answer| match answer.reason.as_str() {
            "" => format!("{} gives no reason", answer.invocation.hook.name()),
            reason => reason.to_owned(),
        };
        joined(self.0.iter().filter(|answer| answer.stance == Some(stance)).map(reason_of))
    }

    /// Returns why the turn is to end, if a hook says that it is.
    pub fn halt(&self) -> Option<String> {
        self.0.iter().find_map(|answer| {
            let hook = answer.invocation.hook.name();
            let why = answer.halt.as_ref()?;
            Some(if why.is_empty() {
                format!("{hook} has ended it")
            } else {
                format!("{hook} has ended it: {why}")
            })
        })
    }

    /// Returns the record that has the turn fail in place of its next request, if a hook wants that.
    pub fn giving_up(&self) -> Option<Record> {
        self.halt().map(|why| Record::Setback(Setback::GaveUp { why, cause: None }))
    }

    pub fn context(&self) -> Option<String> {
        let contexts = self.0.iter().map(|answer| answer.context.clone()).filter(|text| !text.is_empty());
        joined(contexts).map(|text| format!("From the user's hooks:\n{text}"))
    }

    pub fn lasting_contexts(&self) -> Vec<LastingContext> {
        let lasting = |it: &Answer| LastingContext {
            hook: Digest::of(&it.invocation.hook.command),
            text: it.context.clone(),
        };
        self.0.iter().map(lasting).collect()
    }

    /// Of several hooks that change a call, the last in the order of the files has its way.
    fn rewriter(&self) -> Option<&Answer> {
        self.0.iter().rfind(|answer| answer.new_input.is_some())
    }

    pub fn new_arguments(&self, forms: &CallForms) -> Option<String> {
        let Answer { invocation, new_input, .. } = self.rewriter()?;
        Some(forms.arguments_for(invocation.form.as_ref()?, new_input.clone()?))
    }

    pub fn ruling(&self) -> HookRuling {
        if let Some(why) = self.objection().or(self.halt()) {
            return HookRuling::Deny(why);
        }
        if let Some(why) = self.reasons(Stance::Ask) {
            return HookRuling::Ask(text::preview(&why, 400));
        }
        let allowing: Vec<_> = self.0.iter().filter(|answer| self.allows_the_call(answer)).collect();
        match allowing[..] {
            [] => HookRuling::Silent,
            _ if allowing.iter().all(|answer| answer.was_confined) => HookRuling::AllowWithinFence,
            _ => HookRuling::Allow,
        }
    }

    /// A hook allows only what it has seen: every file of a patch, and no input that another has put in its place.
    fn allows_the_call(&self, answer: &Answer) -> bool {
        let is_of_this_hook = |other: &&Answer| Arc::ptr_eq(&other.invocation.hook, &answer.invocation.hook);
        answer.invocation.sees_all
            && self.0.iter().filter(is_of_this_hook).all(|run| run.stance == Some(Stance::Allow))
            && self.rewriter().is_none_or(|rewriter| is_of_this_hook(&rewriter))
    }
}

/// A hook that runs for each file of a patch often says the same of each.
fn joined(texts: impl Iterator<Item = String>) -> Option<String> {
    let mut texts: Vec<_> = texts.collect();
    texts.dedup();
    (!texts.is_empty()).then(|| text::ends(&texts.join("\n"), TEXT_BYTES))
}
