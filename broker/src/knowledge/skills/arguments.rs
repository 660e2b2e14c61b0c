//! Fills in `$ARGUMENTS` and its relatives. What is put in is text, and is never looked at again.

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::Invalid;

use crate::text;

const MOST_WORDS: usize = 100;
const MOST_BYTES: usize = 4 << 20;

/// What stands for the words of a line in one file.
#[derive(Default)]
pub struct Placeholders {
    /// The first word is `$0` or `$1`. Without a number here, `$1` is left to the shell scripts in the text.
    pub first_number: Option<usize>,
    /// `$NAME` is the word at that name's place.
    pub names: Vec<String>,
    /// `$FILE` is what follows `FILE=`.
    pub takes_assignments: bool,
}

pub struct Filled {
    pub text: String,
    pub has_taken_arguments: bool,
}

impl Placeholders {
    /// Each of `variables` is written with its braces. A placeholder without a value stays as it is.
    pub fn fill(&self, template: &str, line: &str, variables: &[(&str, String)]) -> Result<Filled> {
        let words = words_of(line);
        let mut filled = Filled { text: String::new(), has_taken_arguments: false };
        let mut rest = template;
        while let Some((before, after)) = rest.split_once('$') {
            let variable = variables.iter().find(|(name, _)| after.starts_with(name));
            let name = variable.map_or_else(|| name_at(after), |(name, _)| name);
            let value =
                variable.map(|(_, value)| value.as_str()).or_else(|| self.value_of(name, line, &words));
            match (value, before.strip_suffix('\\')) {
                (Some(value), None) => {
                    filled.text.extend([before, value]);
                    filled.has_taken_arguments |= variable.is_none();
                }
                (Some(_), Some(unescaped)) => filled.text.extend([unescaped, "$", name]),
                (None, _) => filled.text.extend([before, "$", name]),
            }
            let excess =
                || Invalid.because(format!("with these arguments it has over {} MiB", MOST_BYTES >> 20));
            ensure!(filled.text.len() <= MOST_BYTES, excess());
            rest = &after[name.len()..];
        }
        filled.text += rest;
        Ok(filled)
    }

    fn value_of<'a>(&self, name: &str, line: &'a str, words: &'a [String]) -> Option<&'a str> {
        let word = |index: usize| words.get(index).map(String::as_str);
        if name == "ARGUMENTS" {
            Some(line)
        } else if let Some(index) = name.strip_prefix("ARGUMENTS[") {
            word(index.strip_suffix(']')?.parse().ok()?)
        } else if let Ok(number) = name.parse::<usize>() {
            word(number.checked_sub(self.first_number?)?)
        } else if let Some(index) = self.names.iter().take(MOST_WORDS).position(|it| it == name) {
            Some(word(index).unwrap_or_default())
        } else if self.takes_assignments && !name.is_empty() {
            words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
        } else {
            None
        }
    }
}

/// Returns the name at the start of `text`, which for `ARGUMENTS[2]` includes the number.
fn name_at(text: &str) -> &str {
    let length =
        match text.strip_prefix("ARGUMENTS[").map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit())) {
            Some(rest) if rest.starts_with(']') => text.len() - rest.len() + 1,
            _ => leading_word(text).len(),
        };
    &text[..length]
}

fn leading_word(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// Quotes hold a word together, also after `NAME=`.
fn words_of(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && words.len() < MOST_WORDS {
        let name = leading_word(rest);
        let (label, value) =
            rest.split_at(if rest[name.len()..].starts_with('=') { name.len() + 1 } else { 0 });
        let (word, after) = text::first_word(value);
        words.push(format!("{label}{word}"));
        rest = after.trim_start();
    }
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn each_placeholder_gets_its_word_once() {
        let claude = Placeholders {
            first_number: Some(0),
            names: vec!["from".into(), "to".into()],
            ..Default::default()
        };
        let codex = Placeholders { first_number: Some(1), takes_assignments: true, ..Default::default() };
        let plain = Placeholders::default();
        let cases = [
            (&claude, "Fix $ARGUMENTS.", "a \"b c\"", "Fix a \"b c\"."),
            (&claude, "$0|$1|$2|$ARGUMENTS[1]|$ARGUMENTS[7]", "a 'b c'", "a|b c|$2|b c|$ARGUMENTS[7]"),
            (&claude, "$from>$to>$today", "하나", "하나>>$today"),
            (&claude, "\\$0 \\$HOME $$ $", "a", "$0 \\$HOME $$ $"),
            (&claude, "$0 $1 ${DIR}/x", "$1 ${DIR}", "$1 ${DIR} /skill/x"),
            (&claude, "[$ARGUMENTS]を", "", "[]を"),
            (&codex, "$0 $1 $FOCUS $OTHER", "a FOCUS=\"b c\"", "$0 a b c $OTHER"),
            (&plain, "awk '{print $1}' $ARGUMENTS[0]", "a b", "awk '{print $1}' a"),
        ];
        for (placeholders, template, line, expected) in cases {
            let filled = placeholders.fill(template, line, &[("{DIR}", "/skill".into())]).unwrap();
            assert_eq!(filled.text, expected, "{template}");
        }
        assert!(plain.fill(&"$ARGUMENTS".repeat(1000), &"x".repeat(10_000), &[]).is_err());
    }

    const TEMPLATES: &str = "$¦$¦\\¦ARGUMENTS¦[¦]¦0¦1¦99999999999999999999¦name¦{DIR}¦=¦ ¦\"¦'¦한";

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn arguments_are_put_in_as_they_are(template in junk::text(TEMPLATES), line in junk::text(TEMPLATES)) {
            let placeholders = Placeholders { first_number: Some(1), names: vec!["name".into()], takes_assignments: true };
            let fill = |template: &str| placeholders.fill(template, &line, &[("{DIR}", "/skill".into())]).unwrap().text;
            prop_assert_eq!(fill(&format!("{template} $ARGUMENTS")), format!("{} {line}", fill(&template)));
        }
    }
}
