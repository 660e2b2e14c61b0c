//! Reads and writes in a workspace through open folders, so that no link is ever followed, not even
//! one that a running command puts in place meanwhile.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::tree::{FileName, Node, ObjectId, Skip};
use crate::files::DRAFT_PREFIX;
use crate::record::Digest;

/// This bit is added to a read-only folder for as long as an entry of it is being changed.
pub const OWNER_WRITES: u32 = 0o200;

/// A folder that is held by its descriptor.
pub struct OpenFolder(File);

/// What became of an entry that was to be removed.
pub enum Removal {
    Gone,
    /// It is a folder that still holds something, so it stays.
    NotEmpty,
}

/// An entry of a folder, as it was read.
pub struct NodeContents {
    pub node: Node,
    /// This is empty unless the node is a file.
    pub contents: Vec<u8>,
}

impl From<Node> for NodeContents {
    fn from(node: Node) -> Self {
        Self { node, contents: Vec::new() }
    }
}

impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?.into()))
    }

    /// Opens the folder at `path`. Returns `None` unless every step of it is a real folder.
    pub fn below(&self, path: &Path) -> io::Result<Option<Self>> {
        let mut folder = Self(self.0.try_clone()?);
        for name in path {
            folder = match folder.child(name) {
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
                opened => opened?,
            };
        }
        Ok(Some(folder))
    }

    /// Opens the folder at `path`, and makes the steps of it that are missing.
    pub fn make_below(&self, path: &Path) -> io::Result<Self> {
        let mut folder = Self(self.0.try_clone()?);
        for name in path {
            folder = match folder.child(name) {
                Err(Errno::NOENT) => {
                    folder.unlocked(|| Ok(fs::mkdirat(&folder.0, name, 0o777.into())?))?;
                    folder.child(name)?
                }
                opened => opened?,
            };
        }
        Ok(folder)
    }

    fn child(&self, name: &OsStr) -> Result<Self, Errno> {
        self.open_entry(name, OFlags::DIRECTORY).map(Self)
    }

    fn open_entry(&self, name: &OsStr, flags: OFlags) -> Result<File, Errno> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        fs::openat(&self.0, name, flags, Mode::RUSR | Mode::WUSR).map(File::from)
    }

    fn stat(&self, name: &OsStr) -> Result<Stat, Errno> {
        fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)
    }

    /// Returns what `path` is now, or `None` if there is no such entry.
    pub fn look_below(&self, path: &Path, file_limit: u64) -> Option<NodeContents> {
        match self.below(path.parent()?) {
            Ok(folder) => folder?.look(path.file_name()?, file_limit),
            Err(_) => Some(Node::UNREADABLE.into()),
        }
    }

    /// Returns what `name` is now, or `None` if there is no such entry.
    pub fn look(&self, name: &OsStr, file_limit: u64) -> Option<NodeContents> {
        let stat = match self.stat(name) {
            Ok(stat) => stat,
            Err(Errno::NOENT) => return None,
            Err(_) => return Some(Node::UNREADABLE.into()),
        };
        let mode = Mode::from_raw_mode(stat.st_mode).bits() as _;
        let size = stat.st_size as u64;
        let skipped =
            |why| Node::Skipped { why, size, written: (stat.st_mtime as _, stat.st_mtime_nsec as _) };
        let found = match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => Ok(Node::bare_folder(mode).into()),
            FileType::Symlink => self.read_link(name),
            FileType::RegularFile if size <= file_limit => self.read_file(name, mode, size, file_limit),
            FileType::RegularFile => Ok(skipped(Skip::Large).into()),
            _ => Ok(Node::Skipped { why: Skip::Special, size: 0, written: (0, 0) }.into()),
        };
        Some(found.unwrap_or_else(|_| skipped(Skip::Unreadable).into()))
    }

    fn read_link(&self, name: &OsStr) -> io::Result<NodeContents> {
        Ok(Node::Link { target: FileName(fs::readlinkat(&self.0, name, [])?.into_bytes()) }.into())
    }

    fn read_file(&self, name: &OsStr, mode: u32, size: u64, limit: u64) -> io::Result<NodeContents> {
        // It may have become a pipe, or grown, since it was measured.
        let file = self.open_entry(name, OFlags::NONBLOCK)?;
        let mut contents = Vec::with_capacity(size as usize + 1);
        if file.take(limit + 1).read_to_end(&mut contents)? as u64 > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(NodeContents { node: Node::File { mode, bytes: ObjectId::of_file(&contents) }, contents })
    }

    pub fn put_file(&self, name: &OsStr, mode: u32, contents: &[u8]) -> io::Result<()> {
        let replaced = self.open_entry(name, OFlags::NONBLOCK).ok().and_then(|old| old.metadata().ok());
        self.replace(name, |temporary| self.create_file(temporary, mode, contents, replaced.as_ref()))
    }

    /// Writes a new file. If it is to replace another, it gets that one's owner and is made durable.
    pub fn create_file(
        &self,
        name: &OsStr,
        mode: u32,
        contents: &[u8],
        replaced: Option<&Metadata>,
    ) -> io::Result<()> {
        let mut file = self.open_entry(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        file.write_all(contents)?;
        if let Some(old) = replaced {
            // Only root may give a file away; for anyone else it is already theirs or becomes so.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            file.sync_data()?;
        }
        file.set_permissions(Permissions::from_mode(mode))
    }

    /// Renames the entry `theirs` of the folder `from` to `name` in this one.
    pub fn move_in(&self, from: &Self, theirs: &OsStr, name: &OsStr) -> io::Result<()> {
        self.unlocked(|| Ok(fs::renameat(&from.0, theirs, &self.0, name)?))
    }

    pub fn shares_a_mount_with(&self, other: &Self) -> io::Result<bool> {
        // One device can be mounted twice. Linux says so before it finds that there is no such file.
        let missing = format!("{DRAFT_PREFIX}missing");
        let is_apart = fs::renameat(&self.0, &missing, &other.0, &missing) == Err(Errno::XDEV);
        Ok(!is_apart && self.0.metadata()?.dev() == other.0.metadata()?.dev())
    }

    pub fn put_link(&self, name: &OsStr, target: &OsStr) -> io::Result<()> {
        self.replace(name, |temporary| Ok(fs::symlinkat(target, &self.0, temporary)?))
    }

    pub fn put_folder(&self, name: &OsStr, mode: u32) -> io::Result<()> {
        match self.child(name) {
            Err(Errno::NOENT) => self.replace(name, |temporary| {
                fs::mkdirat(&self.0, temporary, Mode::RWXU)?;
                self.child(temporary)?.set_mode(mode)
            }),
            opened => opened?.set_mode(mode),
        }
    }

    /// Has `make` create an entry under a temporary name, which then replaces `name` in one step.
    fn replace(&self, name: &OsStr, make: impl FnOnce(&OsStr) -> io::Result<()>) -> io::Result<()> {
        // The name is the same every time, so that a second attempt clears away what a crash left.
        let temporary = format!("{DRAFT_PREFIX}{}", Digest::of(name.as_bytes()).as_str());
        let temporary = OsStr::new(&temporary);
        self.unlocked(|| {
            self.remove(temporary)?;
            let replaced =
                make(temporary).and_then(|()| Ok(fs::renameat(&self.0, temporary, &self.0, name)?));
            if replaced.is_err() {
                // What this leaves, the next attempt clears away.
                let _ = self.remove(temporary);
            }
            replaced
        })
    }

    pub fn remove(&self, name: &OsStr) -> io::Result<Removal> {
        let flags = match self.stat(name) {
            Err(Errno::NOENT) => return Ok(Removal::Gone),
            Ok(stat) if FileType::from_raw_mode(stat.st_mode).is_dir() => AtFlags::REMOVEDIR,
            _ => AtFlags::empty(),
        };
        self.unlocked(|| match fs::unlinkat(&self.0, name, flags) {
            Err(Errno::NOTEMPTY | Errno::EXIST) => Ok(Removal::NotEmpty),
            Err(error) => Err(error.into()),
            Ok(()) => Ok(Removal::Gone),
        })
    }

    /// Makes a change to the entries of this folder, even if it is read-only.
    fn unlocked<T>(&self, change: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let mode = self.0.metadata()?.mode() & Node::MODE_BITS;
        if mode & OWNER_WRITES != 0 {
            return change();
        }
        self.set_mode(mode | OWNER_WRITES)?;
        let changed = change();
        self.set_mode(mode).and(changed)
    }

    fn set_mode(&self, mode: u32) -> io::Result<()> {
        self.0.set_permissions(Permissions::from_mode(mode))
    }
}
