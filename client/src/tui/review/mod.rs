//! The place to review: a session's changed files, one below the other, with a cursor on a row.
//!
//! `changes` holds the files and moves among them, `prompt` takes what is typed, and `layout` draws it all.

mod changes;
mod comment;
mod file;
mod layout;
mod prompt;

use snaga_shared::{ChangeSet, EventKind, Request, SessionId};

use self::changes::{Changes, Direction, Search};
use self::comment::Comment;
use self::prompt::{Prompt, Purpose};
use super::keys::Action;
use crate::narration::{self, Remark, Tone};

/// What the review has asked the broker for.
#[derive(Clone, PartialEq)]
pub struct ChangesWanted {
    turn: Option<usize>,
    /// Without a path, it is the list.
    path: Option<String>,
}

impl ChangesWanted {
    pub fn request(&self, session: SessionId) -> Request {
        Request::Changes { session, path: self.path.clone(), turn: self.turn, hunks: true }
    }
}

/// What the review needs the rest of the client to do.
pub enum ReviewOrder {
    Close,
    SendComments,
    Revert { path: String, turn: Option<usize> },
    UndoRevert,
}

#[derive(Default)]
pub struct Review {
    /// Only this turn's changes are shown.
    turn: Option<usize>,
    /// What the broker has said of all the files. It is `None` until it has answered.
    summary: Option<ChangeSet>,
    latest_turn: usize,
    changes: Changes,
    is_stale: bool,
    prompt: Option<Prompt>,
    /// The latest search, in lower case.
    query: String,
    /// A search waits for the hunks of a file.
    waiting_search: Option<Direction>,
    comments: Vec<Comment>,
    /// What came of the last key, or of a revert. The next key takes it away.
    pub remark: Option<Remark>,
}

impl Review {
    pub fn of_turn(turn: Option<usize>) -> Self {
        Self { turn, is_stale: true, ..Self::default() }
    }

    pub fn is_loaded(&self) -> bool {
        self.summary.is_some()
    }

    /// Returns what to ask the broker for next, and takes it that this is done.
    pub fn next_wish(&mut self) -> Option<ChangesWanted> {
        let path = if std::mem::take(&mut self.is_stale) { None } else { Some(self.changes.wanted.take()?) };
        Some(ChangesWanted { turn: self.turn, path })
    }

    pub fn on_changes(&mut self, wanted: ChangesWanted, mut set: ChangeSet) {
        if wanted.turn != self.turn {
            return;
        }
        let files = std::mem::take(&mut set.files);
        match wanted.path {
            Some(path) => self.changes.complete(&path, files.into_iter().next()),
            None => {
                self.changes.replace(files);
                self.changes.show_comments(&self.comments);
                self.latest_turn = set.turns;
                self.summary = Some(set);
            }
        }
        if let Some(direction) = self.waiting_search.take() {
            self.search(direction);
        }
    }

    pub fn on_failure(&mut self, wanted: ChangesWanted, message: String) {
        if let Some(path) = wanted.path {
            self.changes.complete(&path, None);
        }
        self.waiting_search = None;
        self.say(message, Tone::Error);
    }

    /// Has the files fetched again.
    pub fn expire(&mut self) {
        self.is_stale = true;
    }

    /// An event that is not `new` has come only to fill the transcript.
    pub fn on_event(&mut self, event: &EventKind, is_new: bool) {
        match event {
            _ if !is_new => return,
            EventKind::Concluded { .. } => self.remark = narration::of(event),
            EventKind::ToolResult { diff: None, changed: None, changes: None, .. } => return,
            EventKind::ToolResult { .. } | EventKind::TurnEnded { .. } => {}
            _ => return,
        }
        self.expire();
    }

    pub fn on_char(&mut self, c: char) -> Option<ReviewOrder> {
        self.begin_key();
        if let Some(prompt) = &mut self.prompt {
            prompt.input.type_char(c);
            return None;
        }
        match c {
            'q' => return Some(ReviewOrder::Close),
            'u' => return Some(ReviewOrder::UndoRevert),
            'j' => self.changes.step(1),
            'k' => self.changes.step(-1),
            ' ' => self.changes.scroll(self.changes.page()),
            'g' => self.changes.go_to_file(0),
            'G' => self.changes.go_to_end(),
            ']' => self.changes.go_to_hunk(Direction::Forward),
            '[' => self.changes.go_to_hunk(Direction::Back),
            'n' => self.search(Direction::Forward),
            'N' => self.search(Direction::Back),
            '/' => self.prompt = Some(Prompt::new(Purpose::Search)),
            'c' => self.prompt = self.changes.place().map(|place| Prompt::new(Purpose::Comment(place))),
            'R' => self.prompt = self.changes.place().map(|place| Prompt::new(Purpose::Revert(place.path))),
            't' => self.go_to_earlier_turn(),
            _ => {}
        }
        None
    }

    pub fn on_paste(&mut self, text: &str) {
        match &mut self.prompt {
            Some(prompt) => prompt.input.insert(text),
            None => self.say("A paste goes only into a comment or a search.", Tone::Quiet),
        }
    }

    /// Reacts to a key that types nothing. `actions` are all that it is bound to.
    pub fn on_actions(&mut self, actions: &[Action]) -> Option<ReviewOrder> {
        self.begin_key();
        if self.prompt.is_some() {
            return self.on_prompt_actions(actions);
        }
        let page = self.changes.page();
        for action in actions {
            match action {
                Action::Close | Action::Clear => return Some(ReviewOrder::Close),
                Action::Send => return self.on_char('c'),
                Action::Up => self.changes.step(-1),
                Action::Down => self.changes.step(1),
                Action::ScrollUp => self.changes.scroll(-1),
                Action::ScrollDown => self.changes.scroll(1),
                Action::PageUp => self.changes.scroll(-page),
                Action::PageDown => self.changes.scroll(page),
                Action::Top => self.changes.go_to_file(0),
                Action::Follow => self.changes.go_to_end(),
                Action::Right | Action::Complete => self.changes.go_to_next_file(Direction::Forward),
                Action::Left | Action::CycleMode => self.changes.go_to_next_file(Direction::Back),
                _ => continue,
            }
            break;
        }
        None
    }

    fn on_prompt_actions(&mut self, actions: &[Action]) -> Option<ReviewOrder> {
        let is_comment = matches!(self.prompt.as_ref()?.purpose, Purpose::Comment(_));
        let is_sent = actions.contains(&Action::Send);
        if actions.contains(&Action::Close) || actions.contains(&Action::Clear) {
            self.prompt = None;
            return None;
        }
        if !(is_sent || is_comment && actions.contains(&Action::Complete)) {
            self.prompt.as_mut()?.edit(actions);
            return None;
        }
        let Prompt { purpose, input } = self.prompt.take()?;
        let text = input.text().trim().to_owned();
        match purpose {
            Purpose::Search => {
                self.query = text.to_lowercase();
                self.search(Direction::Forward);
                None
            }
            Purpose::Comment(place) => {
                if !text.is_empty() {
                    self.comments.push(Comment { place, text, is_sent: false });
                    self.changes.show_comments(&self.comments);
                }
                is_sent.then_some(ReviewOrder::SendComments)
            }
            Purpose::Revert(path) if matches!(&*text.to_lowercase(), "y" | "yes") => {
                Some(ReviewOrder::Revert { path, turn: self.turn })
            }
            Purpose::Revert(path) => {
                self.say(format!("{path} stays as it is."), Tone::Quiet);
                None
            }
        }
    }

    /// Returns the message for the comments that have not been sent, the one that is being written included.
    pub fn unsent(&self) -> Option<String> {
        let begun = self.prompt.as_ref().and_then(Prompt::comment);
        let unsent = self.comments.iter().filter(|comment| !comment.is_sent).chain(&begun);
        let paragraphs: Vec<_> = unsent.map(Comment::to_string).collect();
        (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"))
    }

    pub fn note_sent(&mut self) {
        for comment in &mut self.comments {
            comment.is_sent = true;
        }
        self.changes.show_comments(&self.comments);
    }

    pub fn say(&mut self, text: impl Into<String>, tone: Tone) {
        self.remark = Some(Remark { text: text.into(), tone });
    }

    fn begin_key(&mut self) {
        self.remark = None;
        self.waiting_search = None;
    }

    fn search(&mut self, direction: Direction) {
        if self.query.is_empty() {
            return self.say("/ begins a search.", Tone::Quiet);
        }
        match self.changes.search(&self.query, direction) {
            Search::Found => {}
            Search::Waits => self.waiting_search = Some(direction),
            Search::Nowhere => self.say(format!("No path and no line has “{}”.", self.query), Tone::Warning),
        }
    }

    /// Goes from all changes to those of the latest turn, then back turn by turn, and from the first to all again.
    fn go_to_earlier_turn(&mut self) {
        let latest = self.latest_turn;
        self.turn = Some(self.turn.map_or(latest, |turn| turn.saturating_sub(1).min(latest)))
            .filter(|turn| *turn > 0);
        // Nothing may be reverted in the name of one turn while another is on screen.
        self.changes.replace(Vec::new());
        self.summary = None;
        self.expire();
    }
}
