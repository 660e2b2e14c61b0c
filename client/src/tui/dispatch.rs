//! What each key does. An open overlay has the first say, then the screen, the session and the input.

use anyhow::Result;
use crossterm::event::{Event, KeyEventKind};
use snaga_shared::{Answer, Request, Role};

use super::app::{App, Asked, Effect};
use super::input::Input;
use super::keys::{Action, Chord, Key};
use super::overlay::{Menu, Outcome, Overlay, Overview, Panel};
use crate::text;

impl App {
    pub fn on_terminal_event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key.into()),
            // Terminals paste a line break as CR.
            Event::Paste(text) => self.on_paste(&text.replace("\r\n", "\n").replace('\r', "\n")),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            Event::FocusGained => self.list_sessions(),
            // The terminal may have cut its contents, even if it is now the size that it was.
            Event::Resize(..) => {
                self.effects.push(Effect::Redraw);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn on_key(&mut self, key: Key) -> Result<()> {
        self.remark = None;
        let chord = Chord { after_prefix: std::mem::take(&mut self.has_prefix), key };
        let is_prefix =
            |key| self.keymap.actions(Chord { after_prefix: false, key }).contains(&Action::Prefix);
        // As in tmux, the prefix twice is the key itself.
        if self.live.is_some()
            && matches!(self.overlay, Overlay::None)
            && chord.after_prefix == is_prefix(key)
        {
            return self.press_in_terminal(key);
        }
        let typed = key.typed().filter(|_| !chord.after_prefix);
        if let Some(outcome) = typed.map(|c| self.overlay.on_char(c, &self.roster))
            && self.settle(outcome)?
        {
            return Ok(());
        }
        for action in self.keymap.actions(chord) {
            let nth = self.keymap.chords(action).iter().position(|bound| *bound == chord).unwrap_or(0);
            if self.perform(action, nth)? {
                // Afterwards, because the broker answers in order and a switch must not wait for it.
                return if chord.after_prefix { self.list_sessions() } else { Ok(()) };
            }
        }
        match typed {
            _ if self.role == Role::Watch => self.complain("This client only watches."),
            Some(c) => self.edit(|input| input.type_char(c))?,
            None => {}
        }
        Ok(())
    }

    fn on_paste(&mut self, text: &str) -> Result<()> {
        if self.live.is_some() {
            return self.type_in_terminal(text.replace('\n', "\r"));
        }
        if !self.overlay.on_paste(text) && self.role != Role::Watch {
            self.edit(|input| input.insert(text))?;
        }
        Ok(())
    }

    /// Returns whether the action applies at the moment. `nth` counts among the keys that are bound to it.
    pub fn perform(&mut self, action: Action, nth: usize) -> Result<bool> {
        let outcome = self.overlay.on_action(action, &self.roster, self.view.input.command());
        Ok(self.settle(outcome)?
            || self.perform_anywhere(action, nth)?
            // What lies under an overlay is left alone.
            || self.overlay.has_focus() || self.live.is_some()
            || self.scroll(action)
            || (self.role != Role::Watch && self.perform_as_writer(action)?))
    }

    /// Does what an overlay has asked for. Returns whether that uses the key up.
    pub fn settle(&mut self, outcome: Outcome) -> Result<bool> {
        match outcome {
            Outcome::Ignored => return Ok(false),
            Outcome::Used => {}
            Outcome::Close => {
                (self.overlay, self.is_detaching) = (Overlay::None, self.view.session.is_none())
            }
            Outcome::Show(session) => self.show(session)?,
            Outcome::Terminal(id) => self.show_terminal(id)?,
            Outcome::Answer(answer) => self.ask(Request::Answer(answer), Asked::Other)?,
            Outcome::Copy(text) => self.copy(&text),
            Outcome::Write(text) => {
                self.overlay = Overlay::None;
                self.edit(|input| input.set(&text))?
            }
            Outcome::Send(text) => {
                self.view.input.set(&text);
                self.submit()?
            }
        }
        Ok(true)
    }

    fn perform_anywhere(&mut self, action: Action, nth: usize) -> Result<bool> {
        let shown = self.view.session;
        match action {
            Action::Prefix => self.has_prefix = true,
            Action::Detach => self.is_detaching = true,
            Action::Leave if self.view.input.is_empty() => self.is_detaching = true,
            Action::StopWatching if self.role == Role::Watch => self.is_detaching = true,
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Mouse => {
                self.has_mouse = !self.has_mouse;
                self.effects.push(Effect::CaptureMouse(self.has_mouse));
                self.tell(if self.has_mouse {
                    "The mouse scrolls and clicks."
                } else {
                    "The mouse selects text."
                });
            }
            _ if shown.is_none() => return Ok(false),

            Action::NewSession => self.command("/new", Asked::Other)?,
            Action::Sessions => {
                self.leave_terminal()?;
                self.overlay = Overlay::Overview(Box::new(Overview::new(shown)));
                self.list_sessions()?
            }
            Action::NextSession | Action::PreviousSession => {
                let by = if action == Action::NextSession { 1 } else { -1 };
                self.roster.beside(shown, by).map_or(Ok(()), |session| self.show(session))?
            }
            Action::LastSession => self.previous.map_or(Ok(()), |session| self.show(session))?,
            Action::NthSession => match self.roster.all().get(nth) {
                Some(session) => self.show(session.id)?,
                None => self.complain(format!("there is no session {nth}")),
            },
            Action::Terminal if self.live.is_some() => self.leave_terminal()?,
            Action::Terminal => match self.view.info.as_ref().map_or(&[][..], |session| &session.terminals) {
                [] => self.complain("no terminal is open; /terminal new opens a shell"),
                [only] => self.show_terminal(only.id)?,
                several => self.overlay = Overlay::Menu(Menu::terminals(several)),
            },
            Action::Help => self.overlay = Overlay::Panel(Panel::keys(&self.keymap)),
            Action::Usage => self.open_usage(false)?,
            Action::Fold => self.view.transcript.toggle_all(),
            Action::CopyReply => match self.view.transcript.last_reply() {
                Some(reply) => self.copy(&reply),
                None => self.complain("there is no reply to copy"),
            },
            Action::CopyCode => match Menu::code_blocks(self.view.transcript.replies()) {
                Some(menu) => self.overlay = Overlay::Menu(menu),
                None => self.complain("there is no code block to copy"),
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn open_usage(&mut self, is_hovered: bool) -> Result<()> {
        self.asked.retain(|_, asked| *asked != Asked::Panel);
        self.overlay = Overlay::Panel(Panel::new("Usage", is_hovered));
        ["/context", "/tokens"].iter().try_for_each(|command| self.command(command, Asked::Panel))
    }

    fn copy(&mut self, text: &str) {
        self.overlay = Overlay::None;
        // As it was shown, so that it holds nothing that acts on the terminal that it is pasted into.
        self.effects.push(Effect::Copy(text::clean(text).into_owned()));
        self.tell(format!("Copied {}.", text::counted(text.lines().count(), "line")));
    }

    fn scroll(&mut self, action: Action) -> bool {
        let transcript = &mut self.view.transcript;
        let is_free = self.view.input.is_empty();
        match (action, self.role) {
            (Action::PageUp, _) => transcript.scroll(-transcript.page()),
            (Action::PageDown, _) => transcript.scroll(transcript.page()),
            (Action::ScrollUp, _) | (Action::Up, Role::Watch) => transcript.scroll(-1),
            (Action::ScrollDown, _) | (Action::Down, Role::Watch) => transcript.scroll(1),
            (Action::Top, _) if is_free => transcript.scroll(isize::MIN),
            (Action::Follow, _) if is_free || !transcript.is_following() => transcript.follow(),
            _ => return false,
        }
        true
    }

    fn perform_as_writer(&mut self, action: Action) -> Result<bool> {
        match (action, self.view.session) {
            (Action::Send, _) => self.submit()?,
            (Action::Interrupt, Some(session)) => {
                self.ask(Request::Interrupt { session, wait: false }, Asked::Other)?
            }
            // No menu opens for a recalled command, since it would take these keys over.
            (Action::Up, _) => self.view.input.up(),
            (Action::Down, _) => self.view.input.down(),
            (Action::Search, _) => self.overlay = Overlay::Menu(Menu::history(&self.view.input.history)),
            (Action::Menu | Action::Find, _) if !self.view.input.is_empty() => {
                self.complain("that needs an empty input")
            }
            (Action::Menu, _) => self.edit(|input| input.set("+"))?,
            (Action::Find, _) => self.edit(|input| input.set("/find "))?,
            (Action::TakeBack, _) => self.command("/unqueue", Asked::Other)?,
            (Action::Editor, _) => self.effects.push(Effect::Edit),
            _ => return self.edit(|input| input.perform(action)),
        }
        Ok(true)
    }

    /// An answer takes Enter too, since a message may begin with either letter.
    fn submit(&mut self) -> Result<()> {
        let text = self.view.input.take();
        self.overlay = Overlay::None;
        let is_one_of = |words: [&str; 2]| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word));
        let always = is_one_of(["a", "always"]);
        let allow = always || is_one_of(["y", "yes"]);
        let deny = is_one_of(["n", "no"]);
        match self.view.session.zip(self.view.question.meant.take()) {
            Some((session, id)) if allow || deny => {
                self.view.question.answered = Some(id);
                self.ask(
                    Request::Answer(Answer {
                        session,
                        approval: Some(id),
                        allow,
                        always,
                        ..Answer::default()
                    }),
                    Asked::Other,
                )
            }
            _ if text.trim().is_empty() => Ok(()),
            _ => self.send(text),
        }
    }

    /// Changes the draft, and keeps the slash menu in step with it.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Input) -> T) -> Result<T> {
        if self.view.input.is_empty() {
            self.view.question.begin_typing();
        }
        let before = self.view.input.command().map(str::to_owned);
        let changed = change(&mut self.view.input);
        match self.view.input.command().map(str::to_owned) {
            after if after == before => {}
            Some(_) => self.ask_for_menu()?,
            None => self.overlay = Overlay::None,
        }
        Ok(changed)
    }
}
