//! The official Python libraries of MCP and ACP, and the programs in `tests/sdk/` that are made with them.

use std::process::Command;
use std::sync::LazyLock;

use super::can_run;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sdk");
const ENVIRONMENT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/python-sdks");

/// The first test that needs them installs them, unless `.ci/run` or an earlier run has.
static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| {
    Command::new(format!("{FOLDER}/install")).arg(ENVIRONMENT).status().is_ok_and(|status| status.success())
});

/// Returns the command that runs a program, or `None` if the test has to be skipped.
pub fn sdk_program(name: &str) -> Option<[String; 2]> {
    can_run(*IS_INSTALLED, "the libraries that tests/sdk/install fetches for Python 3.11 or later")
        .then(|| [format!("{ENVIRONMENT}/bin/python"), format!("{FOLDER}/{name}")])
}
