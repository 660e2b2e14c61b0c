//! JSON-RPC, one message to a line.

use std::io::Write;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

pub mod code {
    pub const PARSE: i32 = -32700;
    pub const NO_METHOD: i32 = -32601;
    pub const PARAMS: i32 = -32602;
    pub const INTERNAL: i32 = -32603;
}

/// A request, a notification (without `id`) or an answer (without `method`).
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Incoming {
    pub id: Option<Value>,
    pub method: Option<String>,
    pub params: Value,
    pub result: Value,
}

/// It blocks while the editor does not read, so nothing piles up here; the broker holds the rest.
pub fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    // An editor that has gone has closed standard input too.
    let _ = writeln!(std::io::stdout(), "{message}");
}

pub fn answer(id: &Value, answer: &Result<Value>) {
    match answer {
        Ok(result) => send(json!({"id": id, "result": result})),
        Err(error) => refuse(id, code::INTERNAL, &format!("{error:#}")),
    }
}

pub fn refuse(id: &Value, code: i32, message: &str) {
    send(json!({"id": id, "error": {"code": code, "message": message}}));
}
