//! A mount can protect only what exists. So while confined processes run, something harmless takes
//! each name that they must not create.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Access, Confinement};

/// The sticky bit tells a placeholder from what the user made.
const MARK: u32 = 0o1000;
const NOWHERE: &str = "/proc/snaga-placeholder";
const THIS_FOLDER: &[u8] = b"./\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Placeholder {
    Folder,
    File,
    /// Git's `commondir`, which must not be empty.
    CommonDir,
    /// A link to nowhere, for a name that tools take to mean something once it exists.
    Link,
}

impl Placeholder {
    /// One that has been filled since is the user's.
    pub fn at(path: &Path) -> Option<Self> {
        let found = fs::symlink_metadata(path).ok()?;
        if found.is_symlink() {
            (fs::read_link(path).ok()? == Path::new(NOWHERE)).then_some(Self::Link)
        } else if found.mode() & (MARK | 0o002) != MARK {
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
            Self::Folder => DirBuilder::new().mode(MARK | 0o755).create(path),
            Self::Link => symlink(NOWHERE, path),
            Self::File => {
                File::options().write(true).create_new(true).mode(MARK | 0o644).open(path).map(drop)
            }
            Self::CommonDir => {
                // Git dies of seeing it empty, so it appears whole.
                let draft = path.with_extension(std::process::id().to_string());
                let mut file =
                    File::options().write(true).create_new(true).mode(MARK | 0o644).open(&draft)?;
                let placed = file.write_all(THIS_FOLDER).and_then(|()| fs::hard_link(&draft, path));
                fs::remove_file(draft).and(placed)
            }
        }
    }
}

/// Those that one holder relies on. To remove one would lift the mounts of other holders from it, so
/// each has a shared lock on one byte of a file.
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
            let Access::Reserved(placeholder) = access else { continue };
            lock(locks, path, libc::F_SETLKW, libc::F_RDLCK as _)?;
            self.held.insert(path.clone());
            if fs::symlink_metadata(path).is_ok() {
                continue;
            }
            match placeholder.create(path) {
                Err(error)
                    if error.kind() == ErrorKind::AlreadyExists || stops_commands_too(&error, path) => {}
                created => created.with_context(|| format!("cannot protect {}", path.display()))?,
            }
        }
        Ok(())
    }

    /// Call this when no confined process is left.
    pub fn clear(&mut self) {
        let Some(locks) = &self.locks else { return };
        for path in std::mem::take(&mut self.held).iter().rev() {
            // Unlocking first, the later of two holders that end together gets the lock.
            let _ = lock(locks, path, libc::F_SETLK, libc::F_UNLCK as _);
            if lock(locks, path, libc::F_SETLK, libc::F_WRLCK as _).is_ok() {
                // One that stays does no harm, and goes after a later command.
                let _ = Placeholder::at(path).map(|found| match found {
                    Placeholder::Folder => fs::remove_dir(path),
                    _ => fs::remove_file(path),
                });
                let _ = lock(locks, path, libc::F_SETLK, libc::F_UNLCK as _);
            }
        }
    }
}

/// A folder's mode does not stop its owner, who can change it.
fn stops_commands_too(error: &io::Error, path: &Path) -> bool {
    let owner = path.parent().and_then(|folder| folder.metadata().ok()).map(|folder| folder.uid());
    let is_foreign = owner.is_some_and(|owner| owner != rustix::process::geteuid().as_raw());
    error.kind() == ErrorKind::ReadOnlyFilesystem
        || (error.kind() == ErrorKind::PermissionDenied && is_foreign)
}

fn lock(file: &File, path: &Path, operation: libc::c_int, kind: libc::c_short) -> io::Result<()> {
    let [a, b, c, d, ..] = *blake3::hash(path.as_os_str().as_encoded_bytes()).as_bytes();
    // SAFETY: `flock` is plain numbers, for which zero is valid.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    range.l_type = kind;
    range.l_start = (u32::from_le_bytes([a, b, c, d]) >> 1) as _;
    range.l_len = 1;
    // SAFETY: the descriptor is open, and these operations only read `range`.
    match unsafe { libc::fcntl(file.as_raw_fd(), operation, &range) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
