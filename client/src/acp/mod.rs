//! The Agent Client Protocol, version 1: an editor as one more thin client. Each of its sessions has a
//! link and a task of its own.

mod opening;
mod rpc;
mod session;
mod updates;

use std::collections::HashMap;

use anyhow::Result;
use futures_util::StreamExt;
use serde_json::{Value, json};
use snaga_shared::{Role, SessionInfo, VERSION, limits};
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_local};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use self::rpc::{Incoming, code};
use crate::link::{Link, Route};

const WAITING_MESSAGES: usize = 64;

struct Editor {
    route: Route,
    settings: Vec<String>,
    sessions: HashMap<String, mpsc::Sender<Incoming>>,
}

/// Returns when the editor closes standard input. Its sessions go on.
pub async fn serve(route: Route, settings: Vec<String>) -> Result<()> {
    let mut editor = Editor { route, settings, sessions: HashMap::new() };
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), limits::FRAME);
    let mut lines = FramedRead::new(tokio::io::stdin(), codec);
    let serve = async {
        while let Some(line) = lines.next().await.transpose()? {
            match serde_json::from_slice::<Incoming>(&line) {
                Ok(message) => editor.on_message(message).await,
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => rpc::refuse(&Value::Null, code::PARSE, &error.to_string()),
            }
        }
        Ok(())
    };
    LocalSet::new().run_until(serve).await
}

impl Editor {
    async fn on_message(&mut self, message: Incoming) {
        let id = message.id.clone();
        let params = &message.params;
        let answer = match message.method.as_deref() {
            Some("initialize") => Ok(json!({
                "protocolVersion": 1,
                "agentInfo": {"name": "snaga", "version": VERSION},
                "authMethods": [],
                "agentCapabilities": {
                    "loadSession": true,
                    "promptCapabilities": {"embeddedContext": true},
                    "mcpCapabilities": {"http": true},
                    "sessionCapabilities": {"list": {}},
                },
            })),
            Some("session/list") => self.list(params["cwd"].as_str()).await,
            Some("session/new" | "session/load") => match self.open(message).await {
                // The session's task answers, once it has replayed the history.
                Ok(()) => return,
                Err(error) => Err(error),
            },
            Some("session/prompt" | "session/cancel" | "session/set_mode") | None => {
                return self.pass_on(message).await;
            }
            Some(method) => {
                return id.iter().for_each(|id| {
                    rpc::refuse(id, code::NO_METHOD, &format!("there is no method {method}"))
                });
            }
        };
        id.iter().for_each(|id| rpc::answer(id, &answer));
    }

    async fn list(&self, folder: Option<&str>) -> Result<Value> {
        let mut sessions = Link::open(self.route.clone(), Role::Drive).await?.sessions(None).await?;
        sessions.retain(|session| {
            !session.oneshot && folder.is_none_or(|folder| std::path::Path::new(folder) == &session.workspace)
        });
        sessions.sort_by_key(|session| std::cmp::Reverse(session.last_activity));
        let listed = |SessionInfo { id, name, title, workspace, last_activity, .. }| {
            let updated = crate::text::local(last_activity, "%FT%T%:z");
            json!({"sessionId": id.to_string(), "cwd": workspace, "title": format!("{name}: {title}"), "updatedAt": updated})
        };
        Ok(json!({"sessions": sessions.into_iter().map(listed).collect::<Vec<_>>()}))
    }

    async fn open(&mut self, Incoming { id, params, method, .. }: Incoming) -> Result<()> {
        let is_new = method.as_deref() == Some("session/new");
        let (link, session) = opening::open(&self.route, &self.settings, &params, is_new).await?;
        let (sender, messages) = mpsc::channel(WAITING_MESSAGES);
        self.sessions.insert(session.to_string(), sender);
        spawn_local(session::run(link, session, id, is_new, messages));
        Ok(())
    }

    async fn pass_on(&self, message: Incoming) {
        let is_request = message.method.is_some();
        // The id of a request of ours begins with its session's.
        let session = match &message.id {
            Some(id) if !is_request => id.as_str().and_then(|id| id.split(':').next()),
            _ => message.params["sessionId"].as_str(),
        };
        let sender = session.and_then(|session| self.sessions.get(session));
        let id = message.id.clone();
        let is_taken = match sender {
            Some(sender) => sender.send(message).await.is_ok(),
            None => false,
        };
        if let Some(id) = id.filter(|_| is_request && !is_taken) {
            rpc::refuse(&id, code::PARAMS, "that session is not open; load it first");
        }
    }
}
