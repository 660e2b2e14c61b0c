//! A session's live terminals, which its holder runs.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{Screen, Seq};

use super::Session;
use super::caller::Caller;
use crate::exec::{Launch, TerminalInput};
use crate::record::BuiltInAuthor;
use crate::services::Services;
use crate::state::Intent;
use crate::tools::Workspace;

const OWN_SHELL: &str = r#"exec "${SHELL:-bash}""#;

/// Starts a person's own terminal, which the log already has. If that fails, the log is told so.
pub async fn open(session: &Arc<Session>, id: Seq, command: Option<String>, caller: &Caller) -> Result<()> {
    let opened = start(session, id, command, caller.guest.is_some()).await;
    match &opened {
        Ok(()) if is_listed(session, id).await => log_end_of(session, id),
        // The session was killed or removed while the terminal started, and nothing else knows of it.
        Ok(()) => close(session, id).await?,
        Err(error) => end(session, id, format!("{error:#}"), String::new()).await?,
    }
    opened
}

async fn is_listed(session: &Session, id: Seq) -> bool {
    let locked = session.journal.lock().await;
    !locked.is_removed && locked.state.terminals.iter().any(|terminal| terminal.id == id)
}

pub async fn close(session: &Session, id: Seq) -> Result<()> {
    session.holder().control_terminal(id, TerminalInput::Close).await
}

/// A guest's terminal is confined as the agent's are.
async fn start(session: &Session, id: Seq, command: Option<String>, is_confined: bool) -> Result<()> {
    let state = session.state().await;
    let settings = session.settings().await?;
    let environment = session.environment();
    let session_id = session.id;
    let secrets = session.secrets().clone();
    let launch = move |services: &Services| {
        let script = command.as_deref().unwrap_or(OWN_SHELL);
        let launch = Launch::new(script, &state.workspace, &state.name, &environment, &settings)?;
        let launch = launch.masking(&secrets.mask());
        if !is_confined {
            return Ok(launch);
        }
        let workspace =
            Workspace::new(&state.workspace, &settings, &services.paths, session_id, &environment, &secrets);
        workspace.fence.prepare_for_command();
        let policy = state.host_policy(&settings, services.pages.ports());
        Ok(launch.within(&workspace.fence).reaching(policy, &environment))
    };
    session.holder().open_terminal(id, session.services.blocking(launch).await?).await
}

/// Has the terminal's end logged when that comes. Until then the session stays in memory.
pub fn log_end_of(session: &Arc<Session>, id: Seq) {
    let session = session.clone();
    tokio::spawn(async move {
        if let Err(error) = await_end(&session, id).await {
            tracing::warn!("session {}: terminal {id}: {error:#}", session.id);
        }
    });
}

async fn await_end(session: &Arc<Session>, id: Seq) -> Result<()> {
    let mut screens = session.holder().watch_terminal(id).await?;
    loop {
        if let Screen { text, ending: Some(ending), .. } = screens.next().await {
            return end(session, id, ending, text).await;
        }
    }
}

async fn end(session: &Arc<Session>, id: Seq, ending: String, last_screen: String) -> Result<()> {
    let intent = Intent::EndTerminal { id, ending, last_screen };
    session.apply(intent, None, &Caller::internal(BuiltInAuthor::Snaga)).await?;
    session.holder().mask_last_screen(id, &session.secrets().mask());
    Ok(())
}
