//! Runs a language's grammar over a snippet, and names an ink for each token.

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::code::{LineKey, Snippet};
use crate::tui::theme::Ink;

/// A longer line is left plain, since some grammars take quadratic time over it.
const LINE_BYTES: usize = 500;

/// So that the rest of the screen is ready with the line that was asked for.
const LINES_AHEAD: usize = 50;

/// The first that matches a token's innermost scope wins, and so on outwards.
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

/// The byte at which each run of a line ends, with its ink.
pub type Runs = Vec<(usize, Ink)>;
pub type Colours = Vec<(LineKey, Runs)>;

pub struct Parser {
    syntaxes: SyntaxSet,
    inks: Vec<(Scope, Ink)>,
    /// A snippet that streams or scrolls goes on from where the last job ended.
    last: Option<Progress>,
}

struct Progress {
    lines: usize,
    last_key: Option<LineKey>,
    state: ParseState,
    scopes: ScopeStack,
}

impl Parser {
    pub fn load() -> Self {
        let inks = INKS.iter().filter_map(|(scope, ink)| Some((Scope::new(scope).ok()?, *ink))).collect();
        Self { syntaxes: two_face::syntax::extra_newlines(), inks, last: None }
    }

    /// Always includes the line `wanted`, even if it has no colours.
    pub fn colours(&mut self, snippet: &Snippet, wanted: usize) -> Colours {
        let leads_there = |last: &Progress| {
            last.lines <= wanted && snippet.lines[..last.lines].last().map(|(key, _)| *key) == last.last_key
        };
        let mut progress =
            self.last.take().filter(leads_there).unwrap_or_else(|| self.begin(&snippet.language));
        let mut colours = Colours::new();
        for (key, line) in snippet.lines.iter().take(wanted + LINES_AHEAD).skip(progress.lines) {
            colours.push((*key, self.runs(line, &mut progress).unwrap_or_default()));
            progress.lines += 1;
            progress.last_key = Some(*key);
        }
        self.last = Some(progress);
        colours
    }

    fn begin(&self, language: &str) -> Progress {
        let token = match language {
            "shell" | "console" => "sh",
            "jsx" => "tsx",
            "jsonc" | "jsonl" => "json",
            "golang" => "go",
            other => other,
        };
        let syntax =
            self.syntaxes.find_syntax_by_token(token).unwrap_or(self.syntaxes.find_syntax_plain_text());
        Progress { lines: 0, last_key: None, state: ParseState::new(syntax), scopes: ScopeStack::new() }
    }

    fn runs(&self, line: &str, Progress { state, scopes, .. }: &mut Progress) -> Option<Runs> {
        if line.len() > LINE_BYTES {
            return None;
        }
        let mut runs = Runs::new();
        let mut end_run = |end: usize, ink: Ink| match runs.last_mut() {
            Some(last) if last.1 == ink || last.0 == end => last.0 = end,
            _ => runs.push((end, ink)),
        };
        for (at, change) in state.parse_line(&format!("{line}\n"), &self.syntaxes).ok()? {
            end_run(at, self.ink(scopes));
            scopes.apply(&change).ok()?;
        }
        end_run(line.len(), self.ink(scopes));
        Some(runs)
    }

    fn ink(&self, scopes: &ScopeStack) -> Ink {
        let of = |scope: &Scope| self.inks.iter().find(|(known, _)| known.is_prefix_of(*scope));
        scopes.as_slice().iter().rev().find_map(of).map_or(Ink::Text, |(_, ink)| *ink)
    }
}
