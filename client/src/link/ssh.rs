//! The protocol through the user's own `ssh`. At the far end, `snaga broker bridge` joins it to that
//! machine's broker.

use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};

use super::wire::{Purpose, Refused, Wire};

/// The exit status of a shell that did not find its command.
const NOT_FOUND: i32 = 127;

/// Whether ssh may ask for a password. Behind the terminal UI, nobody could answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prompts {
    Allowed,
    Forbidden,
}

/// Returns the command that runs snaga on `host`. The far shell splits `arguments`, so they must be
/// snaga's own words.
fn command(host: &str, prompts: Prompts, arguments: &str) -> Command {
    let variable = |name, default: &str| std::env::var(name).unwrap_or_else(|_| default.to_owned());
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(format!("exec {} \"$@\"", variable("SNAGA_SSH", "ssh"))).arg("ssh");
    // Without keep-alives, a link that drops in silence is never noticed.
    command.args(["-T", "-o", "ServerAliveInterval=10", "-o", "ConnectTimeout=20"]);
    if prompts == Prompts::Forbidden {
        command.args(["-o", "BatchMode=yes"]);
    }
    command.args(["--", host, &format!("{} {arguments}", variable("SNAGA_REMOTE", "snaga"))]);
    command
}

pub async fn connect(host: &str, prompts: Prompts) -> Result<Wire> {
    let mut command = command(host, prompts, "broker bridge");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut ssh = command.spawn()?;
    let reader = ssh.stdout.take().context("ssh has no output")?;
    let writer = ssh.stdin.take().context("ssh has no input")?;
    let mut errors = ssh.stderr.take().context("ssh has no error output")?;
    match Wire::new(reader, writer).greet(Purpose::Talk).await {
        Ok(wire) => {
            // The task keeps ssh alive, which ends when its input closes.
            tokio::spawn(async move {
                let _ = tokio::io::copy(&mut errors, &mut tokio::io::sink()).await;
                ssh.wait().await
            });
            Ok(wire)
        }
        Err(error) if error.is::<Refused>() => Err(error),
        Err(error) => bail!("cannot reach snaga on {host}: {}", explain(&error, ssh, errors).await?),
    }
}

/// Returns why the greeting failed, in ssh's own words if it said any.
async fn explain(error: &anyhow::Error, mut ssh: Child, mut errors: ChildStderr) -> Result<String> {
    let mut said = String::new();
    (&mut errors).take(4096).read_to_string(&mut said).await?;
    let mut cause = match said.trim() {
        "" => format!("{error}; does a login script print something?"),
        said => said.to_owned(),
    };
    if ssh.wait().await?.code() == Some(NOT_FOUND) {
        cause += " (install snaga there, or give its path in SNAGA_REMOTE)";
    }
    Ok(cause)
}

/// Runs a command of snaga's on `host`.
pub async fn run(host: &str, arguments: &str) -> Result<ExitCode> {
    let status = command(host, Prompts::Allowed, arguments).stdin(Stdio::null()).status().await?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| (code as u8).into()))
}
