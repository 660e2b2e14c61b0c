//! The signals that ask a process to end or to stop.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Signals {
    hangup: Signal,
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self {
            hangup: signal(SignalKind::hangup())?,
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    /// Waits for a signal, and returns the exit status that shells give a process which it ended.
    pub async fn next(&mut self) -> u8 {
        let kind = tokio::select! {
            _ = self.hangup.recv() => SignalKind::hangup(),
            _ = self.interrupt.recv() => SignalKind::interrupt(),
            _ = self.terminate.recv() => SignalKind::terminate(),
        };
        128 + kind.as_raw_value() as u8
    }
}

/// Yields each signal that ends a process by default, that it can catch, and that is not raised by a fault.
pub fn ending_signals() -> impl Iterator<Item = SignalKind> {
    use libc::*;
    let usual = [
        SIGHUP, SIGINT, SIGQUIT, SIGTRAP, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ,
        SIGVTALRM, SIGPROF, SIGSYS,
    ];
    #[cfg(target_os = "linux")]
    let usual = usual.into_iter().chain([SIGSTKFLT, SIGIO, SIGPWR]).chain(SIGRTMIN()..=SIGRTMAX());
    usual.into_iter().map(SignalKind::from_raw)
}

/// Has `send` raise SIGTSTP with its default effect, although this process catches that signal.
///
/// Unlike SIGSTOP, it stops nothing where there is no shell to continue the job.
pub fn with_default_stop<T>(send: impl FnOnce() -> T) -> T {
    // SAFETY: a zeroed `sigaction` is valid and means the default, and what is put back came from the kernel.
    unsafe {
        let default: libc::sigaction = std::mem::zeroed();
        let mut caught = default;
        libc::sigaction(libc::SIGTSTP, &default, &mut caught);
        let outcome = send();
        libc::sigaction(libc::SIGTSTP, &caught, std::ptr::null_mut());
        outcome
    }
}
