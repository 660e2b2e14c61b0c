//! Small things done to text in many places.

pub use snaga_shared::prose::{as_code, counted, fenced, tail};
use snaga_shared::{Timestamp, prose};

/// Returns the start of `text`, in at most `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Returns `text`, or if it is longer than `bytes`, its two ends.
pub fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.to_owned()
    } else {
        format!("{}…{}", head(text, bytes * 2 / 3), tail(text, bytes / 4))
    }
}

/// Returns `text` as one line of at most `chars` characters, and an ellipsis if there was more.
pub fn preview(text: &str, chars: usize) -> String {
    let mut rest = text.split_whitespace().flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let mut line: String = rest.by_ref().take(chars).collect();
    if rest.next().is_some() {
        line.push('…');
    }
    line
}

/// Returns the byte at which `text` has the longest word of `query` that it holds, or else 0.
pub fn first_match(text: &str, query: &str) -> usize {
    let haystack = text.to_ascii_lowercase();
    let query = query.to_ascii_lowercase();
    let words = query.split(|c: char| !c.is_alphanumeric()).take(64);
    let longest = words.filter_map(|word| Some((word.len(), haystack.find(word)?))).max();
    longest.map_or(0, |(_, at)| at)
}

/// Returns about `bytes` of `text`, around its [`first_match`].
pub fn around<'a>(text: &'a str, query: &str, bytes: usize) -> &'a str {
    let start = text.floor_char_boundary(first_match(text, query).saturating_sub(bytes / 3));
    head(&text[start..], bytes).trim()
}

/// Estimates how many tokens `text` has. Tokenizers split where the kind of character changes, so dense
/// text such as hashes weighs more than prose of the same length.
pub fn weigh(text: &str) -> u64 {
    let mut hundredths = 0;
    let mut previous = b' ';
    for byte in text.bytes() {
        hundredths += match byte {
            b'a'..=b'z' if previous.is_ascii_digit() => 80,
            b'a'..=b'z' => 22,
            b'A'..=b'Z' if !previous.is_ascii_uppercase() => 60,
            b'0'..=b'9' if !previous.is_ascii_digit() => 100,
            b' ' | b'\t' if byte == previous => 8,
            b' ' => 15,
            b'A'..=b'Z' | b'0'..=b'9' | 0x80.. => 35,
            _ if byte == previous => 25,
            _ => 70,
        };
        previous = byte;
    }
    u64::div_ceil(hundredths, 100)
}

/// Splits off the first word, which may be in quotes or have escaped spaces, as a dropped path does.
pub fn first_word(text: &str) -> (String, &str) {
    let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    if let Some((word, rest)) = quoted {
        return (word.to_owned(), rest);
    }
    let mut word = String::new();
    let mut chars = text.chars();
    while let Some(c) = chars.clone().next().filter(|c| !c.is_ascii_whitespace()) {
        chars.next();
        word.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    (word, chars.as_str())
}

/// Returns `text` as one word of a shell command, in quotes if it needs them.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "/._-+@".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Writes `1234567` as `1,234,567`.
pub fn grouped(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Returns the local date and time of day.
pub fn when(at: Timestamp) -> String {
    prose::local(at, "%Y-%m-%d %H:%M")
}

/// Returns a hint for a misspelt name, to follow a sentence. It is empty when nothing is close.
pub fn did_you_mean<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let scored = names.into_iter().map(|name| (strsim::damerau_levenshtein(head(wrong, 100), name), name));
    match scored.min() {
        Some((distance, name)) if distance <= 2.max(name.len() / 4) => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!((head("한국어", 4), tail("한국어", 4)), ("한", "어"));
        assert_eq!(preview("  one\n\ttwo  three", 7), "one two…");
        assert_eq!(preview("one two", 7), "one two");
    }

    #[test]
    fn numbers_are_grouped_by_thousands() {
        assert_eq!([0, 999, 1000, 1_234_567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
    }
}
