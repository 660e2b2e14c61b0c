//! What every tool implements, and what it is given to work with.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use snaga_shared::{Seq, SessionId};
use tokio_util::sync::CancellationToken;

use super::agents::Delegate;
use super::{Effect, Output, Workspace};
use crate::exec::Holder;
use crate::knowledge::skills::Skills;
use crate::services::Services;
use crate::settings::{Environment, Settings};
use crate::state::State;

/// A call works with these and nothing else.
#[derive(Clone)]
pub struct CallContext {
    pub call: Seq,
    pub session: SessionId,
    /// This is the session's state as the call began.
    pub state: Arc<State>,
    pub workspace: Workspace,
    pub settings: Arc<Settings>,
    pub environment: Arc<Environment>,
    /// The model gets this many bytes of a result at once.
    pub result_limit: usize,
    pub services: Arc<Services>,
    pub skills: Arc<Skills>,
    pub holder: Holder,
    pub delegate: Delegate,
    pub stop: CancellationToken,
    pub on_output: Arc<dyn Fn(&str) + Send + Sync>,
}

pub type FutureOutput = BoxFuture<'static, Result<Output>>;

/// An action is a call whose arguments are understood. See [`super::PlannedCall`] for its methods.
pub trait Action: Send + Sync + 'static {
    fn effect(&self, context: &CallContext) -> Effect;

    /// Returns the subject of an approval, where that is not the call's main argument.
    fn subject(&self) -> Option<String> {
        None
    }

    /// Returns the files and folders that the call concerns, where its effect names none.
    fn touches(&self, _workspace: &Workspace) -> Vec<PathBuf> {
        Vec::new()
    }

    fn diff(&self) -> Result<Option<String>> {
        Ok(None)
    }

    fn prepare(&self, _context: &CallContext) -> Result<()> {
        Ok(())
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput;

    fn recover(self: Arc<Self>, _context: CallContext) -> FutureOutput {
        Box::pin(async { Ok(Output::unknown()) })
    }
}

/// Runs file work off the threads that serve sessions.
pub fn blocking(work: impl FnOnce() -> Result<Output> + Send + 'static) -> FutureOutput {
    Box::pin(async { tokio::task::spawn_blocking(work).await? })
}
