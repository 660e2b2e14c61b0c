//! What every tool implements.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;

use super::act::Act;
use super::{CallContext, Effect, ToolOutput, Workspace};

pub type FutureOutput = BoxFuture<'static, Result<ToolOutput>>;

/// An action is a call whose arguments are understood. See [`super::PlannedCall`] for its methods.
pub trait Action: Send + Sync + 'static {
    fn effect(&self, context: &CallContext) -> Effect;

    /// Returns what the call does, for the rules to judge. It may block.
    fn acts(&self, context: &CallContext) -> Vec<Act> {
        Act::all_of(&self.effect(context))
    }

    /// Returns the subject of an approval, where that is not the call's main argument.
    fn subject(&self) -> Option<String> {
        None
    }

    /// Returns the answers that a question offers.
    fn options(&self) -> Vec<String> {
        Vec::new()
    }

    /// Returns the files and folders that the call concerns, where its effect names none.
    fn touches(&self, _workspace: &Workspace) -> Vec<PathBuf> {
        Vec::new()
    }

    fn diff(&self, _context: &CallContext) -> Result<Option<String>> {
        Ok(None)
    }

    fn prepare(&self, _context: &CallContext) -> Result<()> {
        Ok(())
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput;

    fn recover(self: Arc<Self>, _context: CallContext) -> FutureOutput {
        Box::pin(async { Ok(ToolOutput::unknown()) })
    }
}

/// Runs file work off the threads that serve sessions.
pub fn blocking(work: impl FnOnce() -> Result<ToolOutput> + Send + 'static) -> FutureOutput {
    Box::pin(async { tokio::task::spawn_blocking(work).await? })
}

/// Lets work that runs off those threads wait for the store.
pub fn wait_for<T>(answer: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(answer)
}
