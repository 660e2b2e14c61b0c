//! Work that outlasts a reply: a goal, and a workflow.

use serde::{Deserialize, Serialize};

use crate::settings::Mode;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Goal {
    pub text: String,
    /// A command that must succeed.
    pub check: Option<String>,
    /// How many reviews it has had, and how many in a row saw no progress.
    pub rounds: u64,
    pub stalls: u64,
    pub verdict: String,
    pub is_paused: bool,
}

impl Goal {
    /// For people.
    pub fn standing(&self) -> String {
        if self.is_paused { "paused".into() } else { format!("round {}", self.rounds + 1) }
    }
}

/// A copy of the file as it was at the start, so that an edit cannot derail a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workflow {
    pub name: String,
    pub task: String,
    pub stages: Vec<WorkflowStage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkflowStage {
    pub name: String,
    pub instructions: String,
    pub mode: Option<Mode>,
    pub check: Option<String>,
    /// A person must let it pass.
    pub gate: bool,
    /// The index of the stage to go to if it fails.
    pub on_failure: usize,
}
