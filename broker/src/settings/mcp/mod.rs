//! How to reach MCP servers: the tables under `[mcp]`, and the entries that were written for other agents.

mod claude_file;
mod config;
mod entry;
mod sources;

pub use self::config::{McpServerConfig, OAuthConfig};
