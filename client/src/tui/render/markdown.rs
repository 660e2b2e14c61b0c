//! Markdown as rows of the screen.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;

use super::{Margin, Row, Rows, code, table, wrap};
use crate::tui::theme;

/// Deeper lists and quotes get no more indentation, which also bounds the recursion.
const DEEPEST: usize = 12;

fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

pub fn render(text: &str, width: usize) -> Rows {
    let events = parser(text).into_offset_iter().map(|(event, range)| match event {
        // Nobody who writes `__init__` means bold.
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_dunder(&text[range.clone()]) => {
            Event::Text("__".into())
        }
        other => other,
    });
    Renderer { events: Box::new(events), depth: 0 }.blocks(width, true)
}

fn is_dunder(source: &str) -> bool {
    source.starts_with("__") && source.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Returns how many bytes of a text that still streams can no longer change how they are drawn.
pub fn settled(text: &str) -> usize {
    let mut depth = 0;
    let mut last_start = 0;
    let mut start_before = 0;
    for (event, range) in parser(text).into_offset_iter() {
        match event {
            Event::Start(_) if depth == 0 => {
                depth = 1;
                start_before = last_start;
                last_start = range.start;
            }
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    // The last block is unfinished, and may yet turn out to continue the one before it.
    text[..start_before].rfind('\n').map_or(0, |end| end + 1)
}

pub struct CodeBlock {
    pub language: String,
    pub code: String,
}

impl CodeBlock {
    /// Reads on to the end of the block that has just started.
    fn read<'a>(kind: &CodeBlockKind, events: &mut impl Iterator<Item = Event<'a>>) -> Self {
        let language = match kind {
            CodeBlockKind::Fenced(info) => info.split([' ', ',', ':', '{']).next().unwrap_or_default(),
            CodeBlockKind::Indented => "",
        };
        let texts = events
            .map_while(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None });
        Self { language: language.into(), code: texts.collect() }
    }
}

pub fn code_blocks(text: &str) -> Vec<CodeBlock> {
    let mut events = parser(text);
    let mut blocks = Vec::new();
    while let Some(event) = events.next() {
        if let Event::Start(Tag::CodeBlock(kind)) = event {
            blocks.push(CodeBlock::read(&kind, &mut events));
        }
    }
    blocks
}

struct Renderer<'a> {
    events: Box<dyn Iterator<Item = Event<'a>> + 'a>,
    depth: usize,
}

/// Text that is being gathered into a paragraph.
#[derive(Default)]
struct Inline<'a> {
    spans: Vec<Span<'a>>,
    styles: Vec<Style>,
    links: Vec<OpenLink>,
}

struct OpenLink {
    url: String,
    /// The index of the span at which its text starts.
    start: usize,
}

impl<'a> Renderer<'a> {
    /// Lays out all up to the end of the enclosing block. `spaced` puts a blank line between blocks.
    fn blocks(&mut self, width: usize, spaced: bool) -> Rows {
        let mut rows = Rows::new();
        let mut inline = Inline::default();
        let mut flattened = 0;
        let mut add = |block: Rows| {
            if spaced && !rows.is_empty() && !block.is_empty() {
                rows.push(Row::default());
            }
            rows.extend(block);
        };
        self.depth += 1;
        while let Some(event) = self.events.next() {
            let Some(event) = inline.take(event) else { continue };
            add(inline.finish(width));
            match event {
                Event::Start(_) if self.depth > DEEPEST => flattened += 1,
                Event::Start(tag) => add(self.block(tag, width)),
                Event::Rule => add(vec![[Span::styled("─".repeat(width), theme::RULE)].into()]),
                _ if flattened > 0 => flattened -= 1,
                _ => break,
            }
        }
        self.depth -= 1;
        add(inline.finish(width));
        rows
    }

    fn block(&mut self, tag: Tag, width: usize) -> Rows {
        match tag {
            Tag::Heading { level, .. } => {
                let style = if level <= HeadingLevel::H2 { theme::ACCENT.bold() } else { theme::STRONG };
                self.blocks(width, false).into_iter().map(|row| row.styled(style)).collect()
            }
            Tag::BlockQuote(_) => self.within(&Margin::repeating("│ ", theme::QUIET), width, true),
            Tag::CodeBlock(kind) => {
                let CodeBlock { language, code } = CodeBlock::read(&kind, &mut self.events);
                code::block(&language, &code, width)
            }
            Tag::List(first) => self.list(first, width),
            Tag::Table(alignments) => self.table(&alignments, width),
            _ => self.blocks(width, false),
        }
    }

    fn within(&mut self, margin: &Margin, width: usize, spaced: bool) -> Rows {
        margin.around(self.blocks(margin.inside(width), spaced))
    }

    fn list(&mut self, mut number: Option<u64>, width: usize) -> Rows {
        let mut rows = Rows::new();
        while let Some(Event::Start(Tag::Item)) = self.events.next() {
            let marker = number.map_or("• ".to_owned(), |number| format!("{number}. "));
            number = number.map(|number| number + 1);
            rows.extend(self.within(&Margin::hanging(marker, theme::QUIET), width, false));
        }
        rows
    }

    fn table(&mut self, alignments: &[Alignment], width: usize) -> Rows {
        let mut records = Vec::new();
        while let Some(Event::Start(_)) = self.events.next() {
            let mut cells = Vec::new();
            while let Some(Event::Start(_)) = self.events.next() {
                let spans = self.blocks(usize::MAX, false).into_iter().flat_map(|row| row.spans).collect();
                cells.push(Row { spans, code: None });
            }
            records.push(cells);
        }
        table::render(&records, alignments, width)
    }
}

impl<'a> Inline<'a> {
    /// Takes an event that is about text, and gives back one that is about blocks.
    fn take(&mut self, event: Event<'a>) -> Option<Event<'a>> {
        let style = self.styles.last().copied().unwrap_or_default();
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.spans.push(Span::styled(text, style))
            }
            Event::Code(code) => self.spans.push(Span::styled(code, style.patch(theme::ACCENT))),
            // Models mean the line breaks that they write.
            Event::SoftBreak | Event::HardBreak => self.spans.push("\n".into()),
            Event::TaskListMarker(done) => self.spans.push(if done { "[x] " } else { "[ ] " }.into()),
            Event::Start(Tag::Emphasis) => self.styles.push(style.italic()),
            Event::Start(Tag::Strong) => self.styles.push(style.bold()),
            Event::Start(Tag::Strikethrough) => self.styles.push(style.crossed_out()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.styles.push(style.underlined());
                self.links.push(OpenLink { url: dest_url.into_string(), start: self.spans.len() });
            }
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) => {
                self.styles.pop();
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                self.styles.pop();
                // The address is shown unless it is the link's text.
                if let Some(OpenLink { url, start }) = self.links.pop()
                    && self.spans.get(start).is_none_or(|text| text.content != url)
                {
                    self.spans.push(Span::styled(format!(" ({url})"), theme::QUIET));
                }
            }
            other => return Some(other),
        }
        None
    }

    fn finish(&mut self, width: usize) -> Rows {
        let spans = std::mem::take(&mut self.spans);
        let mut rows = wrap(&spans, width);
        // HTML ends with a line break, and no text at all still gives one line.
        rows.pop_if(|last| last.spans.is_empty());
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(text: &str, width: usize) -> String {
        let lines = render(text, width).into_iter().map(ratatui::text::Line::from);
        lines.map(|line| line.to_string().trim_end().to_owned() + "\n").collect()
    }

    #[test]
    fn blocks_are_laid_out() {
        let text = "# Plan\n\n1. one *two* three\n   - [x] deep\n2. see [it](u)\n\n> said\n\n```\nif a:\n\n\tb\n```\n\n|a|b|\n|-|-|\n|long cell text|2|";
        let expected = "Plan\n\n1. one two\n   three\n   • [x] deep\n2. see it (u)\n\n│ said\n\n  if a:\n\n      b\n\n\
                        a          │ b\n───────────┼──\nlong cell  │ 2\ntext       │\n";
        assert_eq!(drawn(text, 14), expected);
    }

    #[test]
    fn a_name_between_underscores_keeps_them() {
        assert_eq!(
            drawn("__name__ in __init__.py, __two words__", 80),
            "__name__ in __init__.py, two words\n"
        );
    }

    #[test]
    fn an_entity_cannot_smuggle_an_escape_in() {
        assert_eq!(drawn("&#27;[2J", 20), "␛[2J\n");
    }

    #[test]
    fn any_depth_of_nesting_keeps_its_text() {
        assert!(drawn(&(">".repeat(50_000) + " deep\n\nafter"), 80).ends_with("deep\n\nafter\n"));
    }

    #[test]
    fn a_fence_is_never_settled_in_its_middle() {
        assert_eq!(settled("one\n\ntwo\n\n```\na\n\nb\n\nc"), "one\n\n".len());
    }
}
