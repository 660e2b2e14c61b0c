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
use crate::record::{ChangedFile, Digest, FileUse, Job, JobRecord, Record, Sighting, ToolResult};

pub struct ToolOutput {
    pub status: ToolStatus,
    pub body: OutputBody,
    /// This last line, such as an exit status, is never clipped.
    pub footer: Option<String>,
    pub diff: Option<String>,
    pub file: Option<FileUse>,
    pub other_files: Vec<FileUse>,
    pub changes: Vec<ChangedFile>,
    pub seen: Vec<Sighting>,
    pub image: Option<NewAttachment>,
    /// These are committed with the result.
    pub records: Vec<Record>,
    /// See [`ToolResult::recalled`].
    pub recalled: bool,
    /// A reboot has cut the command off at an unknown point.
    pub is_lost_to_a_reboot: bool,
}

pub enum OutputBody {
    Text(String),
    /// The text is in this file, and may be too large to hold in memory.
    Spooled(PathBuf),
}

impl ToolOutput {
    pub fn new(status: ToolStatus, text: impl Into<String>) -> Self {
        Self {
            status,
            body: OutputBody::Text(text.into()),
            footer: None,
            diff: None,
            file: None,
            other_files: Vec::new(),
            changes: Vec::new(),
            seen: Vec::new(),
            image: None,
            records: Vec::new(),
            recalled: false,
            is_lost_to_a_reboot: false,
        }
    }

    pub fn ok(text: impl Into<String>) -> Self {
        Self::new(ToolStatus::Ok, text)
    }

    pub fn unknown() -> Self {
        let footer = "the outcome is unknown: snaga was stopped around this call. Check its effect before you repeat it";
        Self { footer: Some(footer.into()), ..Self::new(ToolStatus::Error, "") }
    }

    /// Lists the matches of a search that stopped once it had more than `limit`.
    pub fn listing(mut matches: Vec<String>, limit: usize, stop: &CancellationToken) -> Self {
        let footer = match matches.len() {
            _ if stop.is_cancelled() => Some("interrupted by the user".to_owned()),
            0 => Some("no matches".to_owned()),
            found => (found > limit).then(|| format!("only the first {limit} matches; narrow the search")),
        };
        matches.truncate(limit);
        Self { footer, ..Self::ok(matches.join("\n")) }
    }

    pub fn job_left(&self) -> Option<&Job> {
        self.records.iter().find_map(|record| match record {
            Record::Job(JobRecord::Left(job)) => Some(job),
            _ => None,
        })
    }

    /// Clips a long body at head and tail, and keeps the whole of it in the store.
    pub async fn into_result(self, context: &CallContext) -> Result<ToolResult> {
        let FittedBody { mut text, whole } = fit(self.body, context).await?;
        match self.footer {
            Some(footer) if text.is_empty() || text.ends_with('\n') => text += &format!("[{footer}]"),
            Some(footer) => text += &format!("\n[{footer}]"),
            None if text.trim().is_empty() => text += "[no output]",
            None => {}
        }
        let mut image = None;
        if let Some(NewAttachment { attachment, body: Some(bytes) }) = self.image {
            context.services.store.keep(context.session, bytes).await?;
            image = attachment.media().cloned();
        }
        Ok(ToolResult {
            call: context.call,
            status: self.status,
            text,
            whole,
            diff: self.diff,
            file: self.file,
            other_files: self.other_files,
            changes: self.changes,
            seen: self.seen,
            recalled: self.recalled,
            image,
        })
    }
}

struct FittedBody {
    text: String,
    /// The store keeps the whole text under this digest if `text` is clipped.
    whole: Option<Digest>,
}

async fn fit(body: OutputBody, context: &CallContext) -> Result<FittedBody> {
    let limit = context.result_limit;
    match body {
        OutputBody::Text(text) if text.len() <= limit => Ok(FittedBody { text, whole: None }),
        OutputBody::Text(text) => {
            let clipped = clip::ends(&text, &text, text.len() as u64, limit, context.call);
            let whole = context.services.store.keep(context.session, text.into()).await?;
            Ok(FittedBody { text: clipped, whole: Some(whole) })
        }
        OutputBody::Spooled(path) => {
            let mut file = File::open(&path)?;
            let size = file.metadata()?.len();
            if size <= limit as u64 {
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes)?;
                return Ok(FittedBody { text: String::from_utf8_lossy(&bytes).into_owned(), whole: None });
            }
            let read = |offset| {
                let mut bytes = vec![0; limit];
                file.read_exact_at(&mut bytes, offset).map(|()| String::from_utf8_lossy(&bytes).into_owned())
            };
            let clipped = clip::ends(&read(0)?, &read(size - limit as u64)?, size, limit, context.call);
            let whole = context.services.store.keep_file(context.session, path).await?;
            Ok(FittedBody { text: clipped, whole: Some(whole) })
        }
    }
}
