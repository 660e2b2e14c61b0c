//! What only a test within the broker can do: make a turn panic, and move the clock.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use snaga_shared::paths::Paths;
use snaga_shared::{ByteBuf, Create, SessionKind, SessionState, Start, Subscribe};
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

use super::*;
use crate::record::{BuiltInAuthor, Record, Reply};
use crate::state::{Intent, NewMessage};

const BUG: &str = "meet a bug";

/// Answers every message but one, on which it panics with the journal held.
fn run_turn(turn: TurnHandle) -> BoxFuture<'static, Result<TurnEnd>> {
    Box::pin(async move {
        let mut locked = turn.lock().await;
        let said = turn.session().store().entry(turn.session().id, locked.state.last_said).await?;
        assert_ne!(said.and_then(|entry| entry.record.said()).as_deref(), Some(BUG));
        locked.commit(Record::Assistant(Reply::default())).await?;
        Ok(TurnEnd::AtRest)
    })
}

struct TestBroker {
    registry: Arc<Registry>,
    owner: Caller,
    folder: TempDir,
}

impl TestBroker {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let paths = Paths { data: folder.path().into(), config: folder.path().into() };
        let variables = [("SNAGA_BASE_URL", "http://model.invalid"), ("SNAGA_MODEL", "unused")];
        let variables = variables.map(|(name, value)| (ByteBuf::from(name), ByteBuf::from(value)));
        let environment = Some(Arc::new(Vec::from(variables).into()));
        let owner = Caller { environment, ..Caller::internal(BuiltInAuthor::Snaga) };
        Self { registry: Registry::new(Services::open(paths).unwrap(), run_turn, Vec::new()), owner, folder }
    }

    async fn create(&self, kind: SessionKind) -> Arc<Session> {
        let create =
            Create { workspace: self.folder.path().display().to_string(), kind, ..Create::default() };
        creation::create(&self.registry, create, &self.owner).await.unwrap().session
    }

    /// Returns the session's status once the turn has ended.
    async fn say(&self, session: &Arc<Session>, text: &str) -> SessionInfo {
        let mut changes = session.journal.feed.changes();
        let message = NewMessage { text: text.into(), ..NewMessage::default() };
        session.apply(Intent::Say(message), None, &self.owner).await.unwrap();
        while session.status().state == SessionState::Working {
            changes.next().await;
        }
        session.status()
    }
}

#[tokio::test]
async fn a_panic_fails_its_own_turn_and_nothing_else() {
    let broker = TestBroker::start();
    let faulty = broker.create(SessionKind::Interactive).await;
    let neighbour = broker.create(SessionKind::Interactive).await;

    let failed = broker.say(&faulty, BUG).await;
    assert_eq!(failed.state, SessionState::Failed);
    assert!(failed.problem.unwrap().contains("snaga hit a bug"));
    assert_eq!(broker.say(&neighbour, "go").await.state, SessionState::Idle);
    assert_eq!(broker.say(&faulty, "go").await.state, SessionState::Idle);
}

#[tokio::test]
async fn nothing_stays_in_memory_of_any_but_the_latest_one_shots() {
    let broker = TestBroker::start();
    let interactive = broker.create(SessionKind::Interactive).await.id;
    let mut latest = interactive;
    for _ in 0..100 {
        latest = broker.create(SessionKind::Oneshot).await.id;
    }
    let kept: Vec<_> = broker.registry.environments().into_iter().map(|(id, _)| id).collect();
    assert_eq!(kept.len(), 17);
    assert!(kept.contains(&interactive) && kept.contains(&latest));
    assert_eq!(broker.registry.count_loaded(), 0);
}

#[tokio::test(start_paused = true)]
async fn after_a_restart_an_ephemeral_session_lasts_while_it_is_followed() {
    let broker = TestBroker::start();
    let session = broker.create(SessionKind::Ephemeral).await;
    let follow = Subscribe::events(session.id, Start::Tail(0));
    let subscription = Subscription::open(session.clone(), &follow, &broker.owner).await.unwrap();
    let mut changes = session.journal.feed.changes();
    let _recovery = Recovery::start(broker.registry.clone()).await.unwrap();

    sleep(Duration::from_secs(3600)).await;
    assert!(session.store().name_of(session.id).await.unwrap().is_some());
    drop(subscription);
    let abandoned = Instant::now();
    while !session.journal.lock().await.is_removed {
        changes.next().await;
    }
    assert!(abandoned.elapsed() <= Duration::from_secs(10));
    assert_eq!(session.store().name_of(session.id).await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn a_second_copy_of_a_request_waits_for_the_first() {
    let keys = KeysInUse::default();
    let began = Instant::now();
    let work = async |key| {
        let _claim = keys.claim(key).await;
        sleep(Duration::from_secs(1)).await;
        began.elapsed().as_secs()
    };
    assert_eq!(tokio::join!(work("a"), work("b"), work("a")), (1, 1, 2));
}
