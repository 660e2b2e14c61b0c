//! One changed file in the review. It is laid out when it first comes on screen.

use ratatui::text::Span;
use snaga_shared::{ChangeKind, FileDiff};

use super::comment::{Comment, CommentPlace, NumberedLine};
use crate::text;
use crate::tui::render::{Margin, Row, Rows, columns, diff};
use crate::tui::theme;

pub struct ChangedFile {
    pub about: FileDiff,
    /// Its hunks are from an earlier list, and the latest had no room for them.
    pub is_outdated: bool,
    comments: Vec<Comment>,
    rows: Vec<FileRow>,
    /// The width that `rows` were laid out for, or `None` if they are out of date.
    rows_width: Option<usize>,
}

pub struct FileRow {
    pub row: Row,
    /// The line of the diff that it belongs to. The heading and what follows it have none.
    pub line: Option<LineOfDiff>,
    /// It shows the first changed line after some that are not.
    pub starts_change: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct LineOfDiff {
    pub index: usize,
    number: usize,
}

impl ChangedFile {
    pub fn new(about: FileDiff) -> Self {
        Self { about, is_outdated: false, comments: Vec::new(), rows: Vec::new(), rows_width: None }
    }

    pub fn set(&mut self, about: FileDiff) {
        self.is_outdated = false;
        if about != self.about {
            self.about = about;
            self.rows_width = None;
        }
    }

    pub fn show_comments(&mut self, all: &[Comment]) {
        let own: Vec<_> =
            all.iter().filter(|comment| comment.place.path == self.about.path).cloned().collect();
        if own != self.comments {
            self.comments = own;
            self.rows_width = None;
        }
    }

    pub fn lines(&self) -> std::str::Lines<'_> {
        self.about.diff.as_deref().unwrap_or_default().lines()
    }

    /// Returns the rows, which begin with the heading and end with a blank one.
    pub fn rows(&mut self, width: usize) -> &[FileRow] {
        if self.rows_width != Some(width) {
            self.rows = self.lay_out(width);
            self.rows_width = Some(width);
        }
        &self.rows
    }

    pub fn place(&mut self, row: usize, width: usize) -> CommentPlace {
        let line = self.rows(width).get(row).and_then(|row| row.line);
        let numbered = |LineOfDiff { index, number }| {
            Some(NumberedLine { number, text: self.lines().nth(index)?.into() })
        };
        CommentPlace { path: self.about.path.clone(), line: line.and_then(numbered) }
    }

    /// Returns one row with its path and its counts, which are at the right end.
    pub fn label(&self, width: usize) -> Row {
        let FileDiff { path, how, from, added, removed, .. } = &self.about;
        let (letter, style) = match how {
            _ if from.is_some() => ("R ", theme::ACCENT),
            ChangeKind::Added => ("A ", theme::GOOD),
            ChangeKind::Removed => ("D ", theme::BAD),
            ChangeKind::Modified => ("M ", theme::WARNING),
        };
        let counts = diff::counts(*added, *removed);
        let room = width.saturating_sub(letter.len() + counts.iter().map(Span::width).sum::<usize>());
        let path = text::fit_end(path, room);
        let padding = " ".repeat(room.saturating_sub(columns(&path)));
        let mut spans = vec![Span::styled(letter, style), path.into(), padding.into()];
        spans.extend(counts);
        Row { spans, code: None }
    }

    pub fn heading(&self, width: usize) -> Row {
        self.label(width.saturating_sub(1)).styled(theme::STRONG.patch(theme::SURFACE))
    }

    fn lay_out(&self, width: usize) -> Vec<FileRow> {
        let FileDiff { path, from, remark, diff, .. } = &self.about;
        let mut opening = vec![self.heading(width)];
        let remarks = [
            from.as_ref().map(|from| format!("renamed from {from}")),
            if diff.is_some() { remark.clone() } else { Some("loading".into()) },
        ];
        for remark in remarks.into_iter().flatten() {
            opening.extend(Margin::hanging("  ", theme::PLAIN).text(&remark, theme::QUIET.italic(), width));
        }
        opening.extend(self.comments_on(|line| line.is_none(), width));
        let unnumbered = |row| FileRow { row, line: None, starts_change: false };
        let mut rows: Vec<_> = opening.into_iter().map(unnumbered).collect();

        let lines: Vec<_> = self.lines().collect();
        let is_changed = |index: usize| lines[index].starts_with(['+', '-']);
        for (index, mut laid_out) in diff::lay_out(&lines, path, width).into_iter().enumerate() {
            let is_here = |line: Option<&NumberedLine>| {
                line.is_some_and(|line| Some(line.number) == laid_out.number && line.text == lines[index])
            };
            let comments = self.comments_on(is_here, width);
            laid_out.rows.extend(comments);
            let line = laid_out.number.map(|number| LineOfDiff { index, number });
            let starts_change = is_changed(index) && !index.checked_sub(1).is_some_and(is_changed);
            let numbered = |(nth, row)| FileRow { row, line, starts_change: starts_change && nth == 0 };
            rows.extend(laid_out.rows.into_iter().enumerate().map(numbered));
        }
        rows.push(unnumbered(Row::default()));
        rows
    }

    fn comments_on(&self, is_here: impl Fn(Option<&NumberedLine>) -> bool, width: usize) -> Rows {
        let rows = |Comment { text, is_sent, .. }: &Comment| {
            let (label, style) = if *is_sent { ("sent", theme::ACCENT) } else { ("held", theme::WARNING) };
            Margin::hanging(format!("{label} ┃ "), style).text(text, style, width)
        };
        self.comments.iter().filter(|comment| is_here(comment.place.line.as_ref())).flat_map(rows).collect()
    }
}
