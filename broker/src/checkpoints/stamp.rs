//! Tells that a file is as it was, without reading it.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

/// This is the tick of a file system that keeps no fractions of a second; FAT's is the longest.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// While an entry keeps its stamp it has not changed, and need not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(pub [u8; 8]);

impl Stamp {
    /// This stamp vouches for nothing.
    pub const NONE: Self = Self([0; 8]);

    /// Another release may hash differently, which costs one full read.
    pub fn of(facts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        facts.hash(&mut hasher);
        Self(hasher.finish().to_le_bytes())
    }

    /// A file that changed in the tick before `now` could change again and show no sign of it.
    pub fn of_file(name: &impl Hash, found: &Metadata, now: SystemTime, tick: Duration) -> Self {
        let changed = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        let tick = if changed.subsec_nanos() == 0 { tick + COARSE_TICK } else { tick };
        if changed.saturating_add(tick) > now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default() {
            return Self::NONE;
        }
        Self::of((name, changed, found.mtime(), found.mtime_nsec(), found.len(), found.ino(), found.mode()))
    }
}
