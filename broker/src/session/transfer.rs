//! A session that comes from a file.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::inbox::check_name;
use super::journal::Commit;
use super::registry::{new_session, real_folder};
use super::run::closing;
use super::{Caller, Registry, Session};
use crate::record::Record;
use crate::state::State;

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
        let new = new_session(&folder, name, key);
        let arrive = move |state: &mut State, id, name| {
            let mut records = closing(state);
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
