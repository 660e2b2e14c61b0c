//! The commands that end in the terminal UI.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use snaga_shared::{Create, Role};

use super::args::{Attach, New, Overrides, Place};
use super::shell::Shell;
use super::stdio;
use crate::tui::{self, Opening};

/// Checked first, so that a script that cannot attach leaves no session behind.
fn need_terminal() -> Result<()> {
    let advice = "scripts can use `snaga -p`, `snaga new -d`, `snaga send` and `snaga log`";
    ensure!(io::stdin().is_terminal() && io::stdout().is_terminal(), "this needs a terminal; {advice}");
    Ok(())
}

pub async fn open(place: &Place, resume: bool, overrides: Overrides) -> Result<ExitCode> {
    need_terminal()?;
    let mut shell = Shell::open(place, Role::Drive).await?;
    let session = shell.latest_or_new(resume, Create::default(), overrides).await?;
    tui::run(shell.link, Opening { session: Some(session.id), role: Role::Drive, detach_others: false }).await
}

pub async fn new(
    place: &Place,
    New { name, detached, worktree, multi, overrides, prompt }: New,
) -> Result<ExitCode> {
    if !detached {
        need_terminal()?;
    }
    let prompt = stdio::message(&prompt)?;
    let mut shell = Shell::open(place, Role::Drive).await?;
    let session = shell.create(Create { name, worktree, multi, ..Create::default() }, overrides).await?;
    if detached {
        stdio::say(&session.name)?;
    }
    if !prompt.is_empty() {
        shell.submit(session.id, prompt, false).await?;
    }
    if detached {
        return Ok(ExitCode::SUCCESS);
    }
    tui::run(shell.link, Opening { session: Some(session.id), role: Role::Drive, detach_others: false }).await
}

pub async fn attach(
    place: &Place,
    Attach { target, read_only, detach_others, overrides }: Attach,
) -> Result<ExitCode> {
    let role = if read_only { Role::Watch } else { Role::Drive };
    let mut shell = Shell::open(place, role).await?;
    // Only a session that is known can take settings, so those rule the picker out.
    let may_pick = target.name.is_none() && overrides.settings.is_empty();
    let session = if may_pick { shell.latest(false).await? } else { Some(shell.find(target).await?) };
    need_terminal()?;
    match &session {
        Some(session) => shell.configure(session.id, overrides).await?,
        None => {
            ensure!(
                !shell.link.sessions(Some(1)).await?.is_empty(),
                "there are no sessions; `snaga` starts one"
            )
        }
    }
    tui::run(shell.link, Opening { session: session.map(|session| session.id), role, detach_others }).await
}
