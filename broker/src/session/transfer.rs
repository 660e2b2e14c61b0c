//! A session that comes from a file.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{Outcome, SessionKind};

use super::inbox::check_name;
use super::journal::Commit;
use super::registry::{name_stem, real_folder};
use super::run::abandoned;
use super::{Caller, Registry, Session};
use crate::record::Record;
use crate::state::State;
use crate::store::NewSession;

impl Registry {
    /// The file may be anyone's, so nothing in it has any authority here: its settings and guests
    /// are dropped, and its open turn is closed without running a call.
    pub async fn import(
        &self,
        file: PathBuf,
        workspace: &str,
        name: Option<String>,
        key: Option<String>,
        caller: &Caller,
    ) -> Result<Arc<Session>> {
        name.as_deref().map(check_name).transpose()?;
        let folder = real_folder(workspace, caller)?;
        let workspace = folder.display().to_string();
        let new = NewSession {
            name,
            stem: name_stem(&folder),
            workspace: workspace.clone(),
            kind: SessionKind::Interactive,
            key,
        };
        let arrive = move |state: &mut State, id, name| {
            let mut records: Vec<_> = state.open_calls().iter().map(abandoned).collect();
            records.extend(state.turn.is_some().then_some(Record::TurnEnded {
                outcome: Outcome::Interrupted,
                error: None,
                by: None,
            }));
            records.extend([Record::Imported { name, workspace }, Record::Reopened]);
            Ok(Commit::from(records).onto(id, state)?.0)
        };
        let session = self
            .open(self.services.store.import(file, new, State::default(), State::fold, arrive).await?)
            .await?;
        // It can be read without a model.
        let _ = session.ensure_environment(caller).await;
        Ok(session)
    }
}
