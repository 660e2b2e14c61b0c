//! The servers in `~/.claude.json`. Claude Code keeps much else there, so the file can have megabytes, and is
//! parsed again only when it has changed.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::files;

const FILE_LIMIT: u64 = 64 << 20;

static LAST_READ: Mutex<Option<(Version, Outcome)>> = Mutex::new(None);

type Outcome = Result<Arc<ClaudeFile>, String>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaudeFile {
    pub mcp_servers: Map<String, Value>,
    pub projects: BTreeMap<PathBuf, ClaudeProject>,
}

/// What the user has set up for one folder alone.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaudeProject {
    pub mcp_servers: Map<String, Value>,
    pub disabled_mcp_servers: Vec<String>,
    /// The user has turned these entries of the project's `.mcp.json` down.
    pub disabled_mcpjson_servers: Vec<String>,
}

#[derive(PartialEq)]
struct Version {
    device: u64,
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl ClaudeFile {
    /// A missing file names no servers.
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let Ok(found) = path.metadata() else { return Ok(Arc::default()) };
        let changed = (found.ctime(), found.ctime_nsec());
        let version = Version { device: found.dev(), inode: found.ino(), size: found.size(), changed };
        let mut last_read = LAST_READ.lock().unwrap_or_else(PoisonError::into_inner);
        last_read.take_if(|(known, _)| *known != version);
        let parse = || Self::parse(path).map(Arc::new).map_err(|cause| format!("{cause:#}"));
        let (_, outcome) = last_read.get_or_insert_with(|| (version, parse()));
        outcome.clone().map_err(anyhow::Error::msg)
    }

    fn parse(path: &Path) -> Result<Self> {
        let text = files::read_authored(path, FILE_LIMIT)?.filter(|text| !text.trim().is_empty());
        let Some(text) = text else { return Ok(Self::default()) };
        // The parser's own message could quote a key.
        let mut file: Self = serde_json::from_str(&text)
            .map_err(|error| anyhow!("line {} is not the JSON that Claude Code writes", error.line()))?;
        file.projects.retain(|_, project| !project.is_empty());
        Ok(file)
    }
}

impl ClaudeProject {
    fn is_empty(&self) -> bool {
        self.mcp_servers.is_empty()
            && self.disabled_mcp_servers.is_empty()
            && self.disabled_mcpjson_servers.is_empty()
    }
}
