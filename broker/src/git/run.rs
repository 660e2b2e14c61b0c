//! Runs git. It runs outside the sandbox here, so it must start no program that a repository names.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::{Instant, sleep, timeout};

use crate::settings::Environment;
use crate::text;

/// Checking a large repository out takes a while.
const PATIENCE: Duration = Duration::from_secs(120);

/// An editor holds the index for a moment each time that it looks, and nothing announces the end of that.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_RETRY: Duration = Duration::from_millis(50);

const COMPLAINT_BYTES: usize = 2000;

const INHERITED: [&str; 9] = [
    "PATH",
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
];

const ALWAYS: [&str; 9] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "gc.auto=0",
    "log.showSignature=false",
    "maintenance.auto=false",
    "safe.bareRepository=explicit",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
];

/// These keys have a part that their writer chooses, or a value that matters only where it is missing.
const KEYS_LOOKED_UP: &str =
    r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver|branch\..*\.mergeoptions|user\.(name|email))$";

const PLAIN_MERGE: &str = "git merge-file %A %O %B";

/// Git, set up for one folder.
#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    variables: BTreeMap<String, OsString>,
    /// These go in the environment, since a key can hold a `=`.
    config: BTreeMap<OsString, OsString>,
}

impl Git {
    pub async fn at(folder: &Path, environment: &Environment) -> Result<Self> {
        let inherited = INHERITED.map(|name| Some((name.to_owned(), environment.get(name)?.into())));
        let mut git = Self {
            folder: folder.to_owned(),
            variables: inherited.into_iter().flatten().collect(),
            config: BTreeMap::new(),
        };
        let found =
            git.output(&["config", "-z", "--show-scope", "--get-regexp", KEYS_LOOKED_UP], &[]).await?;
        // It exits with 1 if there is no such key.
        ensure!(matches!(found.status.code(), Some(0 | 1)), complaint(&found));
        git.config = overrides(&found.stdout, environment.get("EMAIL"));
        Ok(git)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn with_variable(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut git = self.clone();
        git.variables.insert(name.to_owned(), value.as_ref().to_owned());
        git
    }

    /// Returns what git prints, without the last line end.
    pub async fn text(&self, arguments: &[&str]) -> Result<String> {
        self.text_with_input(arguments, &[]).await
    }

    pub async fn text_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        let printed = succeeded(self.output(arguments, input).await?)?;
        Ok(String::from_utf8_lossy(&printed).trim_end_matches('\n').to_owned())
    }

    pub async fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        succeeded(self.output(arguments, &[]).await?)
    }

    /// Returns the paths that a command with `-z` prints.
    pub async fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(split_paths(&self.bytes(arguments).await?))
    }

    /// Runs a command that exits with 1 to say no, and returns `None` then.
    pub async fn answer(&self, arguments: &[&str]) -> Result<Option<String>> {
        let ran = self.output(arguments, &[]).await?;
        if ran.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&succeeded(ran)?).trim_end().to_owned()))
    }

    /// Returns the id of the object that `name` stands for, if there is one.
    pub async fn resolve(&self, name: &str) -> Result<Option<String>> {
        self.answer(&["rev-parse", "--quiet", "--verify", "--end-of-options", name]).await
    }

    /// Returns the commit that a branch is at. No text of `branch` is read as a revision.
    pub async fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        let ran =
            self.output(&["show-ref", "--verify", "--hash", &format!("refs/heads/{branch}")], &[]).await?;
        Ok(ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).trim().to_owned()))
    }

    /// Returns the branch that is checked out, or `None` for a detached `HEAD`.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        let head = self.answer(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned())))
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.text(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
    }

    pub async fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.answer(&["merge-base", "--is-ancestor", older, newer]).await?.is_some())
    }

    pub async fn paths_between(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["diff-tree", "-r", "-z", "--name-only", from, to, "--"]).await
    }

    /// Makes a commit that no branch holds yet, and returns its id.
    pub async fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let message = format!("{}\n", message.replace('\0', "").trim_end());
        self.text_with_input(&arguments, message.as_bytes()).await
    }

    /// Runs git to its end, however it exits. It is run again while another git holds a lock that it needs.
    pub async fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            let ran = self.run_once(arguments, input).await?;
            let is_locked_out = !ran.status.success() && complaint(&ran).contains(".lock': File exists");
            if !is_locked_out || Instant::now() >= deadline {
                return Ok(ran);
            }
            sleep(LOCK_RETRY).await;
        }
    }

    /// Git has a process group of its own, so that it finishes what it has begun even if the broker dies.
    async fn run_once(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let mut command = Command::new("git");
        command.current_dir(&self.folder).process_group(0).env_clear().envs(&self.variables);
        command.env("GIT_ALLOW_PROTOCOL", "none").env("GIT_CONFIG_COUNT", self.config.len().to_string());
        for (index, (key, value)) in self.config.iter().enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.args(ALWAYS.into_iter().flat_map(|setting| ["-c", setting]));
        command.arg("--no-optional-locks").args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot run git")?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let stdin = child.stdin.take();
        let feed = async move {
            if let Some(mut stdin) = stdin {
                // A git that stops reading says why when it exits.
                let _ = stdin.write_all(input).await;
            }
        };
        match timeout(PATIENCE, async { tokio::join!(child.wait_with_output(), feed).0 }).await {
            Ok(ran) => ran.context("cannot run git"),
            Err(_) => {
                // This signal lets it remove its lock files.
                let _ = group.map(|group| kill_process_group(group, Signal::TERM));
                bail!("git took more than {} s", PATIENCE.as_secs())
            }
        }
    }
}

pub fn split_paths(printed: &[u8]) -> Vec<PathBuf> {
    let names = printed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}

pub fn join_paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}

/// Names the first few of these files, for a sentence.
pub fn name_files(paths: &[PathBuf]) -> String {
    const NAMED: usize = 20;
    let mut names: Vec<_> = paths.iter().take(NAMED).map(|path| path.display().to_string()).collect();
    if paths.len() > NAMED {
        names.push(format!("and {} more", paths.len() - NAMED));
    }
    names.join(", ")
}

pub fn complaint(ran: &Output) -> String {
    text::preview(&String::from_utf8_lossy(&ran.stderr), COMPLAINT_BYTES)
}

fn succeeded(ran: Output) -> Result<Vec<u8>> {
    ensure!(ran.status.success(), "git says: {}", complaint(&ran));
    Ok(ran.stdout)
}

/// Returns the settings that leave only the user's own programs in force, and that give commits an author.
///
/// A filter that is `required` fails without its program, so nothing is ever committed unencrypted.
fn overrides(listing: &[u8], email: Option<&str>) -> BTreeMap<OsString, OsString> {
    let mut overrides = BTreeMap::from([
        (OsString::from("user.name"), OsString::from("snaga")),
        (OsString::from("user.email"), email.unwrap_or("snaga@localhost").into()),
    ]);
    let mut fields = listing.split(|byte| *byte == 0);
    while let Some((scope, entry)) = fields.next().zip(fields.next()) {
        let mut parts = entry.splitn(2, |byte| *byte == b'\n');
        let name = parts.next().unwrap_or_default();
        let value = parts.next().unwrap_or_default();
        let key = OsStr::from_bytes(name).to_owned();
        if name.starts_with(b"user.") {
            overrides.remove(&key);
        } else if name.starts_with(b"branch.") {
            overrides.insert(key, OsString::new());
        } else if matches!(scope, b"system" | b"global") {
            overrides.insert(key, OsStr::from_bytes(value).to_owned());
        } else {
            overrides.entry(key).or_insert(if name.starts_with(b"merge.") { PLAIN_MERGE } else { "" }.into());
        }
    }
    overrides
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_own_programs_stay_in_force() {
        for (listing, key, expected) in [
            ("local\0filter.x.clean\nevil\0", "filter.x.clean", Some("")),
            ("global\0filter.x.clean\nmine\0local\0filter.x.clean\nevil\0", "filter.x.clean", Some("mine")),
            ("worktree\0merge.a=b.driver\nevil\0", "merge.a=b.driver", Some(PLAIN_MERGE)),
            ("global\0branch.main.mergeoptions\n--squash\0", "branch.main.mergeoptions", Some("")),
            ("local\0user.name\nAda\0", "user.name", None),
            ("local\0user.name\nAda\0", "user.email", Some("snaga@localhost")),
        ] {
            let found = overrides(listing.as_bytes(), None);
            assert_eq!(found.get(OsStr::new(key)).and_then(|value| value.to_str()), expected, "{listing:?}");
        }
    }
}
