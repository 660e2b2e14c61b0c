//! A table whose columns line up, and wrap when it is too wide.

use pulldown_cmark::Alignment;
use ratatui::text::Span;

use super::{Row, Rows, wrap};
use crate::tui::theme;

const BETWEEN: &str = " │ ";
const CROSSING: &str = "─┼─";
const GAP: usize = 3;

/// Lays out a table whose first record is the heading. Each cell is one row of any length.
pub fn render(records: &[Vec<Row>], alignments: &[Alignment], width: usize) -> Rows {
    let natural =
        |column: usize| records.iter().filter_map(|record| record.get(column)).map(Row::width).max();
    let widths = fit_columns(&(0..).map_while(natural).collect::<Vec<_>>(), width);
    let rule = widths.iter().map(|&width| "─".repeat(width)).collect::<Vec<_>>().join(CROSSING);

    let mut drawn: Vec<_> = records.iter().map(|record| record_rows(record, &widths, alignments)).collect();
    // Where records take several rows, only rules show which rows belong together.
    let is_ruled = drawn.iter().any(|rows| rows.len() > 1);
    if let Some(heading) = drawn.first_mut() {
        *heading = heading.drain(..).map(|row| row.styled(theme::STRONG)).collect();
    }
    let mut rows = Rows::new();
    for (index, record) in drawn.into_iter().enumerate() {
        if index == 1 || (index > 1 && is_ruled) {
            rows.push([Span::styled(rule.clone(), theme::RULE)].into());
        }
        rows.extend(record);
    }
    rows
}

fn record_rows(record: &[Row], widths: &[usize], alignments: &[Alignment]) -> Rows {
    let cells: Vec<_> = record.iter().zip(widths).map(|(cell, &width)| wrap(&cell.spans, width)).collect();
    let row = |at: usize| {
        let mut row = Row::default();
        for (column, (cell, width)) in cells.iter().zip(widths).enumerate() {
            let text = cell.get(at).cloned().unwrap_or_default();
            let spare = width.saturating_sub(text.width());
            let before = match alignments.get(column) {
                Some(Alignment::Right) => spare,
                Some(Alignment::Center) => spare / 2,
                _ => 0,
            };
            if column > 0 {
                row.spans.push(Span::styled(BETWEEN, theme::RULE.not_bold()));
            }
            row.spans.push(" ".repeat(before).into());
            row.spans.extend(text.spans);
            row.spans.push(" ".repeat(spare - before).into());
        }
        row
    };
    (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(row).collect()
}

/// Returns the widths of the columns, with the widest narrowed until the table fits.
fn fit_columns(natural: &[usize], width: usize) -> Vec<usize> {
    let total = |cap: usize| natural.iter().map(|&column| column.min(cap) + GAP).sum::<usize>();
    let cap = (2..=width).rev().find(|&cap| total(cap) <= width + GAP).unwrap_or(2);
    natural.iter().map(|&column| column.clamp(1, cap)).collect()
}
