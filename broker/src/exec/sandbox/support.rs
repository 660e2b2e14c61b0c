//! Finds out how this system can confine a command, by confining one.

use std::fs::File;
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{io, thread};

use anyhow::{Result, anyhow, bail};
use strum::IntoEnumIterator;

use super::confinement::Method;
#[cfg(target_os = "linux")]
use super::linux::{Init, METHODS, confined_command};
#[cfg(not(target_os = "linux"))]
use super::macos::{Init, METHODS, confined_command};
use super::remedy::{CONTAINER_SETTING, remedy};
use super::trial::{Decoys, Guarantee};
use crate::panics::lock;

/// A trial takes milliseconds, unless one of its processes is stopped or waits for a dead disk.
const TRIAL_PATIENCE: Duration = Duration::from_secs(20);

/// It is leaked, so that its reason can be lent out as every other reason is.
static FOUND: Mutex<Option<&'static Support>> = Mutex::new(None);

#[derive(PartialEq)]
pub struct Support {
    /// This is the first method that has passed the self-test.
    method: Option<Method>,
    /// This says why a better one has not.
    obstacle: String,
}

impl Support {
    /// The first call runs the self-test, and may block.
    pub fn here() -> &'static Self {
        let mut found = lock(&FOUND);
        found.get_or_insert_with(|| Box::leak(Box::new(Self::from(&Findings::gather()))))
    }

    /// Returns the method for commands that may change the workspace or only read it, or why there is none.
    pub fn method(&self, is_read_only: bool) -> Result<Method, &str> {
        self.method.filter(|method| is_read_only || method.can_guard()).ok_or(&self.obstacle)
    }
}

impl From<&Findings> for Support {
    fn from(findings: &Findings) -> Self {
        let cause = findings.failure.as_deref().unwrap_or_default();
        let obstacle = format!(
            "this system cannot confine commands ({cause}); `snaga doctor` says how to mend that, and in a \
             container the setting {CONTAINER_SETTING} lets them run"
        );
        Self { method: findings.method, obstacle }
    }
}

#[derive(Default)]
struct Findings {
    method: Option<Method>,
    held: Vec<Guarantee>,
    /// This says why the best method has failed, if it has.
    failure: Option<String>,
}

impl Findings {
    fn gather() -> Self {
        let mut failure = None;
        for &method in METHODS {
            match try_out(method, true).and_then(require_the_essential) {
                Ok(held) => return Self { method: Some(method), held, failure },
                Err(error) => {
                    tracing::info!("no sandbox by {method:?}: {error:#}");
                    failure.get_or_insert(format!("{error:#}"));
                }
            }
        }
        Self { failure, ..Self::default() }
    }
}

/// What `snaga doctor` says of the sandbox.
pub struct Diagnosis {
    pub method: Option<Method>,
    /// Each is something that a command has tried in vain.
    pub prevented: Vec<&'static str>,
    /// Each is something that a command could do.
    pub possible: Vec<&'static str>,
    /// Where commands that change files cannot be confined, this has the cause and the remedy.
    pub fault: Option<(String, String)>,
}

/// Runs the self-test anew, and has sessions go by its outcome from now on. It may block.
pub fn diagnose() -> Diagnosis {
    let mut findings = Findings::gather();
    let support = Support::from(&findings);
    let mut found = lock(&FOUND);
    if *found != Some(&support) {
        *found = Some(Box::leak(Box::new(support)));
    }
    drop(found);

    let mut possible = Vec::new();
    if let Some(method) = findings.method {
        // A network of their own keeps commands from abstract sockets, so this takes a trial without one.
        if !try_out(method, false).is_ok_and(|held| held.contains(&Guarantee::AbstractSockets)) {
            findings.held.retain(|guarantee| *guarantee != Guarantee::AbstractSockets);
        }
        possible.extend(Guarantee::iter().filter(|it| !findings.held.contains(it)).map(Guarantee::act));
    }
    Diagnosis {
        method: findings.method,
        prevented: findings.held.into_iter().map(Guarantee::act).collect(),
        possible,
        fault: findings.failure.map(|cause| (cause, remedy())),
    }
}

fn require_the_essential(held: Vec<Guarantee>) -> Result<Vec<Guarantee>> {
    match Guarantee::iter().find(|guarantee| guarantee.is_essential() && !held.contains(guarantee)) {
        Some(broken) => bail!("a trial command could {}", broken.act()),
        None => Ok(held),
    }
}

/// Returns the guarantees that hold under `method`.
fn try_out(method: Method, is_offline: bool) -> Result<Vec<Guarantee>> {
    let (sender, outcome) = mpsc::channel();
    thread::Builder::new()
        .name("trial".into())
        .spawn(move || sender.send(confine_trial(method, is_offline)))?;
    outcome.recv_timeout(TRIAL_PATIENCE).unwrap_or_else(|_| bail!("a trial command did not end"))
}

fn confine_trial(method: Method, is_offline: bool) -> Result<Vec<Guarantee>> {
    let decoys = Decoys::new()?;
    let confinement = decoys.confinement(method, is_offline);
    let (reader, writer) = io::pipe()?;
    let printed = if method == Method::Namespaces {
        let init = Init::start(File::create("/dev/null")?.into())?;
        init.spawn(decoys.trial()?, confinement, writer.into())?;
        io::read_to_string(reader)?
    } else {
        let mut child = confined_command(&decoys.trial()?, &confinement, writer.into())?.spawn()?;
        let printed = io::read_to_string(reader);
        child.wait()?;
        printed?
    };
    serde_json::from_str(&printed).map_err(|_| anyhow!("a trial command failed: {}", printed.trim()))
}
