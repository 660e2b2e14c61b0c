//! Confines a command that may only read, where there are no namespaces, as in Docker.

use std::fs;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetStatus, Scope, path_beneath_rules,
};

use super::{restrict, seccomp};
use crate::exec::platform;
use crate::exec::program::{Program, Streams};
use crate::exec::sandbox::confinement::{Confinement, PathAccess};

/// Returns a command that confines itself before it runs `program`.
pub fn confined_command(program: &Program, confinement: &Confinement, streams: Streams) -> Result<Command> {
    fs::create_dir_all(confinement.scratch.temporary_folder())
        .context("cannot create the private temporary folder")?;
    let mut readable = readable_trees(confinement);
    // The self-test runs it, wherever it lies.
    readable.push(platform::running_binary()?);
    let confinement = confinement.clone();
    let mut command = program.command(streams)?;
    restrict::before_exec(&mut command, move || {
        only_read(&readable, &confinement).context("cannot apply Landlock")?;
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let are_signals_scoped = strict.scope(Scope::Signal).is_ok();
        seccomp::without_namespaces(confinement.is_offline, are_signals_scoped)
            .context("cannot install a seccomp filter")?;
        restrict::drop_capabilities()
    });
    Ok(command)
}

fn only_read(readable: &[PathBuf], confinement: &Confinement) -> Result<()> {
    let everything = AccessFs::from_all(ABI::V5);
    let devices = confinement.paths.iter().filter(|(_, access)| *access == PathAccess::Device);
    let own_terminal = rustix::stdio::stdin().is_terminal().then_some(Path::new("/proc/self/fd/0"));
    let devices = devices.map(|(path, _)| path.as_path()).chain(own_terminal);
    let status = Ruleset::default()
        .handle_access(everything)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        // A right to list a folder holds for all below it, so the names in a hidden one do show.
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile | AccessFs::Execute))?
        .add_rules(path_beneath_rules(
            devices,
            AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::IoctlDev,
        ))?
        .add_rules(path_beneath_rules(
            [confinement.scratch.temporary_folder()],
            everything & !AccessFs::Refer,
        ))?
        .restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "this kernel has no Landlock");
    Ok(())
}

/// Landlock can only grant. To hide something is therefore to grant all that lies beside the way to it.
fn readable_trees(Confinement { paths, .. }: &Confinement) -> Vec<PathBuf> {
    let mut hidden = vec![Path::new("/dev")];
    let mut unvisited = vec![PathBuf::from("/")];
    for (path, access) in paths {
        match access {
            PathAccess::Hidden | PathAccess::Denied | PathAccess::Private => hidden.push(path),
            PathAccess::Read | PathAccess::Write | PathAccess::Reserved(_) | PathAccess::Cache => {
                unvisited.push(path.clone());
            }
            PathAccess::Device | PathAccess::Pinned | PathAccess::System => {}
        }
    }
    let mut trees = Vec::new();
    while let Some(path) = unvisited.pop() {
        // A rule for a link would be one for its target, which may be hidden.
        if hidden.contains(&path.as_path()) || path.is_symlink() {
            continue;
        }
        if hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            unvisited.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        } else {
            trees.push(path);
        }
    }
    trees
}
