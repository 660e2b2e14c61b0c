//! The order in which `/help` and the `/` menu list the commands: by what they are for, the most used first.

use super::{COMMANDS, SlashCommand};

const GROUPS: &[(&str, &str)] = &[
    ("Everyday", "model mode diff undo compact clear new cost help exit"),
    ("The turn", "proceed approve deny interrupt resume btw unqueue thinking"),
    ("Changes", "code-review land revert redo rewind checkpoints"),
    ("Sessions", "switch rename fork find history review workspace type detach quit kill"),
    ("Files and terminals", "image upload video drop terminal ports"),
    ("Long work", "goal workflow agents every loop at timers"),
    ("Context", "context tokens memory init guides skill workdoc pin unpin once ttl"),
    ("Permissions", "permission rules approvals paths hosts network execution"),
    ("Sharing", "share accept reject"),
    ("Settings", "settings set theme vim gitbar mcp hooks env"),
];

/// This holds the commands that no group names.
const REST: &str = "More";

impl SlashCommand {
    /// Returns the number of its group, and its place there.
    pub(super) fn rank(&self) -> (usize, usize) {
        let place = |(group, (_, names)): (usize, &(&str, &str))| {
            Some((group, names.split(' ').position(|name| name == self.name)?))
        };
        GROUPS.iter().enumerate().find_map(place).unwrap_or((GROUPS.len(), 0))
    }

    pub(super) fn group(&self) -> &'static str {
        GROUPS.get(self.rank().0).map_or(REST, |(heading, _)| heading)
    }
}

pub(super) fn in_order() -> Vec<&'static SlashCommand> {
    let mut commands: Vec<_> = COMMANDS.iter().collect();
    commands.sort_by_cached_key(|command| command.rank());
    commands
}
