//! Takes the arguments that models have learned from other agents' tools, and gives them snaga's names and units.

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use crate::record::ToolName;

type Arguments = Map<String, Value>;

/// Returns pairs of another agent's name for an argument and snaga's.
pub fn synonyms(tool: ToolName) -> &'static [(&'static str, &'static str)] {
    match tool {
        ToolName::Shell => &[
            ("dangerouslyDisableSandbox", "unconfined"),
            ("run_in_background", "background"),
            ("workdir", "cwd"),
        ],
        ToolName::ReadFile | ToolName::WriteFile => &[("file_path", "path")],
        ToolName::EditFile => {
            &[("file_path", "path"), ("old_string", "old"), ("new_string", "new"), ("replace_all", "all")]
        }
        ToolName::ApplyPatch => &[("patch", "input")],
        ToolName::Grep => &[("-C", "context")],
        ToolName::Skill => &[("skill", "name")],
        ToolName::Todo => &[("todos", "list")],
        _ => &[],
    }
}

/// Returns the arguments that change nothing in what a call does here.
fn remarks(tool: ToolName) -> &'static [&'static str] {
    match tool {
        ToolName::Shell => &["description"],
        ToolName::ReadFile => &["allow_large"],
        ToolName::Grep => &["-n"],
        ToolName::WebFetch => &["prompt"],
        _ => &[],
    }
}

pub fn translate(tool: ToolName, arguments: &mut Arguments) -> Result<()> {
    arguments.retain(|_, value| !value.is_null());
    match tool {
        ToolName::Shell | ToolName::Job => convert_timeout(arguments),
        ToolName::Todo => convert_todos(arguments),
        _ => {}
    }
    arguments.retain(|name, _| !remarks(tool).contains(&name.as_str()));
    for (theirs, ours) in synonyms(tool) {
        let Some(value) = arguments.shift_remove(*theirs) else { continue };
        let kept = arguments.entry(*ours).or_insert_with(|| value.clone());
        ensure!(*kept == value, "`{theirs}` is another name for `{ours}`, and the two differ");
    }
    Ok(())
}

/// Claude Code's `timeout` has the same name and counts milliseconds, so only its value can tell which is meant.
fn convert_timeout(arguments: &mut Arguments) {
    const SECONDS_IN_A_DAY: f64 = 86_400.0;
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let is_in_milliseconds = |timeout: &f64| *timeout % 1000.0 == 0.0 || *timeout > SECONDS_IN_A_DAY;
    let milliseconds = match arguments.get("timeout") {
        Some(timeout) => number(timeout).filter(is_in_milliseconds),
        None => arguments.shift_remove("timeout_ms").as_ref().and_then(number),
    };
    if let Some(milliseconds) = milliseconds {
        arguments.insert("timeout".into(), (milliseconds / 1000.0).into());
    }
}

fn convert_todos(arguments: &mut Arguments) {
    let line = |todo: &Value| {
        let mark = if todo["status"] == "completed" { 'x' } else { ' ' };
        Some(format!("- [{mark}] {}\n", todo["content"].as_str()?.replace('\n', " ")))
    };
    if let Some(todos) = arguments.get_mut("todos")
        && let Some(list) =
            todos.as_array().and_then(|todos| todos.iter().map(line).collect::<Option<String>>())
    {
        *todos = list.into();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn translated(tool: ToolName, arguments: Value) -> Result<Value> {
        let mut arguments = arguments.as_object().unwrap().clone();
        translate(tool, &mut arguments).map(|()| arguments.into())
    }

    #[test]
    fn a_timeout_comes_out_in_seconds() {
        let cases = [
            (json!({"timeout": 120}), 120.0),
            (json!({"timeout": 3600}), 3600.0),
            (json!({"timeout": 86_400}), 86_400.0),
            (json!({"timeout": 2000}), 2.0),
            (json!({"timeout": "120000"}), 120.0),
            (json!({"timeout": 90_500}), 90.5),
            (json!({"timeout_ms": 500}), 0.5),
        ];
        for (given, seconds) in cases {
            assert_eq!(translated(ToolName::Shell, given.clone()).unwrap()["timeout"], seconds, "{given}");
        }
    }

    #[test]
    fn only_a_completed_todo_is_ticked() {
        let todos =
            json!([{"content": "a", "status": "completed"}, {"content": "b", "status": "in_progress"}]);
        let list = translated(ToolName::Todo, json!({"todos": todos})).unwrap();
        assert_eq!(list, json!({"list": "- [x] a\n- [ ] b\n"}));
    }

    #[test]
    fn two_names_for_one_argument_must_agree() {
        let both = |other| translated(ToolName::ReadFile, json!({"path": "a", "file_path": other}));
        assert_eq!(both(json!("a")).unwrap(), json!({"path": "a"}));
        assert_eq!(both(Value::Null).unwrap(), json!({"path": "a"}));
        assert!(both(json!("b")).is_err());
    }
}
