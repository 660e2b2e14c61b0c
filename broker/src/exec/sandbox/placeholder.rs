//! A mount can protect only what exists. So while confined processes run, something harmless takes
//! each name that they must not create.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Confinement, PathAccess};
use crate::files::PLACEHOLDER_MARK;

const NOWHERE: &str = "/proc/snaga-placeholder";
const THIS_FOLDER: &[u8] = b"./\n";

/// Another holder locks a name only while it removes one file, unless it is stopped just then.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_RETRY: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Placeholder {
    Folder,
    File,
    /// This stands for git's `commondir`, which must not be empty.
    CommonDir,
    /// A link to nowhere stands for a name that tools take to mean something once it exists.
    Link,
}

impl Placeholder {
    /// Returns the placeholder that is at `path`. One that has been filled since is the user's.
    pub fn at(path: &Path) -> Option<Self> {
        let found = fs::symlink_metadata(path).ok()?;
        if found.is_symlink() {
            (fs::read_link(path).ok()? == Path::new(NOWHERE)).then_some(Self::Link)
        } else if found.mode() & (PLACEHOLDER_MARK | 0o002) != PLACEHOLDER_MARK {
            None
        } else if found.is_dir() {
            fs::read_dir(path).ok()?.next().is_none().then_some(Self::Folder)
        } else if found.len() == 0 {
            Some(Self::File)
        } else {
            (found.len() == THIS_FOLDER.len() as u64 && fs::read(path).ok()? == THIS_FOLDER)
                .then_some(Self::CommonDir)
        }
    }

    fn create(self, path: &Path) -> io::Result<()> {
        match self {
            Self::Folder => DirBuilder::new().mode(PLACEHOLDER_MARK | 0o755).create(path),
            Self::Link => symlink(NOWHERE, path),
            Self::File => {
                create_marked_file(path)?;
                Ok(())
            }
            Self::CommonDir => {
                // Git dies of seeing it empty, so it appears whole.
                let temporary = path.with_extension(std::process::id().to_string());
                let mut file = create_marked_file(&temporary)?;
                let placed = file.write_all(THIS_FOLDER).and_then(|()| fs::hard_link(&temporary, path));
                fs::remove_file(temporary).and(placed)
            }
        }
    }
}

fn create_marked_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(PLACEHOLDER_MARK | 0o644).open(path)
}

/// The placeholders that one holder relies on. To remove one would lift the mounts of other holders
/// from it, so each has a shared lock on one byte of a file.
#[derive(Default)]
pub struct Placeholders {
    locks: Option<File>,
    held: BTreeSet<PathBuf>,
}

impl Placeholders {
    pub fn place(&mut self, confinement: &Confinement) -> Result<()> {
        let locks = match &mut self.locks {
            Some(locks) => locks,
            none => none.insert(
                File::options().read(true).append(true).create(true).open(confinement.scratch.locks())?,
            ),
        };
        for (path, access) in &confinement.mounts {
            let PathAccess::Reserved(placeholder) = access else { continue };
            let failed = || format!("cannot protect {}", path.display());
            lock_shared(locks, path).with_context(failed)?;
            self.held.insert(path.clone());
            if fs::symlink_metadata(path).is_ok() {
                continue;
            }
            match placeholder.create(path) {
                Err(error)
                    if error.kind() == ErrorKind::AlreadyExists || stops_commands_too(&error, path) => {}
                created => created.with_context(failed)?,
            }
        }
        Ok(())
    }

    /// Removes the placeholders that no other holder relies on. No confined process may be left.
    pub fn clear(&mut self) {
        let Some(locks) = &self.locks else { return };
        for path in std::mem::take(&mut self.held).iter().rev() {
            // Unlocking first, the later of two holders that end together gets the lock.
            let _ = try_lock(locks, path, libc::F_UNLCK as _);
            if try_lock(locks, path, libc::F_WRLCK as _).is_ok() {
                // One that stays does no harm, and goes after a later command.
                let _ = match Placeholder::at(path) {
                    Some(Placeholder::Folder) => fs::remove_dir(path),
                    Some(_) => fs::remove_file(path),
                    None => Ok(()),
                };
                let _ = try_lock(locks, path, libc::F_UNLCK as _);
            }
        }
    }
}

/// Returns whether a command could not create `path` either. A folder's mode does not stop its
/// owner, who can change it.
fn stops_commands_too(error: &io::Error, path: &Path) -> bool {
    let owner = path.parent().and_then(|folder| folder.metadata().ok()).map(|folder| folder.uid());
    let is_foreign = owner.is_some_and(|owner| owner != rustix::process::geteuid().as_raw());
    error.kind() == ErrorKind::ReadOnlyFilesystem
        || (error.kind() == ErrorKind::PermissionDenied && is_foreign)
}

/// Polls, since the system's own wait for a lock has no deadline.
fn lock_shared(file: &File, path: &Path) -> io::Result<()> {
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match try_lock(file, path, libc::F_RDLCK as _) {
            Err(error) if error.kind() == ErrorKind::WouldBlock && Instant::now() < deadline => {
                thread::sleep(LOCK_RETRY);
            }
            outcome => return outcome,
        }
    }
}

/// Locks or unlocks the byte of `file` that stands for `path`.
fn try_lock(file: &File, path: &Path, kind: libc::c_short) -> io::Result<()> {
    let [a, b, c, d, ..] = *blake3::hash(path.as_os_str().as_encoded_bytes()).as_bytes();
    // SAFETY: `flock` is plain numbers, for which zero is valid.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    range.l_type = kind;
    range.l_start = (u32::from_le_bytes([a, b, c, d]) >> 1) as _;
    range.l_len = 1;
    // SAFETY: the descriptor is open, and this operation only reads `range`.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &range) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
