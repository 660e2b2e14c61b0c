//! Lists that stand above the input: the slash menu, the sessions, and the keys.

use ratatui::text::{Line, Span};
use snaga_shared::{MenuItem, SessionId, SessionInfo};
use unicode_width::UnicodeWidthStr;

use super::theme;
use super::wrap::Lines;
use crate::text;

const KEYS: [(&str, &str); 13] = [
    ("Enter", "send; while the agent works, it steers at the next step"),
    ("Alt-Enter, Ctrl-j", "new line"),
    ("/", "commands"),
    ("Esc", "close a menu, else interrupt"),
    ("Ctrl-c", "clear the draft, else interrupt"),
    ("y Enter, n Enter", "allow or deny, when asked"),
    ("PgUp, PgDn", "scroll; on an empty input also Up, Down, Home and End"),
    ("Ctrl-d, Ctrl-x d", "detach; the agent keeps working"),
    ("Ctrl-x c", "new session"),
    ("Ctrl-x s", "list sessions"),
    ("Ctrl-x n, p, l", "next, previous, last session"),
    ("Ctrl-x 0 to 9", "session by number"),
    ("Ctrl-x ?", "these keys"),
];

#[derive(Default)]
pub enum Overlay {
    #[default]
    None,
    Keys,
    /// `typed` is the input that the items complete.
    Menu {
        typed: String,
        items: Vec<MenuItem>,
        chosen: Option<usize>,
    },
    Sessions {
        sessions: Vec<SessionInfo>,
        chosen: usize,
    },
}

impl Overlay {
    pub fn sessions(sessions: Vec<SessionInfo>, current: Option<SessionId>) -> Self {
        let chosen = sessions.iter().position(|session| Some(session.id) == current).unwrap_or(0);
        Self::Sessions { sessions, chosen }
    }

    pub fn step(&mut self, by: isize) {
        let stepped = |at: isize, count: usize| (at + by).rem_euclid(count.max(1) as isize) as usize;
        match self {
            Self::Menu { items, chosen, .. } => {
                *chosen = Some(chosen.map_or(0, |at| stepped(at as isize, items.len())))
            }
            Self::Sessions { sessions, chosen } => *chosen = stepped(*chosen as isize, sessions.len()),
            Self::None | Self::Keys => {}
        }
    }

    pub fn lines(&self, width: usize, height: usize) -> Lines {
        let (rows, chosen): (Vec<(String, Span, String)>, _) = match self {
            Self::None => return Lines::new(),
            Self::Keys => {
                (KEYS.map(|(keys, does)| (keys.to_owned(), Span::default(), does.to_owned())).into(), None)
            }
            Self::Menu { items, chosen, .. } => (
                items.iter().map(|item| (item.label.clone(), Span::default(), item.help.clone())).collect(),
                *chosen,
            ),
            Self::Sessions { sessions, chosen } => {
                let digits = sessions.len().saturating_sub(1).to_string().len();
                let row = |(number, session): (usize, &SessionInfo)| {
                    let about = text::pending(session)
                        .or(Some(session.title.clone()))
                        .filter(|about| !about.is_empty());
                    let state = Span::styled(
                        format!("{:12}", session.state.to_string()),
                        theme::of_state(session.state),
                    );
                    (
                        format!("{number:digits$} {}", session.name),
                        state,
                        about.unwrap_or(session.workspace.clone()),
                    )
                };
                (sessions.iter().enumerate().map(row).collect(), Some(*chosen))
            }
        };
        let column = rows.iter().map(|(label, ..)| label.width()).max().unwrap_or(0).min(width / 2);
        let first = (chosen.unwrap_or(0) + 1).saturating_sub(height);
        let line = |(index, (label, state, about)): (usize, (String, Span<'static>, String))| {
            let (label, style) = (
                text::fit(&label, column),
                if Some(index) == chosen { theme::SELECTED } else { theme::ACCENT },
            );
            let padding = " ".repeat(column.saturating_sub(label.width()) + 2);
            let about = Span::styled(
                text::fit(&about, width.saturating_sub(column + 4 + state.width())),
                theme::QUIET,
            );
            Line::from_iter(["  ".into(), Span::styled(label, style), padding.into(), state, about])
        };
        rows.into_iter().enumerate().skip(first).take(height).map(line).collect()
    }
}
