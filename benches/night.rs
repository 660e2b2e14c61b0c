//! The night of `tests/night`, as a soak. `docs/performance.md` holds the figures.
//!
//!     cargo bench --bench night

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]
#![allow(dead_code, unused_imports, reason = "all of it is shared with the tests")]

#[path = "../tests/night/mod.rs"]
mod night;
#[path = "../tests/support/mod.rs"]
mod support;

#[path = "../tests/network"]
mod network {
    pub mod outside;
}

fn main() {
    support::as_an_ordinary_user(|| {
        support::seeds(1).for_each(|seed| night::spend(seed, night::rounds_or(40)))
    });
}
