//! How each event looks in the transcript.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use snaga_shared::{Author, EventKind, ToolStatus};

use super::wrap::{Lines, Margin};
use super::{markdown, theme};
use crate::{narration, text};

/// Of a pasted log or file, the start is enough to recognise it by. `snaga log` has all of it.
const MESSAGE_BYTES: usize = 16 << 10;
const OUTPUT_LINES: usize = 6;
const DIFF_LINES: usize = 40;
const COMMAND_LINES: usize = 4;
const THINKING_LINES: usize = 3;

pub fn event(kind: &EventKind, width: usize) -> Lines {
    match kind {
        EventKind::Created { workspace, .. } => {
            let welcome = format!(
                "snaga in {workspace}\nCtrl-x d detaches, and the agent keeps working. Ctrl-x ? lists the keys."
            );
            indent().text(&welcome, theme::QUIET, width)
        }
        EventKind::User { text, author, .. } => message(text, author, width),
        EventKind::Assistant { text, thinking: thought, .. } => {
            let mut lines = thinking(thought, width);
            lines.extend(reply(text, width));
            lines
        }
        other => narration::of(other).map_or_else(Lines::new, |remark| {
            let style = theme::of_tone(remark.tone);
            Margin::hanging("◦ ", style).text(&remark.text, style, width)
        }),
    }
}

fn indent() -> Margin {
    Margin::hanging("  ", theme::PLAIN)
}

fn message(text: &str, author: &Author, width: usize) -> Lines {
    let shown = &text[..text.floor_char_boundary(MESSAGE_BYTES)];
    let mut spans = vec![
        Span::styled(format!("{author}\n"), theme::ACCENT),
        Span::styled(shown.trim_end(), theme::STRONG),
    ];
    if shown.len() < text.len() {
        spans.push(Span::styled(
            format!("\n… and {} KB more", (text.len() - shown.len()).div_ceil(1000)),
            theme::QUIET,
        ));
    }
    Margin::repeating("▌ ", theme::ACCENT).wrap(&spans, width)
}

pub fn reply(text: &str, width: usize) -> Lines {
    indent().around(markdown::render(text, indent().inside(width)))
}

/// What a slash command answered, which only this client sees.
pub fn aside(text: &str, width: usize) -> Lines {
    let margin = Margin::repeating("┆ ", theme::QUIET);
    margin.around(markdown::render(text, margin.inside(width)))
}

/// Its last lines.
pub fn thinking(text: &str, width: usize) -> Lines {
    let recent =
        text[text.ceil_char_boundary(text.len().saturating_sub(4 * THINKING_LINES * width))..].trim();
    if recent.is_empty() {
        return Lines::new();
    }
    let mut lines = indent().text(recent, theme::QUIET.italic(), width);
    lines.split_off(lines.len().saturating_sub(THINKING_LINES))
}

/// A call, with what has happened to it since.
pub fn call(name: &str, subject: &str, since: &[&EventKind], live_output: &str, width: usize) -> Lines {
    let bullet = match since.last() {
        Some(EventKind::ToolResult { status: ToolStatus::Ok, .. }) => theme::GOOD,
        Some(EventKind::ToolResult { status: ToolStatus::Error, .. }) => theme::BAD,
        Some(EventKind::ToolResult { .. } | EventKind::ApprovalAsked(_)) => theme::WARNING,
        _ => theme::QUIET,
    };
    let pending = match since.last() {
        Some(EventKind::ApprovalAsked(approval)) => Some(approval),
        _ => None,
    };
    // Whoever is asked sees all of it, and the path as it really is.
    let subject = pending.map_or(subject, |approval| &approval.subject).trim_end();
    let heading = [Span::styled(format!("{name} "), theme::STRONG), subject.into()];
    let mut lines = Margin::hanging("● ", bullet).wrap(&heading, width);
    if pending.is_none() && lines.len() > COMMAND_LINES + 1 {
        let hidden = lines.split_off(COMMAND_LINES).len();
        lines.extend(indent().around(vec![more(hidden)]));
    }

    let inside = indent().inside(width);
    let mut details = pending
        .and_then(|approval| approval.diff.as_deref())
        .map_or_else(Lines::new, |it| diff(it, usize::MAX, inside));
    for event in since {
        details.extend(match event {
            EventKind::ToolResult { diff: Some(change), .. } => diff(change, DIFF_LINES, inside),
            EventKind::ToolResult { status: ToolStatus::Ok, text, .. } if name == "read_file" => {
                vec![Span::styled(format!("└ {}", count(text.lines().count(), "line")), theme::QUIET).into()]
            }
            // The bullet's colour says that it went well.
            EventKind::ToolResult { text, .. } => {
                output(text.strip_suffix("[exit 0]").unwrap_or(text), inside)
            }
            other => self::event(other, inside),
        });
    }
    details.extend(output(live_output, inside));
    lines.extend(indent().around(details));
    lines
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn more(hidden: usize) -> Line<'static> {
    Span::styled(format!("… {}", count(hidden, "more line")), theme::QUIET).into()
}

/// The end is where a command says how it went.
fn output(text: &str, width: usize) -> Lines {
    let (margin, text) = (Margin::hanging("└ ", theme::QUIET), text.trim_end());
    let (total, inside) = (text.lines().count(), margin.inside(width));
    let hidden = if total > OUTPUT_LINES + 1 { total - OUTPUT_LINES } else { 0 };
    let shown = text.lines().skip(hidden).flat_map(|line| {
        let line = text::fit(&text::plain_output(line).replace('\t', "    "), 3 * inside);
        Margin::default().text(&line, theme::QUIET, inside)
    });
    margin.around((hidden > 0).then(|| more(hidden)).into_iter().chain(shown).collect())
}

fn diff(diff: &str, limit: usize, width: usize) -> Lines {
    let (mut lines, mut old, mut new) = (Lines::new(), 0u64, 0u64);
    for line in diff.lines().take(limit) {
        let (counter, style): (&mut u64, Style) = match line.as_bytes().first() {
            Some(b'@') => {
                let mut starts =
                    line.split(['-', '+']).skip(1).map(|range| range.split([',', ' ']).next()?.parse().ok());
                (old, new) = (starts.next().flatten().unwrap_or(0), starts.next().flatten().unwrap_or(0));
                lines.extend((!lines.is_empty()).then(|| Span::styled("   ⋮", theme::QUIET).into()));
                continue;
            }
            Some(b'-') => (&mut old, theme::BAD),
            Some(b'+') => (&mut new, theme::GOOD),
            _ => {
                old += 1;
                (&mut new, theme::QUIET)
            }
        };
        lines.extend(Margin::hanging(format!("{counter:>4} "), theme::QUIET).text(line, style, width));
        *counter += 1;
    }
    lines.extend(diff.lines().count().checked_sub(limit).filter(|&hidden| hidden > 0).map(more));
    lines
}
