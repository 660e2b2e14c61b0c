//! Tokens a language's grammar over a snippet, and names an ink for each token.

use std::collections::HashMap;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::code::{LineKey, Snippet, SnippetLine};
use crate::tui::theme::Ink;

/// A longer line is left plain, since some grammars take quadratic time over it.
const LINE_BYTES: usize = 500;

/// These lines are coloured with the one that was asked for, so that the whole screen is ready at once.
const LINES_AHEAD: usize = 50;

/// A token gets the first of these that matches its innermost scope, or else the next scope outwards.
const INKS: [(&str, Ink); 21] = [
    ("comment", Ink::Quiet),
    ("string", Ink::Literal),
    ("constant", Ink::Constant),
    ("keyword.operator", Ink::Text),
    ("keyword", Ink::Keyword),
    ("storage", Ink::Keyword),
    ("variable.language", Ink::Keyword),
    ("entity.name.function", Ink::Function),
    ("entity.name.tag", Ink::Function),
    ("support.function", Ink::Function),
    ("support.macro", Ink::Function),
    ("variable.function", Ink::Function),
    ("entity", Ink::Type),
    ("support", Ink::Type),
    ("variable.annotation", Ink::Type),
    ("markup.heading", Ink::Accent),
    ("markup.inserted", Ink::Good),
    ("markup.deleted", Ink::Bad),
    ("markup.raw", Ink::Literal),
    ("meta.diff", Ink::Quiet),
    ("meta.interpolation", Ink::Text),
];

/// A stretch of a line in one ink, from the end of the token before it.
pub struct Token {
    pub end: usize,
    pub ink: Ink,
}

pub type Colours = HashMap<LineKey, Vec<Token>>;

pub struct SyntaxParser {
    syntaxes: SyntaxSet,
    inks: Vec<(Scope, Ink)>,
    /// A snippet that streams or scrolls goes on from where the last job ended.
    last: Option<Parsed>,
}

/// The state of a grammar after the first `lines` of a snippet.
struct Parsed {
    lines: usize,
    last_key: Option<LineKey>,
    state: ParseState,
    scopes: ScopeStack,
}

impl SyntaxParser {
    pub fn load() -> Self {
        let inks = INKS.iter().filter_map(|(scope, ink)| Some((Scope::new(scope).ok()?, *ink))).collect();
        Self { syntaxes: two_face::syntax::extra_newlines(), inks, last: None }
    }

    /// Colours the lines around `wanted`. The result has that line even if it has no colours.
    pub fn colours(&mut self, snippet: &Snippet, wanted: usize) -> Colours {
        let leads_there = |last: &Parsed| {
            last.lines <= wanted && snippet.lines[..last.lines].last().map(|line| line.key) == last.last_key
        };
        let mut parsed =
            self.last.take().filter(leads_there).unwrap_or_else(|| self.begin(&snippet.language));
        let mut colours = Colours::new();
        for SnippetLine { key, text } in snippet.lines.iter().take(wanted + LINES_AHEAD).skip(parsed.lines) {
            colours.insert(*key, self.tokens(text, &mut parsed).unwrap_or_default());
            parsed.lines += 1;
            parsed.last_key = Some(*key);
        }
        self.last = Some(parsed);
        colours
    }

    fn begin(&self, language: &str) -> Parsed {
        let token = match language {
            "shell" | "console" => "sh",
            "jsx" => "tsx",
            "jsonc" | "jsonl" => "json",
            "golang" => "go",
            other => other,
        };
        let syntax =
            self.syntaxes.find_syntax_by_token(token).unwrap_or(self.syntaxes.find_syntax_plain_text());
        Parsed { lines: 0, last_key: None, state: ParseState::new(syntax), scopes: ScopeStack::new() }
    }

    fn tokens(&self, line: &str, Parsed { state, scopes, .. }: &mut Parsed) -> Option<Vec<Token>> {
        if line.len() > LINE_BYTES {
            return None;
        }
        let mut tokens = Vec::<Token>::new();
        let mut end_token = |end: usize, ink: Ink| match tokens.last_mut() {
            Some(last) if last.ink == ink || last.end == end => last.end = end,
            _ => tokens.push(Token { end, ink }),
        };
        for (at, change) in state.parse_line(&format!("{line}\n"), &self.syntaxes).ok()? {
            end_token(at, self.ink(scopes));
            scopes.apply(&change).ok()?;
        }
        end_token(line.len(), self.ink(scopes));
        Some(tokens)
    }

    fn ink(&self, scopes: &ScopeStack) -> Ink {
        let of = |scope: &Scope| self.inks.iter().find(|(known, _)| known.is_prefix_of(*scope));
        scopes.as_slice().iter().rev().find_map(of).map_or(Ink::Text, |(_, ink)| *ink)
    }
}
