//! Keeps a bug within the request or the turn that met it.

use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow};
use futures_util::FutureExt;

/// Turns a panic into an error. The panic hook has logged where it happened.
pub async fn catch_panic<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let caught = AssertUnwindSafe(work).catch_unwind().await;
    caught.unwrap_or_else(|_| Err(anyhow!("snaga hit a bug; the broker's log has the details")))
}

/// Locks a mutex even if a thread has panicked under it, so that one bug does not fail every later user.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
