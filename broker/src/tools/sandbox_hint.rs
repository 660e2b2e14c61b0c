//! Tells the model when the sandbox may be why a command failed. The kernel does not say what it
//! refused, so this goes by what the command names and prints.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::CallContext;
use crate::settings::Execution;

const BYTES_LOOKED_AT: u64 = 8 << 10;

// The signs are in lower case.
const SIGNS_OF_A_WRITE: [&str; 2] = ["read-only file system", "resource busy"];
const SIGNS_OF_THE_NETWORK: [&str; 7] = [
    "network is unreachable",
    "could not resolve",
    "failure in name resolution",
    "eai_again",
    "enetunreach",
    "offline mode",
    "--offline",
];
/// These have other causes too, so they count only after a failure.
const SIGNS_OF_A_CONNECTION: [&str; 4] =
    ["connection refused", "econnrefused", "failed to connect", "no matching distribution"];
const SIGNS_OF_A_PRIVILEGE: [&str; 3] = ["operation not permitted", "no new privileges", "permission denied"];

pub fn last_lines(output: &Path) -> String {
    let mut bytes = Vec::new();
    // With nothing to read there is nothing to explain.
    let _ = File::open(output).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES_LOOKED_AT)))?;
        file.take(BYTES_LOOKED_AT).read_to_end(&mut bytes)
    });
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Returns a hint for the footer of a command with these `words`, if the sandbox may have been in its way.
pub fn explain<'a>(
    words: impl Iterator<Item = &'a str>,
    printed: &str,
    has_failed: bool,
    context: &CallContext,
) -> Option<String> {
    let CallContext { workspace, settings, .. } = context;
    let fence = &workspace.fence;
    let printed = printed.to_lowercase();
    if let Some(why) = fence.unenforced() {
        return (settings.execution == Execution::Sandbox)
            .then(|| format!("it ran unconfined, because {why}"));
    }
    let shows = |signs: &[&str]| signs.iter().any(|sign| printed.contains(sign));
    let hidden = words.filter(|word| word.contains('/')).find_map(|word| {
        let real = workspace.resolve(&word.replacen("$HOME", "~", 1));
        let why = fence.hides(&real)?;
        Some(format!("hides {word}, because {why}"))
    });
    let cause = match (hidden, fence.read_only()) {
        (Some(cause), _) => cause,
        (_, Some(why)) if shows(&SIGNS_OF_A_WRITE) => {
            format!("lets commands write only to /tmp, because {why}")
        }
        _ if shows(&SIGNS_OF_A_WRITE) => {
            "lets commands write only to the working folder, /tmp and authorised paths, \
             and not to git's hooks and config or to .snaga"
                .into()
        }
        _ if fence.is_offline()
            && (shows(&SIGNS_OF_THE_NETWORK) || has_failed && shows(&SIGNS_OF_A_CONNECTION)) =>
        {
            "has no network, except to servers that your commands started".into()
        }
        _ if has_failed && shows(&SIGNS_OF_A_PRIVILEGE) => {
            "keeps commands from privileges, devices, and other programs' processes and sockets".into()
        }
        _ => return None,
    };
    let remedy = match fence.read_only() {
        Some(_) => "tell the user",
        None => "call again with unconfined=true to ask the user",
    };
    Some(format!("the sandbox {cause}. If that is in the way, {remedy}"))
}
