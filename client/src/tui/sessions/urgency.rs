//! How much a session wants a person's attention, and how the bar and the overview show that.

use ratatui::style::Style;
use snaga_shared::{Attention, SessionInfo, SessionState};

use crate::tui::theme;

/// The variants are ordered from the most urgent to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    NeedsYou,
    Failed,
    Unread,
    Working,
    Idle,
    Stopped,
}

impl Urgency {
    pub fn of(session: &SessionInfo) -> Self {
        // Whoever has started a one-shot or a sub-agent has had its outcome.
        let is_reported = session.oneshot || session.lead.is_some();
        match (session.attention, session.state) {
            (Some(Attention::Failed), _) => Self::Failed,
            (Some(_), _) => Self::NeedsYou,
            (None, SessionState::Stopped) => Self::Stopped,
            (None, SessionState::Working) => Self::Working,
            _ if is_reported => Self::Idle,
            (None, SessionState::Failed) => Self::Failed,
            _ if session.unread > 0 => Self::Unread,
            _ => Self::Idle,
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
