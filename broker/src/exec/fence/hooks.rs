//! Keeps the agent from changing the hooks that watch over it, and the rules that lie in the same files.

use std::path::{Path, PathBuf};

use super::RUNS_LATER;
use super::resolver::Resolver;
use super::rules::{Rules, is_missing};
use crate::exec::sandbox::{PathAccess, Placeholder};
use crate::settings::{Environment, Maker, PROJECT_HOOK_FILES, Settings, own_hook_files};

/// The scripts of a project's hooks usually lie here, with the modules that they load.
const SCRIPT_FOLDERS: [&str; 2] = [".claude/hooks", ".codex/hooks"];

/// These say which tools a sub-agent lacks and what only the user may start. To Claude Code they can give hooks.
const INSTRUCTION_FOLDERS: [&str; 2] = [".claude/agents", ".claude/commands"];

pub struct HookGuards {
    /// Each is a folder, with the name of one of the user's own files in it.
    own_files: Vec<(PathBuf, &'static str)>,
    scripts: Vec<PathBuf>,
}

impl HookGuards {
    /// Does not touch the file system.
    pub fn new(settings: &Settings, environment: &Environment) -> Self {
        Self {
            own_files: own_hook_files(environment).map(|(folder, name, _)| (folder, name)).collect(),
            scripts: settings.hooks.active.iter().flat_map(|hook| hook.scripts.clone()).collect(),
        }
    }

    pub fn raise(&self, root: &Path, rules: &mut Rules, resolver: &mut Resolver) {
        // The user's own files need no trust, so none may be created where the home folder is writable.
        for (folder, name) in &self.own_files {
            let real = resolver.real(folder);
            if real.parent().is_some_and(|home| rules.access(home) == PathAccess::Write) && is_missing(&real)
            {
                rules.set(&real, PathAccess::Reserved(Placeholder::Folder), RUNS_LATER);
            }
            rules.guard(&folder.join(name), Some(Placeholder::File), resolver);
        }
        for path in guarded_names().map(|name| root.join(name)) {
            let folder = resolver.real(path.parent().unwrap_or(root));
            if resolver.is_folder(&folder) && !is_missing(&folder) {
                rules.guard(&path, None, resolver);
            } else if is_missing(&folder) {
                // Its neighbours, such as skills, can still be created.
                rules.keep_unchanged(&resolver.real(&path), RUNS_LATER);
            }
        }
        for script in &self.scripts {
            rules.guard(script, None, resolver);
        }
    }
}

/// A file that a command creates has no trust, so only a command that names one is kept from that.
pub fn reserve_named(script: &str, root: &Path, rules: &mut Rules) {
    let named = guarded_names().filter(|name| script.contains(name)).map(|name| root.join(name));
    for path in named {
        let first_missing = path.ancestors().take_while(|it| is_missing(it)).last();
        if let Some(missing) = first_missing.filter(|_| rules.at(&path).why == RUNS_LATER) {
            let placeholder =
                if missing.extension().is_some() { Placeholder::File } else { Placeholder::Folder };
            rules.set(missing, PathAccess::Reserved(placeholder), RUNS_LATER);
        }
    }
}

/// All of `.snaga` has a guard of its own.
fn guarded_names() -> impl Iterator<Item = &'static str> {
    let files = PROJECT_HOOK_FILES.into_iter().filter(|(_, maker)| *maker != Maker::Snaga);
    files.map(|(name, _)| name).chain(SCRIPT_FOLDERS).chain(INSTRUCTION_FOLDERS)
}
