//! One rule, written `KIND` or `KIND(PATTERN)`.

use std::fmt;
use std::str::FromStr;

use super::command_pattern::CommandPattern;
use super::path_pattern::PathPattern;
use super::wildcard::text_fits;
use crate::text;

pub const LONGEST_RULE: usize = 1000;

const KINDS: [&str; 6] = ["shell", "unconfined", "read", "edit", "mcp", "tool"];

#[derive(Debug)]
pub struct Rule {
    written: String,
    pub target: Target,
    /// It keeps the file tools from what it matches, and the sandbox does not keep commands from that.
    pub spares_commands: bool,
}

#[derive(Debug)]
pub enum Target {
    /// To allow a command in this way does not let it leave the sandbox.
    Shell(CommandPattern),
    /// The command asks to leave the sandbox.
    Unconfined(CommandPattern),
    Read(PathPattern),
    Edit(PathPattern),
    /// The pattern is for `SERVER.TOOL`, or for the server alone.
    Mcp(String),
    /// One of the agent's own tools is used, perhaps on a certain host, skill or role.
    Tool {
        name: String,
        subject: Option<String>,
    },
}

impl Rule {
    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub fn is_about_tool(&self, server: &str, tool: &str) -> bool {
        let Target::Mcp(pattern) = &self.target else { return false };
        text_fits(pattern, b'*', &format!("{server}.{tool}")) || pattern == server
    }

    pub fn is_about_own_tool(&self, tool: &str, subjects: &[String]) -> bool {
        let Target::Tool { name, subject } = &self.target else { return false };
        let is_among_subjects = |wanted: &String| {
            subjects.iter().any(|subject| text_fits(&wanted.to_lowercase(), b'*', &subject.to_lowercase()))
        };
        text_fits(name, b'*', tool) && subject.as_ref().is_none_or(is_among_subjects)
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let written = written.trim();
        let target = parse_target(written);
        let target = target.map_err(|fault| format!("the rule `{}` {fault}", text::preview(written, 80)))?;
        Ok(Self { written: written.to_owned(), target, spares_commands: false })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// An error finishes a sentence about the rule.
fn parse_target(written: &str) -> Result<Target, String> {
    if written.len() > LONGEST_RULE {
        return Err(format!("is longer than {} bytes", text::grouped(LONGEST_RULE)));
    }
    if written.contains(char::is_control) {
        return Err("holds a line break or another control character".into());
    }
    let (kind, pattern) = match written.split_once('(') {
        Some((kind, rest)) => (kind.trim(), rest.strip_suffix(')').ok_or("does not end with `)`")?.trim()),
        None => (written, "*"),
    };
    if pattern.is_empty() {
        return Err("has an empty pattern; `*` stands for everything".into());
    }
    match kind.to_ascii_lowercase().as_str() {
        "shell" | "bash" => pattern.parse().map(Target::Shell),
        "unconfined" => pattern.parse().map(Target::Unconfined),
        "read" => pattern.parse().map(Target::Read),
        "edit" | "write" => pattern.parse().map(Target::Edit),
        "mcp" => Ok(Target::Mcp(pattern.to_owned())),
        "tool" => Ok(match pattern.split_once(' ') {
            Some((name, subject)) => Target::Tool { name: name.into(), subject: Some(subject.trim().into()) },
            None => Target::Tool { name: pattern.into(), subject: None },
        }),
        _ => Err(format!(
            "is not written KIND(PATTERN) with one of the kinds {}{}",
            KINDS.join(", "),
            text::did_you_mean(kind, KINDS)
        )),
    }
}
