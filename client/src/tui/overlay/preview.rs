//! The end of another session's transcript, and the answer to its approval. Its events are fetched as
//! its status tells of them, and the lookout brings the text that is streaming.

use snaga_shared::{Answer, Event, Request, Seq, SessionId, SessionInfo};

use crate::tui::canvas::Canvas;
use crate::tui::chrome::notices;
use crate::tui::keys::{Action, Keymap};
use crate::tui::question::Question;
use crate::tui::render::Highlighter;
use crate::tui::transcript::Transcript;
use crate::tui::view::EVENTS_AT_A_TIME;

#[derive(Default)]
pub struct Preview {
    pub transcript: Transcript,
    session: Option<SessionId>,
    has_failed: bool,
    question: Question,
    /// An answer that has been typed, and waits for Enter.
    answer: Option<(Seq, bool)>,
}

impl Preview {
    pub fn session(&self) -> Option<SessionId> {
        self.session
    }

    pub fn turn_to(&mut self, session: Option<SessionId>) {
        if session != self.session {
            *self = Self { session, ..Self::default() };
        }
    }

    /// The request for the events that it lacks.
    pub fn missing(&self, session: &SessionInfo) -> Option<Request> {
        let behind = session.seq.back(self.transcript.last().map_or(0, |last| last.0)).0;
        let limit = behind.min(EVENTS_AT_A_TIME.into()) as u32;
        let request = Request::History { session: session.id, before: session.seq.next(), limit };
        (limit > 0 && !self.has_failed).then_some(request)
    }

    /// After an empty page, it asks for no more.
    pub fn add_events(&mut self, session: SessionId, events: Vec<Event>) {
        if self.session != Some(session) {
            return;
        }
        if self.transcript.last().zip(events.first()).is_some_and(|(last, first)| first.seq > last.next()) {
            // What it holds no longer leads up to these.
            self.transcript = Transcript::default();
        }
        self.has_failed = events.is_empty();
        events.into_iter().for_each(|event| self.transcript.place(event));
    }

    pub fn begin_answer(&mut self, allow: bool) {
        self.question.begin_typing();
        self.answer = self.question.meant.map(|id| (id, allow));
    }

    /// Returns whether there was one.
    pub fn forget_answer(&mut self) -> bool {
        self.answer.take().is_some()
    }

    pub fn take_answer(&mut self) -> Option<Answer> {
        let (session, (id, allow)) = self.session.zip(self.answer.take())?;
        self.question.answered = Some(id);
        Some(Answer { session, approval: Some(id), allow, ..Answer::default() })
    }

    /// Takes all the rows that are left.
    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        session: &SessionInfo,
        keymap: &Keymap,
        highlighter: &mut Highlighter,
    ) {
        self.question.show(session.pending.as_ref().map(|approval| approval.id));
        if let Some(approval) = &session.pending {
            let how = self.answer.map_or("y Enter allows · n Enter denies".into(), |(_, allow)| {
                let does = if allow { "allows it" } else { "denies it" };
                keymap.hints(&[(Action::Send, does), (Action::Close, "goes back")])
            });
            canvas.stack(notices::approval(approval, &how, canvas.width()));
        }
        self.transcript.draw(canvas, keymap, highlighter);
    }
}
