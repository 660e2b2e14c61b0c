//! Files on their way from a client. They wait on disk, so an upload goes on after a restart.

use std::io::SeekFrom;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use snaga_shared::FailureCode::Invalid;
use snaga_shared::limits;
use snaga_shared::paths::Paths;
use tempfile::TempPath;
use tokio::fs;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};

use crate::record::Digest;

/// After this long without a piece, an upload counts as given up.
const ABANDONED: Duration = Duration::from_secs(3600);

fn folder(paths: &Paths) -> PathBuf {
    paths.data.join("uploads")
}

fn file(paths: &Paths, key: &str) -> PathBuf {
    folder(paths).join(Digest::of(key).as_str())
}

pub async fn receive_upload(
    paths: &Paths,
    key: &str,
    offset: u64,
    bytes: &[u8],
    is_executable: bool,
) -> Result<()> {
    let is_within = offset.saturating_add(bytes.len() as u64) <= limits::UPLOAD;
    ensure!(is_within, Invalid.because(format!("a file has at most {} MiB", limits::UPLOAD >> 20)));
    if offset == 0 {
        fs::create_dir_all(folder(paths)).await?;
        sweep_uploads(paths);
    }
    let write = async {
        let mut file = fs::File::options()
            .write(true)
            .create(offset == 0)
            .truncate(offset == 0)
            .mode(if is_executable { 0o700 } else { 0o600 })
            .open(file(paths, key))
            .await?;
        ensure!(offset <= file.metadata().await?.len(), "a piece is missing");
        file.seek(SeekFrom::Start(offset)).await?;
        file.write_all(bytes).await?;
        Ok(file.flush().await?)
    };
    write.await.context("cannot keep the upload")
}

/// Returns the finished file, which is deleted with this value.
pub fn take(paths: &Paths, key: &str) -> Result<TempPath> {
    ensure!(file(paths, key).is_file(), Invalid.because("no file was uploaded with that key"));
    Ok(TempPath::try_from_path(file(paths, key))?)
}

/// Deletes the uploads that were given up. It blocks.
pub fn sweep_uploads(paths: &Paths) {
    for entry in std::fs::read_dir(folder(paths)).into_iter().flatten().flatten() {
        let age = entry.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
