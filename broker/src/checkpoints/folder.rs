//! Reads and writes in a workspace through open folders, so that no link is ever followed, not even
//! one that a running command puts in place meanwhile.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::tree::{Id, Name, Node, Skip};
use crate::record::Digest;

/// The bit that is added to a read-only folder for as long as an entry of it is being changed.
pub const OWNER_WRITES: u32 = 0o200;

pub struct Folder(File);

pub struct Found {
    pub node: Node,
    /// Empty unless the node is a file.
    pub contents: Vec<u8>,
}

impl From<Node> for Found {
    fn from(node: Node) -> Self {
        Self { node, contents: Vec::new() }
    }
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?.into()))
    }

    /// `None` unless every step of `path` is a real folder.
    pub fn below(&self, path: &Path) -> io::Result<Option<Self>> {
        match path.iter().try_fold(Self(self.0.try_clone()?), |folder, name| folder.child(name)) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    /// Makes the steps of `path` that are missing.
    pub fn make_below(&self, path: &Path) -> io::Result<Self> {
        path.iter().try_fold(Self(self.0.try_clone()?), |folder, name| {
            match folder.child(name) {
                Err(Errno::NOENT) => folder.unlocked(|| Ok(fs::mkdirat(&folder.0, name, 0o777.into())?))?,
                opened => return Ok(opened?),
            }
            Ok(folder.child(name)?)
        })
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

    /// What `name` is now, or `None` if there is no such entry.
    pub fn look(&self, name: &OsStr, file_limit: u64) -> Option<Found> {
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

    fn read_link(&self, name: &OsStr) -> io::Result<Found> {
        Ok(Node::Link { target: Name(fs::readlinkat(&self.0, name, [])?.into_bytes()) }.into())
    }

    fn read_file(&self, name: &OsStr, mode: u32, size: u64, limit: u64) -> io::Result<Found> {
        // It may have become a pipe, or grown, since it was measured.
        let file = self.open_entry(name, OFlags::NONBLOCK)?;
        let mut contents = Vec::with_capacity(size as usize + 1);
        if file.take(limit + 1).read_to_end(&mut contents)? as u64 > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(Found { node: Node::File { mode, bytes: Id::of_file(&contents) }, contents })
    }

    pub fn put_file(&self, name: &OsStr, mode: u32, contents: &[u8]) -> io::Result<()> {
        self.replace(name, |draft| {
            let mut file = self.open_entry(draft, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
            file.write_all(contents)?;
            if let Ok(old) = self.stat(name) {
                // Only root may give a file away; for anyone else it is already theirs or becomes so.
                let _ = fchown(&file, Some(old.st_uid), Some(old.st_gid));
                file.sync_data()?;
            }
            file.set_permissions(Permissions::from_mode(mode))
        })
    }

    pub fn put_link(&self, name: &OsStr, target: &OsStr) -> io::Result<()> {
        self.replace(name, |draft| Ok(fs::symlinkat(target, &self.0, draft)?))
    }

    pub fn put_folder(&self, name: &OsStr, mode: u32) -> io::Result<()> {
        match self.child(name) {
            Err(Errno::NOENT) => self.replace(name, |draft| {
                fs::mkdirat(&self.0, draft, Mode::RWXU)?;
                self.child(draft)?.set_mode(mode)
            }),
            opened => opened?.set_mode(mode),
        }
    }

    /// `name` goes from the old to the finished new in one step.
    fn replace(&self, name: &OsStr, make: impl FnOnce(&OsStr) -> io::Result<()>) -> io::Result<()> {
        // The same name every time, so that a second attempt clears away what a crash left.
        let draft = format!(".snaga-{}", Digest::of(name.as_bytes()).as_str());
        let draft = OsStr::new(&draft);
        self.unlocked(|| {
            self.remove(draft)?;
            let replaced = make(draft).and_then(|()| Ok(fs::renameat(&self.0, draft, &self.0, name)?));
            replaced.inspect_err(|_| drop(self.remove(draft)))
        })
    }

    /// Whether it is gone. A folder that still holds something stays.
    pub fn remove(&self, name: &OsStr) -> io::Result<bool> {
        let flags = match self.stat(name) {
            Err(Errno::NOENT) => return Ok(true),
            Ok(stat) if FileType::from_raw_mode(stat.st_mode).is_dir() => AtFlags::REMOVEDIR,
            _ => AtFlags::empty(),
        };
        self.unlocked(|| match fs::unlinkat(&self.0, name, flags) {
            Err(Errno::NOTEMPTY | Errno::EXIST) => Ok(false),
            removed => Ok(removed.map(|()| true)?),
        })
    }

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
