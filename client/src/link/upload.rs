//! Sends the broker a file that a slash command asked for, a piece at a time.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use snaga_shared::{Request, Submit};

const PIECE: u64 = 512 << 10;

pub struct Upload {
    file: File,
    submit: Submit,
    path: String,
    sent: u64,
    size: u64,
    has_begun: bool,
}

impl std::fmt::Display for Upload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "sending {}: {}%", self.path, (100 * self.sent).checked_div(self.size).unwrap_or(100))
    }
}

impl Upload {
    pub fn begin(submit: Submit, path: String, limit: u64) -> Result<Self> {
        // The broker may be someone else's, and gets only what the user named.
        let is_named = submit.text.starts_with('/')
            && submit.text.split_once(' ').is_some_and(|(_, rest)| names(rest.trim(), &path));
        ensure!(is_named, "the broker asked for a file that you did not name");
        let file = open(&path, limit).with_context(|| format!("cannot send {path}"))?;
        let size = file.metadata()?.len();
        Ok(Self { file, submit, path, sent: 0, size, has_begun: false })
    }

    /// Returns the request with the next piece, and after the last piece the command again.
    pub fn next_request(&mut self) -> Result<Request> {
        let offset = self.sent;
        let mut bytes = Vec::new();
        let mut piece = (&self.file).take(PIECE.min(self.size - offset));
        piece.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", self.path))?;
        // Even an empty file is sent as one piece.
        if self.has_begun && bytes.is_empty() {
            return Ok(Request::Send(Submit { uploaded: true, ..self.submit.clone() }));
        }
        self.has_begun = true;
        self.sent += bytes.len() as u64;
        let key = self.submit.key.clone().unwrap_or_default();
        let executable = offset == 0 && self.file.metadata()?.mode() & 0o100 != 0;
        Ok(Request::Upload { key, offset, bytes: bytes.into(), executable })
    }
}

fn open(path: &str, limit: u64) -> Result<File> {
    let path = match Path::new(path).strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    };
    // This comes before the opening, which would block on a pipe.
    let found = path.metadata()?;
    ensure!(found.is_file(), "it is not a file");
    let mebibytes = found.len().div_ceil(1 << 20);
    ensure!(found.len() <= limit, "it has {mebibytes} MiB, and the limit is {}", limit >> 20);
    Ok(File::open(path)?)
}

/// Returns whether `argument` begins with `path`, however that is quoted.
fn names(argument: &str, path: &str) -> bool {
    let bare = |text: &str| text.replace(['\\', '"', '\''], "");
    bare(argument)
        .strip_prefix(&bare(path))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}
