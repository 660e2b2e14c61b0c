//! The agent's loop. It reads what to do next from the session's state, so a turn that a new
//! broker takes up runs the same code as one that has just begun.

mod approvals;
mod calls;
mod checkpoints;
mod compaction;
mod follow_up;
mod goal;
mod review;
mod rewind;
mod step;
mod team;
mod workflow;

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::desk::Desk;
use super::{Session, limits};
use crate::context::Context;
use crate::model::{Client, Encoded};
use crate::record::{Pause, Record, Reply};

pub struct Turn<'a> {
    session: &'a Session,
    desk: Desk<'a>,
    stop: CancellationToken,
    /// These are made when first needed, and go with the turn, so an idle session holds none of them.
    context: Option<Context>,
    client: Option<Client>,
    encoded: Encoded,
    /// How many replies in a row the output limit has cut off.
    cut_replies: u32,
    /// In the session's count of calls.
    no_shallow_before: u64,
}

impl<'a> Turn<'a> {
    /// Works until the model has nothing more to do, or `stop` is cancelled.
    pub async fn run(session: &'a Session, stop: CancellationToken) -> Result<Option<Pause>> {
        let mut turn = Self::begin(session, stop).await?;
        turn.start_servers().await;
        let ended = turn.work().await;
        // Those who work for it stop with it, however it stops, unless it only pauses.
        if turn.stop.is_cancelled() || ended.is_err() {
            turn.stop_team().await;
        }
        turn.close_span().await.and(ended)
    }

    async fn work(&mut self) -> Result<Option<Pause>> {
        let session = self.session;
        loop {
            if let Some(pause) = self.settle_calls().await? {
                return Ok(Some(pause));
            }
            if self.stop.is_cancelled() {
                return Ok(None);
            }
            match session.state().await.chore {
                Some((_, chore)) => self.do_chore(chore).await?,
                None if !self.take_queued().await? => {
                    if !self.follow_up().await? {
                        return Ok(None);
                    }
                }
                None => {
                    let state = session.state().await;
                    limits::ensure_not_stuck(&state)?;
                    if let Some(pause) = limits::reached(&state, &self.desk.settings) {
                        return Ok(Some(pause));
                    }
                    self.step().await?;
                }
            }
            self.desk.reload_settings().await;
        }
    }

    async fn begin(session: &'a Session, stop: CancellationToken) -> Result<Self> {
        // After a fault of the store this broker still has the whole text; after a crash, only the draft is left.
        let streamed = Some(session.feed.reply_from(0)).filter(|text| !text.is_empty());
        if let Some(text) = streamed.or(session.store().partial_reply(session.id).await?) {
            session.commit(Record::Assistant(Reply::partial(text))).await?;
        }
        let settings = match session.settings().await {
            Err(_) if stop.is_cancelled() => Arc::default(),
            settings => settings?,
        };
        Ok(Self {
            session,
            desk: Desk::new(session, settings).await?,
            stop,
            context: None,
            client: None,
            encoded: Encoded::new(),
            cut_replies: 0,
            no_shallow_before: 0,
        })
    }

    async fn start_servers(&self) {
        let Session { services, id, .. } = self.session;
        services.mcp.start(
            *id,
            &self.desk.settings,
            &self.desk.workspace.folder,
            &self.session.environment(),
        );
        if let Some(servers) = services.mcp.of(*id) {
            self.stop.run_until_cancelled(servers.give_head_start()).await;
        }
    }

    /// Returns whether the model has anything to answer.
    async fn take_queued(&self) -> Result<bool> {
        self.collect_reports().await?;
        let mut locked = self.session.lock().await;
        let deliveries = locked.deliveries().await?;
        locked.commit(deliveries).await?;
        Ok(locked.state.turn.as_ref().is_some_and(|turn| turn.owes_reply))
    }
}
