//! What goes with a message for a file or a folder that it refers to, in at most `room` bytes.

use std::io::{BufRead, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::files;
use crate::media::NewAttachment;
use crate::search::outline;
use crate::text::{self, grouped};
use crate::tools::Workspace;

/// Of a larger file, the outline covers only this much.
const READ_LIMIT: u64 = 4 << 20;
const FOLDER_ENTRIES: usize = 500;

pub fn folder(workspace: &Workspace, name: &str, room: usize) -> Result<NewAttachment> {
    let files = workspace.files(name)?.take(FOLDER_ENTRIES + 1);
    let all: String = files.map(|path| workspace.show(&path) + "\n").collect();
    let shown = whole_lines(&all, room);
    let is_clipped = shown.len() < all.len() || all.lines().count() > FOLDER_ENTRIES;
    let label = format!(
        "{name}/, {}{}",
        text::counted(shown.lines().count(), "file"),
        if is_clipped { ", clipped" } else { "" }
    );
    let rest = if is_clipped { "[There are more: use find_files]\n" } else { "" };
    Ok(NewAttachment::text(label, format!("<folder path=\"{name}\">\n{shown}{rest}</folder>")))
}

pub fn file(
    path: &Path,
    name: &str,
    lines: Option<RangeInclusive<usize>>,
    room: usize,
) -> Result<NewAttachment> {
    let file = files::real::open(path)?;
    let size = grouped(file.metadata()?.len());
    let mut reader = files::as_utf8(file);
    let (first, last) = lines.clone().map_or((1, usize::MAX), RangeInclusive::into_inner);
    ensure!((1..=last).contains(&first), "lines count from 1, the lower number first");
    for line in 1..first {
        ensure!(reader.skip_until(b'\n')? > 0 && !reader.fill_buf()?.is_empty(), "it ends at line {line}");
    }
    let mut bytes = Vec::new();
    reader.take(READ_LIMIT).read_to_end(&mut bytes).context("it cannot be read")?;
    ensure!(!bytes.contains(&0), "it is a binary file");
    let all: String = String::from_utf8_lossy(&bytes)
        .lines()
        .take(last - first + 1)
        .flat_map(|line| [line, "\n"])
        .collect();

    let range =
        lines.map(|_| format!(":{first}-{}", first + all.lines().count().max(1) - 1)).unwrap_or_default();
    let definitions = if all.len() > room && range.is_empty() { outline(&all) } else { String::new() };
    let (how, shown) = match definitions.lines().count() {
        _ if all.len() <= room => ("", all.as_str()),
        2.. => (", outlined", whole_lines(&definitions, room)),
        _ => (", clipped", whole_lines(&all, room)),
    };
    let rest = if how.is_empty() {
        String::new()
    } else {
        format!("[{size} bytes{how}: use read_file for the rest]\n")
    };
    Ok(NewAttachment::text(
        format!("{name}{range}{how}"),
        format!("<file path=\"{name}{range}\">\n{shown}{rest}</file>"),
    ))
}

fn whole_lines(text: &str, bytes: usize) -> &str {
    let head = text::head(text, bytes);
    head.rfind('\n').map_or(head, |end| &head[..=end])
}
