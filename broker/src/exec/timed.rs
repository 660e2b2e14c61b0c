//! Waits for a helper program, but not for ever.

use std::process::{Child, Output};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process_group};

/// Blocks until `child` has exited and closed its pipes. After `patience` it kills the child's
/// process group, which the child must lead, and fails with [`io::ErrorKind::TimedOut`].
pub fn output_within(child: Child, patience: Duration) -> io::Result<Output> {
    let group = Pid::from_child(&child);
    let (sender, output) = mpsc::channel();
    thread::Builder::new().name("waiter".into()).spawn(move || sender.send(child.wait_with_output()))?;
    output.recv_timeout(patience).unwrap_or_else(|_| {
        // The waiter has not collected the child, so no other process has its number.
        kill_process_group(group, Signal::KILL)?;
        let cause = format!("it did not end within {}", humantime::format_duration(patience));
        Err(io::Error::new(io::ErrorKind::TimedOut, cause))
    })
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use super::*;

    fn shell(script: &str) -> Child {
        Command::new("/bin/sh").args(["-c", script]).process_group(0).stdout(Stdio::piped()).spawn().unwrap()
    }

    #[test]
    fn a_program_that_ends_in_time_gives_its_output() {
        let output = output_within(shell("echo hello; exit 3"), Duration::from_secs(60)).unwrap();
        assert_eq!(output.stdout, b"hello\n");
        assert_eq!(output.status.code(), Some(3));
    }

    #[test]
    fn a_program_that_is_stopped_is_killed_with_its_children() {
        let mut child = shell("(sleep 60; echo survived) & echo; kill -STOP $$");
        let mut printed = child.stdout.take().unwrap();
        printed.read_exact(&mut [0]).unwrap();
        let error = output_within(child, Duration::from_millis(10)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        assert_eq!(io::read_to_string(printed).unwrap(), "");
    }
}
