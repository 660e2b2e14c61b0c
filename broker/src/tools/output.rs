//! What a tool produced, and how it becomes a result that fits the model's context.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::Result;
use snaga_shared::ToolStatus;
use tokio_util::sync::CancellationToken;

use super::CallContext;
use crate::context::clip;
use crate::media::NewAttachment;
use crate::record::{Digest, FileUse, Record, ToolResult};

pub struct Output {
    pub status: ToolStatus,
    pub body: Body,
    /// A last line that is never clipped, such as an exit status.
    pub footer: Option<String>,
    pub diff: Option<String>,
    pub file: Option<FileUse>,
    pub image: Option<NewAttachment>,
    /// Committed with the result.
    pub records: Vec<Record>,
    /// See [`ToolResult::recalled`].
    pub recalled: bool,
    /// The command was cut off at an unknown point, as by a reboot.
    pub lost_its_holder: bool,
}

pub enum Body {
    Text(String),
    /// Too large, perhaps, to hold in memory.
    Spooled(PathBuf),
}

impl Output {
    pub fn new(status: ToolStatus, text: impl Into<String>) -> Self {
        Self {
            status,
            body: Body::Text(text.into()),
            footer: None,
            diff: None,
            file: None,
            image: None,
            records: Vec::new(),
            recalled: false,
            lost_its_holder: false,
        }
    }

    pub fn ok(text: impl Into<String>) -> Self {
        Self::new(ToolStatus::Ok, text)
    }

    pub fn unknown() -> Self {
        let footer = "the outcome is unknown: snaga was stopped around this call. Check its effect before you repeat it";
        Self { footer: Some(footer.into()), ..Self::new(ToolStatus::Error, "") }
    }

    /// The matches of a search that stopped once it had more than `limit`.
    pub fn listing(mut matches: Vec<String>, limit: usize, stop: &CancellationToken) -> Self {
        let footer = match matches.len() {
            _ if stop.is_cancelled() => Some("interrupted by the user".to_owned()),
            0 => Some("no matches".to_owned()),
            found => (found > limit).then(|| format!("only the first {limit} matches; narrow the search")),
        };
        matches.truncate(limit);
        Self { footer, ..Self::ok(matches.join("\n")) }
    }

    /// Clips a long body at head and tail, and keeps the whole of it in the store.
    pub async fn into_result(self, context: &CallContext) -> Result<ToolResult> {
        let (mut text, whole) = fit(self.body, context).await?;
        match self.footer {
            Some(footer) if text.is_empty() || text.ends_with('\n') => text += &format!("[{footer}]"),
            Some(footer) => text += &format!("\n[{footer}]"),
            None if text.trim().is_empty() => text += "[no output]",
            None => {}
        }
        let image = self.image.and_then(|image| image.attachment.media().cloned().zip(image.body));
        let (image, bytes) = image.unzip();
        if let Some(bytes) = bytes {
            context.services.store.keep(context.session, bytes).await?;
        }
        Ok(ToolResult {
            call: context.call,
            status: self.status,
            text,
            whole,
            diff: self.diff,
            file: self.file,
            recalled: self.recalled,
            image,
        })
    }
}

async fn fit(body: Body, context: &CallContext) -> Result<(String, Option<Digest>)> {
    let limit = context.result_limit;
    match body {
        Body::Text(text) if text.len() <= limit => Ok((text, None)),
        Body::Text(text) => {
            let clipped = clip::ends(&text, &text, text.len() as u64, limit, context.call);
            Ok((clipped, Some(context.services.store.keep(context.session, text.into()).await?)))
        }
        Body::Spooled(path) => {
            let mut file = File::open(&path)?;
            let size = file.metadata()?.len();
            if size <= limit as u64 {
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes)?;
                return Ok((String::from_utf8_lossy(&bytes).into_owned(), None));
            }
            let read = |offset| {
                let mut bytes = vec![0; limit];
                file.read_exact_at(&mut bytes, offset).map(|()| String::from_utf8_lossy(&bytes).into_owned())
            };
            let clipped = clip::ends(&read(0)?, &read(size - limit as u64)?, size, limit, context.call);
            Ok((clipped, Some(context.services.store.keep_file(context.session, path).await?)))
        }
    }
}
