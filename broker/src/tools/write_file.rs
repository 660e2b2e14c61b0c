use anyhow::{Result, ensure};
use serde::Deserialize;

use super::change::{self, Rewrite};
use super::{Tool, ToolName};

pub const TOOL: Tool = Tool {
    name: ToolName::WriteFile,
    description: "Create a file, or replace all of its text.",
    required: &[("path", "string", ""), ("content", "string", "")],
    optional: &[],
    parse: change::parse::<WriteFile>,
};

#[derive(Deserialize)]
struct WriteFile {
    path: String,
    content: String,
}

impl Rewrite for WriteFile {
    const VERB: &str = "write";

    fn path(&self) -> &str {
        &self.path
    }

    fn check(&self) -> Result<()> {
        ensure!(
            !self.path.ends_with('/'),
            "that names a folder. Folders are created with the first file in them"
        );
        Ok(())
    }

    fn rewrite(&self, _: Option<&[u8]>) -> Result<Vec<u8>> {
        Ok(self.content.clone().into())
    }
}
