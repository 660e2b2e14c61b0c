//! `/revert`: one file loses the session's changes. That counts as a turn, so `/undo` brings them back.

use anyhow::{Result, bail, ensure};
use snaga_shared::{Seq, Timestamp, Usage};

use super::checkpoints::{EditedSince, revert_files};
use super::view::Step;
use crate::checkpoints::named;
use crate::knowledge::turns::{self, changes, turns};
use crate::record::{CallChanges, Chore, Record, UndoRecord};

pub async fn revert_file(step: Step<'_>, paths: &[String], turn: Option<Seq>) -> Result<()> {
    let session = step.session();
    let store = session.store();
    let state = step.turn.state().await;
    let mut chosen = turns(store, session.id, |seq| state.is_undone(seq)).await?;
    match turn {
        Some(start) => chosen.retain(|turn| turn.records.start == start),
        // What has landed is a part of the base, and no longer among the changes.
        None => chosen = turns::since_landing(store, session.id, chosen).await?,
    }
    let all = changes(store, session.id, &chosen, &state.workspace).await?.spans;
    let workspace = state.workspace.clone();
    let names = paths.to_vec();
    let spans = session.services.blocking(move |it| it.checkpoints.narrow(&workspace, &all, &names)).await?;
    ensure!(!spans.is_empty(), "no checkpoint holds a change that this session has made to {}", named(paths));

    let reverted = match revert_files(step.turn, spans, false).await {
        Err(error) if error.is::<EditedSince>() => {
            bail!(
                "someone else has since changed the same lines of {}, and their work would be lost",
                named(paths)
            )
        }
        reverted => reverted?,
    };
    let report = reverted.sentences.join(" ");
    if reverted.span.is_none() {
        bail!(
            "there is nothing to take back in {}{}",
            named(paths),
            format!(". {report}").trim_end_matches(['.', ' '])
        );
    }
    store.post_landing(session.id, paths.iter().map(|path| state.workspace.join(path)).collect()).await?;
    let now = Timestamp::now();
    let made = CallChanges {
        workspace: state.workspace.display().to_string(),
        began: now,
        order: now.0.saturating_mul(1000),
        own: reverted.span,
        ..CallChanges::default()
    };
    let concluded = Record::Concluded {
        chore: Chore::RevertFile { paths: paths.to_vec(), turn },
        text: format!("{report} /undo reverses this."),
        failed: false,
        usage: Usage::default(),
    };
    step.turn.commit(vec![Record::Undo(UndoRecord::FileReverted(made)), concluded]).await
}
