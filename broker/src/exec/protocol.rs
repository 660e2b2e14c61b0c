//! What a broker and a holder say to each other, in the same frames as clients use. A holder can be
//! older than its broker, so this changes only together with [`VERSION`], and `Follow`, `Stop` and
//! `StopAll` never do.
//!
//! On each connection the holder sends a [`Greeting`], the broker one [`Order`], and the holder
//! [`Report`]s until the last.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use snaga_shared::{Screen, Seq};

use super::Launch;

pub const VERSION: u32 = 1;

/// A command that prints more than this is stopped, before it fills the disk.
pub const OUTPUT_LIMIT: u64 = 1 << 30;

/// In one session.
pub const MOST_TERMINALS: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Run(ShellCommand),
    /// Reports on a command that an earlier connection started.
    Follow(Seq),
    /// Sent after `Run` or `Follow`: ends that command and everything it started.
    Stop,
    /// Ends every process, those in the background too.
    StopAll,
    /// Starts a command on a pty.
    Open(Seq, Launch),
    /// Reports a terminal's screen at each change.
    Watch(Seq),
    Control(Seq, Input),
}

#[derive(Serialize, Deserialize)]
pub enum Input {
    Keys(String),
    Resize { rows: u16, columns: u16 },
    Close,
}

#[derive(Serialize, Deserialize)]
pub struct ShellCommand {
    pub call: Seq,
    pub launch: Launch,
    pub timeout: Duration,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// There is more in the output file.
    Grew,
    Screen(Screen),
    Ended(Exit),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut(Duration),
    Stopped,
    TooMuchOutput,
    /// The holder could not start it, or could not keep its output.
    Failed(String),
    /// The holder died, or never got the order.
    Unknown,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit {code}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut(after) => write!(
                f,
                "timed out after {} and was stopped; give a longer timeout if it needs one",
                humantime::format_duration(*after)
            ),
            Self::Stopped => f.write_str("interrupted by the user"),
            Self::TooMuchOutput => {
                write!(f, "stopped after printing {} bytes", crate::text::grouped(OUTPUT_LIMIT))
            }
            Self::Failed(cause) => f.write_str(cause),
            Self::Unknown => f.write_str("its outcome is unknown"),
        }
    }
}

/// The folder in which a session's commands leave their output and exit status.
#[derive(Clone)]
pub struct Spool(pub PathBuf);

impl Spool {
    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// An empty file that the holder renames to the output file before it starts the command. A
    /// rename succeeds once, so the command cannot run twice; and while the ticket is there, it has
    /// not run at all. A power cut can undo a rename, so a ticket is good for one boot.
    pub fn ticket(&self, call: Seq) -> PathBuf {
        self.0.join(format!("{call}.{}", super::platform::boot_id()))
    }

    pub fn output(&self, call: Seq) -> PathBuf {
        self.0.join(format!("{call}.out"))
    }

    /// Written before the exit is reported, for a broker that was not there to hear it.
    pub fn exit(&self, call: Seq) -> PathBuf {
        self.0.join(format!("{call}.exit"))
    }

    /// A terminal's last screen, for a broker that was not there to see it.
    pub fn screen(&self, terminal: Seq) -> PathBuf {
        self.0.join(format!("{terminal}.screen"))
    }

    pub fn read_screen(&self, terminal: Seq) -> Screen {
        let saved =
            std::fs::read(self.screen(terminal)).ok().and_then(|bytes| rmp_serde::from_slice(&bytes).ok());
        saved.unwrap_or_else(|| Screen {
            terminal,
            ending: Some(Exit::Unknown.to_string()),
            ..Screen::default()
        })
    }

    pub fn read_exit(&self, call: Seq) -> Exit {
        let saved = std::fs::read(self.exit(call)).ok();
        saved.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or(Exit::Unknown)
    }
}
