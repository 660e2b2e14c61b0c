//! The threads that own the two connections.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{iter, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use tokio::sync::{mpsc, oneshot};

use super::Fault;

const QUEUE: usize = 256;
const GONE: &str = "the database is closed";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Survives a crash of the broker.
    Commit,
    /// Survives a power cut.
    Fsync,
    /// As `Fsync`, and no write is taken after it.
    Last,
}

/// Set for good once either thread meets damage.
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

type Read = Box<dyn FnOnce(&Connection) + Send>;

#[derive(Clone)]
pub struct Reader(mpsc::Sender<Read>, Damage);

impl Reader {
    pub fn start(db: Connection, damage: Damage) -> Result<Self> {
        let (sender, mut reads) = mpsc::channel::<Read>(QUEUE);
        let serve = move || iter::from_fn(|| reads.blocking_recv()).for_each(|read| read(&db));
        thread::Builder::new().name("store-read".into()).spawn(serve)?;
        Ok(Self(sender, damage))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let read = move |db: &Connection| drop(answer.send(guarded(|| query(db))));
        self.0.send(Box::new(read)).await.ok().context(GONE)?;
        answered.await.context(GONE)?.map_err(|error| self.1.explain(error))
    }
}

type Change = Box<dyn FnOnce(&Connection) -> Result<()> + Send>;

struct Write {
    durability: Durability,
    work: Change,
    committed: oneshot::Sender<Result<()>>,
}

#[derive(Clone)]
pub struct Writer(mpsc::Sender<Write>, Damage);

impl Writer {
    pub fn start(db: Connection, damage: Damage) -> Result<Self> {
        let (sender, mut writes) = mpsc::channel::<Write>(QUEUE);
        let writer = Self(sender, damage.clone());
        let serve = move || {
            let mut batch = Vec::new();
            let mut is_last = false;
            while !is_last && writes.blocking_recv_many(&mut batch, QUEUE) > 0 {
                is_last = batch.iter().any(|write| write.durability == Durability::Last);
                commit_together(&db, std::mem::take(&mut batch));
            }
            let _ = db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, damage.is_found());
            // A log left behind would be played onto whatever backup takes the file's place.
            let _ = (!damage.is_found()).then(|| db.execute_batch("PRAGMA wal_checkpoint(truncate)"));
            // Before the queue closes, which is what `close` waits for.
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
        ensure!(!self.1.is_found() || durability == Durability::Last, Fault::Damaged);
        let (keep, kept) = oneshot::channel();
        let (committed, outcome) = oneshot::channel();
        let work = Box::new(move |db: &Connection| change(db).map(|value| drop(keep.send(value))));
        self.0.send(Write { durability, work, committed }).await.ok().context(GONE)?;
        outcome.await.context(GONE)?.map_err(|error| self.1.explain(error))?;
        kept.await.context(GONE)
    }

    pub async fn close(&self) {
        let _ = self.run(Durability::Last, |_| Ok(())).await;
        self.0.closed().await;
    }
}

/// One transaction and at most one fsync for all writes that waited, each in its own savepoint.
fn commit_together(db: &Connection, batch: Vec<Write>) {
    let fsync = batch.iter().any(|write| write.durability != Durability::Commit);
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
        transaction.commit()?;
        anyhow::Ok(outcomes)
    };
    let outcomes = transact().unwrap_or_else(|error| {
        let copy = || Fault::behind(&error).map_or_else(|| anyhow!("{error:#}"), Into::into);
        waiters.iter().map(|_| Err(copy())).collect()
    });
    for (waiter, outcome) in waiters.into_iter().zip(outcomes) {
        drop(waiter.send(outcome));
    }
}
