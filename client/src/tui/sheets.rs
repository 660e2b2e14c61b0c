//! A sheet is what a slash command opens in place of an answer: the review, or the places that were found. It has
//! the keys until it is closed, and this is where they, and its requests, are carried out.

use anyhow::Result;
use snaga_shared::{ChangeSet, Failure, Place, Request};

use super::app::App;
use super::keys::{Action, Chord, KeyUse};
use super::overlay::Overlay;
use super::places::Places;
use super::review::{ChangesWanted, Review, ReviewOrder};
use super::view::{Sheet, ViewRequest};
use crate::link::fresh_key;
use crate::narration::Tone;

/// These keep their keys under a sheet.
const EVERYWHERE: [Action; 3] = [Action::Prefix, Action::Suspend, Action::Redraw];

/// These write in the input, which a sheet would hide.
const FOR_THE_INPUT: [Action; 4] = [Action::Find, Action::Menu, Action::Editor, Action::TakeBack];

impl App {
    pub fn open_review(&mut self, turn: Option<usize>) {
        self.open_sheet(Sheet::Review(Box::new(Review::of_turn(turn))));
    }

    pub fn open_places(&mut self, words: String, places: Vec<Place>) {
        self.open_sheet(Sheet::Places(Places::new(words, places, self.view.session)));
        self.preview_place();
    }

    fn open_sheet(&mut self, sheet: Sheet) {
        self.view.close_sheet();
        self.view.sheet = Some(sheet);
        if !self.overlay.has_focus() {
            self.overlay = Overlay::None;
        }
    }

    pub fn shows_sheet(&self) -> bool {
        self.view.sheet.is_some() && self.live.is_none() && matches!(self.overlay, Overlay::None)
    }

    pub fn on_sheet_key(&mut self, chord: Chord) -> Result<KeyUse> {
        if !self.shows_sheet() {
            return Ok(KeyUse::Passed);
        }
        let actions = self.keymap.actions(chord);
        if chord.after_prefix && actions.iter().any(|action| FOR_THE_INPUT.contains(action)) {
            self.view.close_sheet();
        }
        if chord.after_prefix || actions.iter().any(|action| EVERYWHERE.contains(action)) {
            return Ok(KeyUse::Passed);
        }
        match (&mut self.view.sheet, chord.key.typed()) {
            (Some(Sheet::Review(review)), Some(c)) => {
                let order = review.on_char(c);
                self.carry_out_review_order(order)?;
            }
            // Whoever types has found what they wanted, and goes on writing.
            (_, Some(_)) => {
                self.view.close_sheet();
                return Ok(KeyUse::Passed);
            }
            (_, None) => return self.on_sheet_actions(&actions),
        }
        Ok(KeyUse::Used)
    }

    /// Reacts to a key that types nothing, or to the wheel.
    pub fn on_sheet_actions(&mut self, actions: &[Action]) -> Result<KeyUse> {
        match &mut self.view.sheet {
            Some(Sheet::Review(review)) => {
                let order = review.on_actions(actions);
                self.carry_out_review_order(order)?;
            }
            Some(Sheet::Places(places)) => match actions.first() {
                Some(Action::Up | Action::Down) => {
                    places.step(if actions.contains(&Action::Up) { -1 } else { 1 });
                    self.preview_place();
                }
                Some(Action::Send) => self.open_place()?,
                Some(Action::Close | Action::Clear) => {
                    self.view.close_sheet();
                    self.view.transcript.follow();
                }
                // The place can be read, scrolled and unfolded above the list.
                _ => return Ok(KeyUse::Passed),
            },
            None => return Ok(KeyUse::Passed),
        }
        Ok(KeyUse::Used)
    }

    pub fn on_sheet_paste(&mut self, text: &str) -> KeyUse {
        let shows_sheet = self.shows_sheet();
        match &mut self.view.sheet {
            Some(Sheet::Review(review)) if shows_sheet => {
                review.on_paste(text);
                return KeyUse::Used;
            }
            Some(Sheet::Places(_)) => self.view.close_sheet(),
            _ => {}
        }
        KeyUse::Passed
    }

    pub fn on_sheet_click(&mut self, number: usize) -> Result<()> {
        match &mut self.view.sheet {
            Some(Sheet::Review(review)) => review.on_click(number),
            Some(Sheet::Places(places)) => {
                places.choose(number);
                self.open_place()?;
            }
            None => {}
        }
        Ok(())
    }

    /// Shows the chosen place above the list, if it is in this session.
    fn preview_place(&mut self) {
        let Some(Sheet::Places(places)) = &self.view.sheet else { return };
        match places
            .chosen()
            .filter(|place| Some(place.session) == self.view.session)
            .and_then(|place| place.seq)
        {
            Some(seq) => self.view.transcript.visit(seq, &places.words),
            None => self.view.transcript.follow(),
        }
    }

    fn open_place(&mut self) -> Result<()> {
        let Some(Sheet::Places(places)) = self.view.sheet.take() else { return Ok(()) };
        let Some(place) = places.chosen() else { return Ok(()) };
        self.show(place.session)?;
        match place.seq {
            Some(seq) => self.view.transcript.visit(seq, &places.words),
            None => self.view.transcript.follow(),
        }
        Ok(())
    }

    fn carry_out_review_order(&mut self, order: Option<ReviewOrder>) -> Result<()> {
        let Some((order, session)) = order.zip(self.view.session) else { return Ok(()) };
        match order {
            ReviewOrder::Close => self.view.close_sheet(),
            ReviewOrder::SendComments => self.send_comments()?,
            ReviewOrder::Revert { path, turn } => {
                self.ask(Request::RevertFile { session, path, turn, key: fresh_key() }, ViewRequest::Action)?;
            }
            ReviewOrder::UndoRevert => self.submit("/revert --undo".into(), ViewRequest::Action)?,
        }
        Ok(())
    }

    fn send_comments(&mut self) -> Result<()> {
        let is_waiting = self.view.info.as_ref().is_some_and(|session| session.pending.is_some());
        let Some(Sheet::Review(review)) = &mut self.view.sheet else { return Ok(()) };
        let Some(message) = review.unsent() else { return Ok(()) };
        if is_waiting {
            review.say("The comment is held, so that it is not taken for your answer.", Tone::Warning);
            return Ok(());
        }
        review.note_sent();
        self.view.transcript.follow();
        // The quoted lines are the agent's, so no path in them may be taken for a file that the user has dropped.
        self.submit(message.clone(), ViewRequest::Typed(message))
    }

    /// Asks for what the review lacks. Comparing may take a while, so only one such request is open at a time.
    pub fn fetch_changes(&mut self) -> Result<()> {
        let is_awaited =
            self.view.requests.values().any(|awaited| matches!(awaited, ViewRequest::Changes(_)));
        if let Some(Sheet::Review(review)) = &mut self.view.sheet
            && let Some(session) = self.view.session.filter(|_| !is_awaited)
            && let Some(wanted) = review.next_wish()
        {
            self.ask(wanted.request(session), ViewRequest::Changes(wanted))?;
        }
        Ok(())
    }

    pub fn on_changes(&mut self, wanted: ChangesWanted, changes: Result<ChangeSet, Failure>) {
        let Some(Sheet::Review(review)) = &mut self.view.sheet else { return };
        match changes {
            Ok(changes) => review.on_changes(wanted, changes),
            Err(failure) if review.is_loaded() => review.on_failure(wanted, failure.message),
            Err(failure) => {
                self.view.close_sheet();
                self.complain(failure.message);
            }
        }
    }
}
