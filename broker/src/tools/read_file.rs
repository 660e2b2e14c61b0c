//! The `read_file` tool shows the model lines of text or an image.

use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::reader::Reader;
use super::seen::{FILE_LIMIT, TextFile};
use super::{CallContext, ToolOutput};
use crate::context::clip;
use crate::files;
use crate::media::image;
use crate::record::{FileUse, Parts};
use crate::text::grouped;

/// One call reads no more, however large the file.
const BYTE_LIMIT: u64 = 1 << 20;

const NOT_UTF8: &str = "the file is not UTF-8, so write_file cannot replace it; a � stands for other bytes";

/// Read a text file, a range of its lines, or an image.
#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    path: String,
    /// first line, from 1
    offset: Option<u64>,
    /// number of lines
    limit: Option<u64>,
}

impl Reader for ReadFile {
    fn path(&self) -> &str {
        &self.path
    }

    fn read(&self, real: &Path, context: &CallContext) -> Result<ToolOutput> {
        let output = if image::is_named_like_one(real) {
            read_image(real, context)
        } else {
            self.read_text(real, context)
        };
        output.with_context(|| format!("Cannot read {}", self.path))
    }
}

fn read_image(real: &Path, context: &CallContext) -> Result<ToolOutput> {
    ensure!(context.settings.endpoint()?.takes_images(), "it is an image, which you cannot be shown");
    let bytes = files::read_whole(files::real::open(real)?, image::FILE_LIMIT)?;
    let image = image::prepare(bytes, &context.workspace.show(real), context.settings.image_tier)?;
    Ok(ToolOutput { image: Some(image), ..ToolOutput::ok("The image follows.") })
}

impl ReadFile {
    fn read_text(&self, real: &Path, context: &CallContext) -> Result<ToolOutput> {
        let file = files::real::open(real)?;
        let size = file.metadata()?.len();
        if size > FILE_LIMIT {
            // No tool can rewrite it, so what is seen of it does not matter.
            let lines = self.read_lines(file, size, context)?;
            let is_utf8 = !lines.text.contains(char::REPLACEMENT_CHARACTER);
            return Ok(lines.into_output(context.workspace.show(real), is_utf8));
        }
        let file = TextFile::read_from(file, real, FILE_LIMIT, &context.workspace)?;
        let lines = self.read_lines(&file.bytes[..], size, context)?;
        let seen = vec![file.sighting(lines.parts_shown(&file.text, context.result_limit))];
        Ok(ToolOutput { seen, ..lines.into_output(file.name, str::from_utf8(&file.bytes).is_ok()) })
    }

    fn read_lines(&self, file: impl Read, size: u64, context: &CallContext) -> Result<Lines> {
        let size = grouped(size);
        let mut lines = files::as_utf8(file);
        let not_text = format!("it is a binary file of {size} bytes. Inspect it with a shell command");
        ensure!(!lines.fill_buf()?.contains(&0), not_text);

        let first = self.offset.unwrap_or(1).max(1);
        for line in 1..first {
            let goes_on = lines.skip_until(b'\n')? > 0 && !lines.fill_buf()?.is_empty();
            ensure!(goes_on, "it ends at line {line}, before offset {first}");
            ensure!(!context.stop.is_cancelled(), "the user interrupted");
        }
        let mut wanted = lines.take(BYTE_LIMIT);
        let mut bytes = Vec::new();
        let mut count = 0;
        while self.limit.is_none_or(|limit| count < limit.max(1)) && wanted.read_until(b'\n', &mut bytes)? > 0
        {
            count += 1;
        }
        ensure!(!bytes.contains(&0), not_text);

        let last = first + count.max(1) - 1;
        let footer = match wanted.into_inner().fill_buf()? {
            [] if bytes.is_empty() => Some("the file is empty".to_owned()),
            [] => (first > 1).then(|| format!("lines {first} to {last}, the end of the file")),
            _ if bytes.ends_with(b"\n") => {
                Some(format!("lines {first} to {last}; go on with offset={}", last + 1))
            }
            _ => Some(format!(
                "the file has {size} bytes, and one call reads {}, which ends within line {last}; use offset, grep or a shell command",
                grouped(BYTE_LIMIT)
            )),
        };
        Ok(Lines { text: String::from_utf8_lossy(&bytes).replace("\r\n", "\n"), first, last, footer })
    }
}

/// The lines that one call has read.
struct Lines {
    text: String,
    first: u64,
    last: u64,
    footer: Option<String>,
}

impl Lines {
    /// Returns the parts of the file's `whole` text that the model gets in a result of `limit` bytes.
    fn parts_shown(&self, whole: &str, limit: usize) -> Parts {
        let start: usize = whole.split_inclusive('\n').take(self.first as usize - 1).map(str::len).sum();
        let end = start + self.text.len();
        if self.text.len() <= limit {
            return Parts::one(start..end);
        }
        let (head, tail) = clip::ends_kept(&self.text, &self.text, limit);
        Parts::from_iter([start..start + head.len(), end - tail.len()..end])
    }

    fn into_output(self, path: String, is_utf8: bool) -> ToolOutput {
        let notes: Vec<_> =
            self.footer.as_deref().into_iter().chain((!is_utf8).then_some(NOT_UTF8)).collect();
        let footer = (!notes.is_empty()).then(|| notes.join("; "));
        let file = FileUse { path, lines: (self.first, self.last), changed: false };
        ToolOutput { footer, file: Some(file), ..ToolOutput::ok(self.text) }
    }
}
