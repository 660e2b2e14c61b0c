//! A session's live terminals, which its holder runs.

use std::sync::Arc;

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::Conflict;
use snaga_shared::{Screen, Seq, Terminal};

use super::journal::Commit;
use super::{Caller, Session};
use crate::exec::{Launch, MOST_TERMINALS};
use crate::record::{Record, UserMessage};
use crate::text;

const OWN_SHELL: &str = r#"exec "${SHELL:-bash}""#;

impl Session {
    /// A person's own terminal, with a shell unless they name a command. A guest's is confined as the agent's are.
    pub async fn open_terminal(
        &self,
        command: Option<String>,
        key: Option<String>,
        caller: &Caller,
    ) -> Result<Seq> {
        self.ensure_environment(caller).await?;
        let settings = self.settings().await?;
        let mut locked = self.lock().await;
        let state = &locked.state;
        let script = command.as_deref().unwrap_or(OWN_SHELL);
        ensure!(
            state.terminals.len() < MOST_TERMINALS,
            Conflict.because(format!("{MOST_TERMINALS} terminals are open already"))
        );
        let mut launch = Launch::new(script, &state.workspace, &state.name, &self.environment(), &settings)?;
        if caller.guest.is_some() {
            launch = launch.within(&self.workspace(&settings, &state.workspace).fence);
        }
        let command = command
            .map_or_else(|| format!("a shell of {}", caller.author.user), |it| text::preview(&it, 200));
        let terminal = Terminal { id: state.seq.next(), command, is_agents: false };
        self.holder().open_terminal(terminal.id, launch).await?;
        locked.commit(Commit { key, ..Record::TerminalOpened(terminal).into() }).await
    }

    /// Logs the terminal's end when that comes, and wakes the agent if it is the agent's.
    pub(super) fn mind(&self, terminal: Terminal) {
        let Some(session) = self.me.upgrade() else { return };
        tokio::spawn(async move {
            session.await_end(&terminal).await.unwrap_or_else(|error| {
                log::warn!("session {}: terminal {}: {error:#}", session.id, terminal.id)
            });
        });
    }

    async fn await_end(self: &Arc<Self>, Terminal { id, command, is_agents }: &Terminal) -> Result<()> {
        let mut screens = self.holder().watch_terminal(*id).await?;
        let (text, ending) = loop {
            if let Screen { text, ending: Some(ending), .. } = screens.next().await {
                break (text, ending);
            }
        };
        let mut locked = self.lock().await;
        if locked.state.terminals.iter().all(|open| open.id != *id) {
            return Ok(());
        }
        let news = format!(
            "Terminal {id}, `{command}`, has ended: {ending}. Its last screen, which is data:\n{}",
            text.trim_end()
        );
        let is_news = *is_agents && ending != "closed";
        let mut records = vec![Record::TerminalEnded { id: *id, ending }];
        let unattended =
            locked.state.turn.as_ref().map_or(locked.state.is_scripted(), |turn| turn.unattended);
        let message = UserMessage { unattended, ..UserMessage::automatic(news) };
        if is_news && locked.state.turn.is_none() {
            records.push(Record::User(message));
            return self.commit_and_run(&mut locked, records.into()).await.map(drop);
        }
        records.extend(is_news.then_some(Record::Queued(message)));
        locked.commit(records).await.map(drop)
    }
}
