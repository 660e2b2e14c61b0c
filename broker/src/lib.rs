//! The process that owns snaga's sessions, and the holder that runs their commands.
//!
//! A module imports only from the groups below its own. `docs/architecture.md` is the map.

mod server;

mod commands;

mod agent;

mod session;

mod hooks;

mod import;
mod side_calls;
mod tools;

mod services;
mod state;

mod context;
mod knowledge;
mod media;
mod search;

mod checkpoints;
mod exec;
mod mcp;

mod git;
mod model;
mod store;

mod record;
mod secrets;

mod settings;

mod files;
mod rules;

mod clock;
#[cfg(test)]
mod junk;
mod moments;
mod pages;
mod panics;
mod text;

use std::process::ExitCode;

use snaga_shared::process::DAEMON_ARGUMENTS;

pub use server::run_foreground;

/// Runs this process to its end if snaga itself started it, as a background broker, its standby, a holder or a part
/// of the sandbox.
pub fn internal_process() -> Option<ExitCode> {
    match std::env::args_os().skip(1).collect::<Vec<_>>().as_slice() {
        [flag, spool] if flag == exec::HOLDER_FLAG => Some(exec::run_holder(spool.into())),
        [flag] if flag == exec::INIT_FLAG => Some(exec::run_init()),
        [flag, targets] if flag == exec::TRIAL_FLAG => Some(exec::run_trial(targets)),
        [flag] if flag == session::standby::FLAG => Some(server::run_standby()),
        arguments if arguments == DAEMON_ARGUMENTS => Some(server::run_daemon(false)),
        [arguments @ .., flag] if arguments == DAEMON_ARGUMENTS && flag == server::TAKE_OVER_FLAG => {
            Some(server::run_daemon(true))
        }
        _ => None,
    }
}
