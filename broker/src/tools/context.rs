//! What a call is given to work with.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use snaga_shared::{Seq, SessionId, Timestamp};
use tokio_util::sync::CancellationToken;

use super::Workspace;
use crate::exec::{Holder, HostPolicy};
use crate::knowledge::roles::Roles;
use crate::knowledge::skills::Skills;
use crate::record::Record;
use crate::secrets::Mask;
use crate::services::Services;
use crate::settings::{Destination, Environment, Settings};
use crate::state::State;

/// A call works with these and nothing else.
#[derive(Clone)]
pub struct CallContext {
    pub call: Seq,
    pub session: SessionId,
    /// This is the session's state as the call began.
    pub state: Arc<State>,
    /// A guest can read what comes of the call, if only in a report to the lead.
    pub is_shared: bool,
    pub workspace: Workspace,
    pub settings: Arc<Settings>,
    pub environment: Arc<Environment>,
    /// These were known as the call began.
    pub known_secrets: Arc<Mask>,
    /// The model gets this many bytes of a result at once.
    pub result_limit: usize,
    pub services: Arc<Services>,
    pub skills: Arc<Skills>,
    pub roles: Arc<Roles>,
    pub holder: Holder,
    pub delegate: Delegate,
    pub admit_host: AdmitHost,
    pub sleep: Sleep,
    pub stop: CancellationToken,
    pub on_output: Arc<dyn Fn(&str) + Send + Sync>,
}

/// An order is what a lead asks its session to do about a sub-agent.
#[derive(Clone)]
pub enum AgentOrder {
    Start { role: String, brief: String, worktree: bool },
    Message { name: String, text: String },
    Land { name: String },
}

/// The session carries out an order through this. It returns the records to log and the text for the model.
pub type Delegate = Arc<
    dyn Fn(Seq, AgentOrder, CancellationToken) -> BoxFuture<'static, Result<(Vec<Record>, String)>>
        + Send
        + Sync,
>;

/// This returns the policy that allows a destination, after asking a person if need be, or `None` if the
/// turn is stopped. A [`crate::exec::Refusal`] is the error.
pub type AdmitHost = Arc<dyn Fn(Destination) -> BoxFuture<'static, Result<Option<HostPolicy>>> + Send + Sync>;

/// This waits until a time, unless the turn has something else to see to first.
pub type Sleep = Arc<dyn Fn(Timestamp) -> BoxFuture<'static, Waking> + Send + Sync>;

#[derive(Clone, Copy)]
pub enum Waking {
    OnTime,
    /// A message or a chore has come in.
    Disturbed,
    /// The session has used up `limits.time`.
    AtLimit,
}
