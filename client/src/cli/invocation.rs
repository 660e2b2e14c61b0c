//! Reads the command line, by one of its two grammars.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};

use super::args::{Attach, Command, New, Print, Send, Usual};

pub enum Invocation {
    Usual(Usual),
    Print(Print),
}

/// No option has a space in its name, so such a word is text, as a Markdown list is.
fn arguments() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.last().is_some_and(|last| last.as_encoded_bytes().starts_with(b"- "))
        && !words.contains(&"--".into())
    {
        words.insert(words.len() - 1, "--".into());
    }
    words
}

/// Exits with status 2 on a usage error.
pub fn parse() -> Invocation {
    // `-p` has a grammar of its own, so that a prompt can be any word, even a subcommand's name.
    let has_print_flag =
        || std::env::args_os().take_while(|word| word != "--").any(|word| word == "-p" || word == "--print");
    let mut usual = match Usual::try_parse_from(arguments()) {
        Ok(usual) => usual,
        Err(_) if has_print_flag() => return Invocation::Print(Print::parse_from(arguments())),
        Err(error)
            if error
                .get(ContextKind::InvalidSubcommand)
                .is_some_and(|word| word.to_string().contains(' ')) =>
        {
            let advice = "a prompt goes after `snaga new`, or after `snaga -p` for one turn";
            Usual::command().error(ErrorKind::InvalidSubcommand, advice).exit()
        }
        Err(error) => error.exit(),
    };
    let misplaced = |message| Usual::command().error(ErrorKind::ArgumentConflict, message).exit();
    let early = std::mem::take(&mut usual.overrides.settings);
    match &mut usual.command {
        Some(_) if usual.resume => misplaced("--continue goes with no subcommand"),
        None => usual.overrides.settings = early,
        Some(
            Command::New(New { overrides, .. })
            | Command::Attach(Attach { overrides, read_only: false, .. })
            | Command::Send(Send { overrides, .. })
            | Command::Resume { overrides, .. }
            | Command::Acp(overrides),
        ) => drop(overrides.settings.splice(..0, early)),
        Some(_) if early.is_empty() => {}
        Some(_) => misplaced("-c goes with a command that starts or continues a session"),
    }
    Invocation::Usual(usual)
}
