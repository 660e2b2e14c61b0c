//! What a client tells the broker about itself.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use snaga_shared::Variables;
use snaga_shared::inheritance::{self, Inheritance};

pub fn environment() -> Variables {
    let bytes = |text: OsString| text.into_vec().into();
    let variables = std::env::vars_os().map(|(name, value)| (bytes(name), bytes(value)));
    variables.chain([(bytes(inheritance::VARIABLE.into()), Inheritance::own().encode().into())]).collect()
}

/// Returns the name of the terminal on standard input, such as `pts/3`.
pub fn terminal_name() -> Option<String> {
    let path = rustix::termios::ttyname(std::io::stdin(), Vec::new()).ok()?;
    Some(path.to_str().ok()?.trim_start_matches("/dev/").to_owned())
}
