//! Tells the three kinds of file apart, and reads a line of any.

use serde_json::Value;
use snaga_shared::OtherAgent;

use super::claude::{self, ClaudeReader};
use super::codex;
use super::item::Line;
use super::pi::{self, PiReader};

/// Returns the agent that has written a line, if the line shows it.
pub fn writer_of(line: &Value) -> Option<OtherAgent> {
    let claude = claude::recognises(line).then_some(OtherAgent::Claude);
    let codex = codex::recognises(line).then_some(OtherAgent::Codex);
    let pi = pi::recognises(line).then_some(OtherAgent::Pi);
    claude.or(codex).or(pi)
}

/// One pass through a file needs one of these.
pub enum LineReader {
    Claude(ClaudeReader),
    Codex,
    Pi(PiReader),
}

impl LineReader {
    pub fn of(agent: OtherAgent) -> Self {
        match agent {
            OtherAgent::Claude => Self::Claude(ClaudeReader::default()),
            OtherAgent::Codex => Self::Codex,
            OtherAgent::Pi => Self::Pi(PiReader::default()),
        }
    }

    /// Returns `None` if the line lacks what one of its kind must have. One of an unknown kind says nothing.
    pub fn read(&mut self, line: &Value) -> Option<Line> {
        match self {
            Self::Claude(reader) => reader.read(line),
            Self::Codex => codex::read(line),
            Self::Pi(reader) => reader.read(line),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::import::item::Item;
    use crate::junk;

    const NAMES: &str = "type¦role¦content¦message¦payload¦text¦id¦uuid¦parentUuid¦parentId¦name¦input¦arguments¦output¦\
        call_id¦tool_use_id¦summary¦num_turns¦command¦edits¦isMeta¦isSidechain";

    const TEXTS: &str = "user¦assistant¦message¦text¦thinking¦tool_use¦tool_result¦toolCall¦toolResult¦function_call¦\
        function_call_output¦thread_rolled_back¦Bash¦Edit¦<command-name>¦</command-name>¦<bash-input>¦</bash-input>¦\
        <user_shell_command>¦</user_shell_command>¦<system-reminder>¦</system-reminder>¦Exit code: ¦한";

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn a_damaged_line_costs_no_later_message(
            kind in "user|assistant|system|message|response_item|event_msg|compacted|compaction",
            role in "user|assistant|toolResult",
            mut line in junk::object(NAMES, TEXTS),
            block in junk::object(NAMES, TEXTS),
            text in junk::text(TEXTS),
        ) {
            let message = |role: &str, content| json!({"type": "message", "role": role, "content": content});
            line["type"] = kind.into();
            line["message"] = message(&role, json!([{"type": "text", "text": text}, block]));
            line["payload"] = line["message"].clone();
            let hello = message("user", json!([{"type": "text", "text": "hello"}]));
            let later = [
                (OtherAgent::Claude, json!({"type": "user", "uuid": "later", "message": hello})),
                (OtherAgent::Codex, json!({"type": "response_item", "payload": hello})),
                (OtherAgent::Pi, json!({"type": "message", "id": "later", "message": hello})),
            ];
            for (agent, later) in later {
                let mut reader = LineReader::of(agent);
                reader.read(&line);
                prop_assert!(reader.read(&later).unwrap().items.iter().any(Item::is_message));
            }
        }
    }
}
