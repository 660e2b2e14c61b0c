//! The `write_file` tool gives a file all new text.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::rewrite::Rewrite;

/// Create a file, or replace all of its text.
#[derive(Deserialize, JsonSchema)]
pub struct WriteFile {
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
