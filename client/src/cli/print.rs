//! `snaga -p`: one turn, for scripts.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use snaga_shared::{Create, Outcome, Request, Role, SessionId, SessionKind, SessionState};
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::args::Print;
use super::shell::Shell;
use super::wait::{Report, Rest};
use super::{exit, send, stdio};
use crate::text;
use snaga_shared::signals::Signals;

/// How a run ended: the `status` of its JSON, its exit status, and what standard error is told.
struct Ending(&'static str, u8, Option<String>);

pub async fn run(args: Print) -> Result<ExitCode> {
    let wants_json = args.json;
    let mut session = None;
    let mut report = Report::default();
    let ending = attempt(args, &mut session, &mut report).await;
    let Ending(status, code, complaint) =
        ending.unwrap_or_else(|error| Ending("failed", 1, Some(format!("{error:#}"))));
    let Report { text, usage, files_changed, .. } = report;
    if wants_json {
        stdio::say_json(&json!({
            "session": session, "status": status, "text": text, "usage": usage, "files_changed": files_changed, "error": complaint,
        }))?;
    } else if !text.is_empty() {
        stdio::say(&text)?;
    }
    complaint.into_iter().for_each(text::warn);
    Ok(code.into())
}

/// Fills in the session's name and the report as far as it gets.
async fn attempt(mut args: Print, name: &mut Option<String>, report: &mut Report) -> Result<Ending> {
    let mut cutoff = pin!(cutoff(args.timeout, Signals::listen()?));
    let piped = tokio::select! {
        piped = piped_input() => piped?,
        Ending(status, code, _) = &mut cutoff => return Ok(Ending(status, code, Some("standard input never ended".into()))),
    };
    let typed = if args.prompt == ["-"] { String::new() } else { args.prompt.join(" ") };
    let prompt =
        [typed, piped].into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n");
    if prompt.is_empty() {
        return Ok(Ending(
            "failed",
            exit::USAGE,
            Some("-p needs a prompt, as an argument or on standard input".into()),
        ));
    }
    args.overrides.settings.extend(args.fast.then(|| "fast=true".to_owned()));

    let mut shell = Shell::open(&args.place, Role::Drive).await?;
    let kind = if args.ephemeral { SessionKind::Ephemeral } else { SessionKind::Oneshot };
    let session = shell
        .latest_or_new(args.resume, Create { kind, multi: args.multi, ..Create::default() }, args.overrides)
        .await?;
    *name = Some(session.name);
    let ending = turn(&mut shell, session.id, prompt, report, cutoff).await;
    if args.ephemeral {
        shell.link.call(Request::Remove { session: session.id }).await?;
    }
    ending
}

async fn cutoff(timeout: Option<Duration>, mut signals: Signals) -> Ending {
    tokio::select! {
        () = sleep(timeout.unwrap_or(Duration::MAX)) => Ending("timeout", exit::TIMED_OUT, Some("timed out".into())),
        status = signals.next() => Ending("interrupted", status, Some("interrupted".into())),
    }
}

/// On a thread that nothing waits for, since the pipe may never close.
async fn piped_input() -> Result<String> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let (done, input) = oneshot::channel();
    std::thread::spawn(move || done.send(stdio::read_input()));
    input.await?
}

async fn turn(
    shell: &mut Shell,
    session: SessionId,
    prompt: String,
    report: &mut Report,
    cutoff: impl Future<Output = Ending>,
) -> Result<Ending> {
    let Some(message) = send::submit(shell, session, prompt, true).await? else {
        return Ok(Ending("done", 0, None));
    };
    *report = Report::on(&mut shell.link, session, message)?;
    let cut_short = tokio::select! {
        rest = report.until_rest(&mut shell.link) => return Ok(ending(rest?, report.was_refused)),
        cut_short = cutoff => cut_short,
    };
    let mut signals = Signals::listen()?;
    shell.link.ask(Request::Interrupt { session, wait: false })?;
    // A second signal means now.
    tokio::select! {
        rest = report.until_rest(&mut shell.link) => drop(rest?),
        _ = signals.next() => {}
    }
    Ok(cut_short)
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
