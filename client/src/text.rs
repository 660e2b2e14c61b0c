//! Text for people to read. What comes from models, tools and other people is made safe first.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use snaga_shared::{Attention, Retry, SessionInfo, Timestamp};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Returns whether `c` is a control, or an override that makes text read in another order than it runs in.
pub fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Shows each control character as a symbol. Nothing is dropped, so nothing can hide in a command.
pub fn clean(text: &str) -> Cow<'_, str> {
    const CONTROL_PICTURES: u32 = 0x2400;
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let visible = |c: char| match c {
        _ if !is_unsafe(c) => c,
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + c as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

/// Returns one line of a program's output as a terminal would leave it, without its colours.
pub fn plain_output(line: &str) -> String {
    let last_drawn = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
    last_drawn.split('\t').map(strip_ansi_escapes::strip_str).collect::<Vec<_>>().join("\t")
}

/// Returns `text` as one clean line of at most `columns`.
pub fn fit(text: &str, columns: usize) -> String {
    // No grapheme that is worth showing is longer.
    let start = &text[..text.floor_char_boundary(columns.saturating_mul(32))];
    let line = clean(start).trim_end_matches('\n').replace('\n', " ⏎ ").replace('\t', " ");
    if line.width() <= columns && start.len() == text.len() {
        return line;
    }
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used < columns
    };
    line.graphemes(true).take_while(fits).chain((columns > 0).then_some("…")).collect()
}

/// Does as [`fit`], but keeps the end, which says more of a path.
pub fn fit_end(text: &str, columns: usize) -> String {
    let line = fit(text, usize::MAX);
    if line.width() <= columns {
        return line;
    }
    let mut used = 0;
    let fits = |(_, grapheme): &(usize, &str)| {
        used += grapheme.width();
        used < columns
    };
    let start = line.grapheme_indices(true).rev().take_while(fits).last().map_or(line.len(), |(at, _)| at);
    format!("{}{}", if columns > 0 { "…" } else { "" }, &line[start..])
}

/// Writes a duration in its largest unit: `45s`, `3m`, `2h`, `6d`.
pub fn short_duration(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Writes a number briefly: `950`, `1.2k`, `104k`.
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1000..100_000 => format!("{:.1}k", number as f64 / 1000.0),
        _ => format!("{}k", number / 1000),
    }
}

/// Lists the first few names of sessions, for a place that has little room.
pub fn some_names(names: &[&str]) -> String {
    const NAMED: usize = 3;
    const NAME_COLUMNS: usize = 20;
    let mut shown: Vec<_> = names.iter().take(NAMED).map(|name| fit(name, NAME_COLUMNS)).collect();
    shown.extend((names.len() > NAMED).then(|| "…".to_owned()));
    shown.join(", ")
}

/// Writes a folder with `~` for the home folder.
pub fn short_folder(folder: &str) -> String {
    match std::env::home_dir().and_then(|home| Path::new(folder).strip_prefix(home).ok()) {
        Some(within) => format!("~/{}", within.display()),
        None => folder.to_owned(),
    }
}

/// Returns what a session is held up by, if anything.
pub fn pending(session: &SessionInfo) -> Option<String> {
    if let Some(approval) = &session.pending {
        Some(approval.to_string())
    } else if let Some(problem) = &session.problem {
        Some(problem.clone())
    } else if session.folder_gone {
        Some("its folder is gone".to_owned())
    } else if let Some(retry) = &session.retry {
        Some(countdown(retry))
    } else if let Some(suggestion) = session.suggestions.first() {
        Some(format!("{} suggests: {}", suggestion.author, suggestion.preview))
    } else if session.attention == Some(Attention::Plan) {
        Some("a plan waits".to_owned())
    } else if !session.queued.is_empty() {
        Some(format!("{} queued", session.queued.len()))
    } else {
        None
    }
}

pub fn countdown(Retry { at, attempt, cause }: &Retry) -> String {
    // The wait is rounded up, so that it reaches zero when the request leaves.
    let wait = short_duration(at.since(Timestamp::now()) + Duration::from_millis(999));
    format!("retry {attempt} in {wait}: {cause}")
}

/// Tells the user something on standard error, which may have been closed with its terminal.
pub fn warn(message: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "snaga: {}", clean(message.as_ref()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_become_visible_and_hide_nothing() {
        assert_eq!(clean("ls\x1b]0;; rm -rf x\x07\r\n\tok\u{9b}\u{202e}"), "ls␛]0;; rm -rf x␇\n\tok��");
    }

    #[test]
    fn output_loses_its_colours_and_overdrawn_progress() {
        assert_eq!(plain_output("10%\r\x1b[32m100%\x1b[0m\tdone\r"), "100%\tdone");
    }

    #[test]
    fn fitting_counts_columns() {
        assert_eq!(
            [fit("한국어", 6), fit("한국어", 5), fit("a\nb", 9), fit("abc", 0)],
            ["한국어", "한국…", "a ⏎ b", ""]
        );
    }
}
