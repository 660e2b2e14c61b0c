//! Reads a file with a JSON object on each line, so that a bad line costs no other.

use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde_json::Value;

/// The largest file that an agent attaches fits in this, as base64.
const LINE_BYTES: u64 = 64 << 20;

/// What is wrong with a line. The words quote nothing of it, since it may hold a secret.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Flaw {
    #[strum(to_string = "is cut off, and was left out")]
    Torn,
    #[strum(to_string = "begins with an entry that is cut off, which was left out")]
    TornStart,
    #[strum(to_string = "is not JSON, and was left out")]
    NotJson,
    #[strum(to_string = "is not UTF-8, and was left out")]
    NotUtf8,
    #[strum(to_string = "is past the limit of 64 MiB, and was left out")]
    TooLong,
    #[strum(to_string = "holds entries with only a carriage return between them, and was left out")]
    NoLineFeeds,
    #[strum(to_string = "does not have the fields that its type needs, and was left out")]
    Misshapen,
}

pub struct JsonLine {
    /// Lines count from 1.
    pub number: u64,
    /// This is null if nothing of the line could be read.
    pub value: Value,
    pub flaw: Option<Flaw>,
}

/// Yields the lines that are not blank.
pub struct JsonLines<R> {
    reader: R,
    number: u64,
}

impl<R: BufRead> JsonLines<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, number: 0 }
    }

    fn read_next(&mut self) -> io::Result<Option<JsonLine>> {
        loop {
            let mut bytes = Vec::new();
            let length = self.reader.by_ref().take(LINE_BYTES + 1).read_until(b'\n', &mut bytes)?;
            if length == 0 {
                return Ok(None);
            }
            self.number += 1;
            if length as u64 > LINE_BYTES && !bytes.ends_with(b"\n") {
                self.reader.skip_until(b'\n')?;
                return Ok(Some(JsonLine {
                    number: self.number,
                    value: Value::Null,
                    flaw: Some(Flaw::TooLong),
                }));
            }
            if !bytes.trim_ascii().is_empty() {
                let (value, flaw) = parse(bytes.trim_ascii());
                return Ok(Some(JsonLine { number: self.number, value, flaw }));
            }
        }
    }
}

impl<R: BufRead> Iterator for JsonLines<R> {
    type Item = io::Result<JsonLine>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_next().transpose()
    }
}

fn parse(bytes: &[u8]) -> (Value, Option<Flaw>) {
    let parsed =
        serde_json::from_slice(bytes).or_else(|_| serde_json::from_slice(&without_lone_surrogates(bytes)));
    let flaw = match parsed {
        Ok(value) => return (value, None),
        Err(_) if memchr::memmem::find(bytes, b"}\r{").is_some() => {
            return (Value::Null, Some(Flaw::NoLineFeeds));
        }
        Err(error) if error.is_eof() => Flaw::Torn,
        Err(_) if str::from_utf8(bytes).is_err() => Flaw::NotUtf8,
        Err(_) => Flaw::NotJson,
    };
    match entry_at_the_end(bytes) {
        Some(value) => (value, Some(Flaw::TornStart)),
        None => (Value::Null, Some(flaw)),
    }
}

/// JavaScript writes half of a character as an escape when it has cut a text in the middle of one.
fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    const PATTERN: &str = r"(?i-u)\\\\|\\ud[89ab]..\\ud[c-f]..|(?<lone>\\ud[89a-f]..)";
    static ESCAPES: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(PATTERN).ok());
    let mended =
        |found: &Captures| if found.name("lone").is_some() { br"\ufffd".to_vec() } else { found[0].to_vec() };
    ESCAPES.as_ref().map_or(json.into(), |escapes| escapes.replace_all(json, mended)).into_owned()
}

/// An agent that has died within a line writes its next entry onto the same one.
fn entry_at_the_end(bytes: &[u8]) -> Option<Value> {
    let entry: Value = serde_json::from_slice(&bytes[start_of_last_object(bytes)?..]).ok()?;
    // A line that is torn right after an inner object ends in one too.
    (entry["timestamp"].is_string() || entry["uuid"].is_string()).then_some(entry)
}

/// It goes backwards, since to try each brace from the start would read a long line many times.
fn start_of_last_object(bytes: &[u8]) -> Option<usize> {
    let is_escaped = |at: usize| bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    let mut is_in_text = false;
    let mut depth = 0_usize;
    for (at, byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' if !is_escaped(at) => is_in_text = !is_in_text,
            _ if is_in_text => {}
            b'}' => depth += 1,
            b'{' if depth <= 1 => return Some(at),
            b'{' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use serde_json::json;

    use super::*;
    use crate::junk;

    #[test]
    fn a_line_gives_what_can_be_had_of_it() {
        let cases: [(&[u8], Value, Option<Flaw>); 9] = [
            (br#"{"a":"\ud83d\ude00"}"#, json!({"a": "😀"}), None),
            (br#"{"a":"\\ud83d \ud83d\ude00 \ud83d"}"#, json!({"a": "\\ud83d 😀 \u{fffd}"}), None),
            (br#"{"a":"cut"#, Value::Null, Some(Flaw::Torn)),
            (b"{\"a\":\"\xed\x95", Value::Null, Some(Flaw::Torn)),
            (br#"{"a":{"type":"text"}"#, Value::Null, Some(Flaw::Torn)),
            (
                br#"{"a":"cu{"uuid":"u","b":{"c":1}}"#,
                json!({"uuid": "u", "b": {"c": 1}}),
                Some(Flaw::TornStart),
            ),
            (b"{\"a\":\"\xff\"}", Value::Null, Some(Flaw::NotUtf8)),
            (b"{}\r{\"uuid\":\"u\"}", Value::Null, Some(Flaw::NoLineFeeds)),
            (b"junk", Value::Null, Some(Flaw::NotJson)),
        ];
        for (line, value, flaw) in cases {
            assert_eq!(parse(line), (value, flaw), "{}", line.escape_ascii());
        }
    }

    #[test]
    fn a_long_torn_line_is_read_once() {
        let line = br#"{"a":"#.repeat(200_000);
        assert_eq!(parse(&line), (Value::Null, Some(Flaw::NotJson)));
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn an_entry_is_found_behind_any_start_of_another(text in junk::text("\"¦\\¦{¦}¦{\"¦한"), cut: Index) {
            let entry = json!({"uuid": text, "inner": {"text": text}});
            let whole = entry.to_string().into_bytes();
            let line = [&whole[..=cut.index(whole.len() - 1)], &whole].concat();
            prop_assert_eq!(parse(&line), (entry, Some(Flaw::TornStart)));
        }

        #[test]
        fn no_line_costs_the_next(
            before in junk::bytes("{\"¦\"¦\":¦}¦[¦,¦\\¦\\ud83d¦\\ude00¦\\u¦\r¦\n¦uuid¦{\"uuid\":\"u\"}¦1¦한"),
        ) {
            let file = [&before[..], b"\n{\"last\":1}"].concat();
            let lines: Vec<_> = JsonLines::new(&file[..]).collect::<io::Result<_>>()?;
            let last = lines.last().unwrap();
            prop_assert_eq!((&last.value, last.flaw), (&json!({"last": 1}), None));
            prop_assert_eq!(last.number as usize, file.split(|byte| *byte == b'\n').count());
        }
    }
}
