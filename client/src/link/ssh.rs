//! The protocol through the user's own `ssh`. At the far end, `snaga broker bridge` joins it to that
//! machine's broker.

use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use futures_util::StreamExt;
use snaga_shared::paths::Paths;
use snaga_shared::{Call, Hello, Identify, Message, PROTOCOL, Request, RequestId, VERSION, Welcome, frame};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::route::Refused;
use super::wire::Wire;
use super::{broker, own_environment};

/// A reconnection happens behind the terminal UI, where nobody could answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prompts {
    Allowed,
    Forbidden,
}

/// `arguments` are snaga's own words, so the far shell may read them.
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
    let mut ssh = command(host, prompts, "broker bridge");
    let mut ssh =
        ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    let ((reader, writer), mut errors) =
        ssh.stdout.take().zip(ssh.stdin.take()).zip(ssh.stderr.take()).context("ssh has no pipes")?;
    match Wire::new(reader, writer).greeted(false).await {
        Ok(wire) => {
            // The task keeps ssh alive, which ends when its input closes.
            tokio::spawn(async move {
                (tokio::io::copy(&mut errors, &mut tokio::io::sink()).await, ssh.wait().await)
            });
            Ok(wire)
        }
        Err(error) if error.is::<Refused>() => Err(error),
        Err(error) => {
            let mut said = String::new();
            (&mut errors).take(4096).read_to_string(&mut said).await?;
            let cause = if said.trim().is_empty() {
                format!("{error}; does a login script print something?")
            } else {
                said.trim().to_owned()
            };
            let hint = if ssh.wait().await?.code() == Some(127) {
                " (install snaga there, or give its path in SNAGA_REMOTE)"
            } else {
                ""
            };
            bail!("cannot reach snaga on {host}: {cause}{hint}")
        }
    }
}

/// Runs a command of snaga's on `host`.
pub async fn run(host: &str, arguments: &str) -> Result<ExitCode> {
    let status = command(host, Prompts::Allowed, arguments).stdin(Stdio::null()).status().await?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| (code as u8).into()))
}

/// The far end. Sessions get the environment of this login, not that of the client's machine.
pub async fn bridge() -> Result<()> {
    let mut from_client = frame::reader(tokio::io::stdin());
    let mut to_client = tokio::io::stdout();
    let hello: Hello = frame::expect(from_client.next().await)?;
    let mut wire = broker::reach(&Paths::from_environment()?, broker::PATIENCE).await?;
    let identify = Identify { environment: Some(own_environment()), ..Identify::default() };
    wire.queue(&Call { id: RequestId(u64::MAX), request: Request::Identify(identify) })?;
    wire.receive::<Message>().await?;

    let refusal =
        hello.mismatch().or(hello.stop.then(|| "run `snaga broker stop` on that machine".to_owned()));
    frame::write(
        &mut to_client,
        &Welcome { protocol: PROTOCOL, version: VERSION.into(), pid: wire.broker_pid, refusal },
    )
    .await?;
    to_client.flush().await?;

    let (mut from_broker, mut to_broker) = wire.into_halves();
    to_broker.write_all(from_client.read_buffer()).await?;
    tokio::select! {
        copied = tokio::io::copy(from_client.get_mut(), &mut to_broker) => copied?,
        copied = tokio::io::copy(&mut from_broker, &mut to_client) => copied?,
    };
    Ok(())
}
