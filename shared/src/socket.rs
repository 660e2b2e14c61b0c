//! Local sockets at paths of any length.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use interprocess::local_socket::tokio::{Listener, Stream, prelude::*};
use interprocess::local_socket::{GenericFilePath, ListenerOptions};
use tempfile::TempDir;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

/// `sun_path` holds 104 bytes on macOS and 108 on Linux, the final NUL included.
const LONGEST_ADDRESS: usize = 103;

/// A name for a socket that fits in a socket address, valid while this value lives.
pub struct ShortPath {
    path: PathBuf,
    _link: Option<TempDir>,
}

impl ShortPath {
    /// Returns `socket` itself if it is short, or else a path through a private link to its folder.
    pub fn to(socket: &Path) -> io::Result<Self> {
        if socket.as_os_str().len() > LONGEST_ADDRESS
            && let Some(folder) = socket.parent()
            && let Some(name) = socket.file_name()
        {
            // `TMPDIR` is not used, since it may itself be long.
            let link = tempfile::Builder::new().prefix("snaga").tempdir_in("/tmp")?;
            std::os::unix::fs::symlink(folder, link.path().join("to"))?;
            return Ok(Self { path: link.path().join("to").join(name), _link: Some(link) });
        }
        Ok(Self { path: socket.to_owned(), _link: None })
    }

    pub fn as_path(&self) -> &Path {
        &self.path
    }
}

pub async fn connect(socket: &Path) -> io::Result<Stream> {
    let short = ShortPath::to(socket)?;
    Stream::connect(short.as_path().to_fs_name::<GenericFilePath>()?).await
}

/// Listens at `socket`, replacing any file there. The caller must know that nobody else listens on it.
pub fn listen(socket: &Path) -> io::Result<Listener> {
    let short = ShortPath::to(socket)?;
    let name = short.as_path().to_fs_name::<GenericFilePath>()?;
    ListenerOptions::new().name(name).try_overwrite(true).reclaim_name(false).create_tokio()
}

/// Returns the two directions of a connection, for use in different tasks.
pub fn split(Stream::UdSocket(stream): Stream) -> io::Result<(OwnedReadHalf, OwnedWriteHalf)> {
    Ok(UnixStream::from_std(OwnedFd::try_from(stream)?.into())?.into_split())
}

/// Returns whether `error`, from [`connect`], means that nothing listens.
pub fn nobody_listens(error: &io::Error) -> bool {
    // A listener that closes during the attempt resets it.
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused | io::ErrorKind::ConnectionReset
    )
}
