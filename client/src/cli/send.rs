//! `snaga send`

use std::process::ExitCode;

use anyhow::{Result, bail};
use snaga_shared::{Outcome, Reply, Seq};

use super::args::Send;
use super::shell::Shell;
use super::stdio;
use super::wait::{Report, Rest, verdict};

pub async fn run(mut shell: Shell, Send { target, wait, overrides, text }: Send) -> Result<ExitCode> {
    let (session, text) = (shell.find(target).await?, stdio::message(&text)?);
    shell.configure(session.id, overrides).await?;
    let stored = show(shell.submit(session.id, text, false).await?)?;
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

/// Prints what a slash command answered. Returns where work began, if any did.
pub fn show(reply: Reply) -> Result<Option<Seq>> {
    match reply {
        Reply::Stored { seq } => return Ok(Some(seq)),
        Reply::Text { text } | Reply::Switch { name: text, .. } => stdio::say(&text)?,
        Reply::Answered { approval } => stdio::say(&format!("{}: {}", approval.tool, approval.subject))?,
        _ => {}
    }
    Ok(None)
}
