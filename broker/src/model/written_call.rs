//! Finds a call that a model has written into its text, as happens when a server cannot parse it.
//!
//! Such a call is never run, since the text may only quote one from a file or a page.

use serde_json::Value;

use super::ToolSpec;

/// The families of models begin a call with these.
const MARKERS: &[&str] = &[
    "<tool_call",
    "<tool_use",
    "<function=",
    "<function_call",
    "<invoke name=",
    "<minimax:tool_call",
    "<seed:tool_call",
    "<|tool_call",
    "<|python_tag|>",
    "<｜tool▁call",
    "<｜DSML｜",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "to=functions.",
];

/// The name of a tool follows its marker within this many bytes.
const NAME_DISTANCE: usize = 80;

/// So many of the last places where JSON could begin are tried.
const JSON_STARTS_TRIED: usize = 16;

pub fn holds_a_call(text: &str, tools: &[ToolSpec]) -> bool {
    if tools.is_empty() {
        return false;
    }
    // What stands in a fence is an example, unless the reply ends with it.
    let pieces: Vec<_> = text.trim_end().trim_end_matches("```").split("```").collect();
    let last = pieces.last().copied().unwrap_or_default();
    let mut prose = pieces.iter().step_by(2).flat_map(|piece| piece.split('`').step_by(2));
    prose.any(|prose| has_marked_call(prose, tools)) || ends_in_a_call(last, tools)
}

fn has_marked_call(text: &str, tools: &[ToolSpec]) -> bool {
    let begins_a_call = |(at, _): (usize, &str)| {
        let (before, call) = text.split_at(at);
        let is_own_line = before.is_empty() || before.trim_end_matches(' ').ends_with('\n');
        is_own_line || names_a_tool(crate::text::head(call, NAME_DISTANCE), tools)
    };
    MARKERS.iter().any(|marker| text.match_indices(marker).any(begins_a_call))
}

fn names_a_tool(text: &str, tools: &[ToolSpec]) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| is_tool(word, tools))
}

fn is_tool(name: &str, tools: &[ToolSpec]) -> bool {
    tools.iter().any(|tool| tool.name == name)
}

/// `text` is the last piece of a reply, in a fence or not.
fn ends_in_a_call(text: &str, tools: &[ToolSpec]) -> bool {
    let (language, fenced) = text.split_once('\n').unwrap_or_default();
    let is_marked = MARKERS.iter().any(|marker| fenced.trim_start().starts_with(marker));
    let is_element = |tool: &ToolSpec| text.trim_end().ends_with(&format!("</{}>", tool.name));
    ["tool_code", "tool_call"].contains(&language.trim())
        || (is_marked && names_a_tool(fenced, tools))
        || tools.iter().any(is_element)
        || ends_in_json_call(text, tools)
}

fn ends_in_json_call(text: &str, tools: &[ToolSpec]) -> bool {
    let is_call = |call: &Value| {
        let call = call.get("function").filter(|function| function.is_object()).unwrap_or(call);
        let name = ["name", "tool", "function"].iter().find_map(|field| call[field].as_str());
        let has_arguments = ["arguments", "parameters", "input", "args"].iter().any(|it| !call[it].is_null());
        // The definition of a tool has a name and parameters too.
        has_arguments && call["description"].is_null() && name.is_some_and(|name| is_tool(name, tools))
    };
    let line_starts = text.rmatch_indices('\n').map(|(at, _)| at + 1).chain([0]);
    let starts = line_starts.filter(|&at| text[at..].starts_with(['{', '['])).take(JSON_STARTS_TRIED);
    let mut values = starts.chain(text.find('{')).filter_map(|at| serde_json::from_str(&text[at..]).ok());
    values.any(|value: Value| is_call(value.get(0).unwrap_or(&value)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn a_call_is_told_from_talk_about_one() {
        let tools = [ToolSpec { name: "shell".into(), description: String::new(), parameters: Value::Null }];
        let calls = [
            "<tool_call>\n<function=shell>\n<parameter=command>ls</parameter>\n</function>\n</tool_call>",
            "Let me look. <tool_call>{\"name\": \"shell\", \"arguments\": {}}</tool_call>",
            "I will run it.\n<function_calls>\n<invoke name=\"bash\">",
            "[TOOL_CALLS]shell[ARGS]{\"command\": \"ls\"}",
            "<｜DSML｜function_calls>",
            "<|channel|>commentary to=functions.shell <|message|>{}",
            "{\"name\": \"shell\", \"parameters\": {\"command\": \"ls\"}}",
            "Next: {\"name\": \"shell\", \"arguments\": {\"command\": \"ls\"}}",
            "Next:\n```json\n[{\n  \"name\": \"shell\",\n  \"arguments\": {}\n}]\n```\n",
            "```xml\n<tool_call>{\"name\": \"shell\"}</tool_call>\n```",
            "```tool_code\nprint(default_api.shell())\n```",
            "<shell>\n<command>ls</command>\n</shell>",
        ];
        let talk = [
            "Done. The parser now takes `<tool_call>` for the shell.",
            "Qwen wraps each call in <tool_call> tags.",
            "It looks like this:\n```\n<tool_call>{\"name\": \"shell\"}</tool_call>\n```\nThat is all.",
            "{\"name\": \"weather\", \"arguments\": {}}",
            "{\"name\": \"shell\", \"description\": \"Runs it\", \"parameters\": {}}",
            "Run this:\n```shell\nls\n```",
            "",
        ];
        for text in calls {
            assert!(holds_a_call(text, &tools) && !holds_a_call(text, &[]), "{text}");
        }
        for text in talk {
            assert!(!holds_a_call(text, &tools), "{text}");
        }
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn a_call_is_found_whatever_follows_it(
            rest in junk::text("<tool_call>¦<｜DSML｜¦```¦`¦\n¦ ¦{¦}¦[¦]¦\"name\":¦\"function\":¦\"shell\"¦</shell>¦,¦한"),
        ) {
            let tools = [ToolSpec { name: "shell".into(), description: String::new(), parameters: Value::Null }];
            let is_found = holds_a_call(&format!("<tool_call>{rest}"), &tools);
            prop_assert!(is_found);
            let has_a_sign = rest.contains("shell") || MARKERS.iter().any(|marker| rest.contains(marker));
            prop_assert!(!holds_a_call(&rest, &tools) || has_a_sign);
        }
    }
}
