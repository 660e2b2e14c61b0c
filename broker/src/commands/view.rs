//! What a command can see.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use snaga_shared::{Author, Seq, SessionId};

use crate::knowledge::skills::Skills;
use crate::knowledge::turns::{PastTurn, turns};
use crate::record::{Entry, RecordKind};
use crate::services::Services;
use crate::settings::{Endpoint, Environment, Settings};
use crate::state::State;
use crate::tools::Workspace;

pub struct View {
    pub state: State,
    pub by: Author,
    pub services: Arc<Services>,
    pub session: SessionId,
    pub environment: Arc<Environment>,
    /// Most commands work while a settings file is broken.
    pub settings: Result<Arc<Settings>>,
    /// The file that the command asked its sender for, once that has come.
    pub fetched: Option<PathBuf>,
    /// Is told how many of how many files have been indexed.
    pub on_progress: Box<dyn Fn(usize, usize) + Send + Sync>,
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
            &self.services.paths,
            self.session,
            &self.environment,
        ))
    }

    /// A command runs on a thread of its own, so it can wait for the store.
    pub(super) fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::runtime::Handle::current().block_on(work)
    }

    pub(super) fn latest(&self, kinds: &[RecordKind], count: usize) -> Result<Vec<Entry>> {
        self.wait(self.services.store.latest(self.session, Seq(0)..Seq::END, kinds, count))
    }

    pub(super) fn turns(&self) -> Result<Vec<PastTurn>> {
        self.wait(turns(&self.services.store, self.session, |seq| self.state.is_undone(seq)))
    }

    pub(super) fn skills(&self) -> Result<Skills> {
        Ok(Skills::load(
            &self.services.paths.config,
            &self.state.workspace,
            self.settings()?,
            &self.environment,
        ))
    }

    /// Where a file that the user names is to be written. Nothing is ever replaced.
    pub(super) fn new_file(&self, name: &str) -> Result<PathBuf> {
        let path = self.workspace()?.expand(name.trim_matches(['"', '\'']));
        anyhow::ensure!(
            path.symlink_metadata().is_err(),
            super::invalid(format!("{} exists already", path.display()))
        );
        Ok(path)
    }

    pub(super) fn fullness(&self) -> Result<String> {
        let budget = self.state.budget(self.settings()?).budget;
        Ok(format!("{}% full", self.state.meter.used().saturating_mul(100) / budget))
    }
}
