//! Commands that run on while nobody waits for them.
//!
//! A command goes on when its broker hangs up, and can be followed again.

use std::future::pending;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use snaga_shared::{Seq, Timestamp};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{ANSWER_PATIENCE, Finished, Holder};
use crate::exec::connection::HolderConnection;
use crate::exec::protocol::{Exit, HolderOrder};
use crate::exec::watchdog::SilentHolder;
use crate::record::Job;

/// Most commands end within this time, and cost no second connection.
const QUICK_COMMAND: Duration = Duration::from_millis(250);

/// A command that has not even begun by then is looked at this often.
const START_CHECK: Duration = Duration::from_millis(50);

impl Holder {
    /// Awaits `waiting`, which runs or follows `call`. It returns `None` if that still runs after `patience`.
    pub async fn wait_at_most(
        &self,
        patience: Duration,
        call: Seq,
        stop: &CancellationToken,
        waiting: impl Future<Output = Result<Finished>>,
    ) -> Result<Option<Finished>> {
        tokio::select! {
            biased;
            finished = waiting => finished.map(Some),
            overdue = self.until_overdue(patience, call, stop) => match overdue {
                Ok(()) => Ok(None),
                Err(silent) => Ok(Some(self.conclude(call, Err(silent.kill().await), stop).await)),
            },
        }
    }

    async fn until_overdue(
        &self,
        patience: Duration,
        call: Seq,
        stop: &CancellationToken,
    ) -> Result<(), SilentHolder> {
        let checked = async {
            sleep(patience).await;
            // A holder that was stopped gives its first greeting before it has noticed an exit of long ago.
            for _ in 0..2 {
                self.watchdog().wait(ANSWER_PATIENCE, HolderConnection::open(&self.socket)).await?.ok();
            }
            Ok::<_, SilentHolder>(())
        };
        let released = async {
            self.await_release(call, patience).await;
            Ok(())
        };
        tokio::try_join!(checked, released)?;
        if self.is_running(call) && !stop.is_cancelled() { Ok(()) } else { pending().await }
    }

    /// Leaves the clock to the holder, which stops it while the command waits for a person.
    async fn await_release(&self, call: Seq, patience: Duration) {
        let waited = patience.min(QUICK_COMMAND);
        sleep(waited).await;
        while self.spool.ticket(call).exists() {
            sleep(START_CHECK).await;
        }
        if let Ok(Some(mut connection)) = HolderConnection::open(&self.socket).await {
            // A holder of an earlier version hangs up, and then only the broker's own clock counts.
            let _ = connection.ask(&HolderOrder::Release(call, patience - waited)).await;
        }
    }

    /// Ends a command and all that it has started, unless it has ended by itself.
    pub async fn stop(&self, call: Seq) -> Result<Finished> {
        let stop = CancellationToken::new();
        stop.cancel();
        let finished = self.follow(call, &stop, &|_| {}).await?;
        if self.is_running(call) {
            // Its holder is gone, and nobody else would say so.
            let _ = self.spool.save_exit(call, &finished.exit);
        }
        Ok(finished)
    }

    pub fn is_job_running(&self, job: &Job) -> bool {
        Timestamp::now() < job.deadline && self.is_running(job.id)
    }

    pub fn exit_of(&self, call: Seq) -> Option<Exit> {
        self.spool.read_exit(call)
    }

    /// Returns the file with a command's output, and the one that appears when it ends.
    pub fn files_of(&self, call: Seq) -> (PathBuf, PathBuf) {
        (self.spool.output(call), self.spool.exit(call))
    }
}
