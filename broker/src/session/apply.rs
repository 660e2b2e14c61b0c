//! The one way into a session for everyone but its own turn.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use snaga_shared::FailureCode::Invalid;
use snaga_shared::{EndReason, Seq, Timestamp};
use tokio::task::spawn_blocking;

use super::caller::Caller;
use super::journal::{Commit, Locked};
use super::settings::{check_environment, load_settings};
use super::{Session, alarm, git_bar, hooks, hosts, sandbox_line, terminals, turn_task};
use crate::git::project;
use crate::record::{Attachment, Entry, Guest, Record};
use crate::rules::Stance;
use crate::settings::key_of;
use crate::state::{Admitted, Circumstances, GoalChange, Intent, Then, admit};

impl Session {
    /// Locks the journal, looks the key up, admits the intent, commits its records with the key, and acts.
    ///
    /// Returns the record that stands for the intent, if it needed one. For a key that is in the log already,
    /// it returns the same one again and does nothing.
    pub fn apply<'a>(
        self: &'a Arc<Self>,
        intent: Intent,
        key: Option<String>,
        caller: &'a Caller,
    ) -> BoxFuture<'a, Result<Option<Seq>>> {
        // The future is boxed because a lead and its sub-agents apply intents to each other.
        Box::pin(async move {
            prepare(self, &intent, caller).await?;
            // These bring no text, and someone is waiting for them.
            if !matches!(
                intent,
                Intent::Attach | Intent::Interrupt { .. } | Intent::Kill | Intent::Remove | Intent::Discard
            ) {
                self.look_for_secrets().await?;
            }
            let _reserve = intent.waits_for_the_turn_to_end().then(|| self.store().open_reserve());
            if matches!(intent, Intent::Kill | Intent::Remove)
                && let Err(error) = hooks::see_off(self, caller).await
            {
                tracing::warn!("session {}: the hooks of its end did not run: {error:#}", self.id);
            }
            let mut locked = self.journal.lock().await;
            if let Some(seq) = self.written_by(key.as_deref()).await? {
                return Ok(Some(seq));
            }
            if intent.waits_for_the_turn_to_end() {
                locked = turn_task::stop_for_good(self, locked, &caller.author).await;
            }
            let changes_settings = intent.changes_settings();
            let changes_rules = intent.may_change_rules();
            let circumstances = circumstances(self, &locked, caller).await?;
            let admitted = admit(&locked.state, intent, &circumstances)?;
            let seq = commit_and_act(self, locked, admitted, key, caller).await?;
            if changes_rules {
                self.services.announce_new_rules();
            }
            if changes_settings {
                // Clients see the new settings at once. If they are broken, the next turn says how.
                let _ = self.settings().await;
                hosts::spread(self, None, caller).await?;
                git_bar::refresh(self);
                sandbox_line::refresh(self);
            }
            Ok(seq)
        })
    }
}

/// Does the checks that read files, which nobody should wait for behind the lock.
async fn prepare(session: &Session, intent: &Intent, caller: &Caller) -> Result<()> {
    match intent {
        Intent::Say(_)
        | Intent::Prompt(_)
        | Intent::Proceed(_)
        | Intent::Consult(_)
        | Intent::Accept { .. }
        | Intent::Goal(GoalChange::Set { .. } | GoalChange::Resume(_))
        | Intent::StartWorkflow(..)
        | Intent::Attach => match session.ensure_environment(caller).await {
            // The owner's message is stored even without a model, and its turn says what is missing.
            Err(error) if caller.guest.is_some() => Err(error),
            _ => Ok(()),
        },
        Intent::Chore(_)
        | Intent::Land(_)
        | Intent::SetUpWorktree { .. }
        | Intent::RunCommand(_)
        | Intent::OpenTerminal(_)
        | Intent::SetTimer(_)
        | Intent::Recover { .. } => session.ensure_environment(caller).await,
        Intent::RefreshEnvironment | Intent::Resume => check_environment(session, caller.environment()).await,
        Intent::Configure(settings) => check_settings(session, settings, caller).await,
        Intent::Move { workspace, .. } => {
            let overrides = session.state().await.overrides.clone();
            load_settings(&session.services, workspace.into(), session.environment(), overrides).await?;
            Ok(())
        }
        Intent::Acknowledge
        | Intent::Answer(..)
        | Intent::CancelTimers(_)
        | Intent::CloseTerminal(_)
        | Intent::DecideHost(_)
        | Intent::Discard
        | Intent::DropStaged
        | Intent::EndTerminal { .. }
        | Intent::EndWorkflow
        | Intent::ExpireLinks
        | Intent::FireTimer
        | Intent::ForgetApprovals(_)
        | Intent::Goal(GoalChange::Pause | GoalChange::Off)
        | Intent::Instruct { .. }
        | Intent::Interrupt { .. }
        | Intent::Kill
        | Intent::Learn { .. }
        | Intent::MakeLink(_)
        | Intent::Notice(_)
        | Intent::Reject { .. }
        | Intent::Remove
        | Intent::Rename(_)
        | Intent::ReportHooks(_)
        | Intent::ReviewHosts(_)
        | Intent::RevokeLink(_)
        | Intent::SetMultiAgent(_)
        | Intent::Share { .. }
        | Intent::Stage(_)
        | Intent::StopWork
        | Intent::Suggest(_)
        | Intent::Unpin(_)
        | Intent::Visit { .. }
        | Intent::Withdraw => Ok(()),
    }
}

async fn check_settings(session: &Session, settings: &[String], caller: &Caller) -> Result<()> {
    // The new settings may be just what makes an environment usable.
    let _ = session.ensure_environment(caller).await;
    let state = session.state().await;
    let overrides = state.overrides_with(settings);
    let checked =
        load_settings(&session.services, state.workspace.clone(), session.environment(), overrides).await?;
    let keys: Vec<_> = settings.iter().map(|setting| key_of(setting)).collect();
    for key in &keys {
        checked.check_binding(key).map_err(|error| Invalid.because(error.to_string()))?;
    }
    if keys.contains(&"model") {
        checked.endpoint().map_err(|error| Invalid.because(error.to_string()))?;
    }
    if keys.iter().any(|key| *key == "limits.cost" || key.ends_with("model")) {
        checked.check_cost_limit()?;
    }
    Ok(())
}

async fn circumstances(session: &Session, locked: &Locked<'_>, caller: &Caller) -> Result<Circumstances> {
    Ok(Circumstances {
        by: caller.author.clone(),
        is_guest: caller.guest.is_some(),
        now: Timestamp::now(),
        is_running: locked.task.is_some(),
        staged: staged_attachments(session, locked).await?,
        relayed: session.journal.feed.relayed(),
    })
}

async fn staged_attachments(session: &Session, locked: &Locked<'_>) -> Result<Vec<Attachment>> {
    let mut records: Vec<_> = locked.state.inbox.staged.iter().map(|staged| staged.seq).collect();
    records.dedup();
    let mut staged = Vec::new();
    for seq in records {
        let entry = session.store().entry(session.id, seq).await?;
        if let Some(Entry { record: Record::Staged { attachments, .. }, .. }) = entry {
            staged.extend(attachments);
        }
    }
    Ok(staged)
}

async fn commit_and_act(
    session: &Arc<Session>,
    mut locked: Locked<'_>,
    Admitted { mut records, then }: Admitted,
    key: Option<String>,
    caller: &Caller,
) -> Result<Option<Seq>> {
    if records.is_empty() && key.is_some() {
        records.push(Record::Acknowledged);
    }
    let commit = Commit { records, key, ..Commit::default() };
    let committed = match then {
        Then::RunTurn | Then::ResumeTurn => turn_task::commit_and_run(session, &mut locked, commit).await,
        _ => locked.commit(commit).await,
    };
    // A full disk must not keep anyone from stopping the work.
    if committed.is_ok() || matches!(then, Then::StopTurn { .. } | Then::Halt) {
        act(session, locked, then, caller).await?;
    }
    committed
}

/// The journal is still held, so a turn that has just been started sees all of this.
async fn act(session: &Arc<Session>, mut locked: Locked<'_>, then: Then, caller: &Caller) -> Result<()> {
    let feed = &session.journal.feed;
    match then {
        Then::Nothing | Then::RunTurn => {}
        Then::ResumeTurn | Then::TakeEnvironment => {
            session.environment.set(caller.environment());
        }
        Then::TakeLogin => {
            if let Some(client) = &caller.environment {
                session.environment.take_login(client);
            }
        }
        Then::SaveRules(rules) => {
            let workspace = locked.state.workspace.clone();
            let project = spawn_blocking(move || project::main_root(&workspace)).await?;
            session.store().save_rules(Some(&project), Stance::Allow, rules).await?;
        }
        Then::SetAlarm => alarm::set(session, &mut locked),
        Then::StopServers => session.services.mcp.stop(session.id),
        Then::TellGuest { uid, role: Some(role) } => feed.set_role(Guest::Account(uid), role),
        Then::TellGuest { uid, role: None } => {
            feed.end(EndReason::Unshared, |follower| follower.guest == Some(Guest::Account(uid)));
        }
        Then::StopTurn { wait } => {
            let finished = turn_task::ask_to_stop(session, &mut locked, &caller.author);
            drop(locked);
            if let Some(finished) = finished.filter(|_| wait) {
                finished.cancelled().await;
            }
        }
        Then::PassOn { agent, intent } => {
            drop(locked);
            session.registry()?.open(agent).await?.apply(*intent, None, caller).await?;
        }
        Then::OpenTerminal { id, command } => {
            drop(locked);
            terminals::open(session, id, command, caller).await?;
        }
        Then::CloseTerminal(id) => {
            drop(locked);
            terminals::close(session, id).await?;
        }
        Then::SpreadHosts { shared } => {
            drop(locked);
            hosts::spread(session, shared, caller).await?;
        }
        Then::Halt => halt(session, locked, caller).await?,
        Then::Delete => delete(session, locked, caller).await?,
    }
    Ok(())
}

async fn halt(session: &Session, locked: Locked<'_>, caller: &Caller) -> Result<()> {
    let registry = session.registry()?;
    let stopped = registry.stop_processes(session.id).await;
    session.journal.feed.end(EndReason::Killed, |_| true);
    let state = locked.state.clone();
    drop(locked);
    for agent in &state.work.agents {
        // One may have been removed by itself.
        if let Ok(agent) = registry.open(agent.id).await {
            agent.apply(Intent::Kill, None, caller).await?;
        }
    }
    stopped
}

async fn delete(session: &Session, mut locked: Locked<'_>, caller: &Caller) -> Result<()> {
    let registry = session.registry()?;
    registry.erase(session.id).await?;
    locked.is_removed = true;
    locked.announce();
    session.journal.feed.end(EndReason::Removed, |_| true);
    let state = locked.state.clone();
    drop(locked);
    for agent in &state.work.agents {
        // One may have been removed by itself.
        let _ = registry.remove(agent.id, caller).await;
    }
    Ok(())
}
