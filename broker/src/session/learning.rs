//! When the passive memory pass runs: after a turn, once the session has been quiet for a moment.

use std::time::Duration;

use anyhow::Result;
use snaga_shared::{Seq, SessionKind};
use tokio::time::sleep;

use super::journal::Locked;
use super::{Session, account_name, limits};
use crate::knowledge::memory::Memory;
use crate::record::{Record, RecordKind};
use crate::side_calls;

/// Turns that follow each other closer than this share one pass.
const QUIET: Duration = Duration::from_secs(2);
const MESSAGES_READ: usize = 30;

/// Fewer bytes than these, as in "yes, go on", are not worth a request.
const LEAST_SAID: usize = 20;

impl Locked<'_> {
    pub fn learn_later(&self) {
        let state = &self.state;
        let settings = self.setup.as_ref().map(|setup| &setup.settings);
        let is_wanted =
            settings.is_some_and(|it| it.passive_memory && !it.fast && limits::reached(state, it).is_none());
        if !is_wanted || state.kind == SessionKind::Ephemeral || state.last_said <= state.learned_through {
            return;
        }
        // The session may leave memory in the meantime.
        let registry = self.session.registry.clone();
        let id = self.session.id;
        let through = state.last_said;
        tokio::spawn(async move {
            sleep(QUIET).await;
            let Some(registry) = registry.upgrade() else { return };
            let learned = async { registry.open(id).await?.learn(through).await };
            learned.await.unwrap_or_else(|error| log::info!("session {id}: no memory pass: {error:#}"));
        });
    }
}

impl Session {
    async fn learn(&self, through: Seq) -> Result<()> {
        let state = self.state().await;
        let owner = account_name(rustix::process::geteuid().as_raw());
        if state.last_said != through || state.learned_through >= through {
            return Ok(());
        }
        let entries = self
            .store()
            .latest(self.id, state.learned_through.next()..through.next(), &[RecordKind::User], MESSAGES_READ)
            .await?;
        let messages = entries.into_iter().filter_map(|entry| match entry.record {
            Record::User(message)
                if message.author.user == owner && !message.automatic && !state.is_undone(entry.seq) =>
            {
                Some(message.text)
            }
            _ => None,
        });
        let messages: Vec<_> = messages.filter(|text| text.len() >= LEAST_SAID).collect();
        if messages.is_empty() {
            return Ok(());
        }
        let settings = self.settings().await?;
        let memory = Memory::of(self.store(), &state.workspace);
        let source = format!("said in {}", state.name);
        let (changes, usage) =
            side_calls::memory::learn(&self.side_model(&settings).await?, &memory, &messages, &source)
                .await?;
        self.commit(Record::Learned { changes, through: Some(through), usage }).await.map(drop)
    }
}
