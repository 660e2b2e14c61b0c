//! Work beside the turn that a record sets off. None of it holds up the commit.

use snaga_shared::Outcome;

use super::Session;
use super::journal::Locked;
use crate::knowledge::git;
use crate::record::{Entry, Record};

impl Locked<'_> {
    /// The state already includes `entries`.
    pub fn react(&mut self, entries: &[Entry]) {
        for Entry { record, .. } in entries {
            if let Record::TurnEnded { outcome: Outcome::Done, .. } = record {
                self.learn_later();
            }
            match record {
                Record::TerminalOpened(terminal) => self.session.mind(terminal.clone()),
                Record::ToolResult(_)
                | Record::TurnEnded { .. }
                | Record::Moved { .. }
                | Record::Configured { .. } => self.session.refresh_git(),
                _ => {}
            }
        }
    }
}

impl Session {
    /// However often this is called, one git runs and one more waits.
    pub fn refresh_git(&self) {
        let Some(session) = self.me.upgrade().filter(|_| self.feed.has_viewer()) else { return };
        tokio::spawn(async move {
            let Ok(waiting) = session.git_queue.waiting.try_lock() else { return };
            let _running = session.git_queue.running.lock().await;
            drop(waiting);
            let (settings, workspace) = (session.settings().await, session.state().await.workspace);
            let is_wanted = settings.is_ok_and(|settings| settings.git_bar);
            let status = if is_wanted { git::status(&workspace, &session.environment()).await } else { None };
            if session.feed.0.borrow().info.git != status {
                session.feed.edit_status(|info| info.git = status);
            }
        });
    }
}

#[derive(Default)]
pub struct GitQueue {
    waiting: tokio::sync::Mutex<()>,
    running: tokio::sync::Mutex<()>,
}
