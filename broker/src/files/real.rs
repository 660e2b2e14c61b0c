//! Opens real paths: absolute ones, with no link and no `..` in them.
//!
//! A path is resolved and judged before it is used, and a command can put a link in its way meanwhile.
//! Nothing here follows a link, so the file that is opened lies at the place that was judged.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Component, Path};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::not_regular;

/// `O_PATH` opens a folder that may be entered but not listed.
#[cfg(target_os = "linux")]
const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
#[cfg(not(target_os = "linux"))]
const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// Opens a regular file for reading.
pub fn open(path: &Path) -> io::Result<File> {
    FolderEntry::of(path, MissingFolders::Fail)?.open(OFlags::RDONLY)
}

/// Fails unless something lies at `path` with no link on the way to it.
pub fn require_present(path: &Path) -> io::Result<()> {
    FolderEntry::of(path, MissingFolders::Fail)?.stat()?;
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MissingFolders {
    Fail,
    /// They get this mode, or else that which the broker's umask leaves.
    Create(Option<u32>),
}

/// A name in a folder that is held open, so that no later rename above it can redirect its use.
pub(super) struct FolderEntry<'a> {
    pub folder: OwnedFd,
    pub name: &'a OsStr,
}

impl<'a> FolderEntry<'a> {
    pub fn of(path: &'a Path, missing: MissingFolders) -> io::Result<Self> {
        if !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "its path cannot be resolved"));
        }
        let folder = open_folder(path.parent().unwrap_or(path), missing)?;
        Ok(Self { folder, name: path.file_name().unwrap_or(OsStr::new(".")) })
    }

    /// Opens the regular file of this name.
    pub fn open(&self, access: OFlags) -> io::Result<File> {
        // To open a device can have an effect, so look first.
        require_regular(&self.stat()?)?;
        // `O_NONBLOCK` keeps a pipe that has taken the file's place since from blocking.
        let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = fs::openat(&self.folder, self.name, flags, Mode::empty()).map_err(explain_link)?;
        require_regular(&fs::fstat(&file)?)?;
        Ok(file.into())
    }

    pub fn stat(&self) -> io::Result<Stat> {
        stat_unless_link(&self.folder, self.name)
    }
}

fn open_folder(path: &Path, missing: MissingFolders) -> io::Result<OwnedFd> {
    // One call does for the usual case. The walk serves older kernels too, and finds out what is wrong.
    #[cfg(target_os = "linux")]
    if let Ok(folder) = fs::openat2(fs::CWD, path, FOLDER, Mode::empty(), fs::ResolveFlags::NO_SYMLINKS) {
        return Ok(folder);
    }
    // The walk could otherwise create folders that no path can name.
    if path.as_os_str().len() >= libc::PATH_MAX as usize {
        return Err(Errno::NAMETOOLONG.into());
    }
    let mut folder = fs::open("/", FOLDER, Mode::empty())?;
    for name in path.iter().skip(1) {
        folder = open_subfolder(&folder, name, missing)?;
    }
    Ok(folder)
}

fn open_subfolder(parent: &OwnedFd, name: &OsStr, missing: MissingFolders) -> io::Result<OwnedFd> {
    match fs::openat(parent, name, FOLDER, Mode::empty()) {
        Ok(folder) => Ok(folder),
        Err(Errno::NOENT) if let MissingFolders::Create(mode) = missing => {
            match fs::mkdirat(parent, name, Mode::from_raw_mode(mode.unwrap_or(0o777) as _)) {
                Ok(()) => mode.map_or(Ok(()), |mode| allow_on_folder(parent, name, mode))?,
                Err(Errno::EXIST) => {}
                Err(error) => return Err(error.into()),
            }
            open_subfolder(parent, name, MissingFolders::Fail)
        }
        Err(error) => {
            // Linux reports a link as "not a directory" here.
            stat_unless_link(parent, name)?;
            Err(error.into())
        }
    }
}

/// Adds what the broker's umask has taken from `mode`. A bit such as setgid, which the folder has inherited, stays.
fn allow_on_folder(parent: &OwnedFd, name: &OsStr, mode: u32) -> io::Result<()> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = fs::openat(parent, name, flags, Mode::empty())?;
    let present = Mode::from_raw_mode(fs::fstat(&folder)?.st_mode);
    Ok(fs::fchmod(&folder, present | Mode::from_raw_mode(mode as _))?)
}

fn stat_unless_link(folder: &OwnedFd, name: &OsStr) -> io::Result<Stat> {
    let found = fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
    match FileType::from_raw_mode(found.st_mode) {
        FileType::Symlink => Err(explain_link(Errno::LOOP)),
        _ => Ok(found),
    }
}

fn explain_link(error: Errno) -> io::Error {
    match error {
        Errno::LOOP => io::Error::other("a link on its path has just changed, or leads nowhere"),
        other => other.into(),
    }
}

fn require_regular(found: &Stat) -> io::Result<()> {
    match FileType::from_raw_mode(found.st_mode) {
        FileType::RegularFile => Ok(()),
        other => Err(not_regular(other == FileType::Directory)),
    }
}
