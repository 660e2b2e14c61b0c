//! Ways of writing that the broker's answers and the clients' own lines have in common.

use crate::Timestamp;

/// Writes a number with its noun: `1 turn`, `2 turns`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Returns a block of Markdown that no run of backticks in `text` can close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_run_of_backticks(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// Returns Markdown that shows one line of `text` as it is.
pub fn as_code(text: &str) -> String {
    let ticks = "`".repeat(longest_run_of_backticks(text) + 1);
    let padding = if text.starts_with('`') || text.ends_with('`') { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Returns the end of `text`, in at most `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Writes `at` in local time, by a `strftime` format.
pub fn local(at: Timestamp, format: &str) -> String {
    let at = jiff::Timestamp::from_millisecond(at.0.try_into().unwrap_or(0)).unwrap_or_default();
    at.to_zoned(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// Tells people that a session's workspace no longer exists.
pub fn folder_is_gone(folder: &str) -> String {
    format!("The folder {folder} is gone. /workspace FOLDER moves the session to another.")
}
