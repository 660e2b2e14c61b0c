use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::BoxFuture;
use serde::Deserialize;
use snaga_shared::ToolStatus;

use super::output::Body;
use super::{Action, Effect, Output, Tool, Workbench, Workspace, parse};
use crate::exec::{Exit, Finished, OUTPUT_LIMIT, Run};
use crate::text::grouped;

pub const TOOL: Tool = Tool {
    name: "shell",
    description: "Run a bash command in the working folder, with no terminal or input. Each call is a new shell. \
                  Start a server with `&` and redirect its output to a file.",
    required: &[("command", "string", "")],
    optional: &[("timeout", "integer", "seconds")],
    parse: parse::<Shell>,
};

/// Linux passes no longer argument to a program.
const SCRIPT_LIMIT: usize = (128 << 10) - 1;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const WORDS_TRIED_AS_PATHS: usize = 64;

/// Nobody is there to page or to type a password.
const UNATTENDED: [(&str, &str); 4] =
    [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_TERMINAL_PROMPT", "0"), ("TERM", "dumb")];

#[derive(Deserialize)]
struct Shell {
    command: String,
    timeout: Option<f64>,
}

impl Action for Shell {
    fn effect(&self, _: &Workspace) -> Effect {
        Effect::Command
    }

    fn touches(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let words = self.command.split(|c: char| c.is_whitespace() || ";&|<>()'\"=".contains(c));
        let words = words.filter(|word| !word.is_empty()).take(WORDS_TRIED_AS_PATHS);
        words.filter_map(|word| workspace.folder.join(word).canonicalize().ok()).collect()
    }

    fn prepare(&self, bench: &Workbench) -> Result<()> {
        bench.holder.issue_ticket(bench.call)
    }

    fn run(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let limit = grouped(SCRIPT_LIMIT);
            ensure!(
                self.command.len() <= SCRIPT_LIMIT,
                "A command holds at most {limit} bytes. Use write_file for long text."
            );
            let asked = self.timeout.filter(|&seconds| seconds > 0.0).map(|seconds| {
                Duration::try_from_secs_f64(seconds)
                    .map_or(LONGEST_TIMEOUT, |asked| asked.min(LONGEST_TIMEOUT))
            });
            let run = Run {
                call: bench.call,
                script: self.command.clone(),
                folder: bench.workspace.folder.clone(),
                environment: environment(&bench),
                timeout: asked.unwrap_or(bench.settings.shell_timeout.0),
            };
            bench.holder.run(run, &bench.stop, &*bench.on_output).await.map(describe)
        })
    }

    fn recover(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        if bench.holder.has_ticket(bench.call) && !bench.stop.is_cancelled() {
            return self.run(bench);
        }
        Box::pin(async move {
            bench.holder.follow(bench.call, &bench.stop, &*bench.on_output).await.map(describe)
        })
    }
}

fn environment(bench: &Workbench) -> Vec<(OsString, OsString)> {
    let inherited = bench.environment.without_keys(&bench.settings);
    let own = UNATTENDED.into_iter().chain([("SNAGA_SESSION", bench.session_name.as_str())]);
    inherited
        .map(|(name, value)| (name.clone(), value.clone()))
        .chain(own.map(|(name, value)| (name.into(), value.into())))
        .chain([("PWD".into(), bench.workspace.folder.clone().into())])
        .collect()
}

fn describe(Finished { exit, output }: Finished) -> Output {
    let ended = |status, footer: String| Output { footer: Some(footer), ..Output::new(status, "") };
    let described = match exit {
        Exit::Code(0) => ended(ToolStatus::Ok, "exit 0".into()),
        Exit::Code(code) => ended(ToolStatus::Error, format!("exit {code}")),
        Exit::Signal(signal) => ended(ToolStatus::Error, format!("killed by signal {signal}")),
        Exit::TimedOut(after) => {
            let after = humantime::format_duration(after);
            ended(
                ToolStatus::Error,
                format!("timed out after {after} and was stopped; give a longer timeout if it needs one"),
            )
        }
        Exit::Stopped => ended(ToolStatus::Interrupted, "interrupted by the user".into()),
        Exit::TooMuchOutput => {
            ended(ToolStatus::Error, format!("stopped after printing {} bytes", grouped(OUTPUT_LIMIT)))
        }
        Exit::Failed(cause) => ended(ToolStatus::Error, cause),
        Exit::Unknown => Output { lost_its_holder: true, ..Output::unknown() },
    };
    match output {
        Some(path) => Output { body: Body::Spooled(path), ..described },
        None => described,
    }
}
