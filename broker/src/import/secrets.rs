//! Learns the secrets that a conversation has shown, which the project's files may no longer hold.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::calls::Call;
use super::item::{Item, OWN_COMMAND, Piece};
use crate::record::ToolName;
use crate::secrets::{Secrets, holds_secrets};

/// What prints the environment is taken to print a file of this name.
const FILE_OF_VARIABLES: &str = ".env";

pub struct SecretFinder<'a> {
    secrets: &'a Secrets,
    workspace: &'a Path,
    /// These are the calls, by their ids, whose results will show a file with secrets.
    awaited: HashMap<String, Showing>,
}

struct Showing {
    file: PathBuf,
    /// A command may print other things too, whose hashes and ids are no secrets.
    is_by_command: bool,
}

impl<'a> SecretFinder<'a> {
    pub fn new(secrets: &'a Secrets, workspace: &'a Path) -> Self {
        Self { secrets, workspace, awaited: HashMap::new() }
    }

    pub fn look_at(&mut self, item: &Item) {
        match item {
            Item::Piece { piece: Piece::Call(call), .. } => self.look_at_call(call),
            Item::Command(command) => {
                self.secrets.look_at_command(command);
                self.await_output(OWN_COMMAND, command);
            }
            Item::Result { id, content, .. } => {
                self.secrets.look_at_patch(&content.text);
                if let Some(Showing { file, is_by_command }) = self.awaited.remove(id) {
                    let is_all_of_it = !is_by_command || content.text.contains("PRIVATE KEY-----");
                    let lines = content.text.lines().map(without_number);
                    self.learn(&file, lines.filter(|line| is_all_of_it || sets_a_variable(line)));
                }
            }
            _ => {}
        }
    }

    fn look_at_call(&mut self, call: &Call) {
        if let Some(command) = call.argument("command") {
            if let Some(file) = self.await_output(&call.id, command) {
                self.learn(&file, command.split(['\n', '"', '\'']).filter(|part| sets_a_variable(part)));
            }
        } else if let Some(file) = call.argument("path").map(PathBuf::from).filter(|path| holds_secrets(path))
        {
            let written = call.arguments.iter().filter(|(name, _)| *name != "path");
            self.learn(&file, written.flat_map(|(_, value)| strings_in(value)));
            self.awaited.insert(call.id.clone(), Showing { file, is_by_command: false });
        } else if call.is_of(ToolName::ApplyPatch) {
            let sections = call.argument("input").unwrap_or_default().split("\n*** ");
            for (header, changes) in sections.filter_map(|section| section.split_once('\n')) {
                let file = Path::new(header.split_once("File: ").unwrap_or_default().1);
                self.learn(file, changes.lines().filter_map(|line| line.strip_prefix([' ', '+', '-'])));
            }
        }
    }

    /// Returns the file with secrets that a command names, if it names one.
    fn await_output(&mut self, id: &str, command: &str) -> Option<PathBuf> {
        let words = command.split(|c: char| c.is_whitespace() || "<>;|&'\"".contains(c));
        let mut files =
            words.map(|word| if ["env", "printenv"].contains(&word) { FILE_OF_VARIABLES } else { word });
        let file = PathBuf::from(files.find(|file| holds_secrets(Path::new(file)))?);
        self.awaited.insert(id.to_owned(), Showing { file: file.clone(), is_by_command: true });
        Some(file)
    }

    fn learn<'t>(&self, file: &Path, lines: impl Iterator<Item = &'t str>) {
        if holds_secrets(file) {
            self.secrets
                .look_at_bytes(&self.workspace.join(file), Vec::from_iter(lines).join("\n").as_bytes());
        }
    }
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

/// Takes off the number that a read, or `grep -n`, puts before a line.
fn without_number(line: &str) -> &str {
    let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(['\t', '→', ':']).unwrap_or(line)
}

fn sets_a_variable(line: &str) -> bool {
    let name = line.split_once('=').map(|(name, _)| name.trim().trim_start_matches("export "));
    name.is_some_and(|name| !name.is_empty() && !name.contains(char::is_whitespace))
}
