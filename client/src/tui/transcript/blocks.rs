//! How each event looks in the transcript.

use ratatui::text::Span;
use snaga_shared::{Author, EventKind, prose};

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
}

impl LayoutOptions {
    pub fn new(width: usize, keymap: &Keymap) -> Self {
        let welcome =
            [(Action::Detach, "detaches, and the agent keeps working"), (Action::Help, "lists the keys")];
        Self { width, unfold_hint: keymap.hint(Action::Fold, "unfolds"), welcome: keymap.hints(&welcome) }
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

pub fn event(kind: &EventKind, options: &LayoutOptions, is_unfolded: bool) -> Rows {
    match kind {
        EventKind::Created { workspace, .. } => {
            let about = Span::styled(format!(" in {workspace}\n{}", options.welcome), theme::QUIET);
            indent().wrap(&[Span::styled("snaga", theme::ACCENT.bold()), about], options.width)
        }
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
        other => remark(other, options.width),
    }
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
    let spans = [Span::styled(format!("{author}\n"), theme::ACCENT), Span::styled(shown, theme::STRONG)];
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
