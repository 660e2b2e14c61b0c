//! One session, as an editor follows it. What other clients do in it shows there too.
//!
//! Nothing here waits for a reply of the broker's, so a cancel goes out as soon as it is read.

use std::collections::{HashMap, VecDeque};

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate, StopReason};
use anyhow::{Result, bail};
use snaga_shared::{
    Answer, Approval, Delta, Event, EventKind, Failure, Outcome, Reply, Request, RequestId, Seq, SessionId,
    SessionInfo, SessionState, Source, Submit, Subscribe, Update,
};
use tokio::sync::mpsc;

use super::opening::{OpenRequest, Opened};
use super::prompt::{Prompt, StoredPrompt};
use super::rpc::{self, Responder};
use super::stream::SentText;
use super::{permission, updates};
use crate::link::{Ended, Incoming, Link, Resume, fresh_key};

/// What the editor asks of an open session.
pub enum Command {
    Prompt { text: String, responder: Responder },
    SetMode { mode: String, responder: Responder },
    Answer(Answer),
    Cancel,
}

/// What a request to the broker was made for.
enum Awaited {
    Prompt(Prompt),
    SetMode(Responder),
    CommandList,
    /// The editor hears of it only if it fails.
    Acknowledgement,
}

struct EditorSession {
    link: Link,
    id: SessionId,
    opening: Option<OpenRequest>,
    awaited: HashMap<RequestId, Awaited>,
    /// Updates wait here while a prompt is unanswered, since only its reply says which events are its own.
    updates: VecDeque<Update>,
    prompt: Option<StoredPrompt>,
    /// The mode and the approval that the editor was last told of.
    mode: Option<String>,
    approval: Option<Seq>,
    reply: SentText,
    thinking: SentText,
}

/// Follows a session until it ends or the editor opens it anew, and then answers what is still open.
pub async fn run(Opened { link, session, request }: Opened, commands: mpsc::UnboundedReceiver<Command>) {
    let subscribe = Subscribe { attach: true, deltas: true, ..Subscribe::events(session, request.start()) };
    let mut session = EditorSession {
        link,
        id: session,
        opening: Some(request),
        awaited: HashMap::new(),
        updates: VecDeque::new(),
        prompt: None,
        mode: None,
        approval: None,
        reply: SentText::default(),
        thinking: SentText::default(),
    };
    match session.follow(subscribe, commands).await {
        Ok(()) => session.fail_requests(&anyhow::anyhow!("the session was loaded again")),
        Err(error) => {
            session.tell(updates::aside(&format!("{error:#}")));
            session.fail_requests(&error);
        }
    }
}

impl EditorSession {
    async fn follow(
        &mut self,
        subscribe: Subscribe,
        mut commands: mpsc::UnboundedReceiver<Command>,
    ) -> Result<()> {
        let subscription = self.link.subscribe(subscribe, Resume::AtCursor)?;
        loop {
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Some(command) => self.on_command(command),
                    None => return Ok(()),
                },
                incoming = self.link.next() => match incoming? {
                    Incoming::Reply(id, Err(failure)) if id == subscription => bail!(failure),
                    Incoming::Reply(id, reply) => self.on_reply(id, reply),
                    Incoming::Update(_, update) => self.updates.push_back(update),
                    Incoming::Progress(_) | Incoming::Lost => {}
                },
            }
            while !self.awaited.values().any(|awaited| matches!(awaited, Awaited::Prompt(_)))
                && let Some(update) = self.updates.pop_front()
            {
                self.on_update(update)?;
            }
        }
    }

    fn fail_requests(mut self, error: &anyhow::Error) {
        if let Some(opening) = self.opening.take() {
            opening.fail(error);
        }
        if let Some(stored) = self.prompt.take() {
            stored.prompt.fail(error);
        }
        for awaited in std::mem::take(&mut self.awaited).into_values() {
            self.on_failure(awaited, error);
        }
    }

    fn tell(&self, update: SessionUpdate) {
        rpc::send(acp::Notification {
            method: acp::CLIENT_METHOD_NAMES.session_update.into(),
            params: Some(acp::SessionNotification::new(self.id.to_string(), update)),
        });
    }

    fn tell_text(&self, kind: fn(acp::ContentChunk) -> SessionUpdate, text: &str) {
        if !text.is_empty() {
            self.tell(kind(updates::chunk(text)));
        }
    }

    fn ask(&mut self, request: Request, awaited: Awaited) {
        match self.link.ask(request) {
            Ok(id) => {
                self.awaited.insert(id, awaited);
            }
            Err(error) => self.on_failure(awaited, &error),
        }
    }

    fn send(&mut self, text: String, awaited: Awaited) {
        let submit = Submit { session: self.id, text, key: fresh_key(), ..Submit::default() };
        self.ask(Request::Send(submit), awaited);
    }

    fn on_command(&mut self, command: Command) {
        match command {
            Command::Prompt { text, responder } => self.send(text, Awaited::Prompt(Prompt::new(responder))),
            Command::SetMode { mode, responder } => {
                self.send(format!("/mode {mode}"), Awaited::SetMode(responder))
            }
            Command::Answer(answer) => self.ask(Request::Answer(answer), Awaited::Acknowledgement),
            Command::Cancel => self.cancel(),
        }
    }

    fn cancel(&mut self) {
        if let Some(stored) = &mut self.prompt {
            stored.prompt.is_cancelled = true;
        }
        for awaited in self.awaited.values_mut() {
            if let Awaited::Prompt(prompt) = awaited {
                prompt.is_cancelled = true;
            }
        }
        self.ask(Request::Interrupt { session: self.id, wait: false }, Awaited::Acknowledgement);
    }

    fn on_reply(&mut self, id: RequestId, reply: Result<Reply, Failure>) {
        let Some(awaited) = self.awaited.remove(&id) else { return };
        let reply = match reply {
            Ok(reply) => reply,
            Err(failure) => return self.on_failure(awaited, &failure.into()),
        };
        match awaited {
            Awaited::Prompt(prompt) => self.on_prompt_reply(prompt, reply),
            Awaited::SetMode(responder) => responder.respond(acp::SetSessionModeResponse::new()),
            Awaited::CommandList => {
                if let Reply::Menu { items } = reply {
                    self.tell(updates::commands(items));
                }
            }
            Awaited::Acknowledgement => {}
        }
    }

    fn on_failure(&self, awaited: Awaited, error: &anyhow::Error) {
        match awaited {
            Awaited::Prompt(prompt) => prompt.fail(error),
            Awaited::SetMode(responder) => responder.fail(error),
            Awaited::CommandList | Awaited::Acknowledgement => {
                self.tell(updates::aside(&format!("{error:#}")))
            }
        }
    }

    fn on_prompt_reply(&mut self, prompt: Prompt, reply: Reply) {
        let answer = match reply {
            Reply::Stored { seq } | Reply::Begun { seq } => {
                self.end_prompt(StopReason::EndTurn);
                self.prompt = Some(StoredPrompt { prompt, seq, is_delivered: false });
                return;
            }
            Reply::Text { text } | Reply::Draft { text } => Some(text),
            Reply::Switch { name, .. } => Some(format!("Open the session {name} to go on there.")),
            Reply::Terminal { terminal } => Some(format!("`/terminal read {terminal}` shows its screen.")),
            _ => None,
        };
        if let Some(answer) = answer {
            self.tell(updates::aside(&answer));
        }
        prompt.end(StopReason::EndTurn);
    }

    fn end_prompt(&mut self, reason: StopReason) {
        if let Some(stored) = self.prompt.take() {
            stored.prompt.end(reason);
        }
    }

    fn on_update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Events { events } => events.iter().for_each(|event| self.on_event(event)),
            Update::Delta(delta) => self.on_delta(delta),
            Update::Status { session } => self.on_status(*session),
            Update::Ended { reason } => bail!(Ended(reason)),
            Update::Screen(_) | Update::Unknown => {}
        }
        Ok(())
    }

    fn on_delta(&mut self, Delta { source, reset, text }: Delta) {
        match source {
            Source::Reply => {
                let unsent = self.reply.add(reset, &text);
                self.tell_text(SessionUpdate::AgentMessageChunk, &unsent);
            }
            Source::Thinking => {
                let unsent = self.thinking.add(reset, &text);
                self.tell_text(SessionUpdate::AgentThoughtChunk, &unsent);
            }
            Source::Calls | Source::Output { .. } | Source::Unknown => {}
        }
    }

    fn on_event(&mut self, event: &Event) {
        let mut is_own = false;
        if let Some(stored) = &mut self.prompt {
            is_own = event.delivers(stored.seq);
            stored.is_delivered |= is_own;
        }
        match &event.kind {
            EventKind::User { .. } if is_own => {}
            EventKind::User { text, automatic: false, .. } => {
                self.tell_text(SessionUpdate::UserMessageChunk, text)
            }
            EventKind::User { text, .. } => self.tell(updates::aside(text)),
            EventKind::Assistant { text, thinking, partial, .. } => {
                // Thinking that streamed is not always kept in the log, which does not make it abandoned.
                let thinking = self.thinking.finish(thinking, *partial || thinking.is_empty());
                let text = self.reply.finish(text, *partial);
                self.tell_text(SessionUpdate::AgentThoughtChunk, &thinking);
                self.tell_text(SessionUpdate::AgentMessageChunk, &text);
            }
            EventKind::TurnEnded { outcome, error, .. } => {
                // What a failed request streamed has no event, and the next turn does not continue it.
                self.reply = SentText::default();
                self.thinking = SentText::default();
                match self.prompt.take_if(|stored| stored.is_delivered) {
                    Some(stored) => match outcome {
                        Outcome::Done => stored.prompt.end(StopReason::EndTurn),
                        Outcome::Interrupted => stored.prompt.end(StopReason::Cancelled),
                        Outcome::Failed => stored.prompt.fail(&error.as_deref().unwrap_or_default()),
                    },
                    None => self.tell_event(event),
                }
            }
            _ => self.tell_event(event),
        }
    }

    fn tell_event(&self, event: &Event) {
        if let Some(update) = updates::of(event) {
            self.tell(update);
        }
    }

    fn on_status(&mut self, session: SessionInfo) {
        let mode = session.mode.unwrap_or("execute".into());
        // The first status follows the last event of the history.
        if let Some(opening) = self.opening.take() {
            opening.respond(self.id, &mode);
            self.ask(Request::Complete { text: "/".into(), session: Some(self.id) }, Awaited::CommandList);
        }
        if self.mode.as_ref().is_some_and(|told| *told != mode) {
            self.tell(SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(mode.clone())));
        }
        self.mode = Some(mode);

        if let Some(pending) = session.pending {
            self.on_pending(&pending);
        } else if self.prompt.as_ref().is_some_and(|stored| stored.seq <= session.seq) {
            match session.state {
                SessionState::Working => {}
                // An open turn that waits with nothing pending has reached a limit.
                SessionState::Waiting if session.turn_began.is_some() => {
                    self.end_prompt(StopReason::MaxTurnRequests)
                }
                _ => self.end_prompt(StopReason::EndTurn),
            }
        }
    }

    fn on_pending(&mut self, pending: &Approval) {
        if self.approval == Some(pending.id) {
            return;
        }
        self.approval = Some(pending.id);
        if pending.question {
            // The next prompt is its answer.
            self.tell(updates::aside(&pending.subject));
            self.end_prompt(StopReason::EndTurn);
        } else {
            permission::ask(self.id, pending);
        }
    }
}
