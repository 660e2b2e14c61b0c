//! From the start of the process to its end.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, bail};
use snaga_shared::paths::Paths;
use snaga_shared::process::{self, READY};
use snaga_shared::{Author, Role, VERSION};
use tokio::sync::{Mutex, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::handover::Handover;
use super::instance::Instance;
use super::{Broker, GUEST_CONNECTIONS, Successor, diagnostics, heap, serve};
use crate::services::Services;
use crate::session::{Caller, Registry, account_name};

/// Sessions mostly wait, so more threads would only cost memory.
const MOST_THREADS: usize = 4;

/// How long a file write that has begun gets to finish.
const LAST_WRITES: Duration = Duration::from_secs(2);

enum Served {
    UntilStopped,
    ByAnother,
}

/// Runs a broker until it is stopped or upgraded, with errors on standard error.
pub fn run_foreground() -> ExitCode {
    let served = run(None, || eprintln!("snaga: the broker is running")).and_then(|served| match served {
        Served::UntilStopped => Ok(()),
        Served::ByAnother => bail!("a broker is already running"),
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
    match takes_over.then(Handover::take).transpose().and_then(|handed| run(handed, || report(READY))) {
        Ok(Served::UntilStopped) => {}
        Ok(Served::ByAnother) => report(READY),
        Err(error) => {
            report(&format!("{error:#}"));
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn run(handed: Option<(Handover, File)>, on_ready: impl FnOnce()) -> Result<Served> {
    heap::keep_small();
    let paths = Paths::from_environment()?;
    std::env::set_current_dir("/")?;
    let (mut handover, instance) = match handed {
        Some((handover, lock)) => (handover, Some(Instance { paths, lock })),
        None => (Handover::default(), Instance::claim(paths)?),
    };
    let Some(instance) = instance else { return Ok(Served::ByAnother) };
    let _logger = diagnostics::start(&instance.paths)?;

    let mut on_ready = Some(on_ready);
    while let Some((executable, next)) =
        live(&instance, handover, || on_ready.take().map_or((), |ready| ready()))?
    {
        let Err(error) = next.give(&executable, &instance.lock) else { break };
        log::error!("the upgrade failed: {error:#}");
        handover = Handover { failure: Some(format!("{error:#}")), ..next };
    }
    Ok(Served::UntilStopped)
}

/// One stretch of serving. It ends with nothing running and the database closed, and returns what
/// is to be handed to which binary if it ended for an upgrade.
fn live(
    instance: &Instance,
    handover: Handover,
    on_ready: impl FnOnce(),
) -> Result<Option<(PathBuf, Handover)>> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let lived = runtime.block_on(async {
        let broker = Arc::new(open(instance.paths.clone(), handover).await?);
        broker
            .mind_the_door(false)
            .await
            .map_or_else(|error| log::error!("guests cannot connect: {error:#}"), drop);
        log::info!("snaga {VERSION} serves as process {}", std::process::id());
        let served = serve(&broker, instance, on_ready).await;
        // Before the tasks go, so that none can record its own cancellation as a failure.
        broker.registry.services.store.close().await;
        let environments = broker.registry.environments().await;
        let hand_to = |Successor { executable, key }| {
            (executable, Handover { environments, key: Some(key), failure: None })
        };
        served.map(|()| broker.successor.get().cloned().map(hand_to))
    });
    runtime.shutdown_timeout(LAST_WRITES);
    lived.inspect_err(|error| log::error!("{error:#}"))
}

async fn open(paths: Paths, mut handover: Handover) -> Result<Broker> {
    let owner = account_name(rustix::process::geteuid().as_raw());
    let author = Author { user: owner.clone(), terminal: None };
    let itself = Caller { author, role: Role::Drive, guest: None, environment: None };
    let services = Services::open(paths)?;
    Ok(Broker {
        registry: Registry::start(services, std::mem::take(&mut handover.environments), itself).await?,
        owner,
        door: watch::Sender::default(),
        doorkeeper: Mutex::default(),
        guest_seats: Semaphore::new(GUEST_CONNECTIONS),
        own_seats: Semaphore::new(process::raise_open_files() as usize / 2),
        inherited: handover,
        successor: OnceLock::new(),
        stopping: CancellationToken::new(),
    })
}
