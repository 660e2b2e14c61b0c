//! An upgrade in place. The old broker stops serving and starts the new binary, which gets the lock
//! as its standard error and what only memory holds through a pipe. Everything else is in the log,
//! or under the holders. If the new one does not report that it is ready, the old one serves again.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use snaga_shared::process::{self, READY};
use snaga_shared::{SessionId, Variables};

pub const FLAG: &str = "--take-over";

/// This is long enough to back up and migrate a large database.
const PATIENCE: Duration = Duration::from_secs(120);

/// Later versions read this, so a new field needs a default.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Handover {
    pub environments: Vec<(SessionId, Variables)>,
    /// The key of the request for the upgrade. Its client asks again, and is told how it went.
    pub key: Option<String>,
    pub failure: Option<String>,
}

impl Handover {
    /// Returns once the new broker serves.
    pub fn give(&self, executable: &Path, lock: &File) -> Result<()> {
        let mut command = Command::new(executable);
        command
            .args(process::DAEMON_ARGUMENTS)
            .arg(FLAG)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(lock.try_clone()?);
        let mut child = process::detach(&mut command).spawn().context("cannot start it")?;
        let (mut input, mut output) =
            child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        let bytes = rmp_serde::to_vec_named(self)?;
        let (done, report) = mpsc::channel();
        std::thread::spawn(move || {
            // If it fails before it reads, its report says why.
            let _ = input.write_all(&bytes);
            drop(input);
            let mut report = String::new();
            let _ = Read::by_ref(&mut output).take(4096).read_to_string(&mut report);
            done.send(report)
        });
        let report = report.recv_timeout(PATIENCE).unwrap_or_else(|_| "it did not become ready".to_owned());
        if report.trim() == READY {
            return Ok(());
        }
        // It must be gone before this broker writes again.
        let status = child.kill().and_then(|()| child.wait())?;
        match report.trim() {
            "" => bail!("it ended without a word ({status})"),
            cause => bail!("{cause}"),
        }
    }

    /// Returns what the old broker has handed over, and the lock. The new broker calls this.
    pub fn take() -> Result<(Self, File)> {
        let lock = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        let handover = rmp_serde::from_read(io::stdin().lock()).context("cannot read the handover")?;
        let nothing = File::options().read(true).write(true).open("/dev/null")?;
        rustix::stdio::dup2_stdin(&nothing).and_then(|()| rustix::stdio::dup2_stderr(&nothing))?;
        Ok((handover, lock))
    }
}
