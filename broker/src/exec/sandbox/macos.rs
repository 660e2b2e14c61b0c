//! The sandbox on macOS, where each command is started through `sandbox-exec` and there is no init.

use std::os::fd::OwnedFd;
use std::process::{Command, ExitCode};
use std::{fs, io};

use anyhow::{Result, bail};
use rustix::process::Pid;

use super::confinement::{Collected, Confinement, Method, NetworkTable};
use super::scratch::Scratch;
use super::seatbelt;
use crate::exec::program::{Program, Streams};

/// These are tried in order.
pub const METHODS: &[Method] = &[Method::Seatbelt];

/// Returns a command that confines itself before it runs `program`.
pub fn confined_command(program: &Program, confinement: &Confinement, streams: Streams) -> Result<Command> {
    fs::create_dir_all(confinement.scratch.temporary_folder())?;
    let mut arguments = seatbelt::arguments(confinement);
    arguments.push(program.path.clone());
    arguments.extend_from_slice(&program.arguments);
    let wrapped = Program { path: "/usr/bin/sandbox-exec".into(), arguments, ..program.clone() };
    Ok(wrapped.command(streams)?)
}

/// Seatbelt can forbid a name that does not exist, and needs no placeholders.
pub fn remove_abandoned_placeholders(_: &Scratch) {}

pub fn run_init() -> ExitCode {
    ExitCode::FAILURE
}

pub enum Init {}

impl Init {
    pub fn start(_bell: OwnedFd) -> Result<Self> {
        bail!("namespaces need Linux")
    }

    pub fn pid(&self) -> Pid {
        match *self {}
    }

    pub fn spawn(&self, _: Program, _: Confinement, _streams: Streams) -> io::Result<Pid> {
        match *self {}
    }

    pub fn collect(&self) -> io::Result<Collected> {
        match *self {}
    }

    pub fn socket(&self, _is_ipv6: bool) -> io::Result<OwnedFd> {
        match *self {}
    }

    pub fn table(&self, _: NetworkTable) -> io::Result<String> {
        match *self {}
    }

    pub fn end(&self) {}
}
