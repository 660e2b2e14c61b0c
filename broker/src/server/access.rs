//! Who may do what. Every request passes through here, with the session's grants as they are at that moment.

use std::sync::Arc;

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::{Forbidden, NotFound};
use snaga_shared::{
    Answer, Find, Keys, List, Reply, Request, Role, SessionId, SessionInfo, Submit, Subscribe,
};

use super::connection::Connection;
use crate::commands::Access;
use crate::session::Session;

/// What a request needs, and in which session. No wildcard, so a new one cannot be added without a decision.
fn needs(request: &Request) -> (Access, Option<SessionId>) {
    match request {
        Request::Identify(_) | Request::List(_) | Request::Find(_) | Request::Unsubscribe { .. } => {
            (Access::Watch, None)
        }
        Request::Complete { session, .. } => (Access::Watch, *session),
        Request::Subscribe(Subscribe { session, detach_others: false, .. })
        | Request::History { session, .. }
        | Request::ReadResult { session, .. }
        | Request::Context { session } => (Access::Watch, Some(*session)),
        // A slash command is checked again, by its own entry.
        Request::Send(Submit { session, .. }) => (Access::Suggest, Some(*session)),
        Request::Answer(Answer { session, .. })
        | Request::Type(Keys { session, .. })
        | Request::Interrupt { session, .. } => (Access::Drive, Some(*session)),
        Request::Broker {}
        | Request::Subscribe(_)
        | Request::Create(_)
        | Request::Fork(_)
        | Request::Configure { .. }
        | Request::Resume { .. }
        | Request::Rename { .. }
        | Request::Kill { .. }
        | Request::Remove { .. }
        | Request::Search { .. }
        | Request::Trust { .. }
        | Request::Memory { .. }
        | Request::Past { .. }
        | Request::Upload { .. }
        | Request::Doctor { .. }
        | Request::Share { .. }
        | Request::Backup { .. }
        | Request::Import { .. }
        | Request::Upgrade { .. } => (Access::Own, None),
    }
}

impl Connection {
    /// Returns the role that the caller has for this request.
    pub async fn authorise(&mut self, request: &Request) -> Result<Role> {
        let (needed, session) = needs(request);
        let role = match self.caller.guest.zip(session) {
            Some((uid, session)) => self.admit(uid, session).await?.min(self.chosen_role),
            None => self.chosen_role,
        };
        self.require(role, needed).map(|()| role)
    }

    pub fn access(&self, role: Role) -> Access {
        match role {
            Role::Drive if self.caller.guest.is_none() => Access::Own,
            Role::Drive => Access::Drive,
            Role::Suggest => Access::Suggest,
            Role::Watch | Role::Unknown => Access::Watch,
        }
    }

    pub fn require(&self, role: Role, needed: Access) -> Result<()> {
        let held = self.access(role);
        let complaint = match held {
            Access::Own | Access::Drive => "only the owner can do that",
            Access::Suggest => "this client can only suggest",
            Access::Watch => "this client only watches",
        };
        ensure!(held >= needed, Forbidden.because(complaint));
        Ok(())
    }

    /// To a guest, a session that is not shared does not exist. The first use of one that is gets logged.
    async fn admit(&mut self, uid: u32, id: SessionId) -> Result<Role> {
        let unknown = || NotFound.because(format!("there is no session with the id {id}"));
        let session = self.broker.registry.open(id).await.map_err(|_| unknown())?;
        let role = session.role_of(uid).await.ok_or_else(unknown)?;
        if !self.visited.contains(&id) {
            session.note_visit(&self.caller.author, true).await?;
            self.visited.push(id);
        }
        Ok(role)
    }

    pub async fn list(&self, List { latest, after }: List) -> Result<Reply> {
        let registry = &self.broker.registry;
        let mut ids = match self.caller.guest {
            Some(uid) => registry.services.store.shared_with(Some(uid)).await?,
            None => registry.services.store.sessions(latest).await?,
        };
        ids.retain(|id| Some(*id) > after);
        let (sessions, more) = registry.list(ids).await?;
        Ok(Reply::Sessions { sessions, more })
    }

    pub async fn find(&self, find: Find) -> Result<Arc<Session>> {
        let registry = &self.broker.registry;
        let Some(uid) = self.caller.guest else { return registry.find(find, &self.caller).await };
        // A guest's folder means nothing here, so the latest of all stands in for its latest.
        let is_meant = |session: &SessionInfo| match &find {
            Find::Name(name) => session.name == *name,
            Find::Prefix(prefix) => session.name.starts_with(prefix),
            Find::Latest { .. } => true,
        };
        let (mut found, _) = registry.list(registry.services.store.shared_with(Some(uid)).await?).await?;
        found.retain(is_meant);
        found.sort_by_key(|session| session.last_activity);
        let meant = match (&find, found.as_slice()) {
            (Find::Prefix(prefix), [_, _, ..]) => found.iter().find(|session| session.name == *prefix),
            _ => found.last(),
        };
        registry
            .open(
                meant.ok_or_else(|| NotFound.because("that is not one of the sessions shared with you"))?.id,
            )
            .await
    }
}
