//! Notes of the writes that are under way, from which the next broker clears up after a crash.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::{AtFlags, OFlags};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::real::{FolderEntry, MissingFolders};

#[derive(Serialize, Deserialize)]
pub(super) enum Unfinished {
    /// A draft may lie at this real path.
    Draft { path: OsString },
    /// The file at this real path may hold a mix of `old` and `new`.
    Overwrite {
        path: OsString,
        #[serde(with = "serde_bytes")]
        old: Vec<u8>,
        #[serde(with = "serde_bytes")]
        new: Vec<u8>,
    },
}

fn notes_in(data: &Path) -> PathBuf {
    data.join("writes")
}

impl Unfinished {
    /// Saves the note, which lasts until the returned file is dropped.
    pub fn note(self, data: &Path) -> io::Result<NamedTempFile> {
        let folder = notes_in(data);
        fs::create_dir_all(&folder)?;
        let mut note = NamedTempFile::new_in(&folder)?;
        note.write_all(&rmp_serde::to_vec(&self).map_err(io::Error::other)?)?;
        // After a power cut, this may be the only whole copy of the file.
        if matches!(self, Self::Overwrite { .. }) {
            note.as_file().sync_data()?;
            File::open(folder)?.sync_all()?;
        }
        Ok(note)
    }

    fn finish(&self) -> io::Result<()> {
        let (Self::Draft { path } | Self::Overwrite { path, .. }) = self;
        let entry = FolderEntry::of(Path::new(path), MissingFolders::Fail)?;
        match self {
            Self::Draft { .. } => Ok(rustix::fs::unlinkat(&entry.folder, entry.name, AtFlags::empty())?),
            Self::Overwrite { old, new, .. } => {
                let mut file = entry.open(OFlags::RDWR)?;
                let mut found = Vec::new();
                file.read_to_end(&mut found)?;
                if is_torn(&found, old, new) {
                    overwrite(&file, new)?;
                }
                file.sync_data()
            }
        }
    }
}

/// Says whether `found` is `old` with a part of `new` written over it, and not what someone has saved since.
fn is_torn(found: &[u8], old: &[u8], new: &[u8]) -> bool {
    let is_of_either = |(at, byte)| old.get(at) == Some(byte) || new.get(at) == Some(byte);
    found != old && found.len() >= old.len() && found.iter().enumerate().all(is_of_either)
}

pub(super) fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)
}

/// Removes the drafts that an earlier broker has left, and completes the files that it left half written.
pub fn finish_writes(data: &Path) {
    for note in fs::read_dir(notes_in(data)).into_iter().flatten().flatten() {
        if let Err(error) = finish_noted(&note.path()) {
            tracing::warn!("the write that {} tells of stays unfinished: {error:#}", note.path().display());
        }
    }
}

fn finish_noted(note: &Path) -> Result<()> {
    // A note that is not whole was cut off before its write began.
    if let Ok(unfinished) = rmp_serde::from_slice::<Unfinished>(&fs::read(note)?)
        && let Err(error) = unfinished.finish()
        && error.kind() != io::ErrorKind::NotFound
    {
        return Err(error.into());
    }
    Ok(fs::remove_file(note)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_broker_completes_a_torn_file_and_leaves_any_other() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let path = root.join("file");
        let cases = [
            ("NEW", "NEd text", "NEW"),
            ("NEW", "NEW text", "NEW"),
            ("A LONGER TEXT", "A LONGER T", "A LONGER TEXT"),
            ("NEW", "old text", "old text"),
            ("NEW", "old", "old"),
            ("NEW", "saved since", "saved since"),
        ];
        for (new, found, expected) in cases {
            fs::write(&path, found).unwrap();
            let write =
                Unfinished::Overwrite { path: (&path).into(), old: "old text".into(), new: new.into() };
            write.note(&root).unwrap().keep().unwrap();
            finish_writes(&root);
            assert_eq!(fs::read_to_string(&path).unwrap(), expected, "{found}");
        }

        Unfinished::Draft { path: (&path).into() }.note(&root).unwrap().keep().unwrap();
        finish_writes(&root);
        assert!(!path.exists());
        assert_eq!(fs::read_dir(notes_in(&root)).unwrap().count(), 0);
    }
}
