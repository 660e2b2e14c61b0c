//! Which paths each of the kernel's watches stands for. A watch is on an inode, which may have several.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::allowance::Share;

#[derive(Default)]
pub struct Table {
    numbers: BTreeMap<Arc<Path>, i32>,
    inodes: FxHashMap<i32, Inode>,
    /// These have lost a path. The kernel keeps them for now, since they may only have been moved.
    bereft: Vec<i32>,
}

struct Inode {
    paths: Vec<Arc<Path>>,
    _share: Share,
}

impl Table {
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// Returns whether the inode is new.
    pub fn insert(&mut self, path: &Path, number: i32, share: Share) -> bool {
        let path = Arc::<Path>::from(path);
        self.numbers.insert(path.clone(), number);
        let entry = self.inodes.entry(number);
        let is_new = matches!(entry, Entry::Vacant(_));
        entry.or_insert(Inode { paths: Vec::new(), _share: share }).paths.push(path);
        is_new
    }

    pub fn paths_of(&self, number: i32) -> &[Arc<Path>] {
        self.inodes.get(&number).map_or(&[], |inode| &inode.paths)
    }

    /// Removes `top` and every path below it.
    pub fn remove(&mut self, top: &Path) {
        let later = self.numbers.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        let below = later.take_while(|(path, _)| path.starts_with(top));
        let below: Vec<_> = below.map(|(path, &number)| (path.clone(), number)).collect();
        for (path, number) in below {
            self.numbers.remove(&path);
            if let Some(inode) = self.inodes.get_mut(&number) {
                inode.paths.retain(|other| !Arc::ptr_eq(other, &path));
            }
            self.bereft.push(number);
        }
    }

    /// Drops the inodes that have no path left, and returns their numbers.
    pub fn take_unused(&mut self) -> Vec<i32> {
        let mut unused = std::mem::take(&mut self.bereft);
        unused.retain(|number| self.paths_of(*number).is_empty() && self.inodes.remove(number).is_some());
        unused
    }
}
