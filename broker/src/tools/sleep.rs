//! The `sleep` tool waits for a time, or for a terminal to print something.
//!
//! Its call is in the log, and its time counts from there. So a new broker sleeps for what is left.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use snaga_shared::{Seq, Timestamp, ToolStatus};

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput, Waking};
use crate::moments;

const LONGEST_SLEEP: Duration = Duration::from_hours(7 * 24);

/// A wait for a pattern that names no time gives up after this.
const USUAL_PATIENCE: Duration = Duration::from_hours(1);

/// Wait, at no cost, `until` a time, or until a `terminal` prints a line with `pattern`.
#[derive(Deserialize, JsonSchema)]
pub struct SleepUntil {
    /// such as 20m or 14:30
    until: Option<String>,
    #[schemars(with = "Option<u64>")]
    terminal: Option<Seq>,
    /// regex
    pattern: Option<String>,
}

impl Action for SleepUntil {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Sleep
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let zone = moments::zone(context.environment.get("TZ"));
            let until = self.deadline(&context, &zone).await?;
            let (status, news) = tokio::select! {
                biased;
                () = context.stop.cancelled() => (ToolStatus::Interrupted, "interrupted by the user".into()),
                printed = self.await_pattern(&context) => (ToolStatus::Ok, printed?),
                waking = (context.sleep)(until) => (ToolStatus::Ok, self.explain(waking).into()),
            };
            let screen = match self.terminal {
                Some(id) => context.holder.watch_terminal(id).await?.next().await.text,
                None => String::new(),
            };
            let footer = format!("{news}. It is now {}", moments::describe(Timestamp::now(), &zone));
            Ok(ToolOutput { footer: Some(footer), ..ToolOutput::new(status, screen.trim_end()) })
        })
    }
}

impl SleepUntil {
    async fn deadline(&self, context: &CallContext, zone: &jiff::tz::TimeZone) -> Result<Timestamp> {
        match (self.terminal, &self.pattern) {
            (None, None) => ensure!(self.until.is_some(), "Give `until`, or a `terminal` and a `pattern`."),
            (Some(id), Some(_)) => {
                let is_own = context.state.terminals.iter().any(|open| open.is_agents && open.id == id);
                ensure!(is_own, "Give the id of a terminal of yours that is still open.");
            }
            _ => bail!("`terminal` and `pattern` go together."),
        }
        let call = context.services.store.entry(context.session, context.call).await?;
        let asked = call.context("the call is not in the log")?.at;
        let Some(until) = &self.until else { return Ok(asked.plus(USUAL_PATIENCE)) };
        let until = moments::moment(until, &moments::in_zone(asked, zone))
            .with_context(|| format!("Write `until` like {}.", moments::EXAMPLES))?;
        ensure!(until.since(asked) <= LONGEST_SLEEP, "You can sleep for a week at most.");
        Ok(until)
    }

    /// Says what has ended the wait. Without a pattern, it never returns.
    async fn await_pattern(&self, context: &CallContext) -> Result<String> {
        let Some((terminal, pattern)) = self.terminal.zip(self.pattern.clone()) else {
            return pending().await;
        };
        Ok(match context.holder.await_line(terminal, context.call, pattern).await? {
            Some(line) => format!("terminal {terminal} has printed {line:?}"),
            None => format!("terminal {terminal} has ended"),
        })
    }

    fn explain(&self, waking: Waking) -> &'static str {
        match waking {
            Waking::OnTime if self.pattern.is_some() => "the time is up, and no line has matched",
            Waking::OnTime => "the time has come",
            Waking::Disturbed => "woken early, because something has come in",
            Waking::AtLimit => "woken early, because limits.time is reached",
        }
    }
}
