//! What each key does. The prefix comes first, then an open list, then the session, then the input.

use anyhow::Result;
use crossterm::event::KeyCode::{self, Char};
use crossterm::event::{Event, KeyEvent, KeyEventKind, KeyModifiers};
use snaga_shared::{Answer, Request, Role};

use super::app::{App, Asked, Pick};
use super::input::Input;
use super::overlay::Overlay;

const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const NONE: KeyModifiers = KeyModifiers::NONE;

impl App {
    pub fn on_terminal_event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.complaint = None;
                self.on_key(key)
            }
            Event::Paste(text) if self.role != Role::Watch => self.edit(|input| input.paste(&text)),
            _ => Ok(()),
        }
    }

    fn on_key(&mut self, key: KeyEvent) -> Result<()> {
        if std::mem::take(&mut self.has_prefix) {
            return self.on_prefixed(key.code);
        }
        if (key.code, key.modifiers) == (Char('x'), CONTROL) {
            self.has_prefix = true;
        } else if !self.on_overlay_key(key)? && !self.on_scroll_key(key.code) {
            match self.role {
                Role::Watch => self.on_watcher_key(key),
                _ => self.on_driver_key(key)?,
            }
        }
        Ok(())
    }

    fn on_prefixed(&mut self, key: KeyCode) -> Result<()> {
        let pick = match key {
            Char('s') => Pick::ByHand,
            Char('n') => Pick::Step(1),
            Char('p') => Pick::Step(-1),
            Char(digit @ '0'..='9') => Pick::Number(digit as usize - '0' as usize),
            Char('l') => return self.previous.map_or(Ok(()), |session| self.show(session)),
            Char('c') => return self.command("/new"),
            other => {
                self.is_detaching = other == Char('d');
                if other == Char('?') {
                    self.overlay = Overlay::Keys;
                }
                return Ok(());
            }
        };
        self.ask(Request::List {}, Asked::Sessions(pick))
    }

    /// Returns whether the key is used up.
    fn on_overlay_key(&mut self, key: KeyEvent) -> Result<bool> {
        let is_cancel =
            key.code == KeyCode::Esc || (key.modifiers == CONTROL && matches!(key.code, Char('c' | 'd')));
        match (&self.overlay, key.code) {
            (Overlay::None, _) => return Ok(false),
            (Overlay::Keys, code) | (Overlay::Menu { .. }, code @ KeyCode::Esc) => {
                self.overlay = Overlay::None;
                return Ok(code == KeyCode::Esc);
            }
            (_, KeyCode::Up) => self.overlay.step(-1),
            (_, KeyCode::Down) => self.overlay.step(1),
            (Overlay::Sessions { sessions, chosen }, code) => {
                let number = code.as_char().and_then(|c| c.to_digit(10)).map(|digit| digit as usize);
                match number.or((code == KeyCode::Enter).then_some(*chosen)).and_then(|at| sessions.get(at)) {
                    Some(session) => self.show(session.id)?,
                    None if is_cancel || code == Char('q') => {
                        (self.overlay, self.is_detaching) = (Overlay::None, self.view.session.is_none())
                    }
                    None => {}
                }
            }
            (Overlay::Menu { typed, items, chosen }, code @ (KeyCode::Tab | KeyCode::Enter))
                if *typed == self.view.input.shown() =>
            {
                let item = chosen.or((code == KeyCode::Tab).then_some(0)).and_then(|at| items.get(at));
                let Some(text) = item.map(|item| item.text.clone()) else { return Ok(false) };
                // Enter goes on to send it, unless it has only now been completed and takes an argument.
                let is_used_up = code == KeyCode::Tab || (text.ends_with(' ') && text.trim_end() != typed);
                self.edit(|input| {
                    *input = Input::default();
                    input.paste(&text);
                })?;
                return Ok(is_used_up);
            }
            (Overlay::Menu { .. }, _) => return Ok(false),
        }
        Ok(true)
    }

    /// Returns whether the key scrolled. Terminals send the wheel as Up and Down.
    fn on_scroll_key(&mut self, key: KeyCode) -> bool {
        let (transcript, is_free) = (&mut self.view.transcript, self.view.input.is_empty());
        match key {
            KeyCode::PageUp => transcript.scroll(-transcript.page()),
            KeyCode::PageDown => transcript.scroll(transcript.page()),
            KeyCode::Up if is_free => transcript.scroll(-1),
            KeyCode::Down if is_free => transcript.scroll(1),
            KeyCode::Home if is_free => transcript.scroll(isize::MIN),
            KeyCode::End if is_free || !transcript.is_following() => transcript.follow(),
            _ => return false,
        }
        true
    }

    fn on_watcher_key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            (Char('q'), NONE) | (Char('c' | 'd'), CONTROL) => self.is_detaching = true,
            _ => self.complaint = Some("This client only watches.".into()),
        }
    }

    fn on_driver_key(&mut self, key: KeyEvent) -> Result<()> {
        let is_empty = self.view.input.is_empty();
        match (key.code, key.modifiers) {
            (KeyCode::Enter, NONE) => self.submit(),
            (KeyCode::Enter, _) | (Char('j'), CONTROL) => self.edit(Input::break_line),
            (Char('c'), CONTROL) if !is_empty => self.edit(|input| *input = Input::default()),
            (Char('c'), CONTROL) | (KeyCode::Esc, _) => match self.view.session {
                Some(session) => self.ask(Request::Interrupt { session, wait: false }, Asked::Other),
                None => Ok(()),
            },
            (Char('d'), CONTROL) if is_empty => {
                self.is_detaching = true;
                Ok(())
            }
            _ => self.edit(|input| input.key(key)),
        }
    }

    /// An answer takes Enter too, since a message may begin with either letter.
    fn submit(&mut self) -> Result<()> {
        let text = std::mem::take(&mut self.view.input).text();
        self.overlay = Overlay::None;
        let word = text.trim().to_lowercase();
        match (word.as_str(), self.view.session.zip(self.view.question.meant.take())) {
            ("", _) => Ok(()),
            ("y" | "yes" | "n" | "no", Some((session, id))) => {
                self.view.question.answered = Some(id);
                let answer =
                    Answer { session, approval: Some(id), allow: word.starts_with('y'), reason: None };
                self.ask(Request::Answer(answer), Asked::Other)
            }
            _ => self.send(text),
        }
    }

    /// Changes the draft, and keeps the slash menu in step with it.
    fn edit(&mut self, change: impl FnOnce(&mut Input)) -> Result<()> {
        if self.view.input.is_empty() {
            self.view.question.begin_typing();
        }
        change(&mut self.view.input);
        let text = self.view.input.shown();
        if text.starts_with('/') {
            return self.ask(Request::Complete { text: text.clone(), session: None }, Asked::Menu(text));
        }
        self.overlay = Overlay::None;
        Ok(())
    }
}
