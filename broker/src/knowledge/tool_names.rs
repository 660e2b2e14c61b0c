//! Tools as the files of skills and roles name them, such as `Grep`, `Bash(git add:*)` or `mcp__tracker__find`.

use crate::record::ToolName;

/// Each of Claude Code's tools stands with those of snaga's that do its work.
const EQUIVALENTS: [(&str, &[ToolName]); 15] = [
    ("Bash", &[ToolName::Shell, ToolName::Job, ToolName::Terminal]),
    ("BashOutput", &[ToolName::Job]),
    ("KillShell", &[ToolName::Job]),
    ("Read", &[ToolName::ReadFile]),
    ("Write", &[ToolName::WriteFile]),
    ("Edit", &[ToolName::EditFile]),
    ("MultiEdit", &[ToolName::EditFile]),
    ("Grep", &[ToolName::Grep, ToolName::SearchCode]),
    ("Glob", &[ToolName::FindFiles]),
    ("LS", &[ToolName::FindFiles]),
    ("WebFetch", &[ToolName::WebFetch]),
    ("TodoWrite", &[ToolName::Todo]),
    ("TaskCreate", &[ToolName::Todo]),
    ("Skill", &[ToolName::Skill]),
    ("AskUserQuestion", &[ToolName::AskUser]),
];

pub struct ToolEntry<'a> {
    /// This is what stands in parentheses after the name.
    pub pattern: Option<&'a str>,
    tools: Vec<ToolName>,
}

impl<'a> ToolEntry<'a> {
    /// Takes the names of snaga's own tools too.
    pub fn parse(written: &'a str) -> Self {
        let (name, pattern) = match written.strip_suffix(')').and_then(|it| it.split_once('(')) {
            Some((name, pattern)) => (name.trim(), Some(pattern.trim())),
            None => (written.trim(), None),
        };
        let tools = match EQUIVALENTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, tools)) => tools.to_vec(),
            None if name.starts_with("mcp__") => vec![ToolName::Mcp],
            None => Vec::from_iter(name.parse().ok()),
        };
        Self { pattern, tools }
    }

    /// Returns nothing for a tool that snaga lacks.
    pub fn tools(&self) -> &[ToolName] {
        &self.tools
    }

    pub fn is_mcp(&self) -> bool {
        self.tools == [ToolName::Mcp]
    }

    /// Says whether it names a whole tool that needs no allow rule, since it changes nothing.
    pub fn runs_unasked(&self) -> bool {
        use ToolName::{AskUser, FindFiles, Grep, Job, ReadFile, Skill, Todo};
        self.pattern.is_none()
            && matches!(self.tools.first(), Some(AskUser | FindFiles | Grep | Job | ReadFile | Skill | Todo))
    }
}
