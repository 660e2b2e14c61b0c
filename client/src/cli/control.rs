//! Short commands that steer a session from outside.

use anyhow::{Context, Result};
use snaga_shared::{Answer, Find, Fork, Reply, Request, Seq, SessionState};

use super::args::{self, Overrides, Target};
use super::shell::Shell;
use super::stdio;
use crate::text;

pub async fn answer(
    mut shell: Shell,
    args::Answer { target, id }: args::Answer,
    answer: Answer,
) -> Result<()> {
    let session = shell.find(target).await?;
    // Named by id, so that neither a race nor a resend can answer the approval after it.
    let approval = id.map(Seq).or(session.pending.map(|pending| pending.id));
    let approval = approval.with_context(|| format!("no approval is pending in {}", session.name))?;
    let allow = answer.allow;
    let answer = Answer { session: session.id, approval: Some(approval), ..answer };
    if let Reply::Answered { approval } = shell.link.call(Request::Answer(answer)).await? {
        stdio::say(&format!(
            "{} {}: {}",
            if allow { "approved" } else { "denied" },
            approval.tool,
            approval.subject
        ))?;
    }
    Ok(())
}

pub async fn resume(mut shell: Shell, target: Target, all: bool, overrides: Overrides) -> Result<()> {
    let mut sessions = if all { shell.link.sessions(None).await? } else { vec![shell.find(target).await?] };
    if let ([session], false) = (sessions.as_slice(), all) {
        shell.configure(session.id, overrides).await?;
    }
    // Connecting is enough to continue a turn that only lacked an environment.
    sessions.retain(|session| {
        session.state == SessionState::Interrupted
            || (session.state == SessionState::Waiting && session.pending.is_none())
    });
    if sessions.is_empty() {
        text::warn("no turn is waiting to be resumed");
    }
    let mut outcome = Ok(());
    for session in sessions {
        match shell.link.call(Request::Resume { session: session.id }).await {
            Ok(_) => stdio::say(&session.name)?,
            Err(error) => outcome = outcome.and(Err(error.context(session.name))),
        }
    }
    outcome
}

pub async fn fork(mut shell: Shell, target: Target, fork: Fork) -> Result<()> {
    let fork = Fork { session: shell.find(target).await?.id, key: crate::link::fresh_key(), ..fork };
    stdio::say(&shell.link.session(Request::Fork(fork)).await?.name)
}

pub async fn remove(mut shell: Shell, name: String) -> Result<()> {
    let session = shell.link.session(Request::Find(Find::Name(name))).await?.id;
    shell.link.call(Request::Remove { session }).await.map(drop)
}

pub async fn trust(mut shell: Shell) -> Result<()> {
    match shell.link.call(Request::Trust { folder: shell.folder()? }).await? {
        Reply::Text { text } => stdio::say(&text),
        _ => Ok(()),
    }
}

pub async fn context(mut shell: Shell, target: Target, json: bool) -> Result<()> {
    let session = shell.find(target).await?.id;
    let reply = if json {
        shell.link.call(Request::Context { session }).await?
    } else {
        shell.submit(session, "/context".into(), false).await?
    };
    match reply {
        Reply::Context { context } => stdio::say_json(&context),
        Reply::Text { text } => stdio::say(&text),
        _ => Err(crate::link::unexpected()),
    }
}
