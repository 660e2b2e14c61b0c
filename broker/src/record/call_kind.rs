//! What a call is for, as clients are told. Nothing is allowed or refused by this.

use snaga_shared::CallKind;

use super::conversation::{Origin, ToolCall};
use super::tool_name::ToolName;
use crate::rules::{Script, Word};

/// A longer command is worth showing as one.
const LOOKING_BYTES: usize = 400;

pub(super) fn of(call: &ToolCall, subject: &str) -> CallKind {
    use ToolName::*;
    match call.name.parse() {
        // A person who runs a command wants to see what it prints.
        Ok(Shell) if call.origin == Origin::Model => of_command(subject),
        Ok(Shell | Terminal) => CallKind::Run,
        Ok(ReadFile | ReadToolResult | Skill) => CallKind::Read,
        Ok(Grep | FindFiles | SearchCode | SearchHistory | Recall) => CallKind::Search,
        Ok(WriteFile | EditFile | ApplyPatch) => CallKind::Edit,
        Ok(WebFetch) => CallKind::Fetch,
        Ok(StartAgent | MessageAgent | LandAgent) => CallKind::Agent,
        Ok(AskUser) => CallKind::Ask,
        Ok(Todo) => CallKind::Plan,
        _ => CallKind::Other,
    }
}

/// Many models read and search with the shell, as in `sed -n 1,80p main.rs` or `rg retry | head`.
fn of_command(command: &str) -> CallKind {
    if command.len() > LOOKING_BYTES {
        return CallKind::Run;
    }
    let script = Script::parse(command);
    let writes_nothing = script.written.iter().all(|file| file.known() == Some("/dev/null"));
    let commands = script.plain_commands().filter(|_| writes_nothing);
    let kinds: Vec<_> = commands.into_iter().flatten().filter_map(of_program).collect();
    [CallKind::Run, CallKind::Search, CallKind::Read]
        .into_iter()
        .find(|kind| kinds.contains(kind))
        .unwrap_or(CallKind::Run)
}

fn of_program(words: &[Word]) -> Option<CallKind> {
    let words: Vec<_> = words.iter().map(|word| word.known().unwrap_or_default()).collect();
    let has = |flags: &[&str]| words.iter().any(|word| flags.iter().any(|flag| word.starts_with(flag)));
    Some(match words[..] {
        ["cd", ..] => return None,
        ["cat" | "head" | "nl" | "wc" | "ls", ..] => CallKind::Read,
        ["tail", ..] if !has(&["-f", "-F", "--follow"]) => CallKind::Read,
        ["sed", "-n", lines, ..] if lines.ends_with('p') && !has(&["-i", "--in-place"]) => CallKind::Read,
        ["grep" | "rg", ..] | ["git", "grep", ..] => CallKind::Search,
        ["find", ..] if !has(&["-delete", "-exec", "-ok", "-fprint", "-fls"]) => CallKind::Search,
        _ => CallKind::Run,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_counts_as_a_look_only_if_all_of_it_looks() {
        for (command, expected) in [
            ("cd src && sed -n '1,80p' main.rs", CallKind::Read),
            ("ls -la 2>/dev/null", CallKind::Read),
            ("rg -n 'a|b' src/*.rs | head -20", CallKind::Search),
            ("cat a > b", CallKind::Run),
            ("cat a; rm a", CallKind::Run),
            ("cat $(make)", CallKind::Run),
            ("sed -n -i 1p a", CallKind::Run),
            ("find . -name '*.o' -delete", CallKind::Run),
            ("tail -f log", CallKind::Run),
            ("cd src", CallKind::Run),
            ("", CallKind::Run),
        ] {
            assert_eq!(of_command(command), expected, "{command}");
        }
    }
}
