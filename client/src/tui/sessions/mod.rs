//! All the sessions, as far as this client has heard of them.

mod attention;
mod background;

use std::cmp::Reverse;

use snaga_shared::{SessionId, SessionInfo, SessionState};

pub use self::attention::Attention;
pub use self::background::Background;

/// A session that is followed stays in the broker's memory, so no more than these are.
const MOST_FOLLOWED: usize = 32;

/// A session with the number that the bar shows for it.
#[derive(Clone, Copy)]
pub struct Numbered<'a> {
    pub number: usize,
    pub session: &'a SessionInfo,
}

/// A session's number is its place in this list.
#[derive(Default)]
pub struct SessionList(Vec<SessionInfo>);

impl SessionList {
    pub fn all(&self) -> &[SessionInfo] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, session: SessionId) -> Option<&SessionInfo> {
        self.0.iter().find(|known| known.id == session)
    }

    /// Takes the broker's list, which a status may have overtaken on its way.
    pub fn replace(&mut self, mut sessions: Vec<SessionInfo>) {
        for listed in &mut sessions {
            match self.get(listed.id) {
                Some(known) if known.seq > listed.seq => listed.clone_from(known),
                // The broker marks a session as read only a moment after it has been left.
                Some(known) if known.seq == listed.seq => listed.unread = listed.unread.min(known.unread),
                _ => {}
            }
        }
        self.0 = sessions;
        self.sort();
    }

    /// Takes a status. That does not count unread replies, so they are estimated here.
    pub fn update(&mut self, mut session: SessionInfo) {
        let Some(known) = self.0.iter_mut().find(|known| known.id == session.id) else {
            self.0.push(session);
            return self.sort();
        };
        // The list, or another subscription to the same session, may be ahead of this one.
        if session.seq < known.seq {
            return;
        }
        // A quick turn can begin and end between two statuses.
        let has_news = session.seq > known.seq && session.state == SessionState::Idle;
        session.unread = if session.clients == 0 { known.unread + u64::from(has_news) } else { 0 };
        *known = session;
    }

    /// Puts one-shots last, so that scripts do not renumber the sessions that people use.
    fn sort(&mut self) {
        self.0.sort_by_key(|session| (session.oneshot, session.id));
    }

    pub fn numbered(&self) -> impl Iterator<Item = Numbered<'_>> {
        self.0.iter().enumerate().map(|(number, session)| Numbered { number, session })
    }

    /// Returns the sessions of the bar: the one on screen, and all that are neither one-shots nor stopped.
    pub fn in_bar(&self, shown: Option<SessionId>) -> impl Iterator<Item = Numbered<'_>> {
        self.numbered().filter(move |Numbered { session, .. }| {
            Some(session.id) == shown || !(session.oneshot || session.state == SessionState::Stopped)
        })
    }

    /// Returns the session that is `by` places along the bar, around its ends.
    pub fn beside(&self, shown: Option<SessionId>, by: isize) -> Option<SessionId> {
        let sessions: Vec<_> = self.in_bar(shown).map(|tab| tab.session.id).collect();
        let at = sessions.iter().position(|session| Some(*session) == shown)?;
        Some(sessions[(at as isize + by).rem_euclid(sessions.len() as isize) as usize])
    }

    /// Returns the other sessions of the bar that are most likely to change.
    pub fn most_active(&self, shown: Option<SessionId>) -> Vec<SessionId> {
        let mut others: Vec<_> = self.in_bar(None).map(|tab| tab.session).collect();
        others.retain(|session| Some(session.id) != shown);
        others
            .sort_by_key(|session| (session.state != SessionState::Working, Reverse(session.last_activity)));
        others.iter().take(MOST_FOLLOWED).map(|session| session.id).collect()
    }
}
