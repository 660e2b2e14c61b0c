//! Whose size a live terminal has: as in tmux, that of the driver who last used it and is still there.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use snaga_shared::{Keys, Seq};

use super::Session;
use crate::exec::TerminalInput;
use crate::panics::lock;

/// Rows and columns.
type Size = (u16, u16);

/// The windows on a session's terminals. The one that was used last comes last.
#[derive(Default)]
pub(super) struct TerminalSizes(Mutex<Vec<Arc<Window>>>);

struct Window {
    terminal: Seq,
    /// A watcher never states one.
    size: Mutex<Option<Size>>,
}

/// One subscription to a terminal. When it ends, the terminal takes the size of who is left.
pub struct TerminalViewer {
    session: Arc<Session>,
    window: Arc<Window>,
}

impl TerminalSizes {
    fn latest(&self, terminal: Seq) -> Option<Size> {
        let windows = lock(&self.0);
        windows.iter().rev().filter(|window| window.terminal == terminal).find_map(|it| *lock(&it.size))
    }
}

impl TerminalViewer {
    pub fn new(session: Arc<Session>, terminal: Seq) -> Self {
        let window = Arc::new(Window { terminal, size: Mutex::default() });
        lock(&session.terminal_sizes.0).push(window.clone());
        Self { session, window }
    }

    pub fn shows(&self, keys: &Keys) -> bool {
        self.session.id == keys.session && self.window.terminal == keys.terminal
    }

    /// Notes that this viewer types, or has a new size. Returns the terminal's size, if that must change.
    fn take_over(&self, new_size: Option<Size>) -> Option<Size> {
        let sizes = &self.session.terminal_sizes;
        let before = sizes.latest(self.window.terminal);
        if new_size.is_some() {
            *lock(&self.window.size) = new_size;
        }
        lock(&sizes.0).sort_by_key(|window| Arc::ptr_eq(window, &self.window));
        new_size.or(sizes.latest(self.window.terminal).filter(|size| Some(*size) != before))
    }
}

impl Drop for TerminalViewer {
    fn drop(&mut self) {
        let session = self.session.clone();
        let terminal = self.window.terminal;
        lock(&session.terminal_sizes.0).retain(|window| !Arc::ptr_eq(window, &self.window));
        if let Some(size) = session.terminal_sizes.latest(terminal) {
            // The terminal may have ended.
            tokio::spawn(async move { resize(&session, terminal, size).await.ok() });
        }
    }
}

/// Keys go straight to the terminal, and are not a part of the log.
pub async fn type_into_terminal(
    session: &Session,
    keys: Keys,
    viewer: Option<&TerminalViewer>,
) -> Result<()> {
    if let Some(size) = viewer.map_or(keys.size, |viewer| viewer.take_over(keys.size)) {
        resize(session, keys.terminal, size).await?;
    }
    session.holder().control_terminal(keys.terminal, TerminalInput::Keys(keys.text)).await
}

async fn resize(session: &Session, terminal: Seq, (rows, columns): Size) -> Result<()> {
    session.holder().control_terminal(terminal, TerminalInput::Resize { rows, columns }).await
}
