//! Who a page is. Its first message holds a token: the owner's, or a link's, which only the broker can judge.

use std::time::{Duration, Instant};

use anyhow::Result;
use axum::extract::ws::{Message, WebSocket};
use snaga_shared::paths::Paths;
use snaga_shared::{Failure, FailureCode, PageHello, PageWelcome};
use subtle::ConstantTimeEq;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::attempts::Attempts;
use super::{assets, pipe};
use crate::link::relay::Relay;

const HELLO_PATIENCE: Duration = Duration::from_secs(10);

/// Guests get no more of the connections than this, so that the owner always finds one.
const GUEST_PAGES: usize = 64;

pub struct Door {
    paths: Paths,
    token: String,
    folder: String,
    /// It is held while the broker judges a token, so that guesses made at once are counted too.
    attempts: Mutex<Attempts>,
    guest_slots: Semaphore,
}

enum Verdict<'door> {
    Owner(Relay),
    Guest(Relay, SemaphorePermit<'door>),
    TurnedAway(PageWelcome),
}

impl Door {
    pub fn new(paths: Paths, token: String, folder: String) -> Self {
        Self { paths, token, folder, attempts: Mutex::default(), guest_slots: Semaphore::new(GUEST_PAGES) }
    }

    /// Serves one page, until it or the broker hangs up.
    pub async fn receive(&self, mut socket: WebSocket) {
        let Ok(Some(Ok(Message::Text(hello)))) = timeout(HELLO_PATIENCE, socket.recv()).await else { return };
        let verdict = match serde_json::from_str(&hello) {
            Ok(hello) => self.judge(hello).await.unwrap_or_else(|error| later(format!("{error:#}"))),
            Err(_) => refusal("the first message must hold a token".into()),
        };
        let admitted = |folder| PageWelcome::Admitted { folder, edition: assets::EDITION.clone() };
        let (welcome, relay, _guest_slot) = match verdict {
            Verdict::Owner(relay) => (admitted(Some(self.folder.clone())), Some(relay), None),
            Verdict::Guest(relay, slot) => (admitted(None), Some(relay), Some(slot)),
            Verdict::TurnedAway(welcome) => (welcome, None, None),
        };
        let Ok(welcome) = serde_json::to_string(&welcome) else { return };
        if socket.send(welcome.into()).await.is_ok()
            && let Some(relay) = relay
        {
            pipe::join(socket, relay).await;
        }
    }

    async fn judge(&self, PageHello { token, start }: PageHello) -> Result<Verdict<'_>> {
        if token.as_bytes().ct_eq(self.token.as_bytes()).into() {
            self.admit_owner(start).await
        } else {
            // The cause may name the owner's folders, and nothing is known of this peer yet.
            self.admit_guest(&token).await.or_else(|_| Ok(later("the broker does not answer".into())))
        }
    }

    /// A page that merely reconnects starts no broker, or an open tab would undo `snaga broker stop`.
    async fn admit_owner(&self, start: bool) -> Result<Verdict<'_>> {
        let relay = if start {
            Some(Relay::open(&self.paths).await?)
        } else {
            Relay::open_if_running(&self.paths).await?
        };
        let Some(mut relay) = relay else { return Ok(Verdict::TurnedAway(PageWelcome::Stopped)) };
        relay.act_as_owner().await?;
        Ok(Verdict::Owner(relay))
    }

    async fn admit_guest(&self, token: &str) -> Result<Verdict<'_>> {
        let mut attempts = self.attempts.lock().await;
        if !attempts.may_try(token, Instant::now()) {
            return Ok(later("too many wrong tokens have been tried; wait a minute".into()));
        }
        let Ok(slot) = self.guest_slots.try_acquire() else {
            return Ok(later(format!("{GUEST_PAGES} pages of guests are open already")));
        };
        let Some(mut relay) = Relay::open_if_running(&self.paths).await? else {
            return Ok(Verdict::TurnedAway(PageWelcome::Stopped));
        };
        if let Err(error) = relay.act_as_guest(token).await {
            let Failure { code, message } = error.downcast()?;
            if code == FailureCode::Failed {
                return Ok(later(message));
            }
            attempts.failed(token, Instant::now());
            return Ok(refusal(message));
        }
        attempts.succeeded(token);
        Ok(Verdict::Guest(relay, slot))
    }
}

fn later(reason: String) -> Verdict<'static> {
    Verdict::TurnedAway(PageWelcome::Later { reason })
}

fn refusal(reason: String) -> Verdict<'static> {
    Verdict::TurnedAway(PageWelcome::Refused { reason })
}
