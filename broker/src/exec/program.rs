//! A program to start, as a value that can be sent to the process that will be its parent.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use snaga_shared::inheritance::Inheritance;

use super::platform;

#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub path: OsString,
    pub arguments: Vec<OsString>,
    pub folder: PathBuf,
    /// Of two variables with one name, the later counts.
    pub environment: Vec<(OsString, OsString)>,
    pub inheritance: Option<Inheritance>,
    /// Its output is a pty, which is then its input and its controlling terminal too.
    pub has_terminal: bool,
}

/// What a program reads from and prints to.
pub struct Streams {
    output: OwnedFd,
    /// Without these it has no input but its terminal, and its errors go with its output.
    input_and_errors: Option<[OwnedFd; 2]>,
}

impl Streams {
    pub fn apart(input: OwnedFd, output: OwnedFd, errors: OwnedFd) -> Self {
        Self { output, input_and_errors: Some([input, errors]) }
    }

    /// Only a hook has one.
    pub fn has_input(&self) -> bool {
        self.input_and_errors.is_some()
    }
}

/// An init is sent the streams as a list.
#[cfg(target_os = "linux")]
impl Streams {
    pub fn into_list(self) -> Vec<OwnedFd> {
        self.input_and_errors.into_iter().flatten().chain([self.output]).collect()
    }

    pub fn from_list(mut list: Vec<OwnedFd>) -> Option<Self> {
        let output = list.pop()?;
        let input_and_errors = if list.is_empty() { None } else { Some(list.try_into().ok()?) };
        Some(Self { output, input_and_errors })
    }
}

impl<Output: Into<OwnedFd>> From<Output> for Streams {
    fn from(output: Output) -> Self {
        Self { output: output.into(), input_and_errors: None }
    }
}

impl Program {
    /// Returns a command that leads a session of its own, and adopts the orphans among its descendants.
    pub fn command(&self, Streams { output, input_and_errors }: Streams) -> io::Result<Command> {
        let (input, errors) = match input_and_errors {
            Some([input, errors]) => (input.into(), errors),
            None if self.has_terminal => (output.try_clone()?.into(), output.try_clone()?),
            None => (Stdio::null(), output.try_clone()?),
        };
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).current_dir(&self.folder);
        command.env_clear().envs(self.environment.iter().cloned());
        command.stdin(input).stdout(output).stderr(errors);
        snaga_shared::process::detach(&mut command);
        self.inheritance.iter().for_each(|inheritance| inheritance.impose_on(&mut command));
        let has_terminal = self.has_terminal;
        let in_child = move || {
            if has_terminal {
                rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            platform::adopt_orphans()
        };
        // SAFETY: the closure makes system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(in_child) };
        Ok(command)
    }
}
