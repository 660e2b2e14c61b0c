//! Linux shows its processes in `/proc`, and lets a process adopt the orphans below it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use rustix::process::Pid;

use crate::settings::HOLDER_VARIABLE;

/// What a command leaves in the background stays below the holder.
pub const CAN_ADOPT_ORPHANS: bool = true;

/// Makes this process the parent of its orphaned descendants, so that none slips out of its
/// tree by forking twice. It lasts across `exec`, and is async-signal-safe.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Returns each process that has a holder's variable, with its value. Those of other users show none.
pub fn marked() -> Vec<(Pid, String)> {
    let mark_of = |pid| {
        let environment = fs::read(folder_of(pid).join("environ")).ok()?;
        let mut variables = environment.split(|&byte| byte == 0).filter_map(|it| str::from_utf8(it).ok());
        let mark = variables.find_map(|it| it.strip_prefix(HOLDER_VARIABLE)?.strip_prefix('='))?;
        Some((pid, mark.to_owned()))
    };
    all_processes().filter_map(mark_of).collect()
}

pub fn boot_id() -> String {
    static ID: LazyLock<String> =
        LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());
    ID.trim().to_owned()
}

pub fn booted_at() -> SystemTime {
    let uptime = fs::read_to_string("/proc/uptime").unwrap_or_default();
    let seconds = uptime.split('.').next().and_then(|seconds| seconds.parse().ok());
    SystemTime::now() - Duration::from_secs(seconds.unwrap_or(0))
}

/// Names the very binary that runs, whatever an upgrade has put at its path.
pub fn running_binary() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

/// Returns each live process after its parent.
pub(super) fn parentage() -> Vec<(Pid, Pid)> {
    all_processes().filter_map(|pid| Some((parent_if_alive(pid)?, pid))).collect()
}

/// Returns this user's live processes whose arguments `is_wanted` accepts.
pub fn find_processes(is_wanted: impl Fn(Pid, &[&OsStr]) -> bool) -> Vec<Pid> {
    let user = rustix::process::geteuid().as_raw();
    let is_own = |&pid: &Pid| folder_of(pid).metadata().is_ok_and(|folder| folder.uid() == user);
    let has_wanted_arguments = |&pid: &Pid| {
        // Each argument ends with a NUL, and a zombie has none.
        let line = fs::read(folder_of(pid).join("cmdline")).unwrap_or_default();
        let Some(line) = line.strip_suffix(b"\0") else { return false };
        let arguments: Vec<_> = line.split(|&byte| byte == 0).map(OsStr::from_bytes).collect();
        is_wanted(pid, &arguments)
    };
    all_processes().filter(is_own).filter(has_wanted_arguments).collect()
}

/// Returns whether `theirs`, as the process `pid` sees it, is the folder `ours`.
pub fn is_same_folder(ours: &Path, pid: Pid, theirs: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    let theirs = folder_of(pid).join("root").join(theirs.strip_prefix("/").unwrap_or(theirs));
    identity(ours).is_some_and(|ours| identity(&theirs) == Some(ours))
}

fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

fn folder_of(pid: Pid) -> PathBuf {
    format!("/proc/{pid}").into()
}

fn parent_if_alive(pid: Pid) -> Option<Pid> {
    parent_in(&fs::read(folder_of(pid).join("stat")).ok()?)
}

fn parent_in(stat: &[u8]) -> Option<Pid> {
    // The name, in brackets, may hold anything; the state and the parent follow it.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_whitespace();
    let state = fields.next()?;
    let parent = Pid::from_raw(fields.next()?.parse().ok()?)?;
    (state != "Z").then_some(parent)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn no_name_makes_a_process_pass_for_dead_or_for_anothers_child(name in junk::bytes(")¦(¦ ¦\n¦) Z 1 ¦) S 1 ")) {
            prop_assert_eq!(parent_in(&[b"9 (", &name[..], b") S 77 9 9\n"].concat()), Pid::from_raw(77));
        }
    }
}
