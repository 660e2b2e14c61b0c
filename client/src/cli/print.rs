//! `snaga -p`: one turn, for scripts.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use snaga_shared::{Outcome, Request, Role, SessionInfo, SessionKind, SessionState};
use tokio::time::sleep;

use super::args::Print;
use super::shell::Shell;
use super::wait::{Report, Rest};
use super::{exit, send, stdio};
use crate::text;
use snaga_shared::signals::Signals;

/// How a run ended: the `status` of its JSON, its exit status, and what standard error is told.
struct Ending(&'static str, u8, Option<String>);

pub async fn run(mut args: Print) -> Result<ExitCode> {
    let piped = if io::stdin().is_terminal() { String::new() } else { stdio::read_input()? };
    let typed = if args.prompt == ["-"] { String::new() } else { args.prompt.join(" ") };
    let prompt =
        [typed, piped].into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n");
    if prompt.is_empty() {
        text::warn("-p needs a prompt, as an argument or on standard input");
        return Ok(exit::USAGE.into());
    }
    args.overrides.settings.extend(args.fast.then(|| "fast=true".to_owned()));

    let mut signals = Signals::listen()?;
    let mut shell = Shell::open(&args.place.folder, Role::Drive).await?;
    let kind = if args.ephemeral { SessionKind::Ephemeral } else { SessionKind::Oneshot };
    let session = shell.latest_or_new(args.resume, kind, args.overrides).await?;
    let ran = turn(&mut shell, &session, prompt, args.timeout, &mut signals).await;
    if args.ephemeral {
        shell.link.call(Request::Remove { session: session.id }).await?;
    }

    let Some((report, Ending(status, code, complaint))) = ran? else { return Ok(ExitCode::SUCCESS) };
    let Report { text, usage, files_changed, .. } = report;
    if args.json {
        let session = session.name;
        stdio::say_json(&json!({
            "session": session, "status": status, "text": text, "usage": usage, "files_changed": files_changed, "error": complaint,
        }))?;
    } else if !text.is_empty() {
        stdio::say(&text)?;
    }
    complaint.into_iter().for_each(text::warn);
    Ok(code.into())
}

/// `None` if the prompt was a slash command that is already done.
async fn turn(
    shell: &mut Shell,
    session: &SessionInfo,
    prompt: String,
    timeout: Option<Duration>,
    signals: &mut Signals,
) -> Result<Option<(Report, Ending)>> {
    let Some(message) = send::show(shell.submit(session.id, prompt, true).await?)? else { return Ok(None) };
    let mut report = Report::on(&mut shell.link, session.id, message)?;
    let cut_short = tokio::select! {
        rest = report.until_rest(&mut shell.link) => {
            let ending = ending(rest?, report.was_refused);
            return Ok(Some((report, ending)));
        }
        () = sleep(timeout.unwrap_or(Duration::MAX)) => Ending("timeout", exit::TIMED_OUT, Some("timed out".into())),
        status = signals.next() => Ending("interrupted", status, Some("interrupted".into())),
    };
    let wind_down = async {
        shell.link.call(Request::Interrupt { session: session.id }).await?;
        report.until_rest(&mut shell.link).await
    };
    // A second signal means now.
    tokio::select! {
        rest = wind_down => drop(rest?),
        _ = signals.next() => {}
    }
    Ok(Some((report, cut_short)))
}

fn ending(rest: Rest, was_refused: bool) -> Ending {
    const REFUSED: &str = "a call was refused; -c permission=unrestricted lets the agent act unasked";
    match rest {
        Rest::Ended(Outcome::Done, _) if was_refused => {
            Ending("refused", exit::NEEDS_A_PERSON, Some(REFUSED.into()))
        }
        Rest::Ended(Outcome::Done, _) => Ending("done", 0, None),
        Rest::Ended(Outcome::Interrupted, _) => {
            Ending("interrupted", 1, Some("another client interrupted the turn".into()))
        }
        Rest::Ended(Outcome::Failed, error) => Ending("failed", 1, error),
        Rest::Held(session) if session.state == SessionState::Waiting => {
            Ending("waiting", exit::NEEDS_A_PERSON, text::pending(&session))
        }
        Rest::Held(session) => Ending("failed", 1, session.problem),
    }
}
