//! The threads that own the two connections.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{iter, thread};

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};

const QUEUE: usize = 256;
const GONE: &str = "the database thread has ended";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Survives a crash of the broker.
    Commit,
    /// Survives a power cut.
    Fsync,
}

/// A panic in one session's query must not end the thread that serves them all.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("a database call panicked")))
}

type Read = Box<dyn FnOnce(&Connection) + Send>;

#[derive(Clone)]
pub struct Reader(mpsc::Sender<Read>);

impl Reader {
    pub fn start(db: Connection) -> Result<Self> {
        let (sender, mut reads) = mpsc::channel::<Read>(QUEUE);
        let serve = move || iter::from_fn(|| reads.blocking_recv()).for_each(|read| read(&db));
        thread::Builder::new().name("store-read".into()).spawn(serve)?;
        Ok(Self(sender))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let read = move |db: &Connection| drop(answer.send(guarded(|| query(db))));
        self.0.send(Box::new(read)).await.ok().context(GONE)?;
        answered.await.context(GONE)?.context("cannot read the database")
    }
}

type Change = Box<dyn FnOnce(&Connection) -> Result<()> + Send>;

struct Write {
    durability: Durability,
    work: Change,
    committed: oneshot::Sender<Result<()>>,
}

#[derive(Clone)]
pub struct Writer(mpsc::Sender<Write>);

impl Writer {
    pub fn start(db: Connection) -> Result<Self> {
        let (sender, mut writes) = mpsc::channel(QUEUE);
        let serve = move || {
            let mut batch = Vec::new();
            while writes.blocking_recv_many(&mut batch, QUEUE) > 0 {
                commit_together(&db, std::mem::take(&mut batch));
            }
        };
        thread::Builder::new().name("store-write".into()).spawn(serve)?;
        Ok(Self(sender))
    }

    /// Runs `change` atomically, and returns once it is committed.
    pub async fn run<T: Send + 'static>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ((keep, kept), (committed, outcome)) = (oneshot::channel(), oneshot::channel());
        let work = Box::new(move |db: &Connection| change(db).map(|value| drop(keep.send(value))));
        self.0.send(Write { durability, work, committed }).await.ok().context(GONE)?;
        outcome.await.context(GONE)?.context("cannot write to the database")?;
        kept.await.context(GONE)
    }
}

/// One transaction and at most one fsync for all writes that waited, each in its own savepoint.
fn commit_together(db: &Connection, batch: Vec<Write>) {
    let fsync = batch.iter().any(|write| write.durability == Durability::Fsync);
    let (works, waiters): (Vec<_>, Vec<_>) =
        batch.into_iter().map(|write| (write.work, write.committed)).unzip();
    let mut outcomes = Vec::with_capacity(waiters.len());
    let transact = || {
        db.pragma_update(None, "synchronous", if fsync { "full" } else { "normal" })?;
        let mut transaction = db.unchecked_transaction()?;
        for work in works {
            let savepoint = transaction.savepoint()?;
            let outcome = guarded(|| work(&savepoint)).and_then(|()| Ok(savepoint.commit()?));
            // Some errors, a full disk among them, make SQLite roll the whole transaction back.
            if db.is_autocommit() {
                outcome?;
            } else {
                outcomes.push(outcome);
            }
            ensure!(!db.is_autocommit(), "the transaction was rolled back");
        }
        Ok(transaction.commit()?)
    };
    if let Err::<(), anyhow::Error>(error) = transact() {
        outcomes = waiters.iter().map(|_| Err(anyhow!("{error}"))).collect();
    }
    for (waiter, outcome) in waiters.into_iter().zip(outcomes) {
        drop(waiter.send(outcome));
    }
}
