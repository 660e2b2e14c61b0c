//! `/undo`, `/rewind` and `/redo`: the files go back, and turns leave the context and stay in the log.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use snaga_shared::Seq;

use super::Turn;
use crate::checkpoints::Reverted;
use crate::knowledge::turns::{spans, turns};
use crate::record::{Chore, Entry, Record, RecordKind, Span};
use crate::session::desk::Outlook;
use crate::session::journal::Commit;
use crate::state::Redo;
use crate::text;

const PATHS_NAMED: usize = 12;

/// Epochs and to-do lists that are searched for one that is not undone.
const LOOKBACK: usize = 2000;

fn named(paths: &[PathBuf]) -> String {
    let shown = paths.iter().take(PATHS_NAMED).map(|path| format!("`{}`", path.display()));
    let rest = (paths.len() > PATHS_NAMED).then(|| format!("and {} more", paths.len() - PATHS_NAMED));
    shown.chain(rest).collect::<Vec<_>>().join(", ")
}

impl Turn<'_> {
    pub async fn rewind(&self, outlook: Outlook, turn: Seq, overwrite: bool) -> Result<()> {
        let store = self.session.store();
        let id = self.session.id;
        let state = &outlook.state;
        let mut undone = turns(store, id, |seq| state.is_undone(seq)).await?;
        undone.retain(|past| past.records.start >= turn);
        let request = &undone.first().context("that turn is already undone")?.request;
        let (files, span) = self.revert(spans(&undone, &state.workspace), overwrite).await?;

        let mut epoch = None;
        let mut todos = Vec::new();
        for Entry { seq, record, .. } in
            store.latest(id, Seq(0)..turn, &[RecordKind::Epoch, RecordKind::Todos], LOOKBACK).await?
        {
            match record {
                _ if state.is_undone(seq) => {}
                Record::Todos { todos: then } => todos = then,
                _ => epoch = Some(seq),
            }
        }
        let text = format!(
            "Undid {}, from “{request}”. {files} /redo reverses this.",
            text::counted(undone.len(), "turn")
        );
        let gap = turn..state.chore.as_ref().map_or(state.seq, |(asked, _)| *asked);
        self.travel(outlook, [Record::Rewound { gap, span }, Record::Todos { todos }], epoch, text).await
    }

    pub async fn redo(&self, outlook: Outlook, overwrite: bool) -> Result<()> {
        let Redo { epoch, span, todos } =
            outlook.state.redos.last().cloned().context("there is nothing to redo")?;
        let (files, _) = self.revert(Vec::from_iter(span), overwrite).await?;
        self.travel(outlook, [Record::Redone, Record::Todos { todos }], epoch, format!("Redone. {files}"))
            .await
    }

    /// Commits `change` together with an epoch that has the context which `epoch` began.
    async fn travel(
        &self,
        mut outlook: Outlook,
        change: [Record; 2],
        epoch: Option<Seq>,
        text: String,
    ) -> Result<()> {
        let chore = outlook.state.chore.clone().map_or(Chore::UndoCompaction, |(_, chore)| chore);
        outlook.state = Commit::from(change.to_vec()).onto(self.session.id, &outlook.state)?.1;
        let (carry, undo) =
            self.desk.epoch_at(epoch).await?.map(|it| (it.carry, it.undo)).unwrap_or_default();
        let mut commit = outlook.epoch(&self.desk.draft(&outlook, carry).await?, None, undo);
        commit.records.splice(..0, change);
        commit.records.push(Record::Concluded { chore, text, failed: false, usage: Default::default() });
        self.session.commit(commit).await.map(drop)
    }

    /// Returns what to tell the user, and the span that reverses it.
    async fn revert(&self, spans: Vec<Span>, overwrite: bool) -> Result<(String, Option<Span>)> {
        if spans.is_empty() {
            return Ok(("No checkpoint holds a change to a file.".into(), None));
        }
        let services = &self.session.services;
        let folder = self.desk.workspace.folder.clone();
        let asked = spans.clone();
        let changes = services.blocking(move |services| services.checkpoints.changes(&asked)).await?;
        let paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
        let before = self.snapshot(&paths).await?;
        match services
            .blocking(move |services| services.checkpoints.revert(&folder, &spans, overwrite))
            .await?
        {
            Reverted::Conflicts(paths) => bail!(
                "these have been edited since: {}. To overwrite them, give the command again with --force",
                named(&paths)
            ),
            Reverted::Done { restored, skipped } => {
                let told = [("Restored", restored), ("Could not restore", skipped)];
                let told = told
                    .iter()
                    .filter(|(_, paths)| !paths.is_empty())
                    .map(|(what, paths)| format!("{what} {}.", named(paths)));
                Ok((told.collect::<Vec<_>>().join(" "), before.zip(self.snapshot(&paths).await?)))
            }
        }
    }
}
