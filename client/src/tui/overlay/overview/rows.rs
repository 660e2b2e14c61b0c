//! The overview's table, with a row for each session.

use ratatui::text::{Line, Span};
use snaga_shared::{SessionInfo, SessionState, Timestamp};

use crate::text;
use crate::tui::render::{columns, padded};
use crate::tui::sessions::Urgency;
use crate::tui::theme;

/// A detail is shown only if this much is left for what the session is about.
const ABOUT_COLUMNS: usize = 24;
const DETAIL_COLUMNS: usize = 24;

type Detail = fn(&SessionInfo) -> Option<String>;

/// The first is the last to give way.
const DETAILS: [Detail; 3] = [
    |session| session.unlanded.as_ref().map(ToString::to_string),
    |session| session.spent.dollars(),
    |session| session.branch.clone(),
];

/// The widths of the columns.
pub struct Table {
    number: usize,
    name: usize,
    details: Vec<(Detail, usize)>,
    whole: usize,
}

impl Table {
    pub fn fitting(sessions: &[&SessionInfo], whole: usize) -> Self {
        let widest = |cell: Detail| {
            let cells = sessions.iter().filter_map(|session| cell(session));
            cells.map(|cell| columns(&text::fit(&cell, whole))).max().unwrap_or(0)
        };
        let mut table = Self {
            number: widest(|session| session.number.map(|number| number.to_string())),
            name: widest(|session| Some(session.name.clone())).min(whole / 4),
            details: Vec::new(),
            whole,
        };
        let mut room = whole.saturating_sub(table.start_of(&SessionInfo::default()).width() + ABOUT_COLUMNS);
        for (rank, detail) in DETAILS.into_iter().enumerate() {
            let width = widest(detail).min(DETAIL_COLUMNS);
            // The branch mostly repeats the name, so it waits until a title has room too.
            let spared = if rank + 1 == DETAILS.len() { ABOUT_COLUMNS } else { 0 };
            if width > 0 && width + 2 + spared <= room {
                table.details.push((detail, width));
                room -= width + 2;
            }
        }
        table
    }

    pub fn row(&self, session: &SessionInfo) -> Line<'static> {
        let mut line = self.start_of(session);
        for (detail, width) in &self.details {
            let cell = padded(&detail(session).unwrap_or_default(), *width);
            line.push_span(Span::styled(format!("{cell}  "), theme::QUIET));
        }
        line.push_span(text::fit(&about(session), self.whole.saturating_sub(line.width() + 1)));
        line
    }

    fn start_of(&self, session: &SessionInfo) -> Line<'static> {
        let urgency = Urgency::of(session);
        let number = session.number.map(|number| number.to_string()).unwrap_or_default();
        let age = text::short_duration(Timestamp::now().since(session.last_activity));
        Line::from_iter([
            Span::styled(format!("  {number:>0$} ", self.number), theme::QUIET),
            Span::styled(format!("{}  ", padded(&session.name, self.name)), theme::STRONG),
            Span::styled(format!("{} {:9}", urgency.mark().unwrap_or(' '), urgency.name()), urgency.style()),
            Span::styled(format!(" {:>4}  ", text::fit(&age, 4)), theme::QUIET),
        ])
    }
}

fn about(session: &SessionInfo) -> String {
    let open_todo = session.todos.iter().find(|todo| !todo.done).map(|todo| &todo.text);
    let step = session.progress.last().or(open_todo).filter(|_| session.state == SessionState::Working);
    match (text::pending(session), step) {
        (Some(pending), _) => pending,
        (None, _) if session.title.is_empty() => text::short_folder(&session.workspace),
        (None, Some(step)) => format!("{} · {step}", session.title),
        (None, None) => session.title.clone(),
    }
}

/// Says whether each word of `filter` is somewhere in what is known of the session, in any letter case.
pub fn matches(session: &SessionInfo, filter: &str) -> bool {
    if filter.is_empty() {
        return true;
    }
    let mut known =
        vec![session.name.clone(), session.title.clone(), about(session), session.state.to_string()];
    known.push(Urgency::of(session).name().into());
    known.extend(session.number.map(|number| number.to_string()));
    known.extend(session.attention.map(|attention| attention.to_string()));
    known.extend(session.branch.clone());
    known.extend(session.workspace.rsplit('/').next().map(str::to_owned));
    let known = known.join("\n").to_lowercase();
    filter.to_lowercase().split_whitespace().all(|word| known.contains(word))
}
