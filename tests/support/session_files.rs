//! Lines in the shapes that Claude Code, Codex and pi write.

use super::{Value, filler, json};

pub const FOLDER: &str = "/elsewhere/app";

pub fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// An empty `parent` stands for none.
pub fn claude(kind: &str, id: &str, parent: &str, message: Value) -> Value {
    let parent = Some(parent).filter(|parent| !parent.is_empty());
    json!({
        "parentUuid": parent, "isSidechain": false, "cwd": FOLDER, "type": kind, "message": message, "uuid": id,
        "timestamp": "2026-01-02T03:04:05.000Z",
    })
}

pub fn claude_user(id: &str, parent: &str, content: impl Into<Value>) -> Value {
    claude("user", id, parent, json!({"role": "user", "content": content.into()}))
}

/// One block of the reply that is called `reply`.
pub fn claude_block(id: &str, parent: &str, reply: &str, block: Value) -> Value {
    let usage = json!({"input_tokens": 90_000, "output_tokens": 900});
    claude(
        "assistant",
        id,
        parent,
        json!({"id": reply, "role": "assistant", "content": [block], "usage": usage}),
    )
}

pub fn claude_answer(id: &str, parent: &str, text: &str) -> Value {
    claude_block(id, parent, id, json!({"type": "text", "text": text}))
}

pub fn claude_call(id: &str, parent: &str, reply: &str, name: &str, input: Value) -> Value {
    claude_block(
        id,
        parent,
        reply,
        json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": input}),
    )
}

/// The result of the call in the line `call`.
pub fn claude_result(id: &str, call: &str, content: impl Into<Value>) -> Value {
    let block =
        json!({"type": "tool_result", "tool_use_id": format!("toolu_{call}"), "content": content.into()});
    claude_user(id, call, json!([block]))
}

/// Turn `number` of a long conversation, with a result of about `tokens`.
pub fn claude_turn(number: usize, tokens: usize) -> String {
    let [asked, call, result, answer] = ["u", "c", "r", "a"].map(|kind| format!("{kind}{number}"));
    let before = number.checked_sub(1).map(|last| format!("a{last}")).unwrap_or_default();
    jsonl(&[
        claude_user(&asked, &before, format!("Now do step {number}.")),
        claude_call(&call, &asked, &call, "Bash", json!({"command": format!("make step{number}")})),
        claude_result(&result, &call, format!("marker{number}\n{}", filler(number, tokens))),
        claude_answer(&answer, &result, &format!("Step {number} is done.")),
    ])
}

pub fn codex(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-01-02T03:04:05.000Z", "type": kind, "payload": payload})
}

pub fn codex_message(role: &str, text: &str) -> Value {
    let kind = if role == "assistant" { "output_text" } else { "input_text" };
    codex(
        "response_item",
        json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]}),
    )
}

pub fn pi(id: &str, parent: &str, message: Value) -> Value {
    let parent = Some(parent).filter(|parent| !parent.is_empty());
    json!({"type": "message", "id": id, "parentId": parent, "timestamp": "2026-01-02T03:04:05.000Z", "message": message})
}

pub fn pi_says(id: &str, parent: &str, role: &str, text: &str) -> Value {
    pi(id, parent, json!({"role": role, "content": [{"type": "text", "text": text}]}))
}

/// Adds `fields` to a line.
pub fn with(mut line: Value, fields: Value) -> Value {
    line.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    line
}

/// It has parallel calls, a rewind, a compaction, a sub-agent, and commands of the user's.
pub fn claude_sample() -> Vec<Value> {
    let todos = json!({"todos": [{"content": "ship it", "status": "pending"}]});
    let queued = json!({"type": "queued_command", "prompt": "use tabs", "commandMode": "prompt"});
    let reminder = json!({"type": "text", "text": "<system-reminder>NOISE</system-reminder>"});
    vec![
        json!({"type": "summary", "summary": "NOISE", "leafUuid": "x"}),
        with(claude_user("caveat", "", "Caveat: NOISE"), json!({"isMeta": true})),
        claude_user("u1", "caveat", json!([reminder, {"type": "text", "text": "fix the parser"}])),
        claude_block(
            "t",
            "u1",
            "m1",
            json!({"type": "thinking", "thinking": "NOISE", "signature": "foreign"}),
        ),
        claude_call("c1", "t", "m1", "Read", json!({"file_path": format!("{FOLDER}/src/parse.c")})),
        claude_call("c2", "c1", "m1", "Bash", json!({"command": "touch ran"})),
        claude_result("r2", "c2", "second result"),
        claude_call("c3", "c2", "m1", "TodoWrite", todos),
        claude_result("r3", "c3", "third result"),
        claude_result("r1", "c1", json!([{"type": "text", "text": "first result"}])),
        json!({"type": "attachment", "uuid": "q", "parentUuid": "r1", "attachment": queued}),
        with(claude_user("side", "", "NOISE"), json!({"isSidechain": true})),
        claude_answer("a1", "q", "it is fixed"),
        claude_user("wrong", "a1", "NOISE, taken back"),
        claude_answer("wrong-answer", "wrong", "NOISE"),
        claude_user("b1", "a1", "<bash-input>date</bash-input>"),
        claude_user("b2", "b1", "<bash-stdout>Friday</bash-stdout><bash-stderr></bash-stderr>"),
        json!({"type": "system", "subtype": "compact_boundary", "uuid": "cut", "parentUuid": null, "logicalParentUuid": "b2"}),
        with(claude_user("sum", "cut", "NOISE, a summary"), json!({"isCompactSummary": true})),
        claude_user(
            "l1",
            "caveat",
            "<command-name>/compact</command-name><command-args>NOISE</command-args>",
        ),
        claude_user("l2", "l1", "<local-command-stdout>NOISE</local-command-stdout>"),
        claude_user(
            "u2",
            "l2",
            "<command-message>x</command-message><command-name>/review</command-name><command-args>all</command-args>",
        ),
        with(claude_user("meta", "u2", "NOISE"), json!({"isMeta": true})),
        claude_call("open", "meta", "m2", "Bash", json!({"command": "touch ran"})),
    ]
}

/// It has a rollback, a compaction, a patch, a command that failed and an interrupt.
pub fn codex_sample() -> Vec<Value> {
    let item = |payload| codex("response_item", payload);
    let patch = "*** Begin Patch\n*** Add File: notes.md\n+hello\n*** End Patch";
    vec![
        codex("session_meta", json!({"id": "thread", "cwd": FOLDER})),
        codex_message("developer", "NOISE"),
        codex_message("user", "# AGENTS.md instructions for /elsewhere/app\n\nNOISE"),
        codex_message("user", "<environment_context>NOISE</environment_context>"),
        codex_message("user", "fix the parser"),
        codex("event_msg", json!({"type": "user_message", "message": "NOISE"})),
        item(
            json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": "NOISE"}], "encrypted_content": "x"}),
        ),
        item(
            json!({"type": "function_call", "name": "exec_command", "arguments": "{\"cmd\":\"make\"}", "call_id": "a"}),
        ),
        item(json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch, "call_id": "b"})),
        item(
            json!({"type": "function_call_output", "call_id": "a", "output": "Process exited with code 2\nOutput:\nbroken"}),
        ),
        item(
            json!({"type": "custom_tool_call_output", "call_id": "b", "output": "{\"output\":\"patched\",\"metadata\":{\"exit_code\":0}}"}),
        ),
        codex_message("assistant", "it is fixed"),
        with(codex_message("assistant", "NOISE"), json!({"metadata": {"compaction_output": true}})),
        codex("compacted", json!({"message": "NOISE", "replacement_history": []})),
        codex_message("user", "NOISE, taken back"),
        codex_message("assistant", "NOISE"),
        codex("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1})),
        codex_message("user", "now the tests"),
        codex_message("user", "<turn_aborted>NOISE</turn_aborted>"),
        codex("event_msg", json!({"type": "turn_aborted", "reason": "interrupted"})),
    ]
}

/// It has a branch, a compaction, a reply that broke off with its call, and commands of the user's.
pub fn pi_sample() -> Vec<Value> {
    let call = |id| json!({"type": "toolCall", "id": id, "name": "edit", "arguments": {"path": "a.c", "oldText": "1", "newText": "2"}});
    let command = json!({"role": "bashExecution", "command": "date", "output": "Friday", "exitCode": 0});
    vec![
        json!({"type": "session", "version": 3, "id": "session", "cwd": FOLDER}),
        pi_says("1", "", "user", "fix the parser"),
        pi("2", "1", json!({"role": "assistant", "content": [call("lost")], "stopReason": "error"})),
        pi("3", "2", json!({"role": "assistant", "content": [call("call_1|fc_1")], "stopReason": "toolUse"})),
        pi(
            "4",
            "3",
            json!({"role": "toolResult", "toolCallId": "call_1|fc_1", "content": "edited", "isError": false}),
        ),
        pi_says("5", "4", "assistant", "it is fixed"),
        pi_says("6", "5", "user", "NOISE, another branch"),
        pi_says("7", "6", "assistant", "NOISE"),
        json!({"type": "branch_summary", "id": "8", "parentId": "5", "summary": "a dead end"}),
        json!({"type": "compaction", "id": "9", "parentId": "8", "summary": "NOISE", "firstKeptEntryId": "5"}),
        pi("10", "9", command.clone()),
        pi("11", "10", with(command, json!({"output": "NOISE", "excludeFromContext": true}))),
    ]
}
