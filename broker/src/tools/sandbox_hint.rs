//! Tells the model when the sandbox is why a command failed. The kernel tells only the command which file it
//! has refused, so this takes the paths from the command's complaints and asks the fence about them.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::{CallContext, ToolOutput, Workspace};
use crate::exec::FileAct;
use crate::settings::Execution;

const BYTES_LOOKED_AT: u64 = 8 << 10;
const PATHS_LOOKED_AT: usize = 16;

// The signs are in lower case.
const SIGNS_OF_A_WRITE: [&str; 3] = ["read-only file system", "resource busy", "erofs"];
const SIGNS_OF_ABSENCE: [&str; 4] = ["no such file", "enoent", "not found", "does not exist"];
const SIGNS_OF_SIGNING: [&str; 3] = ["failed to sign", "signing failed", "failed to write commit object"];
const SIGNS_OF_A_PRIVILEGE: [&str; 3] = ["operation not permitted", "no new privileges", "permission denied"];
/// Git says this of the device that stands for a denied file.
const SIGNS_OF_A_DEVICE: [&str; 2] = ["can only add regular files", "unsupported file type"];

pub fn last_lines(output: &Path) -> String {
    let mut bytes = Vec::new();
    // With nothing to read there is nothing to explain.
    let _ = File::open(output).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES_LOOKED_AT)))?;
        file.take(BYTES_LOOKED_AT).read_to_end(&mut bytes)
    });
    String::from_utf8_lossy(&bytes).into_owned()
}

/// What is known of a command that has ended.
pub struct Ended<'a> {
    /// These are the words of its script.
    pub words: Vec<&'a str>,
    pub printed: &'a str,
    /// It has failed, or is a pipeline whose status would not show that.
    pub may_have_failed: bool,
}

impl Ended<'_> {
    /// Yields the words in the lines that show one of `signs`, the last line first.
    fn words_beside<'a>(&'a self, signs: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let shows = |line: &&str| signs.iter().any(|sign| line.to_lowercase().contains(sign));
        let is_border = |c: char| c.is_whitespace() || "'\"`‘’“”:,()[]".contains(c);
        let words = self.printed.lines().rev().filter(shows).flat_map(move |line| line.split(is_border));
        words.filter(|word| !word.is_empty())
    }

    fn paths_beside<'a>(&'a self, signs: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.words_beside(signs).filter(|word| word.starts_with(['/', '~'])).take(PATHS_LOOKED_AT)
    }

    /// Returns the first hidden place that the command has named or complained of, with the reason.
    fn hidden_place(&self, workspace: &Workspace) -> Option<(String, &'static str)> {
        let signs = [&SIGNS_OF_ABSENCE[..], &SIGNS_OF_A_WRITE, &SIGNS_OF_A_PRIVILEGE].concat();
        let has_barriers = workspace.fence.barriers().restricts_anything();
        let named = self.words.iter().copied().filter(|word| word.contains('/') || has_barriers);
        // Rules hide files of the project, which programs call by relative paths.
        let signs_of_a_rule = [&SIGNS_OF_A_DEVICE[..], &SIGNS_OF_A_PRIVILEGE].concat();
        let relative = self.words_beside(&signs_of_a_rule).take(PATHS_LOOKED_AT).filter(|_| has_barriers);
        named.chain(self.paths_beside(&signs)).chain(relative).find_map(|word| {
            let real = workspace.resolve(&word.replacen("$HOME", "~", 1));
            let (hidden, why) = workspace.fence.hides(&real)?;
            Some((hidden.display().to_string(), why))
        })
    }

    /// Returns a file in the session's own `/tmp` that the command has missed, and that `exists` there or not.
    fn missed_temporary_file(&self, exists: bool, workspace: &Workspace) -> Option<&str> {
        self.paths_beside(&SIGNS_OF_ABSENCE).find(|word| {
            let real = workspace.resolve(word);
            workspace.fence.is_private(&real) && real.exists() == exists
        })
    }
}

/// Adds to the footer of a command's result what the sandbox had to do with it. It may block.
pub fn add(output: &mut ToolOutput, ended: &Ended, is_unconfined: bool, context: &CallContext) {
    let Some(footer) = &mut output.footer else { return };
    let hint =
        if is_unconfined { explain_unconfined(ended, &context.workspace) } else { explain(ended, context) };
    footer.extend(context.holder.take_notices().chain(hint).map(|remark| format!("; {remark}")));
}

/// Returns a hint for the footer of a command that has left the sandbox.
fn explain_unconfined(ended: &Ended, workspace: &Workspace) -> Option<String> {
    let path = ended.missed_temporary_file(true, workspace)?;
    Some(format!("{path} is in the sandbox's own /tmp, which an unconfined command does not see"))
}

/// Returns a hint for the footer of a command, if the sandbox may have been in its way.
fn explain(ended: &Ended, context: &CallContext) -> Option<String> {
    let CallContext { workspace, settings, .. } = context;
    let fence = &workspace.fence;
    if let Some(why) = fence.unenforced() {
        return (settings.execution == Execution::Sandbox)
            .then(|| format!("it ran unconfined, because {why}"));
    }
    let printed = ended.printed.to_lowercase();
    let has_failed = ended.may_have_failed;
    let shows = |signs: &[&str]| signs.iter().any(|sign| printed.contains(sign));
    let hidden = ended.hidden_place(workspace);
    let is_barred = |(place, _): &(String, _)| fence.barriers().is_denied(FileAct::Read, Path::new(place));
    let can_ask = fence.read_only().is_none() && !hidden.as_ref().is_some_and(is_barred);
    if has_failed && shows(&SIGNS_OF_SIGNING) {
        return Some(how_to_allow_signing(ended, workspace));
    }
    // Without mounts, a write is refused in the same words as a privilege.
    let is_write_refused =
        shows(&SIGNS_OF_A_WRITE) || !fence.has_own_temporary_folder() && shows(&SIGNS_OF_A_PRIVILEGE);
    let temporary = if fence.has_own_temporary_folder() { "/tmp" } else { "$TMPDIR" };
    let cause = match (hidden, fence.read_only()) {
        (Some((place, why)), _) => format!("hides {place}, because {why}"),
        (_, Some(why)) if is_write_refused => {
            format!("lets commands write only to {temporary}, because {why}")
        }
        _ if is_write_refused && fence.barriers().restricts_anything() => format!(
            "lets commands write only to the working folder, {temporary} and authorised paths, \
             and not to git's hooks and config, to .snaga or to files that the user's rules protect"
        ),
        _ if is_write_refused => format!(
            "lets commands write only to the working folder, {temporary} and authorised paths, \
             and not to git's hooks and config or to .snaga"
        ),
        _ if has_failed && shows(&SIGNS_OF_A_PRIVILEGE) => {
            "keeps commands from privileges, devices, and other programs' processes and sockets".into()
        }
        _ => {
            let path = ended.missed_temporary_file(false, workspace)?;
            return Some(format!(
                "{path} is not in this session's /tmp. The sandbox gives each agent its own, until `snaga kill`"
            ));
        }
    };
    let remedy = if can_ask { "call again with unconfined=true to ask the user" } else { "tell the user" };
    Some(format!("the sandbox {cause}. If that is in the way, {remedy}"))
}

/// Whoever can sign with a key can also copy it, so that stays the user's decision.
fn how_to_allow_signing(ended: &Ended, workspace: &Workspace) -> String {
    let is_hidden = |path: &&str| workspace.fence.hides(&workspace.resolve(path)).is_some();
    let key = ended.paths_beside(&SIGNS_OF_ABSENCE).find(is_hidden).filter(|path| !path.contains("gnupg"));
    let command = match key {
        Some(key) => format!("/paths read {}", key.trim_end_matches(".pub")),
        None if ended.printed.contains("gpg") => "/paths write ~/.gnupg".to_owned(),
        None => "/paths read PATH-OF-THE-KEY".to_owned(),
    };
    format!(
        "the sandbox hides signing keys and their agents. To sign once, call again with unconfined=true. The \
         user can allow it for this session with `{command}`"
    )
}
