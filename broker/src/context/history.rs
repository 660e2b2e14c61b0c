//! What a compaction is planned from.

use std::collections::HashMap;

use snaga_shared::{Seq, Todo};

use crate::record::{Entry, Record, ToolCall, ToolResult};

#[derive(Default)]
pub struct History {
    /// In order: every record of the context and of some way before it, and before those what people
    /// said, as far as it could be kept.
    pub entries: Vec<Entry>,
    /// The files that tools have used, latest first, and whether each was changed.
    pub files: Vec<(String, bool)>,
    /// The present text of the files that [`super::paths_wanted`] names, where they could be read.
    pub texts: HashMap<String, String>,
    pub todos: Vec<Todo>,
}

/// A call with its result.
#[derive(Clone, Copy)]
pub(super) struct Exchange<'a> {
    pub call: &'a ToolCall,
    pub result: &'a ToolResult,
}

impl History {
    /// The record that will come next.
    pub fn end(&self) -> Seq {
        self.entries.last().map_or(Seq(1), |last| last.seq.next())
    }

    /// Oldest first.
    pub(super) fn exchanges(&self) -> Vec<Exchange<'_>> {
        let mut open = HashMap::new();
        let mut exchanges = Vec::new();
        for Entry { seq, record, .. } in &self.entries {
            match record {
                Record::ToolCall(call) => drop(open.insert(*seq, call)),
                Record::ToolResult(result) => {
                    exchanges.extend(open.remove(&result.call).map(|call| Exchange { call, result }))
                }
                _ => {}
            }
        }
        exchanges
    }

    /// Where each turn began, oldest first.
    pub(super) fn turn_starts(&self) -> Vec<Seq> {
        let mut starts = Vec::new();
        let mut is_open = false;
        for Entry { seq, record, .. } in &self.entries {
            match record {
                Record::User(_) if !std::mem::replace(&mut is_open, true) => starts.push(*seq),
                Record::TurnEnded { .. } => is_open = false,
                _ => {}
            }
        }
        starts
    }
}
