//! `snaga trust`: which texts of a project's files are trusted in which of its checkouts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::runtime::Handle;

use crate::git::project;
use crate::settings::{ProjectTrust, TrustedFile, hooks_and_allowances_in};
use crate::store::Store;
use crate::text;

/// `snaga trust` names this many files, and counts the rest.
const MOST_NAMED: usize = 12;

/// Returns what is trusted where `workspace` lies. It blocks.
pub fn of_workspace(store: &Store, workspace: &Path) -> Result<ProjectTrust> {
    Handle::current().block_on(store.trust_in(&project::main_root(workspace), project::root(workspace)))
}

/// Trusts the present files of the checkout around `folder`, in every checkout of the project. It blocks.
///
/// An earlier version stays trusted only in a checkout that holds it now. So a worktree goes on with its
/// settings, and nobody can bring back what the user has taken out.
pub fn grant(store: &Store, folder: &Path) -> Result<String> {
    let main_root = project::main_root(folder);
    let root = project::root(folder);
    let present = all_that_takes_trust(root, &main_root);
    let report = describe(&main_root, &present);
    let mut trusted: Vec<_> = present.into_iter().map(|file| (main_root.clone(), file)).collect();
    for other in project::checkouts(&main_root).iter().filter(|other| *other != root) {
        let so_far = of_workspace(store, other)?;
        let kept = all_that_takes_trust(other, &main_root).into_iter().filter(|file| so_far.includes(file));
        trusted.extend(kept.map(|file| (other.clone(), file)));
    }
    Handle::current().block_on(store.replace_trust(&main_root, trusted))?;
    Ok(report)
}

fn all_that_takes_trust(root: &Path, main_root: &Path) -> Vec<TrustedFile> {
    [TrustedFile::all_in(root), TrustedFile::instructions_in(root), hooks_and_allowances_in(root, main_root)]
        .concat()
}

/// Ties the trust that schema 2 gave to whole projects to the files that they have now. It blocks.
///
/// This must be done before any session runs, since an agent may write these files. Hooks get none, because
/// nothing kept the agents of that release from writing one.
pub fn tie_to_present_files(store: &Store) -> Result<()> {
    let runtime = Handle::current();
    for main_root in runtime.block_on(store.projects_trusted_by_name())? {
        let trusted = project::checkouts(&main_root).iter().flat_map(|root| files_of(root)).collect();
        runtime.block_on(store.replace_trust(&main_root, trusted))?;
    }
    Ok(())
}

fn files_of(checkout: &Path) -> impl Iterator<Item = (PathBuf, TrustedFile)> {
    TrustedFile::all_in(checkout).into_iter().map(|file| (checkout.to_owned(), file))
}

fn describe(main_root: &Path, files: &[TrustedFile]) -> String {
    let mut names: Vec<_> = files.iter().map(|file| &file.name).collect();
    // A file with hooks is trusted in parts.
    let mut named = HashSet::new();
    names.retain(|name| named.insert(*name));
    let mut lines = vec![format!("Trusted {}", main_root.display())];
    lines.extend(names.iter().take(MOST_NAMED).map(|name| format!("  {name}")));
    if names.len() > MOST_NAMED {
        lines.push(format!("  and {} more", text::grouped(names.len() - MOST_NAMED)));
    }
    let reminder = match files {
        [] => "It has no settings yet. Run this again once you have written some.",
        _ => "Run this again when one of these files has changed.",
    };
    lines.push(reminder.to_owned());
    lines.join("\n")
}
