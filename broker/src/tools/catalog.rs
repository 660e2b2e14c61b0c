//! Which tools there are, and which of them a session is offered.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::IntoEnumIterator;

use super::action::Action;
use super::reader::PlannedRead;
use super::rewrite::PlannedWrite;
use super::schema::ArgumentSchema;
use super::{
    CallContext, Workspace, agents, apply_patch, ask_user, edit_file, find_files, gate, grep, job, mcp,
    memory, read_file, read_tool_result, search_code, search_history, shell, skill, sleep, synonyms,
    terminal, todo, web_fetch, write_file,
};
use crate::model::ToolSpec;
use crate::record::{Origin, ToolCall, ToolName};
use crate::settings::Settings;
use crate::state::{CallStage, State};
use crate::text;

fn is_offered(name: ToolName, settings: &Settings, state: &State) -> bool {
    match name {
        ToolName::Shell
        | ToolName::ReadFile
        | ToolName::WriteFile
        | ToolName::EditFile
        | ToolName::Job
        | ToolName::ReadToolResult => true,
        ToolName::Grep
        | ToolName::FindFiles
        | ToolName::SearchCode
        | ToolName::SearchHistory
        | ToolName::WebFetch
        | ToolName::Remember
        | ToolName::Recall
        | ToolName::Forget
        | ToolName::Skill
        | ToolName::Terminal
        | ToolName::Sleep
        | ToolName::Todo
        | ToolName::AskUser => !settings.fast,
        ToolName::ApplyPatch => settings.endpoint().is_ok_and(|endpoint| apply_patch::suits(&endpoint.model)),
        ToolName::Mcp => settings.uses_mcp(),
        ToolName::StartAgent | ToolName::MessageAgent | ToolName::LandAgent => state.work.is_multi,
        // Only a workflow calls it.
        ToolName::Gate => false,
    }
}

/// The schemas are derived once for the life of the broker.
static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| ToolName::iter().map(Tool::named).collect());

type ParseArguments = dyn Fn(Value, &Workspace) -> serde_json::Result<Arc<dyn Action>> + Send + Sync;

pub struct Tool {
    pub name: ToolName,
    schema: ArgumentSchema,
    parse: Box<ParseArguments>,
}

impl Tool {
    fn named(name: ToolName) -> Self {
        match name {
            ToolName::Shell => Self::plain::<shell::Shell>(name),
            ToolName::ReadFile => Self::new(name, PlannedRead::<read_file::ReadFile>::new),
            ToolName::WriteFile => Self::new(name, PlannedWrite::<write_file::WriteFile>::new),
            ToolName::EditFile => Self::new(name, PlannedWrite::<edit_file::EditFile>::new),
            ToolName::ApplyPatch => Self::new(name, apply_patch::PlannedPatch::new),
            ToolName::Job => Self::plain::<job::UseJob>(name),
            ToolName::ReadToolResult => Self::plain::<read_tool_result::ReadToolResult>(name),
            ToolName::Grep => Self::new(name, PlannedRead::<grep::Grep>::new),
            ToolName::FindFiles => Self::new(name, PlannedRead::<find_files::FindFiles>::new),
            ToolName::SearchCode => Self::plain::<search_code::SearchCode>(name),
            ToolName::SearchHistory => Self::plain::<search_history::SearchHistory>(name),
            ToolName::WebFetch => Self::plain::<web_fetch::WebFetch>(name),
            ToolName::Remember => Self::plain::<memory::Remember>(name),
            ToolName::Recall => Self::plain::<memory::Recall>(name),
            ToolName::Forget => Self::plain::<memory::Forget>(name),
            ToolName::Skill => Self::plain::<skill::LoadSkill>(name),
            ToolName::Terminal => Self::plain::<terminal::UseTerminal>(name),
            ToolName::Sleep => Self::plain::<sleep::SleepUntil>(name),
            ToolName::Todo => Self::plain::<todo::ReplaceTodos>(name),
            ToolName::AskUser => Self::plain::<ask_user::AskUser>(name),
            ToolName::Mcp => Self::plain::<mcp::UseMcp>(name),
            ToolName::StartAgent => Self::new(name, |it: agents::StartAgent, _| it.into_order()),
            ToolName::MessageAgent => Self::new(name, |it: agents::MessageAgent, _| it.into_order()),
            ToolName::LandAgent => Self::new(name, |it: agents::LandAgent, _| it.into_order()),
            ToolName::Gate => Self::plain::<gate::PassGate>(name),
        }
    }

    /// Defines a tool whose arguments need no work before they run.
    fn plain<Arguments: Action + DeserializeOwned + JsonSchema>(name: ToolName) -> Self {
        Self::new(name, |arguments: Arguments, _| arguments)
    }

    fn new<Arguments: DeserializeOwned + JsonSchema + 'static, A: Action>(
        name: ToolName,
        into_action: fn(Arguments, &Workspace) -> A,
    ) -> Self {
        Self {
            name,
            schema: ArgumentSchema::of::<Arguments>(),
            parse: Box::new(move |arguments, workspace| {
                let arguments = serde_json::from_value(arguments)?;
                Ok(Arc::new(into_action(arguments, workspace)))
            }),
        }
    }

    /// Finds the tool that `call` names, if whoever made the call may use it.
    pub fn for_call(call: &ToolCall, settings: &Settings, state: &State) -> Result<&'static Self> {
        let is_allowed = |name: ToolName| {
            // A role limits the model, and neither a person's command nor a check.
            let fits_the_role = call.origin != Origin::Model || state.work.may_use(name);
            (is_offered(name, settings, state) && fits_the_role)
                || (name == ToolName::Gate && call.origin == Origin::Check)
        };
        let name = call.name.parse().ok().filter(|name| is_allowed(*name));
        TOOLS.iter().find(|tool| Some(tool.name) == name).with_context(|| {
            let names: Vec<_> = offered(settings, state).map(|tool| tool.name.as_str()).collect();
            let wrong = text::preview(&call.name, 80);
            format!("There is no tool named `{wrong}`. The tools are: {}.", names.join(", "))
        })
    }

    /// Parses a call's arguments, and resolves the path among them.
    pub fn understand(&self, call: &ToolCall, context: &CallContext) -> Result<Arc<dyn Action>> {
        self.parse_arguments(call, context).map_err(|error| {
            let cause = text::preview(&error.to_string(), 300);
            let signature = format!("{}({})", self.name, self.schema.signature());
            anyhow!("The arguments are not valid: {cause}. Call {signature} again with a JSON object.")
        })
    }

    fn parse_arguments(&self, call: &ToolCall, context: &CallContext) -> Result<Arc<dyn Action>> {
        let written = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
        let mut arguments = serde_json::from_str(written)?;
        synonyms::translate(self.name, &mut arguments)?;

        // To drop an argument would be to do something else than was asked. But a call that has started is
        // past refusing, and its outcome must be found.
        let open = context.state.open_call(context.call);
        if call.origin == Origin::Model && open.is_none_or(|open| !matches!(open.stage, CallStage::Started)) {
            let unknown = arguments.keys().filter(|name| !self.schema.accepts(name));
            let unknown: Vec<_> = unknown.map(|name| format!("`{name}`")).collect();
            ensure!(
                unknown.is_empty(),
                "nothing was done, because it has no argument {}",
                unknown.join(" or ")
            );
        }
        Ok((self.parse)(self.schema.unquote(arguments), &context.workspace)?)
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.name.to_string(),
            description: self.schema.description.clone(),
            parameters: self.schema.parameters.clone(),
        }
    }
}

fn offered(settings: &Settings, state: &State) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(|tool| is_offered(tool.name, settings, state) && state.work.may_use(tool.name))
}

/// Returns what the model is told of its tools.
pub fn specs(settings: &Settings, state: &State) -> Vec<ToolSpec> {
    offered(settings, state).map(Tool::spec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A reference or a union would be trimmed to nothing, and some providers refuse an argument without a type.
    #[test]
    fn every_tool_is_described_and_every_argument_has_one_type() {
        for tool in TOOLS.iter() {
            let spec = tool.spec();
            assert!(spec.description.ends_with('.') && !spec.description.contains('\n'), "{}", spec.name);
            for (argument, schema) in spec.parameters["properties"].as_object().unwrap() {
                assert!(schema["type"].is_string(), "{argument} of {}: {schema}", spec.name);
            }
        }
    }
}
