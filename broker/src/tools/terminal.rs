//! The `terminal` tool starts and drives programs on a pty.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use snaga_shared::{Screen, Seq, Terminal};
use tokio::time::{Instant, timeout_at};

use super::act::{Act, CommandLine, CommandReader};
use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput, network_hint, shell, typed_lines};
use crate::exec::{MOST_TERMINALS, TerminalInput};
use crate::record::Record;
use crate::text;

/// A screen is returned once it has been still for this long after a change, or when the wait is over.
const SETTLING_TIME: Duration = Duration::from_millis(400);
const USUAL_WAIT_SECONDS: u64 = 3;
const LONGEST_WAIT_SECONDS: u64 = 600;

/// Start a long-running or interactive `command` on a pty; or, given its `id`, read its screen, type into
/// it or close it. You are told when it exits.
#[derive(Deserialize, JsonSchema)]
pub struct UseTerminal {
    command: Option<String>,
    #[schemars(with = "Option<u64>")]
    id: Option<Seq>,
    /// \n is Enter, \u0003 is Ctrl-c
    input: Option<String>,
    /// seconds to wait for output
    wait: Option<u64>,
    close: Option<bool>,
}

impl Action for UseTerminal {
    fn effect(&self, context: &CallContext) -> Effect {
        match (&self.command, &self.input) {
            (None, None) if self.close == Some(true) => Effect::CloseTerminal,
            (None, None) => Effect::None,
            // It may have been started before the workspace became read-only.
            (None, Some(_)) => Effect::Command { unconfined: context.workspace.fence.read_only().is_some() },
            (Some(_), _) => Effect::Command { unconfined: false },
        }
    }

    fn acts(&self, context: &CallContext) -> Vec<Act> {
        let reader = CommandReader::NewShell(context.workspace.folder.clone());
        let opened = self.command.clone().map(|text| CommandLine { text, reader });
        let typed = self.input.as_ref().and_then(|input| match (&self.command, self.id) {
            (Some(command), _) => Some(typed_lines::in_new_terminal(command, input)),
            (None, id) => Some(typed_lines::in_open_terminal(id?, input, context)),
        });
        opened.into_iter().chain(typed).map(Act::Run).collect()
    }

    fn subject(&self) -> Option<String> {
        let typed = self.input.as_ref().map(|input| format!("type {input:?}"));
        let target = self.command.clone().or(self.id.map(|id| format!("in terminal {id}")));
        Some(target.into_iter().chain(typed).collect::<Vec<_>>().join(", "))
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let CallContext { state, holder, .. } = &context;
            let id = match &self.command {
                Some(command) => {
                    ensure!(
                        state.terminals.len() < MOST_TERMINALS,
                        "{MOST_TERMINALS} terminals are open. Close one first."
                    );
                    holder.open_terminal(context.call, shell::launch(command, false, &context)?).await?;
                    context.call
                }
                None => {
                    let own = state.terminals.iter().find(|open| open.is_agents && Some(open.id) == self.id);
                    own.context("Give a command, or the id of a terminal of yours that is still open.")?.id
                }
            };
            match self.interact(id, &context).await {
                Ok(screen) => {
                    let mut output = self.report(screen, &context);
                    network_hint::add(&mut output, &holder.take_network_news().await, state);
                    Ok(output)
                }
                // Only a report puts a new terminal in the log, where someone could close it later.
                Err(error) if self.command.is_some() => {
                    // This fails if the terminal has ended already, or its holder with it.
                    let _ = holder.control_terminal(id, TerminalInput::Close).await;
                    Err(error.context("the new terminal was closed"))
                }
                Err(error) => Err(error),
            }
        })
    }

    /// Nothing is typed again, but a terminal that was started must get into the log.
    fn recover(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            match &self.command {
                Some(_) => {
                    Ok(self.report(context.holder.watch_terminal(context.call).await?.next().await, &context))
                }
                None => Ok(ToolOutput::unknown()),
            }
        })
    }
}

impl UseTerminal {
    async fn interact(&self, id: Seq, context: &CallContext) -> Result<Screen> {
        let CallContext { holder, stop, .. } = context;
        let mut screens = holder.watch_terminal(id).await?;
        let mut screen = screens.next().await;
        // A terminal sends a carriage return for Enter.
        let typed = self.input.iter().map(|text| TerminalInput::Keys(text.replace('\n', "\r")));
        for input in typed.chain((self.close == Some(true)).then_some(TerminalInput::Close)) {
            holder.control_terminal(id, input).await?;
        }
        let only_reads = self.command.is_none() && self.input.is_none() && self.close != Some(true);
        let wait =
            self.wait.unwrap_or(if only_reads { 0 } else { USUAL_WAIT_SECONDS }).min(LONGEST_WAIT_SECONDS);
        let latest = Instant::now() + Duration::from_secs(wait);
        let mut deadline = latest;
        while screen.ending.is_none()
            && let Some(Ok(next)) = stop.run_until_cancelled(timeout_at(deadline, screens.next())).await
        {
            screen = next;
            deadline = if self.wait.is_some() { latest } else { latest.min(Instant::now() + SETTLING_TIME) };
        }
        Ok(screen)
    }

    fn report(&self, Screen { terminal: id, text, ending, .. }: Screen, context: &CallContext) -> ToolOutput {
        let number = context.state.next_terminal_number();
        let opened = self.command.as_ref().filter(|_| ending.is_none());
        let opened = opened.map(|command| Terminal {
            id,
            number,
            command: text::preview(command, 200),
            is_agents: true,
        });
        let footer = Some(format!("terminal {id}: {}", ending.as_deref().unwrap_or("running")));
        ToolOutput {
            footer,
            records: Vec::from_iter(opened.map(Record::TerminalOpened)),
            ..ToolOutput::ok(text.trim_end())
        }
    }
}
