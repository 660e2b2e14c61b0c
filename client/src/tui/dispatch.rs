//! What each key does. An open overlay has the first say, then the screen, the session and the input.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{Event, KeyEventKind};
use snaga_shared::{Request, Role, SessionId, prose};

use super::app::{App, AppRequest, Effect};
use super::input::Input;
use super::keys::{Action, Chord, Key, KeyUse};
use super::overlay::{Menu, Overlay, Panel, Reaction};
use super::view::ViewRequest;
use crate::text;

/// The slash commands whose answers make up the usage panel, from the top down.
const USAGE_COMMANDS: [&str; 2] = ["/context", "/tokens"];

/// Two presses of a key within this time are one gesture.
const DOUBLE_PRESS: Duration = Duration::from_secs(2);

impl App {
    pub fn on_terminal_event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key.into())?,
            // Terminals paste a line break as CR.
            Event::Paste(text) => self.on_paste(&text.replace("\r\n", "\n").replace('\r', "\n"))?,
            Event::Mouse(mouse) => self.on_mouse(mouse)?,
            Event::FocusGained => self.link.set_focus(true)?,
            Event::FocusLost => self.link.set_focus(false)?,
            // The terminal may have cut its contents, even if it is now the size that it was.
            Event::Resize(..) => self.effects.push(Effect::Redraw),
            Event::Key(_) => {}
        }
        Ok(())
    }

    fn on_key(&mut self, key: Key) -> Result<()> {
        self.remark = None;
        // A terminal may fail to say that it has the focus back.
        self.link.set_focus(true)?;
        let quit_asked_at = self.quit_asked_at.take();
        let chord = Chord { after_prefix: std::mem::take(&mut self.has_prefix), key };
        if let Some(live) = &self.live
            && matches!(self.overlay, Overlay::None)
        {
            let is_prefix = self.keymap.actions(Chord { after_prefix: false, key }).contains(&Action::Prefix);
            // As in tmux, the prefix twice is the key itself.
            let is_for_program = if chord.after_prefix { is_prefix } else { !is_prefix };
            if is_for_program {
                return self.type_in_terminal(live.encode(key));
            }
        }
        if self.on_sheet_key(chord)? == KeyUse::Used {
            return Ok(());
        }
        let typed = if chord.after_prefix { None } else { key.typed() };
        if let Some(c) = typed {
            let reaction = self.overlay.on_char(c, &self.sessions);
            if self.react(reaction)? == KeyUse::Used {
                return Ok(());
            }
        }
        let is_for_input = self.role != Role::Watch && self.live.is_none() && !self.overlay.has_focus();
        if is_for_input && self.appearance.vim && !chord.after_prefix && self.on_vim_key(key)? == KeyUse::Used
        {
            return Ok(());
        }
        for action in self.keymap.actions(chord) {
            if action == Action::Quit
                && is_for_input
                && self.quit_if_asked_twice(quit_asked_at) == KeyUse::Used
            {
                return Ok(());
            }
            let nth = self.keymap.chords(action).iter().position(|bound| *bound == chord).unwrap_or(0);
            if self.perform(action, nth)? == KeyUse::Used {
                return Ok(());
            }
        }
        if self.role == Role::Watch {
            self.complain("This client only watches.");
        } else if let Some(c) = typed {
            self.edit(|input| input.type_char(c))?;
            if c == char::REPLACEMENT_CHARACTER {
                self.complain("That key is not UTF-8, which snaga needs the terminal to send.");
            }
        }
        Ok(())
    }

    fn on_paste(&mut self, text: &str) -> Result<()> {
        if self.live.is_some() {
            return self.type_in_terminal(text.replace('\n', "\r"));
        }
        if self.on_sheet_paste(text) == KeyUse::Used {
            return Ok(());
        }
        if self.overlay.on_paste(text) == KeyUse::Passed && self.role != Role::Watch {
            self.edit(|input| input.insert(text))?;
        }
        Ok(())
    }

    /// Performs an action if it applies at the moment. `nth` counts among the keys that are bound to it.
    pub fn perform(&mut self, action: Action, nth: usize) -> Result<KeyUse> {
        // What follows a `+` only filters the menu, so it goes with the menu, even one that is still on its way.
        let filter = self.view.input.command().filter(|typed| typed.starts_with('+'));
        if action == Action::Close && filter.is_some_and(|typed| self.overlay.is_menu_for(typed)) {
            return self.edit(|input| input.perform(Action::Clear));
        }
        let reaction = self.overlay.on_action(action, &self.sessions, self.view.input.command());
        if self.react(reaction)? == KeyUse::Used || self.perform_anywhere(action, nth)? == KeyUse::Used {
            return Ok(KeyUse::Used);
        }
        // What lies under an overlay or a live terminal is left alone.
        if self.overlay.has_focus() || self.live.is_some() || self.scroll(action) == KeyUse::Used {
            return Ok(KeyUse::Used);
        }
        if self.role == Role::Watch { Ok(KeyUse::Passed) } else { self.perform_as_writer(action) }
    }

    /// Does what an overlay has asked for.
    pub fn react(&mut self, reaction: Reaction) -> Result<KeyUse> {
        match reaction {
            Reaction::Ignored => return Ok(KeyUse::Passed),
            Reaction::Used => {}
            Reaction::Close => {
                self.overlay = Overlay::None;
                // Under the overview that picks the first session, there is nothing to go back to.
                self.is_detaching = self.view.session.is_none();
            }
            Reaction::Show(session) => self.show(session)?,
            Reaction::Terminal(id) => self.show_terminal(id)?,
            Reaction::Answer(answer) => {
                let id = self.link.ask(Request::Answer(answer))?;
                self.requests.insert(id, AppRequest::FromOverview);
            }
            Reaction::Order(order) => self.give_order(order)?,
            Reaction::Copy(text) => self.copy(&text),
            Reaction::Write(text) => {
                self.overlay = Overlay::None;
                self.edit(|input| input.set(&text))?;
            }
            Reaction::Send(text) => {
                self.view.input.set(&text);
                self.send_draft()?;
            }
        }
        Ok(KeyUse::Used)
    }

    fn perform_anywhere(&mut self, action: Action, nth: usize) -> Result<KeyUse> {
        let shown = self.view.session;
        match action {
            Action::Prefix => self.has_prefix = true,
            Action::Detach => self.is_detaching = true,
            Action::Leave if self.view.input.is_empty() => self.is_detaching = true,
            Action::StopWatching if self.role == Role::Watch => self.is_detaching = true,
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Mouse => self.toggle_mouse(),
            _ if shown.is_none() => return Ok(KeyUse::Passed),

            Action::NewSession => self.submit("/new".into(), ViewRequest::Action)?,
            Action::Sessions => self.open_overview()?,
            Action::NextSession => self.show_if_any(self.sessions.beside(shown, 1))?,
            Action::PreviousSession => self.show_if_any(self.sessions.beside(shown, -1))?,
            Action::LastSession => self.show_if_any(self.previous)?,
            Action::NthSession => match self.sessions.with_number(nth as u64) {
                Some(session) => self.show(session)?,
                None => self.complain(format!("there is no session {nth}")),
            },
            Action::NextWaiting => match self.sessions.next_waiting(shown) {
                Some(session) => self.show(session)?,
                None => self.tell("No other session needs you."),
            },
            Action::TakeOver if self.may_take_over() => self.effects.push(Effect::TakeOver),
            Action::Terminal if self.live.is_some() => self.leave_terminal()?,
            Action::Terminal => match self.view.info.as_ref().map(|session| session.terminals.as_slice()) {
                None | Some([]) => self.complain("no terminal is open; /terminal new opens a shell"),
                Some([only]) => self.show_terminal(only.id)?,
                Some(several) => self.overlay = Overlay::Menu(Menu::terminals(several)),
            },
            Action::Help => self.open_panel(Panel::keys(&self.keymap)),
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
            _ => return Ok(KeyUse::Passed),
        }
        Ok(KeyUse::Used)
    }

    fn show_if_any(&mut self, session: Option<SessionId>) -> Result<()> {
        session.map_or(Ok(()), |session| self.show(session))
    }

    fn toggle_mouse(&mut self) {
        self.has_mouse = !self.has_mouse;
        self.effects.push(Effect::CaptureMouse(self.has_mouse));
        self.tell(if self.has_mouse { "The mouse scrolls and clicks." } else { "The mouse selects text." });
    }

    fn open_panel(&mut self, panel: Panel) {
        // What an earlier panel asked for must not land in this one.
        self.view.requests.retain(|_, request| !matches!(request, ViewRequest::PanelSection(_)));
        self.overlay = Overlay::Panel(panel);
    }

    pub fn open_usage(&mut self, is_hovered: bool) -> Result<()> {
        self.open_panel(Panel::new("Usage", is_hovered));
        for (number, command) in USAGE_COMMANDS.into_iter().enumerate() {
            self.submit(command.into(), ViewRequest::PanelSection(number))?;
        }
        Ok(())
    }

    fn copy(&mut self, text: &str) {
        self.overlay = Overlay::None;
        // It is copied as it was shown, so nothing in it acts on the terminal that it is pasted into.
        self.effects.push(Effect::Copy(text::clean(text).into_owned()));
        self.tell(format!("Copied {}.", prose::counted(text.lines().count(), "line")));
    }

    fn scroll(&mut self, action: Action) -> KeyUse {
        let transcript = &mut self.view.transcript;
        let has_no_draft = self.view.input.is_empty();
        let is_watcher = self.role == Role::Watch;
        match action {
            Action::PageUp => transcript.scroll(-transcript.page()),
            Action::PageDown => transcript.scroll(transcript.page()),
            Action::ScrollUp => transcript.scroll(-1),
            Action::ScrollDown => transcript.scroll(1),
            Action::Up if is_watcher => transcript.scroll(-1),
            Action::Down if is_watcher => transcript.scroll(1),
            Action::Top if has_no_draft => transcript.scroll(isize::MIN),
            Action::Follow if has_no_draft || !transcript.is_following() => transcript.follow(),
            _ => return KeyUse::Passed,
        }
        KeyUse::Used
    }

    fn perform_as_writer(&mut self, action: Action) -> Result<KeyUse> {
        match action {
            Action::Send => self.send_draft()?,
            Action::AcceptPlan if self.has_plan_to_accept() => self.accept_plan()?,
            Action::Interrupt => {
                if let Some(session) = self.view.session {
                    self.ask(Request::Interrupt { session, wait: false }, ViewRequest::Action)?;
                }
            }
            // No menu opens for a recalled command, since it would take these keys over.
            Action::Up if self.step_among_options(-1) == KeyUse::Passed => self.view.input.up(),
            Action::Down if self.step_among_options(1) == KeyUse::Passed => self.view.input.down(),
            Action::Up | Action::Down => {}
            Action::CycleMode => self.submit("/mode next".into(), ViewRequest::Action)?,
            Action::PasteImage => self.effects.push(Effect::PasteImage),
            Action::Search => self.overlay = Overlay::Menu(Menu::history(&self.view.input.history)),
            Action::Menu | Action::Find if !self.view.input.is_empty() => {
                self.complain("that needs an empty input")
            }
            Action::Menu => self.edit(|input| input.set("+"))?,
            Action::Find => self.edit(|input| input.set("/find "))?,
            Action::TakeBack => self.submit("/unqueue".into(), ViewRequest::Action)?,
            Action::Quit => return Ok(KeyUse::Passed),
            Action::Editor => self.effects.push(Effect::Edit),
            _ => return self.edit(|input| input.perform(action)),
        }
        Ok(KeyUse::Used)
    }

    /// Leaves if the key before was this one too. The first press goes on to interrupt the agent.
    fn quit_if_asked_twice(&mut self, asked_at: Option<Instant>) -> KeyUse {
        if asked_at.is_some_and(|at| at.elapsed() < DOUBLE_PRESS) {
            self.is_detaching = true;
            return KeyUse::Used;
        }
        self.quit_asked_at = Some(Instant::now());
        self.tell(self.keymap.hint(Action::Quit, "twice detaches.").unwrap_or_default());
        KeyUse::Passed
    }

    /// Takes the keys that mean something else in vim.
    fn on_vim_key(&mut self, key: Key) -> Result<KeyUse> {
        // A key that follows Esc quickly arrives as if with Alt.
        if let Some(c) = key.typed_with_alt() {
            self.view.input.escape_to_normal_mode();
            self.edit(|input| input.type_char(c))?;
            return Ok(KeyUse::Used);
        }
        let actions = self.keymap.actions(Chord { after_prefix: false, key });
        if actions.contains(&Action::Search) && self.view.input.is_in_normal_mode() {
            return self.edit(|input| input.perform(Action::Redo));
        }
        let is_to_interrupt = self.view.input.is_empty() && self.view.is_working();
        if key.is_escape() && !is_to_interrupt && matches!(self.overlay, Overlay::None) {
            return Ok(self.view.input.escape_to_normal_mode());
        }
        Ok(KeyUse::Passed)
    }

    /// Changes the draft, and keeps the menu of completions in step with it.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Input) -> T) -> Result<T> {
        if self.view.input.is_empty() {
            self.view.approval.begin_typing();
            self.view.approval.is_typed_ahead =
                self.view.info.as_ref().is_some_and(|it| it.pending.is_none());
        }
        let before = self.view.input.command().map(str::to_owned);
        let outcome = change(&mut self.view.input);
        match self.view.input.command() {
            after if after == before.as_deref() => {}
            Some(_) => self.ask_for_completions()?,
            None => self.overlay = Overlay::None,
        }
        Ok(outcome)
    }
}
