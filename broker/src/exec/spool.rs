//! The files through which a holder tells a broker what it was not there to hear.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use snaga_shared::{Screen, Seq, limits};

use super::network::NetworkNews;
use super::platform;
use super::protocol::Exit;
use crate::files;

const LEFT_FREE: u64 = 4 << 20;

/// The folder in which a session's commands leave their output and exit status.
#[derive(Clone)]
pub struct Spool(pub PathBuf);

impl Spool {
    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Says whether a long output may grow, which must leave the database room to work in.
    pub fn has_room(&self) -> bool {
        files::free_bytes(&self.0) >= LEFT_FREE
    }

    /// Names an empty file that the holder renames to the output file before it starts the command.
    /// A rename succeeds once, so the command cannot run twice; and while the ticket is there, it has
    /// not run at all. A power cut can undo a rename, so a ticket is good for one boot.
    pub fn ticket(&self, call: Seq) -> PathBuf {
        self.0.join(format!("{call}.{}", platform::boot_id()))
    }

    pub fn output(&self, call: Seq) -> PathBuf {
        self.0.join(format!("{call}.out"))
    }

    /// Names the file in which the broker puts a long output as a screen would show it.
    pub fn shown(&self, call: Seq) -> PathBuf {
        self.0.join(format!("{call}.shown"))
    }

    /// Names the file that the holder writes before it reports an exit.
    pub fn exit(&self, call: Seq) -> PathBuf {
        self.0.join(format!("{call}.exit"))
    }

    /// Names the file with the news of a command's network, which is written before its exit, if there is any.
    pub fn network_news(&self, call: Seq) -> PathBuf {
        self.0.join(format!("{call}.network"))
    }

    fn last_screen(&self, terminal: Seq) -> PathBuf {
        self.0.join(format!("{terminal}.screen"))
    }

    fn notices(&self) -> PathBuf {
        self.0.join("notices")
    }

    /// Leaves a line for the result of the command that runs, or else of the next one.
    pub fn add_notice(&self, notice: &str) -> io::Result<()> {
        fs::create_dir_all(self.folder())?;
        File::options()
            .append(true)
            .create(true)
            .open(self.notices())?
            .write_all(format!("{notice}\n").as_bytes())
    }

    /// Returns each different notice once, and forgets them.
    pub fn take_notices(&self) -> BTreeSet<String> {
        let Some(lines) = read(&self.notices()) else { return BTreeSet::new() };
        // If the file stays, they are told again.
        let _ = fs::remove_file(self.notices());
        String::from_utf8_lossy(&lines).lines().map(Into::into).collect()
    }

    pub fn save_exit(&self, call: Seq, exit: &Exit) -> io::Result<()> {
        fs::write(self.exit(call), serde_json::to_vec(exit)?)
    }

    pub fn read_exit(&self, call: Seq) -> Option<Exit> {
        serde_json::from_slice(&read(&self.exit(call))?).ok()
    }

    pub fn save_network_news(&self, call: Seq, news: &NetworkNews) -> io::Result<()> {
        if *news == NetworkNews::default() {
            return Ok(());
        }
        fs::write(self.network_news(call), serde_json::to_vec(news)?)
    }

    pub fn read_network_news(&self, call: Seq) -> NetworkNews {
        read(&self.network_news(call))
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    pub fn save_last_screen(&self, screen: &Screen) -> io::Result<()> {
        fs::create_dir_all(self.folder())?;
        let bytes = rmp_serde::to_vec_named(screen).map_err(io::Error::other)?;
        fs::write(self.last_screen(screen.terminal), bytes)
    }

    /// Returns the screen with which a terminal ended, or else an empty one whose ending is unknown.
    pub fn read_last_screen(&self, terminal: Seq) -> Screen {
        let saved = read(&self.last_screen(terminal)).and_then(|bytes| rmp_serde::from_slice(&bytes).ok());
        let unknown = || Screen { terminal, ending: Some(Exit::Unknown.to_string()), ..Screen::default() };
        saved.unwrap_or_else(unknown)
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    files::read_bytes(path, limits::FRAME as u64).ok()
}
