//! A tool call, with what has happened to it since.

use std::collections::BTreeMap;

use ratatui::text::Span;
use snaga_shared::{CallKind, CommandChanges, EventKind, Seq, ToolStatus, prose};

use super::blocks::{self, LayoutOptions, indent};
use crate::tui::render::{Margin, Row, Rows, TAB, columns, diff};
use crate::tui::theme;
use crate::{narration, text};

/// A folded call shows this much of its command, its output and its diff.
const COMMAND_ROWS: usize = 4;
const OUTPUT_LINES: usize = 6;
const DIFF_LINES: usize = 40;

/// An unfolded command names this many of the files that it changed.
const UNFOLDED_FILES: usize = 200;

const LIVE_BYTES: usize = 16 << 10;
/// A shorter call is whole before anyone could read it.
const WRITTEN_BYTES: usize = 400;
const WRITTEN_LINES: usize = 3;

/// Returns the call that an event is about.
pub fn of(event: &EventKind) -> Option<Seq> {
    match event {
        EventKind::ApprovalAsked(approval) => Some(approval.id),
        EventKind::ApprovalAnswered { id: call, .. }
        | EventKind::ToolStarted { call }
        | EventKind::ToolResult { call, .. } => Some(*call),
        _ => None,
    }
}

/// Lays out the end of arguments that are still streaming, since a whole file takes a model minutes.
pub fn being_written(arguments: &str, width: usize) -> Rows {
    if arguments.len() < WRITTEN_BYTES {
        return Rows::new();
    }
    let size =
        Span::styled(format!("writing a call, {}B", text::thousands(arguments.len() as u64)), theme::QUIET);
    let mut rows = Margin::hanging("● ", theme::QUIET).wrap(&[size], width);
    let end = prose::tail(arguments, 4 * WRITTEN_LINES * width);
    // It is not JSON yet, so only the commonest escapes are read.
    let end = end.replace("\\\"", "\"");
    let margin = Margin::hanging("  └ ", theme::QUIET);
    let lines: Vec<_> = end.rsplit("\\n").take(WRITTEN_LINES).collect();
    let row = |line: &&str| [Span::styled(text::fit(line, margin.inside(width)), theme::QUIET)].into();
    rows.extend(margin.around(lines.iter().rev().map(row).collect()));
    rows
}

/// What a call's heading is made from.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    pub subject: &'a str,
    pub kind: CallKind,
}

impl Call<'_> {
    /// Returns a plain verb, or the tool's name where the subject alone would say too little.
    fn verb(&self) -> &str {
        match self.kind {
            _ if self.subject.bytes().all(|byte| byte.is_ascii_digit()) => self.name,
            CallKind::Read => "Read",
            CallKind::Search => "Search",
            CallKind::Edit => "Edit",
            CallKind::Run => "Run",
            CallKind::Fetch => "Fetch",
            CallKind::Ask => "Ask",
            CallKind::Agent | CallKind::Plan | CallKind::Other => self.name,
        }
    }

    fn only_looks(&self) -> bool {
        matches!(self.kind, CallKind::Read | CallKind::Search | CallKind::Fetch)
    }

    /// Lays out a look that has gone well. What it found is for the model, so a person gets only its size.
    fn in_one_row(&self, result: &str, width: usize) -> Row {
        let result = result.strip_suffix("[exit 0]").unwrap_or(result);
        let found =
            result.rsplit_once("\n[lines ").map_or(result, |(above_footer, _)| above_footer).trim_end();
        let size = match found.lines().count() {
            0 => "nothing".to_owned(),
            1 if self.kind == CallKind::Search => text::fit(&text::plain_output(found), width / 2),
            lines => prose::counted(lines, "line"),
        };
        let verb = format!("{} ", text::fit(self.verb(), width));
        let size = format!(" · {size}");
        let room = width.saturating_sub(2 + columns(&verb) + columns(&size));
        let subject = text::fit(self.subject, room);
        [
            Span::styled("● ", theme::GOOD),
            Span::styled(verb, theme::STRONG),
            subject.into(),
            Span::styled(size, theme::QUIET),
        ]
        .into()
    }
}

/// What has happened to a call. When history is paged in, this may arrive before the call itself.
#[derive(Default)]
pub struct CallProgress {
    events: BTreeMap<Seq, EventKind>,
    live_output: String,
}

impl CallProgress {
    pub fn add(&mut self, seq: Seq, event: EventKind) {
        if matches!(event, EventKind::ToolResult { .. }) {
            self.live_output = String::new();
        }
        self.events.insert(seq, event);
    }

    pub fn add_output(&mut self, reset: bool, more: &str) {
        let output = &mut self.live_output;
        let dropped = if reset { output.len() } else { output.len().saturating_sub(LIVE_BYTES) };
        output.drain(..output.ceil_char_boundary(dropped));
        output.push_str(more);
    }

    /// Takes over what another part of the history knows of the same call.
    pub fn merge(&mut self, other: Self) {
        for (seq, event) in other.events {
            self.add(seq, event);
        }
    }

    /// Returns whether it has an event at or after `seq`.
    pub fn reaches(&self, seq: Seq) -> bool {
        self.events.range(seq..).next().is_some()
    }

    pub fn rows(&self, call: Call, options: &LayoutOptions, is_unfolded: bool) -> Rows {
        match self.events.values().next_back() {
            // An open question stands above the input, and a new list is an event of its own.
            Some(EventKind::ApprovalAsked(approval)) if approval.question => Rows::new(),
            None if matches!(call.kind, CallKind::Ask | CallKind::Plan) => Rows::new(),
            Some(EventKind::ToolResult { status: ToolStatus::Ok, .. }) if call.kind == CallKind::Plan => {
                Rows::new()
            }
            Some(EventKind::ToolResult { status: ToolStatus::Ok, text, changes: None, .. })
                if call.only_looks() && !is_unfolded =>
            {
                vec![call.in_one_row(text, options.width)]
            }
            _ => self.in_full(call, options, is_unfolded),
        }
    }

    fn in_full(&self, call: Call, options: &LayoutOptions, is_unfolded: bool) -> Rows {
        let latest = self.events.values().next_back();
        let bullet = match latest {
            Some(EventKind::ToolResult { status: ToolStatus::Ok, .. }) => theme::GOOD,
            Some(EventKind::ToolResult { status: ToolStatus::Error, .. }) => theme::BAD,
            Some(EventKind::ToolResult { .. } | EventKind::ApprovalAsked(_)) => theme::WARNING,
            _ => theme::QUIET,
        };
        let pending = match latest {
            Some(EventKind::ApprovalAsked(approval)) => Some(approval),
            _ => None,
        };
        let change = match latest {
            Some(EventKind::ToolResult { diff, .. }) => diff.as_ref(),
            _ => pending.and_then(|approval| approval.diff.as_ref()),
        };
        // Whoever is asked sees all of it, and the path as it really is.
        let subject = pending.map_or(call.subject, |approval| &approval.subject).trim_end();
        let inside = indent().inside(options.width);
        let fold = Fold { options, is_open: is_unfolded || pending.is_some(), width: inside };

        let mut heading = vec![Span::styled(format!("{} ", call.verb()), theme::STRONG), subject.into()];
        heading.extend(change.iter().flat_map(|change| diff::summary(change)));
        let mut rows = Margin::hanging("● ", bullet).wrap(&heading, options.width);
        let hidden = fold.hidden(rows.len(), COMMAND_ROWS);
        rows.truncate(rows.len() - hidden);

        let mut details = fold.marker(hidden);
        for event in self.events.values() {
            details.extend(match event {
                EventKind::ToolResult { diff: Some(_), .. } => Rows::new(),
                // The result of a question repeats its answer.
                EventKind::ToolResult { status: ToolStatus::Ok, .. } if call.kind == CallKind::Ask => {
                    Rows::new()
                }
                // The bullet's colour says that it went well.
                EventKind::ToolResult { text, .. } => {
                    fold.output(text.strip_suffix("[exit 0]").unwrap_or(text))
                }
                other => blocks::remark(other, inside),
            });
        }
        details.extend(change.iter().flat_map(|change| fold.diff(change, subject)));
        if let Some(EventKind::ToolResult { changes: Some(changes), .. }) = latest {
            details.extend(fold.changed_files(changes));
        }
        details.extend(fold.output(&self.live_output));
        rows.extend(indent().around(details));
        rows
    }
}

struct Fold<'a> {
    options: &'a LayoutOptions,
    is_open: bool,
    width: usize,
}

impl Fold<'_> {
    /// Returns how many of `total` lines to hide. A single one is not, since its marker takes as much room.
    fn hidden(&self, total: usize, shown: usize) -> usize {
        if self.is_open || total <= shown + 1 { 0 } else { total - shown }
    }

    fn marker(&self, hidden: usize) -> Rows {
        Rows::from_iter((hidden > 0).then(|| self.options.folded(&prose::counted(hidden, "more line"))))
    }

    /// Lays out the end of a command's output, which is where it says how it went.
    fn output(&self, text: &str) -> Rows {
        let margin = Margin::hanging("└ ", theme::QUIET);
        let text = text.trim_end().trim_start_matches('\n');
        let hidden = self.hidden(text.lines().count(), OUTPUT_LINES);
        let inside = margin.inside(self.width);
        let shown = text.lines().skip(hidden).flat_map(|line| {
            let line = text::plain_output(line).replace('\t', TAB);
            let line = if self.is_open { line } else { text::fit(&line, 3 * inside) };
            Margin::default().text(&line, theme::QUIET, inside)
        });
        margin.around(self.marker(hidden).into_iter().chain(shown).collect())
    }

    fn changed_files(&self, changes: &CommandChanges) -> Rows {
        let most = if self.is_open { UNFOLDED_FILES } else { narration::FILES_NAMED };
        Margin::hanging("± ", theme::QUIET).text(&narration::changes(changes, most), theme::QUIET, self.width)
    }

    fn diff(&self, change: &str, path: &str) -> Rows {
        let lines: Vec<_> = change.lines().collect();
        let hidden = self.hidden(lines.len(), DIFF_LINES);
        let mut rows = diff::render(&lines[..lines.len() - hidden], path, self.width);
        rows.extend(self.marker(hidden));
        rows
    }
}
