//! What a person says about a line, and how the agent gets it.

use std::fmt;

use snaga_shared::prose;

/// The agent is shown this much of the line.
const QUOTED_BYTES: usize = 400;

#[derive(Clone, PartialEq)]
pub struct CommentPlace {
    pub path: String,
    /// A comment without a line is about the whole file.
    pub line: Option<NumberedLine>,
}

#[derive(Clone, PartialEq)]
pub struct NumberedLine {
    pub number: usize,
    /// It starts with its sign, as in a diff.
    pub text: String,
}

#[derive(Clone, PartialEq)]
pub struct Comment {
    pub place: CommentPlace,
    pub text: String,
    pub is_sent: bool,
}

impl fmt::Display for CommentPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.line {
            Some(line) => write!(f, "{}:{}", self.path, line.number),
            None => f.write_str(&self.path),
        }
    }
}

impl fmt::Display for Comment {
    /// The path and the line are the agent's words. Written as code, nothing in them is taken for a reference.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "On {}", prose::as_code(&self.place.to_string().replace('\n', " ")))?;
        if let Some(NumberedLine { text, .. }) = &self.place.line {
            let what = match text.chars().next() {
                Some('-') => "the removed line",
                Some('+') => "the added line",
                _ => "the line",
            };
            let code = text.get(1..).unwrap_or_default().trim().replace('`', "'");
            match &code[..code.floor_char_boundary(QUOTED_BYTES)] {
                "" => write!(f, ", {what}, which is blank")?,
                code => write!(f, ", {what} `{code}`")?,
            }
        }
        write!(f, ":\n{}", self.text)
    }
}
