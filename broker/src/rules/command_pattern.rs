//! The pattern of a `shell` rule. To allow, it must fit a command word for word. To ask or to deny, it is
//! enough that the command does the same in other words.

use std::str::FromStr;

use super::script::Script;
use super::wildcard::{fits, text_fits};
use super::word::{Likelihood, Word};
use crate::text;

/// Each of these would join two commands, of which a pattern matches only one.
const OPERATORS: [&str; 6] = ["&&", "||", "|", "|&", ";", "&"];

#[derive(Debug)]
pub enum CommandPattern {
    /// The pattern `*` also matches what cannot be parsed.
    Everything,
    /// The pattern `=TEXT` matches one whole script, letter for letter.
    Exactly(String),
    Words(Vec<String>),
}

impl CommandPattern {
    /// Says whether the pattern matches a script as a whole, whatever its commands are.
    pub fn matches_whole(&self, script: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Exactly(text) => text == script.trim_matches([' ', '\n']),
            Self::Words(_) => false,
        }
    }

    /// Says whether the pattern allows one command.
    pub fn allows(&self, command: &[Word]) -> bool {
        let Self::Words(pattern) = self else { return false };
        // Otherwise `./scripts/*` would fit every program.
        let climbs = |word: &Word| word.known().is_none_or(|path| path.split('/').any(|name| name == ".."));
        let is_program_spelled_out = command
            .first()
            .zip(pattern.first())
            .is_some_and(|(program, wanted)| !climbs(program) || program.known() == Some(wanted.as_str()));
        is_program_spelled_out && fits_word_for_word(pattern, command)
    }

    /// Says whether a script runs a command that the pattern describes.
    pub fn is_found_in(&self, script: &Script) -> Likelihood {
        let Self::Words(pattern) = self else { return self.matches_whole(&script.text).into() };
        let in_what_is_hidden = if script.doubt.is_some() { Likelihood::Maybe } else { Likelihood::No };
        let in_commands = script.commands.iter().map(|command| describes(pattern, &command.words));
        in_commands.fold(in_what_is_hidden, Likelihood::max)
    }
}

impl FromStr for CommandPattern {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        if let Some(script) = written.strip_prefix('=') {
            return Ok(Self::Exactly(script.to_owned()));
        }
        let (mut rest, is_prefix) =
            written.strip_suffix(":*").map_or((written, false), |start| (start, true));
        let mut words = Vec::new();
        while !rest.is_empty() {
            let is_quoted = rest.starts_with(['"', '\'', '\\']);
            let (word, after) = text::first_word(rest);
            if !is_quoted && (OPERATORS.contains(&word.as_str()) || word.ends_with(';')) {
                return Err("joins several commands; write one rule for each".into());
            }
            words.push(word);
            rest = after.trim_ascii_start();
        }
        if is_prefix || words.last().is_some_and(|last| last.len() > 1 && last.ends_with('*')) {
            words.push("*".to_owned());
        }
        Ok(if words.iter().all(|word| word == "*") { Self::Everything } else { Self::Words(words) })
    }
}

fn fits_word_for_word(pattern: &[String], command: &[Word]) -> bool {
    fits(pattern, command, |word| word == "*", |wanted, word| text_fits(wanted, b'*', word.shape()))
}

/// The program may be named by any path, and options may stand anywhere.
fn describes(pattern: &[String], command: &[Word]) -> Likelihood {
    if fits_word_for_word(pattern, command) {
        return Likelihood::Yes;
    }
    let assignments = command.iter().take_while(|word| word.is_assignment()).count();
    let ([wanted_program, wanted @ ..], [program, arguments @ ..]) = (pattern, &command[assignments..])
    else {
        return Likelihood::No;
    };
    if wanted_program == "*" {
        return has_arguments(pattern, &command[assignments..]);
    }
    match program.program().is_like(wanted_program.rsplit('/').next().unwrap_or_default()) {
        Likelihood::Yes => has_arguments(wanted, arguments),
        // A program that is not known could be a shell, so its arguments rule nothing out.
        _ if program.program().known().is_none() => Likelihood::Maybe,
        _ => Likelihood::No,
    }
}

fn has_arguments(wanted: &[String], arguments: &[Word]) -> Likelihood {
    let (options, operands): (Vec<_>, Vec<_>) =
        wanted.iter().map(String::as_str).partition(|word| word.len() > 1 && word.starts_with('-'));
    let before_the_end = arguments.split(|word| word.shape() == "--").next().unwrap_or_default();
    let found =
        options.iter().filter(|option| **option != "--").map(|option| has_option(option, before_the_end));
    found.fold(has_operands(&operands, arguments), Likelihood::min)
}

/// `-rf` is also found as `-fr` and as `-r -f`, and `--force` as `--force=yes`.
fn has_option(wanted: &str, arguments: &[Word]) -> Likelihood {
    let clusters =
        arguments.iter().map(Word::shape).filter(|word| word.starts_with('-') && !word.starts_with("--"));
    let has_each_letter = !wanted.starts_with("--")
        && wanted[1..].chars().all(|letter| clusters.clone().any(|cluster| cluster.contains(letter)));
    let with_value = format!("{wanted}=");
    let found =
        arguments.iter().map(|word| word.is_like(wanted).max(word.shape().starts_with(&with_value).into()));
    found.fold(has_each_letter.into(), Likelihood::max)
}

/// Passes over the options. Which of them take a value is not known, so the word after one may be either.
fn has_operands(wanted: &[&str], arguments: &[Word]) -> Likelihood {
    // Entry N says whether the arguments so far can be the first N of `wanted`.
    let mut reached = vec![Likelihood::No; wanted.len() + 1];
    reached[0] = Likelihood::Yes;
    let mut option_before = None;
    for word in arguments {
        pass_stars(wanted, &mut reached);
        if word.is_option() {
            option_before = Some(word.shape()).filter(|option| *option != "--" && !option.contains('='));
            continue;
        }
        let option = option_before.take();
        // This is how `git`, `make` and `tar` are told a folder.
        if matches!(option, Some("-C" | "-c")) && word.known().is_none() {
            continue;
        }
        let mut next = if option.is_some() { reached.clone() } else { vec![Likelihood::No; reached.len()] };
        let mut through_unknown = Likelihood::No;
        for (index, operand) in wanted.iter().enumerate() {
            let target = if *operand == "*" { index } else { index + 1 };
            let here = reached[index].min(word.is_like(operand));
            // A word that is not known may turn into several.
            if word.known().is_none() {
                through_unknown = through_unknown.max(here.min(Likelihood::Maybe));
            }
            next[target] = next[target].max(here).max(through_unknown);
        }
        // It may also turn into none.
        if word.shape() == Word::unknown().shape() {
            for (after, before) in next.iter_mut().zip(&reached) {
                *after = (*after).max((*before).min(Likelihood::Maybe));
            }
        }
        reached = next;
    }
    pass_stars(wanted, &mut reached);
    reached[wanted.len()]
}

fn pass_stars(wanted: &[&str], reached: &mut [Likelihood]) {
    for (index, _) in wanted.iter().enumerate().filter(|(_, word)| **word == "*") {
        reached[index + 1] = reached[index + 1].max(reached[index]);
    }
}
