//! The threads of one snapshot. They start when there is work for several, and none outlives the snapshot.

use std::sync::OnceLock;
use std::thread;

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};

const MOST_THREADS: usize = 8;

/// A thread that waits for one folder lists others on the same stack.
const STACK_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct LazyPool(OnceLock<ThreadPool>);

impl LazyPool {
    pub fn get(&self) -> Result<&ThreadPool> {
        if let Some(pool) = self.0.get() {
            return Ok(pool);
        }
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
        Ok(self.0.get_or_init(|| pool))
    }
}
