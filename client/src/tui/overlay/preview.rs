//! The end of another session's transcript as it grows, and the answer to its approval.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{Answer, Approval, RequestId, SessionId, SessionInfo, Start, Subscribe, Update};

use crate::link::{Link, Resume};
use crate::tui::approval::ApprovalTracker;
use crate::tui::canvas::Canvas;
use crate::tui::chrome::notices;
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::Highlighter;
use crate::tui::transcript::{EVENTS_AT_A_TIME, Transcript};

#[derive(Default)]
pub struct Preview {
    pub transcript: Transcript,
    /// An answer that has been typed, and waits for Enter.
    pub answer: Option<Answer>,
    session: Option<SessionId>,
    subscription: Option<RequestId>,
    approval: ApprovalTracker,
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

    /// Returns the subscription to its session, which it starts if it has none.
    pub fn subscribe(&mut self, link: &mut Link) -> Result<Option<RequestId>> {
        if let Some(session) = self.session
            && self.subscription.is_none()
        {
            let subscribe =
                Subscribe { deltas: true, ..Subscribe::events(session, Start::Tail(EVENTS_AT_A_TIME)) };
            self.subscription = Some(link.subscribe(subscribe, Resume::FromStart)?);
        }
        Ok(self.subscription)
    }

    /// Drops what it shows, since its subscription starts over after a lost connection.
    pub fn start_over(&mut self) {
        self.transcript = Transcript::default();
    }

    pub fn on_update(&mut self, subscription: RequestId, update: Update) {
        if self.subscription != Some(subscription) {
            return;
        }
        match update {
            Update::Events { events } => {
                for event in events {
                    self.transcript.add(Arc::unwrap_or_clone(event));
                }
            }
            Update::Delta(delta) => self.transcript.add_delta(delta),
            Update::Status { .. }
            | Update::Screen(_)
            | Update::Sessions(_)
            | Update::Ended { .. }
            | Update::Unknown => {}
        }
    }

    pub fn begin_answer(&mut self, allow: bool) {
        self.approval.begin_typing();
        let answer = |(session, id)| Answer { session, approval: Some(id), allow, ..Answer::default() };
        self.answer = self.session.zip(self.approval.meant).map(answer);
    }

    /// Returns the typed answer for sending.
    pub fn take_answer(&mut self) -> Option<Answer> {
        let answer = self.answer.take()?;
        self.approval.note_answer(answer.approval);
        Some(answer)
    }

    /// Draws in all the rows that are left.
    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        session: &SessionInfo,
        keymap: &Keymap,
        highlighter: &mut Highlighter,
    ) {
        self.approval.show(session.pending.as_ref().map(|approval| approval.id));
        if let Some(approval) = &session.pending {
            let how = match &self.answer {
                Some(answer) => {
                    let does = if answer.allow { "allows it" } else { "denies it" };
                    keymap.hints(&[(Action::Send, does), (Action::Close, "goes back")])
                }
                None if approval.question => keymap.hints(&[(Action::Send, "opens it, to answer")]),
                None => "y Enter allows · n Enter denies".into(),
            };
            let options = approval.options.iter().map(|option| format!("\n· {option}"));
            let subject = std::iter::once(approval.subject.clone()).chain(options).collect();
            canvas.stack(notices::approval(&Approval { subject, ..approval.clone() }, &how, canvas.width()));
        }
        self.transcript.draw(canvas, keymap, highlighter);
    }
}
