//! How the broker's replies change what is known. Each goes, by its id, to whatever asked for it.

use anyhow::{Result, bail};
use snaga_shared::{Failure, MenuItem, Reply, RequestId, prose};

use super::app::{App, AppRequest};
use super::live::LiveTerminal;
use super::overlay::{Menu, Overlay};
use super::places::Places;
use super::review::Review;
use super::transcript::Aside;
use super::view::{Sheet, ViewRequest};
use crate::qr;

impl App {
    pub fn on_reply(&mut self, id: RequestId, reply: Result<Reply, Failure>) -> Result<()> {
        if self.view.subscription == Some(id) {
            return self.on_subscribed(reply);
        }
        if self.images.is_under_way(id) {
            return self.on_image_reply(id, reply.err());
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
        let request = self.requests.remove(&id);
        match reply {
            Ok(Reply::Switch { session, name })
                if let Some(AppRequest::NewSession { is_throwaway }) = request =>
            {
                self.throwaways.extend(is_throwaway.then_some(session));
                // A worktree takes a while, and the user may have moved on.
                match self.overlay {
                    Overlay::Overview(_) => self.show(session)?,
                    _ => self.tell(format!("the session {name} is ready")),
                }
            }
            Ok(_) if self.is_live_terminal(id) => self.live.iter_mut().for_each(LiveTerminal::forget_size),
            Ok(_) => {}
            Err(failure) if self.watch == Some(id) && self.view.session.is_none() => bail!(failure),
            Err(failure) if request.is_some() || self.watch == Some(id) => self.complain(failure.message),
            Err(failure) if self.is_live_terminal(id) => {
                self.complain(failure.message);
                self.leave_terminal()?;
            }
            // The session of a preview has been removed, which the list is about to show.
            Err(_) => {}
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

    fn on_view_reply(&mut self, request: ViewRequest, reply: Reply) -> Result<()> {
        match reply {
            Reply::Events { events } if request == ViewRequest::OlderEvents => {
                self.view.transcript.add_page(events)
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
            Reply::Weight { tokens } => self.view.draft_weight.reference_tokens = tokens,
            Reply::Text { text } => match request {
                ViewRequest::PanelSection(number) => self.overlay.fill_panel(number, text),
                other => self.view.add_aside(answer_to(other, text)),
            },
            Reply::Link { address, text } => {
                self.view.add_aside(answer_to(request, show_link(&address, &text)))
            }
            Reply::Switch { session, .. } => {
                let is_unnamed = match &request {
                    ViewRequest::Typed(text) => text.trim() == "/new",
                    other => *other == ViewRequest::Action,
                };
                self.throwaways.extend(is_unnamed.then_some(session));
                self.show(session)?;
            }
            Reply::Terminal { terminal } => self.show_terminal(terminal)?,
            Reply::Review { turn } => self.open_review(turn),
            Reply::Changes { changes } => {
                if let ViewRequest::Changes(wanted) = request {
                    self.on_changes(wanted, Ok(changes));
                }
            }
            Reply::Places { words, places } => self.open_places(words, places),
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
            self.overlay = Menu::completing(typed, items).map_or(Overlay::None, Overlay::Menu);
        }
        Ok(())
    }

    fn on_view_failure(&mut self, request: ViewRequest, failure: Failure) -> Result<()> {
        match request {
            ViewRequest::Typed(text) => self.view.input.give_back(&text),
            ViewRequest::Changes(wanted) => {
                self.on_changes(wanted, Err(failure));
                return Ok(());
            }
            // The gauge does without, as for a guest, whose references are not followed.
            ViewRequest::ReferenceTokens => return Ok(()),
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
            Ok(Reply::Link { address, text }) => {
                view.add_aside(answer_to(request, show_link(&address, &text)))
            }
            Ok(Reply::Review { turn }) => view.sheet = Some(Sheet::Review(Box::new(Review::of_turn(turn)))),
            Ok(Reply::Places { words, places }) => {
                view.sheet = Some(Sheet::Places(Places::new(words, places, view.session)))
            }
            Ok(Reply::Draft { text }) => view.input.give_back(&text),
            Ok(Reply::Terminal { terminal }) => self.tell(format!("{asker}: terminal {terminal} is open")),
            Ok(Reply::Switch { name, .. }) => {
                self.tell(format!("{asker}: the session {name} is ready"));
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

fn show_link(address: &str, text: &str) -> String {
    let code = qr::draw(address).unwrap_or_default();
    format!("{text}\n\n{}", prose::fenced("", &format!("{code}\n{address}")))
}

/// Returns a slash command's answer, under the command if the user typed it.
fn answer_to(request: ViewRequest, text: String) -> Aside {
    let command = match request {
        ViewRequest::Typed(command) => Some(command),
        _ => None,
    };
    Aside { command, text }
}
