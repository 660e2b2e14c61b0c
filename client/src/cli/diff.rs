//! `snaga diff`

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use snaga_shared::{Reply, Request};

use super::args::Target;
use super::client::Client;
use super::stdio;
use crate::link::unexpected;

pub async fn run(mut client: Client, target: Target, stat: bool) -> Result<()> {
    let session = client.find_with_worktrees(target).await?.id;
    let Reply::Chunk { bytes, .. } = client.link.call(Request::Diff { session, stat }).await? else {
        return Err(unexpected());
    };
    if bytes.is_empty() {
        Ok(())
    } else if stat || io::stdout().is_terminal() {
        stdio::say(&String::from_utf8_lossy(&bytes))
    } else {
        // A patch applies only if every byte is as it was.
        Ok(io::stdout().write_all(&bytes)?)
    }
}
