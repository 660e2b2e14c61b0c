//! The agent's tools, one to a file.
//!
//! The model reads the doc comments of a tool's argument struct and of its fields, so they are sent with
//! every request and are kept terse. It also reads a tool's errors, so they say what to do instead.

mod act;
mod action;
mod agents;
mod apply_patch;
mod ask_user;
mod catalog;
mod comparison;
mod context;
mod edit_file;
mod effect;
mod familiar;
mod find_files;
mod gate;
mod globs;
mod grep;
mod job;
mod landmarks;
mod mcp;
mod mcp_result;
mod memory;
mod network_hint;
mod omissions;
mod output;
pub mod permission;
mod plan;
mod printed;
mod read_file;
mod read_tool_result;
mod reader;
mod rewrite;
mod ruling;
mod sandbox_hint;
mod schema;
mod screen;
mod search_code;
mod search_history;
mod secrecy;
mod seen;
mod shell;
mod skill;
mod sleep;
mod synonyms;
mod terminal;
mod todo;
mod typed_lines;
mod walk;
mod web_fetch;
mod workspace;
mod write_file;

pub use catalog::specs;
pub use context::{AdmitHost, AgentOrder, CallContext, Delegate, Sleep, Waking};
pub use effect::Effect;
pub use familiar::{CallForm, CallForms};
pub use output::ToolOutput;
pub use plan::{PlannedCall, plan};
pub use read_tool_result::read_stored;
pub use ruling::Ruling;
pub use search_code::passages;
pub use secrecy::ensure_showable;
pub use seen::hooks::{ChangesShown, FilesInUse};
pub use seen::refusal::other_session;
pub use workspace::Workspace;
