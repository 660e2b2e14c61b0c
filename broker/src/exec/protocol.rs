//! What a broker and a holder say to each other, in the same frames as clients use. A holder can be
//! older than its broker, so this changes only together with [`VERSION`], and `Follow`, `Stop` and
//! `StopAll` never do.
//!
//! On each connection the holder sends a [`HolderGreeting`], the broker sends one [`HolderOrder`], and
//! the holder sends [`HolderReport`]s until it is done.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use snaga_shared::{Screen, Seq};

use super::launch::Launch;
use super::network::{HostPolicy, NetworkNews, NetworkStatus};
use crate::secrets::Secret;

pub const VERSION: u32 = 2;

/// This is the first argument of a holder process, and its spool folder is the second. A broker
/// recognises the holders of older ones by these two, so they never change.
pub const HOLDER_FLAG: &str = "--holder";

/// A command that prints more than this is stopped, before it fills the disk.
pub const OUTPUT_LIMIT: u64 = 1 << 30;

/// A hook that prints more than this to one of its two outputs is stopped.
pub const HOOK_OUTPUT_LIMIT: usize = 2 << 20;

/// A session can have this many terminals open.
pub const MOST_TERMINALS: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct HolderGreeting {
    pub version: u32,
    /// These are the secrets that its commands have been started with.
    #[serde(default)]
    pub secrets: Vec<Secret>,
}

#[derive(Serialize, Deserialize)]
pub enum HolderOrder {
    Run(ShellCommand),
    /// Reports on a command that an earlier connection started.
    Follow(Seq),
    /// Ends the command that this connection runs or follows, and everything that it started.
    Stop,
    /// Ends every process, those in the background too.
    StopAll,
    /// Starts a command on a pty.
    Open(Seq, Launch),
    /// Reports a terminal's screen at each change.
    Watch(Seq),
    Control(Seq, TerminalInput),
    /// Reports once a terminal has printed a line with this pattern, for which `call` waits.
    AwaitLine {
        terminal: Seq,
        call: Seq,
        pattern: String,
    },
    /// Reports the network's status at each change. This connection does not keep the holder alive.
    FollowNetwork,
    /// Follows `FollowNetwork` on its connection, any number of times.
    ConfirmPolicy {
        requests: u64,
        policy: HostPolicy,
    },
    /// Reports what the agent has not yet been told of the network.
    TakeNetworkNews,
    /// Reports once a command has run this much longer, not counting its waits for a person. From then on, no
    /// call is held up by its questions.
    Release(Seq, Duration),
    /// Does nothing for as long as this connection lasts, which keeps the holder and its sandbox for the next command.
    Stay,
    /// Runs a hook, for no longer than this connection lasts or until it brings a `Stop`.
    RunHook(HookCommand),
}

#[derive(Serialize, Deserialize)]
pub enum TerminalInput {
    Keys(String),
    Resize { rows: u16, columns: u16 },
    Close,
}

#[derive(Serialize, Deserialize)]
pub struct ShellCommand {
    pub call: Seq,
    pub launch: Launch,
    pub timeout: Duration,
    /// Its questions about hosts hold up no call.
    #[serde(default)]
    pub is_for_background: bool,
}

#[derive(Serialize, Deserialize)]
pub enum HolderReport {
    /// There is more in the output file.
    Grew,
    Screen(Screen),
    Line(String),
    Network(NetworkStatus),
    NetworkNews(NetworkNews),
    Ended(Exit),
    HookEnded(HookOutput),
}

#[derive(Serialize, Deserialize)]
pub struct HookCommand {
    pub launch: Launch,
    pub input: String,
    pub timeout: Duration,
}

/// None of it is masked, and none is written to a file.
#[derive(Serialize, Deserialize)]
pub struct HookOutput {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

impl From<Exit> for HookOutput {
    fn from(exit: Exit) -> Self {
        Self { exit, stdout: String::new(), stderr: String::new() }
    }
}

/// How a command ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut(Duration),
    Stopped,
    TooMuchOutput,
    /// The holder could not start the command, could not keep its output, or stopped answering.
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
