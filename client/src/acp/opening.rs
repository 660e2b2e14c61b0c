//! `session/new` and `session/load`, with the editor's MCP servers.

use agent_client_protocol_schema::v1 as acp;
use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;
use snaga_shared::{
    Create, MCP_VARIABLE, Request, Role, Seq, SessionId, SessionInfo, Start, Submit, Variables,
};

use super::rpc::{self, Responder};
use crate::link::{Link, Route, fresh_key};

/// The way to the broker, and the `-c` settings that every session of the editor's gets.
#[derive(Clone)]
pub struct Opener {
    pub route: Route,
    pub settings: Vec<String>,
}

/// A session that is ready to be followed.
pub struct Opened {
    pub link: Link,
    pub session: SessionInfo,
    pub request: OpenRequest,
}

/// A request that is answered once the editor has been sent the session's history.
pub enum OpenRequest {
    New(Responder),
    Load(Responder),
}

impl OpenRequest {
    pub fn start(&self) -> Start {
        match self {
            Self::New(_) => Start::Tail(0),
            Self::Load(_) => Start::After(Seq(0)),
        }
    }

    pub fn respond(
        self,
        session: SessionId,
        modes: acp::SessionModeState,
        options: Vec<acp::SessionConfigOption>,
    ) {
        match self {
            Self::New(responder) => {
                responder.respond(
                    acp::NewSessionResponse::new(session.to_string()).modes(modes).config_options(options),
                );
            }
            Self::Load(responder) => {
                responder.respond(acp::LoadSessionResponse::new().modes(modes).config_options(options));
            }
        }
    }

    pub fn fail(self, error: &anyhow::Error) {
        let (Self::New(responder) | Self::Load(responder)) = self;
        responder.fail(error);
    }
}

/// Reads the parameters of either request. An editor without MCP servers may leave their list out.
pub fn parse<T: DeserializeOwned>(mut params: Value) -> Result<T, acp::Error> {
    if let Some(fields) = params.as_object_mut() {
        fields.entry("mcpServers").or_insert(Value::Null);
    }
    rpc::parse(params)
}

impl Opener {
    /// Creates a session. If that fails, it tells the editor and returns `None`.
    pub async fn create(self, request: acp::NewSessionRequest, responder: Responder) -> Option<Opened> {
        let setup = Setup::new(self.settings, request.mcp_servers);
        let creating = async {
            let mut link = Link::open_with(self.route, Role::Drive, setup.secrets).await?;
            let workspace = request.cwd.display().to_string();
            let create =
                Create { workspace, settings: setup.settings, key: fresh_key(), ..Create::default() };
            let session = link.session(Request::Create(create)).await?;
            Ok(Opened { link, session, request: OpenRequest::New(responder.clone()) })
        };
        or_report(creating.await, responder)
    }

    /// Gives a session the editor's settings. If that fails, it tells the editor and returns `None`.
    pub async fn load(self, request: acp::LoadSessionRequest, responder: Responder) -> Option<Opened> {
        let setup = Setup::new(self.settings, request.mcp_servers);
        let loading = async {
            let session = rpc::session_id(&request.session_id)?;
            let has_secrets = !setup.secrets.is_empty();
            let mut link = Link::open_with(self.route, Role::Drive, setup.secrets).await?;
            if has_secrets {
                let refresh = Submit { session, text: "/env refresh".into(), ..Submit::default() };
                link.call(Request::Send(refresh)).await?;
            }
            let session = link.session(Request::Configure { session, settings: setup.settings }).await?;
            Ok(Opened { link, session, request: OpenRequest::Load(responder.clone()) })
        };
        or_report(loading.await, responder)
    }
}

fn or_report(outcome: Result<Opened>, responder: Responder) -> Option<Opened> {
    outcome.inspect_err(|error| responder.fail(error)).ok()
}

/// A session's settings. Those are stored and shown, so whatever may be a key travels in the
/// environment, which is neither.
struct Setup {
    settings: Vec<String>,
    secrets: Variables,
}

impl Setup {
    fn new(settings: Vec<String>, servers: Vec<acp::McpServer>) -> Self {
        let mut setup = Self { settings, secrets: Variables::new() };
        for server in servers {
            match server {
                acp::McpServer::Stdio(server) => setup.add_command(server),
                acp::McpServer::Http(server) => setup.add_url(&server.name, server.url, server.headers),
                acp::McpServer::Sse(server) => setup.add_url(&server.name, server.url, server.headers),
                // Other transports are not among the capabilities that the editor was told of.
                _ => {}
            }
        }
        setup
    }

    fn add_command(&mut self, acp::McpServerStdio { name, command, args, env, .. }: acp::McpServerStdio) {
        self.set(&name, "command", command.display().to_string().into());
        let args = args.into_iter().map(|argument| self.hide(argument)).collect();
        self.set(&name, "args", args);
        for variable in env {
            let value = self.hide(variable.value);
            self.set(&name, &format!("env.{}", variable.name), value);
        }
    }

    fn add_url(&mut self, name: &str, url: String, headers: Vec<acp::HttpHeader>) {
        let url = self.hide(url);
        self.set(name, "url", url);
        for header in headers {
            let value = self.hide(header.value);
            self.set(name, &format!("headers.{}", header.name), value);
        }
    }

    fn set(&mut self, server: &str, key: &str, value: Value) {
        let server = server.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        self.settings.push(format!("mcp.{server}.{key}={value}"));
    }

    /// Puts `secret` in a variable, and returns the reference that stands for it in a setting.
    fn hide(&mut self, secret: String) -> Value {
        let variable = format!("{MCP_VARIABLE}{}", self.secrets.len());
        let reference = format!("${{{variable}:-}}");
        self.secrets.push((variable.into_bytes().into(), secret.into_bytes().into()));
        reference.into()
    }
}
