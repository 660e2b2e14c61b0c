//! How often the model has failed to answer in the open turn, and what has been tried.

use serde::{Deserialize, Serialize};
use snaga_shared::Timestamp;

use crate::record::Setback;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setbacks {
    /// So many replies in a row have been no answer.
    pub unanswered: u32,
    /// The turn fails for this reason, in place of its next request.
    pub gave_up: Option<String>,
    /// No model could be had since this moment.
    pub out_since: Option<Timestamp>,
    /// The turn has slept this often since then.
    pub sleeps: u64,
    /// The fallback has taken over and is yet to be asked, so it stays even if the main model's time has come.
    pub is_fallback_untried: bool,
    has_made_todos: bool,
    was_reminded: bool,
}

impl Setbacks {
    pub fn has_made_todos(&self) -> bool {
        self.has_made_todos
    }

    pub fn may_remind_of_todos(&self) -> bool {
        self.has_made_todos && !self.was_reminded
    }

    pub(super) fn add(&mut self, setback: &Setback, at: Timestamp) {
        match setback {
            Setback::AskedAgain { in_a_row, .. } => self.unanswered = *in_a_row,
            Setback::Reminded { .. } => self.was_reminded = true,
            Setback::GaveUp { why, .. } => self.gave_up = Some(why.clone()),
            Setback::FellBack(_) => {
                self.out_since.get_or_insert(at);
                self.is_fallback_untried = true;
            }
            Setback::Returned => {}
            Setback::Slept => {
                self.out_since.get_or_insert(at);
                self.sleeps += 1;
                self.is_fallback_untried = false;
            }
        }
    }

    pub(super) fn note_todos(&mut self) {
        self.has_made_todos = true;
    }

    /// A whole reply, or a person's message, starts the counts anew. If the reply is no answer, the record that
    /// follows it brings its count along.
    pub(super) fn start_anew(&mut self) {
        *self =
            Self { has_made_todos: self.has_made_todos, was_reminded: self.was_reminded, ..Self::default() };
    }
}
