use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use snaga_shared::ToolStatus;

use super::output::Body;
use super::{Action, CallContext, Effect, Output, Parameter, Tool, ToolName, Workspace, blocked, parse};
use crate::exec::{Exit, Finished, Launch, ShellCommand};

pub const TOOL: Tool = Tool {
    name: ToolName::Shell,
    description: "Run a bash command in the working folder, with no terminal or input. Each call is a new shell. \
                  Start a server with `&` and its output in a file, or in a terminal.",
    required: &[("command", "string", "")],
    optional: &[("timeout", "integer", "seconds"), UNCONFINED],
    parse: parse::<Shell>,
};

pub const UNCONFINED: Parameter = ("unconfined", "boolean", "ask to leave the sandbox");

const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const WORDS_TRIED_AS_PATHS: usize = 64;

#[derive(Deserialize)]
struct Shell {
    command: String,
    timeout: Option<f64>,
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

    fn report(&self, finished: Finished, context: &CallContext) -> Output {
        let printed = finished.output.as_deref().map(blocked::last_lines).unwrap_or_default();
        let mut output = describe(finished);
        let has_failed = output.status == ToolStatus::Error;
        let note = blocked::explain(self.words(), &printed, has_failed, context);
        if let (Some(footer), Some(note), false) = (&mut output.footer, note, self.is_unconfined()) {
            *footer += &format!("; {note}");
        }
        output
    }
}

impl Action for Shell {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Command { unconfined: self.is_unconfined() }
    }

    fn touches(&self, workspace: &Workspace) -> Vec<PathBuf> {
        self.words().filter_map(|word| workspace.folder.join(word).canonicalize().ok()).collect()
    }

    fn prepare(&self, context: &CallContext) -> Result<()> {
        context.holder.issue_ticket(context.call)
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let asked = self.timeout.filter(|&seconds| seconds > 0.0).map(|seconds| {
                Duration::try_from_secs_f64(seconds)
                    .map_or(LONGEST_TIMEOUT, |asked| asked.min(LONGEST_TIMEOUT))
            });
            let run = ShellCommand {
                call: context.call,
                launch: launch(&self.command, self.is_unconfined(), &context)?.unattended(),
                timeout: asked.unwrap_or(context.settings.shell_timeout.0),
            };
            Ok(self.report(context.holder.run(run, &context.stop, &*context.on_output).await?, &context))
        })
    }

    fn recover(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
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

fn describe(Finished { exit, output }: Finished) -> Output {
    let ended = |status| Output { footer: Some(exit.to_string()), ..Output::new(status, "") };
    let described = match exit {
        Exit::Code(0) => ended(ToolStatus::Ok),
        Exit::Stopped => ended(ToolStatus::Interrupted),
        Exit::Unknown => Output { lost_its_holder: true, ..Output::unknown() },
        _ => ended(ToolStatus::Error),
    };
    match output {
        Some(path) => Output { body: Body::Spooled(path), ..described },
        None => described,
    }
}
