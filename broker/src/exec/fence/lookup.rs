//! Finds the files that match the patterns of rules. This is done before every command, so a folder is
//! listed again only if it has changed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use super::resolver::Resolver;
use crate::panics::lock;
use crate::rules::{PathPattern, Progress};

/// Each match costs every command a mount and, for a moment, one of its 1,024 descriptors.
pub const MOST_MATCHES: usize = 400;
const MOST_FOLDERS: usize = 200_000;

/// No wildcard enters these. They are large, and hold nothing of the project's own.
const PASSED_OVER: [&str; 3] = [".git", "node_modules", ".venv"];

/// The listings of the latest walks are kept up to this many folders, at about 200 bytes each.
const FOLDERS_REMEMBERED: usize = 30_000;

/// A file system's clock may be so coarse that a folder changes twice under one time stamp.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum TooMany {
    #[error("the `read` and `edit` rules match more than 400 files; a rule for their folder counts as one")]
    Matches,
    #[error(
        "the `read` and `edit` rules would need a search of more than 200,000 folders; name a folder in them"
    )]
    Folders,
}

pub struct Match {
    pub real: PathBuf,
    /// It is this link that matches, and `real` is where it leads.
    pub link: Option<PathBuf>,
}

/// Each pattern that can still match, by its index.
type Open = Arc<[(usize, Progress)]>;

/// What matters in one folder.
#[derive(Clone, Default)]
struct Listing {
    stamp: Option<Stamp>,
    matches: Vec<ListedMatch>,
    folders: Vec<(OsString, Open)>,
}

#[derive(Clone)]
struct ListedMatch {
    pattern: usize,
    name: OsString,
    is_link: bool,
}

/// No program can set the time of a change back, as it can that of a modification.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: u64,
    changed: (i64, i64),
}

struct PastWalk {
    base: PathBuf,
    rules: Vec<String>,
    listings: HashMap<PathBuf, Listing>,
}

/// The latest walk comes last.
static PAST_WALKS: Mutex<Vec<PastWalk>> = Mutex::new(Vec::new());

/// Returns what matches at or below `base`, with the index of its pattern. Each pattern comes with the text
/// of its rule.
pub fn find(base: &Path, patterns: &[(&str, &PathPattern)]) -> Result<Vec<(usize, Match)>, TooMany> {
    let starts = patterns.iter().map(|(_, pattern)| pattern.start()).enumerate();
    let (whole, open): (Vec<_>, Vec<_>) =
        starts.partition(|(index, start)| patterns[*index].1.is_complete(*start));
    let mut matches: Vec<_> =
        whole.into_iter().map(|(index, _)| (index, Match { real: base.to_owned(), link: None })).collect();
    if open.is_empty() {
        return Ok(matches);
    }

    let rules: Vec<_> = patterns.iter().map(|(rule, _)| (*rule).to_owned()).collect();
    let mut earlier = take_past_walk(base, &rules);
    let mut listings = HashMap::new();
    let mut waiting = vec![(base.to_owned(), Open::from(open))];
    while let Some((folder, open)) = waiting.pop() {
        let stamp = fs::symlink_metadata(&folder).ok().and_then(|found| settled_stamp(&found));
        let listing = match earlier.remove(&folder) {
            Some(listing) if stamp.is_some() && listing.stamp == stamp => listing,
            _ => Listing { stamp, ..list(&folder, &open, patterns) },
        };
        matches.extend(listing.matches.iter().map(|found| (found.pattern, found.placed_in(&folder))));
        waiting.extend(listing.folders.iter().map(|(name, open)| (folder.join(name), open.clone())));
        listings.insert(folder, listing);
        if listings.len() > MOST_FOLDERS {
            return Err(TooMany::Folders);
        }
    }
    remember(PastWalk { base: base.to_owned(), rules, listings });
    Ok(matches)
}

fn list(folder: &Path, open: &Open, patterns: &[(&str, &PathPattern)]) -> Listing {
    let mut listing = Listing::default();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(kind) = entry.file_type() else { continue };
        let name = entry.file_name();
        let mut still_open = Vec::new();
        for &(index, progress) in open.iter() {
            let pattern = patterns[index].1;
            match pattern.advance(progress, &name) {
                Some(next) if pattern.is_complete(next) => {
                    listing.matches.push(ListedMatch {
                        pattern: index,
                        name: name.clone(),
                        is_link: kind.is_symlink(),
                    });
                }
                Some(next) if kind.is_dir() => still_open.push((index, next)),
                Some(_) | None => {}
            }
        }
        if !still_open.is_empty() && !PASSED_OVER.iter().any(|passed| name == *passed) {
            listing
                .folders
                .push((name, if still_open[..] == open[..] { open.clone() } else { still_open.into() }));
        }
    }
    listing
}

impl ListedMatch {
    fn placed_in(&self, folder: &Path) -> Match {
        let path = folder.join(&self.name);
        if self.is_link {
            Match { real: Resolver::default().real(&path), link: Some(path) }
        } else {
            Match { real: path, link: None }
        }
    }
}

/// Returns `None` for a folder that has changed just now.
fn settled_stamp(folder: &Metadata) -> Option<Stamp> {
    let changed_at = SystemTime::UNIX_EPOCH + Duration::from_secs(folder.ctime().try_into().ok()?);
    let is_settled = changed_at.elapsed().ok()? > COARSEST_CLOCK;
    is_settled.then(|| Stamp { inode: folder.ino(), changed: (folder.ctime(), folder.ctime_nsec()) })
}

fn take_past_walk(base: &Path, rules: &[String]) -> HashMap<PathBuf, Listing> {
    let mut walks = lock(&PAST_WALKS);
    let same = walks.extract_if(.., |walk| walk.base == base && walk.rules == rules).last();
    same.map(|walk| walk.listings).unwrap_or_default()
}

fn remember(walk: PastWalk) {
    let mut walks = lock(&PAST_WALKS);
    walks.push(walk);
    while walks.iter().map(|walk| walk.listings.len()).sum::<usize>() > FOLDERS_REMEMBERED {
        walks.remove(0);
    }
}
