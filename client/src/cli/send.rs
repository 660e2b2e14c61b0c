//! `snaga send`

use std::process::ExitCode;

use anyhow::{Result, bail};
use snaga_shared::{Outcome, Reply, Seq, SessionId};

use super::args::Send;
use super::shell::Shell;
use super::stdio;
use super::wait::{self, Report, Rest, verdict};

pub async fn run(mut shell: Shell, Send { target, wait, overrides, text }: Send) -> Result<ExitCode> {
    let session = shell.find(target).await?;
    let text = stdio::message(&text)?;
    shell.configure(session.id, overrides).await?;
    let stored = submit(&mut shell, session.id, text, false).await?;
    let Some(message) = stored.filter(|_| wait) else { return Ok(ExitCode::SUCCESS) };

    let mut report = Report::on(&mut shell.link, session.id, message)?;
    let rest = report.until_rest(&mut shell.link).await?;
    if !report.text.is_empty() {
        stdio::say(&report.text)?;
    }
    match rest {
        Rest::Ended(Outcome::Done, _) => Ok(ExitCode::SUCCESS),
        Rest::Ended(Outcome::Failed, error) => bail!(error.unwrap_or_default()),
        Rest::Ended(Outcome::Interrupted, _) => {
            crate::text::warn("the turn was interrupted");
            Ok(ExitCode::SUCCESS)
        }
        Rest::Held(session) => Ok(verdict(&session)),
    }
}

/// Sends text, and prints what a slash command answers. Returns where a message was stored.
pub async fn submit(
    shell: &mut Shell,
    session: SessionId,
    text: String,
    unattended: bool,
) -> Result<Option<Seq>> {
    match shell.submit(session, text, unattended).await? {
        Reply::Suggested { .. } => crate::text::warn("suggested; the agent gets it if a driver accepts it"),
        Reply::Begun { seq } => wait::chore(&mut shell.link, session, seq).await?,
        Reply::Stored { seq } => return Ok(Some(seq)),
        Reply::Terminal { terminal } => stdio::say(&terminal.to_string())?,
        Reply::Text { text } | Reply::Draft { text } | Reply::Switch { name: text, .. } => stdio::say(&text)?,
        Reply::Answered { approval } => stdio::say(&format!("{}: {}", approval.tool, approval.subject))?,
        _ => {}
    }
    Ok(None)
}
