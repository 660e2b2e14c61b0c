//! The page's own tests and benchmark, which drive Chromium from Node.

use std::path::Path;
use std::process::Command;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/web");

pub fn has_browser() -> bool {
    let chromium = std::env::var("CHROMIUM").unwrap_or("chromium".into());
    ["npm", &chromium].into_iter().all(|program| Command::new(program).arg("--version").output().is_ok())
}

/// Installs the page's packages if they have changed, and runs one of its scripts against this build.
pub fn run_page_script(script: &str) {
    let npm = |arguments: &[&str]| {
        let mut npm = Command::new("npm");
        npm.args(arguments).current_dir(FOLDER).env("SNAGA_BIN", super::binary());
        assert!(npm.status().unwrap().success(), "npm {arguments:?} failed; its output is above");
    };
    let modified = |path| Path::new(FOLDER).join(path).metadata().and_then(|found| found.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(&["ci"]);
    }
    npm(&["run", "--silent", script]);
}
