//! `snaga backup`, `export` and `import`. The broker reads and writes the files.

use std::path::Path;

use anyhow::Result;
use snaga_shared::Request;

use super::args::Target;
use super::client::Client;
use super::stdio;
use crate::link::fresh_key;

/// Writes one session to a file, or without a target every session.
pub async fn write(mut client: Client, target: Option<Target>, file: &Path) -> Result<()> {
    let session = match target {
        Some(target) => Some(client.find(target).await?.id),
        None => None,
    };
    client.link.call(Request::Backup { file: client.for_broker(file)?, session }).await?;
    Ok(())
}

pub async fn import(mut client: Client, name: Option<String>, file: &Path) -> Result<()> {
    let import = Request::Import {
        file: client.for_broker(file)?,
        workspace: client.folder()?,
        name,
        key: fresh_key(),
    };
    stdio::say(&client.link.session(import).await?.name)
}
