//! A session's environment and the settings that follow from it.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use snaga_shared::FailureCode;
use tokio::sync::watch;

use super::{Caller, Services, Session};
use crate::knowledge::project;
use crate::settings::{Endpoint, Environment, Settings, Sources};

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
        sources.load().map_err(|error| FailureCode::Invalid.because(format!("{error:#}")).into())
    }
}

impl Session {
    pub(super) fn environment(&self) -> Arc<Environment> {
        self.environment.borrow().clone().unwrap_or_default()
    }

    pub async fn settings(&self) -> Result<Arc<Settings>> {
        let (state, environment) = (self.state().await, self.environment());
        let settings = self.services.settings(&state.workspace, &environment, &state.overrides).await?;
        if let Ok(Endpoint { model, .. }) = Endpoint::resolve(&settings, &environment)
            && self.feed.0.borrow().info.model.as_ref() != Some(&model)
        {
            self.feed.edit_status(|info| info.model = Some(model));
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
        if is_missing { self.refresh_environment(caller).await } else { Ok(()) }
    }
}
