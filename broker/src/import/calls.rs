//! Gives another agent's calls the names and arguments of snaga's tools, where those do the same.
//!
//! A model imitates the calls in its context, and a compaction knows only snaga's tools.

use std::path::{Component, Path};

use serde_json::{Map, Value};
use snaga_shared::{Todo, ToolStatus};

use crate::record::{ChangedFile, FileUse, HowChanged, ToolCall, ToolName, ToolResult};
use crate::text;

const NAME_CHARS: usize = 128;
const MOST_TODOS: usize = 50;
const TODO_CHARS: usize = 200;

const SHELLS: [&str; 5] = ["Bash", "bash", "shell", "shell_command", "exec_command"];

/// These pair another agent's name for an argument of a file tool with snaga's.
const SYNONYMS: [(&str, &str); 6] = [
    ("file_path", "path"),
    ("old_string", "old"),
    ("oldText", "old"),
    ("new_string", "new"),
    ("newText", "new"),
    ("replace_all", "all"),
];

pub struct Call {
    /// Its result names it by this.
    pub id: String,
    pub name: String,
    pub arguments: Map<String, Value>,
}

impl Call {
    pub fn new(id: &Value, name: &Value, arguments: Value) -> Self {
        let arguments = match arguments {
            Value::Object(arguments) => arguments,
            Value::Null => Map::new(),
            // The APIs take only an object.
            freeform => Map::from_iter([("input".to_owned(), freeform)]),
        };
        let name = text::preview(name.as_str().unwrap_or("unknown"), NAME_CHARS);
        let (name, arguments) = match translated(&name, &arguments) {
            Some((tool, arguments)) => (tool.to_string(), arguments),
            None => (name, arguments),
        };
        Self { id: id.as_str().unwrap_or_default().to_owned(), name, arguments }
    }

    pub fn is_of(&self, tool: ToolName) -> bool {
        self.name == tool.as_str()
    }

    pub fn argument(&self, name: &str) -> Option<&str> {
        self.arguments.get(name)?.as_str()
    }

    /// Makes its paths relative to the folder that the conversation took place in, which may lie elsewhere now.
    pub fn leave_folder(&mut self, folder: &Path) {
        for name in ["path", "cwd"] {
            if let Some(inside) =
                self.argument(name).and_then(|path| Path::new(path).strip_prefix(folder).ok())
            {
                let inside = if inside == "" { ".".to_owned() } else { inside.display().to_string() };
                self.arguments.insert(name.into(), inside.into());
            }
        }
        if self.is_of(ToolName::Shell) && self.argument("cwd") == Some(".") {
            self.arguments.shift_remove("cwd");
        }
    }
}

fn translated(name: &str, arguments: &Map<String, Value>) -> Option<(ToolName, Map<String, Value>)> {
    if SHELLS.contains(&name) {
        let command = script_of(arguments.get("command").or(arguments.get("cmd"))?)?;
        let mut ours = Map::from_iter([("command".to_owned(), command.into())]);
        let folder = arguments.get("workdir").filter(|folder| folder.is_string());
        ours.extend(folder.map(|folder| ("cwd".to_owned(), folder.clone())));
        return Some((ToolName::Shell, ours));
    }
    let tool = match name {
        "Read" | "read" => ToolName::ReadFile,
        "Write" | "write" => ToolName::WriteFile,
        "Edit" | "edit" | "MultiEdit" => ToolName::EditFile,
        "WebFetch" => ToolName::WebFetch,
        _ => return None,
    };
    let mut arguments = arguments.clone();
    // A list of several edits has no like here, and stays as it is.
    if let Some([Value::Object(only)]) = arguments.get("edits").and_then(Value::as_array).map(Vec::as_slice) {
        arguments.extend(only.clone());
        arguments.shift_remove("edits");
    }
    let ours =
        |name: String| SYNONYMS.iter().find(|(theirs, _)| *theirs == name).map_or(name, |it| it.1.into());
    Some((tool, arguments.into_iter().map(|(name, value)| (ours(name), value)).collect()))
}

/// Reads a command that is a script, or a list of words.
fn script_of(command: &Value) -> Option<String> {
    let Value::Array(words) = command else { return command.as_str().map(str::to_owned) };
    let words: Vec<_> = words.iter().map(Value::as_str).collect::<Option<_>>()?;
    Some(match words.as_slice() {
        [_, "-c" | "-lc", script] => (*script).to_owned(),
        _ => words.into_iter().map(text::shell_word).collect::<Vec<_>>().join(" "),
    })
}

/// Notes in a result which files of `folder` its call has read or changed, for the recap of a compaction.
///
/// It notes no sighting, so the agent must read a file as it is now before it overwrites it.
pub fn note_files(call: &ToolCall, result: &mut ToolResult, folder: Option<&Path>) {
    if result.status != ToolStatus::Ok {
        return;
    }
    let inside = |path: &str| {
        let path = Path::new(path.trim());
        let path = folder.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path);
        let path = path.strip_prefix(".").unwrap_or(path);
        let is_inside = path != "" && path.components().all(|step| matches!(step, Component::Normal(_)));
        is_inside.then(|| path.display().to_string())
    };
    match call.name.parse() {
        Ok(tool @ (ToolName::ReadFile | ToolName::WriteFile | ToolName::EditFile)) => {
            let changed = tool != ToolName::ReadFile;
            result.file = inside(&call.subject()).map(|path| FileUse { path, lines: (1, 1), changed });
        }
        Ok(ToolName::ApplyPatch) => {
            let change = |line: &str| {
                let (verb, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
                let how = match verb {
                    "Add" => HowChanged::Added,
                    "Delete" => HowChanged::Removed,
                    _ => HowChanged::Modified,
                };
                Some(ChangedFile { path: inside(path)?, how })
            };
            result.changes = call.argument_text().lines().filter_map(change).collect();
        }
        _ => {}
    }
}

/// Returns the to-do list that a call sets, if it sets one.
pub fn todos_in(call: &ToolCall) -> Option<Vec<Todo>> {
    let (list, words) = match call.name.as_str() {
        "TodoWrite" => ("todos", "content"),
        "update_plan" => ("plan", "step"),
        _ => return None,
    };
    let arguments: Value = serde_json::from_str(&call.arguments).ok()?;
    let todo = |item: &Value| {
        Some(Todo {
            text: text::preview(item[words].as_str()?, TODO_CHARS),
            done: item["status"] == "completed",
        })
    };
    arguments[list].as_array()?.iter().take(MOST_TODOS).map(todo).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_becomes_that_of_the_tool_which_does_the_same() {
        let cases = [
            ("Bash", json!({"command": "ls", "description": "List"}), "shell", json!({"command": "ls"})),
            (
                "exec_command",
                json!({"cmd": "ls", "workdir": "/old/a"}),
                "shell",
                json!({"command": "ls", "cwd": "a"}),
            ),
            (
                "shell",
                json!({"command": ["bash", "-lc", "a b"], "workdir": "/old"}),
                "shell",
                json!({"command": "a b"}),
            ),
            ("shell", json!({"command": ["rg", "a b"]}), "shell", json!({"command": "rg 'a b'"})),
            ("Read", json!({"file_path": "/old/a"}), "read_file", json!({"path": "a"})),
            ("Read", json!({"file_path": "/older/a"}), "read_file", json!({"path": "/older/a"})),
            (
                "edit",
                json!({"path": "a", "edits": [{"oldText": "1", "newText": "2"}]}),
                "edit_file",
                json!({"path": "a", "old": "1", "new": "2"}),
            ),
            ("apply_patch", json!("*** Begin Patch"), "apply_patch", json!({"input": "*** Begin Patch"})),
            ("Glob", json!({"pattern": "*"}), "Glob", json!({"pattern": "*"})),
        ];
        for (name, arguments, our_name, our_arguments) in cases {
            let mut call = Call::new(&json!("id"), &json!(name), arguments);
            call.leave_folder(Path::new("/old"));
            assert_eq!((call.name.as_str(), Value::from(call.arguments)), (our_name, our_arguments));
        }
    }
}
