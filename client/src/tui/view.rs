//! What this client holds of one session, whether or not it is on screen.
//!
//! A view owns the requests that were made in it, so a late reply cannot reach another session.

use std::collections::HashMap;

use snaga_shared::{Event, EventKind, Outcome, RequestId, Seq, SessionId, SessionInfo, SessionState, Start};

use super::approval::ApprovalTracker;
use super::draft_weight::DraftWeight;
use super::input::Input;
use super::places::Places;
use super::review::{ChangesWanted, Review};
use super::transcript::{Aside, EVENTS_AT_A_TIME, Transcript};

/// A place in the transcript is given up once keeping it means fetching more events than these.
const CATCH_UP_EVENTS: u64 = 2000;

/// What a view asked the broker for.
#[derive(PartialEq)]
pub enum ViewRequest {
    /// The user sent this text. It goes back into the input if it is refused.
    Typed(String),
    /// A key asked for a change, such as an interrupt or a new session.
    Action,
    /// The transcript wants a page of the events that it lacks.
    OlderEvents,
    /// The input's history wants a page of older messages.
    OlderMessages,
    /// The menu wants completions of this text.
    Completions(String),
    /// The gauge wants the tokens of the draft's references.
    ReferenceTokens,
    /// The open panel wants the section with this number.
    PanelSection(usize),
    Changes(ChangesWanted),
}

/// What a slash command has opened in place of an answer.
pub enum Sheet {
    Review(Box<Review>),
    Places(Places),
}

#[derive(Default)]
pub struct View {
    /// It is `None` until the user has picked a session.
    pub session: Option<SessionId>,
    /// The session's name as last heard, which outlasts `info`.
    pub name: String,
    pub subscription: Option<RequestId>,
    /// The latest status. The first one arrives after the events that fill the first screen.
    pub info: Option<SessionInfo>,
    pub transcript: Transcript,
    pub sheet: Option<Sheet>,
    pub input: Input,
    pub draft_weight: DraftWeight,
    pub approval: ApprovalTracker,
    /// A question, and the place of the option that the user has moved to.
    pub chosen_option: Option<(Seq, usize)>,
    pub requests: HashMap<RequestId, ViewRequest>,
    /// These wait for the next status, so that they stand below the events before it.
    pub held_asides: Vec<Aside>,
    has_failed_turn: bool,
}

impl View {
    /// Takes the view off the screen. It keeps the draft, an open sheet, the requests whose replies the user is
    /// owed, and the transcript if they had scrolled to a place in it.
    pub fn park(self) -> Self {
        let Self {
            session,
            name,
            input,
            transcript,
            mut sheet,
            mut requests,
            held_asides,
            has_failed_turn,
            ..
        } = self;
        if let Some(Sheet::Review(review)) = &mut sheet {
            review.expire();
        }
        let transcript = if transcript.is_following() { Transcript::default() } else { transcript };
        requests.retain(|_, request| matches!(request, ViewRequest::Typed(_) | ViewRequest::Action));
        Self {
            session,
            name,
            input,
            transcript,
            sheet,
            requests,
            held_asides,
            has_failed_turn,
            ..Self::default()
        }
    }

    /// Returns where its subscription begins. `latest` is the session's last event, as far as is known.
    pub fn resume(&mut self, latest: Seq) -> Start {
        match self.transcript.last() {
            Some(last) if last >= latest.back(CATCH_UP_EVENTS) => Start::After(last),
            _ => {
                self.transcript = Transcript::default();
                Start::Tail(EVENTS_AT_A_TIME)
            }
        }
    }

    /// Comments that have not been sent go into the input, so that they are not lost.
    pub fn close_sheet(&mut self) {
        if let Some(comments) = self.unsent_comments() {
            self.input.give_back(&comments);
        }
        self.sheet = None;
    }

    fn unsent_comments(&self) -> Option<String> {
        match &self.sheet {
            Some(Sheet::Review(review)) => review.unsent(),
            Some(Sheet::Places(_)) | None => None,
        }
    }

    pub fn is_working(&self) -> bool {
        self.info.as_ref().is_some_and(|session| session.state == SessionState::Working)
    }

    /// Returns why the session has failed, unless the transcript says so at the end of its last turn.
    pub fn unexplained_failure(&self) -> Option<&str> {
        let session = self.info.as_ref()?;
        session.problem.as_deref().filter(|_| session.state == SessionState::Failed && !self.has_failed_turn)
    }

    pub fn add_event(&mut self, event: Event) {
        if let EventKind::TurnEnded { outcome, .. } = event.kind {
            self.has_failed_turn = outcome == Outcome::Failed;
        }
        // A status follows its events, and a frame may be drawn between them. It must not contradict them.
        if let Some(session) = &mut self.info {
            match event.kind {
                EventKind::User { queued: Some(seq), .. } => {
                    session.queued.retain(|queued| queued.seq != seq)
                }
                EventKind::TurnEnded { .. } => session.retry = None,
                _ => {}
            }
        }
        if let Some(Sheet::Review(review)) = &mut self.sheet {
            review.on_event(&event.kind, self.info.is_some());
        }
        self.input.history.add(&event);
        self.transcript.add(event);
    }

    /// Shows an aside now, or once the view is on screen and has caught up.
    pub fn add_aside(&mut self, aside: Aside) {
        if self.info.is_some() { self.transcript.add_aside(aside) } else { self.held_asides.push(aside) }
    }

    pub fn set_status(&mut self, session: SessionInfo) {
        for aside in self.held_asides.drain(..) {
            self.transcript.add_aside(aside);
        }
        self.transcript.set_status(&session);
        self.name.clone_from(&session.name);
        self.info = Some(session);
    }

    /// Returns the texts that were sent and that the broker has not yet confirmed.
    pub fn unconfirmed(&self) -> impl Iterator<Item = &str> {
        self.requests.values().filter_map(|request| match request {
            ViewRequest::Typed(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// Returns what would be lost with this client: unconfirmed messages, and then drafts.
    pub fn unsent(&self) -> impl Iterator<Item = String> {
        let messages = self.unconfirmed().filter(|text| !text.starts_with('/')).map(str::to_owned);
        messages
            .chain(self.input.drafts())
            .chain(self.unsent_comments())
            .filter(|text| !text.trim().is_empty())
    }
}
