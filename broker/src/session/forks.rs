//! A session that branches off another.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::FailureCode::Invalid;
use snaga_shared::Fork;

use super::inbox::check_name;
use super::journal::{Commit, fold_until};
use super::registry::{new_session, own_worktree};
use super::run::closing;
use super::{Caller, Registry, Session};
use crate::knowledge::turns::turns;
use crate::record::Record;
use crate::state::State;
use crate::store::NewSession;
use crate::text::grouped;

impl Registry {
    /// Also returns a sentence on the context that it starts with.
    pub async fn fork(
        &self,
        Fork { session, turns: kept, name, worktree, key }: Fork,
        caller: &Caller,
    ) -> Result<(Arc<Session>, String)> {
        name.as_deref().map(check_name).transpose()?;
        let parent = self.open(session).await?;
        let store = &self.services.store;
        parent.prepare_for(caller).await?;
        let now = parent.state().await;
        let mut state = now.clone();
        if let Some(kept) = kept {
            let all = turns(store, session, |seq| now.is_undone(seq)).await?;
            let too_many = || Invalid.because(format!("{} has only {} turns", now.name, all.len()));
            if let Some(next) = all.get(kept..).ok_or_else(too_many)?.first() {
                state = fold_until(store, session, State::default(), next.records.start.back(1)).await?;
            }
        }
        let folder = match worktree {
            true => own_worktree(&now.workspace, &name, &key, &parent.environment()).await?,
            false => now.workspace,
        };
        let stem = format!("{}-fork", crate::text::head(&now.name, 48));
        let new = NewSession { stem, parent: Some((session, state.seq)), ..new_session(&folder, name, key) };
        let first = move |id, name| {
            let mut records = closing(&state);
            records.push(Record::Forked {
                name,
                workspace: folder.display().to_string(),
                from: now.name,
                settings: now.overrides,
            });
            Ok(Commit::from(records).onto(id, &state)?.0)
        };
        let fork = self.open(store.create(new, first).await?).await?;
        fork.environment.send_replace(parent.environment.borrow().clone());
        let size = match fork.measure_context(caller).await.map(|report| report.gauge) {
            Ok(gauge) => {
                format!("The fork's context has {} of {} tokens.", grouped(gauge.used), grouped(gauge.budget))
            }
            Err(error) => format!("The fork's context cannot be measured: {error:#}"),
        };
        Ok((fork, size))
    }
}
