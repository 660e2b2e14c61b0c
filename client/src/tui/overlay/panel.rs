//! Markdown to read, which scrolls where it does not fit.

use ratatui::text::Span;

use super::Outcome;
use crate::text;
use crate::tui::canvas::Canvas;
use crate::tui::keys::{ACTIONS, Action, Keymap};
use crate::tui::render::{Highlighter, Margin, Rows, markdown};
use crate::tui::theme;

#[derive(Default)]
pub struct Panel {
    /// It closes when the mouse leaves what opened it.
    pub is_hovered: bool,
    title: String,
    text: String,
    /// With the width that they were laid out for.
    rows: Option<(usize, Rows)>,
    top: usize,
    height: usize,
}

impl Panel {
    /// It is not drawn until it has text.
    pub fn new(title: &str, is_hovered: bool) -> Self {
        Self { title: title.into(), is_hovered, ..Self::default() }
    }

    pub fn keys(keymap: &Keymap) -> Self {
        let mut table = String::from("| Key | Does | Setting |\n|-|-|-|\n");
        let mut specs: Vec<_> = ACTIONS.iter().collect();
        // Those after the prefix come first, since they are the ones that nobody can guess.
        specs.sort_by_key(|spec| !keymap.chords(spec.action).first().is_some_and(|it| it.after_prefix));
        for spec in specs {
            let labels = keymap.chords(spec.action).iter().filter_map(|chord| keymap.label(*chord));
            let labels: Vec<_> = labels.map(|label| format!("`` {} ``", label.replace('|', "\\|"))).collect();
            let keys = match labels.as_slice() {
                [first, _, _, _, .., last] => format!("{first} … {last}"),
                [first, second, _, ..] => format!("{first}, {second}, …"),
                _ => labels.join(", "),
            };
            table += &format!("| {keys} | {} | {} |\n", spec.help, spec.name);
        }
        Self { text: table, ..Self::new("Keys", false) }
    }

    pub fn add(&mut self, text: &str) {
        self.text += &format!("{text}\n\n");
        self.rows = None;
    }

    pub fn on_action(&mut self, action: Action) -> Outcome {
        let page = self.height.saturating_sub(1).max(1) as isize;
        let by = match action {
            Action::Up | Action::ScrollUp => -1,
            Action::Down | Action::ScrollDown => 1,
            Action::PageUp => -page,
            Action::PageDown => page,
            Action::Top => isize::MIN,
            Action::Follow => isize::MAX,
            Action::Send if !self.is_hovered => return Outcome::Close,
            _ => return Outcome::Ignored,
        };
        self.top = self.top.saturating_add_signed(by);
        Outcome::Used
    }

    pub fn draw(&mut self, canvas: &mut Canvas, keymap: &Keymap, highlighter: &mut Highlighter) {
        if self.text.is_empty() {
            return;
        }
        let width = canvas.width();
        let margin = Margin::hanging("  ", theme::PLAIN);
        self.rows.take_if(|(laid_out_for, _)| *laid_out_for != width);
        let lay_out = || (width, margin.around(markdown::render(&self.text, margin.inside(width))));
        let (_, rows) = self.rows.get_or_insert_with(lay_out);

        let area = canvas.take(rows.len().min(canvas.free_rows().saturating_sub(1)));
        self.height = area.height.into();
        self.top = self.top.min(rows.len() - self.height);
        canvas.lines(area, rows[self.top..].iter().map(|row| highlighter.colour(row.clone()).filled(width)));

        let more = if self.top + self.height < rows.len() { Action::PageDown } else { Action::PageUp };
        let hints = [(more, "for more"), (Action::Close, "closes")];
        let title = Span::styled(text::fit(&self.title, width), theme::STRONG);
        canvas.heading(title.into(), &keymap.hints(&hints[usize::from(self.height == rows.len())..]));
    }
}
