//! HTTP and the three ways in which a reply is framed, bounded in time and in size.

use std::net::IpAddr;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, future, stream};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, ClientBuilder, NoProxy, Proxy, RequestBuilder, Response, Url, redirect};
use sse_stream::SseByteStream;
use tokio::time::timeout;
use tokio_util::bytes::Bytes;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::io::StreamReader;

use super::{ModelError, REPLY_LIMIT};
use crate::settings::Environment;
use crate::{files, text};

/// One reply may have this many bytes on the wire. Each token comes in an envelope of a few hundred.
const STREAM_LIMIT: usize = 128 << 20;
const CERTIFICATES_LIMIT: u64 = 16 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Prepares a client for requests to `url`, through the proxy and with the certificates of a session.
pub fn builder(
    url: &Url,
    ca_file: Option<&Path>,
    environment: &Environment,
) -> anyhow::Result<ClientBuilder> {
    let mut builder = reqwest::Client::builder()
        .user_agent(format!("snaga/{}", snaga_shared::VERSION))
        .connect_timeout(CONNECT_TIMEOUT)
        // A redirect would carry the key to a host that the user never named.
        .redirect(redirect::Policy::none())
        .no_proxy();
    let proxy = proxy(url, environment)?;
    let needs_tls = url.scheme() == "https" || proxy.is_some();
    if let Some(proxy) = proxy {
        builder = builder.proxy(proxy);
    }
    if !needs_tls {
        return Ok(builder.tls_certs_only([]));
    }
    let own = ca_file.map(certificates).transpose()?.unwrap_or_default();
    Ok(match environment.get("SSL_CERT_FILE") {
        Some(file) => builder.tls_certs_only(certificates(file.as_ref())?.into_iter().chain(own)),
        None => builder.tls_certs_merge(own),
    })
}

fn certificates(file: &Path) -> anyhow::Result<Vec<Certificate>> {
    let read = || {
        let found = Certificate::from_pem_bundle(&files::read_bytes(file, CERTIFICATES_LIMIT)?)?;
        anyhow::ensure!(!found.is_empty(), "it holds none in PEM form");
        Ok(found)
    };
    read().with_context(|| format!("cannot read certificates from {}", file.display()))
}

pub async fn send(request: RequestBuilder, idle: Duration) -> Result<Response, ModelError> {
    timeout(idle, request.send()).await.map_err(|_| silence(idle))?.map_err(unreachable)
}

/// Says whether a response may hold a reply. A wrong URL often answers with a web page, and calls that a success.
pub fn is_reply(response: &Response) -> bool {
    response.status().is_success() && !is_page(response)
}

pub fn is_page(response: &Response) -> bool {
    has_type(response, "text/html")
}

fn has_type(response: &Response, wanted: &str) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(wanted.as_bytes()))
}

/// Returns as much of the body as came, and whether that is all of it.
pub async fn read(response: Response, idle: Duration, limit: usize) -> (String, Result<(), ModelError>) {
    let mut body = Vec::new();
    let chunks = pin!(bounded(response, idle, limit));
    let outcome = chunks.map_ok(|chunk| body.extend_from_slice(&chunk)).try_collect().await;
    (String::from_utf8_lossy(&body).into_owned(), outcome)
}

/// Yields the data of each server-sent event, or each line of NDJSON, or a JSON body whole.
pub fn events(response: Response, idle: Duration) -> BoxStream<'static, Result<String, ModelError>> {
    let events = if has_type(&response, "application/json") {
        let whole = async move {
            let (body, outcome) = read(response, idle, REPLY_LIMIT).await;
            outcome.map(|()| body)
        };
        stream::once(whole).boxed()
    } else if has_type(&response, "application/x-ndjson") {
        let bytes = StreamReader::new(bounded(response, idle, STREAM_LIMIT).map_err(std::io::Error::other));
        let explain = |error| match error {
            LinesCodecError::MaxLineLengthExceeded => too_large(REPLY_LIMIT),
            LinesCodecError::Io(error) => error.downcast().unwrap_or_else(|error| unreadable(&error)),
        };
        FramedRead::new(bytes, LinesCodec::new_with_max_length(REPLY_LIMIT)).map_err(explain).boxed()
    } else {
        // Some servers hang up without the blank line that ends the last event.
        let last_break = stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
        let events = SseByteStream::new(bounded(response, idle, STREAM_LIMIT).chain(last_break));
        // The data of a ping need not be JSON.
        let events = events.try_filter(|event| future::ready(event.event.as_deref() != Some("ping")));
        events.map_ok(|event| event.data.unwrap_or_default()).map_err(broken).boxed()
    };
    events.try_filter(|data| future::ready(!data.trim().is_empty())).boxed()
}

/// Yields the body's chunks. Any bytes count as a sign of life, comments included.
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
    match root_cause(error) {
        cause if cause.contains("certificate") => ModelError::lasting(format!(
            "cannot trust the server: {cause} (provider.ca_file names a private authority)"
        )),
        cause => ModelError::passing(format!("cannot reach the server: {cause}")),
    }
}

fn silence(idle: Duration) -> ModelError {
    ModelError::passing(format!(
        "the server sent nothing for {} (provider.idle_timeout)",
        humantime::format_duration(idle)
    ))
}

pub fn too_large(limit: usize) -> ModelError {
    ModelError::lasting(format!("the reply went past the limit of {} bytes", text::grouped(limit)))
}

fn broken(error: sse_stream::Error) -> ModelError {
    let ours = match &error {
        sse_stream::Error::Body(cause) => cause.downcast_ref().cloned(),
        _ => None,
    };
    ours.unwrap_or_else(|| unreadable(&error))
}

fn unreadable(cause: &dyn std::error::Error) -> ModelError {
    ModelError::passing(format!("the stream is unreadable: {cause}"))
}
