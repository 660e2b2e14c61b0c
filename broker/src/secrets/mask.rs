//! Finds known secrets in bytes, and puts labels in their place.

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::shapes;

pub(super) const LABEL_START: &str = "[secret:";
const LONGEST_NAME: usize = 64;

/// Output gets cut, so this many bytes from either end of a long value are recognised without the rest.
const END_BYTES: usize = 16;

/// What follows the start of a value is masked up to the end of the word, but no further than this.
const LONGEST_WORD: usize = 1024;

/// The base64 of a shorter value would turn up by chance.
const SHORTEST_ENCODED: usize = 12;

const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// This type is not `Debug`, so that it cannot slip into a log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret {
    pub(super) name: String,
    pub(super) value: String,
    /// A value that is also an ordinary word is a secret only after this text, such as `DB_PASSWORD=`.
    pub(super) lead: String,
}

impl Secret {
    pub(super) fn new(name: &str, lead: &str, value: &str) -> Self {
        let name: String = name.chars().filter(|&c| is_of_a_name(c)).take(LONGEST_NAME).collect();
        Self { name, value: value.into(), lead: lead.into() }
    }

    pub(super) fn as_written(&self) -> String {
        format!("{}{}", self.lead, self.value)
    }

    /// Secrets are kept in the order of this, shortest first.
    pub(super) fn identity(&self) -> (usize, &str, &str) {
        (self.value.len(), &self.value, &self.lead)
    }

    fn label(&self) -> String {
        format!("{LABEL_START}{}]", self.name)
    }

    /// Returns the ways in which programs print it.
    fn forms(&self) -> Vec<(String, Form)> {
        let value = &self.value;
        if !self.lead.is_empty() {
            return vec![(self.as_written(), Form::AfterLead)];
        }
        let in_json = serde_json::Value::from(value.as_str()).to_string();
        let mut whole = vec![
            value.clone(),
            in_json[1..in_json.len() - 1].to_owned(),
            utf8_percent_encode(value, ESCAPED_IN_URLS).to_string(),
        ];
        if value.len() >= SHORTEST_ENCODED {
            // Its base64 depends on how many bytes come before it, as in an `Authorization` header.
            let aligned = (0..3).map(|skipped| value.as_bytes()[skipped..].as_chunks::<3>().0.as_flattened());
            whole.extend(aligned.map(|bytes| BASE64_STANDARD.encode(bytes)));
        }
        let mut forms: Vec<_> = whole.into_iter().map(|text| (text, Form::Whole)).collect();
        if value.len() > END_BYTES + END_BYTES / 2 && value.is_ascii() {
            let ends = [(&value[..END_BYTES], Form::Start), (&value[value.len() - END_BYTES..], Form::End)];
            let telling = ends.into_iter().filter(|(end, _)| shapes::is_telling(end));
            forms.extend(telling.map(|(end, form)| (end.to_owned(), form)));
        }
        forms
    }
}

fn is_of_a_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// A label is passed over, so that masking twice changes nothing.
    Label,
    Whole,
    AfterLead,
    Start,
    End,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pattern {
    text: String,
    form: Form,
    secret: usize,
}

/// A place where a secret stands.
pub(super) struct Occurrence<'a> {
    /// It is recognised by the bytes from here on.
    pub from: usize,
    pub hidden: Range<usize>,
    pub secret: &'a Secret,
}

impl Occurrence<'_> {
    pub fn label(&self) -> String {
        self.secret.label()
    }
}

#[derive(Default)]
pub struct Mask {
    secrets: Vec<Secret>,
    /// These are in the order of their text.
    patterns: Vec<Pattern>,
    longest_pattern: usize,
    finder: Option<AhoCorasick>,
}

impl Mask {
    /// `secrets` must be in the order of [`Secret::identity`].
    pub(super) fn of(secrets: Vec<Secret>) -> Self {
        let mut patterns = Vec::new();
        for (index, secret) in secrets.iter().enumerate() {
            let forms = secret.forms().into_iter().chain([(secret.label(), Form::Label)]);
            patterns.extend(forms.map(|(text, form)| Pattern { text, form, secret: index }));
        }
        patterns.sort();
        patterns.dedup_by(|a, b| a.text == b.text);
        // This kind is quick to build. It fails only at a size that a vault cannot reach.
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .match_kind(MatchKind::LeftmostLongest)
            .build(patterns.iter().map(|pattern| &pattern.text))
            .ok();
        let longest_pattern = patterns.iter().map(|pattern| pattern.text.len()).max().unwrap_or(0);
        Self { secrets, patterns, longest_pattern, finder }
    }

    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    pub(super) fn knows(&self, secret: &Secret) -> bool {
        self.secrets.binary_search_by(|known| known.identity().cmp(&secret.identity())).is_ok()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(masked) => Cow::Owned(String::from_utf8_lossy(&masked).into_owned()),
        }
    }

    /// Masks a text in place, and returns whether it held a secret.
    pub fn apply(&self, text: &mut String) -> bool {
        let Cow::Owned(masked) = self.text(text) else { return false };
        *text = masked;
        true
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let found: Vec<_> = self.occurrences(bytes).collect();
        if found.is_empty() {
            Cow::Borrowed(bytes)
        } else {
            Cow::Owned(labelled(bytes, 0..bytes.len(), &found))
        }
    }

    /// Puts a star in place of each byte of a secret, so that all else stays where it is.
    pub fn blot(&self, bytes: &mut [u8]) {
        let places: Vec<_> = self.occurrences(bytes).map(|found| found.hidden).collect();
        for place in places {
            bytes[place].fill(b'*');
        }
    }

    /// Returns the label of the first secret in `bytes`.
    pub fn first_secret_in(&self, bytes: &[u8]) -> Option<String> {
        self.occurrences(bytes).next().map(|found| found.label())
    }

    /// Returns the first label in `text` that stands for a known secret.
    pub fn first_label_in<'a>(&self, text: &'a str) -> Option<&'a str> {
        let mut all = labels(text.as_bytes()).map(|place| &text[place]);
        all.find(|label| self.has_label(label.as_bytes()))
    }

    pub(super) fn has_label(&self, label: &[u8]) -> bool {
        self.patterns.binary_search_by(|pattern| pattern.text.as_bytes().cmp(label)).is_ok()
    }

    /// Yields the places of secrets, in order and apart from each other.
    pub(super) fn occurrences<'a>(&'a self, bytes: &[u8]) -> impl Iterator<Item = Occurrence<'a>> {
        let mut done = 0;
        std::iter::from_fn(move || {
            loop {
                let rest = &bytes[done..];
                let hit = self.finder.as_ref()?.find(rest)?;
                let Pattern { form, secret, .. } = self.patterns[hit.pattern().as_usize()];
                let secret = &self.secrets[secret];
                let offset = done;
                let Some(hidden) = hidden_part(rest, hit.range(), form, secret) else {
                    // Another secret may begin within a lead, but not within a label.
                    done += if form == Form::Label { hit.end() } else { hit.start() + 1 };
                    continue;
                };
                done += hidden.end;
                let from = offset + hit.start().min(hidden.start);
                return Some(Occurrence { from, hidden: offset + hidden.start..done, secret });
            }
        })
    }

    /// Returns where the bytes begin that more bytes could make into a secret, or else their length.
    pub(super) fn start_of_unfinished(&self, bytes: &[u8]) -> usize {
        let begins_a_pattern = |&at: &usize| {
            let end = &bytes[at..];
            let next = self.patterns.partition_point(|pattern| pattern.text.as_bytes() <= end);
            self.patterns.get(next).is_some_and(|pattern| pattern.text.as_bytes().starts_with(end))
        };
        (bytes.len().saturating_sub(self.longest_pattern)..bytes.len())
            .find(begins_a_pattern)
            .unwrap_or(bytes.len())
    }
}

/// Returns what is to be hidden where a pattern has matched at `hit`.
fn hidden_part(bytes: &[u8], hit: Range<usize>, form: Form, secret: &Secret) -> Option<Range<usize>> {
    let value = secret.value.as_bytes();
    match form {
        Form::Label => None,
        Form::Whole => Some(hit),
        Form::AfterLead => {
            let goes_on = bytes.get(hit.end).is_some_and(u8::is_ascii_alphanumeric);
            (!goes_on).then_some(hit.end - value.len()..hit.end)
        }
        Form::Start => {
            let mut end = hit.start;
            for byte in value {
                let next = end + colours_at_start(&bytes[end..]);
                if bytes.get(next) != Some(byte) {
                    break;
                }
                end = next + 1;
            }
            // If only what matches were hidden, the mask would tell whether a guess at the next letter is right.
            let word =
                bytes[end..].iter().take(LONGEST_WORD).take_while(|&&byte| shapes::is_of_a_token(byte));
            Some(hit.start..end + word.count())
        }
        Form::End => {
            let mut start = hit.end;
            for byte in value.iter().rev() {
                let before = &bytes[..start - colours_at_end(&bytes[..start])];
                if before.last() != Some(byte) {
                    break;
                }
                start = before.len() - 1;
            }
            Some(start.min(hit.start)..hit.end)
        }
    }
}

/// Returns the length of the escape sequences with which `grep --color` marks a match, even within a secret.
fn colours_at_start(bytes: &[u8]) -> usize {
    let mut rest = bytes;
    while let Some(sequence) = rest.strip_prefix(b"\x1b[")
        && let Some(end) = sequence.iter().position(|byte| !byte.is_ascii_digit() && *byte != b';')
        && b"mK".contains(&sequence[end])
    {
        rest = &sequence[end + 1..];
    }
    bytes.len() - rest.len()
}

fn colours_at_end(bytes: &[u8]) -> usize {
    const LONGEST: usize = 32;
    (1..=LONGEST.min(bytes.len()))
        .rfind(|&length| colours_at_start(&bytes[bytes.len() - length..]) == length)
        .unwrap_or(0)
}

/// Returns a part of `bytes`, with a label for each of `found`. None of them ends outside that part.
pub(super) fn labelled(bytes: &[u8], part: Range<usize>, found: &[Occurrence]) -> Vec<u8> {
    let mut masked = Vec::with_capacity(part.len());
    let mut copied = part.start;
    for occurrence in found {
        masked.extend_from_slice(&bytes[copied..occurrence.hidden.start.max(copied)]);
        masked.extend(occurrence.label().bytes());
        copied = occurrence.hidden.end.max(copied);
    }
    masked.extend_from_slice(&bytes[copied..part.end]);
    masked
}

/// Yields the place of all that is written like a label.
pub(super) fn labels(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr::memmem::find_iter(bytes, LABEL_START).filter_map(|start| {
        let name_start = start + LABEL_START.len();
        let name =
            bytes[name_start..].iter().take(LONGEST_NAME).take_while(|&&byte| is_of_a_name(byte.into()));
        let name_end = name_start + name.count();
        (bytes.get(name_end) == Some(&b']')).then_some(start..name_end + 1)
    })
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::secrets::Vault;

    pub const TOKEN: &str = "Zq81mKd0Vb7xTn4Lw92sRf5HyUc3Pe6J";

    /// Each secret is a name, a lead and a value.
    pub fn mask_of(secrets: &[(&str, &str, &str)]) -> std::sync::Arc<Mask> {
        let vault = Vault::default();
        vault.learn(secrets.iter().map(|(name, lead, value)| Secret::new(name, lead, value)));
        vault.mask()
    }

    #[test]
    fn a_value_is_masked_in_the_forms_that_programs_print() {
        let mask = mask_of(&[
            ("T", "", TOKEN),
            ("ODD", "", "p@ss \"w0rd\"/한"),
            ("PW", "PW=", "swordfish"),
            ("X_hunter2", "", "hunter2"),
            ("LONGER", "", "hunter2too"),
        ]);
        let basic = BASE64_STANDARD.encode(format!("user:{TOKEN}"));
        let cases = [
            (format!("a{TOKEN}b {TOKEN}"), "a[secret:T]b [secret:T]"),
            (format!("cut: {}…", &TOKEN[..20]), "cut: [secret:T]…"),
            (format!("guess: {}wrong!", &TOKEN[..20]), "guess: [secret:T]!"),
            (format!("…={} end", &TOKEN[9..]), "…=[secret:T] end"),
            (TOKEN.replace("mKd0", "\x1b[01;31m\x1b[KmKd0\x1b[m\x1b[K"), "[secret:T]"),
            (TOKEN.replace("Uc3", "\x1b[31mUc3\x1b[m"), "[secret:T]"),
            (format!("Basic {basic}"), "Basic dXNlcjpa[secret:T]Sg=="),
            (r#"{"a":"p@ss \"w0rd\"/한"}"#.into(), r#"{"a":"[secret:ODD]"}"#),
            ("://u:p%40ss%20%22w0rd%22%2F%ED%95%9C@".into(), "://u:[secret:ODD]@"),
            (
                "PW=swordfish, PW=swordfishes, a swordfish".into(),
                "PW=[secret:PW], PW=swordfishes, a swordfish",
            ),
            ("hunter2too hunter2".into(), "[secret:LONGER] [secret:X_hunter2]"),
        ];
        for (text, expected) in cases {
            assert_eq!(mask.text(&text), expected);
            assert_eq!(mask.text(expected), expected, "masked twice");
        }
    }

    #[test]
    fn only_the_label_of_a_known_secret_counts() {
        let mask = mask_of(&[("T", "", TOKEN)]);
        assert_eq!(mask.first_label_in("[secret:NAME] [secret:T [secret:T]"), Some("[secret:T]"));
        assert_eq!(mask.first_label_in("[secret:NAME] [secret:"), None);
    }
}
