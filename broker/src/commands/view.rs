//! What a command can see.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use snaga_shared::paths::Paths;
use snaga_shared::{Author, SessionId};

use crate::settings::{Endpoint, Environment, Settings};
use crate::state::State;
use crate::tools::Workspace;

pub struct View {
    pub state: State,
    pub by: Author,
    pub paths: Paths,
    pub session: SessionId,
    pub environment: Arc<Environment>,
    /// Most commands work while a settings file is broken.
    pub settings: Result<Arc<Settings>>,
    /// The file that the command asked its sender for, once that has come.
    pub fetched: Option<PathBuf>,
}

impl View {
    pub(super) fn settings(&self) -> Result<&Settings> {
        self.settings.as_deref().map_err(|error| anyhow!("{error:#}"))
    }

    pub(super) fn endpoint(&self) -> Result<&Endpoint> {
        self.settings()?.endpoint()
    }

    pub(super) fn workspace(&self) -> Result<Workspace> {
        Ok(Workspace::new(
            &self.state.workspace,
            self.settings()?,
            &self.paths,
            self.session,
            &self.environment,
        ))
    }

    pub(super) fn fullness(&self) -> Result<String> {
        let budget = self.state.budget(self.settings()?).budget;
        Ok(format!("{}% full", self.state.meter.used().saturating_mul(100) / budget))
    }
}
