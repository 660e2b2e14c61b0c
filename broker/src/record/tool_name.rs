//! The names of the agent's tools.

use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// The model is offered the tools in this order. A stored call keeps its name as text, since a model can
/// send any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ToolName {
    Shell,
    ReadFile,
    WriteFile,
    EditFile,
    ApplyPatch,
    Job,
    ReadToolResult,
    Grep,
    FindFiles,
    SearchCode,
    SearchHistory,
    WebFetch,
    Remember,
    Recall,
    Forget,
    Skill,
    Terminal,
    Sleep,
    Todo,
    AskUser,
    Mcp,
    StartAgent,
    MessageAgent,
    LandAgent,
    Gate,
}

impl ToolName {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
