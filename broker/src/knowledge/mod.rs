//! What the agent is told about a project: guides, memory, skills, roles, workdocs, workflows and past sessions.

pub mod catalog;
mod findings;
mod front_matter;
pub mod guides;
mod imports;
pub mod memory;
pub mod past;
pub mod places;
pub mod roles;
pub mod skills;
mod tool_names;
pub mod trust;
pub mod turns;
pub mod unused;
mod unused_hooks;
mod wishes;
pub mod workdocs;
pub mod workflows;
