//! The output of a running command, as clients are shown it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// Clients are shown the latest output, so a flood is skipped down to this much at a time.
const SHOWN_AT_ONCE: u64 = 16 << 10;

/// A reader of a file that grows.
pub struct LiveOutput {
    path: PathBuf,
    shown: u64,
    /// The decoder keeps a character that one read cut in two for the next.
    decoder: encoding_rs::Decoder,
}

impl LiveOutput {
    pub fn new(path: PathBuf) -> Self {
        Self { path, shown: 0, decoder: encoding_rs::UTF_8.new_decoder() }
    }

    /// Returns what was added since the last call, or `None` if the file cannot be read.
    pub fn read_new(&mut self) -> Option<String> {
        let file = File::open(&self.path).ok()?;
        let size = file.metadata().ok()?.len();
        let from = self.shown.max(size.saturating_sub(SHOWN_AT_ONCE));
        let mut bytes = vec![0; size.checked_sub(from)? as usize];
        file.read_exact_at(&mut bytes, from).ok()?;
        self.shown = size;
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len())?);
        // There is room for all of it, so it consumes every byte.
        let _ = self.decoder.decode_to_string(&bytes, &mut text, false);
        Some(text)
    }
}
