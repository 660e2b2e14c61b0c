//! Keeps a broker that lives for weeks from holding on to its largest moment's memory.

/// glibc maps large buffers apart and unmaps them when freed, but raises its idea of large, up to
/// 32 MiB, each time it does. Naming a size stops that.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn return_large_buffers() {
    // SAFETY: it only sets a parameter, and no other thread has started.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn return_large_buffers() {}
