//! Reads the command line, by one of its two grammars.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};

use super::args::{Attach, Cli, Command, New, Print, Send};

pub enum Invocation {
    Cli(Cli),
    Print(Print),
}

/// Returns the arguments, with `--` before a last one that starts as a Markdown list does. No option has
/// a space in its name, so that one is text.
fn arguments() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.last().is_some_and(|last| last.as_encoded_bytes().starts_with(b"- "))
        && !words.contains(&"--".into())
    {
        words.insert(words.len() - 1, "--".into());
    }
    words
}

/// Reads the command line, or exits with status 2 on a usage error.
pub fn parse() -> Invocation {
    // `-p` has a grammar of its own, so that a prompt can be any word, even a subcommand's name.
    let has_print_flag =
        || std::env::args_os().take_while(|word| word != "--").any(|word| word == "-p" || word == "--print");
    let mut cli = match Cli::try_parse_from(arguments()) {
        Ok(cli) => cli,
        Err(_) if has_print_flag() => {
            let mut print = Print::parse_from(arguments());
            print.overrides.expand();
            return Invocation::Print(print);
        }
        Err(error) => parse_with_prompt(&error).unwrap_or_else(|| exit_with(error)),
    };
    move_settings_to_subcommand(&mut cli);
    Invocation::Cli(cli)
}

/// Reads a command line that has a prompt in the place of a subcommand. A single word there is taken for a
/// mistyped subcommand, unless it follows `--`.
fn parse_with_prompt(error: &clap::Error) -> Option<Cli> {
    let mut words = arguments();
    let prompt = match &words[..] {
        [.., dashes, _] if dashes == "--" => words.split_off(words.len() - 2).pop()?.into_string().ok()?,
        _ => {
            let word = error.get(ContextKind::InvalidSubcommand)?.to_string();
            words.remove(words.iter().rposition(|it| *it == *word)?);
            Some(word)
                .filter(|word| word.trim().contains(char::is_whitespace) || is_unspaced_sentence(word))?
        }
    };
    let cli = Cli::try_parse_from(words).ok().filter(|cli| cli.command.is_none())?;
    Some(Cli { prompt: Some(prompt), ..cli })
}

/// Chinese, Japanese and Thai are written without spaces, and no slip of the finger leads to them.
fn is_unspaced_sentence(word: &str) -> bool {
    word.contains(|c| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}'))
}

fn exit_with(mut error: clap::Error) -> ! {
    let word = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
    let is_first = word.is_some_and(|word| arguments().get(1).is_some_and(|first| *first == *word));
    if is_first {
        let advice = "a prompt goes in quotes, as in `snaga \"fix the test\"`, or after `snaga new`";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![advice.into()]));
    }
    error.exit()
}

/// Gives a subcommand the `-c` settings that came before it, or exits if it takes none.
fn move_settings_to_subcommand(cli: &mut Cli) {
    let misplaced = |message| Cli::command().error(ErrorKind::ArgumentConflict, message).exit();
    cli.overrides.expand();
    let early = std::mem::take(&mut cli.overrides.settings);
    match &mut cli.command {
        Some(_) if cli.resume => misplaced("--continue goes with no subcommand"),
        Some(_) if cli.worktree => misplaced("--worktree goes after the subcommand"),
        None => cli.overrides.settings = early,
        Some(
            Command::New(New { overrides, .. })
            | Command::Attach(Attach { overrides, read_only: false, .. })
            | Command::Send(Send { overrides, .. })
            | Command::Resume { overrides, .. }
            | Command::Acp { overrides, .. },
        ) => {
            overrides.expand();
            overrides.settings = [early, std::mem::take(&mut overrides.settings)].concat();
        }
        Some(_) if early.is_empty() => {}
        Some(_) => misplaced("-c goes with a command that starts or continues a session"),
    }
}
