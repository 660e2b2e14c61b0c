//! What the transcript takes from a session's status: who is there, and what its first screen names.

use ratatui::text::Span;
use snaga_shared::{Author, SessionInfo};

use crate::text;
use crate::tui::render::{Margin, Row, Rows};
use crate::tui::theme;

const EXAMPLES: [&str; 2] =
    ["Explain how this project is laid out", "Fix the failing tests, then /diff shows what changed"];

#[derive(Clone, Default, PartialEq)]
pub struct Scene {
    /// The account of this client's user. Where no status says, it is whoever wrote first.
    user: Option<String>,
    has_company: bool,
    has_message: bool,
    facts: Vec<Fact>,
}

#[derive(Clone, PartialEq)]
struct Fact {
    name: &'static str,
    value: String,
}

impl Scene {
    pub fn follow(&mut self, session: &SessionInfo) {
        if let Some(viewer) = session.viewers.iter().find(|viewer| viewer.you) {
            self.user = Some(viewer.who.user.clone());
        }
        self.has_company = session.viewers.len() > 1 || !session.guests.is_empty();
        if !self.has_message {
            let facts = [
                ("model", &session.model),
                ("permission", &session.permission),
                ("sandbox", &session.sandbox),
            ];
            // The row of what is not known yet is kept free, so that nothing jumps when it comes.
            self.facts =
                facts.map(|(name, value)| Fact { name, value: value.clone().unwrap_or_default() }).into();
        }
    }

    pub fn note_message(&mut self, author: &Author) {
        self.user.get_or_insert_with(|| author.user.clone());
        self.has_message = true;
        self.facts.clear();
    }

    /// Nobody who is alone needs to be told that they wrote something.
    pub fn names(&self, author: &Author) -> bool {
        self.has_company || self.user.as_ref() != Some(&author.user)
    }

    /// Lays out the start of the session. Until the first message, that says how it is set up and how to begin.
    pub fn opening(&self, workspace: &str, key_hints: &str, width: usize) -> Rows {
        let title = [
            Span::styled("snaga", theme::ACCENT.bold()),
            Span::styled(format!(" in {}", text::short_folder(workspace)), theme::QUIET),
        ];
        let mut rows = Margin::default().wrap(&title, width);
        if self.facts.is_empty() {
            return rows;
        }
        let labelled = |name: &str| Margin::hanging(format!("{name:12}"), theme::QUIET);
        rows.push(Row::default());
        for Fact { name, value } in &self.facts {
            let style = if value.starts_with("off") || value == "unrestricted" {
                theme::WARNING
            } else {
                theme::PLAIN
            };
            rows.extend(labelled(name).text(value, style, width));
        }
        rows.push(Row::default());
        rows.extend(labelled("try").text(&EXAMPLES.join("\n"), theme::PLAIN.italic(), width));
        rows.push(Row::default());
        let hints = format!("/ for a command · @ for a file · ! for your own shell\n{key_hints}");
        rows.extend(Margin::default().text(&hints, theme::QUIET, width));
        rows
    }
}
