//! One session, as an editor follows it. What other clients do in it shows there too.
//!
//! Nothing here waits for a reply of the broker's, so a cancel goes out as soon as it is read.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate, StopReason};
use anyhow::{Result, bail};
use snaga_shared::{
    Answer, Approval, Delta, Event, EventKind, Failure, Reply, Request, RequestId, Seq, SessionId,
    SessionInfo, Source, Submit, Subscribe, Update,
};
use tokio::sync::mpsc;

use super::content::Content;
use super::opening::{OpenRequest, Opened};
use super::options::{self, Menus};
use super::prompt::{Ending, Prompt, StoredPrompt};
use super::rpc::{self, Responder};
use super::stream::SentText;
use super::{permission, updates};
use crate::link::{Ended, Incoming, Link, Resume, fresh_key};

/// What the editor asks of an open session.
pub enum Command {
    Prompt { content: Content, responder: Responder },
    SetMode { mode: String, responder: Responder },
    SetOption { command: String, responder: Responder },
    Answer(Answer),
    Cancel,
}

/// What a request to the broker was made for.
enum Awaited {
    Prompt(Prompt),
    SetMode(Responder),
    SetOption(Responder),
    Menu(Menus, MenusFor),
    /// The editor hears of it only if it fails.
    Acknowledgement,
}

/// What the menus are read for.
enum MenusFor {
    Opening(OpenRequest),
    SetOption(Responder),
    /// The editor is told whatever has changed.
    News,
}

/// What the editor was last told of.
#[derive(Default)]
struct Told {
    approval: Option<Seq>,
    usage: Option<acp::UsageUpdate>,
    options: Vec<acp::SessionConfigOption>,
    commands: Vec<acp::AvailableCommand>,
}

struct EditorSession {
    link: Link,
    id: SessionId,
    status: SessionInfo,
    opening: Option<OpenRequest>,
    awaited: HashMap<RequestId, Awaited>,
    /// Updates wait here while a prompt is unanswered, since only its reply says which events are its own. They
    /// also wait for the response that gives the editor the session.
    updates: VecDeque<Update>,
    prompt: Option<StoredPrompt>,
    told: Told,
    /// An event may have changed the options or the commands since they were last asked for.
    are_menus_stale: bool,
    reply: SentText,
    thinking: SentText,
}

/// Follows a session until it ends or the editor opens it anew, and then answers what is still open.
pub async fn run(Opened { link, session, request }: Opened, commands: mpsc::UnboundedReceiver<Command>) {
    let subscribe =
        Subscribe { attach: true, deltas: true, ..Subscribe::events(session.id, request.start()) };
    let mut session = EditorSession {
        link,
        id: session.id,
        status: session,
        opening: Some(request),
        awaited: HashMap::new(),
        updates: VecDeque::new(),
        prompt: None,
        told: Told::default(),
        are_menus_stale: false,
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
            while !self
                .awaited
                .values()
                .any(|awaited| matches!(awaited, Awaited::Prompt(_) | Awaited::Menu(_, MenusFor::Opening(_))))
                && let Some(update) = self.updates.pop_front()
            {
                self.on_update(update)?;
            }
            let is_reading_menus = self.awaited.values().any(|awaited| matches!(awaited, Awaited::Menu(..)));
            if self.are_menus_stale && self.opening.is_none() && !is_reading_menus {
                self.begin_menus(MenusFor::News);
            }
        }
    }

    fn fail_requests(mut self, error: &anyhow::Error) {
        if let Some(opening) = self.opening.take() {
            opening.fail(error);
        }
        self.end_prompt(Err(format!("{error:#}")));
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

    fn send(&mut self, Content { text, images }: Content, awaited: Awaited) {
        let submit = Submit { session: self.id, text, images, key: fresh_key(), ..Submit::default() };
        self.ask(Request::Send(submit), awaited);
    }

    fn on_command(&mut self, command: Command) {
        match command {
            Command::Prompt { content, responder } => {
                self.send(content, Awaited::Prompt(Prompt::new(responder)))
            }
            Command::SetMode { mode, responder } => {
                self.send(Content::typed(format!("/mode {mode}")), Awaited::SetMode(responder));
            }
            Command::SetOption { command, responder } => {
                self.send(Content::typed(command), Awaited::SetOption(responder));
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
            Awaited::SetOption(responder) => self.begin_menus(MenusFor::SetOption(responder)),
            Awaited::Menu(mut menus, purpose) => {
                menus.add(if let Reply::Menu { items } = reply { items } else { Vec::new() });
                self.read_menus(menus, purpose);
            }
            Awaited::Acknowledgement => {}
        }
    }

    fn on_failure(&self, awaited: Awaited, error: &anyhow::Error) {
        match awaited {
            Awaited::Prompt(prompt) => prompt.fail(error, &self.status.spent),
            Awaited::SetMode(responder)
            | Awaited::SetOption(responder)
            | Awaited::Menu(_, MenusFor::SetOption(responder)) => responder.fail(error),
            Awaited::Menu(_, MenusFor::Opening(opening)) => opening.fail(error),
            Awaited::Menu(_, MenusFor::News) => {}
            Awaited::Acknowledgement => self.tell(updates::aside(&format!("{error:#}"))),
        }
    }

    fn begin_menus(&mut self, purpose: MenusFor) {
        self.are_menus_stale = false;
        self.read_menus(Menus::default(), purpose);
    }

    /// Asks for the next menu, and after the last tells the editor what they hold.
    fn read_menus(&mut self, menus: Menus, purpose: MenusFor) {
        if let Some(typed) = menus.next_needed() {
            let request = Request::Complete { text: typed.into(), session: Some(self.id) };
            return self.ask(request, Awaited::Menu(menus, purpose));
        }
        let mode = mode_of(&self.status);
        let options = menus.options(mode);
        match purpose {
            MenusFor::Opening(opening) => opening.respond(self.id, options::modes(mode), options.clone()),
            MenusFor::SetOption(responder) => {
                responder.respond(acp::SetSessionConfigOptionResponse::new(options.clone()));
            }
            MenusFor::News if options == self.told.options => {}
            MenusFor::News => {
                self.tell(SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(options.clone())))
            }
        }
        self.told.options = options;
        let commands = menus.commands();
        if commands != self.told.commands {
            self.told.commands.clone_from(&commands);
            self.tell(SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands)));
        }
    }

    fn on_prompt_reply(&mut self, prompt: Prompt, reply: Reply) {
        let answer = match reply {
            Reply::Stored { seq } | Reply::Begun { seq } | Reply::Landing { seq } => {
                self.end_prompt(Ok(StopReason::EndTurn));
                self.prompt = Some(StoredPrompt::new(prompt, seq));
                return;
            }
            Reply::Text { text } | Reply::Draft { text } => Some(text),

            Reply::Link { address, text } => Some(format!("{text}\n\n{address}")),
            Reply::Switch { name, .. } => Some(format!("Open the session {name} to go on there.")),
            Reply::Terminal { terminal } => Some(format!("`/terminal read {terminal}` shows its screen.")),
            _ => None,
        };
        if let Some(answer) = answer {
            self.tell(updates::aside(&answer));
        }
        prompt.end(Ok(StopReason::EndTurn), &self.status.spent);
    }

    /// Answers the prompt whose message is in the log. If its turn has ended already, that is the reason.
    fn end_prompt(&mut self, otherwise: Ending) {
        if let Some(stored) = self.prompt.take() {
            stored.prompt.end(stored.ending.unwrap_or(otherwise), &self.status.spent);
        }
    }

    fn on_update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Events { events } => events.iter().for_each(|event| self.on_event(event)),
            Update::Delta(delta) => self.on_delta(delta),
            Update::Status { session } => self.on_status(*session),
            Update::Ended { reason } => bail!(Ended(reason)),
            Update::Screen(_) | Update::Sessions(_) | Update::Unknown => {}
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
        let is_known = self.prompt.as_mut().is_some_and(|stored| stored.follow(event));
        // A turn may have written a skill, or changed the settings' file.
        self.are_menus_stale |=
            matches!(event.kind, EventKind::Configured { .. } | EventKind::TurnEnded { .. });
        if matches!(event.kind, EventKind::TurnEnded { .. }) {
            // What a failed request streamed has no event, and the next turn does not continue it.
            self.reply = SentText::default();
            self.thinking = SentText::default();
        }
        match &event.kind {
            _ if is_known => {}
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
            _ => updates::of(event, self.workspace()).into_iter().for_each(|update| self.tell(update)),
        }
    }

    fn workspace(&self) -> &Path {
        Path::new(&self.status.workspace)
    }

    fn on_status(&mut self, status: SessionInfo) {
        let earlier = std::mem::replace(&mut self.status, status);
        // The first status follows the last event of the history. It is acted on once the editor has the session.
        if let Some(opening) = self.opening.take() {
            self.updates.push_front(Update::Status { session: Box::new(self.status.clone()) });
            return self.begin_menus(MenusFor::Opening(opening));
        }
        let mode = mode_of(&self.status);
        if mode != mode_of(&earlier) {
            self.tell(SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(mode.to_owned())));
        }
        self.are_menus_stale |= self.status.mode != earlier.mode || self.status.model != earlier.model;
        if let Some(usage) =
            updates::usage(&self.status).filter(|usage| self.told.usage.as_ref() != Some(usage))
        {
            self.told.usage = Some(usage.clone());
            self.tell(SessionUpdate::UsageUpdate(usage));
        }

        if let Some(ending) = self.prompt.as_ref().and_then(|stored| stored.ending_in(&self.status)) {
            self.end_prompt(ending);
        }
        if let Some(pending) = self.status.pending.clone() {
            self.on_pending(&pending);
        }
    }

    fn on_pending(&mut self, pending: &Approval) {
        if self.told.approval == Some(pending.id) {
            return;
        }
        self.told.approval = Some(pending.id);
        if pending.question {
            // The next prompt is its answer.
            self.tell(updates::aside(&pending.subject_with_options()));
            self.end_prompt(Ok(StopReason::EndTurn));
        } else {
            permission::ask(self.id, pending, self.workspace());
        }
    }
}

fn mode_of(session: &SessionInfo) -> &str {
    session.mode.as_deref().unwrap_or("execute")
}
