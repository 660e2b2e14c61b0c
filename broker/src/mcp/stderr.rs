//! The end of what a server has written to standard error, which is its reason when it dies.

use std::time::Duration;

use regex::Regex;
use snaga_shared::prose;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::text;

const KEPT_BYTES: usize = 16 << 10;
const SHOWN_BYTES: usize = 1000;

/// The pipe stays open if the server still runs, or has left a child behind.
const END_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct StderrTail(Option<watch::Receiver<Vec<u8>>>);

impl StderrTail {
    /// Reads the pipe until it ends or this value is dropped, so that a server never waits to write.
    pub fn follow(mut pipe: ChildStderr) -> Self {
        let (kept, tail) = watch::channel(Vec::new());
        tokio::spawn(async move {
            let mut buffer = vec![0; 4096];
            loop {
                let read = tokio::select! {
                    read = pipe.read(&mut buffer) => read,
                    () = kept.closed() => return,
                };
                let Ok(count @ 1..) = read else { return };
                kept.send_modify(|kept: &mut Vec<u8>| {
                    kept.extend_from_slice(&buffer[..count]);
                    kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
                });
            }
        });
        Self(Some(tail))
    }

    /// Returns the last lines as one, or `None` if there were none.
    pub async fn last_words(self) -> Option<String> {
        let mut tail = self.0?;
        let _ = timeout(END_PATIENCE, async { while tail.changed().await.is_ok() {} }).await;
        let written = String::from_utf8_lossy(&tail.borrow()).into_owned();
        Some(gist(&written)).filter(|words| !words.is_empty())
    }
}

/// Node and Java print the message first, so their stack would crowd it out.
fn gist(written: &str) -> String {
    let colours = Regex::new(r"\x1b\[[0-9;]*[A-Za-z]");
    let written = colours.map_or(written.into(), |colours| colours.replace_all(written, ""));
    let is_frame = |line: &&str| line.starts_with([' ', '\t']) && line.trim_start().starts_with("at ");
    let lines = written.lines().filter(|line| !is_frame(line) && !line.trim().is_empty());
    let joined = lines.map(str::trim).collect::<Vec<_>>().join("\n");
    let tail = prose::tail(&joined, SHOWN_BYTES);
    // A line that is cut could begin in the middle of a secret, which would then not be masked.
    let whole =
        if tail.len() < joined.len() { tail.split_once(['\n', ' ']).unwrap_or_default().1 } else { tail };
    text::preview(&whole.replace('\n', " / "), 2 * SHOWN_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_message_outlasts_a_stack_and_a_flood() {
        let stack = "    at Module._load (node:internal/loader:1:1)\n".repeat(100);
        assert_eq!(gist(&format!("Error: no URL\n{stack}\r\nNode.js v22\n")), "Error: no URL / Node.js v22");
        assert_eq!(gist(&format!("{}\nat last: no URL\n", "한".repeat(5000))), "at last: no URL");
        assert_eq!(gist("\x1b[1;31mno\x1b[0m URL"), "no URL");
        assert_eq!(gist(" \n"), "");
    }
}
