//! Runs commands under a holder: a small process, one for each session with live commands, that
//! outlives the broker. It spools their output to files, and exits when it has nothing left to hold.

mod command;
mod handle;
mod holder;
mod platform;
mod protocol;

pub use handle::{Finished, Holder};
pub use holder::run_holder;
pub use protocol::{Exit, OUTPUT_LIMIT, Run};

/// The first argument of a holder process. The second is its spool folder.
pub const HOLDER_FLAG: &str = "--holder";
