//! A file as the model gets to see it.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use snaga_shared::Timestamp;

use crate::files;
use crate::record::{Digest, Parts, Sighting};
use crate::tools::Workspace;

/// A file is changed in memory, so a larger one is left to shell commands.
pub const FILE_LIMIT: u64 = 16 << 20;

pub struct TextFile {
    pub real: PathBuf,
    /// This is its path as the model is shown it.
    pub name: String,
    pub bytes: Vec<u8>,
    /// The text has no BOM, and LF for each CRLF.
    pub text: String,
    pub version: Digest,
    pub changed_at: Timestamp,
}

impl TextFile {
    pub fn read(real: &Path, limit: u64, workspace: &Workspace) -> io::Result<Self> {
        Self::read_from(files::real::open(real)?, real, limit, workspace)
    }

    pub fn read_from(file: File, real: &Path, limit: u64, workspace: &Workspace) -> io::Result<Self> {
        let bytes = files::read_whole(&file, limit)?;
        // No program can set this time back, and it is read last so that it covers the bytes.
        let found = file.metadata()?;
        let changed_at = Timestamp((found.ctime() * 1000 + found.ctime_nsec() / 1_000_000).unsigned_abs());
        Ok(Self { changed_at, ..Self::holding(bytes, real, workspace) })
    }

    pub fn holding(bytes: Vec<u8>, real: &Path, workspace: &Workspace) -> Self {
        let text = files::text_of(&bytes);
        Self {
            real: real.to_owned(),
            name: workspace.show(real),
            bytes,
            version: Sighting::version_of(&text),
            text,
            changed_at: Timestamp::now(),
        }
    }

    pub fn sighting(&self, parts: Parts) -> Sighting {
        let real = Path::new(&self.name).is_absolute().then(|| self.real.display().to_string());
        Sighting { path: self.name.clone(), real, version: self.version.clone(), parts }
    }

    pub fn seen_whole(&self) -> Sighting {
        self.sighting(Parts::all_of(&self.text))
    }
}
