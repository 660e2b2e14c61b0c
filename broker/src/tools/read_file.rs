use std::io::{BufRead, Read};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Action, Effect, Output, Tool, Workbench, blocking, parse};
use crate::files;
use crate::media::image;
use crate::record::FileUse;
use crate::text::grouped;

pub const TOOL: Tool = Tool {
    name: "read_file",
    description: "Read a text file, a range of its lines, or an image.",
    required: &[("path", "string", "")],
    optional: &[("offset", "integer", "first line, from 1"), ("limit", "integer", "number of lines")],
    parse: parse::<ReadFile>,
};

/// One call reads no more, however large the file.
const BYTE_LIMIT: u64 = 1 << 20;

#[derive(Deserialize)]
struct ReadFile {
    path: String,
    offset: Option<u64>,
    limit: Option<u64>,
}

impl Action for ReadFile {
    fn effect(&self, Workbench { workspace, .. }: &Workbench) -> Effect {
        Effect::Read(workspace.resolve(&self.path))
    }

    fn run(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        blocking(move || self.read(&bench).with_context(|| format!("Cannot read {}", self.path)))
    }
}

impl ReadFile {
    fn read(&self, bench: &Workbench) -> Result<Output> {
        let path = bench.workspace.resolve(&self.path);
        if image::is_named_like_one(&path) {
            ensure!(bench.settings.endpoint()?.takes_images(), "it is an image, which you cannot be shown");
            let image = image::load(&path, &bench.workspace.show(&path), bench.settings.image_tier)?;
            return Ok(Output { image: Some(image), ..Output::ok("The image follows.") });
        }
        let file = files::open_regular(&path)?;
        let size = grouped(file.metadata()?.len());
        let mut lines = files::as_utf8(file);
        let binary = format!("it is a binary file of {size} bytes. Inspect it with a shell command");
        ensure!(!lines.fill_buf()?.contains(&0), binary);

        let first = self.offset.unwrap_or(1).max(1);
        for line in 1..first {
            let goes_on = lines.skip_until(b'\n')? > 0 && !lines.fill_buf()?.is_empty();
            ensure!(goes_on, "it ends at line {line}, before offset {first}");
            ensure!(!bench.stop.is_cancelled(), "the user interrupted");
        }
        let mut wanted = lines.take(BYTE_LIMIT);
        let mut bytes = Vec::new();
        let mut count = 0;
        while self.limit.is_none_or(|limit| count < limit.max(1)) && wanted.read_until(b'\n', &mut bytes)? > 0
        {
            count += 1;
        }
        ensure!(!bytes.contains(&0), binary);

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
        let file = FileUse { path: bench.workspace.show(&path), lines: (first, last), changed: false };
        Ok(Output {
            footer,
            file: Some(file),
            ..Output::ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
        })
    }
}
