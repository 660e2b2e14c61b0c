//! The fields between two `---` lines at the top of a skill, a command, a role or a rule.
//!
//! They are meant to be YAML, and often are not: `argument-hint: [file] [format]` is in Claude Code's own
//! manual. So each field is parsed by itself, and one that is no YAML is the text that it shows.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::text;

const MOST_FIELDS: usize = 200;

/// Aliases of aliases make much of a few bytes, and the files are read at every step.
const MOST_ALIASED_VALUES: usize = 1000;

/// A field leaves this when it is asked for, so whatever is left in the end is known to have no effect.
#[derive(Default)]
pub struct FrontMatter {
    fields: Vec<Field>,
    ignored: Vec<Ignored>,
}

struct Field {
    name: String,
    /// This is all that follows the colon, with the lines that continue it.
    written: String,
}

/// A part of a file that has no effect.
#[derive(Clone)]
pub struct Ignored {
    pub what: String,
    pub why: String,
}

impl FrontMatter {
    /// Returns the front matter, if `text` begins with one, and the rest of it.
    pub fn split(text: &str) -> Result<(Option<Self>, &str)> {
        let text = text.trim();
        let is_fence = |line: &str| line.starts_with("---") && line.trim_end().chars().all(|c| c == '-');
        let Some((_, rest)) = text.split_once('\n').filter(|(first, _)| is_fence(first)) else {
            return Ok((None, text));
        };
        let mut end = 0;
        for line in rest.split_inclusive('\n') {
            if is_fence(line) {
                return Ok((Some(Self::parse(&rest[..end])?), rest[end + line.len()..].trim()));
            }
            end += line.len();
        }
        bail!("its front matter has no second `---` line")
    }

    fn parse(yaml: &str) -> Result<Self> {
        let is_blank = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
        let mut lines = yaml.lines().skip_while(is_blank).peekable();
        let margin = lines.peek().map_or("", |first| &first[..first.len() - first.trim_start().len()]);
        let mut fields = Vec::<Field>::new();
        for line in lines.map(|line| line.strip_prefix(margin).unwrap_or(line)) {
            match (Field::begun_by(line), fields.last_mut()) {
                (Some(field), _) => fields.push(field),
                (None, Some(_)) if line.starts_with('#') => {}
                (None, Some(field)) => field.written.extend(["\n", line]),
                (None, None) => return Self::parse_whole(yaml, line),
            }
        }
        Self::of(fields)
    }

    fn of(fields: Vec<Field>) -> Result<Self> {
        ensure!(fields.len() <= MOST_FIELDS, "its front matter has more than {MOST_FIELDS} fields");
        Ok(Self { fields, ignored: Vec::new() })
    }

    /// A program may have written all fields as one `{…}`.
    fn parse_whole(yaml: &str, first_line: &str) -> Result<Self> {
        let whole: Map<String, Value> = from_yaml(yaml).with_context(|| {
            format!(
                "its front matter begins with `{}`, which is not `NAME: VALUE`",
                text::preview(first_line, 40)
            )
        })?;
        let fields = whole.into_iter().map(|(name, value)| Field { name, written: value.to_string() });
        Self::of(fields.collect())
    }

    /// `disallowed-tools` is also written `disallowedTools` and `disallowed_tools`.
    fn take(&mut self, name: &str) -> Result<Option<Field>> {
        let letters = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
        let wanted = letters(name);
        let mut found: Vec<_> = self.fields.extract_if(.., |field| letters(&field.name) == wanted).collect();
        ensure!(found.len() < 2, "its front matter has `{name}` twice");
        Ok(found.pop())
    }

    /// An empty field counts as missing.
    pub fn text(&mut self, name: &str) -> Result<Option<String>> {
        Ok(self.take(name)?.map(|field| field.text()).filter(|text| !text.is_empty()))
    }

    /// A value that is not understood is an error, since a flag may be what holds the model back.
    pub fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        let Some(value) = self.text(name)? else { return Ok(None) };
        match value.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(Some(true)),
            "false" | "no" | "off" | "0" => Ok(Some(false)),
            _ => bail!("`{name}` is `{}`, which is neither true nor false", text::preview(&value, 40)),
        }
    }

    /// Takes a YAML list, or items between commas or spaces. An empty field counts as missing, unlike `[]`.
    pub fn list(&mut self, name: &str) -> Result<Option<Vec<String>>> {
        let Some(field) = self.take(name)? else { return Ok(None) };
        let text = field.text();
        Ok((!text.is_empty()).then(|| field.parsed().unwrap_or_else(|| items_in(&text))))
    }

    /// Gives the reason why a field has no effect, if the file has it.
    pub fn pass_over(&mut self, name: &str, why: &str) -> Result<()> {
        if let Some(field) = self.take(name)? {
            self.ignore(format!("the field `{}`", field.name), why);
        }
        Ok(())
    }

    pub fn ignore(&mut self, what: String, why: impl ToString) {
        self.ignored.push(Ignored { what, why: why.to_string() });
    }

    /// Returns all that has no effect, which includes each field that nobody has asked for.
    pub fn into_ignored(mut self) -> Vec<Ignored> {
        let names: Vec<_> =
            self.fields.iter().map(|it| format!("`{}`", text::preview(&it.name, 40))).collect();
        match names.as_slice() {
            [] => {}
            [name] => self.ignore(format!("the field {name}"), "snaga has no use for it"),
            _ => self.ignore(format!("the fields {}", names.join(", ")), "snaga has no use for them"),
        }
        self.ignored
    }
}

impl Field {
    fn begun_by(line: &str) -> Option<Self> {
        let (name, written) = line.split_once(':')?;
        let name = name.trim_end().trim_matches(['"', '\'']);
        let is_name = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        (is_name && !written.starts_with("//")).then(|| Self { name: name.into(), written: written.into() })
    }

    fn parsed<T: DeserializeOwned>(&self) -> Option<T> {
        let mut alone: BTreeMap<String, T> = from_yaml(&format!("value: {}\n", self.written))?;
        alone.remove("value")
    }

    fn text(&self) -> String {
        match self.parsed::<Option<String>>() {
            Some(text) => text.unwrap_or_default().trim().to_owned(),
            None => {
                let is_block_mark = |word: &&str| matches!(word.trim_end_matches(['-', '+']), ">" | "|");
                self.written.split_whitespace().skip_while(is_block_mark).collect::<Vec<_>>().join(" ")
            }
        }
    }
}

fn from_yaml<T: DeserializeOwned>(yaml: &str) -> Option<T> {
    let alias_limits = serde_saphyr::alias_limits! { max_total_replayed_events: MOST_ALIASED_VALUES };
    serde_saphyr::from_str_with_options(yaml, serde_saphyr::options! { alias_limits: alias_limits }).ok()
}

/// Splits `Read, Bash(git add:*) src/*.{ts,tsx}` into three.
fn items_in(text: &str) -> Vec<String> {
    let text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    let mut depth = 0_usize;
    let is_between_items = |c: char| {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (c == ',' || c.is_whitespace())
    };
    let items = text.split(is_between_items).map(|item| item.trim_matches(['"', '\'']));
    items.filter(|item| !matches!(*item, "" | "-")).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    fn front(fields: &str) -> FrontMatter {
        FrontMatter::split(&format!("---\n{fields}\n---\nbody")).unwrap().0.unwrap()
    }

    #[test]
    fn a_field_is_read_as_its_writer_meant_it_whatever_stands_beside_it() {
        let cases = [
            ("it: plain # a comment", "plain"),
            ("it: \"quoted: \\\"name\\\"\"", "quoted: \"name\""),
            ("'it': 'single'", "single"),
            ("it: Use when: publishing\n  a second line", "Use when: publishing a second line"),
            ("it: first\nhttps://packages.example", "first https://packages.example"),
            ("it: >-\n  folded\n  ---\n  lines", "folded --- lines"),
            ("it: |\n\tafter a tab", "after a tab"),
            ("it: [filename] [format]", "[filename] [format]"),
            ("it: [message]", "[message]"),
            ("it: \"Quoted\" and more", "\"Quoted\" and more"),
            ("it: 007", "007"),
            ("IT:no", "no"),
            ("it:\n  below", "below"),
        ];
        for (field, value) in cases {
            for fields in [field.to_owned(), format!("# note\nhint: [a] [b]\n{field}\nlast: a: b")] {
                assert_eq!(front(&fields).text("it").unwrap().as_deref(), Some(value), "{fields}");
            }
        }
        for fields in ["  other: a\n  it: b", "{\"it\": \"b\", other: [a]}"] {
            assert_eq!(front(fields).text("it").unwrap().as_deref(), Some("b"), "{fields}");
        }
    }

    #[test]
    fn a_list_may_be_written_in_any_of_the_usual_ways() {
        let ways = [
            "Read, Bash(git add:*), **/*.{ts,tsx}",
            "Read Bash(git add:*) **/*.{ts,tsx}",
            "[Read, \"Bash(git add:*)\", '**/*.{ts,tsx}']",
            "\n- Read\n- Bash(git add:*)\n- \"**/*.{ts,tsx}\"",
            "\n  - Read\n  - Bash(git add:*)\n  - **/*.{ts,tsx}",
        ];
        for way in ways {
            let list = front(&format!("some_tools: {way}")).list("some-tools").unwrap();
            assert_eq!(list.unwrap(), ["Read", "Bash(git add:*)", "**/*.{ts,tsx}"], "{way}");
        }
        assert_eq!(front("it: []").list("it").unwrap(), Some(Vec::new()));
        assert_eq!(front("it:").list("it").unwrap(), None);
    }

    #[test]
    fn what_is_unclear_is_an_error_and_what_is_left_is_named() {
        assert_eq!(front("it: \"True\" # sure").flag("it").unwrap(), Some(true));
        assert!(front("it: perhaps").flag("it").is_err());
        assert!(front("it: true\nit: false").flag("it").is_err());
        assert!(FrontMatter::split("---\nit: true\n").is_err());
        assert!(FrontMatter::split("---\nsome prose\n---").is_err());
        assert_eq!(front("a: 1\nb:\n  c: 2").into_ignored()[0].what, "the fields `a`, `b`");
    }

    #[test]
    fn deep_or_multiplying_yaml_is_only_text_and_fields_are_counted() {
        let doubling = (1..40).map(|level| format!("&a{level} [*a{0}, *a{0}]", level - 1));
        let doubling = format!("[&a0 x, {}]", Vec::from_iter(doubling).join(", "));
        for value in ["[".repeat(10_000), "{a: ".repeat(10_000), doubling] {
            assert_eq!(front(&format!("it: {value}")).text("it").unwrap().as_deref(), Some(value.trim()));
            assert!(FrontMatter::split(&format!("---\n{{it: {value}}}\n---")).is_err());
        }
        let fields = Vec::from_iter((0..=MOST_FIELDS).map(|number| format!("a{number}: 1")));
        for yaml in [fields.join("\n"), format!("{{{}}}", fields.join(", "))] {
            let error = FrontMatter::split(&format!("---\n{yaml}\n---")).err().unwrap();
            assert!(error.to_string().contains("more than 200 fields"), "{error}");
        }
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn no_field_spoils_the_next_or_the_body(
            value in junk::text(" ¦\n ¦\t¦: ¦- ¦#¦[¦]¦{¦}¦(¦,¦\"¦'¦\\¦&a ¦*a¦!!¦|¦>-¦?¦<<¦~¦a¦한"),
        ) {
            let value = value.replace('\n', "\n ");
            let file = format!("---\nfirst: {value}\nsecond: {value}\nlast: true\n---\nbody");
            let (front, body) = FrontMatter::split(&file).unwrap();
            let mut front = front.unwrap();
            prop_assert_eq!(front.text("first").unwrap().is_some(), front.list("second").unwrap().is_some());
            prop_assert_eq!((front.flag("last").unwrap(), body), (Some(true), "body"));
        }
    }
}
