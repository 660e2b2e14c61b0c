//! How the updates of each subscription, and the loss of the connection, change what is known.

use std::sync::Arc;

use anyhow::{Result, bail};
use snaga_shared::{Appearance, RequestId, Screen, SessionInfo, SessionState, Update};

use super::app::{App, Effect};
use super::keys::Keymap;
use super::theme::{ColourDepth, Palette};
use super::transcript::Aside;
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
            }
        }
        Ok(())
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
            Update::Screen(_) | Update::Sessions(_) | Update::Unknown => {}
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
        self.watch_sessions()?;
        self.adopt(&session.appearance);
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
                // A `y` that was meant for its program must not reach an approval.
                self.view.approval.note_answer(None);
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
            Update::Events { .. }
            | Update::Status { .. }
            | Update::Delta(_)
            | Update::Sessions(_)
            | Update::Unknown => {}
        }
        Ok(())
    }

    fn on_background_update(&mut self, subscription: RequestId, update: Update) -> Result<()> {
        match update {
            Update::Sessions(news) => self.on_session_news(news)?,
            Update::Ended { reason } if self.watch == Some(subscription) => {
                self.complain(format!("the other sessions are no longer followed: {reason}"));
            }
            other => {
                if let Some(preview) = self.overlay.preview() {
                    preview.on_update(subscription, other);
                }
            }
        }
        Ok(())
    }
}
