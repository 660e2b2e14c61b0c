//! The Agent Client Protocol, version 1: an editor as one more thin client. Each of its sessions has a
//! link and a task of its own, since each link carries that session's environment.

mod auth;
mod content;
mod diffs;
mod opening;
mod options;
mod permission;
mod prompt;
mod rpc;
mod session;
mod stream;
mod updates;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{self as acp, AGENT_METHOD_NAMES as METHODS};
use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use snaga_shared::{Role, SessionId, SessionInfo, VERSION, limits, prose};
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_local};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use self::content::Content;
use self::opening::{Opened, Opener};
use self::rpc::{EditorMessage, Responder};
use self::session::Command;
use crate::link::{Link, Route};

/// This is more than the broker takes, so that a prompt with too large an image is refused by its id.
const LONGEST_LINE: usize = 4 * limits::FRAME;

struct Server {
    opener: Opener,
    sessions: HashMap<SessionId, mpsc::UnboundedSender<Command>>,
    /// The requests that wait for the broker and belong to no open session. They run beside the
    /// reading of messages, so that none of them holds up a `session/cancel`.
    under_way: FuturesUnordered<LocalBoxFuture<'static, Option<Opened>>>,
}

/// Serves an editor until it closes standard input. Its sessions go on afterwards.
pub async fn serve(route: Route, settings: Vec<String>) -> Result<()> {
    let opener = Opener { route, settings };
    let server = Server { opener, sessions: HashMap::new(), under_way: FuturesUnordered::new() };
    LocalSet::new().run_until(server.run()).await
}

impl Server {
    async fn run(mut self) -> Result<()> {
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LONGEST_LINE);
        let mut lines = FramedRead::new(tokio::io::stdin(), codec);
        loop {
            tokio::select! {
                line = lines.next() => match line {
                    Some(line) => self.on_line(&line?),
                    None => break,
                },
                Some(finished) = self.under_way.next() => {
                    if let Some(opened) = finished {
                        self.follow(opened);
                    }
                }
            }
        }
        while self.under_way.next().await.is_some() {}
        Ok(())
    }

    fn follow(&mut self, opened: Opened) {
        let (sender, commands) = mpsc::unbounded_channel();
        self.sessions.insert(opened.session.id, sender);
        spawn_local(session::run(opened, commands));
    }

    fn on_line(&mut self, line: &[u8]) {
        if line.trim_ascii().is_empty() {
            return;
        }
        let EditorMessage { id, method, params, result } = match serde_json::from_slice(line) {
            Ok(message) => message,
            Err(error) => {
                let responder = Responder(Some(acp::RequestId::Null));
                return responder.refuse(rpc::error(acp::ErrorCode::ParseError, error));
            }
        };
        if let Some(method) = method {
            let responder = Responder(id);
            if let Err(error) = self.on_request(&method, params, responder.clone()) {
                responder.refuse(error);
            }
        } else if let Some(answer) = id.and_then(|id| permission::answer(&id, result)) {
            // A response cannot be refused, so one for a session that has closed is dropped.
            let _ = self.pass_on(answer.session, Command::Answer(answer));
        }
    }

    fn on_request(&mut self, method: &str, params: Value, responder: Responder) -> Result<(), acp::Error> {
        let opener = &self.opener;
        if method == METHODS.initialize {
            let request = rpc::parse::<acp::InitializeRequest>(params);
            let editor = request.map(|request| request.client_capabilities).unwrap_or_default();
            responder.respond(capabilities().auth_methods(auth::methods(&editor)));
        } else if method == METHODS.authenticate {
            let checking = auth::authenticate(opener.clone(), rpc::parse(params)?, responder);
            self.under_way.push(checking.map(|()| None).boxed_local());
        } else if method == METHODS.session_list {
            let request: Option<acp::ListSessionsRequest> = rpc::parse(params)?;
            let listing = list(opener.route.clone(), request.and_then(|request| request.cwd), responder);
            self.under_way.push(listing.map(|()| None).boxed_local());
        } else if method == METHODS.session_new {
            let request = opening::parse(params)?;
            self.under_way.push(opener.clone().create(request, responder).boxed_local());
        } else if method == METHODS.session_load {
            let request = opening::parse(params)?;
            self.under_way.push(opener.clone().load(request, responder).boxed_local());
        } else if method == METHODS.session_prompt {
            let request: acp::PromptRequest = rpc::parse(params)?;
            let content = Content::of(request.prompt)?;
            self.pass_on(rpc::session_id(&request.session_id)?, Command::Prompt { content, responder })?;
        } else if method == METHODS.session_set_mode {
            let request: acp::SetSessionModeRequest = rpc::parse(params)?;
            let mode = request.mode_id.to_string();
            self.pass_on(rpc::session_id(&request.session_id)?, Command::SetMode { mode, responder })?;
        } else if method == METHODS.session_set_config_option {
            let request: acp::SetSessionConfigOptionRequest = rpc::parse(params)?;
            let command = options::command_for(&request)?;
            self.pass_on(rpc::session_id(&request.session_id)?, Command::SetOption { command, responder })?;
        } else if method == METHODS.session_cancel {
            let request: acp::CancelNotification = rpc::parse(params)?;
            self.pass_on(rpc::session_id(&request.session_id)?, Command::Cancel)?;
        } else {
            return Err(rpc::error(acp::ErrorCode::MethodNotFound, format!("there is no method {method}")));
        }
        Ok(())
    }

    fn pass_on(&self, session: SessionId, command: Command) -> Result<(), acp::Error> {
        match self.sessions.get(&session) {
            Some(sender) if sender.send(command).is_ok() => Ok(()),
            _ => Err(rpc::error(acp::ErrorCode::InvalidParams, "that session is not open; load it first")),
        }
    }
}

fn capabilities() -> acp::InitializeResponse {
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().embedded_context(true).image(true))
        .mcp_capabilities(acp::McpCapabilities::new().http(true))
        .session_capabilities(acp::SessionCapabilities::new().list(acp::SessionListCapabilities::new()));
    acp::InitializeResponse::new(ProtocolVersion::V1)
        .agent_info(acp::Implementation::new("snaga", VERSION))
        .agent_capabilities(capabilities)
}

/// Answers `session/list` with the sessions in `folder`, or with all, the latest first.
async fn list(route: Route, folder: Option<PathBuf>, responder: Responder) {
    let listed = async { Link::open(route, Role::Drive).await?.sessions(None).await };
    let mut sessions = match listed.await {
        Ok(sessions) => sessions,
        Err(error) => return responder.fail(&error),
    };
    sessions.retain(|session| !session.oneshot);
    if let Some(folder) = folder {
        // A workspace is a real path, and the editor may have come there through a link.
        let real = folder.canonicalize().ok();
        let is_meant = |workspace: &Path| workspace == folder || Some(workspace) == real.as_deref();
        sessions.retain(|session| is_meant(session.workspace.as_ref()));
    }
    sessions.sort_by_key(|session| std::cmp::Reverse(session.last_activity));
    let entry = |SessionInfo { id, name, title, workspace, last_activity, .. }| {
        acp::SessionInfo::new(id.to_string(), workspace)
            .title(format!("{name}: {title}"))
            .updated_at(prose::local(last_activity, "%FT%T%:z"))
    };
    responder.respond(acp::ListSessionsResponse::new(sessions.into_iter().map(entry).collect()));
}
