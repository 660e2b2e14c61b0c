//! Runs a test without root's powers, whoever has started it.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs, thread};

const NOBODY: u32 = 65534;

/// Under root, this program is started again for the one test, from a folder that others can reach.
pub fn as_an_ordinary_user(test: impl FnOnce()) {
    if !rustix::process::geteuid().is_root() {
        return test();
    }
    let folder = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempdir().unwrap();
    let [tests, snaga] = ["tests", "snaga"].map(|name| folder.path().join(name));
    // A copy by this process could be open in another test's child, and then not start.
    for (from, to) in [(env::current_exe().unwrap(), &tests), (super::binary().into(), &snaga)] {
        assert!(Command::new("install").args([&from, to]).status().unwrap().success());
    }
    let mut again = Command::new(tests);
    again.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    again.env("SNAGA_BIN", snaga).current_dir(folder.path()).uid(NOBODY).gid(NOBODY);
    let ran = again.output().unwrap();
    let said = String::from_utf8_lossy(&ran.stdout) + String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.success() && !said.contains("running 0 tests"), "{said}");
    print!("{said}");
}
