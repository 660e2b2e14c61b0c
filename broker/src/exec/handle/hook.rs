//! Has a holder run a hook.

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use super::{ANSWER_PATIENCE, Holder, START_PATIENCE};
use crate::exec::protocol::{Exit, HolderOrder, HolderReport, HookCommand, HookOutput};

impl Holder {
    /// Runs a hook until it ends, overruns its timeout, or `stop` is cancelled. If it cannot be run, or the holder
    /// is lost, its exit is [`Exit::Failed`].
    pub async fn run_hook(&self, hook: HookCommand, stop: &CancellationToken) -> HookOutput {
        self.await_hook(hook, stop).await.unwrap_or_else(|error| Exit::Failed(format!("{error:#}")).into())
    }

    async fn await_hook(&self, hook: HookCommand, stop: &CancellationToken) -> Result<HookOutput> {
        let Some(connection) = stop.run_until_cancelled(self.connect_to_launch(&hook.launch)).await else {
            return Ok(Exit::Stopped.into());
        };
        let mut connection = connection?;
        let watchdog = self.watchdog();
        let patience = hook.timeout + START_PATIENCE;
        watchdog.demand(ANSWER_PATIENCE, connection.send(&HolderOrder::RunHook(hook))).await?;
        let report = match stop.run_until_cancelled(watchdog.demand(patience, connection.receive())).await {
            Some(report) => report?,
            None => watchdog.demand(ANSWER_PATIENCE, connection.ask(&HolderOrder::Stop)).await?,
        };
        let HolderReport::HookEnded(output) = report else { bail!("its holder gave a wrong answer") };
        Ok(output)
    }
}
