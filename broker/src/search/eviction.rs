//! Bounds the disk that indexes take. A folder's modification time says when its index was last used.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::claims::Claims;

const MOST_INDEXES: usize = 32;
const MOST_BYTES: u64 = 1 << 30;
const LONGEST_UNUSED: Duration = Duration::from_hours(30 * 24);

pub fn mark_used(index: &Path) -> io::Result<()> {
    File::open(index)?.set_modified(SystemTime::now())
}

/// Deletes the indexes in `folder` that are past a limit, least recently used first, but none in use.
pub fn evict(folder: &Path, claims: &Claims) -> io::Result<()> {
    let last_used =
        |index: fs::DirEntry| Some((Reverse(index.metadata().ok()?.modified().ok()?), index.path()));
    let mut indexes: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(last_used).collect();
    indexes.sort_unstable();
    let mut bytes = 0;
    for (newer, (Reverse(used), index)) in indexes.into_iter().enumerate() {
        let files = fs::read_dir(&index).into_iter().flatten().flatten();
        bytes += files.filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>();
        let is_old = used.elapsed().is_ok_and(|unused| unused > LONGEST_UNUSED);
        if (is_old || newer >= MOST_INDEXES || bytes > MOST_BYTES)
            && let Some(claim) = claims.take(&index)
        {
            fs::remove_dir_all(claim.folder)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_first_unless_they_are_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let claims = Claims::default();
        let indexes = Vec::from_iter((0..MOST_INDEXES + 2).map(|age| folder.path().join(age.to_string())));
        for (age, index) in (0..).zip(&indexes) {
            fs::create_dir(index).unwrap();
            File::open(index).unwrap().set_modified(SystemTime::now() - Duration::from_hours(age)).unwrap();
        }
        let _in_use = claims.take(&indexes[MOST_INDEXES + 1]);
        evict(folder.path(), &claims).unwrap();
        assert_eq!(Vec::from_iter(indexes.iter().filter(|index| !index.exists())), [&indexes[MOST_INDEXES]]);
    }
}
