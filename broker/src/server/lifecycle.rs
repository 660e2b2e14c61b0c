//! From the start of the process to its end.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use snaga_shared::VERSION;
use snaga_shared::inheritance::{self, Inheritance};
use snaga_shared::paths::Paths;
use snaga_shared::process::READY;

use super::broker::{Broker, Successor};
use super::diagnostics::Diagnostics;
use super::handover::Handover;
use super::instance::Instance;
use super::{heap, listening};
use crate::model::LoginsLock;
use crate::session::standby;

/// Sessions mostly wait, so more threads would only cost memory.
const MOST_THREADS: usize = 4;

/// A file write that has begun has this long to finish.
const LAST_WRITES: Duration = Duration::from_secs(2);

enum Served {
    UntilStopped,
    ByAnother,
}

/// Runs a broker until it is stopped or upgraded, with errors on standard error.
pub fn run_foreground() -> ExitCode {
    let served =
        run(Handover::default(), None, || eprintln!("snaga: the broker is running")).and_then(|served| {
            match served {
                Served::UntilStopped => Ok(()),
                Served::ByAnother => bail!("a broker is already running"),
            }
        });
    served
        .inspect_err(|error| eprintln!("snaga: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Runs a broker for the client or the older broker that started it, which reads "ready" or an
/// error from standard output.
pub fn run_daemon(takes_over: bool) -> ExitCode {
    let report = |text: &str| {
        // The starter may be gone. It reads to the end, which replacing the pipe gives it.
        let _ = writeln!(std::io::stdout(), "{text}");
        let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
    };
    let served = if takes_over {
        Handover::take().and_then(|(handover, lock)| run(handover, Some(lock), || report(READY)))
    } else {
        run(Handover::default(), None, || report(READY))
    };
    match served {
        Ok(Served::UntilStopped) => {}
        Ok(Served::ByAnother) => report(READY),
        Err(error) => {
            report(&format!("{error:#}"));
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

/// Waits beside a broker, and takes its place if it dies.
pub fn run_standby() -> ExitCode {
    let crash = Paths::from_environment().ok().and_then(|paths| standby::await_crash(&paths));
    let Some(environments) = crash else { return ExitCode::SUCCESS };
    run(Handover { environments, ..Handover::default() }, None, || ())
        .map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}

/// Without the `lock` of an older broker, it claims its own.
fn run(mut handover: Handover, lock: Option<File>, on_ready: impl FnOnce()) -> Result<Served> {
    heap::keep_small();
    Inheritance::own();
    inheritance::lift_own_limits();
    let paths = Paths::from_environment()?;
    std::env::set_current_dir("/")?;
    let instance = match lock {
        Some(lock) => Some(Instance { paths, lock }),
        None => Instance::claim(paths)?,
    };
    let Some(instance) = instance else { return Ok(Served::ByAnother) };
    let diagnostics = Diagnostics::start(&instance.paths)?;

    let mut on_ready = Some(on_ready);
    loop {
        let report_ready = || on_ready.take().map_or((), |ready| ready());
        let Some(upgrade) = live(&instance, handover, &diagnostics, report_ready)? else { break };
        let Err(error) = upgrade.handover.give(&upgrade.executable, &instance.lock) else { break };
        tracing::error!("the upgrade failed: {error:#}");
        handover = Handover { failure: Some(format!("{error:#}")), ..upgrade.handover };
    }
    Ok(Served::UntilStopped)
}

/// What is to be handed to which binary.
struct Upgrade {
    executable: PathBuf,
    handover: Handover,
}

/// Serves for one stretch, which ends with nothing running and the database closed.
fn live(
    instance: &Instance,
    handover: Handover,
    diagnostics: &Diagnostics,
    on_ready: impl FnOnce(),
) -> Result<Option<Upgrade>> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let mut logins = None;
    let lived = runtime.block_on(async {
        let broker = Arc::new(Broker::open(instance.paths.clone(), handover, diagnostics.clone()).await?);
        if let Err(error) = broker.guest_socket.open_or_close().await {
            tracing::error!("guests cannot connect: {error:#}");
        }
        tracing::info!("snaga {VERSION} serves as process {}", std::process::id());
        let served = listening::serve(&broker, instance, on_ready).await;
        logins = LoginsLock::quiesce().await;
        // The store closes before the tasks go, so that none can record its own cancellation as a failure.
        broker.services().store.close().await;
        served?;
        anyhow::Ok(broker.successor().cloned().map(|Successor { executable, key }| {
            let environments = broker.registry.environments();
            Upgrade { executable, handover: Handover { environments, key: Some(key), failure: None } }
        }))
    });
    runtime.shutdown_timeout(LAST_WRITES);
    drop(logins);
    lived.inspect_err(|error| tracing::error!("{error:#}"))
}
