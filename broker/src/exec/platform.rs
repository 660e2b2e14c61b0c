//! What the holder needs from the system beyond POSIX.

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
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

    /// The live processes below `roots`.
    pub fn descendants(roots: &[Pid]) -> Vec<Pid> {
        let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
        for (pid, parent) in
            fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| lineage(&entry))
        {
            children.entry(parent).or_default().push(pid);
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

    fn lineage(entry: &fs::DirEntry) -> Option<(Pid, Pid)> {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The name, in brackets, may hold anything; the state and the parent follow it.
        let mut fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace();
        let state = fields.next()?;
        let parent = Pid::from_raw(fields.next()?.parse().ok()?)?;
        (state != "Z").then_some((pid, parent))
    }
}

#[cfg(not(target_os = "linux"))]
mod portable {
    use rustix::process::Pid;

    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    /// Empty where it is not known.
    pub fn boot_id() -> String {
        String::new()
    }

    /// A command's process group stands in for them.
    pub fn descendants(_roots: &[Pid]) -> Vec<Pid> {
        Vec::new()
    }
}
