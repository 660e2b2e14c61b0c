//! How each event looks in the transcript.

use ratatui::text::Span;
use snaga_shared::{Author, EventKind, Outcome, Todo, TurnTally, dollars, prose};

use super::scene::Scene;
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::{Margin, Row, Rows, markdown};
use crate::tui::theme;
use crate::{narration, text};

/// Of a pasted log or file, the start is enough to recognise it by.
const MESSAGE_ROWS: usize = 12;
const UNFOLDED_BYTES: usize = 256 << 10;
const THINKING_ROWS: usize = 3;

/// Thinking is laid out anew with each word, so even unfolded it shows no more until it has ended.
const THINKING_BYTES: usize = 16 << 10;

/// What rows depend on, besides their content.
#[derive(Default, PartialEq)]
pub struct LayoutOptions {
    pub width: usize,
    unfold_hint: Option<String>,
    welcome: String,
    scene: Scene,
}

impl LayoutOptions {
    pub fn new(width: usize, keymap: &Keymap, scene: &Scene) -> Self {
        let welcome =
            [(Action::Detach, "detaches, and the agent keeps working"), (Action::Help, "lists the keys")];
        Self {
            width,
            unfold_hint: keymap.hint(Action::Fold, "unfolds"),
            welcome: keymap.hints(&welcome),
            scene: scene.clone(),
        }
    }

    /// Returns the row that stands for what is folded away.
    pub fn folded(&self, what: &str) -> Row {
        let hint = self.unfold_hint.as_ref().map(|hint| format!(" · {hint}")).unwrap_or_default();
        [Span::styled(format!("… {what}{hint}"), theme::QUIET.italic())].into()
    }
}

/// Adds a blank row below `rows`, unless there are none.
pub fn spaced(mut rows: Rows) -> Rows {
    if !rows.is_empty() {
        rows.push(Row::default());
    }
    rows
}

pub fn indent() -> Margin {
    Margin::hanging("  ", theme::PLAIN)
}

/// Says whether [`event`] would give no rows for it, however it is laid out.
pub fn is_silent(kind: &EventKind) -> bool {
    match kind {
        EventKind::Created { .. } | EventKind::User { .. } | EventKind::ToolCall { .. } => false,
        EventKind::TurnEnded { tally: Some(_), .. } => false,
        EventKind::Assistant { text, .. } => text.trim().is_empty(),
        EventKind::Todos { todos } => todos.is_empty(),
        other => narration::of(other).is_none(),
    }
}

pub fn event(kind: &EventKind, options: &LayoutOptions, is_unfolded: bool) -> Rows {
    match kind {
        EventKind::Created { workspace, .. } => indent().around(options.scene.opening(
            workspace,
            &options.welcome,
            indent().inside(options.width),
        )),
        EventKind::User { text, automatic: true, .. } => {
            let shown = if is_unfolded { text.clone() } else { text::fit(text, 2 * options.width) };
            Margin::hanging("◆ ", theme::ACCENT).text(&shown, theme::QUIET, options.width)
        }
        EventKind::User { text, author, attached, .. } => {
            let mut rows = message(text.trim_end(), author, options, is_unfolded);
            let margin = Margin::hanging("  + ", theme::QUIET);
            for attachment in attached {
                rows.extend(margin.text(&narration::attachment(attachment), theme::QUIET, options.width));
            }
            rows
        }
        EventKind::Concluded { text, failed: false } => aside(None, text, options.width),
        EventKind::Assistant { text, .. } => reply(text, options.width),
        EventKind::Todos { todos } => plan(todos, options.width, is_unfolded),
        EventKind::TurnEnded { outcome: Outcome::Done, tally: Some(tally), .. } => {
            indent().text(&format!("Worked for {}", taken(tally)), theme::QUIET, options.width)
        }
        EventKind::TurnEnded { tally: Some(tally), .. } => {
            let mut rows = remark(kind, options.width);
            rows.extend(indent().text(&format!("after {}", taken(tally)), theme::QUIET, options.width));
            rows
        }
        other => remark(other, options.width),
    }
}

/// Writes a turn's time and cost, as in `1m 12s · 34.5k tokens · $0.12`.
fn taken(TurnTally { milliseconds, tokens, cost, partial }: &TurnTally) -> String {
    let mut parts = vec![match milliseconds / 1000 {
        ..10 => format!("{:.1}s", *milliseconds as f64 / 1000.0),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }];
    parts.extend((*tokens > 0).then(|| format!("{} tokens", text::thousands(*tokens))));
    parts.extend(cost.map(|cost| dollars(cost) + if *partial { "+" } else { "" }));
    parts.join(" · ")
}

/// The list that the agent is working through stands above the input, so here it is folded.
fn plan(todos: &[Todo], width: usize, is_unfolded: bool) -> Rows {
    let done = todos.iter().filter(|todo| todo.done).count();
    let heading = [
        Span::styled("Plan", theme::STRONG),
        Span::styled(format!(" · {done} of {} done", todos.len()), theme::QUIET),
    ];
    let mut rows = Margin::hanging("● ", theme::GOOD).wrap(&heading, width);
    for Todo { text, done } in todos.iter().filter(|_| is_unfolded) {
        let (marker, style) = if *done { ("  ✓ ", theme::QUIET) } else { ("  ○ ", theme::PLAIN) };
        rows.extend(Margin::hanging(marker, style).text(text, style, width));
    }
    rows
}

pub fn remark(kind: &EventKind, width: usize) -> Rows {
    narration::of(kind).map_or_else(Rows::new, |remark| {
        let style = theme::of_tone(remark.tone);
        Margin::hanging("◦ ", style).text(&remark.text, style, width)
    })
}

fn message(text: &str, author: &Author, options: &LayoutOptions, is_unfolded: bool) -> Rows {
    let margin = Margin::repeating("▌ ", theme::ACCENT);
    // No row that is worth reading has more bytes.
    let most = if is_unfolded { UNFOLDED_BYTES } else { MESSAGE_ROWS * 4 * options.width };
    let shown = &text[..text.floor_char_boundary(most)];
    let signature = if options.scene.names(author) { format!("{author}\n") } else { String::new() };
    let spans = [Span::styled(signature, theme::ACCENT), Span::styled(shown, theme::STRONG)];
    let mut rows = Margin::default().wrap(&spans, margin.inside(options.width));
    if shown.len() < text.len() || (!is_unfolded && rows.len() > MESSAGE_ROWS + 2) {
        let size = format!(
            "{}, {} KB in all",
            prose::counted(text.lines().count(), "line"),
            text.len().div_ceil(1000)
        );
        if is_unfolded {
            rows.push(
                [Span::styled(format!("… {size}, which `snaga log` has"), theme::QUIET.italic())].into(),
            );
        } else {
            rows.truncate(MESSAGE_ROWS + 1);
            rows.push(options.folded(&size));
        }
    }
    margin.around(rows).into_iter().map(|row| row.styled(theme::SURFACE)).collect()
}

pub fn reply(text: &str, width: usize) -> Rows {
    indent().around(markdown::render(text, indent().inside(width)))
}

/// Lays out text that only this client shows, under the command that it answers.
pub fn aside(command: Option<&str>, text: &str, width: usize) -> Rows {
    let margin = Margin::repeating("┆ ", theme::QUIET);
    let width = margin.inside(width);
    let heading =
        command.map(|command| [Span::styled(text::fit(command, width), theme::ACCENT.bold())].into());
    margin.around(heading.into_iter().chain(markdown::render(text, width)).collect())
}

/// Lays out the last rows of thinking that still streams.
pub fn thinking(text: &str, options: &LayoutOptions, is_unfolded: bool) -> Rows {
    let bytes = if is_unfolded { THINKING_BYTES } else { 4 * THINKING_ROWS * options.width };
    let mut rows = thought(prose::tail(text, bytes), options, true);
    rows.split_off(if is_unfolded { 0 } else { rows.len().saturating_sub(THINKING_ROWS) })
}

/// Lays out thinking that has ended: all of it, or one row.
pub fn thought(text: &str, options: &LayoutOptions, is_unfolded: bool) -> Rows {
    let text = text.trim();
    if text.is_empty() {
        Rows::new()
    } else if is_unfolded {
        indent().text(text, theme::QUIET.italic(), options.width)
    } else {
        let words = prose::counted(text.split_whitespace().count(), "word");
        indent().around(vec![options.folded(&format!("thinking, {words}"))])
    }
}
