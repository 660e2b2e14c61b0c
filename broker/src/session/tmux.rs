//! Asks tmux whether a client's window is the one on screen.
//!
//! By default tmux does not tell a program that its window has been left, so the client cannot know.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

use super::caller::Caller;
use crate::settings::Environment;

const PATIENCE: Duration = Duration::from_millis(500);

/// This comes to the pane's terminal if the pane is covered, and else to nothing.
const TERMINAL_IF_HIDDEN: &str =
    "#{?window_active,#{?window_zoomed_flag,#{?pane_active,,#{pane_tty}},},#{pane_tty}}";

/// The pane that a client's environment names.
#[derive(Clone)]
pub struct TmuxPane {
    socket: String,
    id: String,
    /// The client's own terminal. A window that was opened from the pane has inherited its variables.
    terminal: String,
}

impl TmuxPane {
    pub fn of(caller: &Caller) -> Option<Self> {
        let environment = caller.environment.as_ref()?;
        // The socket is followed by the server's process and the session.
        let socket = environment.get("TMUX")?.rsplitn(3, ',').nth(2)?;
        Some(Self {
            socket: socket.to_owned(),
            id: environment.get("TMUX_PANE")?.to_owned(),
            terminal: caller.author.terminal.clone()?,
        })
    }

    /// Returns false unless tmux says otherwise. The `PATH` of `environment` must be guarded.
    pub async fn is_hidden(&self, environment: &Environment) -> bool {
        let mut tmux = Command::new("tmux");
        tmux.args(["-S", &self.socket, "display-message", "-p", "-t", &self.id, TERMINAL_IF_HIDDEN]);
        tmux.env_clear().env("PATH", environment.get("PATH").unwrap_or("/usr/bin:/bin"));
        let Ok(Ok(answer)) = timeout(PATIENCE, tmux.stdin(Stdio::null()).kill_on_drop(true).output()).await
        else {
            return false;
        };
        String::from_utf8_lossy(&answer.stdout).trim().strip_prefix("/dev/") == Some(&self.terminal)
    }
}
