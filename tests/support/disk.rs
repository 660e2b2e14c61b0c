//! A small disk, for a test to fill.

use std::path::PathBuf;
use std::process::Command;

use super::{Ran, World, can_run};

pub struct Disk(PathBuf);

impl Disk {
    /// Only root can mount one.
    pub fn mount(world: &World, folder: &str, size: &str) -> Option<Self> {
        let folder = world.root.join(folder);
        std::fs::create_dir_all(&folder).unwrap();
        let arguments = ["-t", "tmpfs", "-o", &format!("size={size}"), "snaga-test"];
        let mounted = Ran::of(world.program("mount").args(arguments).arg(&folder));
        can_run(mounted.code == 0, "mounting a tmpfs").then(|| Self(folder))
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}
