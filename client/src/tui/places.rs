//! The places that `/find` or `/history` has found, as a list to choose from.

use ratatui::text::{Line, Span};
use snaga_shared::{Place, SessionId, prose};

use super::canvas::{Canvas, ClickTarget};
use super::keys::{Action, Keymap};
use super::render::{columns, padded};
use super::theme;
use crate::text;

const MOST_ROWS: usize = 12;

pub struct Places {
    pub words: String,
    places: Vec<Place>,
    chosen: usize,
    /// Some are in other sessions than the one on screen.
    names_sessions: bool,
}

impl Places {
    pub fn new(words: String, places: Vec<Place>, shown: Option<SessionId>) -> Self {
        let names_sessions = places.iter().any(|place| Some(place.session) != shown || place.seq.is_none());
        Self { words, places, chosen: 0, names_sessions }
    }

    pub fn chosen(&self) -> Option<&Place> {
        self.places.get(self.chosen)
    }

    pub fn choose(&mut self, index: usize) {
        self.chosen = index;
    }

    /// Moves the choice, around the ends.
    pub fn step(&mut self, by: isize) {
        self.chosen = (self.chosen as isize + by).rem_euclid(self.places.len().max(1) as isize) as usize;
    }

    /// Draws in the lowest free rows, and leaves most of them to the transcript, which shows the chosen place.
    pub fn draw(&self, canvas: &mut Canvas, keymap: &Keymap) {
        let width = canvas.width();
        let area = canvas.take(self.places.len().min(MOST_ROWS).min(canvas.free_rows().div_ceil(3)));
        let height = usize::from(area.height);
        let first = self.chosen.saturating_sub(height / 2).min(self.places.len() - height);
        let source =
            |place: &'_ Place| if self.names_sessions { place.name.clone() } else { place.who.clone() };
        let longest = self.places.iter().map(|place| columns(&source(place))).max().unwrap_or(0);
        let words: Vec<_> = self.words.split_whitespace().map(str::to_lowercase).collect();
        for (row, (index, place)) in area.rows().zip(self.places.iter().enumerate().skip(first)) {
            let mut line = Line::from_iter([
                Span::styled(format!("  {}  ", prose::local(place.at, "%b %d %H:%M")), theme::QUIET),
                Span::styled(padded(&source(place), longest.min(width / 5)) + "  ", theme::ACCENT),
            ]);
            line.push_span(text::fit(&place.text, width.saturating_sub(line.width() + 1)));
            canvas.line(row, line.style(if index == self.chosen { theme::SELECTED } else { theme::PLAIN }));
            canvas.mark(row, &words);
            canvas.target(row, ClickTarget::OnSheet(index));
        }
        let title = if self.words.is_empty() {
            "Sessions of this project".into()
        } else {
            format!("Found: {}", self.words)
        };
        let hints = keymap.hints(&[(Action::Send, "opens"), (Action::Close, "closes")]);
        let hints = format!("{} of {} · {hints}", self.chosen + 1, self.places.len());
        canvas.heading(Span::styled(text::fit(&title, width / 3), theme::STRONG).into(), &hints);
    }
}
