//! Work beside the turn that a record sets off. None of it holds up the commit.

use std::time::Duration;

use snaga_shared::Outcome;

use super::Session;
use super::journal::Locked;
use crate::git;
use crate::record::{Entry, Record};

/// MCP servers outlast a turn by this long, since they may be slow to start and hold state.
const SERVERS_KEPT: Duration = Duration::from_secs(3600);

impl Locked<'_> {
    /// The state already includes `entries`.
    pub fn react(&self, entries: &[Entry]) {
        let session = self.session;
        session.answered.notify_waiters();
        for Entry { record, .. } in entries {
            match record {
                Record::TerminalOpened(terminal) => session.mind(terminal.clone()),
                Record::ToolResult(_) | Record::Configured { .. } => session.refresh_git(),
                Record::Moved { .. } => {
                    session.services.mcp.stop(session.id);
                    session.refresh_git();
                }
                Record::TurnEnded { outcome, .. } => {
                    session.refresh_git();
                    self.release_servers();
                    if *outcome == Outcome::Done {
                        self.learn_later();
                    }
                }
                _ => {}
            }
        }
        let concerns_lead = |Entry { record, .. }: &Entry| {
            matches!(
                record,
                Record::ApprovalAsked(_)
                    | Record::ApprovalAnswered { .. }
                    | Record::TurnEnded { .. }
                    | Record::Suspended(_)
            )
        };
        if let Some(((lead, _), session)) = self.state.work.lead.clone().zip(session.me.upgrade())
            && entries.iter().any(concerns_lead)
        {
            tokio::spawn(async move { session.other(lead).await?.look_at_team().await });
        }
    }

    fn release_servers(&self) {
        let services = self.session.services.clone();
        let id = self.session.id;
        let idle = if self.state.is_scripted() { Duration::ZERO } else { SERVERS_KEPT };
        if services.mcp.of(id).is_some() && self.state.turn.is_none() {
            tokio::spawn(async move { services.mcp.stop_when_idle(id, idle).await });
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
            let settings = session.settings().await;
            let workspace = session.state().await.workspace;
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
