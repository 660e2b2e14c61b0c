//! Lets one piece of work at a time have a folder, in the order of asking.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::OwnedMutexGuard;

use crate::panics;

type Queue = tokio::sync::Mutex<()>;

/// The next in the queue goes on when this drops.
pub type QueuePlace = OwnedMutexGuard<()>;

#[derive(Default)]
pub struct Queues(Mutex<HashMap<PathBuf, Weak<Queue>>>);

impl Queues {
    pub async fn wait_for(&self, folder: &Path) -> QueuePlace {
        self.queue_of(folder).lock_owned().await
    }

    fn queue_of(&self, folder: &Path) -> Arc<Queue> {
        let mut queues = panics::lock(&self.0);
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(folder).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(folder.to_owned(), Arc::downgrade(&queue));
        queue
    }
}
