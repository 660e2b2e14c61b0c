//! All the sessions, as far as this client has heard of them.

mod lookout;

use std::cmp::Reverse;

use ratatui::style::Style;
use snaga_shared::{SessionId, SessionInfo, SessionState};

pub use self::lookout::{Lookout, News};
use super::theme;

/// A session that is watched stays in the broker's memory, so no more than these are.
const WATCHED: usize = 32;

/// How much a session wants a person's attention, the most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    NeedsYou,
    Failed,
    Unread,
    Working,
    Idle,
    Stopped,
}

impl Standing {
    pub fn of(session: &SessionInfo) -> Self {
        match session.state {
            SessionState::Stopped => Self::Stopped,
            SessionState::Waiting | SessionState::Interrupted => Self::NeedsYou,
            _ if !session.suggestions.is_empty() => Self::NeedsYou,
            SessionState::Working => Self::Working,
            // Whoever ran a one-shot has had its outcome.
            _ if session.oneshot => Self::Idle,
            SessionState::Failed => Self::Failed,
            _ if session.unread > 0 => Self::Unread,
            SessionState::Idle | SessionState::Unknown => Self::Idle,
        }
    }

    pub fn mark(self) -> Option<char> {
        match self {
            Self::NeedsYou => Some('?'),
            Self::Failed => Some('✗'),
            Self::Unread => Some('●'),
            Self::Working => Some('◐'),
            Self::Idle | Self::Stopped => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NeedsYou => "needs you",
            Self::Failed => "failed",
            Self::Unread => "unread",
            Self::Working => "working",
            Self::Idle => "idle",
            Self::Stopped => "stopped",
        }
    }

    pub fn style(self) -> Style {
        match self {
            Self::NeedsYou => theme::WARNING.bold(),
            Self::Failed => theme::BAD,
            Self::Unread => theme::GOOD,
            Self::Working => theme::ACCENT,
            Self::Idle | Self::Stopped => theme::QUIET,
        }
    }
}

/// A session's number is its place here.
#[derive(Default)]
pub struct Roster(Vec<SessionInfo>);

impl Roster {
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

    /// Takes a status, which does not count unread replies. Returns whether it has just stopped working.
    pub fn update(&mut self, mut session: SessionInfo) -> bool {
        let Some(known) = self.0.iter_mut().find(|known| known.id == session.id) else {
            self.0.push(session);
            self.sort();
            return false;
        };
        let has_stopped = known.state == SessionState::Working && session.state != SessionState::Working;
        // A quick turn can begin and end between two statuses.
        let has_news = session.seq > known.seq && session.state == SessionState::Idle;
        session.unread = if session.clients == 0 { known.unread + u64::from(has_news) } else { 0 };
        *known = session;
        has_stopped
    }

    /// One-shots come last, so that scripts do not renumber the sessions that people use.
    fn sort(&mut self) {
        self.0.sort_by_key(|session| (session.oneshot, session.id));
    }

    /// Those of the session bar, each with its number.
    pub fn in_use(&self, shown: Option<SessionId>) -> impl Iterator<Item = (usize, &SessionInfo)> {
        self.0.iter().enumerate().filter(move |(_, session)| {
            Some(session.id) == shown || !(session.oneshot || session.state == SessionState::Stopped)
        })
    }

    /// The session that is `by` places along the bar.
    pub fn beside(&self, shown: Option<SessionId>, by: isize) -> Option<SessionId> {
        let sessions: Vec<_> = self.in_use(shown).map(|(_, session)| session.id).collect();
        let at = sessions.iter().position(|session| Some(*session) == shown)?;
        Some(sessions[(at as isize + by).rem_euclid(sessions.len() as isize) as usize])
    }

    pub fn worth_watching(&self, shown: Option<SessionId>) -> Vec<SessionId> {
        let mut others: Vec<_> =
            self.in_use(None).map(|(_, it)| it).filter(|it| Some(it.id) != shown).collect();
        others
            .sort_by_key(|session| (session.state != SessionState::Working, Reverse(session.last_activity)));
        others.iter().take(WATCHED).map(|session| session.id).collect()
    }
}
