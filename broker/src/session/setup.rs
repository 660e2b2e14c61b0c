//! A session's environment and the settings that follow from it.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{FailureCode, Role};
use tokio::sync::watch;

use super::journal::Setup;
use super::{Caller, Services, Session};
use crate::context::Budget;
use crate::knowledge::project;
use crate::settings::{Api, Endpoint, Environment, Settings, Sources};

/// Shared with the registry, which keeps it while the session is out of memory. Empty after a restart.
pub type EnvironmentSlot = watch::Sender<Option<Arc<Environment>>>;

impl Services {
    /// Read anew each time, so that an edited file needs no restart.
    pub async fn settings(
        &self,
        workspace: &Path,
        environment: &Environment,
        overrides: &[String],
    ) -> Result<Settings> {
        let project_root = project::root(workspace);
        let project_trusted =
            project_root.join(".snaga").exists() && self.store.is_trusted(project_root).await?;
        let sources = Sources {
            config_folder: &self.paths.config,
            project_root,
            project_trusted,
            environment,
            overrides,
        };
        let mut settings =
            sources.load().map_err(|error| FailureCode::Invalid.because(format!("{error:#}")))?;
        let api = Endpoint::resolve(&settings, environment).map_or(Api::Chat, |endpoint| endpoint.api);
        settings.warnings.extend(Budget::new(&settings, api, None).warning(&settings));
        Ok(settings)
    }
}

impl Session {
    pub(super) fn environment(&self) -> Arc<Environment> {
        self.environment.borrow().clone().unwrap_or_default()
    }

    pub async fn settings(&self) -> Result<Arc<Settings>> {
        let (state, environment) = (self.state().await, self.environment());
        let settings = self.services.settings(&state.workspace, &environment, &state.overrides).await?;
        if let Ok(endpoint) = Endpoint::resolve(&settings, &environment) {
            let budget = state.budget(&settings, &endpoint);
            let setup = Some(Setup { model: endpoint.model, permission: settings.permission, budget });
            let mut locked = self.lock().await;
            if locked.setup != setup {
                locked.setup = setup;
                locked.announce();
            }
        }
        Ok(Arc::new(settings))
    }

    /// Replaces the environment with the caller's, unless no model can be reached with that.
    pub async fn refresh_environment(&self, caller: &Caller) -> Result<()> {
        let (state, environment) = (self.state().await, caller.environment.clone().unwrap_or_default());
        let settings = self.services.settings(&state.workspace, &environment, &state.overrides).await?;
        Endpoint::resolve(&settings, &environment)?;
        self.environment.send_replace(Some(environment));
        self.settings().await.map(drop)
    }

    /// After a restart, the first caller with a usable environment supplies it.
    pub(super) async fn ensure_environment(&self, caller: &Caller) -> Result<()> {
        let is_missing = self.environment.borrow().is_none();
        if is_missing && caller.role == Role::Drive { self.refresh_environment(caller).await } else { Ok(()) }
    }
}
