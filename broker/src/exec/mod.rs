//! Runs commands under a holder: a small process, one for each session with live commands, that
//! outlives the broker. It spools their output to files, and exits when it has nothing left to hold.

mod connection;
mod fence;
mod handle;
mod held_secrets;
mod holder;
mod launch;
mod live_output;
mod network;
mod platform;
mod program;
mod protocol;
mod sandbox;
mod spool;
mod strays;
mod timed;
mod unattended;
mod watchdog;

pub use fence::{Fence, FileAct};
pub use handle::{Finished, Holder, NetworkLink, Screens};
pub use holder::run_holder;
pub use launch::Launch;
pub use network::{
    DeclinedHost, HostNews, HostPolicy, NetworkNews, NetworkStatus, Refusal, Route, Ruling, Transport,
    Unlisted, UserProxy, WantedHost,
};
pub use protocol::{
    Exit, HOLDER_FLAG, HOOK_OUTPUT_LIMIT, HookCommand, HookOutput, MOST_TERMINALS, ShellCommand,
    TerminalInput,
};
pub use sandbox::{Diagnosis, INIT_FLAG, Method, TRIAL_FLAG, diagnose, run_init, run_trial};
pub use strays::{end_all_holders, end_strays};
pub use timed::output_within;
