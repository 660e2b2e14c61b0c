//! All of a user's programs share the kernel's instances and watches, so the broker takes a quarter at most.

use std::fs;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub static INSTANCES: LazyLock<Allowance> = LazyLock::new(|| Allowance::of("max_user_instances"));
pub static WATCHES: LazyLock<Allowance> = LazyLock::new(|| Allowance::of("max_user_watches"));

pub struct Allowance {
    most: usize,
    taken: AtomicUsize,
}

/// One of an allowance, which goes back when this is dropped.
pub struct Share(&'static Allowance);

impl Allowance {
    fn of(limit: &str) -> Self {
        let text = fs::read_to_string(format!("/proc/sys/fs/inotify/{limit}")).unwrap_or_default();
        Self { most: text.trim().parse().unwrap_or(0) / 4, taken: AtomicUsize::new(0) }
    }

    pub fn take(&'static self) -> Option<Share> {
        let share = Share(self);
        (self.taken.fetch_add(1, Ordering::Relaxed) < self.most).then_some(share)
    }

    pub fn is_half_left(&self) -> bool {
        self.taken.load(Ordering::Relaxed) < self.most / 2
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.0.taken.fetch_sub(1, Ordering::Relaxed);
    }
}
