//! Failures of the storage itself, as opposed to those of one request.

use std::io;

use rusqlite::ErrorCode;

use super::{Store, schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the disk that holds snaga's data is full, or cannot be written")]
    Full,
    #[error(
        "the database is damaged, so nothing more is written to it; restore a backup, or move it away to start afresh"
    )]
    Damaged,
    #[error("the database was deleted, moved or replaced, so the broker stops")]
    Lost,
}

impl Store {
    /// Reads every page, on a connection of its own so that no session waits for it.
    pub async fn check(&self) -> anyhow::Result<()> {
        let path = self.path.clone();
        let check = move || {
            let db = schema::open_for_reading(&path)?;
            let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            anyhow::ensure!(verdict == "ok", "it is damaged: {verdict}");
            Ok(())
        };
        tokio::task::spawn_blocking(check).await?
    }
}

impl Fault {
    /// Returns the fault of the storage that caused `error`, if one did.
    pub fn behind(error: &anyhow::Error) -> Option<Self> {
        error.chain().find_map(Self::of)
    }

    fn of(cause: &(dyn std::error::Error + 'static)) -> Option<Self> {
        if let Some(error) = cause.downcast_ref::<rusqlite::Error>() {
            return match error.sqlite_error_code()? {
                ErrorCode::DiskFull | ErrorCode::SystemIoFailure => Some(Self::Full),
                ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => Some(Self::Damaged),
                _ => None,
            };
        }
        if let Some(error) = cause.downcast_ref::<io::Error>() {
            let is_full = matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
            return is_full.then_some(Self::Full);
        }
        cause.downcast_ref::<Self>().copied()
    }
}
