//! The `ask_user` tool puts a question to a person.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput};
use crate::text;

const LONGEST_QUESTION: usize = 8 << 10;
const LONGEST_OPTION: usize = 1 << 10;
const MOST_OPTIONS: usize = 20;

/// Ask the user, and wait for the answer. Only for what you cannot find out or safely assume.
#[derive(Deserialize, JsonSchema)]
pub struct AskUser {
    question: String,
    #[serde(default, alias = "choices")]
    options: Vec<String>,
}

impl AskUser {
    /// Returns the question and its options. Many models list those at the end of the question instead.
    fn parts(&self) -> (&str, Vec<&str>) {
        if !self.options.is_empty() {
            return (&self.question, self.options.iter().map(String::as_str).collect());
        }
        let mut question = self.question.trim_end();
        let mut options = Vec::new();
        while let Some((before, last)) = question.rsplit_once('\n')
            && let Some(option) = list_item(last)
        {
            options.push(option);
            question = before.trim_end();
        }
        options.reverse();
        // A list of further questions, or of details under an item, offers nothing to choose from.
        let is_choice = (2..=MOST_OPTIONS).contains(&options.len())
            && question.contains('?')
            && !options.iter().any(|option| option.contains('?'))
            && question.lines().all(|line| list_item(line).is_none());
        if is_choice { (question, options) } else { (&self.question, Vec::new()) }
    }
}

/// Returns what follows a marker such as `-`, `2.` or `b)`.
fn list_item(line: &str) -> Option<&str> {
    let (marker, item) = line.split_once(' ')?;
    let is_counter = |counter: &str| counter.parse::<u8>().is_ok() || counter.parse::<char>().is_ok();
    (matches!(marker, "-" | "*") || marker.strip_suffix(['.', ')']).is_some_and(is_counter)).then_some(item)
}

impl Action for AskUser {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Question
    }

    fn subject(&self) -> Option<String> {
        Some(text::head(self.parts().0, LONGEST_QUESTION).to_owned())
    }

    fn options(&self) -> Vec<String> {
        let options = self.parts().1.into_iter().map(str::trim).filter(|option| !option.is_empty());
        options.take(MOST_OPTIONS).map(|option| text::head(option, LONGEST_OPTION).to_owned()).collect()
    }

    /// The answer takes the place of a run.
    fn run(self: Arc<Self>, _: CallContext) -> FutureOutput {
        Box::pin(async { Ok(ToolOutput::unknown()) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_at_the_end_of_a_question_is_its_options() {
        for (question, options) in [
            ("Which?\n\n1. red\n2. blue\n", &["red", "blue"][..]),
            ("Which?\r\na) red\r\nb) blue", &["red", "blue"]),
            ("Which?\n- red\n- blue", &["red", "blue"]),
            ("Which?\n- red", &[]),
            ("Two things?\n1. Which port?\n2. Which host?", &[]),
            ("Please tell me:\n- the port\n- the host", &[]),
            ("Which?\n1. red\n   warm\n2. blue\n3. green", &[]),
        ] {
            let ask = AskUser { question: question.into(), options: Vec::new() };
            assert_eq!(ask.options(), options, "{question}");
            assert_eq!(ask.subject().unwrap(), if options.is_empty() { question } else { "Which?" });
        }
    }
}
