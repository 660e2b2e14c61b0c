//! One session, as an editor follows it. What other clients do in it shows there too.

use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};
use snaga_shared::{
    Answer, Delta, Event, EventKind, Outcome, Reply, Request, Seq, SessionId, SessionInfo, SessionState,
    Source, Start, Submit, Subscribe, Update,
};
use tokio::sync::mpsc;

use super::rpc::{self, Incoming};
use super::updates;
use crate::link::{Ended, Link, fresh_key};

struct Followed {
    link: Link,
    id: SessionId,
    /// The request that opened it, which is answered once the history has been sent.
    opening: Option<Value>,
    is_new: bool,
    prompt: Option<Prompt>,
    mode: Option<String>,
    asked: Option<Seq>,
    reply: Stream,
    thinking: Stream,
}

struct Prompt {
    request: Value,
    stored: Seq,
    /// It has left the queue, so the next end of a turn is its own.
    is_delivered: bool,
    is_cancelled: bool,
}

/// ACP cannot take text back, so what a retry or a reconnection repeats is held back.
#[derive(Default)]
struct Stream {
    live: String,
    sent: usize,
}

impl Stream {
    fn add(&mut self, reset: bool, text: &str) -> String {
        self.live.truncate(if reset { 0 } else { self.live.len() });
        self.live += text;
        let news = self.live[self.live.ceil_char_boundary(self.sent)..].to_owned();
        self.sent += news.len();
        news
    }

    fn finish(&mut self, whole: &str) -> String {
        std::mem::take(self).add(true, whole)
    }
}

pub async fn run(
    link: Link,
    id: SessionId,
    opening: Option<Value>,
    is_new: bool,
    mut messages: mpsc::Receiver<Incoming>,
) {
    let (reply, thinking) = Default::default();
    let mut session =
        Followed { link, id, opening, is_new, prompt: None, mode: None, asked: None, reply, thinking };
    let Err(error) = session.follow(&mut messages).await else { return };
    session.tell(updates::aside(&format!("{error:#}")));
    let waiting = session.opening.into_iter().chain(session.prompt.map(|prompt| prompt.request));
    let failure = Err(error);
    waiting.for_each(|request| rpc::answer(&request, &failure));
}

impl Followed {
    async fn follow(&mut self, messages: &mut mpsc::Receiver<Incoming>) -> Result<()> {
        let from = if self.is_new { Start::Tail(0) } else { Start::After(Seq(0)) };
        self.link.ask(Request::Subscribe(Subscribe {
            attach: true,
            deltas: true,
            ..Subscribe::events(self.id, from)
        }))?;
        loop {
            tokio::select! {
                message = messages.recv() => match message {
                    Some(message) => self.on_message(message).await,
                    None => return Ok(()),
                },
                update = self.link.update() => match update? {
                    Update::Events { events } => events.iter().for_each(|event| self.on_event(event)),
                    Update::Delta(delta) => self.on_delta(&delta),
                    Update::Status { session } => self.on_status(*session).await?,
                    Update::Ended { reason } => bail!(Ended(reason)),
                    Update::Screen(_) | Update::Unknown => {}
                },
            }
        }
    }

    fn tell(&self, update: Value) {
        if update["content"]["text"] != "" {
            rpc::send(
                json!({"method": "session/update", "params": {"sessionId": self.id.to_string(), "update": update}}),
            );
        }
    }

    async fn send(&mut self, text: String) -> Result<Reply> {
        self.link
            .call(Request::Send(Submit { session: self.id, text, key: fresh_key(), ..Submit::default() }))
            .await
    }

    async fn on_message(&mut self, Incoming { id, method, params, result }: Incoming) {
        let request = id.unwrap_or_default();
        let answer = match method.as_deref() {
            Some("session/prompt") => self.begin_prompt(&request, &params["prompt"]).await.transpose(),
            Some("session/set_mode") => Some(
                self.send(format!("/mode {}", params["modeId"].as_str().unwrap_or("?")))
                    .await
                    .map(|_| json!({})),
            ),
            Some(_) => {
                self.prompt.iter_mut().for_each(|prompt| prompt.is_cancelled = true);
                self.link.call(Request::Interrupt { session: self.id, wait: false }).await.err().map(Err)
            }
            None => return self.on_permission(&request, &result["outcome"]["optionId"]).await,
        };
        answer.iter().for_each(|answer| rpc::answer(&request, answer));
    }

    /// Returns the answer, if it needs no turn.
    async fn begin_prompt(&mut self, request: &Value, prompt: &Value) -> Result<Option<Value>> {
        let stored = match self.send(updates::message(prompt)?).await? {
            Reply::Stored { seq } | Reply::Begun { seq } => seq,
            reply => {
                match reply {
                    Reply::Text { text } | Reply::Draft { text } => self.tell(updates::aside(&text)),
                    Reply::Switch { name, .. } => {
                        self.tell(updates::aside(&format!("Open the session {name} to go on there.")))
                    }
                    Reply::Terminal { terminal } => {
                        self.tell(updates::aside(&format!("`/terminal read {terminal}` shows its screen.")))
                    }
                    _ => {}
                }
                return Ok(Some(json!({"stopReason": "end_turn"})));
            }
        };
        self.end_prompt(Ok("end_turn"));
        self.prompt =
            Some(Prompt { request: request.clone(), stored, is_delivered: false, is_cancelled: false });
        Ok(None)
    }

    fn end_prompt(&mut self, ending: Result<&str>) {
        let Some(Prompt { request, is_cancelled, .. }) = self.prompt.take() else { return };
        let ending = if is_cancelled { Ok("cancelled") } else { ending };
        rpc::answer(&request, &ending.map(|reason| json!({"stopReason": reason})));
    }

    async fn on_permission(&mut self, request: &Value, option: &Value) {
        let approval = request.as_str().and_then(|id| id.split_once(':')?.1.parse().ok()).map(Seq);
        // Without an option the editor has dropped the question, which another client can still answer.
        let (Some(option), Some(_)) = (option.as_str(), approval) else { return };
        let answer = Answer {
            session: self.id,
            approval,
            allow: option.starts_with("allow"),
            always: option == "allow_always",
            reason: None,
        };
        if let Err(error) = self.link.call(Request::Answer(answer)).await {
            self.tell(updates::aside(&error.to_string()));
        }
    }

    fn on_delta(&mut self, Delta { source, reset, text }: &Delta) {
        let update = match source {
            Source::Reply => updates::chunk("agent_message_chunk", &self.reply.add(*reset, text)),
            Source::Thinking => updates::chunk("agent_thought_chunk", &self.thinking.add(*reset, text)),
            Source::Calls | Source::Output { .. } | Source::Unknown => return,
        };
        self.tell(update);
    }

    fn on_event(&mut self, event: &Event) {
        let origin = match event.kind {
            EventKind::User { queued: Some(queued), .. } => Some(queued),
            EventKind::Queued { .. } => None,
            _ => Some(event.seq),
        };
        let is_own = self
            .prompt
            .as_mut()
            .filter(|prompt| Some(prompt.stored) == origin)
            .map(|prompt| prompt.is_delivered = true)
            .is_some();
        match &event.kind {
            EventKind::User { .. } if is_own => {}
            EventKind::User { text, automatic: false, .. } => {
                self.tell(updates::chunk("user_message_chunk", text))
            }
            EventKind::User { text, .. } => self.tell(updates::aside(text)),
            EventKind::Assistant { text, thinking, .. } => {
                let thinking = self.thinking.finish(thinking);
                let text = self.reply.finish(text);
                self.tell(updates::chunk("agent_thought_chunk", &thinking));
                self.tell(updates::chunk("agent_message_chunk", &text));
            }
            EventKind::TurnEnded { outcome, error, .. }
                if self.prompt.as_ref().is_some_and(|it| it.is_delivered) =>
            {
                self.end_prompt(match outcome {
                    Outcome::Done => Ok("end_turn"),
                    Outcome::Interrupted => Ok("cancelled"),
                    Outcome::Failed => Err(anyhow!(error.clone().unwrap_or_default())),
                })
            }
            _ => updates::of(event).into_iter().for_each(|update| self.tell(update)),
        }
    }

    async fn on_status(&mut self, session: SessionInfo) -> Result<()> {
        let mode = session.mode.unwrap_or("execute".into());
        if let Some(request) = self.opening.take() {
            let modes = [("execute", "Execute"), ("plan", "Plan"), ("ask", "Ask")]
                .map(|(id, name)| json!({"id": id, "name": name}));
            rpc::answer(
                &request,
                &Ok(
                    json!({"sessionId": self.id.to_string(), "modes": {"currentModeId": mode, "availableModes": modes}}),
                ),
            );
            if let Reply::Menu { items } =
                self.link.call(Request::Complete { text: "/".into(), session: Some(self.id) }).await?
            {
                self.tell(updates::commands(items));
            }
        }
        if self.mode.replace(mode.clone()).is_some_and(|was| was != mode) {
            self.tell(json!({"sessionUpdate": "current_mode_update", "currentModeId": mode}));
        }
        let is_current = self.prompt.as_ref().is_some_and(|prompt| prompt.stored <= session.seq);
        match session.pending {
            Some(pending) if self.asked.replace(pending.id) == Some(pending.id) => {}
            // The next prompt is its answer.
            Some(question) if question.question => {
                self.tell(updates::aside(&question.subject));
                self.end_prompt(Ok("end_turn"));
            }
            Some(approval) => rpc::send(json!({
                "id": format!("{}:{}", self.id, approval.id),
                "method": "session/request_permission",
                "params": updates::permission(&self.id.to_string(), &approval),
            })),
            None if is_current && session.state == SessionState::Waiting => {
                self.end_prompt(Ok("max_turn_requests"))
            }
            None if is_current && session.state != SessionState::Working => self.end_prompt(Ok("end_turn")),
            None => {}
        }
        Ok(())
    }
}
