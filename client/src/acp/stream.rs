//! Streamed text, for an editor that cannot take text back.
//!
//! After a retry or a reconnection the broker streams a reply from its start again. As long as that
//! repeats what the editor has, it is held back. Once it differs, the editor is told so, and gets the
//! new attempt whole.

const STARTS_AGAIN: &str = "\n\n*The text above was abandoned, and the model starts again.*\n\n";

#[derive(Default)]
pub struct SentText {
    /// What the editor has of the latest attempt that it was shown.
    sent: String,
    /// How many bytes of `sent` the attempt that is streaming has written or repeated.
    confirmed: usize,
}

impl SentText {
    /// Takes a delta, and returns the text to send for it.
    pub fn add(&mut self, reset: bool, text: &str) -> String {
        if reset {
            self.confirmed = 0;
        }
        let unconfirmed = &self.sent[self.confirmed..];
        if unconfirmed.starts_with(text) {
            self.confirmed += text.len();
            return String::new();
        }
        let continuation = text.strip_prefix(unconfirmed);
        self.sent.replace_range(self.confirmed.., text);
        self.confirmed = self.sent.len();
        match continuation {
            Some(continuation) => continuation.to_owned(),
            None => format!("{STARTS_AGAIN}{}", self.sent),
        }
    }

    /// Takes the text as the log has it, and returns what the editor still lacks.
    pub fn finish(&mut self, whole: &str, is_cut_off: bool) -> String {
        let sent = std::mem::take(self).sent;
        if let Some(rest) = whole.strip_prefix(&sent) {
            return rest.to_owned();
        }
        // A reply that a crash cut off was saved a moment before its last words streamed.
        if sent.trim() == whole.trim() || (is_cut_off && sent.starts_with(whole)) {
            return String::new();
        }
        format!("{STARTS_AGAIN}{whole}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns what the editor shows, with `|` for the notice. A delta that starts with `^` is a reset.
    fn shown(deltas: &[&str], whole: &str, is_cut_off: bool) -> String {
        let mut stream = SentText::default();
        let mut shown = String::new();
        for delta in deltas {
            shown += &stream.add(delta.starts_with('^'), delta.trim_start_matches('^'));
        }
        shown += &stream.finish(whole, is_cut_off);
        shown.replace(STARTS_AGAIN, "|")
    }

    #[test]
    fn the_editor_ends_with_the_whole_reply_and_no_mixture_of_attempts() {
        let cases: [(&[&str], &str, &str); 9] = [
            (&[], "whole", "whole"),
            (&["^one ", "two"], "one two three", "one two three"),
            (&["^one two", "^", "^one", " two three"], "one two three", "one two three"),
            (&["^one two", "^one", " 2", " 3"], "one 2 3", "one two|one 2 3"),
            (&["^한국", "^a", "b"], "ab", "한국|ab"),
            (&["^one two"], "other", "one two|other"),
            (&["^one two", "^one"], "one", "one two|one"),
            (&["^one", "^"], "", "one|"),
            (&["^\none\n"], "one", "\none\n"),
        ];
        for (deltas, whole, expected) in cases {
            assert_eq!(shown(deltas, whole, false), expected, "{deltas:?}");
        }
        assert_eq!(shown(&["^one two"], "one", true), "one two");
    }
}
