//! One binary, five kinds of process: a client, the broker, its standby, a holder of commands, and a sandbox's init.

use std::process::ExitCode;

fn main() -> ExitCode {
    snaga_broker::internal_process().unwrap_or_else(|| snaga_client::run(snaga_broker::run_foreground))
}
