//! What running commands needs from the system beyond POSIX.

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::MetadataExt;
    use std::path::{Path, PathBuf};
    use std::{fs, io};

    use rustix::process::Pid;

    /// Makes this process the parent of its orphaned descendants, so that none slips out of its
    /// tree by forking twice. It lasts across `exec`, and is async-signal-safe.
    pub fn adopt_orphans() -> io::Result<()> {
        Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
    }

    pub fn boot_id() -> String {
        fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
    }

    /// Returns the live processes below `roots`.
    pub fn descendants(roots: &[Pid]) -> Vec<Pid> {
        let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
        for pid in all_processes() {
            if let Some(parent) = parent_if_alive(pid) {
                children.entry(parent).or_default().push(pid);
            }
        }
        let mut found = Vec::new();
        let mut unvisited = roots.to_vec();
        while let Some(pid) = unvisited.pop() {
            let below = children.remove(&pid).unwrap_or_default();
            unvisited.extend(&below);
            found.extend(below);
        }
        found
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
        let stat = fs::read(folder_of(pid).join("stat")).ok()?;
        // The name, in brackets, may hold anything; the state and the parent follow it.
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let mut fields = str::from_utf8(after_name).ok()?.split_whitespace();
        let state = fields.next()?;
        let parent = Pid::from_raw(fields.next()?.parse().ok()?)?;
        (state != "Z").then_some(parent)
    }
}

#[cfg(not(target_os = "linux"))]
mod portable {
    use std::ffi::OsStr;
    use std::path::Path;

    use rustix::process::Pid;

    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    /// Returns an empty text, which means that the boot is not known.
    pub fn boot_id() -> String {
        String::new()
    }

    /// Returns none; a command's process group stands in for them.
    pub fn descendants(_roots: &[Pid]) -> Vec<Pid> {
        Vec::new()
    }

    /// Returns none, so a silent holder is given up on and not killed.
    pub fn find_processes(_is_wanted: impl Fn(Pid, &[&OsStr]) -> bool) -> Vec<Pid> {
        Vec::new()
    }

    pub fn is_same_folder(ours: &Path, _pid: Pid, theirs: &Path) -> bool {
        ours == theirs
    }
}
