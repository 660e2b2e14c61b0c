//! What has been taken back, and what can be.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use snaga_shared::{Seq, Todo};

use crate::record::{Digest, Span, ToolResult, UndoRecord};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UndoHistory {
    pub open_span: Option<OpenSpan>,
    /// The records that `/undo` has taken out of the conversation.
    gaps: Vec<Range<Seq>>,
    /// One for each of the last few gaps, which no message has followed yet.
    redos: Vec<Redo>,
}

/// The start of the changes that are under way.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenSpan {
    /// The snapshot of the workspace before them.
    pub before: Digest,
    /// The ignored files that the snapshot holds all the same.
    pub also: Vec<String>,
}

/// What it takes to reverse an undo.
#[derive(Clone, Serialize, Deserialize)]
pub struct Redo {
    pub epoch: Option<Seq>,
    pub span: Option<Span>,
    pub todos: Vec<Todo>,
}

impl UndoHistory {
    pub fn covers(&self, seq: Seq) -> bool {
        self.gaps.iter().any(|gap| gap.contains(&seq))
    }

    pub fn next_redo(&self) -> Option<&Redo> {
        self.redos.last()
    }

    pub(super) fn fold(&mut self, _seq: Seq, record: &UndoRecord) {
        match *record {}
    }

    pub(super) fn note_result(&mut self, _result: &ToolResult) {}

    pub(super) fn begin_span(&mut self, before: &Digest, also: &[String]) {
        self.open_span = Some(OpenSpan { before: before.clone(), also: also.to_vec() });
    }

    pub(super) fn end_span(&mut self) {
        self.open_span = None;
    }

    /// `epoch` and `todos` are those from just before the undo.
    pub(super) fn undo(&mut self, gap: &Range<Seq>, span: Option<&Span>, epoch: Option<Seq>, todos: &[Todo]) {
        self.gaps.push(gap.clone());
        self.redos.push(Redo { epoch, span: span.cloned(), todos: todos.to_vec() });
    }

    pub(super) fn redo(&mut self) {
        self.gaps.pop();
        self.redos.pop();
    }

    pub(super) fn note_message(&mut self) {
        self.redos.clear();
    }

    pub(super) fn leave_folder(&mut self) {
        self.redos.clear();
    }

    pub(super) fn start_anew(&mut self) {
        self.open_span = None;
        self.redos.clear();
    }
}
