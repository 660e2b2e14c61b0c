//! Finds out what each call changes, so that an undo takes back this session's work and nobody else's.
//!
//! Nothing is watched between calls unless a job runs on, and a turn that only reads costs nothing.

mod findings;
mod interim;
mod revert;
mod watch;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

pub use self::findings::changed_files;
use self::findings::{as_paths, notice};
pub use self::interim::catch_up;
pub use self::revert::{EditedSince, FilesReverted, abandon_revert, revert_files};
pub use self::watch::WatchedCall;
use crate::checkpoints::EndedCall;
use crate::record::Record;
use crate::services::Services;
use crate::session::TurnHandle;
use crate::state::OpenSpan;

/// The snapshots of one workspace take at most this. The oldest go first.
const STORE_BYTES: u64 = 2 << 30;

/// Logs what a turn that ends has left unsettled, and makes room in the store.
pub async fn close_span(turn: &TurnHandle) -> Result<()> {
    close_released_span(turn).await?;
    abandon_revert(turn).await?;
    let state = turn.state().await;
    if let Some(open) = state.open_calls().first().filter(|_| state.undo.call_under_way.is_some()) {
        WatchedCall::resume(turn, open.seq, false).await?.end(turn, None, async { Ok(()) }).await?;
    }
    catch_up(turn).await?;
    if state.undo.has_new_snapshots {
        let services = turn.session().services.clone();
        tokio::task::spawn_blocking(move || {
            if let Err(error) = services.checkpoints.prune(&state.workspace, STORE_BYTES) {
                tracing::warn!("cannot prune the checkpoints: {error:#}");
            }
        });
    }
    Ok(())
}

/// Closes a span that an earlier version has opened, which watched whole turns instead of calls.
pub async fn close_released_span(turn: &TurnHandle) -> Result<()> {
    let state = turn.state().await;
    let Some(OpenSpan { before, also }) = state.undo.open_span.clone() else { return Ok(()) };
    let by = watch::actor(turn, &state);
    let folder = state.workspace.clone();
    let compare = move |Services { checkpoints, .. }: &Services| {
        let also = as_paths(&also);
        let span = (before, checkpoints.take(&folder, &also, &CancellationToken::new())?);
        checkpoints.attribute_alone(&EndedCall { by, workspace: &folder, span, also: &also, ended_by: None })
    };
    let attributed = turn.session().services.blocking(compare).await;
    let mut records = Vec::from_iter(attributed.as_ref().err().and_then(|error| notice(&state, error)));
    let span = attributed.ok().and_then(|attributed| attributed.own);
    records.push(Record::Checkpoint { workspace: state.workspace.display().to_string(), span });
    turn.commit(records).await
}
