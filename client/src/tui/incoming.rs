//! How the broker's messages change what is known. Each goes, by its id, to whatever asked for it.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use snaga_shared::{
    Appearance, Failure, MenuItem, Reply, RequestId, Screen, SessionInfo, SessionState, Update,
};

use super::app::{App, Effect};
use super::keys::Keymap;
use super::overlay::{Menu, Overlay};
use super::theme::{ColourDepth, Palette};
use super::transcript::Aside;
use super::view::ViewRequest;
use crate::link::{Ended, Incoming};

impl App {
    pub fn on_incoming(&mut self, incoming: Incoming) -> Result<()> {
        match incoming {
            Incoming::Update(id, update) if self.view.subscription == Some(id) => {
                self.on_view_update(update)?
            }
            Incoming::Update(id, update) if self.is_live_terminal(id) => self.on_terminal_update(update)?,
            Incoming::Update(id, update) => self.on_background_update(id, update)?,
            Incoming::Reply(id, reply) => self.on_reply(id, reply)?,
            Incoming::Progress(progress) => self.tell(progress),
            Incoming::Lost => {
                self.is_reconnecting = true;
                self.view.transcript.drop_streams();
                if let Some(preview) = self.overlay.preview() {
                    preview.start_over();
                }
                self.list_sessions()?;
            }
        }
        Ok(())
    }

    fn is_live_terminal(&self, subscription: RequestId) -> bool {
        self.live.as_ref().is_some_and(|live| live.subscription == subscription)
    }

    fn on_view_update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Events { events } => {
                for event in events {
                    self.view.add_event(Arc::unwrap_or_clone(event));
                }
            }
            Update::Delta(delta) => self.view.transcript.add_delta(delta),
            Update::Status { session } => self.on_status(*session)?,
            Update::Ended { reason } => bail!(Ended(reason)),
            Update::Screen(_) | Update::Unknown => {}
        }
        Ok(())
    }

    fn on_status(&mut self, session: SessionInfo) -> Result<()> {
        // A guest's role is the owner's to give and to change.
        if let Some(viewer) = session.viewers.iter().find(|viewer| viewer.you) {
            self.role = viewer.role.min(self.chosen_role);
        }
        let has_stopped = self.view.is_working() && session.state != SessionState::Working;
        if has_stopped && session.bell {
            self.effects.push(Effect::Ring);
        }
        // The broker does not announce new sessions, so this is one of the times to look for them.
        if has_stopped || self.sessions.is_empty() {
            self.list_sessions()?;
        }
        self.adopt(&session.appearance);
        self.sessions.update(session.clone());
        self.view.set_status(session);
        self.is_reconnecting = false;
        Ok(())
    }

    fn adopt(&mut self, appearance: &Appearance) {
        if appearance.theme.is_empty() || *appearance == self.appearance {
            return;
        }
        self.keymap = Keymap::default();
        let problems = self.keymap.rebind_all(&appearance.keys);
        self.palette = Palette::new(&appearance.theme, ColourDepth::detect());
        self.appearance = appearance.clone();
        if !problems.is_empty() {
            self.complain(problems.join("; "));
        }
    }

    fn on_terminal_update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Screen(Screen { text, ending: Some(_), .. }) => {
                let text = text.trim_end().lines().map(|line| format!("    {line}\n")).collect();
                self.view.add_aside(Aside { command: None, text });
                self.leave_terminal()?;
            }
            Update::Screen(screen) => {
                if let Some(live) = &mut self.live {
                    live.set_screen(&screen);
                }
            }
            Update::Ended { reason } => {
                self.complain(reason.to_string());
                self.leave_terminal()?;
            }
            Update::Events { .. } | Update::Status { .. } | Update::Delta(_) | Update::Unknown => {}
        }
        Ok(())
    }

    fn on_background_update(&mut self, subscription: RequestId, update: Update) -> Result<()> {
        match update {
            Update::Status { session } => {
                let was_working = self
                    .sessions
                    .get(session.id)
                    .is_some_and(|known| known.state == SessionState::Working && known.seq <= session.seq);
                let has_stopped = was_working && session.state != SessionState::Working;
                // A session with a client of its own rings there.
                if has_stopped && session.bell && session.clients == 0 {
                    self.effects.push(Effect::Ring);
                }
                self.sessions.update(*session);
            }
            Update::Ended { .. } => {
                self.background.mark_ended(subscription);
                self.list_sessions()?;
            }
            other => {
                if let Some(preview) = self.overlay.preview() {
                    preview.on_update(subscription, other);
                }
            }
        }
        Ok(())
    }

    fn on_reply(&mut self, id: RequestId, reply: Result<Reply, Failure>) -> Result<()> {
        if self.view.subscription == Some(id) {
            return self.on_subscribed(reply);
        }
        if let Some(request) = self.view.requests.remove(&id) {
            return match reply {
                Ok(reply) => self.on_view_reply(request, reply),
                Err(failure) => self.on_view_failure(request, failure),
            };
        }
        if self.parked.values().any(|view| view.requests.contains_key(&id)) {
            return self.on_parked_reply(id, reply);
        }
        let is_app_request = self.requests.remove(&id).is_some();
        match reply {
            Ok(Reply::Sessions { sessions, .. }) if is_app_request => self.on_sessions(sessions)?,
            Ok(_) => {}
            Err(failure) if is_app_request => self.complain(failure.message),
            Err(failure) if self.is_live_terminal(id) => {
                self.complain(failure.message);
                self.leave_terminal()?;
            }
            Err(_) => self.background.mark_ended(id),
        }
        Ok(())
    }

    fn on_subscribed(&mut self, reply: Result<Reply, Failure>) -> Result<()> {
        match reply {
            // The text says what happened while nobody looked.
            Ok(Reply::Text { text }) => self.view.held_asides.push(Aside { command: None, text }),
            Ok(_) => {}
            Err(failure) => {
                let Some(session) = self.previous else { bail!(failure) };
                self.show(session)?;
                self.previous = None;
                self.complain(failure.message);
            }
        }
        Ok(())
    }

    fn on_sessions(&mut self, mut sessions: Vec<SessionInfo>) -> Result<()> {
        // The one on screen may be too old for the list.
        if let Some(shown) = &self.view.info
            && !sessions.iter().any(|listed| listed.id == shown.id)
        {
            sessions.push(shown.clone());
        }
        self.sessions.replace(sessions);
        self.background.forget_ended();
        ensure!(self.view.session.is_some() || !self.sessions.is_empty(), "there are no sessions");
        Ok(())
    }

    fn on_view_reply(&mut self, request: ViewRequest, reply: Reply) -> Result<()> {
        match reply {
            Reply::Events { events } if request == ViewRequest::OlderEvents => {
                self.view.transcript.add_older(events)
            }
            Reply::Events { events } if request == ViewRequest::OlderMessages => {
                self.view.input.add_older(&events);
                self.overlay.show_history(&self.view.input.history);
            }
            Reply::Menu { items } => {
                if let ViewRequest::Completions(typed) = request {
                    self.on_completions(typed, items)?;
                }
            }
            Reply::Text { text } => match request {
                ViewRequest::PanelSection(number) => self.overlay.fill_panel(number, text),
                other => self.view.add_aside(answer_to(other, text)),
            },
            Reply::Switch { session, .. } => self.show(session)?,
            Reply::Terminal { terminal } => self.show_terminal(terminal)?,
            Reply::Draft { text } => self.view.input.give_back(&text),
            Reply::Detach => self.is_detaching = true,
            _ => {}
        }
        Ok(())
    }

    fn on_completions(&mut self, typed: String, items: Vec<MenuItem>) -> Result<()> {
        if self.view.input.command() != Some(&typed) {
            return self.ask_for_completions();
        }
        if !self.overlay.has_focus() {
            self.overlay =
                if items.is_empty() { Overlay::None } else { Overlay::Menu(Menu::completing(typed, items)) };
        }
        Ok(())
    }

    fn on_view_failure(&mut self, request: ViewRequest, failure: Failure) -> Result<()> {
        match request {
            ViewRequest::Typed(text) => self.view.input.give_back(&text),
            // The next frame would only ask again.
            ViewRequest::OlderEvents | ViewRequest::OlderMessages => bail!(failure),
            ViewRequest::PanelSection(_) if matches!(self.overlay, Overlay::Panel(_)) => {
                self.overlay = Overlay::None
            }
            ViewRequest::PanelSection(_) | ViewRequest::Completions(_) | ViewRequest::Action => {}
        }
        self.complain(failure.message);
        Ok(())
    }

    /// Gives a reply to a session that has left the screen. The one on screen gets at most a remark,
    /// which names the other.
    fn on_parked_reply(&mut self, id: RequestId, reply: Result<Reply, Failure>) -> Result<()> {
        let asker = self.parked.values_mut().find_map(|view| Some((view.requests.remove(&id)?, view)));
        let Some((request, view)) = asker else { return Ok(()) };
        let asker = view.name.clone();
        match reply {
            Ok(Reply::Text { text }) => view.add_aside(answer_to(request, text)),
            Ok(Reply::Draft { text }) => view.input.give_back(&text),
            Ok(Reply::Terminal { terminal }) => self.tell(format!("{asker}: terminal {terminal} is open")),
            Ok(Reply::Switch { name, .. }) => {
                self.tell(format!("{asker}: the session {name} is ready"));
                self.list_sessions()?;
            }
            Ok(_) => {}
            Err(failure) => {
                if let ViewRequest::Typed(text) = request {
                    view.input.give_back(&text);
                }
                self.complain(format!("{asker}: {failure}"));
            }
        }
        Ok(())
    }
}

/// Returns a slash command's answer, under the command if the user typed it.
fn answer_to(request: ViewRequest, text: String) -> Aside {
    let command = match request {
        ViewRequest::Typed(command) => Some(command),
        _ => None,
    };
    Aside { command, text }
}
