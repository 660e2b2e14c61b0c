//! Markdown as screen lines.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme;
use super::wrap::{Lines, Margin, wrap};

/// Deeper lists and quotes get no more indentation, which also bounds the recursion.
const DEEPEST: usize = 12;

fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

pub fn render(text: &str, width: usize) -> Lines {
    Renderer { events: parser(text), depth: 0 }.blocks(width, true)
}

/// How much of a text that is still streaming can no longer change how it is drawn.
pub fn settled(text: &str) -> usize {
    let (mut depth, mut starts) = (0, [0, 0]);
    for (event, range) in parser(text).into_offset_iter() {
        match event {
            Event::Start(_) if depth == 0 => (depth, starts) = (1, [starts[1], range.start]),
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    // The last block is unfinished, and may yet turn out to continue the one before it.
    text[..starts[0]].rfind('\n').map_or(0, |end| end + 1)
}

struct Renderer<'a> {
    events: Parser<'a>,
    depth: usize,
}

/// Text that is being gathered into a paragraph.
#[derive(Default)]
struct Inline<'a> {
    spans: Vec<Span<'a>>,
    styles: Vec<Style>,
    /// The address of each open link, and where its text starts.
    links: Vec<(String, usize)>,
}

impl<'a> Renderer<'a> {
    /// Up to the end of the enclosing block. `spaced` puts a blank line between blocks.
    fn blocks(&mut self, width: usize, spaced: bool) -> Lines {
        let (mut lines, mut inline, mut flattened) = (Lines::new(), Inline::default(), 0);
        let mut add = |block: Lines| {
            lines.extend((spaced && !lines.is_empty() && !block.is_empty()).then(Line::default));
            lines.extend(block);
        };
        self.depth += 1;
        while let Some(event) = self.events.next() {
            let Some(event) = inline.take(event) else { continue };
            add(inline.finish(width));
            match event {
                Event::Start(_) if self.depth > DEEPEST => flattened += 1,
                Event::Start(tag) => add(self.block(tag, width)),
                Event::Rule => add(vec![Line::styled("─".repeat(width), theme::QUIET)]),
                _ if flattened > 0 => flattened -= 1,
                _ => break,
            }
        }
        self.depth -= 1;
        add(inline.finish(width));
        lines
    }

    fn block(&mut self, tag: Tag, width: usize) -> Lines {
        let styled =
            |lines: Lines, style: Style| lines.into_iter().map(|line| restyle(line, style)).collect();
        match tag {
            Tag::Heading { .. } => styled(self.blocks(width, false), theme::STRONG),
            Tag::BlockQuote(_) => self.within(&Margin::repeating("│ ", theme::QUIET), width, true),
            Tag::CodeBlock(_) => {
                styled(self.within(&Margin::hanging("  ", theme::PLAIN), width, false), theme::ACCENT)
            }
            Tag::List(first) => self.list(first, width),
            Tag::Table(_) => self.table(width),
            _ => self.blocks(width, false),
        }
    }

    fn within(&mut self, margin: &Margin, width: usize, spaced: bool) -> Lines {
        margin.around(self.blocks(margin.inside(width), spaced))
    }

    fn list(&mut self, mut number: Option<u64>, width: usize) -> Lines {
        let mut lines = Lines::new();
        while let Some(Event::Start(Tag::Item)) = self.events.next() {
            let marker = number.map_or("• ".to_owned(), |number| format!("{number}. "));
            number = number.map(|number| number + 1);
            lines.extend(self.within(&Margin::hanging(marker, theme::QUIET), width, false));
        }
        lines
    }

    fn table(&mut self, width: usize) -> Lines {
        const GAP: usize = 2;
        let mut rows: Vec<Vec<Vec<Span>>> = Vec::new();
        while let Some(Event::Start(_)) = self.events.next() {
            let mut row = Vec::new();
            while let Some(Event::Start(_)) = self.events.next() {
                row.push(self.blocks(usize::MAX, false).into_iter().flat_map(|line| line.spans).collect());
            }
            rows.push(row);
        }
        let natural = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.iter().map(Span::width).sum()).max()
        };
        let widths = share((0..).map_while(natural).collect(), width, GAP);

        let mut lines = Lines::new();
        for (index, row) in rows.iter().enumerate() {
            let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| wrap(cell, width)).collect();
            for at in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let padded = cells.iter().zip(&widths).flat_map(|(cell, width)| {
                    let line = cell.get(at).cloned().unwrap_or_default();
                    let padding = Span::raw(" ".repeat((width + GAP).saturating_sub(line.width())));
                    line.spans.into_iter().chain([padding])
                });
                lines.push(restyle(padded.collect(), if index == 0 { theme::STRONG } else { theme::PLAIN }));
            }
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
                lines.push(Span::styled(rules.join(&" ".repeat(GAP)), theme::QUIET).into());
            }
        }
        lines
    }
}

/// Narrows the widest columns until the table fits.
fn share(natural: Vec<usize>, width: usize, gap: usize) -> Vec<usize> {
    let total = |cap: usize| natural.iter().map(|&column| column.min(cap) + gap).sum::<usize>();
    let cap = (2..=width).rev().find(|&cap| total(cap) <= width + gap).unwrap_or(2);
    natural.iter().map(|&column| column.clamp(1, cap)).collect()
}

/// On the spans, so that a margin added later keeps its own style.
fn restyle(line: Line<'static>, style: Style) -> Line<'static> {
    line.spans.into_iter().map(|span| Span::styled(span.content, style.patch(span.style))).collect()
}

impl<'a> Inline<'a> {
    /// Gives back an event that is about blocks.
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
                self.links.push((dest_url.into_string(), self.spans.len()));
            }
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) => drop(self.styles.pop()),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                self.styles.pop();
                let hidden = self
                    .links
                    .pop()
                    .filter(|(url, at)| self.spans.get(*at).is_none_or(|text| text.content != *url));
                self.spans.extend(hidden.map(|(url, _)| Span::styled(format!(" ({url})"), theme::QUIET)));
            }
            other => return Some(other),
        }
        None
    }

    fn finish(&mut self, width: usize) -> Lines {
        let spans = std::mem::take(&mut self.spans);
        let mut lines = wrap(&spans, width);
        // Code ends with a line break, and no text at all still gives one line.
        lines.pop_if(|last| last.spans.is_empty());
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(text: &str, width: usize) -> String {
        render(text, width).iter().map(|line| line.to_string().trim_end().to_owned() + "\n").collect()
    }

    #[test]
    fn blocks_are_laid_out() {
        let text = "# Plan\n\n1. one *two* three\n   - [x] deep\n2. see [it](u)\n\n> said\n\n```\nif a:\n\n\tb\n```\n\n|a|b|\n|-|-|\n|long cell text|2|";
        let expected = "Plan\n\n1. one two\n   three\n   • [x] deep\n2. see it (u)\n\n│ said\n\n  if a:\n\n      b\n\n\
                        a            b\n───────────  ─\nlong cell    2\ntext\n";
        assert_eq!(drawn(text, 14), expected);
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
