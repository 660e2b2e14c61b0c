//! What a call does, in the terms that rules are written in.

use std::path::PathBuf;

use super::Effect;

#[derive(Clone)]
pub enum Act {
    Read(PathBuf),
    Edit(PathBuf),
    Run(CommandLine),
    Mcp { server: String, tool: String },
}

#[derive(Clone)]
pub struct CommandLine {
    pub text: String,
    pub reader: CommandReader,
}

/// What gets the text of a command line.
#[derive(Clone, PartialEq)]
pub enum CommandReader {
    /// A new shell runs it in this folder.
    NewShell(PathBuf),
    /// It is typed into a shell, whose folder is not known.
    OpenShell,
    /// It is typed into a shell with keys that edit the line or recall another, so anything may come of it.
    EditedLine,
    /// It is typed into another program, for which it need not be a command at all.
    OtherProgram,
}

impl Act {
    /// Returns the acts that follow from an effect alone. A command's or a server's tool must name its own.
    pub fn all_of(effect: &Effect) -> Vec<Self> {
        match effect {
            Effect::Read(path) => vec![Self::Read(path.clone())],
            Effect::Write(path) => vec![Self::Edit(path.clone())],
            Effect::Patch(paths) => paths.iter().cloned().map(Self::Edit).collect(),
            Effect::None
            | Effect::Sleep
            | Effect::Job(_)
            | Effect::Command { .. }
            | Effect::ChangeMemory
            | Effect::CloseTerminal
            | Effect::Question
            | Effect::Gate
            | Effect::Foreign
            | Effect::Delegation { .. } => Vec::new(),
        }
    }
}
