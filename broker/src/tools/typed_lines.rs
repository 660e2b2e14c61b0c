//! Works out what a terminal's program gets as its lines, so that rules hold for a command that is typed in pieces.

use anyhow::{Result, ensure};
use serde_json::Value;
use snaga_shared::Seq;

use super::CallContext;
use super::act::{CommandLine, CommandReader};
use super::action::wait_for;
use crate::record::{Record, RecordKind, ToolName};
use crate::rules::Script;

/// So many calls are searched for the start of a line.
const CALLS_SEARCHED: usize = 2000;

/// Ctrl-o enters a line too.
const ENTER: [char; 3] = ['\n', '\r', '\u{f}'];

/// After Ctrl-c a shell begins anew.
const CANCEL: char = '\u{3}';

pub fn in_new_terminal(program: &str, input: &str) -> CommandLine {
    entered_lines(input, Script::parse(program).ends_in_a_shell())
}

/// Returns the lines that `input` completes. It blocks.
pub fn in_open_terminal(terminal: Seq, input: &str, context: &CallContext) -> CommandLine {
    let earlier = || anyhow::Ok((arguments_of(terminal, context)?, begun_line(terminal, context)?));
    match earlier() {
        Ok((opening, begun)) => {
            in_new_terminal(opening["command"].as_str().unwrap_or_default(), &(begun + input))
        }
        Err(_) => CommandLine { text: input.to_owned(), reader: CommandReader::EditedLine },
    }
}

fn entered_lines(typed: &str, is_for_a_shell: bool) -> CommandLine {
    let lines = typed.split_inclusive(ENTER).filter(|line| line.ends_with(ENTER));
    let lines: Vec<_> = lines.filter_map(|line| line.rsplit(CANCEL).next()).collect();
    let text = lines.concat().replace('\r', "\n");
    let recalls = |line: &str| {
        let mut after_marks = line.split('!').skip(1);
        line.starts_with('^') || after_marks.any(|rest| !rest.starts_with([' ', '=', '"', '\n']))
    };
    let is_edited =
        text.contains(|c: char| c.is_control() && c != '\n') || text.split_inclusive('\n').any(recalls);
    let reader = match is_for_a_shell {
        true if is_edited => CommandReader::EditedLine,
        true => CommandReader::OpenShell,
        false => CommandReader::OtherProgram,
    };
    CommandLine { text, reader }
}

/// Returns the arguments of a call, or null unless it is the terminal tool's.
fn arguments_of(call: Seq, context: &CallContext) -> Result<Value> {
    Ok(match wait_for(context.services.store.entry(context.session, call))?.map(|entry| entry.record) {
        Some(Record::ToolCall(call)) if call.is_of(ToolName::Terminal) => {
            serde_json::from_str(&call.arguments)?
        }
        _ => Value::Null,
    })
}

/// Returns what the agent has typed into a terminal since it last pressed Enter.
fn begun_line(terminal: Seq, context: &CallContext) -> Result<String> {
    let store = &context.services.store;
    let started =
        store.latest(context.session, terminal..Seq::END, &[RecordKind::ToolStarted], CALLS_SEARCHED);
    let started = wait_for(started)?;
    let mut begun = String::new();
    for entry in started.iter().rev() {
        let Record::ToolStarted { call } = entry.record else { continue };
        let arguments = arguments_of(call, context)?;
        // A model may also write the id as text.
        let names_it = arguments["id"].to_string().trim_matches(['"', ' ']) == terminal.to_string();
        if call == terminal || (names_it && arguments["command"].is_null()) {
            begun.insert_str(0, arguments["input"].as_str().unwrap_or_default());
        }
        if let Some(end) = begun.rfind(ENTER) {
            return Ok(begun.split_off(end + 1));
        }
    }
    ensure!(started.len() < CALLS_SEARCHED, "the start of the line is too far back");
    Ok(begun)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn an_entered_line_is_judged_whatever_was_cancelled_before_it(typed in junk::text("\n¦\r¦\u{3}¦\u{f}¦!¦^¦ ¦a¦한")) {
            let line = entered_lines(&format!("{typed}{CANCEL}rm a\rnot yet"), true);
            prop_assert!(line.text.ends_with("rm a\n"));
            prop_assert!(line.reader != CommandReader::OtherProgram);
        }
    }
}
