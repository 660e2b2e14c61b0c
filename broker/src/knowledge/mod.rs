//! What the broker knows about a project.

pub mod guides;
pub mod project;
