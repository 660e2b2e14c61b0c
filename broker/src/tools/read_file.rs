//! The `read_file` tool shows the model lines of text or an image.

use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::reader::Reader;
use super::{CallContext, ToolOutput};
use crate::files;
use crate::media::image;
use crate::record::FileUse;
use crate::text::grouped;

/// One call reads no more, however large the file.
const BYTE_LIMIT: u64 = 1 << 20;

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
        let size = grouped(file.metadata()?.len());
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
        let file = FileUse { path: context.workspace.show(real), lines: (first, last), changed: false };
        Ok(ToolOutput {
            footer,
            file: Some(file),
            ..ToolOutput::ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
        })
    }
}
