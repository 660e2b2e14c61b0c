//! What is kept in memory for the workspaces that are in use: a tracker, and an open database.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::connection::Parking;
use super::tracker::Tracker;
use crate::panics::lock;

/// Each takes five descriptors. The others are opened for each call, and listed for each snapshot.
const MOST: usize = 64;

/// One that has been unused for this long goes when another is opened, or a turn ends.
const IDLE_TIME: Duration = Duration::from_mins(30);

#[derive(Default)]
pub struct Stores(Mutex<HashMap<PathBuf, (Arc<Store>, Instant)>>);

#[derive(Default)]
pub struct Store {
    pub tracker: Mutex<Tracker>,
    pub parking: Parking,
}

impl Stores {
    pub fn of(&self, root: &Path) -> Arc<Store> {
        if !lock(&self.0).contains_key(root) {
            self.close_unused();
        }
        let mut stores = lock(&self.0);
        if stores.len() >= MOST && !stores.contains_key(root) {
            return Arc::default();
        }
        let (store, used) = stores.entry(root.to_owned()).or_insert_with(|| (Arc::default(), Instant::now()));
        *used = Instant::now();
        store.clone()
    }

    pub fn close_unused(&self) {
        let is_unused =
            |root: &PathBuf, (_, used): &mut (_, Instant)| used.elapsed() > IDLE_TIME || !root.exists();
        // Closing a watch or a database takes a while, so it happens once the lock is free.
        let _unused: Vec<_> = lock(&self.0).extract_if(is_unused).collect();
    }
}
