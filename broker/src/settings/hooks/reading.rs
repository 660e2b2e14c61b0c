//! Reads the field `hooks` of a file. An entry with a mistake in it costs no other.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use strum::VariantNames;

use super::{Condition, Hook, HookEvent, Maker, Matcher, script_run_by, with_places_named};
use crate::rules::Stance;
use crate::settings::claude_rules;
use crate::settings::json_fields::{Fields, Omissions};
use crate::text;

const MOST_IN_A_FILE: usize = 200;

/// A matcher is copied into each of its hooks, and a hook's scripts are read at every step.
const LONGEST_MATCHER: usize = 1000;
const MOST_SCRIPTS: usize = 32;

/// These are the values of `type` and of `shell` that only other agents run.
const OTHER_KINDS: [&str; 5] = ["agent", "http", "mcp_tool", "powershell", "prompt"];

const USUAL_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_TIMEOUT: Duration = Duration::from_hours(24);
const USUAL_TIMEOUT_IN_A_HURRY: Duration = Duration::from_secs(5);
const LONGEST_TIMEOUT_IN_A_HURRY: Duration = Duration::from_secs(60);

/// The hooks of one event that share a matcher.
struct Group<'a> {
    event: HookEvent,
    matcher: String,
    maker: Maker,
    file: &'a Path,
}

/// The hooks have yet to be given a checkout to run in.
pub fn take_hooks(fields: &mut Fields, file: &Path, maker: Maker, omissions: &mut Omissions) -> Vec<Hook> {
    let mut events = fields.object("hooks", omissions);
    let mut hooks = Vec::new();
    let mut declared = 0;
    for name in events.names() {
        let Ok(event) = name.parse() else {
            note_unknown_event(&name, omissions);
            continue;
        };
        for mut entry in events.objects(&name, omissions) {
            let matcher = entry.text("matcher", omissions).unwrap_or_default();
            let group = Group { event, matcher, maker, file };
            if !entry.names().iter().any(|name| name == "hooks") {
                omissions.warn(format!("an entry of {event}"), "it has no list named `hooks`");
                continue;
            }
            if group.matcher.len() > LONGEST_MATCHER {
                let why = format!("its matcher is longer than {} bytes", text::grouped(LONGEST_MATCHER));
                omissions.warn(format!("an entry of {event}"), why);
                continue;
            }
            for handler in entry.objects("hooks", omissions) {
                declared += 1;
                if declared <= MOST_IN_A_FILE {
                    hooks.extend(group.read(handler, omissions));
                }
            }
            entry.finish(|_| "snaga does not read it", omissions);
        }
    }
    if declared > MOST_IN_A_FILE {
        omissions
            .warn(format!("each hook after the first {MOST_IN_A_FILE}"), "that is the limit for one file");
    }
    hooks
}

fn note_unknown_event(name: &str, omissions: &mut Omissions) {
    let what = format!("each hook of the event `{}`", text::preview(name, 60));
    match (name, text::did_you_mean(name, HookEvent::VARIANTS.iter().copied())) {
        ("Notification", _) => omissions.note(what, "snaga's setting `notify.command` takes its place"),
        (_, hint) if hint.is_empty() => omissions.note(what, "snaga has no such event"),
        (_, hint) => omissions.warn(what, format!("there is no such event{hint}")),
    }
}

impl Group<'_> {
    fn read(&self, mut handler: Fields, omissions: &mut Omissions) -> Option<Hook> {
        let event = self.event;
        let declaration = format!("{event}\0{}\0{}", self.matcher, handler.to_json());
        let kind = handler.text("type", omissions).unwrap_or("command".into());
        let shell = handler.text("shell", omissions).unwrap_or("bash".into());
        if kind != "command" || shell != "bash" {
            let kind = if kind == "command" { shell } else { kind };
            let what = format!("a {:?} hook of {event}", text::head(&kind, 40));
            if OTHER_KINDS.contains(&kind.as_str()) {
                omissions.note(what, "snaga runs only commands, in bash");
            } else {
                omissions.warn(what, "there is no such kind of hook");
            }
            return None;
        }
        let Some(command) = command_of(&mut handler, omissions) else {
            omissions.warn(format!("a hook of {event}"), "it has no command");
            return None;
        };
        if with_places_named(&command).every_command().filter_map(script_run_by).count() > MOST_SCRIPTS {
            omissions.warn(format!("a hook of {event}"), format!("it runs more than {MOST_SCRIPTS} files"));
            return None;
        }
        let condition = handler.text("if", omissions);
        let is_async = [handler.switch("async", omissions), handler.switch("asyncRewake", omissions)];
        let mut hook = Hook {
            event,
            matcher: Matcher::Everything,
            condition: None,
            command,
            timeout: self.timeout(&mut handler, omissions),
            is_async: is_async.contains(&Some(true)) && !event.is_in_a_hurry(),
            blocks_on_failure: handler.text("onFailure", omissions).is_some_and(|it| it == "block"),
            sandbox: handler.switch("sandbox", omissions),
            maker: self.maker,
            file: self.file.to_owned(),
            root: PathBuf::new(),
            scripts: Vec::new(),
            declaration,
        };
        if is_async[1] == Some(true) {
            omissions
                .note(format!("`asyncRewake` of {}", hook.name()), "it runs as `async`, and wakes no agent");
        }
        if let Err(why) = self.narrow(&mut hook, condition, omissions) {
            omissions.warn(hook.name(), why);
            return None;
        }
        handler.finish(|_| "snaga does not read it", omissions);
        Some(hook)
    }

    /// Gives a hook its matcher and its condition.
    fn narrow(
        &self,
        hook: &mut Hook,
        condition: Option<String>,
        omissions: &mut Omissions,
    ) -> Result<(), String> {
        use HookEvent::{Interrupt, Stop, UserPromptSubmit};
        if !matches!(self.event, Interrupt | Stop | UserPromptSubmit) {
            hook.matcher = self.matcher.parse()?;
        } else if !matches!(self.matcher.parse(), Ok(Matcher::Everything)) {
            omissions.note(format!("the matcher of {}", hook.name()), "that event has nothing to match");
        }
        let Some(written) = condition else { return Ok(()) };
        if !self.event.is_about_a_call() {
            return Err("it has an `if`, which only a tool call can meet".into());
        }
        hook.condition =
            Some(read_condition(written).map_err(|why| format!("its `if` cannot be read: {why}"))?);
        Ok(())
    }

    fn timeout(&self, handler: &mut Fields, omissions: &mut Omissions) -> Duration {
        let (usual, longest) = match self.event.is_in_a_hurry() {
            true => (USUAL_TIMEOUT_IN_A_HURRY, LONGEST_TIMEOUT_IN_A_HURRY),
            false => (USUAL_TIMEOUT, LONGEST_TIMEOUT),
        };
        let place = handler.place_of("timeout");
        let seconds = |value: Value| Duration::try_from_secs_f64(value.as_f64().filter(|it| *it > 0.0)?).ok();
        let timeout = handler.take("timeout", "a number of seconds", seconds, omissions).unwrap_or(usual);
        if timeout > longest {
            let limit = humantime::format_duration(longest);
            omissions.note(format!("the field `{place}`"), format!("such a hook gets at most {limit}"));
        }
        timeout.min(longest)
    }
}

/// With `args`, the command is a program and no shell reads the words, so each is quoted.
fn command_of(handler: &mut Fields, omissions: &mut Omissions) -> Option<String> {
    const ROOT: &str = "${CLAUDE_PROJECT_DIR}";
    let command = handler.text("command", omissions).filter(|command| !command.trim().is_empty())?;
    let texts = |value| serde_json::from_value::<Vec<String>>(value).ok();
    let Some(arguments) = handler.take("args", "a list of texts", texts, omissions) else {
        return Some(command);
    };
    let quoted = |word: &String| {
        word.split(ROOT).map(text::shell_word).collect::<Vec<_>>().join(&format!("\"{ROOT}\""))
    };
    Some([&command].into_iter().chain(&arguments).map(quoted).collect::<Vec<_>>().join(" "))
}

fn read_condition(written: String) -> Result<Condition, String> {
    let (tool, pattern) = claude_rules::split(&written)?;
    let rule = match pattern {
        Some(_) => claude_rules::translate(tool, pattern, Stance::Deny)?.pop(),
        None => None,
    };
    let rule = rule.map(|rule| rule.parse().map(Arc::new)).transpose()?;
    Ok(Condition { tool: tool.to_owned(), rule, written })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::junk;

    fn read(groups: Value) -> (Vec<Hook>, Omissions) {
        let file = serde_json::from_value(json!({"hooks": {"PreToolUse": groups}})).unwrap();
        let mut omissions = Omissions::default();
        let hooks = take_hooks(&mut Fields::new("", file), Path::new("file"), Maker::Snaga, &mut omissions);
        (hooks, omissions)
    }

    #[test]
    fn a_small_file_cannot_ask_for_much_memory_or_work() {
        let many = vec![json!({"command": "true"}); 20_000];
        let scripts = "./a;".repeat(MOST_SCRIPTS + 1);
        let cases = [
            (json!([{"matcher": "^a", "hooks": many}]), MOST_IN_A_FILE, "the limit for one file"),
            (json!([{"matcher": "a".repeat(500_000), "hooks": many}]), 0, "longer than 1,000 bytes"),
            (json!([{"hooks": [{"command": scripts}]}]), 0, "more than 32 files"),
        ];
        for (groups, count, why) in cases {
            let (hooks, omissions) = read(groups);
            assert_eq!((hooks.len(), omissions.0.len()), (count, 1), "{why}");
            assert!(omissions.0[0].why.contains(why), "{}", omissions.0[0].why);
        }
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn a_hook_is_taken_or_named(
            matcher in junk::text("Bash¦|¦,¦ ¦*¦.¦(¦)¦[¦]¦^¦\\¦{2}"),
            mut handler in junk::object(
                "type¦shell¦args¦if¦timeout¦async¦asyncRewake¦onFailure¦sandbox¦other",
                "command¦bash¦block¦Bash(rm *)¦Edit(¦)¦${CLAUDE_PROJECT_DIR}¦'",
            ),
        ) {
            handler["command"] = "true".into();
            let (hooks, omissions) = read(json!([{"matcher": matcher, "hooks": [handler]}]));
            prop_assert!(hooks.len() == 1 || !omissions.0.is_empty());
            prop_assert!(hooks.iter().all(|hook| hook.timeout <= LONGEST_TIMEOUT));
        }
    }
}
