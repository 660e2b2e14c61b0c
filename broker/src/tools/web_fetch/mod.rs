//! The `web_fetch` tool gets a page, by the same lists and checks as a confined command would.

mod html;
mod markdown;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Response, StatusCode, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use snaga_shared::ToolStatus;
use tokio::time::timeout;

use super::action::{Action, FutureOutput, blocking};
use super::{CallContext, Effect, ToolOutput, network_hint};
use crate::exec::{HostPolicy, Refusal, Route, Transport, UserProxy};
use crate::model::http_builder;
use crate::settings::{Destination, Environment};
use crate::text;

const PAGE_LIMIT: usize = 4 << 20;
const URL_LIMIT: usize = 8 << 10;
const MOST_REDIRECTS: usize = 10;

/// One request gets this long, with its body. A wait for a person does not count.
const PATIENCE: Duration = Duration::from_secs(60);

const WANTED_TYPES: &str = "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5";

/// Get a web page as Markdown.
#[derive(Deserialize, JsonSchema)]
pub struct WebFetch {
    url: String,
}

enum Fetched {
    Redirect(Url),
    Page(Page),
}

struct Page {
    address: Url,
    status: StatusCode,
    /// This is the `Content-Type`, in lower case.
    kind: String,
    body: Vec<u8>,
    is_cut: bool,
}

impl Action for WebFetch {
    /// Its hosts are judged one by one as it runs, since each redirect can name another.
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let first = parse_url(&self.url)?;
            let mut url = first.clone();
            for _ in 0..=MOST_REDIRECTS {
                let destination = destination_of(&url)?;
                match visit(&url, &destination, &context).await {
                    Ok(Some(Fetched::Redirect(next))) => url = next,
                    Ok(Some(Fetched::Page(page))) => return blocking(move || page.present(&first)).await,
                    Ok(None) => return Ok(ToolOutput::new(ToolStatus::Interrupted, "The user interrupted.")),
                    Err(error) => return explain(error, &destination, url != first, &context),
                }
            }
            bail!("It redirects more than {MOST_REDIRECTS} times.")
        })
    }
}

/// Rules are matched against the host of this too, so that what was judged is what is fetched.
pub(super) fn parse_url(written: &str) -> Result<Url> {
    let written = written.trim();
    let whole = if written.contains("://") { written.to_owned() } else { format!("https://{written}") };
    whole.parse().with_context(|| format!("`{}` is not a URL", text::preview(written, 200)))
}

fn destination_of(url: &Url) -> Result<Destination> {
    ensure!(url.as_str().len() <= URL_LIMIT, "A URL holds at most {} bytes.", text::grouped(URL_LIMIT));
    match (url.scheme(), url.host_str(), url.port_or_known_default()) {
        ("http" | "https", Some(host), Some(port @ 1..)) => {
            Ok(Destination { host: host.parse().map_err(anyhow::Error::msg)?, port })
        }
        _ => bail!("Only http and https can be fetched, and not {}.", text::preview(url.as_str(), 200)),
    }
}

/// Returns `None` if the turn is stopped.
async fn visit(url: &Url, destination: &Destination, context: &CallContext) -> Result<Option<Fetched>> {
    let Some(policy) = (context.admit_host)(destination.clone()).await? else { return Ok(None) };
    let request = timeout(PATIENCE, request(url, destination, &policy, &context.environment));
    let Some(outcome) = context.stop.run_until_cancelled(request).await else { return Ok(None) };
    outcome.map_err(|_| anyhow!("it took longer than {}", humantime::format_duration(PATIENCE)))?.map(Some)
}

async fn request(
    url: &Url,
    destination: &Destination,
    policy: &HostPolicy,
    environment: &Environment,
) -> Result<Fetched> {
    let transport = if url.scheme() == "http" { Transport::PlainHttp } else { Transport::Tunnel };
    let route = Route::find(destination.clone(), transport, policy, &UserProxy::of(environment)).await?;
    // The client follows no redirect by itself, and finds no address but those that were checked.
    let name = url.host_str().unwrap_or_default();
    let client = http_builder(url, None, environment)?.resolve_to_addrs(name, &route.addresses).build()?;
    let sent = client.get(url.clone()).header(ACCEPT, WANTED_TYPES).send().await;
    let response = sent.map_err(reqwest::Error::without_url)?;
    match response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
        Some(location) => {
            let next = url.join(&String::from_utf8_lossy(location.as_bytes()));
            next.map(Fetched::Redirect).context("it redirects to what is not a URL")
        }
        None => Page::read(response).await.map(Fetched::Page),
    }
}

fn explain(
    error: anyhow::Error,
    destination: &Destination,
    was_redirected: bool,
    context: &CallContext,
) -> Result<ToolOutput> {
    let host = destination.pattern();
    let what = if was_redirected { format!("{host}, to which it redirects") } else { host.to_string() };
    let refusal: Refusal = error.downcast().with_context(|| format!("Cannot fetch from {what}"))?;
    let records = Vec::from_iter(network_hint::notice(&host, &refusal, &context.state));
    Ok(ToolOutput { records, ..ToolOutput::new(ToolStatus::Refused, format!("Refused {what}: {refusal}.")) })
}

impl Page {
    async fn read(mut response: Response) -> Result<Self> {
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let kind = kind.unwrap_or_default().to_ascii_lowercase();
        let mut body = Vec::new();
        while body.len() <= PAGE_LIMIT
            && let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)?
        {
            body.extend_from_slice(&chunk);
        }
        let is_cut = body.len() > PAGE_LIMIT;
        body.truncate(PAGE_LIMIT);
        Ok(Self { address: response.url().clone(), status: response.status(), kind, body, is_cut })
    }

    /// It may block.
    fn present(self, asked_for: &Url) -> Result<ToolOutput> {
        let Self { address, status, kind, body, is_cut } = self;
        let mut parts = kind.split(';').map(str::trim);
        let media_type = parts.next().unwrap_or_default();
        let charset = parts.find_map(|part| part.strip_prefix("charset="));
        let encoding = charset.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
        let (text, ..) = encoding.unwrap_or(UTF_8).decode(&body);
        let text = match media_type {
            "text/html" | "application/xhtml+xml" => markdown::from_html(&text, &address),
            _ if media_type == "application/pdf" || text.contains('\0') => {
                bail!("It is not text ({}). Download it with a command.", text::preview(media_type, 80))
            }
            _ => text.into_owned(),
        };
        let remarks = [
            (!status.is_success()).then(|| format!("the server answered {status}")),
            (address.path() != asked_for.path() || address.origin() != asked_for.origin())
                .then(|| format!("redirected to {}", text::preview(address.as_str(), 400))),
            is_cut.then(|| format!("only its first {} bytes were fetched", text::grouped(PAGE_LIMIT))),
        ];
        let footer = remarks.into_iter().flatten().reduce(|all, remark| format!("{all}; {remark}"));
        let status = if status.is_success() { ToolStatus::Ok } else { ToolStatus::Error };
        Ok(ToolOutput { footer, ..ToolOutput::new(status, text) })
    }
}
