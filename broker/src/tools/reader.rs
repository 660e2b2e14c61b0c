//! What the tools that read a file or a folder have in common.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::action::{Action, FutureOutput, blocking};
use super::{CallContext, Effect, ToolOutput, Workspace};

/// The arguments of a tool that reads at one path implement this.
pub trait Reader: Send + Sync + 'static {
    /// Returns the path as the model wrote it.
    fn path(&self) -> &str;

    /// Reads at `real`, which is where the path led when the call was planned. It may block.
    fn read(&self, real: &Path, context: &CallContext) -> Result<ToolOutput>;
}

pub struct PlannedRead<R> {
    arguments: R,
    real: PathBuf,
}

impl<R: Reader> PlannedRead<R> {
    pub fn new(arguments: R, workspace: &Workspace) -> Self {
        Self { real: workspace.resolve(arguments.path()), arguments }
    }
}

impl<R: Reader> Action for PlannedRead<R> {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Read(self.real.clone())
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        blocking(move || self.arguments.read(&self.real, &context))
    }
}
