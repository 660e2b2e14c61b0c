//! `@PATH` in a guide or a command brings that file along.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use pulldown_cmark::{Event, Parser, Tag};

use super::places::{Places, Source};
use crate::files;
use crate::text::{self, grouped};

const DEEPEST: usize = 5;
const MOST_FILES: usize = 100;
const MOST_BYTES: usize = 1 << 20;

/// Each word costs a look at the disk at every step.
const MOST_WORDS: usize = 500;
const LONGEST_WORD: usize = 1024;

/// This counts each repetition of a word too.
const MOST_MENTIONS: usize = 5000;

/// All that one text imports, directly or not. No file is among them twice, so a circle ends by itself.
#[derive(Default)]
pub struct Imports {
    pub files: Vec<Source>,
    pub refused: Vec<Refused>,
    /// This counts the words that were looked up.
    words: usize,
}

pub struct Refused {
    pub importer: PathBuf,
    pub word: String,
    pub cause: String,
}

impl Imports {
    /// Follows `words`, which stand in the file `source` and are relative to `folder`.
    pub fn of(words: Vec<String>, source: &Source, folder: &Path, places: &Places) -> Self {
        let mut imports = Self::default();
        imports.follow(words, &[source], folder, places);
        imports
    }

    /// `chain` leads from the first file to the one that has these words.
    fn follow(&mut self, words: Vec<String>, chain: &[&Source], folder: &Path, places: &Places) {
        let Some(importer) = chain.last() else { return };
        for word in words {
            match self.read(&word, chain, folder, places) {
                Ok(Some(file)) => {
                    self.files.push(file.clone());
                    let folder = file.real.parent().unwrap_or(folder);
                    self.follow(words_in(&file.text), &[chain, &[&file]].concat(), folder, places);
                }
                Ok(None) => {}
                Err(cause) => {
                    let word = text::preview(&word, 200);
                    self.refused.push(Refused {
                        importer: importer.path.clone(),
                        word,
                        cause: format!("{cause:#}"),
                    });
                }
            }
            if self.words > MOST_WORDS {
                return;
            }
        }
    }

    /// Returns `None` for a file that is there already, and for a word that was not meant as an import.
    fn read(
        &mut self,
        word: &str,
        chain: &[&Source],
        folder: &Path,
        places: &Places,
    ) -> Result<Option<Source>> {
        let Some(importer) = chain.last() else { return Ok(None) };
        self.words += 1;
        ensure!(
            self.words <= MOST_WORDS,
            "more than {MOST_WORDS} words begin with `@`, and the rest are not looked up"
        );
        let written = places.home.as_ref().map_or_else(|| word.into(), |home| files::with_home(word, home));
        let path = without_dots(&folder.join(written));
        if !path.is_file() {
            ensure!(!is_surely_a_file_name(word), "there is no such file");
            return Ok(None);
        }
        let file = places.read_import(&path, importer)?;
        if chain.iter().copied().chain(&self.files).any(|known| known.real == file.real) {
            return Ok(None);
        }
        ensure!(chain.len() <= DEEPEST, "imports go at most {DEEPEST} deep");
        ensure!(self.files.len() < MOST_FILES, "one file brings at most {MOST_FILES} others");
        let bytes: usize = self.files.iter().chain([&file]).map(|it| it.text.len()).sum();
        ensure!(bytes <= MOST_BYTES, "one file's imports have at most {} bytes", grouped(MOST_BYTES));
        Ok(Some(file))
    }
}

pub fn render(path: &Path, text: &str) -> String {
    format!("<file path=\"{}\">\n{}\n</file>", path.display(), text.trim())
}

/// Returns what follows each `@` that begins a word outside code and comments, each only once.
pub fn words_in(markdown: &str) -> Vec<String> {
    let begins_word = |at: &usize| {
        markdown[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || "(*（：".contains(c))
    };
    let mut starts = markdown.match_indices('@').map(|(at, _)| at).filter(begins_word).peekable();
    if starts.peek().is_none() {
        return Vec::new();
    }
    let code = code_in(markdown);
    let is_prose = |at: &usize| {
        code.get(code.partition_point(|range| range.end <= *at)).is_none_or(|it| !it.contains(at))
    };
    let mut seen = HashSet::new();
    let mentions = starts.filter(is_prose).take(MOST_MENTIONS);
    let words = mentions.map(|at| word_at(text::head(&markdown[at + 1..], LONGEST_WORD)));
    words.filter(|word| !word.is_empty() && seen.insert(word.clone())).take(MOST_WORDS + 1).collect()
}

/// Returns the code spans, the blocks of code and the comments, in order.
fn code_in(markdown: &str) -> Vec<Range<usize>> {
    let is_code = |event: &Event, range: &Range<usize>| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => true,
        Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => {
            markdown[range.clone()].trim_start().starts_with("<!--")
        }
        _ => false,
    };
    let events = Parser::new(markdown).into_offset_iter();
    events.filter(|(event, range)| is_code(event, range)).map(|(_, range)| range).collect()
}

/// The path ends before a heading's name, and before the punctuation of its sentence.
fn word_at(text: &str) -> String {
    let (word, _) = text::first_word(text);
    let path = word.split(['#', '\u{a0}', '\u{3000}', '，', '。', '、', '）']).next().unwrap_or_default();
    path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*']).to_owned()
}

/// `@someone`, `@types/node` and `@/components` are words of other kinds.
fn is_surely_a_file_name(word: &str) -> bool {
    ["md", "mdc", "txt"].iter().any(|extension| files::listing::has_extension(word.as_ref(), extension))
}

/// Takes `..` as it is written, so that no link on the way can change where it leads.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn an_import_is_a_word_of_prose_that_begins_with_an_at_sign() {
        let cases = [
            ("@a.md", "a.md"),
            ("See @a.md, (@../b.md) and **@~/c.md**. Again @a.md", "a.md|../b.md|~/c.md"),
            (
                "- @docs/__init__.md#usage\n- @my\\ notes.md @\"x y.md\"",
                "docs/__init__.md|my notes.md|x y.md",
            ),
            ("参照：@規則.md。次", "規則.md"),
            ("<rules>\n@a.md\n</rules>", "a.md"),
            ("me@packages.example `x @a.md` @ <!-- @b.md -->", ""),
            ("```\n@a.md\n```\n~~~\n@b.md\n~~~\n<!--\n@c.md\n-->\n\n@d.md", "d.md"),
        ];
        for (markdown, words) in cases {
            assert_eq!(words_in(markdown).join("|"), words, "{markdown}");
        }
    }

    #[test]
    fn a_flood_of_one_word_ends_the_search() {
        assert_eq!(words_in(&format!("{}@late.md", "@a ".repeat(MOST_MENTIONS))), ["a"]);
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn an_import_is_found_whatever_follows_its_paragraph(
            rest in junk::text("@¦ @¦ ¦\n¦\t¦`¦```¦<!--¦-->¦> ¦- ¦[¦]¦(¦*¦\\¦\"¦#¦.¦b.md¦。¦：¦한"),
        ) {
            let words = words_in(&format!("@a.md\n\n{rest}"));
            prop_assert_eq!(&words[0], "a.md");
            prop_assert!(words.len() <= 1 + rest.matches('@').count());
        }
    }
}
