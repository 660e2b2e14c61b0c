//! HTTP and server-sent events, bounded in time and in size.

use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Certificate, NoProxy, Proxy, RequestBuilder, Response, StatusCode, Url, redirect};
use sse_stream::SseByteStream;
use tokio::time::timeout;
use tokio_util::bytes::Bytes;

use super::{
    Assembler, Completion, Flow, ModelError, OnDelta, Purpose, REPLY_LIMIT, Request, anthropic, chat,
};
use crate::settings::{Api, Endpoint, Environment};
use crate::text;

/// Bytes on the wire for one reply. Each token comes in an envelope of a few hundred.
const STREAM_LIMIT: usize = 128 << 20;
const ERROR_BODY_LIMIT: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// How long the end of the body may trail the end of the reply. Reading it frees the connection for
/// the next step, which saves a TLS handshake.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);

/// A connection to one endpoint, with one session's proxy and certificates.
pub struct Client {
    http: reqwest::Client,
    pub endpoint: Endpoint,
}

impl Client {
    /// Blocks while it loads the system's certificates, which only `https` needs.
    pub fn new(endpoint: Endpoint, environment: &Environment) -> anyhow::Result<Self> {
        let mut builder = reqwest::Client::builder()
            .user_agent(format!("snaga/{}", snaga_shared::VERSION))
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect would carry the key to a host that the user never named.
            .redirect(redirect::Policy::none())
            .no_proxy();
        if let Some(proxy) = proxy(&endpoint.url, environment)? {
            builder = builder.proxy(proxy);
        }
        builder = match (endpoint.url.scheme(), environment.get("SSL_CERT_FILE")) {
            ("http", _) => builder.tls_certs_only([]),
            (_, Some(file)) => {
                let bundle =
                    std::fs::read(file).with_context(|| format!("cannot read SSL_CERT_FILE, {file}"))?;
                builder.tls_certs_only(Certificate::from_pem_bundle(&bundle)?)
            }
            (_, None) => builder,
        };
        Ok(Self { http: builder.build().context("cannot set up HTTP")?, endpoint })
    }

    /// Dropping the future closes the connection.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        on_delta: OnDelta<'_>,
    ) -> Result<Completion, ModelError> {
        self.exchange(request, on_delta).await.map_err(|mut error| {
            // Some servers quote a wrong key back.
            if let Some(key) = self.endpoint.key.as_deref().filter(|key| key.len() >= 8) {
                error.message = error.message.replace(key, "[the key]");
            }
            error.message = format!("{} at {}: {}", self.endpoint.model, self.endpoint.host(), error.message);
            error
        })
    }

    async fn exchange(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Completion, ModelError> {
        let (post, mut assembler) = self.prepare(request)?;
        let idle = request.idle_timeout;
        let response = timeout(idle, post.send()).await.map_err(|_| silence(idle))?.map_err(unreachable)?;
        let is_no_stream = has_type(&response, "application/json") || has_type(&response, "text/html");
        if !response.status().is_success() || is_no_stream {
            return Err(self.refusal(response, idle).await);
        }

        let mut events = pin!(SseByteStream::new(bounded(response, idle, STREAM_LIMIT)));
        let mut size = 0;
        while let Some(event) = events.try_next().await.map_err(broken)? {
            let Some(data) = event.data.filter(|data| !data.trim().is_empty()) else { continue };
            match assembler.feed(&data, on_delta)? {
                Flow::Grew(bytes) => size += bytes,
                Flow::Ended => {
                    let _ = timeout(DRAIN_TIMEOUT, events.next()).await;
                    break;
                }
            }
            if size > REPLY_LIMIT {
                return Err(too_large(REPLY_LIMIT));
            }
        }
        assembler.finish()
    }

    fn prepare(&self, request: &Request) -> Result<(RequestBuilder, Box<dyn Assembler>), ModelError> {
        let Endpoint { api, url, key, key_variable, .. } = &self.endpoint;
        let post = |path: &str| {
            let mut url = url.clone();
            url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
            self.http.post(url)
        };
        let (mut post, body, (key_header, key_prefix), assembler): (_, _, _, Box<dyn Assembler>) = match api {
            Api::Chat => (
                post("chat/completions"),
                chat::body(&self.endpoint, request),
                ("authorization", "Bearer "),
                Box::new(chat::Stream::default()),
            ),
            Api::Anthropic => (
                post("messages").header("anthropic-version", anthropic::VERSION),
                anthropic::body(&self.endpoint, request),
                ("x-api-key", ""),
                Box::new(anthropic::Stream::default()),
            ),
        };
        if let Some(key) = key {
            let mut value = HeaderValue::try_from(format!("{key_prefix}{key}")).map_err(|_| {
                ModelError::lasting(format!("{key_variable} holds a character that no key has"))
            })?;
            value.set_sensitive(true);
            post = post.header(key_header, value);
        }
        let purpose = match request.purpose {
            Purpose::Turn => "turn",
            Purpose::Summary => "summary",
        };
        let post = post.header("x-snaga-purpose", purpose).header(CONTENT_TYPE, "application/json");
        Ok((post.body(body.to_string()), assembler))
    }

    async fn refusal(&self, response: Response, idle: Duration) -> ModelError {
        let (status, headers, is_page) =
            (response.status(), response.headers().clone(), has_type(&response, "text/html"));
        let (mut chunks, mut body) = (pin!(bounded(response, idle, ERROR_BODY_LIMIT)), Vec::new());
        while let Some(Ok(chunk)) = chunks.next().await {
            body.extend_from_slice(&chunk);
        }
        let mut error = ModelError::from_response(status, &headers, &String::from_utf8_lossy(&body));
        let variable = &self.endpoint.key_variable;
        error.message += &match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if !is_page => {
                let fault = if self.endpoint.key.is_some() { "was refused" } else { "is not set" };
                format!(
                    " (the key in {variable} {fault}; export the right one, then send /env refresh from that shell)"
                )
            }
            StatusCode::NOT_FOUND => " (check the model's name, and that the URL ends in /v1)".to_owned(),
            _ if status.is_success() => " (a stream of events was expected; check the URL)".to_owned(),
            _ => String::new(),
        };
        error
    }
}

fn has_type(response: &Response, wanted: &str) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(wanted.as_bytes()))
}

/// The body's chunks. Any bytes count as a sign of life, comments included.
fn bounded(
    response: Response,
    idle: Duration,
    limit: usize,
) -> impl Stream<Item = Result<Bytes, ModelError>> {
    stream::try_unfold((response, 0), move |(mut response, size)| async move {
        if size > limit {
            return Err(too_large(limit));
        }
        let chunk = timeout(idle, response.chunk()).await.map_err(|_| silence(idle))?;
        let chunk =
            chunk.map_err(|error| ModelError::passing(format!("the stream broke: {}", root_cause(error))))?;
        Ok(chunk.map(|chunk| (chunk.clone(), (response, size + chunk.len()))))
    })
}

fn proxy(url: &Url, environment: &Environment) -> anyhow::Result<Option<Proxy>> {
    let variable = |name: &str| environment.get(name).or_else(|| environment.get(&name.to_uppercase()));
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    let address = variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy"));
    let Some(address) = address.filter(|_| !is_local) else { return Ok(None) };
    let proxy = Proxy::all(address).ok().context("the proxy variable does not hold a URL")?;
    Ok(Some(proxy.no_proxy(variable("no_proxy").and_then(NoProxy::from_string))))
}

fn root_cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}

fn unreachable(error: reqwest::Error) -> ModelError {
    ModelError::passing(format!("cannot reach the server: {}", root_cause(error)))
}

fn silence(idle: Duration) -> ModelError {
    ModelError::passing(format!(
        "the server sent nothing for {} (provider.idle_timeout)",
        humantime::format_duration(idle)
    ))
}

fn too_large(limit: usize) -> ModelError {
    ModelError::lasting(format!("the reply went past the limit of {} bytes", text::grouped(limit)))
}

fn broken(error: sse_stream::Error) -> ModelError {
    let ours = match &error {
        sse_stream::Error::Body(cause) => cause.downcast_ref().cloned(),
        _ => None,
    };
    ours.unwrap_or_else(|| ModelError::passing(format!("the stream is unreadable: {error}")))
}
