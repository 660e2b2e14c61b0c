//! A call under the names and with the inputs of other agents' tools, which is what hooks are written for.

use serde_json::{Map, Value, json};

use super::apply_patch::{self, HunkLine, Operation, Section};
use super::{Workspace, synonyms};
use crate::record::{ToolCall, ToolName};

type Input = Map<String, Value>;

/// One way to put a call, or a part of one.
#[derive(Clone, Debug)]
pub struct CallForm {
    pub tool: String,
    pub input: Input,
    /// It is the whole call, so other arguments can be made from another input.
    pub is_whole: bool,
}

pub struct CallForms {
    /// Claude Code would make these calls. A patch is one for each of its files.
    pub claude: Vec<CallForm>,
    /// Codex makes every change to a file with a patch.
    pub patch: Option<CallForm>,
    pub own: CallForm,
}

impl CallForms {
    /// Resolves paths, so it may block. `typed` has the commands that the call gives to a terminal.
    pub fn of(call: &ToolCall, typed: &[String], workspace: &Workspace) -> Self {
        let mut input: Input = serde_json::from_str(&call.arguments).unwrap_or_default();
        let tool = call.name.parse().ok();
        // A call whose arguments contradict each other does not run.
        let _ = tool.map(|tool| synonyms::translate(tool, &mut input));
        let own = CallForm { tool: call.name.clone(), input: input.clone(), is_whole: true };
        let text = |name: &str| input.get(name).and_then(Value::as_str).unwrap_or_default();
        let claude = match tool {
            Some(ToolName::ApplyPatch) => {
                let sections = apply_patch::parse(text("input")).unwrap_or_default();
                sections.into_iter().flat_map(|section| section_forms(section, workspace)).collect()
            }
            Some(ToolName::Terminal) => {
                typed.iter().map(|line| part("Bash", json!({"command": line}))).collect()
            }
            Some(ToolName::Mcp) if !text("tool").is_empty() => vec![CallForm {
                tool: format!("mcp__{}__{}", text("server"), text("tool")),
                input: input.get("arguments").and_then(object_in).unwrap_or_default(),
                is_whole: true,
            }],
            Some(tool) => Vec::from_iter(renamed(tool, input.clone(), workspace)),
            None => Vec::new(),
        };
        let patch = match tool {
            Some(ToolName::ApplyPatch) => {
                Some(CallForm { is_whole: true, ..part("apply_patch", json!({"command": text("input")})) })
            }
            Some(ToolName::WriteFile) => Some(patch_of("Add", text("path"), marked('+', text("content")))),
            Some(ToolName::EditFile) => {
                let hunk = format!("@@\n{}{}", marked('-', text("old")), marked('+', text("new")));
                Some(patch_of("Update", text("path"), hunk))
            }
            _ => None,
        };
        Self { claude, patch, own }
    }

    /// Returns the arguments of snaga's tool for the input that a hook wants in place of that of `form`.
    ///
    /// What the hook leaves out stays, since it cannot know of arguments that only snaga has.
    pub fn arguments_for(&self, form: &CallForm, wanted: Input) -> String {
        let mut arguments = self.own.input.clone();
        let tool = self.own.tool.parse().ok();
        if tool == Some(ToolName::Mcp) && form.tool != self.own.tool {
            arguments.insert("arguments".into(), wanted.into());
            return Value::from(arguments).to_string();
        }
        let is_own_form = form.tool == self.own.tool && tool != Some(ToolName::ApplyPatch);
        let names = tool.filter(|_| !is_own_form).map(renamings).unwrap_or_default();
        for (name, mut value) in
            wanted.into_iter().filter(|(name, value)| form.input.get(name) != Some(value))
        {
            if let Some(milliseconds) = value.as_f64().filter(|_| form.tool == "Bash" && name == "timeout") {
                value = (milliseconds / 1000.0).into();
            }
            let ours = names.iter().find(|(theirs, _)| *theirs == name).map(|(_, ours)| (*ours).to_owned());
            arguments.insert(ours.unwrap_or(name), value);
        }
        Value::from(arguments).to_string()
    }
}

fn claude_name(tool: ToolName) -> Option<&'static str> {
    Some(match tool {
        ToolName::Shell => "Bash",
        ToolName::ReadFile => "Read",
        ToolName::WriteFile => "Write",
        ToolName::EditFile => "Edit",
        ToolName::Grep => "Grep",
        ToolName::FindFiles => "Glob",
        ToolName::WebFetch => "WebFetch",
        ToolName::Skill => "Skill",
        ToolName::Todo => "TodoWrite",
        ToolName::AskUser => "AskUserQuestion",
        ToolName::StartAgent => "Agent",
        _ => return None,
    })
}

/// Returns pairs of the name that a hook knows an argument by, and snaga's.
fn renamings(tool: ToolName) -> &'static [(&'static str, &'static str)] {
    match tool {
        ToolName::Shell => {
            &[("dangerouslyDisableSandbox", "unconfined"), ("run_in_background", "background")]
        }
        ToolName::ReadFile | ToolName::WriteFile | ToolName::EditFile | ToolName::Skill => {
            synonyms::synonyms(tool)
        }
        ToolName::ApplyPatch => &[("command", "input")],
        ToolName::StartAgent => &[("prompt", "brief"), ("subagent_type", "role")],
        _ => &[],
    }
}

fn renamed(tool: ToolName, mut input: Input, workspace: &Workspace) -> Option<CallForm> {
    let name = claude_name(tool)?;
    if let Some(Value::String(path)) = input.get_mut("path") {
        *path = absolute(path, workspace);
    }
    for (theirs, ours) in renamings(tool) {
        if let Some(value) = input.shift_remove(*ours) {
            input.insert((*theirs).into(), value);
        }
    }
    if let Some(seconds) = input.get("timeout").and_then(Value::as_f64) {
        input.insert("timeout".into(), ((seconds * 1000.0) as u64).into());
    }
    if tool == ToolName::EditFile {
        input.entry("replace_all").or_insert(false.into());
    }
    Some(CallForm { tool: name.into(), input, is_whole: true })
}

/// A hook must see where a path really leads, which a link may hide.
fn absolute(path: &str, workspace: &Workspace) -> String {
    workspace.fence.name_of(&workspace.resolve(path)).display().to_string()
}

/// Some models send an object as the text of one.
fn object_in(value: &Value) -> Option<Input> {
    value.as_object().cloned().or_else(|| serde_json::from_str(value.as_str()?).ok())
}

fn part(tool: &str, input: Value) -> CallForm {
    CallForm { tool: tool.into(), input: object_in(&input).unwrap_or_default(), is_whole: false }
}

fn section_forms(Section { path, operation }: Section, workspace: &Workspace) -> Vec<CallForm> {
    let edit = |path: &str, old: &str, new: &str| {
        let path = absolute(path, workspace);
        part("Edit", json!({"file_path": path, "old_string": old, "new_string": new, "replace_all": false}))
    };
    match operation {
        Operation::Add { text } => {
            vec![part("Write", json!({"file_path": absolute(&path, workspace), "content": text}))]
        }
        Operation::Delete => vec![edit(&path, "", "")],
        Operation::Update { move_to, hunks } => {
            let old: Vec<_> = hunks.iter().flat_map(|hunk| hunk.old_lines()).collect();
            let new = hunks.iter().flat_map(|hunk| &hunk.lines).filter_map(|line| match line {
                HunkLine::Kept(text) | HunkLine::Added(text) => Some(text.as_str()),
                HunkLine::Removed(_) => None,
            });
            let new = new.collect::<Vec<_>>().join("\n");
            [path].into_iter().chain(move_to).map(|path| edit(&path, &old.join("\n"), &new)).collect()
        }
    }
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}

fn patch_of(verb: &str, path: &str, body: String) -> CallForm {
    part(
        "apply_patch",
        json!({"command": format!("*** Begin Patch\n*** {verb} File: {path}\n{body}*** End Patch\n")}),
    )
}
