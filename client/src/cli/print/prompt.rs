//! The prompt of a one-shot: its arguments, and then standard input.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::cli::stdio;
use crate::text;

/// A pipe that is still open after this long may have been left so by mistake.
const PATIENCE: Duration = Duration::from_secs(2);

const STILL_WAITING: &str = "waiting for standard input to end, since it is added to the prompt; \
    if there is none, close it or add `< /dev/null`";

/// Returns an empty text if there is no prompt.
pub async fn read(words: &[String]) -> Result<String> {
    let typed = if words == ["-"] { String::new() } else { words.join(" ") };
    let parts = [typed, piped_input().await?].into_iter().filter(|part| !part.trim().is_empty());
    Ok(parts.collect::<Vec<_>>().join("\n\n"))
}

/// Reads standard input, unless it is a terminal. Nothing waits for the thread that does so, since the
/// pipe may never close.
async fn piped_input() -> Result<String> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let (done, mut input) = oneshot::channel();
    std::thread::spawn(move || done.send(stdio::read_input()));
    if let Ok(input) = timeout(PATIENCE, &mut input).await {
        return input?;
    }
    // A forgotten pipe looks just like one from a slow build, and to go on would lose what that has to say.
    text::warn(STILL_WAITING);
    input.await?
}
