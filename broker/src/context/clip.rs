//! Shortens a text for the model, and tells it how to get the rest.

use snaga_shared::Seq;

use crate::text::{self, grouped};

/// Shortening by less would not pay for the note that says so.
const NOTE_BYTES: usize = 100;

/// Returns how many bytes of one tool result the model gets at once: about an eighth of its budget.
pub fn result_limit(budget: u64) -> usize {
    (budget * 3 / 8).clamp(2_000, 64_000) as usize
}

/// Returns the call that fetches the text stored as `id`, from byte `offset` on.
pub fn pointer(id: Seq, offset: u64) -> String {
    match offset {
        0 => format!("read_tool_result(id=\"{id}\")"),
        _ => format!("read_tool_result(id=\"{id}\") with offset={offset}"),
    }
}

/// Returns `text`, or its two ends if it is longer than `limit`.
pub fn shorten(text: String, limit: usize, id: Seq) -> String {
    if text.len() <= limit.saturating_add(NOTE_BYTES) {
        text
    } else {
        ends(&text, &text, text.len() as u64, limit, id)
    }
}

/// Returns the start of an argument of a call that the reply `step` made.
pub fn shorten_argument(text: String, limit: usize, step: Seq) -> String {
    if text.len() <= limit + NOTE_BYTES {
        text
    } else {
        format!("{}… [the rest: {}]", text::head(&text, limit), pointer(step, 0))
    }
}

/// Returns the two ends of a text of `size` bytes, in about `limit` bytes. `start` and `end` hold at
/// least that much of it.
pub fn ends(start: &str, end: &str, size: u64, limit: usize, id: Seq) -> String {
    let (head, tail) = ends_kept(start, end, limit);
    let left_out = grouped(size.saturating_sub((head.len() + tail.len()) as u64));
    let pointer = pointer(id, head.len() as u64);
    format!(
        "{}\n[{left_out} bytes left out here. To read them, call {pointer}]\n{tail}",
        head.trim_end_matches('\n')
    )
}

/// Returns the start and the end that [`ends`] keeps.
pub fn ends_kept<'a>(start: &'a str, end: &'a str, limit: usize) -> (&'a str, &'a str) {
    let head = text::head(start, limit / 2);
    let tail = text::tail(end, limit / 2);
    // Cut between lines, unless that gives up most of the room.
    let head = head.rfind('\n').filter(|&at| at >= head.len() / 2).map_or(head, |at| &head[..=at]);
    let tail = tail.find('\n').filter(|&at| at < tail.len() / 2).map_or(tail, |at| &tail[at + 1..]);
    (head, tail)
}
