//! Changes several files, or none of them.
//!
//! No file system does that in one step. So a note holds the old and the new bytes of every file while they are
//! changed, and what is only partly done is taken back: at once after an error, and by the next broker after a
//! crash.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::real::{self, FolderEntry, MissingFolders};
use super::replace::{self, Expected, ReplaceError, Writer};

/// The change of the file at a real path. Bytes that are `None` mean that there is no file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FileSwap<'a> {
    #[serde(borrow)]
    pub path: &'a Path,
    #[serde(with = "serde_bytes")]
    pub old: Option<&'a [u8]>,
    #[serde(with = "serde_bytes")]
    pub new: Option<&'a [u8]>,
    /// The file gets this mode where it has to be created.
    pub mode: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct Batch<'a> {
    #[serde(borrow)]
    swaps: Vec<FileSwap<'a>>,
    /// These folders are made for the new files. The deepest come first.
    new_folders: Vec<PathBuf>,
}

fn notes_in(data: &Path) -> PathBuf {
    data.join("batches")
}

pub fn swap_all(swaps: &[FileSwap], writer: Writer) -> Result<(), ReplaceError> {
    let mut swaps = swaps.to_owned();
    // Whatever happens to a file that is moved, it is somewhere.
    swaps.sort_by_key(|swap| swap.new.is_none());
    let above = swaps.iter().flat_map(|swap| swap.path.ancestors().skip(1));
    let mut new_folders: Vec<_> = above.filter(|folder| !folder.exists()).map(Path::to_owned).collect();
    new_folders.sort_by(|a, b| b.cmp(a));

    let batch = Batch { swaps, new_folders };
    let _note = batch.note(writer.data)?;
    for (done, swap) in batch.swaps.iter().enumerate() {
        if let Err(error) = swap.carry_out(writer) {
            let name = swap.path.display();
            return Err(match (batch.take_back(done, writer), error) {
                (Ok(()), ReplaceError::NotAsExpected) => ReplaceError::NotAsExpected,
                (Ok(()), error) => io::Error::other(format!("{name}: {error}")).into(),
                (Err(also), error) => io::Error::other(format!(
                    "{name}: {error}. But some files could not be put back as they were ({also}), so read them again"
                ))
                .into(),
            });
        }
    }
    Ok(())
}

impl FileSwap<'_> {
    fn carry_out(&self, writer: Writer) -> Result<(), ReplaceError> {
        let expected = self.old.map_or(Expected::Nothing, Expected::Bytes);
        match self.new {
            Some(bytes) => replace::replace_or_create(self.path, bytes, expected, self.mode, writer),
            None => replace::remove(self.path, expected, writer.data),
        }
    }

    fn reversed(&self) -> Self {
        Self { old: self.new, new: self.old, ..*self }
    }

    fn is_done(&self) -> bool {
        let limit = self.new.unwrap_or_default().len() as u64;
        match real::open(self.path).and_then(|file| super::read_whole(file, limit)) {
            Ok(bytes) => Some(&bytes[..]) == self.new,
            Err(error) => error.kind() == io::ErrorKind::NotFound && self.new.is_none(),
        }
    }
}

impl Batch<'_> {
    /// Saves the note, which lasts until the returned file is dropped.
    fn note(&self, data: &Path) -> io::Result<NamedTempFile> {
        let folder = notes_in(data);
        fs::create_dir_all(&folder)?;
        let note = NamedTempFile::new_in(&folder)?;
        let mut writer = BufWriter::new(note.as_file());
        rmp_serde::encode::write(&mut writer, self).map_err(io::Error::other)?;
        writer.flush()?;
        drop(writer);
        note.as_file().sync_data()?;
        File::open(folder)?.sync_all()?;
        Ok(note)
    }

    /// Takes the first `count` swaps back. A file that someone else has saved since stays as it is.
    fn take_back(&self, count: usize, writer: Writer) -> Result<(), ReplaceError> {
        let mut outcome = Ok(());
        for swap in self.swaps[..count].iter().rev().filter(|swap| swap.is_done()) {
            outcome = outcome.and(swap.reversed().carry_out(writer));
        }
        for folder in &self.new_folders {
            if let Ok(entry) = FolderEntry::of(folder, MissingFolders::Fail) {
                // One that is not empty has found another use.
                let _ = rustix::fs::unlinkat(&entry.folder, entry.name, rustix::fs::AtFlags::REMOVEDIR);
            }
        }
        outcome
    }
}

/// Takes back the batches that an earlier broker has left half done.
pub fn settle_batches(data: &Path) {
    for note in fs::read_dir(notes_in(data)).into_iter().flatten().flatten() {
        if let Err(error) = settle(&note.path(), data) {
            tracing::warn!("the patch that {} tells of stays half done: {error:#}", note.path().display());
        }
    }
}

fn settle(note: &Path, data: &Path) -> Result<()> {
    let bytes = fs::read(note)?;
    // A note that is not whole was cut off before its batch began.
    if let Ok(batch) = rmp_serde::from_slice::<Batch>(&bytes)
        && batch.swaps.iter().any(|swap| swap.reversed().is_done())
    {
        batch.take_back(batch.swaps.len(), Writer { data, umask: None })?;
    }
    Ok(fs::remove_file(note)?)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_crash_after_any_step_leaves_all_or_nothing() {
        for done in 0..=3 {
            let temporary = tempfile::tempdir().unwrap();
            let root = temporary.path().canonicalize().unwrap();
            let paths = ["gone", "new/made", "changed"].map(|name| root.join(name));
            fs::write(&paths[0], "old").unwrap();
            fs::write(&paths[2], "old").unwrap();
            let swap = |index: usize, old: Option<&'static [u8]>, new: Option<&'static [u8]>| FileSwap {
                path: &paths[index],
                old,
                new,
                mode: Some(0o750),
            };
            let swaps = vec![
                swap(0, Some(b"old"), None),
                swap(1, None, Some(b"")),
                swap(2, Some(b"old"), Some(b"new")),
            ];
            let batch = Batch { swaps, new_folders: vec![root.join("new")] };
            batch.note(&root).unwrap().keep().unwrap();
            batch.swaps[..done]
                .iter()
                .for_each(|swap| swap.carry_out(Writer { data: &root, umask: None }).unwrap());

            settle_batches(&root);
            let found = paths.each_ref().map(|path| fs::read_to_string(path).ok());
            let expected =
                if done == 3 { [None, Some(""), Some("new")] } else { [Some("old"), None, Some("old")] };
            assert_eq!(found.each_ref().map(Option::as_deref), expected, "after {done}");
            assert_eq!(root.join("new").exists(), done == 3);
            assert_eq!(fs::read_dir(notes_in(&root)).unwrap().count(), 0);
            if done == 2 {
                assert_eq!(paths[0].metadata().unwrap().permissions().mode() & 0o777, 0o750);
            }
        }
    }
}
