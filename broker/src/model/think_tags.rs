//! Thinking that comes within the text, in tags, from a server that does not take it apart itself.

use snaga_shared::Source;

use super::OnDelta;
use crate::record::Part;

/// Each pair opens and closes thinking. Only a tag at the very start of a reply counts.
const TAGS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
];

/// Sorts the text of a reply into thinking and answer as it streams, wherever its pieces are cut.
#[derive(Default)]
pub struct TagSplitter {
    place: Place,
    /// This may turn out to be a part of a tag.
    held: String,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    Within {
        closing: &'static str,
    },
    /// The blank lines after the closing tag belong to neither.
    Gap,
    Answer,
}

impl TagSplitter {
    pub fn pass_on(&mut self, source: Source, piece: &str, on_delta: OnDelta) {
        match (source, self.place) {
            (Source::Reply, Place::Start | Place::Within { .. } | Place::Gap) => {
                self.held += piece;
                while self.advance(on_delta) {}
            }
            // This server takes thinking apart itself, so any tag in its text is meant as text.
            (Source::Thinking, Place::Start) if !piece.is_empty() => {
                self.flush(on_delta);
                on_delta(source, piece);
            }
            _ => on_delta(source, piece),
        }
    }

    /// Lets go of what was held back.
    pub fn flush(&mut self, on_delta: OnDelta) {
        let source = if let Place::Within { .. } = self.place { Source::Thinking } else { Source::Reply };
        on_delta(source, &std::mem::take(&mut self.held));
        self.place = Place::Answer;
    }

    /// Passes on what is certain, and returns whether the place has changed.
    fn advance(&mut self, on_delta: OnDelta) -> bool {
        match self.place {
            Place::Start => {
                let start = self.held.trim_start();
                if let Some((opening, closing)) = TAGS.iter().find(|(opening, _)| start.starts_with(opening))
                {
                    self.held = start[opening.len()..].to_owned();
                    self.place = Place::Within { closing };
                    return true;
                }
                // The bound keeps a flood of blanks from being searched again with each piece.
                if self.held.len() > 256 || !TAGS.iter().any(|(opening, _)| opening.starts_with(start)) {
                    self.flush(on_delta);
                }
            }
            Place::Within { closing } => {
                if let Some((thinking, rest)) = self.held.split_once(closing) {
                    on_delta(Source::Thinking, thinking);
                    self.held = rest.to_owned();
                    self.place = Place::Gap;
                    return true;
                }
                let begun = (1..closing.len()).rfind(|&length| self.held.ends_with(&closing[..length]));
                let uncertain = self.held.split_off(self.held.len() - begun.unwrap_or(0));
                on_delta(Source::Thinking, &std::mem::replace(&mut self.held, uncertain));
            }
            Place::Gap => {
                self.held = self.held.trim_start().to_owned();
                if !self.held.is_empty() {
                    self.flush(on_delta);
                }
            }
            Place::Answer => {}
        }
        false
    }
}

/// Moves the thinking in the first text of a whole reply into a part of its own.
pub fn separate(parts: &mut Vec<Part>) {
    if parts.iter().filter_map(Part::thinking).any(|thinking| !thinking.is_empty()) {
        return;
    }
    let Some(at) = parts.iter().position(|part| part.text().is_some()) else { return };
    let Part::Text { text, .. } = &mut parts[at] else { return };
    let Some((thinking, answer)) = split_tagged(text).or_else(|| split_unopened(text)) else { return };
    let thinking = Part::Thinking { text: thinking.trim().to_owned(), seal: None };
    *text = answer.trim_start().to_owned();
    parts.insert(at, thinking);
}

/// Thinking that is never closed was cut off, and leaves no answer.
fn split_tagged(text: &str) -> Option<(&str, &str)> {
    TAGS.iter().find_map(|(opening, closing)| {
        let rest = text.trim_start().strip_prefix(opening)?;
        Some(rest.split_once(closing).unwrap_or((rest, "")))
    })
}

/// Some templates write the opening tag for the model. An answer that only speaks of the closing one has it
/// between words, in quotes or in code.
fn split_unopened(text: &str) -> Option<(&str, &str)> {
    let (opening, closing) = TAGS[0];
    let (before, after) = text.split_once(closing)?;
    let is_in_code = before.matches('`').count() % 2 == 1;
    let is_mentioned = before.contains(opening) || before.ends_with([' ', '"', '\'', '(']);
    (!is_in_code && !is_mentioned).then_some((before, after))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    /// Each row has a reply's text, and the thinking and the answer in it.
    const ROWS: [(&str, &str, &str); 8] = [
        ("<think>musing</think>\n\nhello", "musing", "hello"),
        ("\n<thought>a < b, </t 생각</thought>답", "a < b, </t 생각", "답"),
        ("<think></think>hello <think>", "", "hello <think>"),
        ("<think>cut off</th", "cut off</th", ""),
        ("<thin", "", "<thin"),
        ("<b>bold</b>", "", "<b>bold</b>"),
        ("Use <think>this</think>.", "", "Use <think>this</think>."),
        ("It ends at `</think>` or at </think>.", "", "It ends at `</think>` or at </think>."),
    ];

    fn separated(text: &str) -> (String, String) {
        let mut parts = vec![Part::plain(text.into())];
        separate(&mut parts);
        (parts.iter().filter_map(Part::thinking).collect(), parts.iter().filter_map(Part::text).collect())
    }

    fn streamed(text: &str, length: usize) -> (String, String) {
        let mut shown = (String::new(), String::new());
        let mut show = |source, piece: &str| match source {
            Source::Thinking => shown.0 += piece,
            _ => shown.1 += piece,
        };
        let mut splitter = TagSplitter::default();
        for piece in Vec::from_iter(text.chars()).chunks(length) {
            splitter.pass_on(Source::Reply, &String::from_iter(piece), &mut show);
        }
        splitter.flush(&mut show);
        shown
    }

    #[test]
    fn what_streams_is_what_is_kept_however_it_is_cut() {
        for (text, thinking, answer) in ROWS {
            let expected = (thinking.to_owned(), answer.to_owned());
            assert_eq!(separated(text), expected);
            for length in 1..=text.chars().count() {
                assert_eq!(streamed(text, length), expected, "in pieces of {length}");
            }
        }
    }

    #[test]
    fn a_template_may_have_written_the_opening_tag() {
        assert_eq!(separated("musing\n</think>\n\nhello"), ("musing".into(), "hello".into()));
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn any_thinking_streams_as_it_is_kept(rest in junk::text("<think>¦</think>¦</th¦ink>¦<¦ ¦\n¦`¦a¦한"), length in 1..9usize) {
            let text = format!("<think>{rest}");
            let (thinking, answer) = streamed(&text, length);
            prop_assert_eq!((thinking.trim().to_owned(), answer), separated(&text));
        }
    }
}
