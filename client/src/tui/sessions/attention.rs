//! How much a session wants a person's attention, and how the bar and the overview show that.

use ratatui::style::Style;
use snaga_shared::{SessionInfo, SessionState};

use crate::tui::theme;

/// The variants are ordered from the most urgent to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attention {
    NeedsYou,
    Failed,
    Unread,
    Working,
    Idle,
    Stopped,
}

impl Attention {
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
