//! The `find_files` tool lists files by a glob.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::reader::Reader;
use super::{CallContext, ToolOutput};
use crate::files;

const FILE_LIMIT: usize = 2000;

/// List files by name, leaving out ignored ones.
#[derive(Deserialize, JsonSchema)]
pub struct FindFiles {
    /// glob, such as *.rs or src/**
    pattern: String,
    path: Option<String>,
}

impl Reader for FindFiles {
    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }

    fn read(&self, real: &Path, context: &CallContext) -> Result<ToolOutput> {
        let CallContext { workspace, stop, .. } = context;
        let found = workspace.files_below(real, Some(&self.pattern), stop)?;
        // A folder that became a link during the walk would give away names from elsewhere.
        let present = found.filter(|path| files::real::require_present(path).is_ok());
        let names = present.take(FILE_LIMIT + 1).map(|path| workspace.show(&path)).collect();
        Ok(ToolOutput::listing(names, FILE_LIMIT, stop))
    }
}
