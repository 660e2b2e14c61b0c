//! What the tools that read a file or a folder have in common.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Action, CallContext, Effect, Output, blocking};

/// The arguments of a tool that reads at one path.
pub trait Reader: DeserializeOwned + Send + Sync + 'static {
    /// Returns the path as the model wrote it.
    fn path(&self) -> &str;

    /// Reads at `real`, which is where the path led when the call was planned. It may block.
    fn read(&self, real: &Path, context: &CallContext) -> Result<Output>;
}

struct PlannedRead<R> {
    arguments: R,
    real: PathBuf,
}

pub fn parse<R: Reader>(arguments: Value, context: &CallContext) -> serde_json::Result<Arc<dyn Action>> {
    let arguments: R = serde_json::from_value(arguments)?;
    let real = context.workspace.resolve(arguments.path());
    Ok(Arc::new(PlannedRead { arguments, real }))
}

impl<R: Reader> Action for PlannedRead<R> {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Read(self.real.clone())
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        blocking(move || self.arguments.read(&self.real, &context))
    }
}
