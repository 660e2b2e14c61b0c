//! Where a session's environment is kept. It is never stored, so the slot is empty after a restart.

use std::sync::Arc;

use tokio::sync::watch;

use crate::settings::Environment;

/// A session shares this with the registry, which keeps it while the session is out of memory.
#[derive(Clone, Default)]
pub struct EnvironmentSlot(watch::Sender<Option<Arc<Environment>>>);

impl EnvironmentSlot {
    pub fn get(&self) -> Option<Arc<Environment>> {
        self.0.borrow().clone()
    }

    pub fn follow(&self) -> watch::Receiver<Option<Arc<Environment>>> {
        self.0.subscribe()
    }

    pub fn set(&self, environment: Arc<Environment>) {
        self.0.send_replace(Some(environment));
    }

    pub fn set_if_empty(&self, environment: Arc<Environment>) {
        self.0.send_modify(|own| {
            own.get_or_insert(environment);
        });
    }

    /// Takes over what belongs to a client's login, such as its display and its agent's socket.
    pub fn take_login(&self, client: &Environment) {
        self.0.send_modify(|own| *own = own.as_ref().map(|own| Arc::new(own.reconnected(client))));
    }
}
