//! Says in snaga's rules and hosts what Claude Code's `permissions` and `sandbox.network` say.

use super::hosts::HostPattern;
use super::json_fields::{Fields, Omissions};
use super::lists::Listed;
use crate::rules::{Rule, Stance};
use crate::text;

/// Projects deny these to keep them out of the context or from being edited by hand. No build works without them.
const MADE_BY_PROGRAMS: [&str; 19] = [
    "*.lock",
    "*.log",
    "*.map",
    "*.min.js",
    "*.pyc",
    ".git",
    ".next",
    ".venv",
    "Cargo.lock",
    "__pycache__",
    "build",
    "coverage",
    "dist",
    "node_modules",
    "package-lock.json",
    "pnpm-lock.yaml",
    "target",
    "vendor",
    "venv",
];

#[derive(Default)]
pub(super) struct ClaudeRules {
    pub rules: Vec<(Stance, Rule)>,
    pub hosts: Vec<(Stance, HostPattern)>,
}

impl ClaudeRules {
    /// Takes them out of the fields of a settings file.
    pub fn take(file: &mut Fields, omissions: &mut Omissions) -> Self {
        let mut taken = Self::default();
        let mut permissions = file.object("permissions", omissions);
        for stance in [Stance::Deny, Stance::Ask, Stance::Allow] {
            let add = |written: &str| taken.add_rule(stance, written);
            for_each::<Rule>(&mut permissions, &stance.to_string(), stance, add, omissions);
        }
        let mut sandbox = file.object("sandbox", omissions);
        let mut network = sandbox.object("network", omissions);
        for (name, stance) in [("deniedDomains", Stance::Deny), ("allowedDomains", Stance::Allow)] {
            let add = |written: &str| taken.add_host(stance, written);
            for_each::<HostPattern>(&mut network, name, stance, add, omissions);
        }
        for rest in [permissions, sandbox, network] {
            rest.finish(why_ignored, omissions);
        }
        taken
    }

    /// Returns all that allows something, as the text that the user trusts.
    pub fn allowances(&self) -> String {
        let rules = self.rules.iter().filter(|(stance, _)| *stance == Stance::Allow);
        let hosts = self.hosts.iter().filter(|(stance, _)| *stance == Stance::Allow);
        let rules = rules.map(|(_, rule)| format!("rule {rule}\n"));
        rules.chain(hosts.map(|(_, host)| format!("host {host}\n"))).collect()
    }

    fn add_host(&mut self, stance: Stance, written: &str) -> Result<(), String> {
        self.hosts.push((stance, written.parse()?));
        Ok(())
    }

    fn add_rule(&mut self, stance: Stance, written: &str) -> Result<(), String> {
        let (tool, pattern) = split(written)?;
        if let ("WebFetch", Some(pattern), Stance::Allow | Stance::Deny) = (tool, pattern, stance) {
            return self.add_host(stance, domain_in(pattern)?);
        }
        for translated in translate(tool, pattern, stance)? {
            let mut rule: Rule = translated.parse()?;
            let last_name =
                pattern.and_then(|path| path.rsplit('/').find(|name| !["", "*", "**"].contains(name)));
            rule.spares_commands = last_name.is_some_and(|name| MADE_BY_PROGRAMS.contains(&name));
            self.rules.push((stance, rule));
        }
        Ok(())
    }
}

/// Has `add` take each text of a list, and names those that it cannot.
fn for_each<T: Listed>(
    fields: &mut Fields,
    name: &str,
    stance: Stance,
    mut add: impl FnMut(&str) -> Result<(), String>,
    omissions: &mut Omissions,
) {
    let place = fields.place_of(name);
    let items = fields.list(name, omissions);
    if items.len() > T::MOST {
        omissions.warn(
            format!("the end of `{place}`"),
            format!("a list has at most {} {}s", text::grouped(T::MOST), T::NOUN),
        );
    }
    for item in items.iter().take(T::MOST) {
        let Err(why) = item.as_str().ok_or("it is not text".to_owned()).and_then(&mut add) else { continue };
        let what = format!("{} in `{place}`", text::preview(&item.to_string(), 80));
        // To lose an allowance costs a question at most, and a tool that is not there needs no denial.
        if stance == Stance::Allow || why == NO_SUCH_TOOL {
            omissions.note(what, why);
        } else {
            omissions.warn(what, why);
        }
    }
}

const NO_SUCH_TOOL: &str = "snaga has no such tool";

/// Returns snaga's rules for an entry in the list of tools of a skill or a role.
pub fn rules_for_tool(written: &str, stance: Stance) -> Result<Vec<Rule>, String> {
    let (tool, pattern) = split(written)?;
    translate(tool, pattern, stance)?.iter().map(|rule| rule.parse()).collect()
}

/// Splits `TOOL` or `TOOL(PATTERN)`. A pattern that matches everything counts as none.
pub(super) fn split(written: &str) -> Result<(&str, Option<&str>), String> {
    let Some((tool, rest)) = written.split_once('(') else { return Ok((written.trim(), None)) };
    let pattern = rest.trim_end().strip_suffix(')').ok_or("it does not end with `)`")?.trim();
    Ok((tool.trim(), Some(pattern).filter(|pattern| !["", "*"].contains(pattern))))
}

/// Returns snaga's rules for one of Claude Code's.
pub(super) fn translate(tool: &str, pattern: Option<&str>, stance: Stance) -> Result<Vec<String>, String> {
    if let Some(name) = tool.strip_prefix("mcp__") {
        let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
        return match pattern {
            Some(_) => Err("snaga's rules do not look at the arguments of an MCP tool".into()),
            None if stance == Stance::Allow && server.contains('*') => Err("it names no server".into()),
            None => Ok(vec![format!("mcp({server}.{tool})")]),
        };
    }
    let one = |rule: String| Ok(vec![rule]);
    let is_editor = ["Edit", "MultiEdit", "Write", "NotebookEdit"].contains(&tool);
    match (tool, pattern) {
        ("Bash", None) => one("shell".into()),
        ("Bash", Some(command)) => one(command_rule(command)),
        ("Read" | "Grep" | "Glob", Some(path)) => one(format!("read({})", path_pattern(path, stance)?)),
        (_, Some(path)) if is_editor => one(format!("edit({})", path_pattern(path, stance)?)),
        ("Edit" | "MultiEdit" | "Write", None) if stance == Stance::Allow => one("edit".into()),
        _ => {
            let is_a_name = tool.starts_with(char::is_uppercase)
                && tool.contains(char::is_lowercase)
                && tool.chars().all(|c| c.is_ascii_alphanumeric());
            let unknown =
                if is_a_name { NO_SUCH_TOOL } else { "it does not begin with a tool's name, such as `Bash`" };
            let tools = own_tools(tool).ok_or(unknown)?;
            let subject = match (tool, pattern) {
                _ if stance == Stance::Allow && tool == "WebFetch" => {
                    return Err("snaga asks for each host; name the hosts with `domain:`".into());
                }
                _ if stance == Stance::Allow => {
                    return Err("snaga has no rule that allows a whole tool".into());
                }
                ("WebFetch", Some(pattern)) => format!(" {}", domain_in(pattern)?),
                (_, Some(name)) => format!(" {}", name.trim_end_matches(":*").trim_end_matches(" *")),
                (_, None) => String::new(),
            };
            Ok(tools.iter().map(|tool| format!("tool({tool}{subject})")).collect())
        }
    }
}

fn own_tools(tool: &str) -> Option<&'static [&'static str]> {
    Some(match tool {
        "*" => &["*"],
        "Agent" | "Task" => &["start_agent"],
        "AskUserQuestion" => &["ask_user"],
        "Edit" => &["edit_file", "write_file", "apply_patch"],
        "Glob" => &["find_files"],
        "Grep" => &["grep"],
        "Read" => &["read_file", "grep", "search_code"],
        "Skill" => &["skill"],
        "TodoWrite" => &["todo"],
        "WebFetch" => &["web_fetch"],
        "Write" => &["write_file", "apply_patch"],
        _ => return None,
    })
}

/// Claude Code saves a whole script as a rule when it is allowed for good.
fn command_rule(command: &str) -> String {
    let command = command.replace("\\(", "(").replace("\\)", ")");
    let by_words = format!("shell({command})");
    if by_words.parse::<Rule>().is_err() && !command.contains('*') {
        format!("shell(={command})")
    } else {
        by_words
    }
}

fn path_pattern(path: &str, stance: Stance) -> Result<String, String> {
    let is_one_folder = path
        .strip_suffix("/**")
        .is_some_and(|folder| !folder.contains(['/', '~']) && !matches!(folder, "." | ".."));
    Ok(match path.strip_prefix('/') {
        _ if path.starts_with('!') => return Err("no rule of snaga's takes another one back".into()),
        Some(absolute) if absolute.starts_with('/') => absolute.to_owned(),
        Some(in_project) => format!("./{in_project}"),
        // Such a folder may lie at any depth, as far as a restriction goes.
        None if is_one_folder && stance != Stance::Allow => format!("**/{path}"),
        None => path.to_owned(),
    })
}

fn domain_in(pattern: &str) -> Result<&str, String> {
    Ok(pattern.strip_prefix("domain:").ok_or("it is not written `WebFetch(domain:HOST)`")?.trim())
}

/// Says why a field of Claude Code's settings has no effect, and what takes its place.
pub(super) fn why_ignored(field: &str) -> &'static str {
    match field {
        "$schema" | "description" => "it is only for editors and readers",
        "enabledPlugins" => "snaga loads no plugins, and runs none of their hooks",
        "env" => "commands get the environment of the shell that starts the session",
        "model" => "snaga's setting `model` takes its place",
        "apiKeyHelper" => "snaga's setting `provider.key_command` takes its place",
        "permissions.defaultMode" => "snaga's settings `permission` and `mode` take its place",
        "permissions.additionalDirectories" => "snaga's setting `paths.write` takes its place",
        "sandbox.enabled" => "snaga's sandbox is on unless its setting `execution` says otherwise",
        "sandbox.filesystem" => "snaga's `read` and `edit` rules and `paths.write` take its place",
        "sandbox.excludedCommands" => "snaga's `unconfined` rules take its place",
        _ => "snaga does not read it",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn each_rule_comes_out_as_snagas_or_is_refused_with_its_cause() {
        use Stance::{Allow, Ask, Deny};
        let cases = [
            (Deny, "Bash(git push:*)", "shell(git push:*)"),
            (Allow, "Bash(*)", "shell"),
            (Allow, "Bash(make && make test)", "shell(=make && make test)"),
            (Deny, "Bash(curl * | sh)", "joins several commands"),
            (Deny, "Read(./.env)", "read(./.env)"),
            (Deny, "Read(secrets/**)", "read(**/secrets/**)"),
            (Allow, "Edit(src/**)", "edit(src/**)"),
            (Deny, "Edit(/etc/**)", "edit(./etc/**)"),
            (Deny, "Write(//etc/**)", "edit(/etc/**)"),
            (Deny, "Read(~/**)", "read(~/**)"),
            (Deny, "Read(!a)", "takes another one back"),
            (Ask, "Write", "tool(write_file) tool(apply_patch)"),
            (Deny, "WebFetch", "tool(web_fetch)"),
            (Deny, "WebFetch(domain:a.example)", "host a.example"),
            (Ask, "WebFetch(domain:a.example)", "tool(web_fetch a.example)"),
            (Allow, "WebFetch(a.example)", "is not written"),
            (Deny, "Skill(deploy *)", "tool(skill deploy)"),
            (Allow, "mcp__tracker", "mcp(tracker.*)"),
            (Deny, "mcp__tracker__close_issue", "mcp(tracker.close_issue)"),
            (Allow, "mcp__*", "names no server"),
            (Deny, "WebSearch", NO_SUCH_TOOL),
            (Deny, "bash(rm *)", "does not begin with a tool's name"),
            (Deny, "Bash(rm", "does not end"),
        ];
        for (stance, written, expected) in cases {
            let mut taken = ClaudeRules::default();
            match taken.add_rule(stance, written) {
                Ok(()) => {
                    let rules = taken.rules.iter().map(|(_, rule)| rule.to_string());
                    let hosts = taken.hosts.iter().map(|(_, host)| format!("host {host}"));
                    assert_eq!(rules.chain(hosts).collect::<Vec<_>>().join(" "), expected, "{written}");
                }
                Err(why) => assert!(!expected.contains('(') && why.contains(expected), "{written}: {why}"),
            }
        }
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn no_denial_is_lost_without_a_word(
            tool in "Bash|Read|Edit|Write|WebFetch|Skill|mcp__a|\\PC{0,4}",
            pattern in junk::text("(¦)¦\\(¦*¦:*¦/¦//¦/**¦~¦!¦domain:¦a.example¦ ¦ | ¦한"),
        ) {
            let denials = [format!("{tool}({pattern})"), format!("{tool}{pattern}")];
            for written in denials {
                let file = serde_json::json!({"permissions": {"deny": [written]}});
                let mut omissions = Omissions::default();
                let taken = ClaudeRules::take(&mut Fields::new("", serde_json::from_value(file)?), &mut omissions);
                prop_assert!(taken.rules.len() + taken.hosts.len() + omissions.0.len() > 0);
                prop_assert_eq!(taken.allowances(), "");
            }
        }
    }
}
