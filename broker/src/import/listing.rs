//! Finds the sessions that another agent has had in a folder.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde_json::Value;
use snaga_shared::{OtherAgent, SessionFile, SessionFiles, Timestamp};

use super::item::Item;
use super::lines::JsonLines;
use super::source::{SessionSource, codex_files_in, files_below};
use crate::settings::Environment;
use crate::{files, text};

const MOST_LISTED: usize = 500;

/// A session whose first so many lines hold no message is not listed.
const LINES_SEARCHED: usize = 1000;
const TITLE_CHARS: usize = 80;

/// Claude Code cuts the name of a project's folder to this length, and adds a hash.
const CLAUDE_NAME_LENGTH: usize = 200;

/// Returns the sessions, latest first. It blocks.
pub fn list(agent: OtherAgent, folder: &Path, environment: &Environment) -> SessionFiles {
    let home_of = |variable, usual| {
        let home = Path::new(environment.get("HOME").unwrap_or("/"));
        files::with_home(environment.get(variable).filter(|path| !path.is_empty()).unwrap_or(usual), home)
    };
    let written = folder.to_string_lossy();
    let searched = match agent {
        OtherAgent::Claude => {
            claude_folder(&home_of("CLAUDE_CONFIG_DIR", "~/.claude").join("projects"), &written)
        }
        OtherAgent::Codex => home_of("CODEX_HOME", "~/.codex").join("sessions"),
        OtherAgent::Pi => {
            let name = format!("--{}--", written.trim_start_matches('/').replace(['/', '\\', ':'], "-"));
            home_of("PI_CODING_AGENT_DIR", "~/.pi/agent").join("sessions").join(name)
        }
    };
    let paths: Vec<_> = match agent {
        OtherAgent::Codex => codex_files_in(&searched).collect(),
        OtherAgent::Claude | OtherAgent::Pi => files_below(&searched, 1).collect(),
    };
    let has_extension =
        |path: &PathBuf, wanted| path.extension().is_some_and(|extension| extension == wanted);
    let compressed = paths.iter().filter(|path| has_extension(path, "zst")).count();
    let mut files: Vec<_> =
        paths.iter().filter(|path| has_extension(path, "jsonl")).filter_map(|path| describe(path)).collect();
    files.sort_by_key(|file| Reverse((file.modified, file.path.clone())));

    let mut threads = HashSet::new();
    let is_wanted = |file: &SessionFile| {
        // Only the latest file of a thread has all of it.
        agent != OtherAgent::Codex
            || codex_thread(file.path.as_ref(), folder).is_some_and(|id| threads.insert(id))
    };
    let titled = |file: SessionFile| Some(SessionFile { title: title_of(file.path.as_ref())?, ..file });
    let files = files.into_iter().filter(is_wanted).filter_map(titled).take(MOST_LISTED).collect();
    SessionFiles { files, searched: searched.display().to_string(), compressed }
}

fn claude_folder(projects: &Path, folder: &str) -> PathBuf {
    let letter = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let name: String = folder.encode_utf16().map(letter).collect();
    if name.len() <= CLAUDE_NAME_LENGTH {
        return projects.join(name);
    }
    let start = &name[..CLAUDE_NAME_LENGTH];
    let mut all = projects.read_dir().into_iter().flatten().flatten();
    let found = all.find(|entry| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()));
    found.map_or_else(|| projects.join(start), |entry| entry.path())
}

fn describe(path: &Path) -> Option<SessionFile> {
    let found = path.metadata().ok()?;
    let modified = Timestamp(0).plus(found.modified().ok()?.duration_since(UNIX_EPOCH).ok()?);
    Some(SessionFile { path: path.to_str()?.to_owned(), modified, bytes: found.len(), title: String::new() })
}

/// Returns the id of a file's thread, if a person has had that in `folder`.
fn codex_thread(path: &Path, folder: &Path) -> Option<String> {
    let first = JsonLines::new(files::as_utf8(files::open_regular(path).ok()?)).next()?.ok()?.value;
    let header = &first["payload"];
    let is_here = Path::new(header["cwd"].as_str()?).canonicalize().ok()? == folder;
    let id = header["id"].as_str().map_or_else(|| path.display().to_string(), str::to_owned);
    (is_here && header["source"]["subagent"] == Value::Null).then_some(id)
}

fn title_of(path: &Path) -> Option<String> {
    let source = SessionSource::open(path).ok()??;
    let lines = source.lines().take(LINES_SEARCHED).map_while(Result::ok);
    let mut command = None;
    for item in lines.flat_map(|read| read.line.items) {
        match item {
            Item::Message(content) => return Some(text::preview(&content.text, TITLE_CHARS)),
            Item::SlashCommand(text) => command = Some(text),
            Item::Piece { .. } => return Some(text::preview(&command.unwrap_or_default(), TITLE_CHARS)),
            _ => {}
        }
    }
    None
}
