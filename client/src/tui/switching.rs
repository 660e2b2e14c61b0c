//! What the client does about sessions as a whole: it follows them all, tells of those that need a person, and
//! carries out the overview's orders.

use anyhow::{Result, ensure};
use snaga_shared::{Attention, Land, Request, Role, SessionId, SessionNews, Submit};

use super::app::{App, AppRequest, Effect};
use super::overlay::{Deed, Order, Overlay};
use super::sessions::Alert;
use super::view::ViewRequest;
use crate::link::{Incoming, Route, fresh_key};

impl App {
    pub fn on_session_news(&mut self, news: SessionNews) -> Result<()> {
        for Alert { session, text, rings } in self.sessions.take(news) {
            let is_shown = self.view.session == Some(session);
            // The broker knows only whether the owner looks, and this client may be a guest's.
            if is_shown && self.link.is_focused() {
                continue;
            }
            // The one on screen rings by its own status, whether or not anyone looks.
            if rings && !is_shown {
                self.effects.push(Effect::Ring);
            }
            if !self.appearance.no_notices {
                self.effects.push(Effect::Notify(text));
            }
        }
        let has_none = self.sessions.is_whole() && self.sessions.is_empty();
        ensure!(self.view.session.is_some() || !has_none, "there are no sessions");
        Ok(())
    }

    pub fn has_plan_to_accept(&self) -> bool {
        self.is_owner() && self.view.info.as_ref().is_some_and(|it| it.attention == Some(Attention::Plan))
    }

    pub fn accept_plan(&mut self) -> Result<()> {
        // A key that is held down must not send it twice.
        if let Some(session) = &mut self.view.info {
            session.attention = None;
        }
        self.view.transcript.follow();
        self.submit("/proceed".into(), ViewRequest::Action)
    }

    /// Says whether this client only watches, and would be allowed to drive.
    pub fn may_take_over(&self) -> bool {
        let Some(session) = self.view.info.as_ref().filter(|_| self.chosen_role == Role::Watch) else {
            return false;
        };
        let me = session.viewers.iter().find(|viewer| viewer.you).map(|viewer| &viewer.who.user);
        let is_granted =
            session.guests.iter().any(|grant| Some(&grant.user) == me && grant.role == Role::Drive);
        is_granted || !matches!(self.link.route, Route::Guest(_))
    }

    pub async fn take_over(&mut self) -> Result<()> {
        match self.link.change_role(Role::Drive).await {
            Ok(()) => {
                // The first status of the new connection says what the role has come to.
                self.chosen_role = Role::Drive;
                self.on_incoming(Incoming::Lost)
            }
            Err(error) => {
                self.complain(format!("cannot take over: {error:#}"));
                Ok(())
            }
        }
    }

    pub fn give_order(&mut self, Order { session, deed, words }: Order) -> Result<()> {
        let name = words.trim();
        let command = |text| Request::Send(Submit { session, text, key: fresh_key(), ..Submit::default() });
        let mut purpose = AppRequest::FromOverview;
        let request = match deed {
            Deed::Create { worktree } => {
                purpose = AppRequest::NewSession { is_throwaway: name.is_empty() };
                command(format!("/new {name}{}", if worktree { " --worktree" } else { "" }))
            }
            Deed::Rename => Request::Rename { session, name: name.to_owned() },
            Deed::Land => Request::Land(Land { session, key: fresh_key(), ..Land::default() }),
            Deed::Kill => {
                self.step_out_of(session)?;
                Request::Kill { session }
            }
            Deed::AcceptPlan if self.requests.values().any(|awaited| *awaited == purpose) => return Ok(()),
            Deed::AcceptPlan => command("/proceed".into()),
        };
        self.requests.insert(self.link.ask(request)?, purpose);
        Ok(())
    }

    /// Leaves a session that is about to be killed, which would else end this client too.
    fn step_out_of(&mut self, session: SessionId) -> Result<()> {
        if self.view.session != Some(session) {
            return Ok(());
        }
        let left = std::mem::take(&mut self.view);
        if let Overlay::Overview(overview) = &mut self.overlay {
            overview.home = None;
        }
        self.park(left)
    }

    /// Has the broker remove the sessions that this client has started without a name, if nothing came of them.
    pub async fn discard_throwaways(&mut self) {
        for session in std::mem::take(&mut self.throwaways) {
            if !self.views().any(|view| view.session == Some(session) && view.unsent().next().is_some()) {
                // One that is gone already is just as well.
                let _ = self.link.call(Request::Discard { session }).await;
            }
        }
    }
}
