//! Short commands that steer a session from outside.

use anyhow::{Context, Result, ensure};
use snaga_shared::{Answer, FailureCode, Find, Fork, Reply, Request, Seq, SessionInfo, SessionState};

use super::args::{Overrides, PendingApproval, Target};
use super::client::{Client, has_code};
use super::stdio;
use crate::link::{fresh_key, unexpected};
use crate::text;

/// Gives `verdict` to an approval. It fills in the session and the approval's id.
pub async fn answer(mut client: Client, which: PendingApproval, verdict: Answer) -> Result<()> {
    let is_bare = which.target.name.is_none() && which.id.is_none();
    let found = client.find(which.target).await;
    if is_bare && !found.as_ref().is_ok_and(|session| session.pending.is_some()) {
        name_who_waits(&mut client, &verdict).await?;
    }
    let session = found?;
    // The approval is named by id, so that neither a race nor a resend can answer the one after it.
    let approval = which.id.map(Seq).or(session.pending.map(|pending| pending.id));
    let approval = approval.with_context(|| format!("no approval is pending in {}", session.name))?;
    let done = if verdict.allow { "approved" } else { "denied" };
    let answer = Answer { session: session.id, approval: Some(approval), ..verdict };
    let Answer { always, scope, .. } = answer;
    if let Reply::Answered { approval } = client.link.call(Request::Answer(answer)).await? {
        stdio::say(&format!("{done} {}: {}", approval.tool, approval.subject))?;
        let scope = scope.or(always.then(|| approval.scope_of_always()));
        if let Some(choice) = scope.and_then(|scope| approval.choice(scope)) {
            text::warn(format!("allowed {}", choice.label));
        }
    }
    Ok(())
}

/// Fails with the other sessions of this repository that wait, if any do. What they ask has not been seen, so it
/// is not answered.
async fn name_who_waits(client: &mut Client, verdict: &Answer) -> Result<()> {
    let verb = if verdict.allow { "approve" } else { "deny" };
    let mut advice = String::new();
    for session in client.in_need().await {
        let Some(pending) = &session.pending else { continue };
        let name = shlex::try_quote(&session.name)?;
        let asked = text::fit(&pending.to_string(), 200);
        let command =
            if pending.question { format!("send -t {name} ANSWER") } else { format!("{verb} -t {name}") };
        advice += &format!("\n{} waits to {asked}\n  snaga {command}", session.name);
    }
    ensure!(advice.is_empty(), "no approval is pending in this folder's latest session, but:{advice}");
    Ok(())
}

/// Returns whether a session has a turn that is interrupted, or paused at a limit.
fn can_resume(session: &SessionInfo) -> bool {
    match session.state {
        SessionState::Interrupted => true,
        // A session whose goal is paused waits too, but has no turn.
        SessionState::Waiting => session.pending.is_none() && session.turn_began.is_some(),
        _ => false,
    }
}

pub async fn resume(mut client: Client, target: Target, all: bool, overrides: Overrides) -> Result<()> {
    let mut sessions = if all {
        client.link.sessions(None).await?
    } else {
        let session = client.find(target).await?;
        client.configure(session.id, overrides).await?;
        vec![session]
    };
    // Connecting is enough to continue a turn that only lacked an environment.
    sessions.retain(can_resume);
    if sessions.is_empty() {
        text::warn("no turn is waiting to be resumed");
    }
    // One failure does not stop the others, and the first is reported.
    let mut outcome = Ok(());
    for session in sessions {
        match client.link.call(Request::Resume { session: session.id }).await {
            Ok(_) => stdio::say(&session.name)?,
            Err(error) => outcome = outcome.and(Err(error.context(session.name))),
        }
    }
    outcome
}

pub async fn fork(mut client: Client, target: Target, fork: Fork) -> Result<()> {
    let fork = Fork { session: client.find(target).await?.id, key: fresh_key(), ..fork };
    stdio::say(&client.link.session(Request::Fork(fork)).await?.name)
}

pub async fn kill(mut client: Client, names: Vec<String>) -> Result<()> {
    if names.is_empty() {
        return client.tell(Target { name: None }, |session| Request::Kill { session }).await;
    }
    // One failure does not stop the others, and the first is reported.
    let mut outcome = Ok(());
    for session in client.find_all(names.into_iter().map(Find::Prefix)).await? {
        let killed = client.link.call(Request::Kill { session: session.id }).await;
        outcome = outcome.and(killed.map(drop).context(session.name));
    }
    outcome
}

pub async fn remove(mut client: Client, names: Vec<String>) -> Result<()> {
    let mut outcome = Ok(());
    for session in client.find_all(names.into_iter().map(Find::Name)).await? {
        match client.remove(session.id).await {
            Ok(report) => report.lines().try_for_each(stdio::say)?,
            // A sub-agent has gone with its lead.
            Err(error) if has_code(&error, FailureCode::NotFound) => {}
            Err(error) => outcome = outcome.and(Err(error.context(session.name))),
        }
    }
    outcome
}

pub async fn trust(mut client: Client) -> Result<()> {
    match client.link.call(Request::Trust { folder: client.folder()? }).await? {
        Reply::Text { text } => stdio::say(&text),
        _ => Err(unexpected()),
    }
}

pub async fn context(mut client: Client, target: Target, json: bool) -> Result<()> {
    let session = client.find(target).await?.id;
    let reply = if json {
        client.link.call(Request::Context { session }).await?
    } else {
        client.submit(session, "/context".into(), false).await?
    };
    match reply {
        Reply::Context { context } => stdio::say_json(&context),
        Reply::Text { text } => stdio::say(&text),
        _ => Err(unexpected()),
    }
}
