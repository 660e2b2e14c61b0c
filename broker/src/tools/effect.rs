//! What a call would do, as a value that can be judged, shown and compared.

use std::path::PathBuf;

use snaga_shared::Seq;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The call changes nothing but what is committed with its result.
    None,
    /// The call changes nothing, but what follows it must wait for it.
    Sleep,
    /// The call reads the file at this real path, or the files below it.
    Read(PathBuf),
    /// The call replaces the file at this real path.
    Write(PathBuf),
    /// The call replaces or removes the files at these real paths, all or none.
    Patch(Vec<PathBuf>),
    /// The call waits for the command that the call with this number has left running, or stops it.
    Job(Seq),
    /// The call runs a command, or types into one.
    Command { unconfined: bool },
    /// The call saves or deletes a fact in the memory.
    ChangeMemory,
    /// The call ends the program in one of the agent's terminals.
    CloseTerminal,
    /// A person's answer is the call's result.
    Question,
    /// Only a person can let the call pass.
    Gate,
    /// The call runs in an MCP server, which no sandbox of snaga's holds.
    Foreign,
    /// The call starts or steers a sub-agent. With `worktree`, it makes one or lands one.
    Delegation { worktree: bool },
}

impl Effect {
    /// Returns the real paths of the files that the call names and writes.
    pub fn written(&self) -> &[PathBuf] {
        match self {
            Self::Write(path) => std::slice::from_ref(path),
            Self::Patch(paths) => paths,
            _ => &[],
        }
    }

    /// A harmless call may run again after a crash, and all but a sleep may run side by side.
    pub fn is_harmless(&self) -> bool {
        match self {
            Self::None | Self::Sleep | Self::Read(_) | Self::Gate => true,
            Self::Write(_)
            | Self::Patch(_)
            | Self::Job(_)
            | Self::Command { .. }
            | Self::ChangeMemory
            | Self::CloseTerminal
            | Self::Question
            | Self::Foreign
            | Self::Delegation { .. } => false,
        }
    }

    /// A call that may change files in the workspace needs a checkpoint before it.
    pub fn may_change_files(&self) -> bool {
        match self {
            Self::Write(_)
            | Self::Patch(_)
            | Self::Job(_)
            | Self::Command { .. }
            | Self::Foreign
            | Self::Delegation { .. } => true,
            Self::None
            | Self::Sleep
            | Self::Read(_)
            | Self::ChangeMemory
            | Self::CloseTerminal
            | Self::Question
            | Self::Gate => false,
        }
    }
}
