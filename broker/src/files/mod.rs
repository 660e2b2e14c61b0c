//! Reading and replacing the files that people name.

pub mod batch;
pub mod listing;
pub mod real;
pub mod replace;
pub mod unfinished;
pub mod versions;
pub mod watch;

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rustix::fs::Access;
use tempfile::NamedTempFile;

use crate::text::grouped;

/// A new file gets one of these modes, less the umask.
const ORDINARY: u32 = 0o666;
pub const PRIVATE: u32 = 0o600;

/// The next contents of a file are written beside it under such a name.
pub const DRAFT_PREFIX: &str = ".snaga-";

/// The sticky bit tells what holds a place for the sandbox from what the user made.
pub const PLACEHOLDER_MARK: u32 = 0o1000;

/// Puts `home` in place of a leading `~`.
pub fn with_home(path: &str, home: &Path) -> PathBuf {
    Path::new(path).strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest))
}

/// Opens a file, and refuses a folder, a device or a pipe, where reading could block or never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let found = path.metadata()?;
    if !found.is_file() {
        return Err(not_regular(found.is_dir()));
    }
    File::open(path)
}

fn not_regular(is_folder: bool) -> io::Error {
    let cause = if is_folder { "it is a folder" } else { "it is not a regular file" };
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}

pub fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_whole(open_regular(path)?, limit)
}

/// Reads all of a file, and refuses one of more than `limit` bytes.
pub fn read_whole(file: impl Read + AsFd, limit: u64) -> io::Result<Vec<u8>> {
    let size = rustix::fs::fstat(&file)?.st_size.unsigned_abs();
    if size > limit {
        let cause = format!("it has {} bytes, and the limit is {}", grouped(size), grouped(limit));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a file that a person wrote, with or without a BOM and CRLF. Returns `None` if there is none.
///
/// No encoding is guessed: a file that has no BOM and is not UTF-8 is refused.
pub fn read_authored(path: &Path, limit: u64) -> io::Result<Option<String>> {
    match read_bytes(path, limit) {
        Ok(bytes) => exact_text_of(&bytes).map(Some),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// Returns the text of a file without its BOM and with LF for each line end, or fails rather than garble it.
pub fn exact_text_of(bytes: &[u8]) -> io::Result<String> {
    let (text, encoding, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without a BOM passes for UTF-8, with a NUL beside each Latin letter.
    match text.find(|c| c == '\0' || (is_garbled && c == char::REPLACEMENT_CHARACTER)) {
        None => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        Some(at) => {
            let line = text[..at].matches('\n').count() + 1;
            let cause = format!("line {line} is not {} text; save the file as UTF-8", encoding.name());
            Err(io::Error::new(io::ErrorKind::InvalidData, cause))
        }
    }
}

/// Returns the text of a file without its BOM, and with LF for each CRLF.
pub fn text_of(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n")
}

/// Decodes a file that may be too large to read whole.
pub fn as_utf8(file: impl Read) -> impl BufRead {
    BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(file))
}

/// Writes the next contents of `path` beside it. When the caller persists them, a reader or a crash sees
/// the old bytes or the new ones and never a mix. An existing file passes on its owner and its mode.
pub fn replacement(path: &Path, mut contents: impl Read, mode: u32) -> Result<NamedTempFile> {
    let folder = path.parent().context("it is not a file")?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder)?;
    if let Ok(old) = path.metadata() {
        // A rename would get around the file's own mode.
        ensure!(rustix::fs::access(path, Access::WRITE_OK).is_ok(), "it is read-only");
        // Only root may give a file away; for anyone else it is already theirs or becomes so.
        let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    io::copy(&mut contents, file.as_file_mut())?;
    file.as_file().sync_data()?;
    Ok(file)
}

/// Returns the room on the disk that holds `path`. One that cannot tell has room.
pub fn free_bytes(path: &Path) -> u64 {
    let disk = rustix::fs::statvfs(path).ok().filter(|disk| disk.f_blocks > 0);
    disk.map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}
