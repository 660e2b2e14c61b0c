//! Keeps a broker that lives for weeks from holding on to its largest moment's memory.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn keep_small() {
    // glibc maps large buffers apart and unmaps them when freed, but raises its idea of large, up to
    // 32 MiB, each time it does. Naming a size stops that.
    let large = (libc::M_MMAP_THRESHOLD, 256 << 10);
    // It also reserves 64 MiB for each thread's arena, which soon uses up a cap on address space.
    let arenas = (libc::M_ARENA_MAX, 4);
    for (parameter, value) in [large, arenas] {
        // SAFETY: it only sets a parameter, and no other thread has started.
        unsafe { libc::mallopt(parameter, value) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn keep_small() {}
