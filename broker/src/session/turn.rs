//! The agent's loop. It reads what to do next from the session's state, so a turn that a new
//! broker takes up runs the same code as one that has just begun.

use std::sync::Arc;

use anyhow::Result;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::context::Context;
use crate::knowledge::guides::Guides;
use crate::model::Client;
use crate::record::{Record, Reply};
use crate::settings::Settings;
use crate::tools::Workspace;

/// The turn stays open until a person resumes it.
pub struct Pause {
    pub reason: String,
}

pub struct Turn<'a> {
    pub session: &'a Session,
    pub stop: CancellationToken,
    pub settings: Arc<Settings>,
    pub workspace: Workspace,
    pub guides: Guides,
    /// Both are made when first needed, and go with the turn, so an idle session holds neither.
    pub context: Option<Context>,
    pub client: Option<Arc<Client>>,
}

impl<'a> Turn<'a> {
    /// Works until the model has nothing more to do, or `stop` is cancelled.
    pub async fn run(session: &'a Session, stop: CancellationToken) -> Result<Option<Pause>> {
        let mut turn = Self::begin(session, stop).await?;
        loop {
            if let Some(pause) = turn.settle_calls().await? {
                return Ok(Some(pause));
            }
            if turn.stop.is_cancelled() || !turn.take_queued().await? {
                return Ok(None);
            }
            turn.step().await?;
            turn.reload_settings().await;
        }
    }

    async fn begin(session: &'a Session, stop: CancellationToken) -> Result<Self> {
        if let Some(text) = session.store().draft(session.id).await? {
            session.commit(Record::Assistant(Reply::partial(text))).await?;
        }
        let settings = match session.settings().await {
            Err(_) if stop.is_cancelled() => Arc::default(),
            settings => settings?,
        };
        let state = session.state().await;
        let workspace = Workspace {
            folder: state.workspace.clone(),
            home: session.environment().get("HOME").map(Into::into),
        };
        let (config, agents_md) = (session.services.paths.config.clone(), settings.agents_md);
        let guides =
            spawn_blocking(move || Guides::load(&config, &state.workspace, agents_md, &state.guide_paths()))
                .await?;
        Ok(Self { session, stop, settings, workspace, guides, context: None, client: None })
    }

    /// A file that is half edited must not end hours of work, so the last good settings stay.
    pub async fn reload_settings(&mut self) {
        if let Ok(settings) = self.session.settings().await {
            self.settings = settings;
        }
    }

    /// Returns whether the model has anything to answer.
    async fn take_queued(&self) -> Result<bool> {
        let mut locked = self.session.lock().await;
        let deliveries = locked.deliveries().await?;
        locked.commit(deliveries).await?;
        Ok(locked.state.turn.as_ref().is_some_and(|turn| turn.owes_reply))
    }
}
