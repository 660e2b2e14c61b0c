//! Whether a call runs, asks a person first, or is refused.

use super::{Effect, Workspace};
use crate::exec::Fence;
use crate::settings::Permission;

const EVERY_CHANGE: &str = "every change needs approval";

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    Run,
    Ask(&'static str),
    Refuse(&'static str),
}

impl Decision {
    /// Says whether the call stays within the fence, though it may have to ask.
    pub fn is_within_the_fence(&self) -> bool {
        matches!(self, Self::Run | Self::Ask(EVERY_CHANGE))
    }

    /// Of several decisions on one call, the least lenient holds.
    fn leniency(&self) -> u8 {
        match self {
            Self::Refuse(_) => 0,
            Self::Ask(why) if *why != EVERY_CHANGE => 1,
            Self::Ask(_) => 2,
            Self::Run => 3,
        }
    }
}

/// Judges a planned call. It does not touch the file system.
pub fn decide(permission: Permission, effect: &Effect, workspace: &Workspace) -> Decision {
    let fence = &workspace.fence;
    let change = |beyond_the_fence| decide_change(permission, fence, beyond_the_fence);
    let decision = match effect {
        // These two wait for a person under any permission.
        Effect::Gate => return Decision::Ask("the workflow has a gate here"),
        Effect::Question => return Decision::Ask("only a person can answer"),

        Effect::Read(path) | Effect::Write(path) if let Some(why) = fence.own_secret(path) => {
            Decision::Refuse(why)
        }

        Effect::None | Effect::Sleep | Effect::Job(_) | Effect::Delegation { worktree: false } => {
            Decision::Run
        }
        Effect::Read(path) if path.starts_with(&workspace.summaries) => Decision::Run,
        Effect::Read(path) => fence.may_read_real(path).map_or_else(Decision::Ask, |()| Decision::Run),
        Effect::ChangeMemory | Effect::CloseTerminal => {
            fence.read_only().map_or(Decision::Run, Decision::Refuse)
        }
        Effect::Write(path) => change(fence.may_write_real(path).err()),
        Effect::Patch(paths) => {
            let each = paths.iter().map(|path| decide(permission, &Effect::Write(path.clone()), workspace));
            each.min_by_key(Decision::leniency).unwrap_or(Decision::Run)
        }
        Effect::Delegation { worktree: true } => change(None),
        Effect::Foreign => change(Some("an MCP server runs outside the sandbox")),
        Effect::Command { .. } if fence.is_in_container() => change(None),
        Effect::Command { unconfined: true } => change(Some("it runs outside the sandbox")),
        Effect::Command { unconfined: false } => match (fence.read_only(), fence.unenforced()) {
            (None, unenforced) => change(unenforced),
            // The sandbox keeps it from changing anything.
            (Some(_), None) => Decision::Run,
            // Only a person can tell whether it changes something.
            (Some(why), Some(_)) if permission == Permission::Unrestricted => Decision::Refuse(why),
            (Some(_), Some(why)) => Decision::Ask(why),
        },
    };
    match decision {
        Decision::Ask(_) if permission == Permission::Unrestricted => Decision::Run,
        decision => decision,
    }
}

/// `beyond_the_fence` says why the change is not within the fence, if it is not.
fn decide_change(permission: Permission, fence: &Fence, beyond_the_fence: Option<&'static str>) -> Decision {
    match (fence.read_only(), beyond_the_fence) {
        (Some(why), _) => Decision::Refuse(why),
        (None, Some(why)) => Decision::Ask(why),
        (None, None) if permission == Permission::Approval => Decision::Ask(EVERY_CHANGE),
        (None, None) => Decision::Run,
    }
}
