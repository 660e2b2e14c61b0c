//! From the start of the process to its end.

use std::fs::File;
use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use snaga_shared::paths::Paths;
use snaga_shared::process::READY;
use snaga_shared::signals::Signals;
use snaga_shared::{Author, Role, VERSION};
use tokio_util::sync::CancellationToken;

use super::instance::Instance;
use super::{Broker, diagnostics, serve};
use crate::session::{Caller, Registry, Services};
use crate::store::Store;

/// Sessions mostly wait, so more threads would only cost memory.
const MOST_THREADS: usize = 4;

/// How long a file write that has begun gets to finish.
const LAST_WRITES: Duration = Duration::from_secs(2);

enum Served {
    UntilStopped,
    ByAnother,
}

/// Runs a broker until it is stopped, with errors on standard error.
pub fn run_foreground() -> ExitCode {
    let served = run(|| eprintln!("snaga: the broker is running")).and_then(|served| match served {
        Served::UntilStopped => Ok(()),
        Served::ByAnother => bail!("a broker is already running"),
    });
    served
        .inspect_err(|error| eprintln!("snaga: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Runs a broker for the client that started it, which reads "ready" or an error from standard output.
pub fn run_daemon() -> ExitCode {
    let report = |text: &str| {
        // The starter may be gone. It reads to the end, which replacing the pipe gives it.
        let _ = writeln!(std::io::stdout(), "{text}");
        let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
    };
    match run(|| report(READY)) {
        Ok(Served::UntilStopped) => {}
        Ok(Served::ByAnother) => report(READY),
        Err(error) => {
            report(&format!("{error:#}"));
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn run(on_ready: impl FnOnce()) -> Result<Served> {
    let paths = Paths::from_environment()?;
    std::env::set_current_dir("/")?;
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let signals = runtime.block_on(async { Signals::listen() })?;
    let Some(mut instance) = runtime.block_on(Instance::claim(&paths))? else { return Ok(Served::ByAnother) };
    let _logger = diagnostics::start(&paths)?;

    let served = runtime.block_on(async {
        let broker = open(paths).await.inspect_err(|_| instance.unlink())?;
        log::info!("snaga {VERSION} serves as process {}", std::process::id());
        on_ready();
        serve(Arc::new(broker), &mut instance, signals).await
    });
    // The lock outlasts the last task, so that two brokers never write at once.
    runtime.shutdown_timeout(LAST_WRITES);
    std::mem::forget(instance);
    served.inspect_err(|error| log::error!("{error:#}")).map(|()| Served::UntilStopped)
}

async fn open(paths: Paths) -> Result<Broker> {
    let uid = rustix::process::geteuid().as_raw();
    let owner = uzers::get_user_by_uid(uid)
        .map_or_else(|| format!("uid {uid}"), |user| user.name().to_string_lossy().into_owned());
    let itself = Caller {
        author: Author { user: owner.clone(), terminal: None },
        role: Role::Drive,
        environment: None,
    };
    let store = Store::open(&paths.database())?;
    let registry = Registry::start(Services { paths, store }, &itself).await?;
    Ok(Broker { registry, owner, stopping: CancellationToken::new() })
}
