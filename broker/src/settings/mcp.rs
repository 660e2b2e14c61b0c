//! How to reach an MCP server: a table under `[mcp]`, or an entry of a project's `.mcp.json`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::Environment;
use crate::files;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Server {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
}

impl Server {
    /// `None` if there is no such key.
    pub(super) fn set(&mut self, key: &str, value: toml::Value) -> Option<Result<(), toml::de::Error>> {
        Some(match key.split_once('.').unwrap_or((key, "")) {
            ("command", "") => value.try_into().map(|command| self.command = Some(command)),
            ("args", "") => value.try_into().map(|args| self.args = args),
            ("url", "") => value.try_into().map(|url| self.url = Some(url)),
            ("env" | "headers", "") => return None,
            ("env", name) => value.try_into().map(|text| drop(self.env.insert(name.into(), text))),
            ("headers", name) => value.try_into().map(|text| drop(self.headers.insert(name.into(), text))),
            _ => return None,
        })
    }

    /// With each `${NAME}` and `${NAME:-default}` filled in.
    pub fn expanded(mut self, environment: &Environment) -> Result<Self> {
        let single = self.command.iter_mut().chain(&mut self.url).chain(&mut self.args);
        for text in single.chain(self.env.values_mut()).chain(self.headers.values_mut()) {
            let mut filled = String::new();
            let mut rest = text.as_str();
            while let Some((before, (inner, after))) =
                rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
            {
                let (name, default) =
                    inner.split_once(":-").map_or((inner, None), |(name, it)| (name, Some(it)));
                filled.extend([
                    before,
                    environment
                        .get(name)
                        .or(default)
                        .with_context(|| format!("{name} is not set in this session"))?,
                ]);
                rest = after;
            }
            *text = filled + rest;
        }
        Ok(self)
    }
}

pub(super) fn read_project_file(path: &Path) -> Result<BTreeMap<String, Server>> {
    #[derive(Deserialize)]
    struct File {
        #[serde(default, rename = "mcpServers")]
        servers: BTreeMap<String, Server>,
    }
    // The sandbox holds its place with a folder.
    let Some(text) = (if path.is_dir() { None } else { files::read_authored(path, 1 << 20)? }) else {
        return Ok(BTreeMap::new());
    };
    Ok(serde_json::from_str::<File>(&text)?.servers)
}
