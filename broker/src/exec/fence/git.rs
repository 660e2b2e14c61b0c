//! Lets a command commit, and keeps it from what git would later run with the user's rights.

use std::fs;
use std::path::{Path, PathBuf};

use super::RUNS_LATER;
use super::home::Home;
use super::rules::{Rules, is_missing, real};
use crate::exec::sandbox::{Access, Placeholder};
use crate::files;

const FILE_LIMIT: u64 = 1 << 20;

/// Of configuration files that include each other.
const MOST_CONFIGS: usize = 32;

pub fn add_repository(rules: &mut Rules, workspace: &Path, home: &Home) {
    let mut configs = home.git_configs().to_vec();
    let is_root = |folder: &&Path| folder.join(".git").exists() && !is_missing(&folder.join(".git"));
    let root = workspace.ancestors().find(is_root);
    match root {
        // An empty folder here would hide the repository above from some tools.
        Some(root) if root != workspace => rules.guard_real(&workspace.join(".git"), Some(Placeholder::Link)),
        Some(_) => {}
        None => rules.guard_real(&workspace.join(".git"), Some(Placeholder::Folder)),
    }
    if let Some(root) = root {
        rules.show_surroundings(root);
        rules.guard(&root.join(".snaga"), Some(Placeholder::Folder));
        configs.extend(add_git_folders(rules, root));
    }
    guard_configs(rules, configs, root.unwrap_or(workspace), home);
}

/// Returns the repository's configuration files.
fn add_git_folders(rules: &mut Rules, root: &Path) -> Vec<PathBuf> {
    let dot_git = root.join(".git");
    // In a linked worktree or a submodule, `.git` is a file that names the real folder.
    let pointer = read(&dot_git).and_then(|text| Some(root.join(text.strip_prefix("gitdir:")?.trim())));
    if !dot_git.is_dir() || dot_git.is_symlink() {
        rules.guard(&dot_git, None);
    }
    let own = real(&pointer.unwrap_or(dot_git.clone()));
    let common = read(&own.join("commondir")).map_or(own.clone(), |path| real(&own.join(path.trim())));
    // The pointers come with the project, and must not open just any folder.
    let is_plain = common == dot_git && own == dot_git && dot_git.is_dir();
    let is_repository =
        own.starts_with(&common) && own.join("HEAD").is_file() && common.join("objects").is_dir();
    if !is_plain && !is_repository {
        return Vec::new();
    }

    rules.show_surroundings(&common);
    rules.set(&common, Access::Write, RUNS_LATER);
    guard_hooks(rules, &common.join("hooks"));
    rules.guard(&common.join("commondir"), Some(Placeholder::CommonDir));
    // These have hooks, configuration and pointers of their own.
    rules.guard(&common.join("modules"), Some(Placeholder::Folder));
    rules.guard(&common.join("worktrees"), None);
    if own != common {
        rules.set(&own, Access::Write, RUNS_LATER);
        ["commondir", "gitdir"].iter().for_each(|name| rules.guard(&own.join(name), None));
    }
    let mut configs = vec![common.join("config")];
    if read(&configs[0]).is_some_and(|text| settings(&text).any(|(key, _)| key == "worktreeconfig")) {
        configs.extend([&common, &own].map(|folder| folder.join("config.worktree")));
    }
    configs
}

/// Guards these files, those that they include, and the folders that they take hooks from.
fn guard_configs(rules: &mut Rules, mut configs: Vec<PathBuf>, root: &Path, home: &Home) {
    for _ in 0..MOST_CONFIGS {
        let Some(config) = configs.pop() else { return };
        rules.guard(&config, Some(Placeholder::File));
        for (key, value) in settings(&read(&config).unwrap_or_default()) {
            match key.as_str() {
                "hookspath" => guard_hooks(rules, &root.join(home.expand(value))),
                "path" => configs.extend(config.parent().map(|folder| folder.join(home.expand(value)))),
                _ => {}
            }
        }
    }
    configs.iter().for_each(|config| rules.guard(config, Some(Placeholder::File)));
}

fn guard_hooks(rules: &mut Rules, folder: &Path) {
    rules.guard(folder, Some(Placeholder::Folder));
    // A hook is often a link to a script in the project.
    for hook in fs::read_dir(folder).into_iter().flatten().flatten() {
        if hook.file_type().is_ok_and(|kind| kind.is_symlink()) {
            rules.guard(&hook.path(), Some(Placeholder::File));
        }
    }
}

/// Keys in lower case, without their sections. To take too many only guards too much.
fn settings(config: &str) -> impl Iterator<Item = (String, &str)> {
    config.lines().filter_map(|line| {
        let (key, value) = line.split_once('=')?;
        let value = match value.trim().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next()?,
            None => value.split(['#', ';']).next()?.trim(),
        };
        Some((key.rsplit(']').next()?.trim().to_lowercase(), value)).filter(|_| !value.is_empty())
    })
}

fn read(path: &Path) -> Option<String> {
    files::read_authored(path, FILE_LIMIT).ok().flatten()
}
