//! A session's environment and the settings that follow from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use snaga_shared::FailureCode;
use tokio::sync::watch;

use super::journal::{Commit, Setup};
use super::{Caller, Session};
use crate::context::Budget;
use crate::git::project;
use crate::record::Record;
use crate::services::Services;
use crate::settings::{Environment, Settings, Sources};
use crate::tools::Workspace;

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
        let project_trusted = self.store.is_trusted(&project::home(workspace)).await?;
        let sources = Sources {
            config_folder: &self.paths.config,
            project_root,
            project_trusted,
            environment,
            overrides,
        };
        let mut settings =
            sources.load().map_err(|error| FailureCode::Invalid.because(format!("{error:#}")))?;
        settings.main.iter_mut().chain(&mut settings.side).for_each(|endpoint| self.probes.recall(endpoint));
        settings.warnings.extend(Budget::new(&settings, None).warning(&settings));
        Ok(settings)
    }
}

impl Session {
    pub fn environment(&self) -> Arc<Environment> {
        self.environment.borrow().clone().unwrap_or_default()
    }

    pub(super) fn workspace(&self, settings: &Settings, folder: &Path) -> Workspace {
        Workspace::new(folder, settings, &self.services.paths, self.id, &self.environment())
    }

    pub async fn settings(&self) -> Result<Arc<Settings>> {
        let state = self.state().await;
        let environment = self.environment();
        let mut settings = self.services.settings(&state.workspace, &environment, &state.overrides).await?;
        let stage = state.work.run.as_ref().and_then(|run| run.stage()?.mode);
        settings.mode = settings.mode.min(stage.unwrap_or(settings.mode));
        if let Some((lead, _)) = &state.work.lead {
            let lead = self.other(*lead).await?;
            settings.keep_within(&*Box::pin(lead.settings()).await?);
        }
        let settings = Arc::new(settings);
        if let Ok(endpoint) = &settings.main {
            let setup = Setup {
                budget: state.budget(&settings),
                model: endpoint.model.clone(),
                settings: settings.clone(),
            };
            let mut locked = self.lock().await;
            let is_news = !locked.setup.as_ref().is_some_and(|old| old.looks_like(&setup));
            locked.setup = Some(setup);
            if is_news {
                locked.announce();
            }
        }
        Ok(settings)
    }

    /// Replaces the environment with the caller's, unless no model can be reached with that.
    pub async fn refresh_environment(&self, caller: &Caller) -> Result<()> {
        let state = self.state().await;
        let environment = caller.environment.clone().unwrap_or_default();
        let settings = self.services.settings(&state.workspace, &environment, &state.overrides).await?;
        settings.endpoint()?;
        self.environment.send_replace(Some(environment));
        self.settings().await.map(drop)
    }

    /// Rebinds the session to another folder, whose guides, memory and settings then apply.
    pub async fn move_to(&self, folder: PathBuf, key: Option<String>, caller: &Caller) -> Result<()> {
        let mut locked = self.lock().await;
        ensure!(
            locked.state.turn.is_none(),
            FailureCode::Conflict.because("the agent is working; interrupt it first")
        );
        self.services.settings(&folder, &self.environment(), &locked.state.overrides).await?;
        let workspace = folder.display().to_string();
        let moved = Record::Moved {
            workspace,
            project: project::home(&folder).display().to_string(),
            by: caller.author.clone(),
        };
        locked.commit(Commit { key, ..moved.into() }).await?;
        drop(locked);
        self.settings().await.map(drop)
    }

    /// After a restart, the owner's first client with a usable environment supplies it.
    pub async fn ensure_environment(&self, caller: &Caller) -> Result<()> {
        let is_there = self.environment.borrow().is_some();
        match &caller.environment {
            _ if is_there => Ok(()),
            Some(_) => self.refresh_environment(caller).await,
            None => Err(FailureCode::Conflict
                .because("the broker has restarted, and the owner must attach before this session can work")
                .into()),
        }
    }

    /// Before a message. The owner's is stored even without a model, and its turn says what is missing.
    pub(super) async fn prepare_for(&self, caller: &Caller) -> Result<()> {
        let prepared = self.ensure_environment(caller).await;
        if caller.guest.is_some() { prepared } else { Ok(()) }
    }
}
