//! How the broker's messages change what is known.

use std::sync::Arc;

use anyhow::{Result, bail};
use snaga_shared::{Appearance, EventKind, Failure, Reply, SessionInfo, SessionState, Update};

use super::app::{App, Asked, Effect};
use super::keys::Keymap;
use super::overlay::{Menu, Overlay};
use super::sessions::News;
use super::theme::{Depth, Palette};
use crate::link::{Ended, Incoming};

impl App {
    pub fn on_incoming(&mut self, incoming: Incoming) -> Result<()> {
        match incoming {
            Incoming::Update(update) => self.on_update(update)?,
            Incoming::Answer(id, Err(failure)) if Some(id) == self.view.subscription => {
                let Some(session) = self.previous else { bail!(failure) };
                self.show(session)?;
                self.previous = None;
                self.complain(failure.message);
            }
            Incoming::Answer(id, Ok(Reply::Text { text })) if Some(id) == self.view.subscription => {
                self.view.news = Some(text)
            }
            Incoming::Answer(id, answer) => {
                if let Some(asked) = self.asked.remove(&id) {
                    self.on_answer(asked, answer)?;
                }
            }
            Incoming::Progress(progress) => self.tell(progress),
            Incoming::Lost => {
                self.is_reconnecting = true;
                self.view.transcript.drop_streams();
                // It is answered by the next broker, and sets the lookout up again.
                self.list_sessions()?;
            }
        }
        Ok(())
    }

    /// Of the sessions that are not on screen.
    pub fn on_news(&mut self, news: News) -> Result<()> {
        match news {
            News::Status(session) => {
                let is_unseen = session.clients == 0;
                self.hear_of(*session, is_unseen);
            }
            News::Delta(delta) => {
                if let Overlay::Overview(overview) = &mut self.overlay
                    && overview.preview.session() == self.lookout.previewed()
                {
                    overview.preview.transcript.add_delta(delta);
                }
            }
            News::Gone => self.list_sessions()?,
        }
        Ok(())
    }

    fn hear_of(&mut self, session: SessionInfo, may_ring: bool) {
        let bell = session.bell;
        if self.roster.update(session) && bell && may_ring {
            self.effects.push(Effect::Ring);
        }
    }

    fn on_update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Events { events } => {
                for event in events {
                    self.view.info.iter_mut().for_each(|session| anticipate(session, &event.kind));
                    self.view.input.history.add(&event);
                    self.view.transcript.add(Arc::unwrap_or_clone(event));
                }
            }
            Update::Delta(delta) => self.view.transcript.add_delta(delta),
            Update::Status { session } => self.on_status(*session)?,
            Update::Ended { reason } => bail!(Ended(reason)),
            Update::Screen(screen) => self.on_screen(screen)?,
            Update::Unknown => {}
        }
        Ok(())
    }

    fn on_status(&mut self, session: SessionInfo) -> Result<()> {
        // A guest's role is the owner's to give and to change.
        let given = session.viewers.iter().find(|viewer| viewer.you).map(|viewer| viewer.role);
        self.role = given.unwrap_or(self.role).min(self.chosen_role);
        let has_stopped = self.is_moving() && session.state != SessionState::Working;
        self.effects.extend((has_stopped && session.bell).then_some(Effect::Ring));
        // The broker does not announce new sessions, so this is one of the times to look for them.
        if has_stopped || self.roster.is_empty() {
            self.list_sessions()?;
        }
        if let Some(news) = self.view.news.take() {
            self.view.transcript.add_aside(news);
        }
        self.adopt(&session.appearance);
        self.view
            .question
            .show(session.pending.as_ref().filter(|it| !it.question).map(|approval| approval.id));
        self.view.name.clone_from(&session.name);
        self.hear_of(session.clone(), false);
        self.view.info = Some(session);
        self.is_reconnecting = false;
        Ok(())
    }

    fn adopt(&mut self, appearance: &Appearance) {
        if !appearance.theme.is_empty() && *appearance != self.appearance {
            let (keymap, problems) = Keymap::with(&appearance.keys);
            self.keymap = keymap;
            self.palette = Palette::new(&appearance.theme, Depth::detect());
            self.appearance = appearance.clone();
            if !problems.is_empty() {
                self.complain(problems.join("; "));
            }
        }
    }

    fn on_answer(&mut self, asked: Asked, answer: Result<Reply, Failure>) -> Result<()> {
        let reply = match answer {
            Ok(reply) => reply,
            Err(failure) => return self.on_failure(asked, failure),
        };
        let shown = self.view.session;
        match (asked, reply, &mut self.overlay) {
            (Asked::Older(session), Reply::Events { events }, _) if shown == Some(session) => {
                self.view.transcript.add_older(events)
            }
            (Asked::Sent(session), Reply::Events { events }, overlay) if shown == Some(session) => {
                self.view.input.add_older(&events);
                overlay.show_history(&self.view.input.history);
            }
            (Asked::Preview(session), Reply::Events { events }, Overlay::Overview(overview)) => {
                overview.preview.add_events(session, events)
            }
            (Asked::Menu(typed), Reply::Menu { items }, overlay)
                if self.view.input.command() == Some(&typed) && !overlay.has_focus() =>
            {
                *overlay = if items.is_empty() {
                    Overlay::None
                } else {
                    Overlay::Menu(Menu::completing(typed, items))
                }
            }
            (Asked::Menu(typed), ..) if self.view.input.command() != Some(&typed) => self.ask_for_menu()?,
            (Asked::Panel, Reply::Text { text }, Overlay::Panel(panel)) => panel.add(&text),
            (Asked::Panel, ..) => {}
            (Asked::Sessions, Reply::Sessions { mut sessions, .. }, _) => {
                // The one on screen may be too old for the list.
                let is_listed = sessions.iter().any(|listed| Some(listed.id) == shown);
                sessions.extend(self.view.info.clone().filter(|_| !is_listed));
                self.roster.replace(sessions);
                self.lookout.try_again();
                anyhow::ensure!(shown.is_some() || !self.roster.is_empty(), "there are no sessions");
            }
            (Asked::Send(_, typed), Reply::Text { text }, _) => self.view.transcript.add_answer(typed, text),
            (_, Reply::Text { text }, _) => self.view.transcript.add_aside(text),
            (_, Reply::Switch { session, .. }, _) => self.show(session)?,
            (_, Reply::Answered { .. }, Overlay::Overview(_)) => self.list_sessions()?,
            (_, Reply::Terminal { terminal }, _) => self.show_terminal(terminal)?,
            (_, Reply::Draft { text }, _) => self.view.input.give_back(&text),
            (_, Reply::Detach, _) => self.is_detaching = true,
            _ => {}
        }
        Ok(())
    }

    fn on_failure(&mut self, asked: Asked, failure: Failure) -> Result<()> {
        match (asked, &mut self.overlay) {
            (Asked::Send(session, text), _) => {
                self.parked.get_mut(&session).unwrap_or(&mut self.view).input.give_back(&text)
            }
            // The next frame would only ask again.
            (Asked::Older(session) | Asked::Sent(session), _) if self.view.session == Some(session) => {
                bail!(failure)
            }
            (Asked::Preview(session), Overlay::Overview(overview)) => {
                overview.preview.add_events(session, Vec::new())
            }
            (Asked::Panel, overlay @ Overlay::Panel(_)) => *overlay = Overlay::None,
            _ => {}
        }
        self.complain(failure.message);
        Ok(())
    }
}

/// A status follows its events, and a frame may be drawn between them. It must not contradict them.
fn anticipate(session: &mut SessionInfo, event: &EventKind) {
    match event {
        EventKind::User { queued: Some(seq), .. } => session.queued.retain(|message| message.seq != *seq),
        EventKind::TurnEnded { .. } => session.retry = None,
        _ => {}
    }
}
