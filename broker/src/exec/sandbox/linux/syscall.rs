//! Help for the system calls that rustix lacks.

use std::io;

/// Turns what a system call returned into a result.
pub fn checked(returned: impl Into<libc::c_long>) -> io::Result<()> {
    if returned.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
