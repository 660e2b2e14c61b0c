//! Runs hooks that may change files. Their changes are the turn's own, so an undo takes them back too.

use anyhow::Result;
use snaga_shared::Seq;
use tokio::task::spawn_blocking;

use super::runner;
use crate::agent::checkpoints::{self, WatchedCall};
use crate::agent::view::Step;
use crate::hooks::{Answers, Invocation};
use crate::record::{HookRecord, Origin, Record};
use crate::tools::{CallContext, ChangesShown, Effect, FilesInUse};

/// Logs the runs, what they have changed, and what `conclude` makes of the answers unless the turn is stopped.
pub async fn consult_and_watch(
    step: Step<'_>,
    invocations: Vec<Invocation>,
    call: Option<Seq>,
    context: CallContext,
    conclude: impl FnOnce(&Answers) -> Vec<Record>,
) -> Result<()> {
    let turn = step.turn;
    // A crash has cut off an earlier run of these hooks.
    if context.state.undo.call_under_way.is_some() {
        WatchedCall::resume(turn, context.call, false).await?.end(turn, None, async { Ok(()) }).await?;
    }
    checkpoints::catch_up(turn).await?;
    let reading = context.clone();
    let files = spawn_blocking(move || FilesInUse::read(&reading)).await??;
    let watched =
        WatchedCall::begin(step, Origin::Check, &Effect::Command { unconfined: true }, None).await?;
    let answers = runner(step).run(invocations, turn.stop()).await?;
    let conclusion = if turn.stop().is_cancelled() { Vec::new() } else { conclude(&answers) };
    let log = async {
        let changed = checkpoints::changed_files(turn).await.into_iter().map(|file| file.path).collect();
        let ChangesShown { text, seen } =
            spawn_blocking(move || files.show_changes(changed, &context)).await?;
        let mut records = answers.records();
        if !text.is_empty() {
            records.push(Record::Hook(HookRecord::Told { text: text.trim_end().to_owned(), call, seen }));
            turn.refresh_git_bar();
        }
        records.extend(conclusion);
        turn.commit(records).await
    };
    watched.end(turn, None, log).await
}
