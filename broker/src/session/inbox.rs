//! What people ask of a session. Nothing here waits for a model.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use snaga_shared::FailureCode::{Conflict, Invalid, NotFound};
use snaga_shared::{EndReason, Seq, SessionInfo, Submit, limits};

use super::journal::{Commit, Locked};
use super::{Caller, Session};
use crate::git::project;
use crate::media::NewAttachment;
use crate::record::{Chore, Origin, Record, ToolCall, UserMessage, Verdict};
use crate::settings;
use crate::store::Chunk;
use crate::text::{self, grouped};
use crate::tools;

const INTERRUPTED: &str = "the session has an interrupted turn; /resume or /interrupt it first";

const QUEUE_LIMIT: usize = 100;
const NAME_LIMIT: usize = 64;
const CHUNK_BYTES: u64 = 1 << 20;

pub fn check_name(name: &str) -> Result<()> {
    let fault = match name {
        "" => "is empty",
        _ if name.chars().count() > NAME_LIMIT => "is longer than 64 characters",
        _ if name.contains(char::is_control) => "holds a control character",
        _ if name.trim() != name || name.starts_with('-') => {
            "starts with a dash, or starts or ends with a space"
        }
        _ => return Ok(()),
    };
    Err(Invalid.because(format!("the name {:?} {fault}", text::head(name, 80))).into())
}

pub fn check_message(text: &str) -> Result<()> {
    let size = grouped(text.len());
    let limit = grouped(limits::MESSAGE);
    ensure!(!text.trim().is_empty(), Invalid.because("the message is empty"));
    ensure!(
        text.len() <= limits::MESSAGE,
        Invalid.because(format!("the message has {size} bytes, and the limit is {limit}"))
    );
    Ok(())
}

impl Locked<'_> {
    /// The records for a message that `caller` sends or accepts.
    pub async fn arrival(&self, mut message: UserMessage, caller: &Caller) -> Result<Vec<Record>> {
        ensure!(
            self.state.queued.len() < QUEUE_LIMIT,
            Conflict.because(format!("{QUEUE_LIMIT} messages are queued already"))
        );
        ensure!(
            !self.state.killed || caller.guest.is_none(),
            Conflict.because("the owner has stopped this session")
        );
        message.attachments = self.with_staged(message.attachments).await?;
        Ok(match (&self.state.turn, &self.run) {
            (None, _) => vec![Record::User(message)],
            (Some(_), Some(_)) => vec![Record::Queued(message)],
            (Some(_), None) => {
                vec![Record::Queued(message), Record::Resumed { by: Some(caller.author.clone()) }]
            }
        })
    }
}

impl Session {
    pub async fn info(&self) -> Result<SessionInfo> {
        let mut info = self.feed.status();
        info.branch = project::branch(info.workspace.as_ref());
        if !self.feed.has_owner_attached() {
            info.unread = self.store().unread(self.id).await?;
        }
        Ok(info)
    }

    /// What an earlier copy of a request wrote, if this one is a resend.
    pub async fn written_by(&self, key: &Option<String>) -> Result<Option<Seq>> {
        match key {
            Some(key) => self.store().written_by(self.id, key.clone()).await,
            None => Ok(None),
        }
    }

    /// Stores a message. It answers the agent's question, starts a turn, or steers the open one at its next step.
    /// `records` go ahead of it, in the same commit.
    pub async fn submit(
        self: &Arc<Self>,
        Submit { text, key, unattended, .. }: Submit,
        enclosures: Vec<NewAttachment>,
        mut records: Vec<Record>,
        caller: &Caller,
    ) -> Result<Seq> {
        check_message(&text)?;
        self.prepare_for(caller).await?;
        let attachments = self.keep(enclosures).await?;
        let mut locked = self.lock().await;
        if let Some(seq) = self.written_by(&key).await? {
            return Ok(seq);
        }
        let answer = |text| Verdict {
            allow: true,
            always: false,
            by: crate::record::Decider::Person(caller.author.clone()),
            reason: Some(text),
        };
        if let Some(relayed) = locked
            .relayed
            .clone()
            .filter(|it| it.question && locked.state.pending_approvals().next().is_none())
        {
            let notice = Record::Notice {
                text: format!(
                    "{} answered {}: {text}",
                    caller.author,
                    relayed.agent.as_deref().unwrap_or_default()
                ),
            };
            drop(locked);
            self.pass_answer_on(relayed, answer(text)).await?;
            return self.commit(Commit { key, ..notice.into() }).await;
        }
        let question = locked.state.pending_approvals().find(|it| it.question).map(|it| it.id);
        if let Some(call) =
            question.filter(|_| attachments.is_empty() && records.is_empty() && locked.run.is_some())
        {
            let answered = Record::ApprovalAnswered { call, verdict: answer(text) };
            return locked.commit(Commit { key, ..answered.into() }).await;
        }
        let message = UserMessage {
            text,
            author: caller.author.clone(),
            unattended,
            attachments,
            ..UserMessage::default()
        };
        let ahead = records.len() as u64;
        records.extend(locked.arrival(message, caller).await?);
        let first = self.commit_and_run(&mut locked, Commit { records, key, ..Commit::default() }).await?;
        Ok(Seq(first.0 + ahead))
    }

    /// Has a task do it: at once, or between two steps of the open turn.
    pub async fn ask_for(
        self: &Arc<Self>,
        chore: Chore,
        key: Option<String>,
        caller: &Caller,
    ) -> Result<Seq> {
        self.ensure_environment(caller).await?;
        let mut locked = self.lock().await;
        let obstacle = match (&locked.state.turn, &locked.run) {
            _ if locked.state.chore.is_some() => {
                Some("a compaction, an undo or a review is already under way")
            }
            (Some(_), None) => Some(INTERRUPTED),
            (Some(_), Some(_))
                if matches!(chore, Chore::Clear | Chore::UndoTurns { .. } | Chore::RedoTurns { .. }) =>
            {
                Some("the agent is working; interrupt it first")
            }
            _ => None,
        };
        obstacle.map_or(Ok(()), |obstacle| Err(Conflict.because(obstacle)))?;
        let asked = Record::ChoreAsked { chore, by: caller.author.clone() };
        self.commit_and_run(&mut locked, Commit { key, ..asked.into() }).await
    }

    /// Runs a command of the owner's, as they would in a shell, and shows its result to the agent.
    pub async fn run_for_user(
        self: &Arc<Self>,
        command: &str,
        key: Option<String>,
        caller: &Caller,
    ) -> Result<Seq> {
        self.ensure_environment(caller).await?;
        let mut locked = self.lock().await;
        if let Some(seq) = self.written_by(&key).await? {
            return Ok(seq);
        }
        ensure!(locked.state.turn.is_none() || locked.run.is_some(), Conflict.because(INTERRUPTED));
        let call = ToolCall::aside(
            Origin::User,
            "shell",
            serde_json::json!({"command": command, "unconfined": true}),
        );
        self.commit_and_run(&mut locked, Commit { key, ..Record::ToolCall(call).into() }).await
    }

    /// Takes the caller's latest queued message back, and returns its text.
    pub async fn withdraw(&self, key: Option<String>, caller: &Caller) -> Result<String> {
        let mut locked = self.lock().await;
        let own = locked.state.queued.iter().rfind(|queued| queued.author.user == caller.author.user);
        let queued = own.ok_or_else(|| Conflict.because("no message of yours is queued"))?.seq;
        let entry = self.store().entry(self.id, queued).await?;
        let Some(Record::Queued(message)) = entry.map(|entry| entry.record) else {
            bail!("record {queued} should be a message")
        };
        locked
            .commit(Commit { key, ..Record::Withdrawn { queued, by: caller.author.clone() }.into() })
            .await?;
        Ok(message.text)
    }

    /// For records that need nothing else to happen.
    pub async fn log(&self, records: Vec<Record>, key: Option<String>) -> Result<()> {
        self.commit(Commit { records, key, ..Commit::default() }).await.map(drop)
    }

    /// Returns the warnings that the new settings raise.
    pub async fn configure(&self, settings: Vec<String>, caller: &Caller) -> Result<Vec<String>> {
        let _ = self.ensure_environment(caller).await;
        let mut locked = self.lock().await;
        let overrides = locked.state.overrides_with(&settings);
        let checked =
            self.services.settings(&locked.state.workspace, &self.environment(), &overrides).await?;
        if settings.iter().any(|setting| settings::key_of(setting) == "model") {
            checked.endpoint().map_err(|error| Invalid.because(error.to_string()))?;
        }
        if overrides != locked.state.overrides {
            locked.commit(Record::Configured { settings, by: caller.author.clone() }).await?;
        }
        drop(locked);
        self.settings().await?;
        Ok(checked.warnings)
    }

    pub async fn rename(&self, name: String, caller: &Caller) -> Result<()> {
        check_name(&name)?;
        self.commit(Record::Renamed { name, by: caller.author.clone() }).await.map(drop)
    }

    /// Ends the turn and every process of the session, and sends its clients away.
    pub async fn kill(self: &Arc<Self>, caller: &Caller) -> Result<()> {
        let mut locked = self.halt(&caller.author).await?;
        if !locked.state.killed {
            locked.commit(Record::Killed { by: caller.author.clone() }).await?;
        }
        self.feed.end(EndReason::Killed, |_| true);
        let agents = locked.state.work.agents.clone();
        drop(locked);
        for agent in agents {
            if let Ok(agent) = self.other(agent.id).await {
                Box::pin(agent.kill(caller)).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn remove(self: &Arc<Self>, caller: &Caller) -> Result<()> {
        let mut locked = self.halt(&caller.author).await?;
        self.store().remove(self.id).await?;
        locked.removed = true;
        self.holder().forget_all();
        let _ = std::fs::remove_dir_all(tools::Workspace::summaries_of(&self.services.paths, self.id));
        self.feed.end(EndReason::Removed, |_| true);
        Ok(())
    }

    /// A driver attaches: the session takes that login's agent socket and display, and reopens.
    pub(super) async fn welcome_driver(&self, caller: &Caller) -> Result<()> {
        // A broken settings file must not keep a person from their session.
        let _ = (self.ensure_environment(caller).await, self.settings().await);
        if let Some(client) = &caller.environment {
            self.environment
                .send_modify(|own| *own = own.as_ref().map(|own| Arc::new(own.reconnected(client))));
        }
        let mut locked = self.lock().await;
        if locked.state.killed {
            locked.commit(Record::Reopened).await?;
        }
        Ok(())
    }

    pub async fn read_result(&self, call: Seq, offset: u64) -> Result<Chunk> {
        let chunk = tools::read_stored(self.store(), self.id, call, offset, CHUNK_BYTES).await?;
        chunk.ok_or_else(|| NotFound.because(format!("{call} is not a call with a result")).into())
    }
}
