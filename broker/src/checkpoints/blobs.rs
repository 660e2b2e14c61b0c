//! Asks git for the files that it holds.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};
use aws_lc_rs::digest;
use rustc_hash::FxHashSet;

use super::stamp::Stamp;
use crate::git::{GitLauncher, layout, project};
use crate::settings::Environment;

/// A file in git's store.
#[derive(Clone)]
pub struct Blob {
    pub name: String,
    pub size: usize,
}

/// The names of the blobs that the last commit has in a workspace.
#[derive(Default)]
pub struct Committed(FxHashSet<String>);

impl Committed {
    /// Works out the name that git gives these bytes, which is many times quicker than reading its copy.
    pub fn blob_holding(&self, bytes: &[u8]) -> Option<Blob> {
        let is_sha256 = self.0.iter().next()?.len() == 2 * digest::SHA256_OUTPUT_LEN;
        let algorithm = if is_sha256 { &digest::SHA256 } else { &digest::SHA1_FOR_LEGACY_USE_ONLY };
        let mut hash = digest::Context::new(algorithm);
        hash.update(format!("blob {}\0", bytes.len()).as_bytes());
        hash.update(bytes);
        let name = hex::encode(hash.finish());
        self.0.contains(&name).then_some(Blob { name, size: bytes.len() })
    }
}

/// The repository that a workspace lies in.
pub struct Repository<'a> {
    pub workspace: &'a Path,
}

impl Repository<'_> {
    /// Returns a stamp that changes when git collects its garbage, or the repository is replaced. Returns
    /// `None` if there is no repository.
    pub fn stamp(&self) -> Option<Stamp> {
        let objects =
            layout::common_folder(&layout::own_folder(project::root(self.workspace))).join("objects");
        let packs = objects.join("pack").metadata().ok()?;
        Some(Stamp::of((packs.ino(), packs.ctime(), packs.ctime_nsec())))
    }

    pub fn committed(&self) -> Result<Committed> {
        let answer = self.ask(&["ls-tree", "-r", "HEAD"], &[])?;
        let name = |line: &str| Some(line.split_once('\t')?.0.split_once(" blob ")?.1.to_owned());
        Ok(Committed(String::from_utf8_lossy(&answer).lines().filter_map(name).collect()))
    }

    /// Returns the blob that each name stands for, if git has it. A name holds no line break.
    pub fn find(&self, names: &[&str]) -> Result<Vec<Option<Blob>>> {
        let answer = self.ask(&["cat-file", "--buffer", "--batch-check"], names)?;
        let found: Vec<_> = String::from_utf8_lossy(&answer).lines().map(header).collect();
        ensure!(found.len() == names.len(), "git gave an answer of the wrong length");
        Ok(found)
    }

    /// Returns the bytes of each blob that git still has, as they are stored and through no filter.
    pub fn read(&self, blobs: &[&Blob]) -> Result<Vec<Option<Vec<u8>>>> {
        let names: Vec<_> = blobs.iter().map(|blob| blob.name.as_str()).collect();
        let answer = self.ask(&["cat-file", "--buffer", "--batch"], &names)?;
        let mut rest = &answer[..];
        let mut next = || {
            let (line, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
            rest = after;
            let (bytes, after) = rest.split_at_checked(header(str::from_utf8(line).ok()?)?.size)?;
            rest = after.get(1..)?;
            Some(bytes.to_vec())
        };
        Ok(blobs.iter().map(|_| next()).collect())
    }

    /// A workspace's checkpoints belong to no one session, so git is found on the broker's own path.
    fn ask(&self, arguments: &[&str], names: &[&str]) -> Result<Vec<u8>> {
        let environment = Environment::default().with("PATH", env::var_os("PATH").unwrap_or_default());
        let mut git = GitLauncher::in_checkout(self.workspace, &environment)?;
        git.set_variable("GIT_NO_REPLACE_OBJECTS", "1");
        let input = String::from_iter(names.iter().flat_map(|name| [*name, "\n"]));
        Ok(git.run(arguments, input.as_bytes())?.stdout)
    }
}

/// Reads a line such as `NAME blob SIZE`.
fn header(line: &str) -> Option<Blob> {
    let (name, size) = line.trim_end().split_once(" blob ")?;
    let size = size.parse().ok().filter(|_| name.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    Some(Blob { name: name.to_owned(), size })
}
