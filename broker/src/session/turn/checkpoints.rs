//! Snapshots the workspace around what the agent changes. A turn that only reads costs none.

use std::path::PathBuf;

use anyhow::Result;

use super::Turn;
use crate::checkpoints::is_ignored;
use crate::record::{Digest, Record};
use crate::tools::Effect;

/// Of all snapshots together. The oldest go first.
const STORE_BYTES: u64 = 2 << 30;

impl Turn<'_> {
    /// Before a call with this effect.
    pub async fn open_span(&self, effect: &Effect) -> Result<()> {
        let settings = &self.desk.settings;
        let workspace = &self.desk.workspace;
        if !effect.may_change_files()
            || !settings.checkpoints
            || settings.fast
            || workspace.fence.read_only().is_some()
        {
            return Ok(());
        }
        let ignored = match effect {
            Effect::Write(path) if is_ignored(&workspace.folder, path) => Some(workspace.show(path)),
            _ => None,
        };
        let mut also = match self.session.state().await.snapshot {
            Some((_, also)) if ignored.as_ref().is_none_or(|path| also.contains(path)) => return Ok(()),
            open => open.map(|(_, also)| also).unwrap_or_default(),
        };
        also.extend(ignored);
        self.close_span().await?;
        if let Some(before) = self.snapshot(&also).await? {
            self.session.commit(Record::Snapshot { before, also }).await?;
        }
        Ok(())
    }

    /// Also before a wait for a person, so that what they edit meanwhile is not taken for the agent's.
    pub async fn close_span(&self) -> Result<()> {
        let Some((before, also)) = self.session.state().await.snapshot else { return Ok(()) };
        let span = self.snapshot(&also).await?.filter(|after| *after != before).map(|after| (before, after));
        let workspace = self.desk.workspace.folder.display().to_string();
        self.session.commit(Record::Checkpoint { workspace, span }).await?;
        let pruned = self.session.services.blocking(|services| services.checkpoints.prune(STORE_BYTES)).await;
        pruned.unwrap_or_else(|error| log::warn!("cannot prune the checkpoints: {error:#}"));
        Ok(())
    }

    /// Work goes on without one, and people are told.
    pub async fn snapshot(&self, also: &[impl Into<PathBuf> + Clone]) -> Result<Option<Digest>> {
        let folder = self.desk.workspace.folder.clone();
        let also: Vec<PathBuf> = also.iter().cloned().map(Into::into).collect();
        // Not to be stopped: an interrupted turn is the likeliest to be undone.
        let taken = self
            .session
            .services
            .blocking(move |services| services.checkpoints.take(&folder, &also, &Default::default()));
        let text = match taken.await {
            Ok(snapshot) => return Ok(Some(snapshot)),
            Err(error) => format!("These changes cannot be undone: {error:#}."),
        };
        if !self.session.state().await.has_noticed(&text) {
            self.session.commit(Record::Notice { text }).await?;
        }
        Ok(None)
    }
}
