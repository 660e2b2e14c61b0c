//! Room on the data disk. A reserve is kept, so that a session can be stopped and removed when the disk is full.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use rustix::fs::{FallocateFlags, fallocate};

use super::Store;
use crate::files::free_bytes;

/// This is enough for a step, so that work which goes on does not stop again at once.
const ROOM_BYTES: u64 = 2 << 20;

const RESERVE_BYTES: u64 = 2 << 20;

impl Store {
    pub fn has_room(&self) -> bool {
        free_bytes(&self.path) >= ROOM_BYTES
    }

    /// Frees the reserve if the disk is full. It is taken again, if there is room, when the guard is dropped.
    pub fn open_reserve(&self) -> OpenReserve<'_> {
        if !self.has_room() {
            // It may be in use already.
            let _ = fs::remove_file(self.reserve());
        }
        OpenReserve(self)
    }

    /// Takes the reserve, unless it is there or would itself fill the disk.
    pub fn keep_reserve(&self) {
        let take = || -> io::Result<()> {
            let file = File::create(self.reserve())?;
            Ok(fallocate(file, FallocateFlags::empty(), 0, RESERVE_BYTES)?)
        };
        let is_there = self.reserve().metadata().is_ok_and(|found| found.len() == RESERVE_BYTES);
        if !is_there
            && free_bytes(&self.path) >= RESERVE_BYTES + 2 * ROOM_BYTES
            && let Err(error) = take()
        {
            tracing::info!("no room is kept in reserve: {error}");
        }
    }

    fn reserve(&self) -> PathBuf {
        self.path.with_file_name("reserve")
    }
}

pub struct OpenReserve<'a>(&'a Store);

impl Drop for OpenReserve<'_> {
    fn drop(&mut self) {
        self.0.keep_reserve();
    }
}
