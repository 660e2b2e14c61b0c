//! Runs commands under a holder: a small process, one for each session with live commands, that
//! outlives the broker. It spools their output to files, and exits when it has nothing left to hold.

mod fence;
mod handle;
mod holder;
mod launch;
mod platform;
mod protocol;
mod sandbox;

pub use fence::Fence;
pub use handle::{Finished, Holder, Screens};
pub use holder::run_holder;
pub use launch::Launch;
pub use protocol::{Exit, Input, MOST_TERMINALS, ShellCommand};
pub use sandbox::sandbox_support;

/// The first argument of a holder process. The second is its spool folder.
pub const HOLDER_FLAG: &str = "--holder";
