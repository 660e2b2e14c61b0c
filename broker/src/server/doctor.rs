//! `snaga doctor`: tries what a session depends on, and says how to mend what fails.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use snaga_shared::{Check, VERSION};
use tokio::task::spawn_blocking;

use super::{mcp_checks, switching};
use crate::exec::{self, Diagnosis, Method};
use crate::git::search_path;
use crate::model::{Client, Encoded, Message, Purpose, Remedy, Request, Tab};
use crate::services::Services;
use crate::session::{Caller, load_settings};
use crate::settings::{Api, Dialect, Endpoint, Environment, Execution, ProjectFile, Settings, Warning};
use crate::store::Payer;
use crate::text::grouped;

/// A local model may have to be loaded first.
const ANSWER_PATIENCE: Duration = Duration::from_secs(120);

/// Below this, the prompt and the tools leave little room for work.
const WORKABLE_WINDOW: u64 = 8000;

fn sound(name: &str, found: impl Into<String>) -> Check {
    Check { name: name.into(), found: found.into(), fix: None }
}

fn fault(name: &str, found: impl std::fmt::Display, fix: &str) -> Check {
    Check { name: name.into(), found: format!("{found:#}"), fix: Some(fix.into()) }
}

pub async fn examine(services: &Arc<Services>, folder: &str, caller: &Caller) -> Result<Vec<Check>> {
    let folder = caller.real_folder(folder)?;
    let environment = caller.environment.clone().unwrap_or_default();
    let mut checks = vec![sound("broker", format!("snaga {VERSION}, as process {}", std::process::id()))];
    checks.push(database(services).await);
    let settings = load_settings(services, folder.clone(), environment.clone(), Vec::new()).await;
    let is_in_container = settings.as_ref().is_ok_and(|settings| settings.execution == Execution::Container);
    checks.extend(sandbox(spawn_blocking(exec::diagnose).await?, is_in_container));
    let settings = match settings {
        Ok(settings) => settings,
        Err(error) => {
            checks.push(fault("settings", error, "correct that line; docs/settings.md lists every key"));
            return Ok(checks);
        }
    };
    checks.extend(settings.warnings.iter().map(|warning| fault("settings", &warning.text, fix_for(warning))));
    if let Err(cause) = settings.check_cost_limit() {
        checks.push(fault("settings", cause, "see docs/costs.md"));
    } else if settings.warnings.is_empty() {
        checks.push(sound("settings", "all are understood"));
    }
    checks.extend(mcp_checks::examine(&settings, &folder, &environment).await?);
    let environment = search_path::guarded(&environment, &folder);
    checks.push(match &settings.main {
        Ok(endpoint) => model("model", endpoint, &settings, services, &environment).await,
        Err(cause) => fault("model", "none can be called", cause),
    });
    if let Some(endpoint) = &settings.side {
        checks.push(model("side model", endpoint, &settings, services, &environment).await);
    }
    if let Some(endpoint) = &settings.fallback {
        checks.push(model("fallback", endpoint, &settings, services, &environment).await);
    }
    let adopted = move |it: &Services| Ok(switching::examine(&it.paths, &folder, settings, environment));
    checks.extend(services.blocking(adopted).await?);
    Ok(checks)
}

fn fix_for(warning: &Warning) -> &'static str {
    if warning.needs_trust {
        "read the file, and then run `snaga trust`"
    } else if warning.file == Some(ProjectFile::Mcp) {
        "correct the file; docs/mcp.md shows its form"
    } else {
        "change or remove the setting"
    }
}

fn sandbox(diagnosis: Diagnosis, is_in_container: bool) -> Vec<Check> {
    let summary = match (diagnosis.fault, diagnosis.method) {
        _ if is_in_container => sound("sandbox", "the container is the sandbox, as the settings say"),
        (Some((cause, remedy)), _) => {
            fault("sandbox", format!("{cause}, so a command that may change files asks first"), &remedy)
        }
        (None, Some(Method::Seatbelt)) => sound("sandbox", "Seatbelt confines commands"),
        (None, _) => sound("sandbox", "namespaces confine commands"),
    };
    let only_reads = is_in_container || diagnosis.method == Some(Method::Landlock);
    let who = if only_reads { "in the read-only modes a command" } else { "a command" };
    let prevented = diagnosis.prevented.iter().map(|act| sound("sandbox", format!("{who} cannot {act}")));
    // These are no faults, since only another kernel would mend them.
    let possible = diagnosis.possible.iter().map(|act| sound("sandbox limit", format!("{who} can {act}")));
    [summary].into_iter().chain(prevented).chain(possible).collect()
}

async fn database(services: &Services) -> Check {
    let path = services.paths.database();
    match services.store.check().await {
        Err(error) => {
            fault("database", error, &format!("stop the broker, and copy a backup over {}", path.display()))
        }
        Ok(()) if !services.store.has_room() => {
            fault("database", "its disk is full", "make room; `snaga rm` deletes a session")
        }
        Ok(()) => sound("database", format!("{} is sound", path.display())),
    }
}

async fn model(
    name: &str,
    endpoint: &Endpoint,
    settings: &Settings,
    services: &Services,
    environment: &Environment,
) -> Check {
    let store = services.store.clone();
    let tab = Tab::new(move |booking| store.book(Payer::default(), booking));
    let mut client = match Client::new(endpoint.clone(), environment, tab).await {
        Ok(client) => client,
        Err(error) => return fault(name, error, "correct the model's key, proxy or certificate settings"),
    };
    services.probes.ask(&client).await;
    services.probes.recall(&mut client.endpoint);
    let endpoint = &client.endpoint;
    let greeting = Message::User("Say OK.".into());
    let window = endpoint.window(settings.window.map(|window| window.0));
    let request = Request {
        system: "Answer in one word.",
        tools: &[],
        messages: vec![&greeting],
        encoded: &Encoded::new(),
        purpose: Purpose::Probe,
        reasoning: None,
        window,
        max_output: Some(16),
        idle_timeout: ANSWER_PATIENCE,
    };
    let is_on_ollama = endpoint.dialect() == Some(Dialect::Ollama) && endpoint.api != Api::Ollama;
    match client.complete(&request, &mut |_, _| {}).await {
        Err(error) if error.remedy == Remedy::None => {
            fault(name, error, "check the key and the model's name; see docs/models.md")
        }
        Err(error) => fault(name, error, "check that the server runs, and its URL and proxy"),
        Ok(_) if endpoint.found.tools == Some(false) => {
            fault(name, endpoint.describe(window), "choose a model that can call tools")
        }
        Ok(_) if window < WORKABLE_WINDOW => {
            let fix = if is_on_ollama {
                "export SNAGA_API=ollama, which can set the window"
            } else {
                "serve it with a larger one"
            };
            fault(name, format!("its window has only {} tokens", grouped(window)), fix)
        }
        Ok(_) => sound(name, endpoint.describe(window)),
    }
}
