//! Sends the broker a file that a slash command asked for, a piece at a time.

use std::fs::File;
use std::io::Read;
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
        let open = || {
            let place = match (Path::new(&path).strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => path.clone().into(),
            };
            let found = place.metadata()?;
            ensure!(found.is_file(), "it is not a file");
            ensure!(
                found.len() <= limit,
                "it has {} MiB, and the limit is {}",
                found.len().div_ceil(1 << 20),
                limit >> 20
            );
            Ok((File::open(place)?, found.len()))
        };
        let (file, size) = open().with_context(|| format!("cannot send {path}"))?;
        Ok(Self { file, submit, path, sent: 0, size, has_begun: false })
    }

    /// The next piece, and after the last one the command again.
    pub fn next(&mut self) -> Result<Request> {
        let Self { path, sent, size, .. } = self;
        let mut bytes = Vec::new();
        let read = (&self.file).take(PIECE.min(*size - *sent)).read_to_end(&mut bytes);
        let offset = *sent;
        *sent += read.with_context(|| format!("cannot read {path}"))? as u64;
        if std::mem::replace(&mut self.has_begun, true) && bytes.is_empty() {
            return Ok(Request::Send(Submit { uploaded: true, ..self.submit.clone() }));
        }
        Ok(Request::Upload { key: self.submit.key.clone().unwrap_or_default(), offset, bytes: bytes.into() })
    }
}

/// Whether `argument` begins with `path`, however that is quoted.
fn names(argument: &str, path: &str) -> bool {
    let bare = |text: &str| text.replace(['\\', '"', '\''], "");
    bare(argument)
        .strip_prefix(&bare(path))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}
