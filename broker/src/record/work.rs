//! Work that outlasts a reply: a goal, and a workflow.

use serde::{Deserialize, Serialize};
use serde_with::serde_as;

use super::borrowed::{StoredMode, is_default};
use crate::settings::Mode;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Goal {
    pub text: String,
    /// A command that must succeed.
    pub check: Option<String>,
    /// How many reviews the goal has had.
    pub rounds: u64,
    /// How many reviews in a row saw no progress.
    pub stalls: u64,
    pub verdict: String,
    pub is_paused: bool,
    /// Why a review has paused the goal. A goal that a person has paused needs nobody.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_person: Option<String>,
}

impl Goal {
    /// The news that a review has found a goal met begins so.
    pub const MET: &str = "The goal is met";

    /// Says in a word or two how far the goal has come.
    pub fn standing(&self) -> String {
        if self.is_paused { "paused".into() } else { format!("round {}", self.rounds + 1) }
    }
}

/// What the file of a role says of a sub-agent, as it was when that started. The default is no file at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RoleTerms {
    pub prompt: String,
    /// It is offered only the tools of these names.
    pub tools: Option<Vec<String>>,
    /// It may call only the MCP tools that one of these rules is about.
    pub mcp_rules: Option<Vec<String>>,
}

/// A workflow as its file was at the start, so that an edit cannot derail a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workflow {
    pub name: String,
    pub task: String,
    pub stages: Vec<WorkflowStage>,
}

#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkflowStage {
    pub name: String,
    pub instructions: String,
    #[serde_as(as = "Option<StoredMode>")]
    pub mode: Option<Mode>,
    pub check: Option<String>,
    /// A person must let the stage pass.
    pub gate: bool,
    /// The index of the stage to go to if it fails.
    pub on_failure: usize,
}
