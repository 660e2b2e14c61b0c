//! `snaga share` and `unshare`

use anyhow::{Result, bail};
use snaga_shared::{Grant, Reply, Request, Role};

use super::args::Target;
use super::shell::Shell;
use super::stdio;
use crate::{link, text};

pub async fn grant(mut shell: Shell, target: Target, user: String, role: Role) -> Result<()> {
    let session = shell.find(target).await?;
    let share = Request::Share { session: session.id, user: user.clone(), role: Some(role) };
    let Reply::Shared { socket: Some(socket) } = shell.link.call(share).await? else {
        bail!(link::unexpected())
    };
    let power = match role {
        Role::Drive => {
            ", and can direct the agent and approve its calls. That lets them run any command as you"
        }
        Role::Suggest => ", and can suggest messages for you to /accept",
        Role::Watch | Role::Unknown => "",
    };
    text::warn(format!(
        "{user} can read all of {}, past tool output included{power}. They attach with:",
        session.name
    ));
    stdio::say(&format!("snaga --socket {socket} attach -t '{}'", session.name.replace('\'', r"'\''")))
}

/// Without a user, everyone.
pub async fn revoke(mut shell: Shell, target: Target, user: Option<String>) -> Result<()> {
    let session = shell.find(target).await?;
    let everyone = || session.guests.iter().map(|Grant { user, .. }| user.clone()).collect();
    for user in user.map_or_else(everyone, |user| vec![user]) {
        shell.link.call(Request::Share { session: session.id, user, role: None }).await?;
    }
    Ok(())
}
