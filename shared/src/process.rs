//! Starting processes that owe nothing to their parent.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// This signal asks a running broker to recreate its socket. A process ignores it by default, so
/// sending it to a pid that has been reused does no harm.
pub const REBIND_SIGNAL: rustix::process::Signal = rustix::process::Signal::URG;

/// What a client starts a broker with.
pub const DAEMON_ARGUMENTS: [&str; 3] = ["broker", "run", "--daemon"];

/// What that broker writes to its stdout once it serves. Anything else is an error.
pub const READY: &str = "ready";

/// Returns the path to run snaga by, even after an upgrade has replaced or removed the running binary.
pub fn own_executable() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let Some(replaced) = path.as_os_str().as_bytes().strip_suffix(b" (deleted)") else {
        return Ok(path);
    };
    let replaced = PathBuf::from(OsStr::from_bytes(replaced));
    Ok(if replaced.exists() { replaced } else { "/proc/self/exe".into() })
}

/// The open files that a broker asks for. Systems start a process with as few as 256, and macOS allows
/// no more than this.
const OPEN_FILES_WANTED: u64 = 10_240;

/// The limit that this process started with. Children get it, since a program that uses `select`
/// breaks on a high descriptor.
static USUAL_OPEN_FILES: OnceLock<Rlimit> = OnceLock::new();

/// Lets this process open as many files as a broker needs, where the system allows. Returns how many.
pub fn raise_open_files() -> u64 {
    let Rlimit { current, maximum } = *USUAL_OPEN_FILES.get_or_init(|| getrlimit(Resource::Nofile));
    let usual = current.unwrap_or(u64::MAX);
    let wanted = OPEN_FILES_WANTED.min(maximum.unwrap_or(u64::MAX));
    let is_enough =
        usual >= wanted || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok();
    if is_enough { wanted } else { usual }
}

/// Gives the child a session and process group of its own, no terminal, descriptors 0 to 2 only,
/// default signal handling, and the limit on open files that this process started with.
pub fn detach(command: &mut Command) -> &mut Command {
    let usual_open_files = USUAL_OPEN_FILES.get().copied();
    let in_child = move || {
        rustix::process::setsid()?;
        close_fds::set_fds_cloexec(3, &[]);
        reset_signals();
        if let Some(usual) = usual_open_files {
            setrlimit(Resource::Nofile, usual)?;
        }
        Ok(())
    };
    // SAFETY: the closure is async-signal-safe: it makes system calls and neither allocates nor locks.
    unsafe { command.pre_exec(in_child) }
}

/// Restores the default for every signal, since `exec` keeps what a parent such as `nohup` ignored
/// or blocked.
fn reset_signals() {
    const STANDARD_SIGNALS: std::ops::Range<i32> = 1..32;
    let mut none = std::mem::MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises `none` before it is read, and `SIG_DFL` runs no code of ours.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
        for signal in STANDARD_SIGNALS {
            libc::signal(signal, libc::SIG_DFL);
        }
    }
}
