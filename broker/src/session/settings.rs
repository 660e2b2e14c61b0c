//! Works out a session's settings from its files, its environment and its log.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use snaga_shared::FailureCode::{Conflict, Invalid};
use snaga_shared::Timestamp;
use tokio::runtime::Handle;

use super::Session;
use super::caller::Caller;
use crate::context::Budget;
use crate::git::project;
use crate::knowledge::trust;
use crate::rules::{RuleOrigin, Stance};
use crate::services::Services;
use crate::settings::{Endpoint, Environment, Mode, Settings, Sources};
use crate::state::State;

/// Reads the settings that hold in a folder. The files are read off the threads that serve sessions.
pub async fn load_settings(
    services: &Arc<Services>,
    workspace: PathBuf,
    environment: Arc<Environment>,
    overrides: Vec<String>,
) -> Result<Settings> {
    let load = move |services: &Services| {
        let project = project::main_root(&workspace);
        let sources = Sources {
            config_folder: &services.paths.config,
            data_folder: &services.paths.data,
            project_root: project::root(&workspace),
            main_root: &project,
            trust: &trust::of_workspace(&services.store, &workspace)?,
            environment: &environment,
            overrides: &overrides,
        };
        let mut settings = sources.load().map_err(|error| Invalid.because(format!("{error:#}")))?;
        Handle::current().block_on(services.store.add_saved_rules(&project, &mut settings))?;
        for endpoint in settings.main.iter_mut().chain(&mut settings.side).chain(&mut settings.fallback) {
            services.probes.recall(endpoint);
        }
        settings.warnings.extend(Budget::new(&settings, None).warning(&settings));
        Ok(settings)
    };
    services.blocking(load).await
}

/// Reads the settings of a session as they would be with `environment`.
pub(super) async fn load_for(
    session: &Session,
    state: &State,
    environment: Arc<Environment>,
) -> Result<Settings> {
    let project = state.root_above.as_ref().map_or_else(|| state.workspace.clone(), Into::into);
    let overrides = state.overrides_in_force();
    let mut settings = load_settings(&session.services, project, environment, overrides).await?;
    if let Some(model) = state.absent_model(Timestamp::now()) {
        settings.fall_back_from(model);
    }
    if session.environment.get().is_none() {
        settings.main = settings.main.and_then(|main| unless_diverted(main, state));
    }
    Ok(settings)
}

/// A stored login gives every shell a model. Once a restart has taken a session's own environment, that must
/// not move a conversation off its gateway or its local server.
fn unless_diverted(main: Endpoint, state: &State) -> Result<Endpoint, String> {
    match &state.epochs.basis {
        Some(last) if main.route.login_file.is_some() && last.host != main.host() => Err(format!(
            "this session was talking to {}, and this shell leads to {} by a stored login; use a shell that leads to \
             the first, or move the session with /env refresh",
            last.host,
            main.host()
        )),
        _ => Ok(main),
    }
}

pub(super) async fn resolve(session: &Session) -> Result<Arc<Settings>> {
    let state = session.state().await;
    let mut settings = load_for(session, &state, session.environment()).await?;
    if let Some(mode) = state.work.run.as_ref().and_then(|run| run.stage()?.mode) {
        settings.mode = settings.mode.min(mode);
    }
    if state.is_read_only() {
        settings.mode = Mode::Ask;
    }
    for rule in state.always_allowed.rules().iter().filter_map(|rule| rule.parse().ok()) {
        settings.rules.add(Stance::Allow, rule, RuleOrigin::Approval);
    }
    if state.work.lead().is_some() {
        let lead = session.lead.as_ref().context("the lead of this sub-agent is gone")?;
        settings.keep_within(&*Box::pin(resolve(lead)).await?);
        settings.hosts.0.extend(lead.state().await.hosts.entries(RuleOrigin::Lead));
    }
    session.secrets().look_at_settings(&settings);
    let settings = Arc::new(settings);
    let mut locked = session.journal.lock().await;
    // Whoever has changed them in the meantime reads them again, and must not be overwritten.
    if locked.state.overrides_in_force() == state.overrides_in_force()
        && locked.state.workspace == state.workspace
    {
        locked.adopt_settings(&settings);
    }
    Ok(settings)
}

pub(super) async fn ensure_environment(session: &Session, caller: &Caller) -> Result<()> {
    if session.environment.get().is_some() {
        return Ok(());
    }
    let environment = caller.environment.clone().ok_or_else(|| {
        Conflict.because("the broker has restarted, and the owner must attach before this session can work")
    })?;
    load_for(session, &*session.state().await, environment.clone()).await?.endpoint()?;
    session.environment.set_if_empty(environment);
    resolve(session).await?;
    Ok(())
}

/// Fails if the session could reach no model with this environment.
pub(super) async fn check_environment(session: &Session, environment: Arc<Environment>) -> Result<()> {
    let state = session.state().await;
    let workspace = state.workspace.clone();
    load_settings(&session.services, workspace, environment, state.overrides.clone()).await?.endpoint()?;
    Ok(())
}
