//! Every session, those that wait for a person first, under a preview of the chosen one.

use ratatui::text::{Line, Span};
use snaga_shared::{SessionId, SessionInfo, Timestamp};

use super::Outcome;
use super::preview::Preview;
use crate::text;
use crate::tui::canvas::{Canvas, Target};
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::{Highlighter, Rows, columns};
use crate::tui::sessions::{Roster, Standing};
use crate::tui::theme;

#[derive(Default)]
pub struct Overview {
    /// The session that the user came from.
    home: Option<SessionId>,
    top: usize,
    pub preview: Preview,
}

/// Each with its number.
fn in_order(roster: &Roster) -> Vec<(usize, &SessionInfo)> {
    let mut sessions: Vec<_> = roster.all().iter().enumerate().collect();
    sessions.sort_by_key(|(_, session)| Standing::of(session));
    sessions
}

impl Overview {
    pub fn new(home: Option<SessionId>) -> Self {
        Self { home, ..Self::default() }
    }

    pub fn back_out(&mut self) -> Outcome {
        if self.preview.forget_answer() { Outcome::Used } else { Outcome::Close }
    }

    pub fn on_action(&mut self, action: Action, roster: &Roster) -> Outcome {
        let chosen = self.preview.session();
        let transcript = &mut self.preview.transcript;
        match (action, chosen) {
            (Action::Up | Action::ScrollUp, _) => self.step(-1, roster),
            (Action::Down | Action::ScrollDown, _) => self.step(1, roster),
            (Action::PageUp, _) => transcript.scroll(-transcript.page()),
            (Action::PageDown, _) => transcript.scroll(transcript.page()),
            (Action::Fold, _) => transcript.toggle_all(),
            (Action::Backspace, _) => _ = self.preview.forget_answer(),
            (Action::Send, Some(session)) => {
                return self.preview.take_answer().map_or(Outcome::Show(session), Outcome::Answer);
            }
            _ => return Outcome::Ignored,
        }
        Outcome::Used
    }

    pub fn on_char(&mut self, c: char, roster: &Roster) -> Outcome {
        self.preview.forget_answer();
        match (c, c.to_digit(10).and_then(|number| roster.all().get(number as usize))) {
            (_, Some(session)) => return Outcome::Show(session.id),
            ('q', _) => return Outcome::Close,
            ('k', _) => self.step(-1, roster),
            ('j', _) => self.step(1, roster),
            ('y' | 'n', _) => self.preview.begin_answer(c == 'y'),
            _ => {}
        }
        Outcome::Used
    }

    /// The first click previews a session, and the second goes to it.
    pub fn on_click(&mut self, number: usize, roster: &Roster) -> Outcome {
        match roster.all().get(number).map(|session| session.id) {
            Some(session) if self.preview.session() == Some(session) => return Outcome::Show(session),
            session => self.preview.turn_to(session),
        }
        Outcome::Used
    }

    fn place(&self, sessions: &[(usize, &SessionInfo)]) -> Option<usize> {
        sessions.iter().position(|(_, session)| Some(session.id) == self.preview.session())
    }

    fn step(&mut self, by: isize, roster: &Roster) {
        let sessions = in_order(roster);
        if let Some(at) = self.place(&sessions) {
            self.preview.turn_to(Some(
                sessions[(at as isize + by).rem_euclid(sessions.len() as isize) as usize].1.id,
            ));
        }
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        roster: &Roster,
        keymap: &Keymap,
        highlighter: &mut Highlighter,
        remark: Rows,
    ) {
        let sessions = in_order(roster);
        let at = self.place(&sessions).unwrap_or_else(|| {
            let is_urgent = |session| Standing::of(session) == Standing::NeedsYou;
            sessions.iter().position(|(_, it)| is_urgent(it) || Some(it.id) == self.home).unwrap_or(0)
        });
        let Some(&(_, chosen)) = sessions.get(at) else { return };
        self.preview.turn_to(Some(chosen.id));
        self.draw_list(canvas, &sessions, at);
        let leaves = if self.home.is_some() { "closes" } else { "leaves" };
        let hints = keymap.hints(&[(Action::Send, "attaches"), (Action::Close, leaves)]);
        canvas.heading(Span::styled("Sessions", theme::STRONG).into(), &hints);

        canvas.stack(remark);
        self.preview.draw(canvas, chosen, keymap, highlighter);
    }

    fn draw_list(&mut self, canvas: &mut Canvas, sessions: &[(usize, &SessionInfo)], at: usize) {
        let width = canvas.width();
        let area = canvas.take(sessions.len().min(canvas.free_rows().div_ceil(3)));
        let height = usize::from(area.height);
        self.top = self.top.max((at + 1).saturating_sub(height)).min(at).min(sessions.len() - height);
        let digits = (sessions.len() - 1).to_string().len();
        let names =
            sessions.iter().map(|(_, session)| columns(&session.name)).max().unwrap_or(0).min(width / 4);

        for (row, &(number, session)) in area.rows().zip(&sessions[self.top..]) {
            let standing = Standing::of(session);
            let name = text::fit(&session.name, names);
            let padding = " ".repeat(names.saturating_sub(columns(&name)));
            let age = text::rough(Timestamp::now().since(session.last_activity));
            let mut line = Line::from_iter([
                Span::styled(format!("  {number:digits$} "), theme::QUIET),
                Span::styled(format!("{name}{padding}  "), theme::STRONG),
                Span::styled(
                    format!("{} {:9}", standing.mark().unwrap_or(' '), standing.name()),
                    standing.style(),
                ),
                Span::styled(format!(" {age:>4}  "), theme::QUIET),
            ]);
            let about =
                text::pending(session).or(Some(session.title.clone()).filter(|title| !title.is_empty()));
            let about = about.as_deref().unwrap_or(&session.workspace);
            line.push_span(text::fit(about, width.saturating_sub(line.width() + 1)));
            canvas.line(
                row,
                line.style(if Some(session.id) == self.preview.session() {
                    theme::SELECTED
                } else {
                    theme::PLAIN
                }),
            );
            canvas.target(row, Target::Item(number));
        }
    }
}
