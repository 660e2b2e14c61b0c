//! JSON-RPC, one message to a line.

use std::fmt::Display;
use std::io::Write;

use agent_client_protocol_schema::v1 as acp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use snaga_shared::{NO_MODEL, SessionId};

/// A request, a notification (without `id`) or a response (without `method`).
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct EditorMessage {
    pub id: Option<acp::RequestId>,
    pub method: Option<String>,
    pub params: Value,
    pub result: Value,
}

/// Answers one request. For a notification, which has no id, it sends nothing.
#[derive(Clone)]
pub struct Responder(pub Option<acp::RequestId>);

impl Responder {
    pub fn respond(self, result: impl Serialize) {
        self.finish(Ok(result));
    }

    pub fn refuse(self, error: acp::Error) {
        self.finish::<()>(Err(error));
    }

    /// Refuses a request that was valid, and that the broker could not carry out.
    pub fn fail(self, cause: &impl Display) {
        let cause = format!("{cause:#}");
        // This code has the editor offer the ways to log in.
        let code = if cause.starts_with(NO_MODEL) {
            acp::ErrorCode::AuthRequired
        } else {
            acp::ErrorCode::InternalError
        };
        self.refuse(error(code, cause));
    }

    fn finish<T: Serialize>(self, outcome: Result<T, acp::Error>) {
        if let Some(id) = self.0 {
            send(acp::Response::new(id, outcome));
        }
    }
}

/// Writes one message. It blocks while the editor does not read, so nothing piles up here.
pub fn send(message: impl Serialize) {
    if let Ok(line) = serde_json::to_string(&acp::JsonRpcMessage::wrap(message)) {
        // An editor that has gone has closed standard input too, which ends this process.
        let _ = writeln!(std::io::stdout(), "{line}");
    }
}

pub fn error(code: acp::ErrorCode, cause: impl Display) -> acp::Error {
    acp::Error::new(code.into(), format!("{cause:#}"))
}

pub fn parse<T: DeserializeOwned>(params: Value) -> Result<T, acp::Error> {
    serde_json::from_value(params).map_err(|cause| error(acp::ErrorCode::InvalidParams, cause))
}

pub fn session_id(id: &acp::SessionId) -> Result<SessionId, acp::Error> {
    match id.0.parse() {
        Ok(number) => Ok(SessionId(number)),
        Err(_) => Err(error(acp::ErrorCode::InvalidParams, "that is not a session's id")),
    }
}
