//! The rows above the input that say what goes on without a person: the to-do list, the goal, the queue.

use ratatui::style::Style;
use ratatui::text::Span;
use snaga_shared::{SessionInfo, Todo};

use crate::tui::render::{Margin, Row, Rows, columns};
use crate::tui::theme;
use crate::{narration, text};

const QUEUED_SHOWN: usize = 3;
const TODOS_SHOWN: usize = 5;
const PORTS_SHOWN: usize = 3;
const RETRY_ROWS: usize = 3;

const GAP: &str = "  ";

struct Item {
    text: String,
    style: Style,
}

fn item(marker: char, text: impl AsRef<str>, style: Style) -> Item {
    Item { text: format!("{marker} {}", text.as_ref()), style }
}

/// Returns a row for each thing, for a screen that has them to spare.
pub fn in_rows(session: &SessionInfo, width: usize) -> Rows {
    let mut items: Vec<_> = progress(session).collect();
    items.extend(ports(session, PORTS_SHOWN));
    if let Some(open) = first_open_todo(session) {
        let around = session.todos.iter().enumerate().skip(open.saturating_sub(1)).take(TODOS_SHOWN);
        items.extend(around.map(|(at, Todo { text, done })| match at == open {
            true => present_todo(session, at),
            false => item(if *done { '✓' } else { '○' }, text, theme::QUIET),
        }));
    }
    items.extend(staged(session));
    items.extend(queued(session, QUEUED_SHOWN));
    let row = |Item { text, style }| Row::from([Span::styled(text::fit(&text, width), style)]);
    let mut rows: Rows = items.into_iter().map(row).collect();
    if let Some(retry) = &session.retry {
        let countdown = text::fit(&text::countdown(retry), RETRY_ROWS * width);
        rows.extend(Margin::hanging("↻ ", theme::WARNING).text(&countdown, theme::WARNING, width));
    }
    rows
}

/// Returns one row for all of them, with what matters most at its start.
pub fn in_one_row(session: &SessionInfo, width: usize) -> Option<Row> {
    let mut items =
        Vec::from_iter(session.retry.as_ref().map(|it| item('↻', text::countdown(it), theme::WARNING)));
    items.extend(queued(session, 1));
    items.extend(staged(session));
    items.extend(first_open_todo(session).map(|open| present_todo(session, open)));
    items.extend(progress(session));
    items.extend(ports(session, 1));

    // The longest are cut, until all fit.
    let needs: Vec<_> = items.iter().map(|item| columns(&text::fit(&item.text, width))).collect();
    let total = |most: usize| needs.iter().map(|need| most.min(*need) + GAP.len()).sum::<usize>();
    let most = (1..=width).rev().find(|&most| total(most) <= width + GAP.len()).unwrap_or(width);
    let span = |Item { text, style }| Span::styled(text::fit(&text, most) + GAP, style);
    let spans: Vec<_> = items.into_iter().map(span).collect();
    (!spans.is_empty()).then_some(Row { spans, code: None })
}

/// A list that an earlier turn has left says nothing of what the agent does now.
fn first_open_todo(session: &SessionInfo) -> Option<usize> {
    session.todos.iter().position(|todo| !todo.done).filter(|_| session.todos_current)
}

fn present_todo(session: &SessionInfo, at: usize) -> Item {
    item('○', format!("{}/{} {}", at + 1, session.todos.len(), session.todos[at].text), theme::PLAIN)
}

fn progress(session: &SessionInfo) -> impl Iterator<Item = Item> {
    session.progress.iter().map(|line| item('◆', line, theme::ACCENT))
}

fn ports(session: &SessionInfo, most: usize) -> impl Iterator<Item = Item> {
    let shown = session.ports.iter().take(most).map(|it| format!("port {} is at {}", it.port, it.url()));
    let others = session.ports.len().saturating_sub(most);
    let more = (others > 0).then(|| format!("and {others} more: /ports"));
    shown.chain(more).map(|line| item('⇄', line, theme::QUIET))
}

fn staged(session: &SessionInfo) -> Option<Item> {
    let line = || format!("with the next message: {}", narration::attachments(&session.staged));
    (!session.staged.is_empty()).then(|| item('+', line(), theme::QUIET))
}

fn queued(session: &SessionInfo, most: usize) -> impl Iterator<Item = Item> {
    let shown = session.queued.iter().take(most).map(|queued| match session.viewers.as_slice() {
        [only] if only.who.user == queued.author.user => format!("queued: {}", queued.preview),
        _ => format!("queued by {}: {}", queued.author, queued.preview),
    });
    let others = session.queued.len().saturating_sub(most);
    shown.chain((others > 0).then(|| format!("and {others} more"))).map(|line| item('↳', line, theme::QUIET))
}
