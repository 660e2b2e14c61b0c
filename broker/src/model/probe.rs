//! Asks a server what one of its models can do.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Client, Purpose, items, text, transport};
use crate::panics;
use crate::settings::{Abilities, Api, Dialect, Effort, Endpoint, Lesson};

/// A turn waits for the probe, so a server that is slow to describe itself is not waited for.
const PATIENCE: Duration = Duration::from_secs(3);

/// A local server knows the window only of a model that it has loaded, which the first request would wait for
/// anyway.
const LOADING_PATIENCE: Duration = Duration::from_secs(300);

/// A local server is often restarted with another model or window.
const LIFETIME: Duration = Duration::from_secs(15 * 60);
const LIFETIME_OF_SILENCE: Duration = Duration::from_secs(60);

const ANSWER_LIMIT: usize = 16 << 20;
const MODELS_KEPT: usize = 1000;

/// What servers have said, for all sessions.
#[derive(Default)]
pub struct Probes(Mutex<HashMap<String, ProbeAnswer>>);

#[derive(Clone, Default)]
struct ProbeAnswer {
    found: Abilities,
    /// This is `None` until the server has been asked.
    expires: Option<Instant>,
    /// These outlast the answer, since no later one would hold them.
    lessons: Vec<Lesson>,
}

fn cache_key(Endpoint { api, url, model, .. }: &Endpoint) -> String {
    format!("{api} {url} {model}")
}

impl Probes {
    fn answers(&self) -> MutexGuard<'_, HashMap<String, ProbeAnswer>> {
        panics::lock(&self.0)
    }

    /// Fills in the last answer, however old.
    pub fn recall(&self, endpoint: &mut Endpoint) {
        let answer = self.answers().get(&cache_key(endpoint)).cloned().unwrap_or_default();
        endpoint.learn(answer.found);
        for lesson in answer.lessons {
            endpoint.found.learn(lesson);
        }
    }

    pub fn is_due(&self, endpoint: &Endpoint) -> bool {
        let expires = self.answers().get(&cache_key(endpoint)).and_then(|answer| answer.expires);
        expires.is_none_or(|expires| expires <= Instant::now())
    }

    /// Probes the client's model. A server that says nothing keeps what it said before.
    pub async fn ask(&self, client: &Client) {
        let found = probe(client).await.filter(|found| *found != Abilities::default());
        let lifetime = if found.is_some() { LIFETIME } else { LIFETIME_OF_SILENCE };
        let mut answers = self.answers();
        let answer = answers.entry(cache_key(&client.endpoint)).or_default();
        answer.expires = Some(Instant::now() + lifetime);
        if let Some(found) = found {
            answer.found = found;
        }
        tracing::debug!(window = answer.found.window, "probed the model {}", client.endpoint.model);
    }

    /// Notes what only a refusal could show.
    pub fn learn(&self, endpoint: &Endpoint, lesson: Lesson) {
        tracing::info!("the model {} refused a request: {lesson:?}", endpoint.model);
        let mut answers = self.answers();
        let lessons = &mut answers.entry(cache_key(endpoint)).or_default().lessons;
        if !lessons.contains(&lesson) {
            lessons.push(lesson);
        }
    }
}

async fn fetch(request: reqwest::RequestBuilder, patience: Duration) -> Option<Value> {
    let exchange = async {
        let response = request.send().await.ok()?.error_for_status().ok()?;
        // A body that was cut short does not parse.
        let (body, _) = transport::read(response, patience, ANSWER_LIMIT).await;
        serde_json::from_str(&body).ok()
    };
    timeout(patience, exchange).await.ok()?
}

async fn ask(client: &Client, path: &str, body: Option<Value>) -> Option<Value> {
    fetch(client.request(path, body, Purpose::Probe), PATIENCE).await
}

async fn probe(client: &Client) -> Option<Abilities> {
    let Endpoint { api, model, .. } = &client.endpoint;
    let list = ask(client, if *api == Api::Ollama { "/v1/models" } else { "models" }, None).await?;
    // A ChatGPT plan lists its models in a shape of its own.
    let (field, name) = if client.endpoint.is_on_plan() { ("models", "slug") } else { ("data", "id") };
    let entries = items(&list[field]);
    let id = |entry: &Value| text(&entry[name]).trim_start_matches("models/").to_owned();
    let entry = entries.iter().find(|entry| is_named(&id(entry), model));
    let dialect = client.endpoint.profile.dialect.or(match text(&list["data"][0]["owned_by"]) {
        "llamacpp" => Some(Dialect::LlamaCpp),
        "vllm" => Some(Dialect::Vllm),
        _ => None,
    });
    let found = match dialect {
        Some(Dialect::LlamaCpp) => llama_cpp(client).await,
        Some(Dialect::Gemini) => gemini(client).await,
        Some(Dialect::Anthropic) => ask(client, &format!("models/{model}"), None).await.as_ref().map(listed),
        None | Some(Dialect::Ollama) if is_ollama(client).await => ollama(client).await,
        _ => entry.map(listed),
    };
    let found = found.unwrap_or_default();
    let models = entries.iter().take(MODELS_KEPT).map(id).collect();
    Some(Abilities { dialect: found.dialect.or(dialect), models, ..found })
}

fn is_named(listed: &str, model: &str) -> bool {
    listed == model || listed.strip_suffix(":latest") == Some(model)
}

fn tokens(value: &Value) -> Option<u64> {
    value.as_u64().filter(|&tokens| tokens > 0)
}

fn has(list: &Value, item: &str) -> Option<bool> {
    list.as_array().map(|list| list.iter().any(|found| found == item))
}

/// Reads an entry of a list of models, in the terms of Anthropic, OpenRouter, DeepSeek, vLLM and their followers.
fn listed(entry: &Value) -> Abilities {
    let count = |places: &[&str]| places.iter().find_map(|place| tokens(entry.pointer(place)?));
    let supports = |what: &str| entry.pointer(&format!("/capabilities/{what}/supported"))?.as_bool();
    let inputs = entry.get("input_modalities").unwrap_or(&entry["architecture"]["input_modalities"]);
    let has_effort = |level: &Effort| {
        let is_listed = has(&entry["reasoning"]["supported_efforts"], &level.to_string());
        is_listed.or(supports(&format!("effort/{level}"))) == Some(true)
    };
    let parameters = &entry["supported_parameters"];
    Abilities {
        window: count(&[
            "/max_model_len",
            "/max_input_tokens",
            "/context_length",
            "/context_window",
            "/max_context_length",
        ]),
        max_output: count(&[
            "/max_tokens",
            "/max_output_tokens",
            "/max_completion_tokens",
            "/top_provider/max_completion_tokens",
        ]),
        tools: has(parameters, "tools"),
        images: has(inputs, "image").or(supports("image_input")),
        video: has(inputs, "video"),
        thinks: has(parameters, "reasoning").or(supports("thinking")),
        is_adaptive: supports("thinking/types/adaptive"),
        can_stop_thinking: supports("thinking/types/disabled") == Some(true),
        efforts: Effort::ALL.into_iter().filter(has_effort).collect(),
        ..Abilities::default()
    }
}

async fn llama_cpp(client: &Client) -> Option<Abilities> {
    let window = |properties: &Value| tokens(&properties["default_generation_settings"]["n_ctx"]);
    let own = ask(client, "/props", None).await;
    let properties = match own.filter(|own| own["role"] != "router" && window(own).is_some()) {
        Some(properties) => properties,
        None => properties_behind_router(client).await?,
    };
    Some(Abilities {
        window: window(&properties),
        images: properties["modalities"]["vision"].as_bool(),
        video: properties["modalities"]["video"].as_bool(),
        // It offers tools to a template without them in a form of its own, so that is no reason to hold them back.
        tools: properties["chat_template_caps"]["supports_tools"].as_bool().filter(|&supports| supports),
        ..Abilities::default()
    })
}

/// As a router, llama.cpp serves several models, and describes only the one that it is asked about.
async fn properties_behind_router(client: &Client) -> Option<Value> {
    let (http, request) = client.request("/props", None, Purpose::Probe).build_split();
    let mut request = request.ok()?;
    request.url_mut().query_pairs_mut().append_pair("model", &client.endpoint.model);
    fetch(reqwest::RequestBuilder::from_parts(http, request), LOADING_PATIENCE).await
}

async fn gemini(client: &Client) -> Option<Abilities> {
    let request = client.request(&format!("/v1beta/models/{}", client.endpoint.model), None, Purpose::Probe);
    // The native API takes a bearer token for OAuth, and refuses a key there.
    let model =
        fetch(request.header("authorization", "").header("x-goog-api-key", client.key()?), PATIENCE).await?;
    Some(Abilities {
        window: tokens(&model["inputTokenLimit"]),
        max_output: tokens(&model["outputTokenLimit"]),
        thinks: model["thinking"].as_bool(),
        ..Abilities::default()
    })
}

async fn is_ollama(client: &Client) -> bool {
    ask(client, "/api/version", None).await.is_some_and(|answer| answer["version"].is_string())
}

async fn ollama(client: &Client) -> Option<Abilities> {
    let model = &client.endpoint.model;
    let is_native = client.endpoint.api == Api::Ollama;
    let shown = ask(client, "/api/show", Some(json!({"model": model}))).await?;
    let about = &shown["model_info"];
    let family = text(&about["general.architecture"]);
    let served = async || {
        let load =
            client.request("/api/generate", Some(json!({"model": model, "stream": false})), Purpose::Probe);
        fetch(load, LOADING_PATIENCE).await?;
        let loaded = ask(client, "/api/ps", None).await?;
        let entry = items(&loaded["models"]).iter().find(|entry| is_named(text(&entry["name"]), model))?;
        tokens(&entry["context_length"])
    };
    Some(Abilities {
        dialect: Some(Dialect::Ollama),
        window: if is_native { tokens(&about[format!("{family}.context_length")]) } else { served().await },
        tools: has(&shown["capabilities"], "tools"),
        images: has(&shown["capabilities"], "vision"),
        thinks: has(&shown["capabilities"], "thinking"),
        // This is the one family that takes a level, and not a yes or no.
        efforts: if family == "gptoss" {
            vec![Effort::Low, Effort::Medium, Effort::High]
        } else {
            Vec::new()
        },
        ..Abilities::default()
    })
}
