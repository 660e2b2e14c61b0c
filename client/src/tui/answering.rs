//! What Enter makes of the draft while an approval or a question waits, and the rows that say so.

use anyhow::Result;
use snaga_shared::{Answer, Approval, ApprovalScope, Request, Role, SessionInfo, SessionState, Submit};

use super::app::App;
use super::canvas::{Canvas, ClickTarget};
use super::chrome::notices;
use super::keys::{Action, KeyUse};
use super::overlay::Overlay;
use super::render::{Margin, Rows};
use super::theme;
use super::view::ViewRequest;
use crate::{choices, text};

const TOO_EARLY: &str = "That was typed before this approval was on screen, so it answered nothing.";

impl App {
    fn pending(&self) -> Option<&Approval> {
        self.view.info.as_ref()?.pending.as_ref()
    }

    /// Returns the approval that this client could answer. A question is none.
    fn answerable(&self) -> Option<&Approval> {
        self.pending().filter(|pending| !pending.question && self.role == Role::Drive)
    }

    /// Notes which approval the frame that was just drawn has put before the user.
    pub fn note_shown_approval(&mut self) {
        let is_covered = self.live.is_some() || self.overlay.has_focus() || self.shows_sheet();
        self.view.approval.show(self.answerable().filter(|_| !is_covered).map(|approval| approval.id));
    }

    /// Sends the draft, as the answer to an approval if it is one. An answer takes Enter too, since a
    /// message may begin with any of its letters.
    pub fn send_draft(&mut self) -> Result<()> {
        self.overlay = Overlay::None;
        if let Some(chosen) = self.chosen_option().filter(|_| self.view.input.is_empty()) {
            return self.answer_question(chosen);
        }
        let ahead = self.is_message_typed_ahead().then_some(Submit::TYPED_AHEAD);
        let text = self.view.input.take();
        let approval = self.view.approval.meant.take();
        let answer = choices::read(&text);
        if answer.is_some() || text.to_lowercase().starts_with("/approve") {
            self.view.approval.note_answer(approval);
            if approval.is_none() && self.answerable().is_some() {
                self.complain(TOO_EARLY);
                return Ok(());
            }
        } else if approval.is_some() && is_message(&text) {
            self.view.approval.note_answer(approval);
        }
        match answer.zip(self.view.session).filter(|_| approval.is_some()) {
            Some((Answer { always: true, .. }, _))
                if self.answerable().is_some_and(|it| it.scope_of_always() == ApprovalScope::Once) =>
            {
                self.complain("This can only be allowed once.");
                Ok(())
            }
            Some((answer, session)) => {
                self.ask(Request::Answer(Answer { session, approval, ..answer }), ViewRequest::Action)
            }
            None if text.trim().is_empty() => Ok(()),
            None => self.send(text, approval.or(ahead)),
        }
    }

    /// One of a question's options is an answer whenever it was typed.
    fn is_message_typed_ahead(&self) -> bool {
        self.view.approval.is_typed_ahead && !self.view.input.is_empty() && self.chosen_option().is_none()
    }

    /// Returns the option that Enter would answer with.
    fn chosen_option(&self) -> Option<usize> {
        let question = self.pending()?;
        if !self.view.input.is_empty() {
            return question.option_named(self.view.input.typed());
        }
        self.view.chosen_option.filter(|(id, _)| *id == question.id).map(|(_, at)| at)
    }

    /// Moves among a question's options. None is chosen at first, so a stray Enter answers nothing.
    pub fn step_among_options(&mut self, by: isize) -> KeyUse {
        let has_no_draft = self.view.input.is_empty() && self.role == Role::Drive;
        let Some(question) = self.pending().filter(|it| has_no_draft && !it.options.is_empty()) else {
            return KeyUse::Passed;
        };
        let moved = self.chosen_option().map_or(by.min(0), |at| at as isize + by);
        self.view.chosen_option =
            Some((question.id, moved.rem_euclid(question.options.len() as isize) as usize));
        KeyUse::Used
    }

    /// An option is the model's text, so it goes as an answer and never as if it had been typed.
    pub fn answer_question(&mut self, option: usize) -> Result<()> {
        let Some((session, question)) = self.view.session.zip(self.pending()) else { return Ok(()) };
        let Some(reason) = question.options.get(option).cloned() else { return Ok(()) };
        let approval = Some(question.id);
        self.view.chosen_option = None;
        self.view.transcript.follow();
        let answer = Answer { session, approval, allow: true, reason: Some(reason), ..Answer::default() };
        self.ask(Request::Answer(answer), ViewRequest::Action)
    }

    /// Draws what the session waits for, with the keys that answer it as the draft is now.
    pub fn draw_pending(&self, canvas: &mut Canvas) {
        let Some(pending) = self.pending() else { return };
        let width = canvas.width();
        let send = self.keymap.hint(Action::Send, "").unwrap_or_default();
        let how = match self.role {
            Role::Drive if pending.question => self.how_to_answer(pending, &send),
            Role::Drive => self.how_to_approve(pending, &send),
            _ => "a driver can answer".into(),
        };
        if !pending.options.is_empty() {
            // The options stand between the question and the keys.
            canvas.stack(Margin::hanging("  ", theme::WARNING).text(&how, theme::WARNING, width));
            self.draw_options(canvas, pending);
            return canvas.stack(notices::approval(pending, "", width));
        }
        let mut rows = notices::approval(pending, &how, width);
        // A guest's yes reaches no further than the session.
        let is_open = |word: &str| self.is_owner() || word == "always";
        let may_choose = self.view.input.is_empty() || self.view.approval.meant == Some(pending.id);
        for (word, label) in
            choices::lasting(pending).filter(|it| self.role == Role::Drive && may_choose && is_open(&it.0))
        {
            // What a choice allows is never cut short.
            let offer = format!("{} {send}allows {label}", &word[..1]);
            rows.extend(Margin::hanging("  ", theme::WARNING).text(&offer, theme::WARNING, width));
        }
        canvas.stack(rows);
    }

    fn how_to_answer(&self, question: &Approval, send: &str) -> String {
        let label = |action| self.keymap.hint(action, "").unwrap_or_default();
        if self.is_message_typed_ahead() {
            format!("{send}queues your draft, which is older than the question")
        } else if question.options.is_empty() {
            "your next message answers it".into()
        } else if self.chosen_option().is_some() || !self.view.input.is_empty() {
            format!("{send}answers")
        } else {
            format!("{}{}choose · or type an answer", label(Action::Up), label(Action::Down))
        }
    }

    fn how_to_approve(&self, approval: &Approval, send: &str) -> String {
        let draft = self.view.input.typed();
        // A process in the background may want a host while the agent is not held up at all.
        let holds_up = |session: &SessionInfo| {
            approval.agent.is_some()
                || (session.turn_began.is_some() && session.state != SessionState::Working)
        };
        let takes_words = self.view.info.as_ref().is_some_and(holds_up);
        let clear = self.keymap.hint(Action::Clear, "clears the draft").unwrap_or("clear the draft".into());
        match choices::read(draft) {
            _ if draft.is_empty() => {
                let insert = if self.view.input.is_in_normal_mode() { "i, then " } else { "" };
                let words = if takes_words { " · or say why not" } else { "" };
                format!("{insert}y {send}allows · n {send}denies{words}")
            }
            _ if self.view.approval.meant != Some(approval.id) => format!("{clear}, and then you can answer"),
            Some(Answer { allow: true, .. }) => format!("{send}allows it"),
            Some(_) => format!("{send}denies it"),
            None if takes_words && is_message(draft) => format!("{send}denies it, and tells the agent this"),
            None => format!("{clear}, and then you can answer"),
        }
    }

    fn draw_options(&self, canvas: &mut Canvas, question: &Approval) {
        let width = canvas.width();
        let room = (canvas.free_rows() * 2 / 3).max(1);
        let chosen = self.chosen_option();
        let rows_of = |at: usize, option: &str| {
            let marker = format!("{} {}. ", if Some(at) == chosen { "›" } else { " " }, at + 1);
            let style = if Some(at) == chosen { theme::SELECTED } else { theme::PLAIN };
            Margin::hanging(&marker, theme::ACCENT).text(option, style, width)
        };
        let options = question.options.iter().enumerate();
        let mut blocks: Vec<Rows> = options.clone().map(|(at, option)| rows_of(at, option)).collect();
        if blocks.iter().map(Vec::len).sum::<usize>() > room {
            for (at, option) in options.filter(|(at, _)| Some(*at) != chosen) {
                blocks[at] = rows_of(at, &text::fit(option, width.saturating_sub(6)));
            }
        }
        let rows: Vec<_> =
            (0..).zip(blocks).flat_map(|(at, rows)| rows.into_iter().map(move |row| (at, row))).collect();
        let end_of_chosen = rows.iter().rposition(|(at, _)| Some(*at) == chosen).map_or(0, |last| last + 1);
        let area = canvas.take(rows.len().min(room));
        for (place, (at, row)) in area.rows().zip(rows.into_iter().skip(end_of_chosen.saturating_sub(room))) {
            canvas.line(place, row.filled(width));
            if self.role == Role::Drive {
                canvas.target(place, ClickTarget::Option(at));
            }
        }
    }
}

/// Says whether a draft is words for the agent, as far as its start tells. A path is no command.
pub fn is_message(draft: &str) -> bool {
    let first_word = draft.split(char::is_whitespace).next().unwrap_or_default();
    let is_name = |name: &str| name.trim_start_matches('/').chars().all(|c| c.is_alphanumeric() || c == '-');
    !draft.trim().is_empty() && !draft.starts_with('!') && !first_word.strip_prefix('/').is_some_and(is_name)
}
