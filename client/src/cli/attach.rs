//! The commands that end in the terminal UI.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use snaga_shared::{Attention, Create, Reply, Request, Role, SessionId, SessionInfo};

use super::args::{Attach, Location, New, Overrides, ShownTarget, Target};
use super::client::Client;
use super::{login, stdio};
use crate::link;
use crate::tui::{self, AttachOptions};

/// Fails without a terminal. It comes first, so that a script that cannot attach leaves no session behind.
fn need_terminal() -> Result<()> {
    let advice = "scripts can use `snaga -p`, `snaga new -d`, `snaga send` and `snaga log`";
    ensure!(io::stdin().is_terminal() && io::stdout().is_terminal(), "this needs a terminal; {advice}");
    Ok(())
}

async fn drive(client: Client, session: SessionId, is_throwaway: bool) -> Result<ExitCode> {
    tui::run(
        client.link,
        AttachOptions {
            session: Some(session),
            role: Role::Drive,
            detach_others: false,
            found: None,
            is_throwaway,
        },
    )
    .await
}

/// Returns the session to attach to. If there is no model, it offers the login and tries again.
async fn start(
    client: &mut Client,
    resume: bool,
    create: Create,
    overrides: Overrides,
) -> Result<SessionInfo> {
    match client.latest_or_new(resume, create.clone(), overrides.clone()).await {
        Ok(session) => Ok(session),
        Err(error) => {
            login::offer(&mut client.link, error).await?;
            client.create(create, overrides).await
        }
    }
}

pub async fn open(
    location: &Location,
    resume: bool,
    worktree: bool,
    overrides: Overrides,
    prompt: Option<String>,
) -> Result<ExitCode> {
    need_terminal()?;
    let mut client = Client::open(location, Role::Drive).await?;
    let session = start(&mut client, resume, Create { worktree, ..Create::default() }, overrides).await?;
    if let Some(prompt) = prompt {
        client.submit(session.id, prompt, false).await?;
    }
    drive(client, session.id, !resume).await
}

pub async fn new(
    location: &Location,
    New { name, detached, worktree, multi, overrides, prompt }: New,
) -> Result<ExitCode> {
    if !detached {
        need_terminal()?;
    }
    let prompt = stdio::message(&prompt)?;
    let mut client = Client::open(location, Role::Drive).await?;
    let is_throwaway = name.is_none();
    let create = Create { name, worktree, multi, ..Create::default() };
    let session = if detached {
        client.create(create, overrides).await?
    } else {
        start(&mut client, false, create, overrides).await?
    };
    if detached {
        stdio::say(&session.name)?;
    }
    if !prompt.is_empty() {
        client.submit(session.id, prompt, false).await?;
    }
    if detached {
        return Ok(ExitCode::SUCCESS);
    }
    drive(client, session.id, is_throwaway).await
}

/// Attaches where these words were said in this project, or to its latest session if there are no words.
pub async fn at_match(location: &Location, words: &[String]) -> Result<ExitCode> {
    need_terminal()?;
    let mut client = Client::open(location, Role::Drive).await?;
    let past = Request::Past { folder: client.folder()?, query: words.join(" "), places: true };
    let Reply::Places { words, places } = client.link.call(past).await? else {
        return Err(link::unexpected());
    };
    let session = places.first().context("nothing was found in this project's sessions")?.session;
    let options = AttachOptions {
        session: Some(session),
        role: Role::Drive,
        detach_others: false,
        found: Some((words, places)),
        is_throwaway: false,
    };
    tui::run(client.link, options).await
}

pub async fn watch(location: &Location, target: ShownTarget) -> Result<ExitCode> {
    attach(
        location,
        Attach { target, read_only: true, detach_others: false, overrides: Overrides::default() },
    )
    .await
}

pub async fn attach(
    location: &Location,
    Attach { target, read_only, detach_others, overrides }: Attach,
) -> Result<ExitCode> {
    let role = if read_only { Role::Watch } else { Role::Drive };
    let mut client = Client::open(location, role).await?;
    let target = Target::from(target);
    // Only a session that is known can take settings, so those rule the picker out.
    let may_pick = target.name.is_none() && overrides.settings.is_empty();
    let session = if may_pick { likeliest(&mut client).await? } else { Some(client.find(target).await?) };
    need_terminal()?;
    match &session {
        Some(session) => client.configure(session.id, overrides).await?,
        None => {
            let any = client.link.sessions(Some(1)).await?;
            ensure!(!any.is_empty(), "there are no sessions; `snaga` starts one");
        }
    }
    tui::run(
        client.link,
        AttachOptions {
            session: session.map(|session| session.id),
            role,
            detach_others,
            found: None,
            is_throwaway: false,
        },
    )
    .await
}

/// Returns the session of this repository that needs a person if there is just one, and else the folder's latest.
async fn likeliest(client: &mut Client) -> Result<Option<SessionInfo>> {
    let mut needy = client.in_need().await;
    // An old failure does not hide the one session that waits.
    if needy.len() > 1 {
        needy.retain(|session| session.attention != Some(Attention::Failed));
    }
    if needy.len() == 1 { Ok(needy.pop()) } else { client.latest(false).await }
}
