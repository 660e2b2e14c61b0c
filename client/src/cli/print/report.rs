//! What a one-shot prints at its end.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use snaga_shared::{Spending, Usage};

use super::ending::{Ending, Status};
use super::schema::StructuredOutput;
use super::stream;
use crate::cli::stdio;
use crate::cli::turn::{RefusedCall, TurnReport};

pub struct Report {
    pub session_name: Option<String>,
    pub ending: Ending,
    pub turn: TurnReport,
    pub spent: Spending,
    pub took: Duration,
    pub has_schema: bool,
    pub structured: Option<StructuredOutput>,
}

impl Report {
    /// With a schema, it prints JSON that fits or nothing.
    pub fn print_text(&self) -> Result<()> {
        match &self.structured {
            Some(output) => stdio::say(&stdio::safe_json(&output.json)),
            None if self.has_schema || self.turn.text.is_empty() => Ok(()),
            None => stdio::say(&self.turn.text),
        }
    }

    /// Returns what `--json` prints.
    pub fn in_own_shape(&self) -> Value {
        self.with_structured_output(json!({
            "session": self.session_name,
            "status": self.ending.status,
            "text": self.turn.text,
            "usage": self.spent,
            "files_changed": self.turn.files_changed,
            "refused": self.turn.refused,
            "error": self.ending.error,
        }))
    }

    /// Returns Claude Code's `result` message, with the fields of snaga's own that it has no like for.
    pub fn as_result_message(&self) -> Value {
        let subtype = match self.ending.status {
            // There a refusal is no error, and shows only among the denials.
            Status::Done | Status::Refused => "success",
            Status::Misfit => "error_max_structured_output_retries",
            Status::Failed | Status::Waiting | Status::Interrupted | Status::Timeout => {
                "error_during_execution"
            }
        };
        let is_error = subtype != "success";
        let denial = |call: &RefusedCall| json!({"tool_name": call.tool, "tool_use_id": stream::call_id(call.id), "tool_input": call.arguments});
        let Spending { input, cached, cache_written, output, cost, .. } = self.spent;
        let milliseconds = self.took.as_millis() as u64;
        self.with_structured_output(json!({
            "type": "result",
            "subtype": subtype,
            "is_error": is_error,
            "result": self.turn.text,
            "session_id": self.session_name,
            "num_turns": self.turn.replies,
            "duration_ms": milliseconds,
            "total_cost_usd": cost,
            "usage": stream::tokens(Usage { input, cached, cache_written, output, ..Usage::default() }),
            "permission_denials": self.turn.refused.iter().map(denial).collect::<Vec<_>>(),
            "errors": Vec::from_iter(self.ending.error.as_ref().filter(|_| is_error)),
            "status": self.ending.status,
            "files_changed": self.turn.files_changed,
            "refused": self.turn.refused,
        }))
    }

    fn with_structured_output(&self, mut report: Value) -> Value {
        if self.has_schema {
            report["structured_output"] = self.structured.as_ref().map_or(Value::Null, |it| it.value.clone());
        }
        report
    }
}
