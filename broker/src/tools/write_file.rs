use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::change::{Change, current_bytes};
use super::{Action, Effect, Output, Tool, Workbench, Workspace, blocking, parse};

pub const TOOL: Tool = Tool {
    name: "write_file",
    description: "Create a file, or replace all of its text.",
    required: &[("path", "string", ""), ("content", "string", "")],
    optional: &[],
    parse: parse::<WriteFile>,
};

#[derive(Deserialize)]
struct WriteFile {
    path: String,
    content: String,
}

impl WriteFile {
    fn with_change<T>(&self, workspace: &Workspace, then: impl FnOnce(Change) -> Result<T>) -> Result<T> {
        let path = workspace.resolve(&self.path);
        let attempt = || {
            ensure!(
                !self.path.ends_with('/'),
                "that names a folder. Folders are created with the first file in them"
            );
            then(Change { old: current_bytes(&path)?, new: self.content.clone().into(), path })
        };
        attempt().with_context(|| format!("Cannot write {}", self.path))
    }
}

impl Action for WriteFile {
    fn effect(&self, Workbench { workspace, .. }: &Workbench) -> Effect {
        Effect::Write(workspace.resolve(&self.path))
    }

    fn diff(&self, workspace: &Workspace) -> Result<Option<String>> {
        self.with_change(workspace, |change| Ok(Some(change.diff())))
    }

    fn run(self: Arc<Self>, Workbench { workspace, .. }: Workbench) -> BoxFuture<'static, Result<Output>> {
        blocking(move || self.with_change(&workspace, |change| change.apply(&workspace)))
    }
}
