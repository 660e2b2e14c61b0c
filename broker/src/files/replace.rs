//! Gives the file at a real path new bytes, so that no crash loses it or leaves anything beside it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::fchown;
use std::path::Path;
use std::sync::Mutex;

use rustix::fs::{self, Access, AtFlags, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::real::{FolderEntry, MissingFolders};
use super::unfinished::{Unfinished, overwrite};
use super::{DRAFT_PREFIX, ORDINARY};
use crate::panics;

/// A write holds this from its last look at the file until its bytes are there. One lock serves all files,
/// since two paths can name the same one, and nothing is synced while it is held.
static LAST_LOOK: Mutex<()> = Mutex::new(());

/// What must lie at a path for a write to go ahead.
#[derive(Clone, Copy)]
pub enum Expected<'a> {
    Nothing,
    Bytes(&'a [u8]),
    Anything,
}

#[derive(Debug, thiserror::Error)]
pub enum ReplaceError {
    #[error("something else has just written to it")]
    NotAsExpected,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<Errno> for ReplaceError {
    fn from(error: Errno) -> Self {
        Self::Io(error.into())
    }
}

/// On whose behalf files are written.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    /// The broker's data folder, which takes the notes of unfinished writes.
    pub data: &'a Path,
    /// The umask for new files and folders, where it is not the broker's.
    pub umask: Option<u32>,
}

/// Creates or replaces a file, and the folders above it. An existing file keeps its owner, its mode and its
/// hard links.
pub fn replace(
    path: &Path,
    contents: impl Read,
    expected: Expected,
    writer: Writer,
) -> Result<(), ReplaceError> {
    replace_or_create(path, contents, expected, None, writer)
}

/// Does the same, and gives a new file `mode` if there is one.
pub(super) fn replace_or_create(
    path: &Path,
    contents: impl Read,
    expected: Expected,
    mode: Option<u32>,
    Writer { data, umask }: Writer,
) -> Result<(), ReplaceError> {
    let mode = mode.or(umask.map(|umask| ORDINARY & !umask));
    let entry = FolderEntry::of(path, MissingFolders::Create(umask.map(|umask| 0o777 & !umask)))?;
    let old = match entry.stat() {
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error.into()),
    };
    // A rename would get around the file's own mode.
    if old.is_some() {
        require_writable(&entry)?;
    }
    let write = Write { path, entry, expected, data };
    match old {
        Some(old) if old.st_nlink > 1 => write.in_place(contents),
        old => write.by_rename(contents, old.as_ref(), mode),
    }
}

pub(super) fn remove(path: &Path, expected: Expected, data: &Path) -> Result<(), ReplaceError> {
    let write = Write { path, entry: FolderEntry::of(path, MissingFolders::Fail)?, expected, data };
    let _last_look = panics::lock(&LAST_LOOK);
    write.check(expected)?;
    require_writable(&write.entry)?;
    Ok(fs::unlinkat(&write.entry.folder, write.entry.name, AtFlags::empty())?)
}

fn require_writable(entry: &FolderEntry) -> io::Result<()> {
    fs::accessat(&entry.folder, entry.name, Access::WRITE_OK, AtFlags::empty())
        .map_err(|_| io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"))
}

struct Write<'a> {
    path: &'a Path,
    entry: FolderEntry<'a>,
    expected: Expected<'a>,
    data: &'a Path,
}

impl Write<'_> {
    /// A reader sees the old bytes or the new ones, and never a mix.
    fn by_rename(
        &self,
        mut contents: impl Read,
        old: Option<&Stat>,
        mode: Option<u32>,
    ) -> Result<(), ReplaceError> {
        let FolderEntry { folder, name } = &self.entry;
        let draft_name = format!("{DRAFT_PREFIX}{:016x}", fastrand::u64(..));
        let _note =
            Unfinished::Draft { path: self.path.with_file_name(&draft_name).into() }.note(self.data)?;

        let mut write = || {
            let mut draft = Draft::create(&self.entry, &draft_name)?;
            if let Some(old) = old {
                // Only root may give a file away; for anyone else it is already theirs or becomes so.
                let _ = fchown(&draft.file, Some(old.st_uid), Some(old.st_gid));
                fs::fchmod(&draft.file, Mode::from_raw_mode(old.st_mode))?;
            } else if let Some(mode) = mode {
                fs::fchmod(&draft.file, Mode::from_raw_mode(mode as _))?;
            }
            io::copy(&mut contents, &mut draft.file)?;
            draft.file.sync_data()?;

            let _last_look = panics::lock(&LAST_LOOK);
            self.check(self.expected)?;
            if draft.is_nameless {
                let is_new = matches!(self.expected, Expected::Nothing);
                let target = if is_new { *name } else { OsStr::new(&draft_name) };
                let source = format!("/proc/self/fd/{}", draft.file.as_raw_fd());
                match fs::linkat(fs::CWD, source, folder, target, AtFlags::SYMLINK_FOLLOW) {
                    Err(Errno::EXIST) => return Err(ReplaceError::NotAsExpected),
                    linked if is_new => return Ok(linked?),
                    linked => linked?,
                }
            }
            Ok(fs::renameat(folder, &draft_name, folder, *name)?)
        };
        write().inspect_err(|_| {
            // The first error is the one to report.
            let _ = fs::unlinkat(folder, &draft_name, AtFlags::empty());
        })
    }

    /// A rename would part the file from its other names. The note lets the next broker finish the write.
    fn in_place(&self, mut contents: impl Read) -> Result<(), ReplaceError> {
        let mut file = self.entry.open(OFlags::RDWR)?;
        let mut old = Vec::new();
        let mut new = Vec::new();
        file.read_to_end(&mut old)?;
        contents.read_to_end(&mut new)?;
        let unfinished = Unfinished::Overwrite { path: self.path.into(), old: old.clone(), new: new.clone() };
        let _note = unfinished.note(self.data)?;

        let last_look = panics::lock(&LAST_LOOK);
        self.check(self.expected)?;
        self.check(Expected::Bytes(&old))?;
        if let Err(error) = overwrite(&file, &new) {
            // The old bytes fit where they were, even on a disk that is full.
            let _ = overwrite(&file, &old);
            return Err(error.into());
        }
        drop(last_look);
        Ok(file.sync_data()?)
    }

    fn check(&self, expected: Expected) -> Result<(), ReplaceError> {
        let wanted = match expected {
            Expected::Anything => return Ok(()),
            Expected::Nothing => None,
            Expected::Bytes(bytes) => Some(bytes),
        };
        let found = match self.entry.open(OFlags::RDONLY) {
            Ok(file) => {
                let mut bytes = Vec::new();
                file.take(wanted.unwrap_or_default().len() as u64 + 1).read_to_end(&mut bytes)?;
                Some(bytes)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        if found.as_deref() == wanted { Ok(()) } else { Err(ReplaceError::NotAsExpected) }
    }
}

/// The file that holds the next contents until they are whole.
struct Draft {
    file: File,
    /// It is in no folder yet, so a crash leaves nothing of it.
    is_nameless: bool,
}

impl Draft {
    /// The draft gets `name` only where the system cannot make a file without one.
    fn create(beside: &FolderEntry, name: &str) -> io::Result<Self> {
        let flags = OFlags::WRONLY | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(ORDINARY as _);
        #[cfg(target_os = "linux")]
        if Path::new("/proc/self/fd").exists()
            && let Ok(file) = fs::openat(&beside.folder, ".", flags | OFlags::TMPFILE, mode)
        {
            return Ok(Self { file: file.into(), is_nameless: true });
        }
        let file = fs::openat(&beside.folder, name, flags | OFlags::CREATE | OFlags::EXCL, mode)?;
        Ok(Self { file: file.into(), is_nameless: false })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::files::real::{open, require_present};

    #[test]
    fn no_link_is_followed_wherever_it_lies() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let put = |name: &str, text: &str| {
            replace(
                &root.join(name),
                text.as_bytes(),
                Expected::Anything,
                Writer { data: &root, umask: None },
            )
        };
        put("real/deep/file", "old").unwrap();
        symlink("real", root.join("to-folder")).unwrap();
        symlink("real/deep/file", root.join("to-file")).unwrap();
        symlink("real/absent", root.join("dangling")).unwrap();

        for name in ["to-folder/deep/file", "to-folder/new/file", "to-file", "dangling", "dangling/file"] {
            let path = root.join(name);
            let errors = [
                open(&path).unwrap_err().to_string(),
                require_present(&path).unwrap_err().to_string(),
                put(name, "new").unwrap_err().to_string(),
            ];
            for error in errors {
                assert!(error.starts_with("a link on its path"), "{name}");
            }
        }
        assert!(put("real/../escaped", "new").is_err());
        assert_eq!(io::read_to_string(open(&root.join("real/deep/file")).unwrap()).unwrap(), "old");
        assert_eq!(fs::read_dir(root.join("real")).unwrap().count(), 1);
    }

    #[test]
    fn a_file_that_is_not_as_expected_stays_as_it_is() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let work = root.join("work");
        fs::create_dir(&work).unwrap();
        for name in ["alone", "linked"] {
            fs::write(work.join(name), "saved").unwrap();
        }
        fs::hard_link(work.join("linked"), work.join("link")).unwrap();

        for name in ["alone", "linked"] {
            for expected in [Expected::Nothing, Expected::Bytes(b"save"), Expected::Bytes(b"SAVED")] {
                let refused =
                    replace(&work.join(name), &b"new"[..], expected, Writer { data: &root, umask: None });
                assert!(matches!(refused, Err(ReplaceError::NotAsExpected)), "{name}");
                assert_eq!(fs::read(work.join(name)).unwrap(), b"saved");
            }
        }
        assert_eq!(fs::read_dir(work).unwrap().count(), 3);
    }
}
