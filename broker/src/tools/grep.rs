//! The `grep` tool searches files for a regex.

use std::path::Path;

use anyhow::{Context, Result};
use grep_matcher::Matcher;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use schemars::JsonSchema;
use serde::Deserialize;

use super::reader::Reader;
use super::{CallContext, ToolOutput};
use crate::{files, text};

const MATCH_LIMIT: usize = 1000;
const EXCERPT_BYTES: usize = 300;

/// A file with a longer line is passed over.
const LONGEST_LINE: usize = 16 << 20;

/// Search the text of files that are not ignored.
#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    /// regex; (?i) ignores case
    pattern: String,
    path: Option<String>,
    /// such as *.rs
    glob: Option<String>,
}

impl Reader for Grep {
    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }

    fn read(&self, real: &Path, context: &CallContext) -> Result<ToolOutput> {
        let CallContext { workspace, stop, .. } = context;
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&self.pattern);
        let matcher = matcher.context("The pattern is not a valid regex; escape what is meant literally")?;
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LONGEST_LINE))
            .build();
        let mut matches = Vec::new();
        for path in workspace.files_below(real, self.glob.as_deref(), stop)? {
            let collect = sinks::Lossy(|number, line| {
                let at = matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
                matches.push(format!("{}:{number}:{}", workspace.show(&path), excerpt(line.trim_end(), at)));
                Ok(matches.len() <= MATCH_LIMIT)
            });
            // An unreadable file does not spoil the search of the others.
            let _ = files::real::open(&path).and_then(|file| searcher.search_file(&matcher, &file, collect));
            if matches.len() > MATCH_LIMIT {
                break;
            }
        }
        Ok(ToolOutput::listing(matches, MATCH_LIMIT, stop))
    }
}

/// Returns the part of a long line that holds the match at `at`.
fn excerpt(line: &str, at: usize) -> String {
    let from = if at < EXCERPT_BYTES * 2 / 3 { 0 } else { line.floor_char_boundary(at - EXCERPT_BYTES / 3) };
    let shown = text::head(&line[from..], EXCERPT_BYTES);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{shown}{}", mark(from > 0), mark(from + shown.len() < line.len()))
}
