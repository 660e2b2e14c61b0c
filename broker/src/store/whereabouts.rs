//! Notices that the database's files were deleted, moved or replaced. SQLite would go on writing to them.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

pub struct Whereabouts {
    /// The database and its write-ahead log, each with the inode that it had when it was opened.
    files: [(PathBuf, Option<u64>); 2],
    lost: CancellationToken,
}

impl Whereabouts {
    /// The database must be open.
    pub fn of(database: &Path) -> Self {
        let mut log = database.as_os_str().to_owned();
        log.push("-wal");
        let files = [database.to_owned(), log.into()].map(|path| (path.clone(), inode(&path)));
        Self { files, lost: CancellationToken::new() }
    }

    /// Looks at the files. Once they are lost, they stay so.
    pub fn is_lost(&self) -> bool {
        let is_gone = |path: &Path, opened: u64| match path.metadata() {
            Ok(found) => found.ino() != opened,
            // Any other error may pass, as on a network's disk.
            Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        };
        if self.files.iter().any(|(path, opened)| opened.is_some_and(|opened| is_gone(path, opened))) {
            self.lost.cancel();
        }
        self.lost.is_cancelled()
    }

    /// Returns once the files are lost. Where the system cannot announce that, it is found at the next write.
    pub async fn lost(&self) {
        let announced = async {
            if let Err(error) = self.await_announcement().await {
                tracing::info!("the database's files are not watched: {error}");
                std::future::pending().await
            }
        };
        self.lost.run_until_cancelled(announced).await;
    }

    #[cfg(target_os = "linux")]
    async fn await_announcement(&self) -> std::io::Result<()> {
        use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
        use tokio::net::unix::pipe;

        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let folder = self.files[0].0.parent().unwrap_or(Path::new("/"));
        inotify::add_watch(&events, folder, WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF)?;
        let events = pipe::Receiver::from_owned_fd_unchecked(events)?;
        while !self.is_lost() {
            events.readable().await?;
            // What has happened does not matter, since the files are looked at anyway.
            let _ = events.try_read(&mut [0; 4096]);
        }
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    async fn await_announcement(&self) -> std::io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|found| found.ino())
}
