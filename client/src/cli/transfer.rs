//! `snaga backup`, `export` and `import`. The broker reads and writes the files.

use std::path::Path;

use anyhow::Result;
use snaga_shared::Request;

use super::args::Target;
use super::shell::Shell;
use super::stdio;
use crate::link::fresh_key;

/// Without a target, every session.
pub async fn write(mut shell: Shell, target: Option<Target>, file: &Path) -> Result<()> {
    let session = match target {
        Some(target) => Some(shell.find(target).await?.id),
        None => None,
    };
    shell.link.call(Request::Backup { file: shell.for_broker(file)?, session }).await.map(drop)
}

pub async fn import(mut shell: Shell, name: Option<String>, file: &Path) -> Result<()> {
    let import =
        Request::Import { file: shell.for_broker(file)?, workspace: shell.folder()?, name, key: fresh_key() };
    stdio::say(&shell.link.session(import).await?.name)
}
