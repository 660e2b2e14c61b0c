//! A key that a command prints, such as a password manager's.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::settings::{Environment, Key};

/// Long enough to unlock a vault by fingerprint.
const PATIENCE: Duration = Duration::from_secs(60);
const OUTPUT_LIMIT: u64 = 64 << 10;

/// The first line of its output. Nothing that it prints goes into an error, since that is logged.
pub async fn from_command(script: &str, environment: &Environment) -> Result<Key> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).env_clear().envs(environment.iter());
    snaga_shared::process::detach(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()));
    let run = async {
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let mut output = String::new();
        child
            .stdout
            .take()
            .context("it has no output")?
            .take(OUTPUT_LIMIT)
            .read_to_string(&mut output)
            .await?;
        let status = child.wait().await?;
        let key = output.lines().next().unwrap_or_default().trim();
        ensure!(status.success(), "it ended with {status}");
        ensure!(!key.is_empty(), "it printed nothing");
        Ok(Key(key.to_owned()))
    };
    let key = async { timeout(PATIENCE, run).await.context("it took over a minute")? };
    key.await.context("key_command gave no key; run it in a shell to see why")
}
