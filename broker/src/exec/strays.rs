//! Ends what runs on without a holder, and the holders that run on without a database.
//!
//! The kernel ends what namespaces confine together with its holder. Every other command gets a variable that
//! names its holder and its data folder, by which it and its children are found when the holder was killed.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::process::Pid;

use super::platform;
use super::protocol::HOLDER_FLAG;
use super::watchdog::{kill_until_gone, off_the_runtime};
use crate::settings::HOLDER_VARIABLE;

/// Returns the variable for the commands of this process, which is the holder with this spool folder.
pub fn mark(spool: &Path) -> (OsString, OsString) {
    (HOLDER_VARIABLE.into(), format!("{}:{}", std::process::id(), name_of(data_of(spool))).into())
}

/// Kills the commands of every holder that has died, in any session that shares a data folder with `spool`.
pub(super) async fn end_beside(spool: &Path) {
    let data = data_of(spool).to_owned();
    off_the_runtime(move || end_strays(&data)).await;
}

/// It blocks.
pub fn end_strays(data: &Path) {
    let ours = name_of(data);
    kill_until_gone(|| {
        let holder_of = |mark: &str| {
            let (holder, _) = mark.split_once(':').filter(|(_, data)| *data == ours)?;
            Pid::from_raw(holder.parse().ok()?)
        };
        let marked: Vec<_> =
            platform::marked().into_iter().filter_map(|(pid, it)| Some((pid, holder_of(&it)?))).collect();
        if marked.is_empty() {
            return Vec::new();
        }
        let living = holders(|_| true);
        with_descendants(
            marked.into_iter().filter(|(_, holder)| !living.contains(holder)).map(|(pid, _)| pid).collect(),
        )
    });
}

/// Kills every holder of a data folder with its commands, even if the folder is gone. It blocks.
pub fn end_all_holders(data: &Path) {
    let ours = || holders(|spool| data_of(spool) == data);
    kill_until_gone(|| platform::descendants(&ours()));
    kill_until_gone(|| with_descendants(ours()));
}

fn holders(is_wanted: impl Fn(&Path) -> bool) -> Vec<Pid> {
    platform::find_processes(|pid, arguments| {
        matches!(arguments, [_, flag, spool] if *flag == HOLDER_FLAG && is_wanted(Path::new(spool)))
            // In a container, the same path is another folder.
            && platform::is_same_folder(Path::new("/"), pid, Path::new("/"))
    })
}

fn with_descendants(roots: Vec<Pid>) -> Vec<Pid> {
    if roots.is_empty() { roots } else { [platform::descendants(&roots), roots].concat() }
}

fn data_of(spool: &Path) -> &Path {
    spool.ancestors().nth(2).unwrap_or(spool)
}

/// The folder goes by its device and inode, however its path is spelt.
fn name_of(data: &Path) -> String {
    data.metadata().map(|found| format!("{}-{}", found.dev(), found.ino())).unwrap_or_default()
}
