//! One connection to an MCP server, from its handshake to its end.

use std::convert::Infallible;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, InputRequest, InputRequests, InputResponses,
    JsonObject, ProtocolVersion, SubscriptionFilter, Tool,
};
use rmcp::service::ClientLifecycleMode;
use rmcp::{Peer, RoleClient};
use tokio::time::{sleep, timeout};

use super::failure::{self, Ended, Unauthorized};
use super::handler::Handler;
use super::launch::{Launch, Service};
use super::oauth::Tokens;
use super::stderr::StderrTail;
use crate::panics;

/// A server may ask for something this many times before it answers a call.
const MOST_ROUNDS: usize = 10;

/// A server that announces changes without end is asked for its tools no more often than this.
const RELISTING_PAUSE: Duration = Duration::from_millis(250);

/// A connection to a server that has started and has listed its tools.
pub struct McpConnection {
    launch: Launch,
    peer: Peer<RoleClient>,
    handler: Handler,
    tokens: Option<Tokens>,
    /// These are the tools that the server lists and its entry does not turn off.
    tools: Mutex<Arc<[Tool]>>,
    /// The server says this about the use of its tools.
    pub instructions: String,
}

/// Connects, and keeps the connection. Returns only with the reason that it ended.
pub async fn serve(launch: Launch, on_ready: impl FnOnce(Arc<McpConnection>)) -> anyhow::Error {
    let mut stderr = StderrTail::default();
    let Err(cause) = connect_and_keep(launch, &mut stderr, on_ready).await;
    match stderr.last_words().await {
        Some(words) => anyhow!("{cause:#}, and its last output was: {words}"),
        None => cause,
    }
}

async fn connect_and_keep(
    launch: Launch,
    stderr: &mut StderrTail,
    on_ready: impl FnOnce(Arc<McpConnection>),
) -> Result<Infallible> {
    let patience = launch.patience;
    let Ok(started) = timeout(patience, McpConnection::start(launch, stderr)).await else {
        bail!("it did not start within {}", humantime::format_duration(patience))
    };
    let (connection, service) = started?;
    let connection = Arc::new(connection);
    on_ready(connection.clone());
    tokio::select! {
        _ = service.waiting() => bail!(Ended),
        never = connection.follow_changes() => match never {},
        never = connection.listen() => match never {},
    }
}

/// Most servers still begin with a handshake, and some never answer anything else. The newest refuse it.
async fn open_either_way(
    launch: &Launch,
    handler: &Handler,
    stderr: &mut StderrTail,
) -> Result<(Service, Option<Tokens>)> {
    let tokens = launch.tokens().await?;
    let first =
        match launch.open(handler.clone(), ClientLifecycleMode::Initialize, tokens.as_ref(), stderr).await {
            Ok(service) => return Ok((service, tokens)),
            Err(error) if error.is::<Unauthorized>() => return Err(error),
            Err(error) => error,
        };
    let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    let service = launch.open(handler.clone(), discover, tokens.as_ref(), stderr).await.map_err(|_| first)?;
    Ok((service, tokens))
}

impl McpConnection {
    async fn start(launch: Launch, stderr: &mut StderrTail) -> Result<(Self, Service)> {
        let handler = Handler::new(&launch.folder);
        let opened = open_either_way(&launch, &handler, stderr).await;
        let (service, tokens) = opened.map_err(|error| launch.with_advice(error))?;
        let peer = service.peer().clone();
        let info = peer.peer_info();
        let instructions = info.as_ref().and_then(|info| info.instructions.clone()).unwrap_or_default();
        let connection = Self { launch, peer, handler, tokens, tools: Mutex::default(), instructions };
        let listed = connection.list_tools().await;
        // A server that has only resources or prompts need not know the request.
        if info.is_none_or(|info| info.capabilities.tools.is_some()) {
            listed.context("it does not list its tools")?;
        }
        Ok((connection, service))
    }

    pub fn tools(&self) -> Arc<[Tool]> {
        panics::lock(&self.tools).clone()
    }

    /// Asks the server for its tools anew.
    pub async fn list_tools(&self) -> Result<()> {
        let mut tools = self.request(self.peer.list_all_tools()).await?;
        tools.retain(|tool| self.launch.config.offers(&tool.name));
        *panics::lock(&self.tools) = tools.into();
        Ok(())
    }

    /// Returns whether the server says that `tool` changes nothing.
    pub fn only_reads(&self, tool: &str) -> bool {
        let tools = self.tools();
        let hints =
            tools.iter().find(|listed| listed.name == tool).and_then(|tool| tool.annotations.as_ref());
        hints.is_some_and(|hints| hints.read_only_hint == Some(true))
    }

    /// The caller sets the deadline, since `mcp.timeout` can change while a server runs.
    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Result<CallToolResult> {
        if !self.launch.config.offers(tool) {
            bail!("the user has turned its tool {tool} off");
        }
        let mut request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        for _ in 0..MOST_ROUNDS {
            match self.request(self.peer.call_tool_once(request.clone())).await? {
                CallToolResponse::Complete(result) => return Ok(result),
                CallToolResponse::InputRequired(asked) => {
                    request.input_responses = asked.input_requests.map(|it| self.answer(it)).transpose()?;
                    request.request_state = asked.request_state;
                }
                _ => bail!("it answered with a task, which snaga cannot follow"),
            }
        }
        bail!("it asked for more input {MOST_ROUNDS} times, and gave no result")
    }

    fn answer(&self, requests: InputRequests) -> Result<InputResponses> {
        let answer = |(key, request)| match request {
            InputRequest::ListRoots(_) => Ok((key, self.handler.roots())),
            _ => bail!("it asks for input from a person or a model, which snaga does not pass on"),
        };
        requests.into_iter().map(answer).collect()
    }

    async fn request<T>(&self, sent: impl Future<Output = Result<T, rmcp::ServiceError>>) -> Result<T> {
        if let Some(tokens) = &self.tokens {
            tokens.renew_if_due().await?;
        }
        sent.await.map_err(|error| self.launch.with_advice(failure::of_request(error)))
    }

    async fn follow_changes(&self) -> Infallible {
        loop {
            self.handler.tools_changed.notified().await;
            // If the server gives no new list, the last one stands.
            let _ = timeout(self.launch.patience, self.list_tools()).await;
            sleep(RELISTING_PAUSE).await;
        }
    }

    /// A server without the handshake announces changes only to a client that has asked for them.
    async fn listen(&self) -> Infallible {
        let has_to_be_asked = self.peer.peer_info().is_some_and(|info| {
            let announces = info.capabilities.tools.as_ref().is_some_and(|it| it.list_changed == Some(true));
            announces && info.protocol_version == ProtocolVersion::V_2026_07_28
        });
        if has_to_be_asked
            && let Ok(mut changes) =
                self.peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await
        {
            while let Ok(Some(_)) = changes.next().await {
                self.handler.tools_changed.notify_one();
            }
        }
        pending().await
    }
}
