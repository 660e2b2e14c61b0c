use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::reader::{self, Reader};
use super::{CallContext, Output, Tool, ToolName};
use crate::files;

pub const TOOL: Tool = Tool {
    name: ToolName::FindFiles,
    description: "List files by name, leaving out ignored ones.",
    required: &[("pattern", "string", "glob, such as *.rs or src/**")],
    optional: &[("path", "string", "")],
    parse: reader::parse::<FindFiles>,
};

const FILE_LIMIT: usize = 2000;

#[derive(Deserialize)]
struct FindFiles {
    pattern: String,
    path: Option<String>,
}

impl Reader for FindFiles {
    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }

    fn read(&self, real: &Path, CallContext { workspace, stop, .. }: &CallContext) -> Result<Output> {
        let found = workspace.files_below(real, Some(&self.pattern), stop)?;
        // A folder that became a link during the walk would give away names from elsewhere.
        let present = found.filter(|path| files::real::require_present(path).is_ok());
        let names = present.take(FILE_LIMIT + 1).map(|path| workspace.show(&path)).collect();
        Ok(Output::listing(names, FILE_LIMIT, stop))
    }
}
