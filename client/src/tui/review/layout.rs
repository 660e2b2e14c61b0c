//! Draws the review: its title, the list of files, their hunks, and the keys or a prompt below.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use snaga_shared::prose;

use super::Review;
use crate::text;
use crate::tui::canvas::{Canvas, ClickTarget};
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::diff::counts;
use crate::tui::render::{Highlighter, Margin, Rows, columns};
use crate::tui::theme;

/// From this width on, the files stand beside the hunks and not above them.
const COLUMNS_FOR_SIDE: u16 = 120;

/// Each key with what it does, the most needed first. A narrow screen loses the last ones.
const KEYS: [(&str, &str); 8] = [
    ("c", "comment"),
    ("R", "revert"),
    ("←→", "file"),
    ("[]", "hunk"),
    ("/", "search"),
    ("t", "by turn"),
    ("n N", "matches"),
    ("u", "undo a revert"),
];

impl Review {
    /// Draws in all the rows that are left, and returns the area that shows files.
    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        keymap: &Keymap,
        highlighter: &mut Highlighter,
        notices: Rows,
    ) -> Rect {
        match &mut self.prompt {
            Some(prompt) => prompt.draw(canvas, keymap),
            None => draw_keys(canvas),
        }
        canvas.stack(notices);
        if let Some(doubt) = self.summary.as_ref().and_then(|summary| summary.doubt.as_ref()) {
            canvas.stack(Margin::hanging("◦ ", theme::QUIET).text(
                &text::fit(doubt, canvas.width() * 3 / 2),
                theme::QUIET,
                canvas.width(),
            ));
        }
        let all = canvas.take(usize::MAX);
        let [title, body] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(all);
        canvas.heading_in(title, self.title(canvas.width()), &keymap.hints(&[(Action::Close, "closes")]));
        if self.changes.files.is_empty() {
            let news = if self.is_loaded() { "  No file is changed." } else { "  Comparing…" };
            canvas.line(body, Span::styled(news, theme::QUIET));
            return body;
        }
        let [list, hunks] = self.divide(canvas, body);
        self.draw_hunks(canvas, hunks, highlighter);
        self.draw_list(canvas, list);
        body
    }

    /// Goes to the file or the row that [`Self::draw`] has given this number.
    pub fn on_click(&mut self, number: usize) {
        match number.checked_sub(self.changes.files.len()) {
            None => self.changes.go_to_file(number),
            Some(row) => self.changes.cursor = self.changes.moved(self.changes.top, row as isize),
        }
    }

    fn title(&self, width: usize) -> Line<'static> {
        let Some(summary) = &self.summary else { return Span::styled("Changes", theme::STRONG).into() };
        let files = self.changes.files.iter().map(|file| &file.about);
        let mut title = Line::from(Span::styled(
            text::fit(&format!("Changes {}", summary.scope), width * 2 / 5),
            theme::STRONG,
        ));
        let listed = prose::counted(files.len(), "file");
        let of_all =
            if summary.total > files.len() { format!(" of {}", summary.total) } else { String::new() };
        title.push_span(Span::styled(format!(" · {listed}{of_all}"), theme::QUIET));
        title
            .extend(counts(files.clone().map(|file| file.added).sum(), files.map(|file| file.removed).sum()));
        title
    }

    /// Returns the areas of the list and of the hunks, and draws the line between them.
    fn divide(&self, canvas: &mut Canvas, body: Rect) -> [Rect; 2] {
        let files = &self.changes.files;
        if body.width >= COLUMNS_FOR_SIDE {
            let longest = files.iter().map(|file| file.about.path.len()).max().unwrap_or(0);
            let width = (longest + 16).min(usize::from(body.width) / 4) as u16;
            let parts = [Constraint::Length(width), Constraint::Length(1), Constraint::Fill(1)];
            let [list, between, hunks] = Layout::horizontal(parts).areas(body);
            canvas.lines(between, std::iter::repeat(Span::styled("│", theme::RULE)));
            return [list, hunks];
        }
        let height = if files.len() > 1 { files.len().min(usize::from(body.height) / 4) as u16 } else { 0 };
        let parts = [Constraint::Length(height), Constraint::Length(height.min(1)), Constraint::Fill(1)];
        let [list, between, hunks] = Layout::vertical(parts).areas(body);
        let place = format!("file {} of {}", self.changes.cursor.file + 1, files.len());
        canvas.line(between, Span::styled("─".repeat(body.width.into()), theme::RULE));
        if files.len() > height.into() {
            let column = canvas.width().saturating_sub(place.len() + 3);
            canvas.label(between, column, Span::styled(format!(" {place} "), theme::QUIET).into());
        }
        [list, hunks]
    }

    fn draw_list(&self, canvas: &mut Canvas, area: Rect) {
        let files = &self.changes.files;
        let chosen = self.changes.cursor.file;
        let height = usize::from(area.height);
        let first = chosen.saturating_sub(height / 2).min(files.len().saturating_sub(height));
        for (place, (index, file)) in area.rows().zip(files.iter().enumerate().skip(first)) {
            let mut label = file.label(usize::from(area.width).saturating_sub(2));
            label.spans.insert(0, " ".into());
            let style = if index == chosen { theme::SELECTED } else { theme::PLAIN };
            canvas.line(place, Line::from(label).style(style));
            canvas.target(place, ClickTarget::OnSheet(index));
        }
    }

    fn draw_hunks(&mut self, canvas: &mut Canvas, area: Rect, highlighter: &mut Highlighter) {
        let [gutter, area] = Layout::horizontal([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        let width = usize::from(area.width);
        let changes = &mut self.changes;
        changes.resize(width, area.height.into());
        let mut spot = changes.top;
        for (nth, place) in area.rows().enumerate() {
            changes.fetch_if_missing(spot.file);
            // The heading of the file at the top stays in sight.
            let row = match changes.files.get(spot.file) {
                Some(file) if nth == 0 && spot != changes.cursor => file.heading(width),
                _ => changes.rows(spot.file).get(spot.row).map(|it| it.row.clone()).unwrap_or_default(),
            };
            canvas.line(place, highlighter.colour(row).filled(width));
            canvas.mark(place, std::slice::from_ref(&self.query));
            canvas.target(place, ClickTarget::OnSheet(changes.files.len() + nth));
            if spot == changes.cursor {
                canvas
                    .line(Rect { y: place.y, height: 1, ..gutter }, Span::styled("▶", theme::ACCENT.bold()));
            }
            let next = changes.moved(spot, 1);
            if next == spot {
                break;
            }
            spot = next;
        }
    }
}

fn draw_keys(canvas: &mut Canvas) {
    let row = canvas.rule();
    let mut line = Line::default();
    for (key, does) in KEYS {
        if line.width() + columns(key) + does.len() + 5 <= canvas.width() {
            line.extend([
                Span::styled(format!(" {key}"), theme::ACCENT.bold()),
                Span::styled(format!(" {does} "), theme::QUIET),
            ]);
        }
    }
    canvas.label(row, 1, line);
}
