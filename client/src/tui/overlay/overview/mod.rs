//! Every session, those that wait for a person first, under a preview of the chosen one.

mod prompt;
mod rows;

use ratatui::layout::Position;
use ratatui::text::{Line, Span};
use snaga_shared::{Attention, SessionId, SessionInfo};

use self::prompt::Prompt;
pub use self::prompt::{Deed, Order};
use self::rows::Table;
use super::Reaction;
use super::preview::Preview;
use crate::text;
use crate::tui::canvas::{Canvas, ClickTarget};
use crate::tui::chrome::plan;
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::{Highlighter, Rows};
use crate::tui::sessions::{SessionList, Urgency};
use crate::tui::theme;

/// No name is longer, and no filter needs to be.
const TYPED_CHARS: usize = 64;

const FILTER_KEY: (char, &str) = ('/', "filter");
const OWNERS_KEYS: [(char, &str); 5] =
    [('c', "create"), ('w', "in a worktree"), ('r', "rename"), ('l', "land"), ('x', "kill")];

#[derive(Default)]
pub struct Overview {
    /// The session that the user came from.
    pub home: Option<SessionId>,
    /// The user may create, rename, land and kill.
    is_owner: bool,
    top: usize,
    filter: String,
    /// What is typed goes into the filter.
    is_filtering: bool,
    prompt: Option<Prompt>,
    pub preview: Preview,
}

impl Overview {
    pub fn new(home: Option<SessionId>, is_owner: bool) -> Self {
        Self { home, is_owner, ..Self::default() }
    }

    /// Drops what has been typed, or else closes.
    pub fn back_out(&mut self) -> Reaction {
        if self.preview.answer.take().is_some() || self.prompt.take().is_some() {
            return Reaction::Used;
        }
        let had_filter = std::mem::take(&mut self.is_filtering) || !self.filter.is_empty();
        self.filter.clear();
        if had_filter { Reaction::Used } else { Reaction::Close }
    }

    pub fn on_action(&mut self, action: Action, list: &SessionList) -> Reaction {
        if let Some(field) = self.field() {
            match action {
                Action::Backspace => drop(field.pop()),
                Action::CutToStart | Action::CutToSpace | Action::CutWordLeft => field.clear(),
                _ => {}
            }
        }
        if let Some(prompt) = self.prompt.take_if(|prompt| action == Action::Send || !prompt.wants_a_name()) {
            let is_answered = prompt.wants_a_name();
            return if is_answered { Reaction::Order(prompt.order) } else { Reaction::Used };
        }
        if self.prompt.is_some() {
            return Reaction::Ignored;
        }
        let chosen = self.chosen(list);
        let transcript = &mut self.preview.transcript;
        match action {
            Action::Up | Action::ScrollUp => self.step(-1, list),
            Action::Down | Action::ScrollDown => self.step(1, list),
            Action::PageUp => transcript.scroll(-transcript.page()),
            Action::PageDown => transcript.scroll(transcript.page()),
            Action::Fold => transcript.toggle_all(),
            Action::Backspace => self.preview.answer = None,
            Action::Complete => self.is_filtering = false,
            Action::AcceptPlan if let Some(session) = chosen.filter(|it| self.may_accept_plan_of(it)) => {
                return Reaction::Order(Order {
                    session: session.id,
                    deed: Deed::AcceptPlan,
                    words: String::new(),
                });
            }
            Action::Send if let Some(session) = chosen => {
                return self.preview.take_answer().map_or(Reaction::Show(session.id), Reaction::Answer);
            }
            _ => return Reaction::Ignored,
        }
        Reaction::Used
    }

    pub fn on_char(&mut self, c: char, list: &SessionList) -> Reaction {
        self.preview.answer = None;
        if self.field().is_some() {
            self.on_paste(c.encode_utf8(&mut [0; 4]));
            return Reaction::Used;
        }
        if let Some(prompt) = self.prompt.take() {
            return if c == 'y' { Reaction::Order(prompt.order) } else { Reaction::Used };
        }
        if let Some(session) = c.to_digit(10).and_then(|number| list.with_number(number.into())) {
            return Reaction::Show(session);
        }
        match c {
            'q' => return Reaction::Close,
            'k' => self.step(-1, list),
            'j' => self.step(1, list),
            // A question takes words, and so its session's input.
            'y' | 'n'
                if self.chosen(list).and_then(|it| it.pending.as_ref()).is_some_and(|it| it.question) => {}
            'y' => self.preview.begin_answer(true),
            'n' => self.preview.begin_answer(false),
            '/' => self.is_filtering = true,
            _ if self.is_owner => self.prompt = self.chosen(list).and_then(|it| Prompt::for_key(c, it)),
            _ => {}
        }
        Reaction::Used
    }

    /// Adds text to the name or the filter that is being typed, if one is.
    pub fn on_paste(&mut self, pasted: &str) {
        if let Some(field) = self.field() {
            let room = TYPED_CHARS.saturating_sub(field.chars().count());
            field.extend(pasted.chars().filter(|c| !c.is_control() && !text::is_unsafe(*c)).take(room));
        }
    }

    /// Previews a session at the first click, and goes to it at the second. `row` counts the listed sessions.
    pub fn on_click(&mut self, row: usize, list: &SessionList) -> Reaction {
        self.prompt = None;
        match self.listed(list).get(row).map(|session| session.id) {
            Some(session) if self.preview.session() == Some(session) => return Reaction::Show(session),
            session => self.preview.turn_to(session),
        }
        Reaction::Used
    }

    fn field(&mut self) -> Option<&mut String> {
        match &mut self.prompt {
            Some(prompt) if prompt.wants_a_name() => Some(&mut prompt.order.words),
            _ => self.is_filtering.then_some(&mut self.filter),
        }
    }

    fn may_accept_plan_of(&self, session: &SessionInfo) -> bool {
        self.is_owner && session.attention == Some(Attention::Plan)
    }

    fn listed<'a>(&self, list: &'a SessionList) -> Vec<&'a SessionInfo> {
        let mut sessions: Vec<_> = list.all().iter().filter(|it| rows::matches(it, &self.filter)).collect();
        sessions.sort_by_key(|session| Urgency::of(session));
        sessions
    }

    /// Returns the chosen session. Where that is not listed, it chooses the likeliest that is.
    fn chosen<'a>(&mut self, list: &'a SessionList) -> Option<&'a SessionInfo> {
        let sessions = self.listed(list);
        let is_likely = |it: &&&SessionInfo| Urgency::of(it) == Urgency::NeedsYou || Some(it.id) == self.home;
        let kept = sessions.iter().find(|session| Some(session.id) == self.preview.session());
        let chosen = kept.or_else(|| sessions.iter().find(is_likely)).or(sessions.first()).copied();
        self.preview.turn_to(chosen.map(|session| session.id));
        chosen
    }

    fn place_of_chosen(&self, sessions: &[&SessionInfo]) -> Option<usize> {
        sessions.iter().position(|session| Some(session.id) == self.preview.session())
    }

    fn step(&mut self, by: isize, list: &SessionList) {
        self.chosen(list);
        let sessions = self.listed(list);
        if let Some(at) = self.place_of_chosen(&sessions) {
            let next = (at as isize + by).rem_euclid(sessions.len() as isize) as usize;
            self.preview.turn_to(Some(sessions[next].id));
        }
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        list: &SessionList,
        keymap: &Keymap,
        highlighter: &mut Highlighter,
        remark: Rows,
    ) {
        let chosen = self.chosen(list);
        let sessions = self.listed(list);
        // On the smallest screens the sessions matter more than the keys.
        if canvas.free_rows() > 4 || self.prompt.is_some() || self.is_filtering {
            self.draw_last_row(canvas, keymap);
        }
        self.draw_list(canvas, &sessions);
        let title = match &*self.filter {
            "" => "Sessions".to_owned(),
            filter => format!("Sessions: {} of {} match {filter}", sessions.len(), list.all().len()),
        };
        let leaves = match self.home {
            _ if self.is_filtering || !self.filter.is_empty() => "shows all",
            Some(_) => "closes",
            None => "leaves",
        };
        let hints = keymap.hints(&[(Action::Send, "attaches"), (Action::Close, leaves)]);
        canvas.heading(
            Span::styled(title, theme::STRONG).into(),
            if self.prompt.is_some() { "" } else { &hints },
        );

        canvas.stack(remark);
        if let Some(chosen) = chosen {
            if self.may_accept_plan_of(chosen) {
                canvas.stack(plan::offer(keymap, canvas.width()));
            }
            self.preview.draw(canvas, chosen, keymap, highlighter);
        }
    }

    fn draw_list(&mut self, canvas: &mut Canvas, sessions: &[&SessionInfo]) {
        let Some(at) = self.place_of_chosen(sessions) else { return };
        let table = Table::fitting(sessions, canvas.width());
        let area = canvas.take(sessions.len().min(canvas.free_rows().div_ceil(2)));
        let height = usize::from(area.height);
        self.top = self.top.max((at + 1).saturating_sub(height)).min(at).min(sessions.len() - height);
        for (row, place) in area.rows().zip(self.top..) {
            let style = if place == at { theme::SELECTED } else { theme::PLAIN };
            canvas.line(row, table.row(sessions[place]).style(style));
            canvas.target(row, ClickTarget::Item(place));
        }
    }

    /// Draws what is being asked, or else the keys.
    fn draw_last_row(&self, canvas: &mut Canvas, keymap: &Keymap) {
        let row = canvas.take(1);
        canvas.buffer.set_style(row, theme::SURFACE);
        let (question, typed, hints) = match &self.prompt {
            Some(prompt) if prompt.wants_a_name() => {
                let hints = keymap.hints(&[(Action::Send, "does it"), (Action::Close, "cancels")]);
                (&*prompt.question, &*prompt.order.words, hints)
            }
            Some(prompt) => (&*prompt.question, "", "y does it · any other key cancels".into()),
            None if self.is_filtering => {
                ("Filter:", &*self.filter, keymap.hints(&[(Action::Complete, "keeps it")]))
            }
            None => return canvas.line(row, self.keys()),
        };
        let mut line = Line::from(Span::styled(format!("  {question} "), theme::WARNING.bold()));
        line.push_span(typed.to_owned());
        let column = line.width().min(row.width.saturating_sub(1).into()) as u16;
        canvas.cursor = Some(Position::new(row.x + column, row.y));
        line.push_span(Span::styled(format!("   {hints}"), theme::QUIET));
        canvas.line(row, line);
    }

    fn keys(&self) -> Line<'static> {
        let mut line = Line::default();
        for (key, does) in [FILTER_KEY].into_iter().chain(OWNERS_KEYS.into_iter().filter(|_| self.is_owner)) {
            line.push_span(Span::styled(format!("  {key}"), theme::ACCENT.bold()));
            line.push_span(format!(" {does}"));
        }
        line
    }
}
