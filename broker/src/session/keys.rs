//! The keys of the requests that are under way.
//!
//! A client that reconnects sends a request again while the first copy may still be at work, and so not
//! yet in the log. The second copy waits here, and then finds the first one's record.

use std::collections::HashSet;

use tokio::sync::watch;

#[derive(Default)]
pub struct KeysInUse(watch::Sender<HashSet<String>>);

/// The key is free again when this drops.
pub struct KeyClaim<'a> {
    keys: &'a KeysInUse,
    key: String,
}

impl KeysInUse {
    pub async fn claim(&self, key: &str) -> KeyClaim<'_> {
        let mut changes = self.0.subscribe();
        while !self.0.send_if_modified(|keys| keys.insert(key.to_owned())) {
            // It cannot fail while `self` holds the sender.
            let _ = changes.changed().await;
        }
        KeyClaim { keys: self, key: key.to_owned() }
    }
}

impl Drop for KeyClaim<'_> {
    fn drop(&mut self) {
        self.keys.0.send_if_modified(|keys| keys.remove(&self.key));
    }
}
