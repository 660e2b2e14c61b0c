//! Tells a user who is not looking: at the time through their command, and afterwards on attach.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use snaga_shared::{Outcome, Timestamp};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::Session;
use super::journal::Locked;
use crate::record::{Entry, Record};
use crate::store::Unseen;
use crate::text;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const FILES_NAMED: usize = 6;

impl Locked<'_> {
    /// Runs `notify.command` if these records are news and the owner has no client attached.
    pub fn notify(&self, entries: &[Entry]) {
        let Some(settings) = self.setup.as_ref().map(|setup| &setup.settings) else { return };
        let news = entries.iter().rev().find_map(|entry| match &entry.record {
            Record::TurnEnded { outcome: Outcome::Failed, error, .. } => {
                Some(("failed", error.clone().unwrap_or_default()))
            }
            // A script that waits for its own turn needs no telling, and neither does /compact.
            Record::TurnEnded { outcome: Outcome::Done, .. }
                if self.state.work.lead.is_none()
                    && self.state.turn.as_ref().is_some_and(|turn| !turn.unattended) =>
            {
                Some(("finished", String::new()))
            }
            Record::ApprovalAsked(approval) => Some(("waiting", approval.to_string())),
            Record::Suspended(pause) => Some(("waiting", pause.reason.clone())),
            _ => None,
        });
        if let (Some(script), Some((event, detail)), false) =
            (&settings.notify_command, news, self.session.feed.has_owner_attached())
        {
            let state = &self.state;
            let detail = text::preview(&detail, 1000);
            let input = json!({"event": event, "session": state.name, "title": state.title, "workspace": state.workspace, "detail": detail});
            let mut command = Command::new("/bin/sh");
            command.args(["-c", script]).env_clear().envs(self.session.environment().without_keys(settings));
            command.env("SNAGA_SESSION", &state.name).current_dir(if state.workspace.is_dir() {
                &*state.workspace
            } else {
                "/".as_ref()
            });
            let id = self.session.id;
            tokio::spawn(async move {
                run(command, format!("{input}\n"))
                    .await
                    .unwrap_or_else(|error| log::warn!("session {id}: notify.command: {error:#}"));
            });
        }
    }
}

async fn run(mut command: Command, input: String) -> Result<()> {
    snaga_shared::process::detach(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()));
    let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
    // It need not read its input, which is smaller than a pipe.
    let _ = child.stdin.take().context("it has no input")?.write_all(input.as_bytes()).await;
    let status = timeout(COMMAND_TIMEOUT, child.wait()).await.context("it took too long")??;
    ensure!(status.success(), "{status}");
    Ok(())
}

impl Session {
    /// A line on what the agent has done since a person last looked, if anything.
    pub async fn while_away(&self) -> Result<Option<String>> {
        let unseen = if self.feed.has_owner_attached() { None } else { self.store().unseen(self.id).await? };
        let Some(Unseen { since, turns, calls, compactions, changed }) = unseen else { return Ok(None) };
        let counted = |count: usize, noun: &str| (count > 0).then(|| text::counted(count, noun));
        let mut files = changed
            .iter()
            .take(FILES_NAMED)
            .map(|path| format!("`{}`", text::preview(path, 80)))
            .collect::<Vec<_>>()
            .join(", ");
        files.extend(
            counted(changed.len().saturating_sub(FILES_NAMED), "other")
                .map(|others| format!(" and {others}")),
        );
        let facts = [
            counted(turns, "turn").map(|turns| format!("{turns} ended")),
            counted(calls, "tool call"),
            counted(compactions, "compaction"),
            (!changed.is_empty()).then(|| format!("changed {files}")),
        ];
        let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        let minutes = Duration::from_secs(Timestamp::now().since(since).as_secs() / 60 * 60);
        let span = if minutes.is_zero() {
            String::new()
        } else {
            format!(" ({})", humantime::format_duration(minutes))
        };
        Ok((!facts.is_empty()).then(|| format!("**While you were away{span}:** {facts}")))
    }
}
