//! Work that is asked for again and again, and of which only the latest run matters.

use tokio::sync::{Mutex, MutexGuard};

/// However often it is asked for, one run goes on and one more waits.
#[derive(Default)]
pub struct OneAtATime {
    waiting: Mutex<()>,
    running: Mutex<()>,
}

impl OneAtATime {
    /// Waits for the present run to end. Returns `None` if another waits already, which then does the work.
    pub async fn enter(&self) -> Option<MutexGuard<'_, ()>> {
        let _waiting = self.waiting.try_lock().ok()?;
        Some(self.running.lock().await)
    }
}
