//! Makes a session from a file: an export of snaga's own, or a session file of another agent.
//!
//! The file may be anyone's, so nothing in it has any authority here: its settings and guests are dropped,
//! and its open turn is closed without running a call.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use snaga_shared::{Author, SessionId};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use super::caller::Caller;
use super::creation::{Created, new_session};
use super::journal::Commit;
use super::registry::Registry;
use super::secrecy;
use super::settings::load_settings;
use super::turn_task::closing_records;
use crate::import::{self, Destination, SessionSource};
use crate::record::Record;
use crate::secrets::Secrets;
use crate::services::Services;
use crate::state::{State, check_name};
use crate::store::{Append, ImportBatch, NewSession};

pub struct ImportOrder {
    pub file: String,
    pub workspace: String,
    pub name: Option<String>,
    pub key: Option<String>,
}

/// `tell_progress` is given a percentage, and returns whether anybody still waits for the session.
pub async fn import(
    registry: &Registry,
    ImportOrder { file, workspace, name, key }: ImportOrder,
    caller: &Caller,
    tell_progress: impl Fn(u8) -> bool + Send + 'static,
) -> Result<Created> {
    name.as_deref().map(check_name).transpose()?;
    let services = &registry.services;
    let new = new_session(&caller.real_folder(&workspace)?, name, key);
    let file = caller.locate(&file);
    let failure = format!("cannot import {}", file.display());
    let (id, warnings) = match services.store.created_with(new.key.clone()).await? {
        Some(id) => (id, Vec::new()),
        None => {
            let path = file.clone();
            match spawn_blocking(move || SessionSource::open(&path)).await?.context(failure.clone())? {
                Some(source) => {
                    from_other_agent(services, source, new, caller, tell_progress).await.context(failure)?
                }
                None => (from_export(services, file, new).await?, Vec::new()),
            }
        }
    };
    let session = registry.open_new(id).await?;
    // It can be read without a model.
    let _ = session.ensure_environment(caller).await;
    Ok(Created { session, warnings })
}

async fn from_export(services: &Services, file: PathBuf, new: NewSession) -> Result<SessionId> {
    let workspace = new.workspace.clone();
    let last = move |state: &mut State, id, name| arrival(state, id, name, workspace, &[]);
    services.store.import(file, new, State::default(), State::fold, last).await
}

/// Returns the session, and a sentence on each thing that it lacks. Nothing stays of one that fails.
async fn from_other_agent(
    services: &Arc<Services>,
    source: SessionSource,
    new: NewSession,
    caller: &Caller,
    tell_progress: impl Fn(u8) -> bool + Send + 'static,
) -> Result<(SessionId, Vec<String>)> {
    let store = &services.store;
    let staged = store.begin_import(&new).await?;
    let imported = async {
        let (state, omissions) = stage(services, staged, source, &new, caller, tell_progress).await?;
        let workspace = new.workspace.clone();
        let notices = omissions.clone();
        let last = move |name| arrival(&state, staged, name, workspace, &notices);
        anyhow::Ok((store.finish_import(staged, new, last).await?, omissions))
    };
    let imported = imported.await;
    if !imported.as_ref().is_ok_and(|(id, _)| *id == staged) {
        // If this fails, the next broker does it.
        let _ = store.discard_import(staged).await;
    }
    imported
}

/// Stores the conversation, and returns its state and what it lacks.
async fn stage(
    services: &Arc<Services>,
    staged: SessionId,
    source: SessionSource,
    new: &NewSession,
    caller: &Caller,
    tell_progress: impl Fn(u8) -> bool + Send + 'static,
) -> Result<(State, Vec<String>)> {
    let workspace = PathBuf::from(&new.workspace);
    let environment = caller.environment();
    let secrets = Arc::new(Secrets::of_project(new.project.clone().into()));
    secrecy::look_around(&secrets, environment.clone(), &workspace).await?;
    let settings = load_settings(services, workspace.clone(), environment, Vec::new()).await?;
    secrets.look_at_settings(&settings);

    let created = Record::Created {
        name: new.name.clone().unwrap_or_else(|| new.stem.clone()),
        workspace: new.workspace.clone(),
        kind: new.kind,
        settings: Vec::new(),
        root_above: None,
    };
    let author = Author { terminal: None, ..caller.author.clone() };
    let image_tier = settings.image_tier;
    let translate = move |services: &Services| {
        let mut state = State::default();
        let keep = |batch: ImportBatch| {
            batch.entries.iter().for_each(|entry| state.fold(entry));
            Handle::current().block_on(services.store.extend_import(staged, batch))
        };
        let mut told = None;
        let on_progress = |percent| {
            ensure!(told.replace(percent) == Some(percent) || tell_progress(percent), "its client has gone");
            Ok(())
        };
        let destination =
            Destination { created, workspace: &workspace, author, secrets: &secrets, image_tier };
        let omissions = import::translate(&source, destination, keep, on_progress)?;
        Ok((state, omissions))
    };
    services.blocking(translate).await
}

/// Returns the commit that ends an imported log.
fn arrival(
    state: &State,
    id: SessionId,
    name: String,
    workspace: String,
    notices: &[String],
) -> Result<Append> {
    let mut records = closing_records(state);
    records.extend([Record::Imported { name, workspace }, Record::Reopened]);
    records.extend(notices.iter().map(|text| Record::Notice { text: text.clone() }));
    Ok(Commit::from(records).onto(id, state)?.append)
}
