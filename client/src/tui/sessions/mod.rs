//! All the sessions, as the broker announces them.

mod alert;
mod urgency;

use snaga_shared::{SessionId, SessionInfo, SessionNews};

pub use self::alert::{Alert, window_title};
pub use self::urgency::Urgency;

/// The sessions are in the order of their numbers, and those without one come last.
#[derive(Default)]
pub struct SessionList {
    sessions: Vec<SessionInfo>,
    is_whole: bool,
}

impl SessionList {
    /// Returns none until the first listing is whole, so that nothing is chosen from a part of it.
    pub fn all(&self) -> &[SessionInfo] {
        if self.is_whole { &self.sessions } else { &[] }
    }

    pub fn is_empty(&self) -> bool {
        self.all().is_empty()
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub fn get(&self, session: SessionId) -> Option<&SessionInfo> {
        self.sessions.iter().find(|known| known.id == session)
    }

    pub fn with_number(&self, number: u64) -> Option<SessionId> {
        self.all().iter().find(|session| session.number == Some(number)).map(|session| session.id)
    }

    /// Takes what the broker has announced, and returns what of it a person should hear.
    pub fn take(&mut self, SessionNews { sessions, gone, listed }: SessionNews) -> Vec<Alert> {
        let mut alerts = Vec::new();
        for session in sessions {
            let earlier = self.sessions.extract_if(.., |known| known.id == session.id).next();
            if self.is_whole {
                alerts.extend(Alert::between(earlier.as_ref(), &session));
            }
            self.sessions.push(session);
        }
        self.sessions.retain(|session| !gone.contains(&session.id));
        if let Some(listed) = listed {
            self.sessions.retain(|session| listed.contains(&session.id));
            self.is_whole = true;
        }
        self.sessions.sort_by_key(|session| (session.number.is_none(), session.number, session.id));
        alerts
    }

    /// Returns the sessions of the bar: the one on screen, those with a number, and a one-shot that needs a person.
    pub fn in_bar(&self, shown: Option<SessionId>) -> impl Iterator<Item = &SessionInfo> {
        self.all().iter().filter(move |session| {
            let is_in_need = session.attention.is_some() && session.lead.is_none();
            Some(session.id) == shown || session.number.is_some() || is_in_need
        })
    }

    /// Returns the session that is `by` places along the bar, around its ends.
    pub fn beside(&self, shown: Option<SessionId>, by: isize) -> Option<SessionId> {
        let sessions: Vec<_> = self.in_bar(shown).map(|session| session.id).collect();
        let at = sessions.iter().position(|session| Some(*session) == shown)?;
        Some(sessions[(at as isize + by).rem_euclid(sessions.len() as isize) as usize])
    }

    /// Returns the most urgent of the other sessions that have something for a person, and of equals the next.
    pub fn next_waiting(&self, shown: Option<SessionId>) -> Option<SessionId> {
        let mut sessions: Vec<_> = self.in_bar(shown).collect();
        let at = sessions.iter().position(|session| Some(session.id) == shown)?;
        sessions.rotate_left(at);
        let next = sessions.into_iter().skip(1).min_by_key(|session| Urgency::of(session))?;
        (Urgency::of(next) <= Urgency::Unread).then_some(next.id)
    }
}
