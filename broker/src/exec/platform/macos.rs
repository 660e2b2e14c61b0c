//! macOS hands every orphan to launchd. So a process counts as below the leader of its session too,
//! and below the holder that a variable in its environment names.

use std::ffi::{CStr, OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::process::Pid;
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::settings::HOLDER_VARIABLE;

/// Nothing tells a holder when an orphan ends.
pub const CAN_ADOPT_ORPHANS: bool = false;

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Returns each process that has a holder's variable, with its value.
pub fn marked() -> Vec<(Pid, String)> {
    let system = snapshot(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
    living(system.as_ref()).filter_map(|(pid, process)| Some((pid, mark_of(process)?.to_owned()))).collect()
}

/// An empty text means that the boot is not known.
pub fn boot_id() -> String {
    let mut id = [0u8; 64];
    let mut length = id.len();
    let name = c"kern.bootsessionuuid";
    // SAFETY: the call writes at most `length` bytes to `id`, and is given no new value to read.
    unsafe {
        libc::sysctlbyname(name.as_ptr(), id.as_mut_ptr().cast(), &mut length, std::ptr::null_mut(), 0)
    };
    CStr::from_bytes_until_nul(&id).unwrap_or_default().to_string_lossy().into_owned()
}

pub fn booted_at() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(System::boot_time().unwrap_or(0))
}

pub fn running_binary() -> io::Result<PathBuf> {
    snaga_shared::process::own_executable()?.canonicalize()
}

/// Returns each live process after each that it counts as a child of.
pub(super) fn parentage() -> Vec<(Pid, Pid)> {
    let system = snapshot(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
    let mut pairs = Vec::new();
    for (pid, process) in living(system.as_ref()) {
        let parent = process.parent().and_then(pid_of);
        let leader = process.session_id().and_then(pid_of);
        let above = [parent, leader, marked_holder(process)].into_iter().flatten();
        pairs.extend(above.filter(|above| *above != pid).map(|above| (above, pid)));
    }
    pairs
}

/// Returns the live processes whose arguments `is_wanted` accepts. Those of other users show none.
pub fn find_processes(is_wanted: impl Fn(Pid, &[&OsStr]) -> bool) -> Vec<Pid> {
    let system = snapshot(ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always));
    let wanted = living(system.as_ref()).filter(|(pid, process)| {
        let arguments: Vec<_> = process.cmd().iter().map(OsString::as_os_str).collect();
        is_wanted(*pid, &arguments)
    });
    wanted.map(|(pid, _)| pid).collect()
}

pub fn is_same_folder(ours: &Path, _pid: Pid, theirs: &Path) -> bool {
    ours.canonicalize().is_ok_and(|ours| theirs.canonicalize().is_ok_and(|theirs| ours == theirs))
}

fn snapshot(details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    Some(system)
}

fn living(system: Option<&System>) -> impl Iterator<Item = (Pid, &Process)> {
    let alive = system
        .into_iter()
        .flat_map(|it| it.processes().values())
        .filter(|process| process.status() != ProcessStatus::Zombie);
    alive.filter_map(|process| Some((pid_of(process.pid())?, process)))
}

fn pid_of(pid: sysinfo::Pid) -> Option<Pid> {
    Pid::from_raw(pid.as_u32().try_into().ok()?)
}

fn mark_of(process: &Process) -> Option<&str> {
    process.environ().iter().find_map(|it| it.to_str()?.strip_prefix(HOLDER_VARIABLE)?.strip_prefix('='))
}

fn marked_holder(process: &Process) -> Option<Pid> {
    let (number, _) = mark_of(process)?.split_once(':')?;
    pid_of(sysinfo::Pid::from_u32(number.parse().ok()?))
}
