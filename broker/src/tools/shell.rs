//! The `shell` tool runs one command under the session's holder.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use snaga_shared::ToolStatus;

use super::action::{Action, FutureOutput};
use super::output::OutputBody;
use super::{CallContext, Effect, ToolOutput, Workspace, sandbox_hint};
use crate::exec::{Exit, Finished, Launch, ShellCommand};

const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const WORDS_TRIED_AS_PATHS: usize = 64;

/// Run a bash command in the working folder, with no terminal or input. Each call is a new shell. Start a
/// server with `&` and its output in a file, or in a terminal.
#[derive(Deserialize, JsonSchema)]
pub struct Shell {
    command: String,
    /// seconds
    #[schemars(with = "Option<u64>")]
    timeout: Option<f64>,
    /// ask to leave the sandbox
    unconfined: Option<bool>,
}

impl Shell {
    fn is_unconfined(&self) -> bool {
        self.unconfined == Some(true)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        let words = self.command.split(|c: char| c.is_whitespace() || ";&|<>()'\"=".contains(c));
        words.filter(|word| !word.is_empty()).take(WORDS_TRIED_AS_PATHS)
    }

    fn report(&self, finished: Finished, context: &CallContext) -> ToolOutput {
        let spool = finished.output.clone();
        let mut output = describe(finished);
        if self.is_unconfined() {
            return output;
        }
        let printed = spool.as_deref().map(sandbox_hint::last_lines).unwrap_or_default();
        let has_failed = output.status == ToolStatus::Error;
        if let Some(footer) = &mut output.footer
            && let Some(hint) = sandbox_hint::explain(self.words(), &printed, has_failed, context)
        {
            *footer += &format!("; {hint}");
        }
        output
    }
}

impl Action for Shell {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Command { unconfined: self.is_unconfined() }
    }

    fn touches(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let paths = self.words().map(|word| workspace.folder.join(word));
        // Most words name nothing, which one call finds out where resolving takes one for each folder.
        paths.filter(|path| path.exists()).filter_map(|path| path.canonicalize().ok()).collect()
    }

    fn prepare(&self, context: &CallContext) -> Result<()> {
        context.holder.issue_ticket(context.call)
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let asked = self.timeout.filter(|&seconds| seconds > 0.0).map(|seconds| {
                Duration::try_from_secs_f64(seconds)
                    .map_or(LONGEST_TIMEOUT, |asked| asked.min(LONGEST_TIMEOUT))
            });
            let command = ShellCommand {
                call: context.call,
                launch: launch(&self.command, self.is_unconfined(), &context)?.unattended(),
                timeout: asked.unwrap_or(context.settings.shell_timeout.0),
            };
            let finished = context.holder.run(command, &context.stop, &*context.on_output).await?;
            Ok(self.report(finished, &context))
        })
    }

    fn recover(self: Arc<Self>, context: CallContext) -> FutureOutput {
        // A ticket that is still there proves that the command never began.
        if context.holder.has_ticket(context.call) && !context.stop.is_cancelled() {
            return self.run(context);
        }
        Box::pin(async move {
            Ok(self.report(
                context.holder.follow(context.call, &context.stop, &*context.on_output).await?,
                &context,
            ))
        })
    }
}

pub fn launch(script: &str, unconfined: bool, context: &CallContext) -> Result<Launch> {
    let CallContext { workspace, state, environment, settings, .. } = context;
    let launch = Launch::new(script, &workspace.folder, &state.name, environment, settings)?;
    Ok(if unconfined { launch } else { launch.within(&workspace.fence) })
}

fn describe(Finished { exit, output }: Finished) -> ToolOutput {
    let ended = |status| ToolOutput { footer: Some(exit.to_string()), ..ToolOutput::new(status, "") };
    let described = match exit {
        Exit::Code(0) => ended(ToolStatus::Ok),
        Exit::Stopped => ended(ToolStatus::Interrupted),
        Exit::Unknown => ToolOutput { lost_its_holder: true, ..ToolOutput::unknown() },
        _ => ended(ToolStatus::Error),
    };
    match output {
        Some(path) => ToolOutput { body: OutputBody::Spooled(path), ..described },
        None => described,
    }
}
