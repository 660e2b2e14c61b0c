//! The `shell` tool runs one command under the session's holder.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use snaga_shared::{Timestamp, ToolStatus};
use tokio::task::spawn_blocking;

use super::act::{Act, CommandLine, CommandReader};
use super::action::{Action, FutureOutput, blocking};
use super::job::{self, LONGEST_TIMEOUT, MOST_JOBS};
use super::output::OutputBody;
use super::seen::commands::{self, Before};
use super::{CallContext, Effect, ToolOutput, Workspace, network_hint, printed, sandbox_hint};
use crate::exec::{Exit, Finished, Launch, ShellCommand};
use crate::record::{Job, Origin};
use crate::text;

/// A command that has overrun its timeout is stopped this much later, so that one which hangs does not run all night.
const OVERTIME: Duration = Duration::from_hours(2);

/// A command for the background is waited for this long, in which it can fail or say that it has begun.
const FIRST_LOOK: Duration = Duration::from_secs(1);

const WORDS_TRIED_AS_PATHS: usize = 64;

/// Run a bash command in the working folder, with no terminal or input. Each call is a new shell.
#[derive(Deserialize, JsonSchema)]
pub struct Shell {
    command: String,
    cwd: Option<String>,
    /// seconds to wait for it
    #[schemars(with = "Option<u64>")]
    timeout: Option<f64>,
    /// do not wait, as for a server
    background: Option<bool>,
    /// ask to leave the sandbox
    unconfined: Option<bool>,
}

/// How long a call waits for its command, and how long that may run.
#[derive(Clone, Copy)]
struct Timing {
    /// Without this, the call lasts as long as the command.
    patience: Option<Duration>,
    lifetime: Duration,
}

impl Shell {
    fn is_for_background(&self) -> bool {
        self.background == Some(true)
    }

    fn timing(&self, context: &CallContext) -> Timing {
        let asked = self.timeout.and_then(job::timeout_of).filter(|asked| !asked.is_zero());
        let timeout = asked.unwrap_or(context.settings.shell_timeout.0);
        // Only the model can come back for a job.
        let is_the_models =
            context.state.open_call(context.call).is_some_and(|call| call.origin == Origin::Model);
        if self.is_for_background() {
            Timing { patience: Some(FIRST_LOOK), lifetime: asked.unwrap_or(LONGEST_TIMEOUT) }
        } else if is_the_models && context.state.jobs.all().len() < MOST_JOBS {
            Timing { patience: Some(timeout), lifetime: timeout.saturating_add(OVERTIME) }
        } else {
            Timing { patience: None, lifetime: timeout }
        }
    }

    /// Awaits `waiting`, which runs or follows the command, and reports what has come of that.
    async fn conclude(
        self: Arc<Self>,
        waiting: impl Future<Output = Result<Finished>>,
        before: Option<Before>,
        context: &CallContext,
    ) -> Result<ToolOutput> {
        let CallContext { call, holder, stop, .. } = context;
        let timing = self.timing(context);
        let finished = match timing.patience {
            Some(patience) => holder.wait_at_most(patience, *call, stop, waiting).await?,
            None => Some(waiting.await?),
        };
        let context = context.clone();
        match finished {
            Some(finished) => blocking(move || Ok(self.report(finished, before.as_ref(), &context))).await,
            None => self.leave_running(timing, context).await,
        }
    }

    fn leave_running(&self, timing: Timing, context: CallContext) -> FutureOutput {
        let waited = timing.patience.unwrap_or_default();
        let began = Timestamp(Timestamp::now().0.saturating_sub(waited.as_millis() as u64));
        let job = Job {
            id: context.call,
            command: text::preview(&context.workspace.secrets.mask().text(&self.command), 80),
            is_overdue: !self.is_for_background(),
            is_unconfined: self.is_unconfined(),
            began,
            deadline: began.plus(timing.lifetime),
            shown: 0,
        };
        if self.is_for_background() {
            return job::report_running(job, ToolStatus::Ok, "it runs in the background".into(), context);
        }
        let timeout = humantime::format_duration(waited);
        let until = if context.state.is_scripted() { " until you finish" } else { "" };
        let news = format!("timed out after {timeout}, and is left running{until}");
        job::report_running(job, ToolStatus::Error, news, context)
    }

    fn is_unconfined(&self) -> bool {
        self.unconfined == Some(true)
    }

    /// Returns the folder in which the command begins, by the name that commands know it by.
    fn folder(&self, workspace: &Workspace) -> PathBuf {
        workspace.expand(self.cwd.as_deref().unwrap_or_default()).components().collect()
    }

    /// The shell changes the folder itself, so that the sandbox has its say.
    fn script(&self, workspace: &Workspace) -> String {
        let folder = self.folder(workspace);
        if folder == workspace.folder {
            return self.command.clone();
        }
        format!("cd {} || exit; {}", text::shell_word(&folder.to_string_lossy()), self.command)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        commands::bare_words(&self.command).take(WORDS_TRIED_AS_PATHS)
    }

    async fn look_before(&self, context: &CallContext) -> Result<Option<Before>> {
        let command = self.command.clone();
        let folder = self.folder(&context.workspace);
        let context = context.clone();
        spawn_blocking(move || Before::command(&command, &folder, &context)).await?
    }

    /// It may block.
    fn report(&self, finished: Finished, before: Option<&Before>, context: &CallContext) -> ToolOutput {
        let spool = finished.output.clone();
        let mut output = describe(finished, context);
        network_hint::add(&mut output, &context.holder.network_news_of(context.call), &context.state);
        // An output that is over the limit gets clipped, and so shows no file whole.
        let shown = match &output.body {
            OutputBody::Text(text) if text.len() <= context.result_limit => text,
            _ => "",
        };
        let folder = self.folder(&context.workspace);
        // The command has run, so its result must not be lost to a fault here.
        output.seen = commands::after(&self.command, &folder, shown, before, context).unwrap_or_default();
        let ended = sandbox_hint::Ended {
            words: self.words().chain(self.cwd.as_deref()).collect(),
            printed: &spool.as_deref().map(sandbox_hint::last_lines).unwrap_or_default(),
            may_have_failed: output.status == ToolStatus::Error || self.command.contains('|'),
        };
        sandbox_hint::add(&mut output, &ended, self.is_unconfined(), context);
        output
    }
}

impl Action for Shell {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Command { unconfined: self.is_unconfined() }
    }

    fn acts(&self, context: &CallContext) -> Vec<Act> {
        let reader = CommandReader::NewShell(self.folder(&context.workspace));
        vec![Act::Run(CommandLine { text: self.command.clone(), reader })]
    }

    fn touches(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let folder = self.folder(workspace);
        let paths =
            self.words().map(|word| folder.join(word)).chain(self.cwd.is_some().then(|| folder.clone()));
        // Most words name nothing, which one call finds out where resolving takes one for each folder.
        paths.filter(|path| path.exists()).filter_map(|path| path.canonicalize().ok()).collect()
    }

    fn prepare(&self, context: &CallContext) -> Result<()> {
        context.holder.issue_ticket(context.call)
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            ensure!(
                !self.is_for_background() || context.state.jobs.all().len() < MOST_JOBS,
                "There are {MOST_JOBS} jobs already. Wait for one, or stop one."
            );
            let command = ShellCommand {
                call: context.call,
                launch: launch(&self.script(&context.workspace), self.is_unconfined(), &context)?
                    .unattended(),
                timeout: self.timing(&context).lifetime,
                is_for_background: self.is_for_background(),
            };
            let before = self.look_before(&context).await?;
            let running = context.holder.run(command, &context.stop, &*context.on_output);
            self.conclude(running, before, &context).await
        })
    }

    fn recover(self: Arc<Self>, context: CallContext) -> FutureOutput {
        // A ticket that is still there proves that the command never began.
        if context.holder.has_ticket(context.call) && !context.stop.is_cancelled() {
            return self.run(context);
        }
        Box::pin(async move {
            let following = context.holder.follow(context.call, &context.stop, &*context.on_output);
            self.conclude(following, None, &context).await
        })
    }
}

pub fn launch(script: &str, unconfined: bool, context: &CallContext) -> Result<Launch> {
    let CallContext { workspace, state, environment, settings, .. } = context;
    let launch = Launch::new(script, &workspace.folder, &state.name, environment, settings)?;
    let launch = launch.masking(&workspace.secrets.mask());
    if unconfined {
        return Ok(launch);
    }
    let policy = state.host_policy(settings, context.services.pages.ports());
    Ok(launch.within(&workspace.fence).reaching(policy, environment))
}

fn describe(Finished { exit, output }: Finished, context: &CallContext) -> ToolOutput {
    let ended = |status| ToolOutput { footer: Some(exit.to_string()), ..ToolOutput::new(status, "") };
    let described = match exit {
        Exit::Code(0) => ended(ToolStatus::Ok),
        Exit::Stopped => ended(ToolStatus::Interrupted),
        Exit::Unknown => {
            let is_lost_to_a_reboot = context.holder.is_from_an_earlier_boot(context.call);
            ToolOutput { is_lost_to_a_reboot, ..ToolOutput::unknown() }
        }
        _ => ended(ToolStatus::Error),
    };
    let size = output.and_then(|spool| spool.metadata().ok()).map_or(0, |found| found.len());
    ToolOutput { body: printed::body(context.call, 0..size, context), ..described }
}
