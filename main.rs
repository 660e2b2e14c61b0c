//! One binary, three kinds of process: a client, the broker, and a holder of commands.

use std::process::ExitCode;

fn main() -> ExitCode {
    snaga_broker::internal_process().unwrap_or_else(|| snaga_client::run(snaga_broker::run_foreground))
}
