//! The files that a session's commands leave: their output, and their private temporary folders.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use snaga_shared::SessionId;
use snaga_shared::paths::Paths;

use super::Holder;
use crate::exec::sandbox;

/// Systems keep what lies in their own `/tmp` about this long.
const KEPT_UNUSED: Duration = Duration::from_hours(10 * 24);

/// All of these block.
impl Holder {
    pub fn with_files(paths: &Paths) -> BTreeSet<SessionId> {
        let folders = ["spool", "scratch"].map(|name| fs::read_dir(paths.data.join(name)));
        let entries = folders.into_iter().flatten().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(SessionId).collect()
    }

    /// Says whether no command has begun for a long time. Each touches the folder, in [`Self::issue_ticket`].
    pub fn is_long_unused(&self) -> bool {
        let age = |folder: &Path| {
            folder.metadata().ok()?.modified().ok().map(|at| at.elapsed().unwrap_or_default())
        };
        [self.spool.folder(), self.scratch.folder()].into_iter().filter_map(age).all(|age| age > KEPT_UNUSED)
    }

    /// Drops them all. Nothing of the session's may be running.
    pub fn drop_files(&self) {
        sandbox::remove_abandoned_placeholders(&self.scratch);
        self.scratch.remove();
        // A session that never ran a command has none.
        let _ = fs::remove_dir_all(self.spool.folder());
    }
}
