//! Failures of the storage itself, as opposed to those of one request.

use std::io;

use rusqlite::ErrorCode;

use super::Store;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the disk that holds snaga's data is full, or cannot be written")]
    Full,
    #[error(
        "the database is damaged, so nothing more is written to it; restore a backup, or move it away to start afresh"
    )]
    Damaged,
}

/// Enough for a step, so that work which goes on does not stop again at once.
const ROOM_BYTES: u64 = 2 << 20;

impl Store {
    /// Reads every page, on a connection of its own so that no session waits for it.
    pub async fn check(&self) -> anyhow::Result<()> {
        let path = self.path.clone();
        let check = move || {
            let verdict: String =
                super::schema::open_for_reading(&path)?
                    .query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            anyhow::ensure!(verdict == "ok", "it is damaged: {verdict}");
            Ok(())
        };
        tokio::task::spawn_blocking(check).await?
    }

    pub fn has_room(&self) -> bool {
        rustix::fs::statvfs(&*self.path)
            .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) >= ROOM_BYTES)
    }
}

impl Fault {
    pub fn behind(error: &anyhow::Error) -> Option<Self> {
        error.chain().find_map(|cause| {
            let by_sqlite = match cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Some(Self::Full),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Some(Self::Damaged),
                _ => None,
            };
            let kind = cause.downcast_ref().map(io::Error::kind);
            let by_system = matches!(kind, Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
                .then_some(Self::Full);
            cause.downcast_ref().copied().or(by_sqlite).or(by_system)
        })
    }
}
