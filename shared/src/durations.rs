//! Lengths of time as they are written, such as `1h30m`.

const LONGEST_TEXT: usize = 100;
const MOST_WHOLE_DIGITS: usize = 10;

/// Returns `written` if `humantime` can take it, which panics on a sum that just overflows.
pub fn within_reason(written: &str) -> Option<&str> {
    let is_small = |number: &str| {
        let whole = number.chars().take_while(|c| *c != '.');
        whole.filter(char::is_ascii_digit).count() <= MOST_WHOLE_DIGITS
    };
    (written.len() <= LONGEST_TEXT && written.split(char::is_alphabetic).all(is_small)).then_some(written)
}
