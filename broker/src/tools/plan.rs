//! Turns a call as the model wrote it into one that can be judged and then run.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::act::Act;
use super::action::{Action, FutureOutput};
use super::catalog::Tool;
use super::ruling::{Rulebook, Ruling};
use super::{CallContext, Effect, secrecy};
use crate::record::ToolCall;
use crate::record::ToolName;

/// A call whose arguments are understood and whose path is resolved. It runs on the path in its
/// `effect` and follows no link, so what was judged is what runs.
#[derive(Clone)]
pub struct PlannedCall {
    pub tool: ToolName,
    pub effect: Effect,
    pub ruling: Ruling,
    /// An approval shows this.
    pub subject: String,
    /// The guides of these files and folders apply once the call has run.
    pub touches: Vec<PathBuf>,
    action: Arc<dyn Action>,
    context: CallContext,
}

/// Looks at the file system, so it may block. An error tells the model how to mend the call.
pub fn plan(call: &ToolCall, context: &CallContext) -> Result<PlannedCall> {
    let tool = Tool::for_call(call, &context.settings, &context.state)?;
    let action = tool.understand(call, context)?;
    ensure_within_role(&*action, tool.name, context)?;
    let effect = action.effect(context);
    let subject = match &effect {
        // A person must see where the path really leads, which a link may hide.
        Effect::Read(path) | Effect::Write(path) => context.workspace.show(path),
        Effect::Patch(paths) => {
            paths.iter().map(|path| context.workspace.show(path)).collect::<Vec<_>>().join(", ")
        }
        _ => action.subject().unwrap_or_else(|| call.subject()),
    };
    let touches = match &effect {
        Effect::Read(path) | Effect::Write(path) => vec![path.clone()],
        Effect::Patch(paths) => paths.clone(),
        _ => action.touches(&context.workspace),
    };
    touches.iter().for_each(|path| context.workspace.secrets.look_at(path));
    secrecy::ensure_no_label(call, &effect, context)?;
    // This leaves `permission::decide` nothing to look up.
    let fence = &context.workspace.fence;
    match &effect {
        Effect::Read(path) => fence.prepare_for_read(path),
        Effect::Write(_) | Effect::Patch(_) => fence.prepare_for_write(),
        Effect::Command { .. } => fence.prepare_for_command(),
        _ => {}
    }
    let ruling = if context.settings.rules.is_empty() {
        Ruling::Silent
    } else {
        let rulebook = Rulebook { effect: &effect, context };
        rulebook.rule_on(&action.acts(context)).max(rulebook.rule_on_tool(call))
    };
    Ok(PlannedCall { tool: tool.name, effect, ruling, subject, touches, action, context: context.clone() })
}

/// One tool serves all MCP servers, and a role may have only some of theirs.
fn ensure_within_role(action: &dyn Action, tool: ToolName, context: &CallContext) -> Result<()> {
    if tool == ToolName::Mcp
        && let [Act::Mcp { server, tool }] = action.acts(context).as_slice()
    {
        ensure!(
            context.state.work.may_call(server, tool),
            "Your role does not have the tool {tool} of {server}."
        );
    }
    Ok(())
}

impl PlannedCall {
    /// Returns what the call would change, for the person who is asked. It may block.
    pub fn diff(&self) -> Result<Option<String>> {
        self.action.diff(&self.context)
    }

    /// Returns the answers that a question offers.
    pub fn options(&self) -> Vec<String> {
        self.action.options()
    }

    /// Returns the rules that "always" would add, if rules can describe the call. It may block.
    pub fn suggested_rules(&self) -> Option<Vec<String>> {
        Rulebook { effect: &self.effect, context: &self.context }.suggest(&self.action.acts(&self.context))
    }

    /// Returns the commands that the call starts or types. It may block.
    pub fn command_lines(&self) -> Vec<String> {
        let text_of = |act| if let Act::Run(line) = act { Some(line.text) } else { None };
        self.action.acts(&self.context).into_iter().filter_map(text_of).collect()
    }

    /// Must be called before the call is recorded as started.
    pub fn prepare(&self) -> Result<()> {
        self.action.prepare(&self.context)
    }

    pub fn run(&self) -> FutureOutput {
        self.action.clone().run(self.context.clone())
    }

    /// Finds out what became of a call that an earlier broker started.
    pub fn recover(&self) -> FutureOutput {
        self.action.clone().recover(self.context.clone())
    }
}
