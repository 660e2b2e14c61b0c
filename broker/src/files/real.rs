//! Opens real paths: absolute ones, with no link and no `..` in them.
//!
//! A path is resolved and judged before it is used, and a command can put a link in its way meanwhile.
//! Nothing here follows a link, so the file that is opened lies at the place that was judged.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::fchown;
use std::path::{Component, Path};

use rustix::fs::{self, Access, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::{DRAFT_PREFIX, not_regular};

/// `O_PATH` opens a folder that may be entered but not listed.
#[cfg(target_os = "linux")]
const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
#[cfg(not(target_os = "linux"))]
const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// Opens a regular file for reading.
pub fn open(path: &Path) -> io::Result<File> {
    let entry = FolderEntry::of(path, MissingFolders::Fail)?;
    // To open a device can have an effect, so look first.
    require_regular(&entry.stat()?)?;
    // `O_NONBLOCK` keeps a pipe that has taken the file's place since from blocking.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = fs::openat(&entry.folder, entry.name, flags, Mode::empty()).map_err(explain_link)?;
    require_regular(&fs::fstat(&file)?)?;
    Ok(file.into())
}

/// Fails unless something lies at `path` with no link on the way to it.
pub fn require_present(path: &Path) -> io::Result<()> {
    FolderEntry::of(path, MissingFolders::Fail)?.stat()?;
    Ok(())
}

/// Creates or replaces a file, and the folders above it. A reader or a crash sees the old bytes or the
/// new ones and never a mix. An existing file passes on its owner and its mode.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let entry = FolderEntry::of(path, MissingFolders::Create)?;
    let old = match entry.stat() {
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // A rename would get around the file's own mode.
    if old.is_some() && fs::accessat(&entry.folder, entry.name, Access::WRITE_OK, AtFlags::empty()).is_err() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }

    let draft_name = format!("{DRAFT_PREFIX}{:016x}", fastrand::u64(..));
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let draft = fs::openat(&entry.folder, &draft_name, flags, Mode::from_raw_mode(0o666))?;
    let replaced = fill(draft.into(), contents, old.as_ref())
        .and_then(|()| Ok(fs::renameat(&entry.folder, &draft_name, &entry.folder, entry.name)?));
    if replaced.is_err() {
        // The first error is the one to report.
        let _ = fs::unlinkat(&entry.folder, &draft_name, AtFlags::empty());
    }
    replaced
}

fn fill(mut draft: File, contents: &[u8], old: Option<&Stat>) -> io::Result<()> {
    if let Some(old) = old {
        // Only root may give a file away; for anyone else it is already theirs or becomes so.
        let _ = fchown(&draft, Some(old.st_uid), Some(old.st_gid));
        fs::fchmod(&draft, Mode::from_raw_mode(old.st_mode))?;
    }
    draft.write_all(contents)?;
    draft.sync_data()
}

#[derive(Clone, Copy, PartialEq)]
enum MissingFolders {
    Fail,
    Create,
}

/// A name in a folder that is held open, so that no later rename above it can redirect its use.
struct FolderEntry<'a> {
    folder: OwnedFd,
    name: &'a OsStr,
}

impl<'a> FolderEntry<'a> {
    fn of(path: &'a Path, missing: MissingFolders) -> io::Result<Self> {
        if !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "its path cannot be resolved"));
        }
        let folder = open_folder(path.parent().unwrap_or(path), missing)?;
        Ok(Self { folder, name: path.file_name().unwrap_or(OsStr::new(".")) })
    }

    fn stat(&self) -> io::Result<Stat> {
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
        Err(Errno::NOENT) if missing == MissingFolders::Create => {
            match fs::mkdirat(parent, name, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => open_subfolder(parent, name, MissingFolders::Fail),
                Err(error) => Err(error.into()),
            }
        }
        Err(error) => {
            // Linux reports a link as "not a directory" here.
            stat_unless_link(parent, name)?;
            Err(error.into())
        }
    }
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

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_link_is_followed_wherever_it_lies() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        replace(&root.join("real/deep/file"), b"old").unwrap();
        symlink("real", root.join("to-folder")).unwrap();
        symlink("real/deep/file", root.join("to-file")).unwrap();
        symlink("real/absent", root.join("dangling")).unwrap();

        for name in ["to-folder/deep/file", "to-folder/new/file", "to-file", "dangling", "dangling/file"] {
            let path = root.join(name);
            let errors = [open(&path).err(), require_present(&path).err(), replace(&path, b"new").err()];
            for error in errors {
                assert!(error.unwrap().to_string().starts_with("a link on its path"), "{name}");
            }
        }
        assert!(replace(&root.join("real/../escaped"), b"new").is_err());
        assert_eq!(io::read_to_string(open(&root.join("real/deep/file")).unwrap()).unwrap(), "old");
        assert_eq!(fs::read_dir(root.join("real")).unwrap().count(), 1);
    }
}
