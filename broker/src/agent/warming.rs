//! Keeps the provider's cache alive while a turn waits for a command, a person or a sub-agent.

use std::convert::Infallible;
use std::future::pending;

use anyhow::{Result, ensure};
use snaga_shared::Timestamp;
use tokio::time::{Instant, sleep_until};

use super::{limits, models};
use crate::model::{CachedRequest, Tab};
use crate::session::Session;

/// A ping is sent when this share of the cache's lifetime has passed.
const SHARE_OF_LIFETIME: f64 = 0.8;

/// Runs beside a turn, and is dropped with it, so an idle session never pings.
pub async fn keep_warm(session: &Session) -> Infallible {
    let _forget = ForgetOnDrop(&session.tab);
    let mut latest = session.tab.cached().subscribe();
    loop {
        let request = latest.borrow_and_update().clone();
        let Some(request) = request else {
            // The sender lives as long as the session.
            if latest.changed().await.is_err() {
                return pending().await;
            }
            continue;
        };
        let interval = request.endpoint.cache_lifetime().mul_f64(SHARE_OF_LIFETIME);
        let mut renewed = request.sent;
        let mut pings_left = request.pings_worth_sending;
        loop {
            tokio::select! {
                biased;
                _ = latest.changed() => break,
                () = sleep_until(renewed + interval), if pings_left > 0 => {}
            }
            let has_expired = renewed.elapsed() > request.endpoint.cache_lifetime();
            renewed = Instant::now();
            pings_left -= 1;
            if let Err(cause) = ping(session, &request, has_expired).await {
                tracing::debug!("session {}: the cache is left to expire: {cause:#}", session.id);
                pings_left = 0;
            }
        }
    }
}

async fn ping(session: &Session, request: &CachedRequest, has_expired: bool) -> Result<()> {
    ensure!(!has_expired, "the reply took longer than the cache lives");
    let settings = session.settings().await?;
    let state = session.state().await;
    let is_waiting = !state.open_calls().is_empty() || state.work.awaited().next().is_some();
    ensure!(!state.open_calls().iter().any(|call| call.is_a_sleep), "the agent sleeps");
    // After a landing, the model is asked again only if something has gone wrong.
    ensure!(settings.warm_cache && is_waiting && state.landing.is_none(), "it is not wanted");
    let endpoint = settings.endpoint()?;
    let is_same_model = endpoint.model == request.endpoint.model && endpoint.url == request.endpoint.url;
    ensure!(is_same_model && endpoint.api == request.endpoint.api, "the model was switched");
    ensure!(limits::reached(session, &state, &settings).is_none(), "a limit is reached");
    models::connect(endpoint, session).await?.ping(request).await?;
    session.tab.note_ping(Timestamp::now());
    Ok(())
}

/// An idle session keeps no copy of its context.
struct ForgetOnDrop<'a>(&'a Tab);

impl Drop for ForgetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.cached().send_replace(None);
    }
}
