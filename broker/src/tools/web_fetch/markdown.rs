//! Writes a page as Markdown for a model to read. Text is not escaped, since that would only cost tokens.

use reqwest::Url;

use super::html::{Tag, Token, tokens};

/// Lists and quotations are indented this many times at most, so the text cannot grow without bound.
const DEEPEST: usize = 8;

/// Links are made absolute until they have taken this many bytes, and then left out.
const ROOM_FOR_LINKS: usize = 4 << 20;

const WITHOUT_CONTENT: [&str; 5] = ["nav", "noscript", "select", "svg", "template"];

const PARAGRAPHS: [&str; 14] = [
    "address", "article", "aside", "details", "dl", "figure", "footer", "form", "header", "hr", "main", "p",
    "section", "title",
];
const LINES: [&str; 7] = ["br", "caption", "dd", "div", "dt", "figcaption", "summary"];

/// Links are made absolute, against `address`.
pub fn from_html(html: &str, address: &Url) -> String {
    let mut writer = Writer { base: Some(address.clone()), ..Writer::default() };
    let mut tokens = tokens(html);
    while let Some(token) = tokens.next() {
        match token {
            Token::Text(text) => writer.add_text(&text),
            Token::Open(tag) if WITHOUT_CONTENT.contains(&tag.name.as_str()) => {
                drop(content_of(&tag, &mut tokens))
            }
            Token::Open(tag) if tag.name == "pre" => writer.add_code(&content_of(&tag, &mut tokens)),
            Token::Open(tag) => writer.open(&tag),
            Token::Close(name) => writer.close(&name),
        }
    }
    writer.text
}

/// Takes the tokens up to the end of the element that `opening` begins, and returns its plain text.
fn content_of<'a>(opening: &Tag, tokens: &mut impl Iterator<Item = Token<'a>>) -> String {
    let mut content = String::new();
    let mut depth = usize::from(!opening.closes_itself);
    while depth > 0
        && let Some(token) = tokens.next()
    {
        match token {
            Token::Text(text) => content += &text,
            Token::Open(tag) if tag.name == opening.name && !tag.closes_itself => depth += 1,
            Token::Close(name) if name == opening.name => depth -= 1,
            Token::Open(tag) if tag.name == "br" => content.push('\n'),
            Token::Close(name) if name == "div" && !content.ends_with('\n') => content.push('\n'),
            Token::Open(_) | Token::Close(_) => {}
        }
    }
    content
}

/// What stands between the text so far and the next word.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

enum Container {
    Quotation,
    Bullets,
    /// This is the number of the next item.
    Numbers(u64),
}

/// Gaps and marks are written only once a word follows, so an empty element leaves nothing.
#[derive(Default)]
struct Writer {
    text: String,
    base: Option<Url>,
    gap: Gap,
    containers: Vec<Container>,
    /// This begins the next line, as a heading's or an item's mark does.
    line_mark: String,
    /// These have been opened, and have no text yet.
    opening_marks: Vec<&'static str>,
    link: Option<Url>,
    link_bytes: usize,
    code_depth: usize,
    /// This is set within a row of a table.
    cells_in_row: Option<usize>,
    is_first_row: bool,
}

impl Writer {
    fn open(&mut self, tag: &Tag) {
        match tag.name.as_str() {
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.widen_gap(Gap::Paragraph);
                self.line_mark = format!("{} ", "#".repeat(tag.name[1..].parse().unwrap_or(1)));
            }
            "blockquote" => self.enter(Container::Quotation),
            "ul" => self.enter(Container::Bullets),
            "ol" => self.enter(Container::Numbers(
                tag.attribute("start").and_then(|it| it.parse().ok()).unwrap_or(1),
            )),
            "li" => self.begin_item(),
            "table" => {
                self.widen_gap(Gap::Paragraph);
                self.is_first_row = true;
            }
            "tr" => {
                self.end_row();
                self.widen_gap(Gap::Line);
                self.cells_in_row = Some(0);
            }
            "td" | "th" => self.begin_cell(),
            "base" => self.base = self.resolve(tag, "href").or(self.base.take()),
            "a" => {
                self.end_link();
                self.link = self.resolve(tag, "href");
                self.opening_marks.extend(self.link.is_some().then_some("["));
            }
            "img" => self.add_image(tag),
            name => {
                self.separate(name);
                self.opening_marks.extend(inline_mark(name).filter(|_| self.code_depth == 0));
                self.code_depth += usize::from(inline_mark(name) == Some("`"));
            }
        }
    }

    fn close(&mut self, name: &str) {
        match name {
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.line_mark.clear();
                self.widen_gap(Gap::Paragraph);
            }
            "blockquote" | "ul" | "ol" => {
                self.containers.pop();
                self.line_mark.clear();
                self.set_container_off();
            }
            "tr" => self.end_row(),
            "table" => {
                self.end_row();
                self.widen_gap(Gap::Paragraph);
            }
            "a" => self.end_link(),
            name => {
                self.separate(name);
                self.code_depth = self.code_depth.saturating_sub(usize::from(inline_mark(name) == Some("`")));
                if let Some(mark) = inline_mark(name).filter(|_| self.code_depth == 0) {
                    self.end_inline(mark, mark);
                }
            }
        }
    }

    fn separate(&mut self, element: &str) {
        if PARAGRAPHS.contains(&element) {
            self.widen_gap(if self.is_in_a_list() { Gap::Line } else { Gap::Paragraph });
        } else if LINES.contains(&element) {
            self.widen_gap(Gap::Line);
        }
    }

    /// A row of a table stays on one line.
    fn widen_gap(&mut self, gap: Gap) {
        self.gap = self.gap.max(if self.cells_in_row.is_some() { gap.min(Gap::Space) } else { gap });
    }

    fn is_in_a_list(&self) -> bool {
        matches!(self.containers.last(), Some(Container::Bullets | Container::Numbers(_)))
    }

    fn enter(&mut self, container: Container) {
        self.set_container_off();
        self.containers.push(container);
    }

    fn set_container_off(&mut self) {
        self.widen_gap(if self.is_in_a_list() { Gap::Line } else { Gap::Paragraph });
    }

    fn begin_item(&mut self) {
        self.widen_gap(Gap::Line);
        self.line_mark = match self.containers.last_mut() {
            Some(Container::Numbers(next)) => {
                format!("{}. ", std::mem::replace(next, next.saturating_add(1)))
            }
            _ => "- ".to_owned(),
        };
    }

    fn begin_cell(&mut self) {
        let Some(cells) = &mut self.cells_in_row else { return self.widen_gap(Gap::Space) };
        *cells += 1;
        self.widen_gap(Gap::Space);
        self.add_word("|");
        self.gap = Gap::Space;
    }

    fn end_row(&mut self) {
        let Some(cells @ 1..) = self.cells_in_row.take() else { return };
        self.text += " |";
        self.gap = Gap::Line;
        if std::mem::take(&mut self.is_first_row) {
            self.add_word(&format!("{}|", "|---".repeat(cells)));
            self.gap = Gap::Line;
        }
    }

    fn end_link(&mut self) {
        if let Some(target) = self.link.take() {
            self.end_inline("[", &format!("]({target})"));
        }
    }

    fn end_inline(&mut self, opening: &str, closing: &str) {
        if self.opening_marks.pop_if(|mark| *mark == opening).is_none() {
            self.text += closing;
        }
    }

    /// An embedded image, a script or a place on the same page would only fill the context.
    fn resolve(&mut self, tag: &Tag, attribute: &str) -> Option<Url> {
        let written = tag.attribute(attribute).filter(|written| !written.starts_with('#'))?;
        let base = self.base.as_ref().filter(|_| self.link_bytes < ROOM_FOR_LINKS)?;
        self.link_bytes += base.as_str().len();
        base.join(&written).ok().filter(|target| !matches!(target.scheme(), "data" | "javascript"))
    }

    fn add_image(&mut self, tag: &Tag) {
        let description = tag.attribute("alt").unwrap_or_default();
        let description = Vec::from_iter(description.split_whitespace()).join(" ");
        if let Some(source) = self.resolve(tag, "src").filter(|_| !description.is_empty()) {
            self.add_word(&format!("![{description}]({source})"));
        }
    }

    fn add_code(&mut self, code: &str) {
        let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        self.gap = Gap::Paragraph;
        for line in [&*fence].into_iter().chain(code.trim_matches(['\r', '\n']).lines()).chain([&*fence]) {
            self.add_word(line);
            self.gap = Gap::Line;
        }
        self.gap = Gap::Paragraph;
    }

    fn add_text(&mut self, text: &str) {
        for (place, word) in text.split(char::is_whitespace).enumerate() {
            if place > 0 {
                self.widen_gap(Gap::Space);
            }
            if !word.is_empty() {
                self.add_word(word);
            }
        }
    }

    fn add_word(&mut self, word: &str) {
        let gap = std::mem::take(&mut self.gap);
        if !self.text.is_empty() {
            self.text += match gap {
                Gap::None => "",
                Gap::Space => " ",
                Gap::Line => "\n",
                Gap::Paragraph => "\n\n",
            };
        }
        if gap >= Gap::Line || self.text.is_empty() {
            self.begin_line();
        }
        self.line_mark.clear();
        self.text.extend(self.opening_marks.drain(..).chain([word]));
    }

    /// An item's mark takes the place of its own list's indentation.
    fn begin_line(&mut self) {
        let is_item = self.is_in_a_list() && !self.line_mark.is_empty() && !self.line_mark.starts_with('#');
        let around = &self.containers[..self.containers.len() - usize::from(is_item)];
        for container in around.iter().take(DEEPEST) {
            self.text += match container {
                Container::Quotation => "> ",
                Container::Bullets => "  ",
                Container::Numbers(_) => "   ",
            };
        }
        self.text += &self.line_mark;
    }
}

fn inline_mark(element: &str) -> Option<&'static str> {
    match element {
        "b" | "strong" => Some("**"),
        "em" => Some("*"),
        "code" | "kbd" | "samp" | "tt" => Some("`"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    fn convert(html: &str) -> String {
        from_html(html, &"https://docs.example/guide/start".parse().unwrap())
    }

    #[test]
    fn a_page_keeps_its_content_and_loses_the_rest() {
        let cases = [
            (
                "<!DOCTYPE html><H2 id=x>Größe</H2>\r\n<p>One\n two<br>three<p>four",
                "## Größe\n\nOne two\nthree\n\nfour",
            ),
            (
                "<style>p {}</style><nav><nav>a</nav>b</nav><svg/><!-- <p> --><script>'</p>'</SCRIPT>kept",
                "kept",
            ),
            ("a &lt; b &amp;&amp; c < d&eacute;&#x41;&nbsp;&nosuch; AT&T", "a < b && c < déA &nosuch; AT&T"),
            ("<b> bold </b><em></em><code>a<b>b</b></code>", "**bold** `ab`"),
            ("<a title='a > b' href=\"../api?a&amp;b\"> API </a>.", "[API](https://docs.example/api?a&b) ."),
            ("<a href=#top>up</a> <a href=x></a><img src='data:,x' alt=gone>", "up"),
            (
                "<a href=/><img src=i.png alt=Logo></a>",
                "[![Logo](https://docs.example/guide/i.png)](https://docs.example/)",
            ),
            (
                "<ul><li><p>a<p>b<li>c<ol start=9><li>d<li>e</ol></ul>end",
                "- a\n  b\n- c\n  9. d\n  10. e\n\nend",
            ),
            ("<blockquote>a<br>b</blockquote>", "> a\n> b"),
            ("<pre><code>if a &lt; b:\n\n    <i>```</i>\n</code></pre>", "````\nif a < b:\n\n    ```\n````"),
            ("<table><tr><th>a<th>b<tr><td><p>1</p><td></table>", "| a | b |\n|---|---|\n| 1 | |"),
        ];
        for (html, expected) in cases {
            assert_eq!(convert(html), expected, "{html}");
        }
    }

    #[test]
    fn no_page_overflows_the_stack_or_grows_without_bound() {
        for piece in
            ["<div>", "<blockquote>a", "<ul><li>a", "<table><tr><td>", "<b>", "</a></ul>", "<a x='", "&", "<"]
        {
            let html = piece.repeat(20_000);
            assert!(convert(&html).len() <= 4 * html.len(), "{piece}");
        }
    }

    const HTML: &str = "<¦</¦>¦/>¦=¦'¦\"¦ ¦\n¦&¦&#¦&#x¦;¦amp¦0¦d800¦<!--¦-->¦é¦a¦`¦<a href=x>¦</a>¦<img alt=a src=¦<base href=¦\
        <ol start=18446744073709551615>¦<li>¦</ol>¦<blockquote>¦<table>¦<tr>¦<td>¦</tr>¦<pre>¦</pre>¦<code>¦<b>¦</b>¦\
        <h1>¦<script>¦</script¦<nav>";

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn any_page_keeps_its_start_and_stays_in_proportion(html in junk::text(HTML)) {
            let converted = convert(&format!("start {html}"));
            prop_assert!(converted.starts_with("start"));
            prop_assert!(converted.len() <= "start".len() + 32 * html.len());
        }

        #[test]
        fn escaped_text_keeps_its_words(text in junk::text(HTML)) {
            let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
            prop_assert_eq!(convert(&format!("<p>{escaped}</p>")), Vec::from_iter(text.split_whitespace()).join(" "));
        }
    }
}
