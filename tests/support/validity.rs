//! What the real APIs refuse. Every request of every test passes through here.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Api, Request, Value};

fn require(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_portable(name: &Value) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    name.as_str().is_some_and(|name| (1..=64).contains(&name.len()) && name.chars().all(is_allowed))
}

pub fn check(request: &Request) -> Result<(), String> {
    require(request.headers.contains_key("x-snaga-purpose"), "no purpose")?;
    require(
        request.messages().last().is_some_and(|last| last["role"] != "assistant"),
        "it ends with a prefill",
    )?;
    match request.api().unwrap() {
        Api::Chat | Api::Ollama => check_chat(request),
        Api::Responses => check_responses(request),
        Api::Anthropic => check_anthropic(request),
    }
}

#[derive(Default)]
struct Calls<'a> {
    open: Vec<&'a Value>,
    seen: HashSet<&'a Value>,
}

impl<'a> Calls<'a> {
    fn open(&mut self, id: &'a Value, name: &Value, arguments: &Value) -> Result<(), String> {
        self.open.push(id);
        require(is_portable(id) && is_portable(name), "a call's id or name is not portable")?;
        require(arguments.is_object(), "a call's arguments are not an object")?;
        require(self.seen.insert(id), "a call's id is used twice")
    }

    fn answer(&mut self, id: &Value) -> Result<(), String> {
        require(self.open.extract_if(.., |open| *open == id).count() == 1, "a result has no call")
    }

    fn require_answered(&self) -> Result<(), String> {
        require(self.open.is_empty(), "a call has no result")
    }
}

fn check_chat(request: &Request) -> Result<(), String> {
    let mut calls = Calls::default();
    for message in request.messages() {
        if message["role"] == "tool" {
            calls.answer(&message["tool_call_id"])?;
            continue;
        }
        calls.require_answered()?;
        require(message["content"] != "" || message["tool_calls"].is_array(), "a message is empty")?;
        let thought =
            message["reasoning_content"].as_str().or(message["thinking"].as_str()).unwrap_or_default();
        let thinker = thought.strip_prefix("a thought of ");
        require(
            thinker.is_none_or(|thinker| request.body["model"] == thinker),
            "thinking is another model's",
        )?;
        for call in items(&message["tool_calls"]) {
            let arguments = &call["function"]["arguments"];
            let arguments =
                if request.api() == Some(Api::Ollama) { arguments.clone() } else { parsed(arguments) };
            calls.open(&call["id"], &call["function"]["name"], &arguments)?;
        }
    }
    calls.require_answered()
}

fn parsed(arguments: &Value) -> Value {
    serde_json::from_str(arguments.as_str().unwrap()).unwrap_or_default()
}

fn check_responses(request: &Request) -> Result<(), String> {
    require(request.body["store"] == false, "it would be stored")?;
    let mut calls = Calls::default();
    for (index, item) in request.messages().iter().enumerate() {
        match item["type"].as_str().unwrap_or("message") {
            "function_call" => calls.open(&item["call_id"], &item["name"], &parsed(&item["arguments"]))?,
            "function_call_output" => calls.answer(&item["call_id"])?,
            "reasoning" => {
                let expected = encrypted(request, item["summary"][0]["text"].as_str().unwrap());
                require(item["encrypted_content"] == expected, "reasoning cannot be decrypted")?;
                let is_followed =
                    request.messages().get(index + 1).is_some_and(|next| next["id"].is_string());
                require(is_followed, "reasoning comes without its following item")?;
            }
            _ if item["role"] == "user" => calls.require_answered()?,
            _ => {}
        }
        require(item["content"] != "", "a message is empty")?;
    }
    calls.require_answered()
}

pub fn encrypted(request: &Request, thought: &str) -> String {
    format!("{thought}, sealed for {}", request.body["model"])
}

fn check_anthropic(request: &Request) -> Result<(), String> {
    require(request.body["max_tokens"].is_u64(), "no max_tokens")?;
    require(
        request.body.to_string().matches("\"cache_control\":").count() <= 4,
        "more than four cache markers",
    )?;
    if let Some(budget) = request.body["thinking"]["budget_tokens"].as_u64() {
        require(
            (1024..request.body["max_tokens"].as_u64().unwrap()).contains(&budget),
            "a wrong thinking budget",
        )?;
    }
    let mut calls = Calls::default();
    for (index, message) in request.messages().iter().enumerate() {
        require(message["role"] == ["user", "assistant"][index % 2], "roles do not alternate")?;
        require(!items(&message["content"]).is_empty(), "a message is empty")?;
        for block in items(&message["content"]) {
            match block["type"].as_str().unwrap() {
                "tool_result" => calls.answer(&block["tool_use_id"])?,
                "tool_use" => calls.open(&block["id"], &block["name"], &block["input"])?,
                "reasoning" => return Err("a block of another API".into()),
                "thinking" => {
                    let expected = signature(request, index, block["thinking"].as_str().unwrap());
                    require(block["signature"] == expected, "thinking is bound to a different conversation")?;
                }
                _ if message["role"] == "user" => calls.require_answered()?,
                _ => {}
            }
            require(
                block["text"].as_str().is_none_or(|text| !text.trim().is_empty()),
                "a text block is blank",
            )?;
        }
        if message["role"] == "user" {
            calls.require_answered()?;
        }
    }
    Ok(())
}

/// Like Anthropic's, it covers the model, the system prompt, the tools and every earlier message.
pub fn signature(request: &Request, messages_before: usize, thought: &str) -> String {
    let Request { body, .. } = request;
    let covered = serde_json::json!([
        body["model"],
        body["system"],
        body["tools"],
        request.messages()[..messages_before],
        thought
    ]);
    let mut hasher = DefaultHasher::new();
    covered.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "").hash(&mut hasher);
    format!("sig{:x}", hasher.finish())
}
