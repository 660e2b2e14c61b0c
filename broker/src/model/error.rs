//! What went wrong with a model request, and what could help.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::text;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub remedy: Remedy,
    pub message: String,
    /// The server itself said that it is busy or down.
    pub is_outage: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// The same request may work later, at the server's word if it gave one.
    Retry(Option<Duration>),
    /// The request is too large for the model's window.
    Shrink,
    None,
}

const OVERFLOW_SIGNS: [&str; 10] = [
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "maximum context length",
    "exceeds the context window",
    "exceeds the available context size",
    "prompt is too long",
    "longer than the context length",
    "input length exceeds the context length",
    "input token count",
];

/// Waiting does not help with these, whatever status they come under.
const FINAL_SIGNS: [&str; 6] = [
    "spend_limit_reached",
    "insufficient_quota",
    "authentication_error",
    "permission_error",
    "invalid_request_error",
    "failed to parse tool call arguments",
];

impl ModelError {
    pub fn passing(message: impl Into<String>) -> Self {
        Self { remedy: Remedy::Retry(None), message: message.into(), is_outage: false }
    }

    pub fn lasting(message: impl Into<String>) -> Self {
        Self { remedy: Remedy::None, message: message.into(), is_outage: false }
    }

    /// Returns the model's window, if the message names it.
    pub fn window(&self) -> Option<u64> {
        let before_the_number =
            ["maximum context length is ", "tokens > ", "available context size (", "tokens allowed ("];
        let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        before_the_number.iter().find_map(|words| number(self.message.split_once(words)?.1))
    }

    /// Returns whether the server refused the request because it asked a model to think that cannot.
    pub fn refuses_thinking(&self) -> bool {
        let message = self.message.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
        self.remedy == Remedy::None
            && says(&["thinking", "reasoning"])
            && says(&["not support", "unsupported", "unrecognized", "unknown"])
    }

    pub(super) fn cut_short() -> Self {
        Self::passing("the stream ended before the reply did")
    }

    pub(super) fn unreadable(data: &str, cause: &serde_json::Error) -> Self {
        Self::passing(format!("the stream held something unreadable ({cause}): {}", text::preview(data, 200)))
    }

    pub(super) fn from_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let named = remedy_named_in(body);
        // A 429 about tokens per minute can read like an overflow.
        let is_overflow = status == StatusCode::PAYLOAD_TOO_LARGE
            || (named == Some(Remedy::Shrink) && status != StatusCode::TOO_MANY_REQUESTS);
        let may_pass = match header(headers, "x-should-retry") {
            Some("true") => true,
            Some("false") => false,
            _ => named != Some(Remedy::None) && is_passing(status),
        };
        let remedy = if is_overflow {
            Remedy::Shrink
        } else if may_pass {
            Remedy::Retry(retry_after(headers))
        } else {
            Remedy::None
        };
        Self {
            remedy,
            message: format!("the server answered {status}: {}", explanation(body)),
            is_outage: is_passing(status),
        }
    }

    /// Reads an error that arrived under HTTP 200.
    pub(super) fn from_stream(data: &str) -> Self {
        let code = serde_json::from_str::<Value>(data).ok().and_then(|event| event["error"]["code"].as_u64());
        let status = code.and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let by_status = if status.is_none_or(is_passing) { Remedy::Retry(None) } else { Remedy::None };
        let message = format!("the server reported an error: {}", explanation(data));
        Self { remedy: remedy_named_in(data).unwrap_or(by_status), message, is_outage: true }
    }
}

fn is_passing(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429)
}

fn remedy_named_in(body: &str) -> Option<Remedy> {
    let body = body.to_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| body.contains(sign));
    if shows(&OVERFLOW_SIGNS) {
        return Some(Remedy::Shrink);
    }
    shows(&FINAL_SIGNS).then_some(Remedy::None)
}

/// Returns the part of an error's body that is meant for people.
fn explanation(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    // A proxy or a wrong URL answers with a web page.
    let title = || Some(body.split_once("<title>")?.1.split_once("</title>")?.0);
    let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail"];
    let message = places.iter().find_map(|place| json.pointer(place)?.as_str());
    text::preview(message.or_else(title).unwrap_or(body), 600)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? / per_second).ok()
    };
    let date = || {
        httpdate::parse_http_date(header(headers, "retry-after")?)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(date)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remedy(status: u16, headers: &[(&'static str, &str)], body: &str) -> Remedy {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        ModelError::from_response(StatusCode::from_u16(status).unwrap(), &headers, body).remedy
    }

    #[test]
    fn a_response_is_classed_by_what_would_help() {
        let after = |millis| Remedy::Retry(Some(Duration::from_millis(millis)));
        assert_eq!(remedy(529, &[], ""), Remedy::Retry(None));
        assert_eq!(remedy(429, &[("retry-after", "1.5")], ""), after(1500));
        assert_eq!(remedy(429, &[("retry-after", "9"), ("retry-after-ms", "20")], ""), after(20));
        assert_eq!(remedy(429, &[("retry-after", "-1")], ""), Remedy::Retry(None));
        assert_eq!(remedy(429, &[], r#"{"error":{"code":"insufficient_quota"}}"#), Remedy::None);
        assert_eq!(remedy(500, &[("x-should-retry", "false")], ""), Remedy::None);
        assert_eq!(remedy(400, &[("x-should-retry", "true")], ""), Remedy::Retry(None));
        assert_eq!(remedy(401, &[], ""), Remedy::None);
        let overflow = r#"{"error":{"type":"invalid_request_error","message":"prompt is too long: 9 > 8"}}"#;
        assert_eq!(remedy(400, &[], overflow), Remedy::Shrink);
    }

    #[test]
    fn an_error_inside_a_stream_is_classed_too() {
        let remedy = |data| ModelError::from_stream(data).remedy;
        assert_eq!(remedy(r#"{"type":"error","error":{"type":"overloaded_error"}}"#), Remedy::Retry(None));
        assert_eq!(remedy(r#"{"error":{"code":402,"message":"no credit"}}"#), Remedy::None);
        assert_eq!(remedy(r#"{"error":{"code":"context_length_exceeded"}}"#), Remedy::Shrink);
    }
}
