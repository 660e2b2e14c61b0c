//! Standard input and output.

use std::io::{self, Read, Write};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use snaga_shared::limits;

use crate::text;

pub fn read_input() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin()
        .take(limits::MESSAGE as u64 + 1)
        .read_to_end(&mut bytes)
        .context("cannot read standard input")?;
    ensure!(
        bytes.len() <= limits::MESSAGE,
        "standard input is past the limit of {} MiB for a message",
        limits::MESSAGE >> 20
    );
    // A byte order mark overrides UTF-8, and is dropped.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.replace("\r\n", "\n"))
}

/// Joins the words of a message, where a lone `-` stands for standard input.
pub fn message(words: &[String]) -> Result<String> {
    if words == ["-"] { read_input() } else { Ok(words.join(" ")) }
}

/// Prints text with a final newline. Even a pipe may end at a terminal, so controls are made visible.
pub fn say(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", text::clean(text.trim_end_matches('\n')))?)
}

/// Returns one line of JSON that is exact and safe on a terminal too.
pub fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(safe_json(&serde_json::to_string(value)?))
}

/// Returns the same JSON with escapes for all controls. JSON itself demands them only for those below a space.
pub fn safe_json(json: &str) -> String {
    let mut safe = String::new();
    for c in json.chars() {
        if text::is_unsafe(c) && c > ' ' { safe += &format!("\\u{:04x}", c as u32) } else { safe.push(c) }
    }
    safe
}

pub fn say_json(value: &impl Serialize) -> Result<()> {
    say(&json_line(value)?)
}

/// Prints text as [`say`] does, with a blank line after it.
pub fn say_block(text: &str) -> Result<()> {
    say(text)?;
    say("")
}

/// Returns the width of standard output, if that is a terminal that has one.
pub fn columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok()?;
    Some(size.ws_col.into()).filter(|columns| *columns > 0)
}
