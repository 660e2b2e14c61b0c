//! The threads that own the two connections.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::future::{self, BoxFuture, FutureExt};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};

use super::fault::Fault;
use super::whereabouts::Whereabouts;

const QUEUE: usize = 256;
const GONE: &str = "the database is closed";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The write survives a crash of the broker.
    Commit,
    /// The write survives a power cut.
    Fsync,
    /// This is like `Fsync`, and the write-ahead log is then emptied, which gives its room back.
    Shrink,
    /// This is like `Fsync`, and no write is taken after it.
    Last,
}

/// A flag that is set for good once either thread meets damage.
#[derive(Clone, Default)]
pub struct Damage(Arc<AtomicBool>);

impl Damage {
    fn is_found(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Puts a fault of the storage in the user's terms.
    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let Some(fault) = Fault::behind(&error) else { return error };
        self.0.fetch_or(fault == Fault::Damaged, Ordering::Relaxed);
        fault.into()
    }
}

/// A panic in one session's query must not end the thread that serves them all.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("a database call panicked")))
}

type QueuedRead = Box<dyn FnOnce(&Connection) + Send>;

#[derive(Clone)]
pub struct ReadThread {
    queue: mpsc::Sender<QueuedRead>,
    damage: Damage,
}

impl ReadThread {
    pub fn start(db: Connection, damage: Damage) -> Result<Self> {
        let (queue, mut reads) = mpsc::channel::<QueuedRead>(QUEUE);
        let serve = move || {
            while let Some(read) = reads.blocking_recv() {
                read(&db);
            }
        };
        thread::Builder::new().name("store-read".into()).spawn(serve)?;
        Ok(Self { queue, damage })
    }

    pub async fn run<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let read = move |db: &Connection| {
            // The caller may have stopped waiting.
            let _ = answer.send(guarded(|| query(db)));
        };
        self.queue.send(Box::new(read)).await.ok().context(GONE)?;
        answered.await.context(GONE)?.map_err(|error| self.damage.explain(error))
    }
}

type WriteWork = Box<dyn FnOnce(&Connection) -> Result<()> + Send>;

struct QueuedWrite {
    durability: Durability,
    work: WriteWork,
    committed: oneshot::Sender<Result<()>>,
}

#[derive(Clone)]
pub struct WriteThread {
    queue: mpsc::Sender<QueuedWrite>,
    damage: Damage,
}

impl WriteThread {
    pub fn start(db: Connection, damage: Damage, whereabouts: Arc<Whereabouts>) -> Result<Self> {
        let (queue, mut writes) = mpsc::channel::<QueuedWrite>(QUEUE);
        let writer = Self { queue, damage: damage.clone() };
        let serve = move || {
            let mut batch = Vec::new();
            let mut is_last = false;
            while !is_last && writes.blocking_recv_many(&mut batch, QUEUE) > 0 {
                is_last = batch.iter().any(|write| write.durability == Durability::Last);
                commit_together(&db, &whereabouts, std::mem::take(&mut batch));
            }
            // Closing would otherwise delete the log of whichever database has taken a lost one's place.
            let is_left_alone = damage.is_found() || whereabouts.is_lost();
            let _ = db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_left_alone);
            if !damage.is_found() {
                // A log left behind would be played onto whatever backup takes the file's place.
                let _ = db.execute_batch("PRAGMA wal_checkpoint(truncate)");
            }
            // The file must be closed before the queue is, which is what `close` waits for.
            drop(db);
        };
        thread::Builder::new().name("store-write".into()).spawn(serve)?;
        Ok(writer)
    }

    /// Runs `change` atomically, and returns once it is committed.
    pub async fn run<T: Send + 'static>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        ensure!(!self.damage.is_found() || durability == Durability::Last, Fault::Damaged);
        let (keep, kept) = oneshot::channel();
        let (committed, outcome) = oneshot::channel();
        let work = Box::new(move |db: &Connection| {
            // The caller may have stopped waiting.
            let _ = keep.send(change(db)?);
            Ok(())
        });
        self.queue.send(QueuedWrite { durability, work, committed }).await.ok().context(GONE)?;
        outcome.await.context(GONE)?.map_err(|error| self.damage.explain(error))?;
        kept.await.context(GONE)
    }

    /// Queues `change` at once. Nobody learns whether it is committed, but a caller may wait until it has been tried.
    /// Once the database is closed it never is, and that wait lasts until the broker ends.
    pub fn post(
        &self,
        change: impl FnOnce(&Connection) -> Result<()> + Send + 'static,
    ) -> BoxFuture<'static, ()> {
        if self.damage.is_found() {
            return future::ready(()).boxed();
        }
        let work =
            |db: &Connection| change(db).inspect_err(|error| tracing::error!("a write is lost: {error:#}"));
        let (committed, outcome) = oneshot::channel();
        let write = QueuedWrite { durability: Durability::Commit, work: Box::new(work), committed };
        if let Err(TrySendError::Full(write)) = self.queue.try_send(write) {
            let queue = self.queue.clone();
            tokio::spawn(async move { queue.send(write).await.is_ok() });
        }
        Box::pin(async move {
            if outcome.await.is_err() {
                future::pending().await
            }
        })
    }

    pub async fn close(&self) {
        // This fails if it is closed already.
        let _ = self.run(Durability::Last, |_| Ok(())).await;
        self.queue.closed().await;
    }
}

/// Commits all writes that waited in one transaction, with at most one fsync. Each has its own savepoint.
fn commit_together(db: &Connection, whereabouts: &Whereabouts, batch: Vec<QueuedWrite>) {
    let fsync = batch.iter().any(|write| write.durability != Durability::Commit);
    let shrinks = batch.iter().any(|write| write.durability == Durability::Shrink);
    let (works, waiters): (Vec<_>, Vec<_>) =
        batch.into_iter().map(|write| (write.work, write.committed)).unzip();
    let transact = || {
        db.pragma_update(None, "synchronous", if fsync { "full" } else { "normal" })?;
        let mut transaction = db.unchecked_transaction()?;
        let mut outcomes = Vec::new();
        for work in works {
            let savepoint = transaction.savepoint()?;
            let outcome = guarded(|| work(&savepoint)).and_then(|()| Ok(savepoint.commit()?));
            // Some errors, a full disk among them, make SQLite roll the whole transaction back.
            if db.is_autocommit() {
                outcome?;
                bail!("the transaction was rolled back");
            }
            outcomes.push(outcome);
        }
        ensure!(!whereabouts.is_lost(), Fault::Lost);
        transaction.commit()?;
        if shrinks {
            // A reader may be in the way, and then the room comes back later.
            let _ = db.execute_batch("PRAGMA wal_checkpoint(truncate)");
        }
        anyhow::Ok(outcomes)
    };
    let outcomes = transact().unwrap_or_else(|error| {
        let copy = || Fault::behind(&error).map_or_else(|| anyhow!("{error:#}"), Into::into);
        waiters.iter().map(|_| Err(copy())).collect()
    });
    for (waiter, outcome) in waiters.into_iter().zip(outcomes) {
        let _ = waiter.send(outcome);
    }
}
