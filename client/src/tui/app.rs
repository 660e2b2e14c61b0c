//! What the terminal UI knows, and how the broker's messages change it.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use snaga_shared::{
    Failure, Reply, Request, RequestId, Role, SessionId, SessionInfo, SessionState, Start, Submit, Subscribe,
    Update, limits,
};

use super::Opening;
use super::input::Input;
use super::overlay::Overlay;
use super::question::Question;
use super::transcript::Transcript;
use crate::link::{Ended, Incoming, Link, fresh_key};

/// About a screenful, and about one more for each page after it.
const EVENTS_AT_A_TIME: u32 = 60;

pub struct App {
    pub link: Link,
    pub role: Role,
    chosen_role: Role,
    /// The agent has just stopped working.
    pub must_ring: bool,
    pub view: View,
    pub overlay: Overlay,
    /// Why the last thing that the user did had no effect.
    pub complaint: Option<String>,
    pub has_prefix: bool,
    pub is_reconnecting: bool,
    pub is_detaching: bool,
    pub previous: Option<SessionId>,
    /// Of the sessions that are not on screen.
    drafts: HashMap<SessionId, Input>,
    names: HashMap<SessionId, String>,
    asked: HashMap<RequestId, Asked>,
    detach_others: bool,
}

/// The session on screen.
#[derive(Default)]
pub struct View {
    pub session: Option<SessionId>,
    subscription: Option<RequestId>,
    /// It arrives after the events that fill the first screen.
    pub info: Option<SessionInfo>,
    pub transcript: Transcript,
    pub input: Input,
    pub question: Question,
    /// What happened while nobody looked. It goes below the first screenful.
    news: Option<String>,
}

/// What to do with an answer.
pub enum Asked {
    /// The text goes back into the input if it is refused.
    Send(SessionId, String),
    History(SessionId),
    Menu(String),
    Sessions(Pick),
    Other,
}

#[derive(Clone, Copy)]
pub enum Pick {
    ByHand,
    Step(isize),
    Number(usize),
}

impl App {
    pub fn new(link: Link, Opening { session, role, detach_others }: Opening) -> Result<Self> {
        let mut app = Self {
            link,
            role,
            chosen_role: role,
            must_ring: false,
            view: View::default(),
            overlay: Overlay::None,
            complaint: None,
            has_prefix: false,
            is_reconnecting: false,
            is_detaching: false,
            previous: None,
            drafts: HashMap::new(),
            names: HashMap::new(),
            asked: HashMap::new(),
            detach_others,
        };
        match session {
            Some(session) => app.show(session)?,
            None => app.ask(Request::List {}, Asked::Sessions(Pick::ByHand))?,
        }
        Ok(app)
    }

    pub fn has_something_to_show(&self) -> bool {
        self.view.info.is_some() || matches!(self.overlay, Overlay::Sessions { .. })
    }

    pub fn is_moving(&self) -> bool {
        self.view.info.as_ref().is_some_and(|session| session.state == SessionState::Working)
    }

    pub fn ask(&mut self, request: Request, asked: Asked) -> Result<()> {
        self.asked.insert(self.link.ask(request)?, asked);
        Ok(())
    }

    pub fn send(&mut self, text: String) -> Result<()> {
        let Some(session) = self.view.session else { return Ok(()) };
        if text.len() > limits::MESSAGE {
            self.give_back(
                session,
                &text,
                format!("the message is past the limit of {} MiB", limits::MESSAGE >> 20),
            );
            return Ok(());
        }
        let submit = Submit { session, text: text.clone(), key: fresh_key(), ..Submit::default() };
        self.view.transcript.follow();
        self.ask(Request::Send(submit), Asked::Send(session, text))
    }

    /// A slash command that a key stands for, so a refusal leaves the input alone.
    pub fn command(&mut self, text: &str) -> Result<()> {
        let Some(session) = self.view.session else { return Ok(()) };
        self.ask(
            Request::Send(Submit { session, text: text.into(), key: fresh_key(), ..Submit::default() }),
            Asked::Other,
        )
    }

    pub fn show(&mut self, session: SessionId) -> Result<()> {
        self.overlay = Overlay::None;
        if self.view.session == Some(session) {
            return Ok(());
        }
        let detach_others = std::mem::take(&mut self.detach_others);
        let subscribe = Subscribe {
            session,
            from: Start::Tail(EVENTS_AT_A_TIME),
            attach: true,
            detach_others,
            deltas: true,
        };
        let subscription = Some(self.link.ask(Request::Subscribe(subscribe))?);
        let input = self.drafts.remove(&session).unwrap_or_default();
        let left = std::mem::replace(
            &mut self.view,
            View { session: Some(session), subscription, input, ..View::default() },
        );
        if let Some((session, subscription)) = left.session.zip(left.subscription) {
            self.link.ask(Request::Unsubscribe { subscription })?;
            self.drafts.insert(session, left.input);
            self.previous = Some(session);
        }
        Ok(())
    }

    pub fn page_history_in(&mut self) -> Result<()> {
        let is_asked = self.asked.values().any(|asked| matches!(asked, Asked::History(_)));
        match self.view.session.zip(self.view.transcript.wants_older()).filter(|_| !is_asked) {
            Some((session, before)) => self
                .ask(Request::History { session, before, limit: EVENTS_AT_A_TIME }, Asked::History(session)),
            None => Ok(()),
        }
    }

    pub async fn finish_sending(&mut self) -> Result<()> {
        while self.asked.values().any(|asked| matches!(asked, Asked::Send(..))) {
            let incoming = self.link.next().await?;
            self.on_incoming(incoming)?;
        }
        Ok(())
    }

    /// Drafts, and messages that the broker never confirmed, each with its session's name.
    pub fn unsent(&self) -> impl Iterator<Item = (&str, String)> {
        let unconfirmed = self.asked.values().filter_map(|asked| match asked {
            Asked::Send(session, text) if !text.starts_with('/') => Some((session, text.clone())),
            _ => None,
        });
        let drafts = self.drafts.iter().chain(self.view.session.as_ref().zip(Some(&self.view.input)));
        let unsent = unconfirmed.chain(drafts.map(|(session, input)| (session, input.text())));
        unsent
            .filter(|(_, text)| !text.trim().is_empty())
            .map(|(session, text)| (self.names.get(session).map_or("", String::as_str), text))
    }

    pub fn on_incoming(&mut self, incoming: Incoming) -> Result<()> {
        match incoming {
            Incoming::Update(update) => self.on_update(update)?,
            Incoming::Answer(id, Err(failure)) if Some(id) == self.view.subscription => {
                match self.previous.take() {
                    Some(session) => {
                        self.show(session)?;
                        (self.previous, self.complaint) = (None, Some(failure.message));
                    }
                    None => bail!(failure),
                }
            }
            Incoming::Answer(id, Ok(Reply::Text { text })) if Some(id) == self.view.subscription => {
                self.view.news = Some(text)
            }
            Incoming::Answer(id, answer) => {
                if let Some(asked) = self.asked.remove(&id) {
                    self.on_answer(asked, answer)?;
                }
            }
            Incoming::Progress(_) => {}
            Incoming::Lost => {
                self.is_reconnecting = true;
                self.view.transcript.drop_streams();
            }
        }
        Ok(())
    }

    fn on_update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Events { events } => {
                events.into_iter().for_each(|event| self.view.transcript.add(Arc::unwrap_or_clone(event)))
            }
            Update::Delta(delta) => self.view.transcript.add_delta(delta),
            Update::Status { session } => {
                // A guest's role is the owner's to give and to change.
                let given = session.viewers.iter().find(|viewer| viewer.you).map(|viewer| viewer.role);
                self.role = given.unwrap_or(self.role).min(self.chosen_role);
                self.must_ring |= self.is_moving() && session.bell && session.state != SessionState::Working;
                if let Some(news) = self.view.news.take() {
                    self.view.transcript.add_aside(news);
                }
                self.view.question.show(session.pending.as_ref().map(|approval| approval.id));
                self.names.insert(session.id, session.name.clone());
                (self.view.info, self.is_reconnecting) = (Some(*session), false);
            }
            Update::Ended { reason } => bail!(Ended(reason)),
            Update::Unknown => {}
        }
        Ok(())
    }

    fn on_answer(&mut self, asked: Asked, answer: Result<Reply, Failure>) -> Result<()> {
        match (asked, answer) {
            (Asked::Send(session, text), Err(failure)) => self.give_back(session, &text, failure.message),
            (Asked::History(_), Err(failure)) => bail!(failure),
            (_, Err(failure)) => self.complaint = Some(failure.message),
            (Asked::History(session), Ok(Reply::Events { events })) if self.view.session == Some(session) => {
                self.view.transcript.add_older(events);
            }
            (Asked::Menu(typed), Ok(Reply::Menu { items })) if typed == self.view.input.shown() => {
                // A value is chosen on purpose; a name is completed by default.
                let chosen = (!typed.contains(' ')).then_some(0);
                self.overlay =
                    if items.is_empty() { Overlay::None } else { Overlay::Menu { typed, items, chosen } };
            }
            (Asked::Sessions(pick), Ok(Reply::Sessions { sessions })) => self.pick(sessions, pick)?,
            (_, Ok(Reply::Text { text })) => self.view.transcript.add_aside(text),
            (_, Ok(Reply::Switch { session, .. })) => self.show(session)?,
            (_, Ok(Reply::Detach)) => self.is_detaching = true,
            (_, Ok(_)) => {}
        }
        Ok(())
    }

    fn give_back(&mut self, session: SessionId, text: &str, complaint: String) {
        let input = if self.view.session == Some(session) {
            &mut self.view.input
        } else {
            self.drafts.entry(session).or_default()
        };
        let typed_since = std::mem::take(input).text();
        input.paste(text);
        if !typed_since.is_empty() {
            input.break_line();
            input.paste(&typed_since);
        }
        self.complaint = Some(complaint);
    }

    fn pick(&mut self, mut sessions: Vec<SessionInfo>, pick: Pick) -> Result<()> {
        // One-shots come last, so that scripts do not renumber the sessions that people use.
        sessions.sort_by_key(|session| session.oneshot);
        let current = sessions.iter().position(|session| Some(session.id) == self.view.session).unwrap_or(0);
        let usual = sessions.iter().filter(|session| !session.oneshot).count().max(1);
        let number = match pick {
            Pick::ByHand => {
                self.overlay = Overlay::sessions(sessions, self.view.session);
                return Ok(());
            }
            Pick::Step(by) => (current as isize + by).rem_euclid(usual as isize) as usize,
            Pick::Number(number) => number,
        };
        match sessions.get(number) {
            Some(session) => self.show(session.id)?,
            None => self.complaint = Some(format!("there is no session {number}")),
        }
        Ok(())
    }
}
