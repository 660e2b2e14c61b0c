//! The agent's tools, one to a file. An error from a tool is a message for the model, so it says
//! what to do instead.

mod agents;
mod ask_user;
mod blocked;
mod change;
mod edit_file;
mod effect;
mod find_files;
mod gate;
mod grep;
mod mcp;
mod memory;
mod output;
pub mod permission;
mod plan;
mod read_file;
mod read_tool_result;
mod reader;
mod search_code;
mod search_history;
mod shell;
mod skill;
mod terminal;
mod todo;
mod workspace;
mod write_file;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use snaga_shared::{Seq, SessionId};
use tokio_util::sync::CancellationToken;

pub use agents::{Delegate, Order};
pub use effect::Effect;
pub use output::Output;
pub use plan::{PlannedCall, plan};
pub use read_tool_result::read_stored;
pub use search_code::passages;
pub use workspace::Workspace;

use crate::exec::Holder;
use crate::knowledge::skills::Skills;
use crate::model::ToolSpec;
use crate::record::{Origin, ToolCall};
use crate::services::Services;
use crate::settings::{Environment, Settings};
use crate::state::State;
use crate::text;

/// All that `--fast` offers.
const BASIC: [Tool; 5] =
    [shell::TOOL, read_file::TOOL, write_file::TOOL, edit_file::TOOL, read_tool_result::TOOL];

const FURTHER: &[Tool] = &[
    grep::TOOL,
    find_files::TOOL,
    search_code::TOOL,
    search_history::TOOL,
    memory::REMEMBER,
    memory::RECALL,
    memory::FORGET,
    skill::TOOL,
    terminal::TOOL,
    todo::TOOL,
    ask_user::TOOL,
];

/// A stored call keeps its name as text, since a model can send any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ToolName {
    Shell,
    ReadFile,
    WriteFile,
    EditFile,
    ReadToolResult,
    Grep,
    FindFiles,
    SearchCode,
    SearchHistory,
    Remember,
    Recall,
    Forget,
    Skill,
    Terminal,
    Todo,
    AskUser,
    Mcp,
    StartAgent,
    MessageAgent,
    Gate,
}

impl ToolName {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

struct Tool {
    name: ToolName,
    description: &'static str,
    required: &'static [Parameter],
    optional: &'static [Parameter],
    parse: fn(Value, &CallContext) -> serde_json::Result<Arc<dyn Action>>,
}

/// Name, JSON type, and a description where the name does not say it all.
type Parameter = (&'static str, &'static str, &'static str);

fn parse<A: Action + DeserializeOwned + 'static>(
    arguments: Value,
    _: &CallContext,
) -> serde_json::Result<Arc<dyn Action>> {
    Ok(Arc::new(serde_json::from_value::<A>(arguments)?))
}

/// A call whose arguments are understood.
trait Action: Send + Sync {
    fn effect(&self, context: &CallContext) -> Effect;

    /// What an approval shows and a saved rule matches, where that is not the call's main argument.
    fn subject(&self) -> Option<String> {
        None
    }

    /// Returns the files and folders that the call concerns, apart from the one in its effect.
    fn touches(&self, _workspace: &Workspace) -> Vec<PathBuf> {
        Vec::new()
    }

    /// What it would change, for the person who is asked. It may block.
    fn diff(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Runs before the call is recorded as started.
    fn prepare(&self, _context: &CallContext) -> Result<()> {
        Ok(())
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>>;

    /// Finds out what became of a call that an earlier broker started.
    fn recover(self: Arc<Self>, _context: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async { Ok(Output::unknown()) })
    }
}

/// What one call has to work with.
#[derive(Clone)]
pub struct CallContext {
    pub call: Seq,
    pub session: SessionId,
    /// As the call began.
    pub state: Arc<State>,
    pub workspace: Workspace,
    pub settings: Arc<Settings>,
    pub environment: Arc<Environment>,
    /// Bytes of a result that the model gets at once.
    pub result_limit: usize,
    pub services: Arc<Services>,
    pub skills: Arc<Skills>,
    pub holder: Holder,
    pub delegate: Delegate,
    pub stop: CancellationToken,
    pub on_output: Arc<dyn Fn(&str) + Send + Sync>,
}

/// Runs file work off the threads that serve sessions.
fn blocking(work: impl FnOnce() -> Result<Output> + Send + 'static) -> BoxFuture<'static, Result<Output>> {
    Box::pin(async { tokio::task::spawn_blocking(work).await? })
}

fn offered(settings: &Settings, state: &State) -> impl Iterator<Item = &'static Tool> {
    let groups: [(bool, &'static [Tool]); 4] = [
        (true, &BASIC),
        (!settings.fast, FURTHER),
        (settings.uses_mcp(), &[mcp::TOOL]),
        (state.work.is_multi, &[agents::START, agents::MESSAGE]),
    ];
    groups.into_iter().filter(|(is_offered, _)| *is_offered).flat_map(|(_, tools)| tools)
}

pub fn specs(settings: &Settings, state: &State) -> Vec<ToolSpec> {
    offered(settings, state).map(Tool::spec).collect()
}

fn find_tool(call: &ToolCall, context: &CallContext) -> Result<&'static Tool> {
    let offered = || offered(&context.settings, &context.state);
    let gate = (call.origin == Origin::Check).then_some(&gate::TOOL);
    let name = call.name.parse::<ToolName>().ok();
    offered().chain(gate).find(|tool| Some(tool.name) == name).with_context(|| {
        let names = offered().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(", ");
        format!("There is no tool named `{}`. The tools are: {names}.", text::preview(&call.name, 80))
    })
}

impl Tool {
    fn understand(&self, arguments: &str, context: &CallContext) -> Result<Arc<dyn Action>> {
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let object = serde_json::from_str(arguments).map(|object| self.unquote(object));
        object.and_then(|object| (self.parse)(object, context)).map_err(|error| {
            let cause = text::preview(&error.to_string(), 300);
            anyhow!(
                "The arguments are not valid: {cause}. Call {} again with a JSON object.",
                self.signature()
            )
        })
    }

    fn spec(&self) -> ToolSpec {
        let property = |&(name, kind, about): &Parameter| {
            let schema = if about.is_empty() {
                json!({"type": kind})
            } else {
                json!({"type": kind, "description": about})
            };
            (name.to_owned(), schema)
        };
        let properties: serde_json::Map<_, _> =
            self.required.iter().chain(self.optional).map(property).collect();
        let required: Vec<_> = self.required.iter().map(|(name, ..)| name).collect();
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        ToolSpec { name: self.name.to_string(), description: self.description.into(), parameters }
    }

    /// Small models put numbers and booleans in quotes.
    fn unquote(&self, mut arguments: serde_json::Map<String, Value>) -> Value {
        for (name, ..) in self.required.iter().chain(self.optional).filter(|(_, kind, _)| *kind != "string") {
            if let Some(plain) = arguments.get(*name).and_then(|value| value.as_str()?.parse().ok()) {
                arguments[*name] = plain;
            }
        }
        arguments.into()
    }

    fn signature(&self) -> String {
        let required = self.required.iter().map(|(name, kind, _)| format!("{name}: {kind}"));
        let optional = self.optional.iter().map(|(name, kind, _)| format!("{name}?: {kind}"));
        format!("{}({})", self.name, required.chain(optional).collect::<Vec<_>>().join(", "))
    }
}
