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
