//! One exchange with a model's server, in whichever API it speaks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use snaga_shared::{SessionId, Timestamp, Usage};
use tokio::task::spawn_blocking;

use super::chatgpt::Plan;
use super::lessons::Asked;
use super::reading::read_reply;
use super::retry::{Deadline, RetryPolicy, Tries};
use super::tab::{Tab, is_believable};

use super::{
    Assembler, Completion, Finish, ModelError, OnDelta, Purpose, Request, anthropic, chat, key, ollama,
    responses, transport,
};
use crate::settings::{Api, Endpoint, Environment, Key, KeyHeader};

const ERROR_BODY_LIMIT: usize = 64 << 10;

/// A key from a command may be a token that soon expires.
const KEY_LIFETIME: Duration = Duration::from_secs(5 * 60);

/// A connection to one endpoint, with one session's key, proxy and certificates.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    key: Option<Key>,
    made: Instant,
    retry_policy: RetryPolicy,
    session: Option<SessionId>,
    pub(super) tab: Tab,
    pub(super) plan: Option<Arc<Plan>>,
    pub endpoint: Endpoint,
}

impl Client {
    pub async fn new(endpoint: Endpoint, environment: &Environment, tab: Tab) -> Result<Self> {
        let key = match &endpoint.profile.key_command {
            Some(script) => Some(key::from_command(script, environment).await?),
            None => endpoint.key.clone(),
        };
        let builder = transport::builder(&endpoint.url, endpoint.profile.ca_file.as_deref(), environment)?
            .default_headers(headers(&endpoint, &key)?);
        // It loads the system's certificates, which only `https` needs.
        let http = spawn_blocking(|| builder.build()).await?.context("cannot set up HTTP")?;
        let plan = Plan::of(&endpoint, environment).map(Arc::new);
        Ok(Self {
            http,
            key,
            made: Instant::now(),
            retry_policy: RetryPolicy::default(),
            session: None,
            tab,
            plan,
            endpoint,
        })
    }

    /// Returns this connection, if it will do for `endpoint`.
    pub fn reused_for(self, endpoint: &Endpoint) -> Option<Self> {
        let is_fresh = endpoint.profile.key_command.is_none() || self.made.elapsed() < KEY_LIFETIME;
        let is_same = Endpoint { found: endpoint.found.clone(), ..self.endpoint } == *endpoint;
        (is_fresh && is_same).then(|| Self { endpoint: endpoint.clone(), ..self })
    }

    /// Has `complete` try again after a passing fault, which it otherwise does not.
    pub fn retrying(self, retry_policy: RetryPolicy) -> Self {
        Self { retry_policy, ..self }
    }

    /// Names the session to a router, which then keeps its requests with the provider that has them cached.
    pub fn for_session(self, session: SessionId) -> Self {
        Self { session: Some(session), ..self }
    }

    /// Sends the request until it is answered or given up. Dropping the future closes the connection.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        on_delta: OnDelta<'_>,
    ) -> Result<Completion, ModelError> {
        let deadline = Deadline::of(&self.retry_policy);
        let mut pass_on = |source, text: &str| {
            if !text.is_empty() {
                deadline.note_progress();
                on_delta(source, text);
            }
        };
        tokio::select! {
            biased;
            answer = self.keep_trying(request, &mut pass_on) => answer,
            () = deadline.passed() => Err(ModelError::overdue()),
        }
    }

    async fn keep_trying(
        &self,
        request: &Request<'_>,
        on_delta: OnDelta<'_>,
    ) -> Result<Completion, ModelError> {
        let mut tries = Tries::new(&self.retry_policy);
        loop {
            let mut has_begun_to_reply = false;
            let mut pass_on = |source, text: &str| {
                has_begun_to_reply |= !text.is_empty();
                on_delta(source, text);
            };
            match self.try_once(request, &mut pass_on).await {
                Ok(completion) => return Ok(completion),
                Err(error) => tries.wait_after(error, has_begun_to_reply).await?,
            }
        }
    }

    async fn try_once(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Completion, ModelError> {
        let mut completion = self.exchange(request, on_delta).await.map_err(|error| self.named(error))?;
        let usage = Some(completion.reply.usage).filter(is_believable).unwrap_or_default();
        completion.reply.usage = Usage { cost: self.endpoint.cost(&usage, Timestamp::now()), ..usage };
        // llama.cpp's Responses endpoint calls a reply complete that it has cut off.
        if completion.finish == Finish::Complete && request.max_output == Some(usage.output) {
            completion.finish = Finish::Length;
        }
        Ok(completion)
    }

    fn named(&self, mut error: ModelError) -> ModelError {
        // Some servers quote a wrong key back.
        if let Some(Key(key)) = self.key.as_ref().filter(|key| key.0.len() >= 8) {
            error.message = error.message.replace(key, "[the key]");
        }
        error.message = format!("{} at {}: {}", self.endpoint.model, self.endpoint.host(), error.message);
        error
    }

    async fn exchange(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Completion, ModelError> {
        let endpoint = &self.endpoint;
        let idle = request.idle_timeout;
        let (path, body, assembler): (_, _, Box<dyn Assembler>) = match endpoint.api {
            Api::Chat => (
                "chat/completions",
                chat::body(endpoint, request, self.session),
                Box::<chat::Stream>::default(),
            ),
            Api::Responses => {
                ("responses", responses::body(endpoint, request), Box::<responses::Stream>::default())
            }
            Api::Anthropic => {
                ("messages", anthropic::body(endpoint, request), Box::<anthropic::Stream>::default())
            }
            Api::Ollama => ("/api/chat", ollama::body(endpoint, request), Box::<ollama::Stream>::default()),
        };
        let asked = Asked::in_body(&body);
        let (response, assembler) = self.post(path, body, assembler, request.purpose, idle).await?;
        let answer = if transport::is_reply(&response) {
            read_reply(transport::events(response, idle), assembler, idle, on_delta).await
        } else {
            Err(self.refusal(response, idle).await)
        };
        // A gateway may pass a refusal on within its stream.
        answer.map_err(|error| {
            let lesson = asked.lesson_of(&error).filter(|lesson| !endpoint.found.has_learned(*lesson));
            ModelError { lesson, ..error }
        })
    }

    /// A POST if it has a body.
    pub(super) fn request(&self, path: &str, body: Option<Value>, purpose: Purpose) -> RequestBuilder {
        let Some(body) = body else { return self.request_to(Method::GET, path, purpose) };
        self.request_to(Method::POST, path, purpose)
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string())
    }

    /// A `path` that starts with a slash lies beside `/v1`, and not below it.
    pub(super) fn request_to(&self, method: Method, path: &str, purpose: Purpose) -> RequestBuilder {
        let mut url = self.endpoint.url.clone();
        let base = url.path().trim_end_matches('/');
        url.set_path(&match path.strip_prefix('/') {
            Some(path) => {
                format!("{}/{path}", base.trim_end_matches("/v1").trim_end_matches("/v1beta/openai"))
            }
            None => format!("{base}/{path}"),
        });
        self.http.request(method, url).header("x-snaga-purpose", purpose.to_string())
    }

    pub(super) fn key(&self) -> Option<&str> {
        self.key.as_ref().map(|key| key.0.as_str())
    }

    async fn refusal(&self, response: Response, idle: Duration) -> ModelError {
        let status = response.status();
        let headers = response.headers().clone();
        let is_page = transport::is_page(&response);
        let (body, _) = transport::read(response, idle, ERROR_BODY_LIMIT).await;
        let mut error = ModelError::from_response(status, &headers, &body);
        let Endpoint { key_variable, profile, .. } = &self.endpoint;
        error.message += &match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if is_page => String::new(),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if profile.key_command.is_some() => {
                " (the key from key_command was refused)".to_owned()
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
                if let Some(provider) = self.endpoint.route.logged_in_to() =>
            {
                format!(" (the stored login was refused; run `snaga login {provider}` again)")
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                let fault = if self.key.is_some() { "was refused" } else { "is not set" };
                format!(
                    " (the key in {key_variable} {fault}; export the right one, then send /env refresh from that shell)"
                )
            }
            StatusCode::NOT_FOUND => " (check the model's name, and that the URL ends in /v1)".to_owned(),
            _ if status.is_success() => " (a stream of events was expected; check the URL)".to_owned(),
            _ => String::new(),
        };
        error
    }
}

/// The user's own come last, so they can replace any of these.
fn headers(endpoint: &Endpoint, key: &Option<Key>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let mut set = |name: &str, text: &str| {
        let mut value = HeaderValue::try_from(text)?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name)?, value);
        anyhow::Ok(())
    };
    if endpoint.api == Api::Anthropic {
        set("anthropic-version", anthropic::VERSION)?;
    }
    match (key, endpoint.route.key_header) {
        (None, _) => Ok(()),
        (Some(Key(key)), KeyHeader::Named(name)) => set(name, key),
        (Some(Key(key)), KeyHeader::Usual) if endpoint.api == Api::Anthropic => set("x-api-key", key),
        (Some(Key(key)), _) => set(AUTHORIZATION.as_str(), &format!("Bearer {key}")),
    }
    .ok()
    .with_context(|| format!("{} holds a character that no key has", endpoint.key_variable))?;
    for (name, text) in &endpoint.profile.headers {
        set(name, text).with_context(|| format!("the header {name:?} cannot be sent"))?;
    }
    Ok(headers)
}
