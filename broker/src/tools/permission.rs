//! Whether a call runs, asks a person first, or is refused.

use std::path::Path;

use super::{Effect, Workspace};
use crate::settings::Permission;

/// What is written in these runs later with the user's rights, or changes the agent's own.
const PROTECTED: [&str; 2] = [".git", ".snaga"];

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    Run,
    Ask(&'static str),
    Refuse(&'static str),
}

pub fn decide(permission: Permission, effect: &Effect, workspace: &Workspace) -> Decision {
    let is_protected = |path: &Path| {
        let inside = path.strip_prefix(&workspace.folder).unwrap_or(path);
        inside.iter().any(|name| PROTECTED.iter().any(|protected| name.eq_ignore_ascii_case(protected)))
    };
    match (permission, effect) {
        (Permission::Unrestricted, _) | (_, Effect::None) => Decision::Run,
        (_, Effect::Command) => Decision::Ask("commands run without a sandbox"),
        (_, Effect::Read(path)) if workspace.contains(path) || path.starts_with(&workspace.summaries) => {
            Decision::Run
        }
        (_, Effect::Read(_)) => Decision::Ask("it reads outside the working folder"),
        (Permission::Readonly, Effect::Write(_)) => Decision::Refuse("the permission is readonly"),
        (_, Effect::Write(path)) if !workspace.contains(path) => {
            Decision::Ask("it writes outside the working folder")
        }
        (_, Effect::Write(path)) if is_protected(path) => {
            Decision::Ask("it changes git's or snaga's own files")
        }
        (Permission::Approval, Effect::Write(_)) => Decision::Ask("every change needs approval"),
        (Permission::Auto, Effect::Write(_)) => Decision::Run,
    }
}
