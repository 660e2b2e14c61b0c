use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use snaga_shared::ToolStatus;

use super::output::Body;
use super::{Action, Effect, Output, Parameter, Tool, Workbench, blocked, parse};
use crate::exec::{Exit, Finished, Launch, ShellCommand};

pub const TOOL: Tool = Tool {
    name: "shell",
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

    fn report(&self, finished: Finished, bench: &Workbench) -> Output {
        let printed = finished.output.as_deref().map(blocked::last_lines).unwrap_or_default();
        let mut output = describe(finished);
        let has_failed = output.status == ToolStatus::Error;
        let note = blocked::explain(self.words(), &printed, has_failed, bench);
        if let (Some(footer), Some(note), false) = (&mut output.footer, note, self.is_unconfined()) {
            *footer += &format!("; {note}");
        }
        output
    }
}

impl Action for Shell {
    fn effect(&self, _: &Workbench) -> Effect {
        Effect::Command { unconfined: self.is_unconfined() }
    }

    fn touches(&self, Workbench { workspace, .. }: &Workbench) -> Vec<PathBuf> {
        self.words().filter_map(|word| workspace.folder.join(word).canonicalize().ok()).collect()
    }

    fn prepare(&self, bench: &Workbench) -> Result<()> {
        bench.holder.issue_ticket(bench.call)
    }

    fn run(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let asked = self.timeout.filter(|&seconds| seconds > 0.0).map(|seconds| {
                Duration::try_from_secs_f64(seconds)
                    .map_or(LONGEST_TIMEOUT, |asked| asked.min(LONGEST_TIMEOUT))
            });
            let run = ShellCommand {
                call: bench.call,
                launch: launch(&self.command, self.is_unconfined(), &bench)?.unattended(),
                timeout: asked.unwrap_or(bench.settings.shell_timeout.0),
            };
            Ok(self.report(bench.holder.run(run, &bench.stop, &*bench.on_output).await?, &bench))
        })
    }

    fn recover(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        if bench.holder.has_ticket(bench.call) && !bench.stop.is_cancelled() {
            return self.run(bench);
        }
        Box::pin(async move {
            Ok(self.report(bench.holder.follow(bench.call, &bench.stop, &*bench.on_output).await?, &bench))
        })
    }
}

pub fn launch(script: &str, unconfined: bool, bench: &Workbench) -> Result<Launch> {
    let Workbench { workspace, state, environment, settings, .. } = bench;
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
