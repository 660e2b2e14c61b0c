//! Tells a user who is not looking, through their `notify.command`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;
use snaga_shared::{Attention, Outcome};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::tmux::TmuxPane;
use crate::git::search_path;
use crate::record::{Entry, HostRecord, Record};
use crate::settings::{Environment, Settings};
use crate::state::State;
use crate::text;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Occasion {
    Finished,
    Failed,
    Waiting,
}

struct News {
    occasion: Occasion,
    attention: Option<Attention>,
    detail: String,
}

/// Starts `notify.command` if these records are news, and all of `panes` are hidden. `state` is the one before the
/// records.
pub fn tell_of(
    entries: &[Entry],
    state: &State,
    settings: &Settings,
    environment: &Environment,
    panes: Vec<TmuxPane>,
) {
    let Some(script) = &settings.notify_command else { return };
    let Some(news) = entries.iter().rev().find_map(|entry| news_in(&entry.record, state)) else { return };
    let input = json!({
        "event": news.occasion,
        "attention": news.attention,
        "session": state.name,
        "title": state.title,
        "workspace": state.workspace,
        "detail": text::preview(&news.detail, 1000),
    });
    let folder = if state.workspace.is_dir() { &state.workspace } else { Path::new("/") };
    let mut command = Command::new("/bin/sh");
    environment.hand_down(&mut command);
    command.args(["-c", script]).current_dir(folder);
    let environment = search_path::guarded(environment, &state.workspace);
    command.env_clear().envs(environment.without_keys(settings)).env("SNAGA_SESSION", &state.name);
    tokio::spawn(async move {
        for pane in panes {
            if !pane.is_hidden(&environment).await {
                return;
            }
        }
        if let Err(error) = run(command, format!("{input}\n")).await {
            tracing::warn!("notify.command: {error:#}");
        }
    });
}

fn news_in(record: &Record, state: &State) -> Option<News> {
    let news =
        |occasion, attention, detail: &str| Some(News { occasion, attention, detail: detail.to_owned() });
    let waiting = |attention, detail: &str| news(Occasion::Waiting, Some(attention), detail);
    match record {
        Record::TurnEnded { outcome: Outcome::Failed, error, .. } => {
            news(Occasion::Failed, Some(Attention::Failed), error.as_deref().unwrap_or_default())
        }
        Record::TurnEnded { outcome: Outcome::Done, .. } => match state.work.needs_person() {
            Some(need) if state.turn.as_ref()?.has_message => waiting(Attention::Goal, need),
            // A script that waits for its own turn needs no telling, and neither does `/compact`.
            _ if state.is_unattended() || state.work.lead().is_some() => None,
            _ if state.has_open_plan() => news(Occasion::Finished, Some(Attention::Plan), "a plan waits"),
            _ => news(Occasion::Finished, None, ""),
        },
        Record::ApprovalAsked(approval) | Record::Host(HostRecord::Asked { approval, .. }) => {
            waiting(Attention::of(approval), &approval.to_string())
        }
        Record::Suspended(pause) if pause.at_limit => waiting(Attention::Limit, &pause.reason),
        Record::Suspended(pause) => waiting(Attention::Interrupted, &pause.reason),
        Record::Suggested(message) => {
            waiting(Attention::Suggestion, &format!("{} suggests: {}", message.author, message.text))
        }
        _ => None,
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
