//! `snaga share` and `unshare`

use anyhow::{Result, bail};
use snaga_shared::{Reply, Request, Role};

use super::args::Target;
use super::client::Client;
use super::stdio;
use crate::{link, text};

pub async fn grant(mut client: Client, target: Target, user: String, role: Role) -> Result<()> {
    let session = client.find(target).await?;
    let share = Request::Share { session: session.id, user: user.clone(), role: Some(role) };
    let Reply::Shared { socket: Some(socket) } = client.link.call(share).await? else {
        bail!(link::unexpected())
    };
    let power = role.powers_beyond_reading();
    text::warn(format!(
        "{user} can read all of {}, past tool output included{power}. They attach with:",
        session.name
    ));
    stdio::say(&format!("snaga --socket {socket} attach -t {}", shlex::try_quote(&session.name)?))
}

/// Shuts out one guest, or without a user every guest.
pub async fn revoke(mut client: Client, target: Target, user: Option<String>) -> Result<()> {
    let session = client.find(target).await?;
    let users = match user {
        Some(user) => vec![user],
        None => session.guests.into_iter().map(|guest| guest.user).collect(),
    };
    for user in users {
        client.link.call(Request::Share { session: session.id, user, role: None }).await?;
    }
    Ok(())
}
