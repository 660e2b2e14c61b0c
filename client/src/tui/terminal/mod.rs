//! Takes the terminal over, lends it to other programs, and gives it back however the client ends.

mod keyboard;
mod output;

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste, EnableFocusChange,
    EnableMouseCapture, Event,
};
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use rustix::process::{self, Signal};

use self::keyboard::Keyboard;
use self::output::Output;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct UserTerminal {
    /// This is never dropped, since ratatui's own clean-up panics when the terminal has been closed.
    screen: ManuallyDrop<ratatui::Terminal<CrosstermBackend<Output>>>,
    keyboard: Keyboard,
    has_mouse: bool,
    /// What the terminal shows is unknown, so the next frame is drawn in full.
    is_damaged: bool,
}

impl UserTerminal {
    pub fn enter() -> io::Result<Self> {
        let report = std::panic::take_hook();
        let drawer = thread::current().id();
        std::panic::set_hook(Box::new(move |panic| {
            // The client outlives a panic of the highlighter, and must keep its screen then.
            if thread::current().id() == drawer {
                // The terminal is restored first, so that the message lands on the screen that stays.
                restore();
                report(panic);
            }
        }));
        let screen = ManuallyDrop::new(ratatui::Terminal::new(CrosstermBackend::new(Output::default()))?);
        let mut terminal = Self { screen, keyboard: Keyboard::default(), has_mouse: true, is_damaged: true };
        terminal.take()?;
        Ok(terminal)
    }

    fn take(&mut self) -> io::Result<()> {
        IS_TAKEN.store(true, Ordering::Relaxed);
        terminal::enable_raw_mode()?;
        self.is_damaged = true;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, EnableFocusChange)?;
        self.capture_mouse(self.has_mouse)
    }

    /// Gives the terminal back for as long as `borrower` runs.
    pub async fn lend<T>(&mut self, borrower: impl Future<Output = T>) -> io::Result<T> {
        self.keyboard.release();
        restore();
        let outcome = borrower.await;
        self.take()?;
        Ok(outcome)
    }

    /// Returns when the shell continues this job, or at once if there is no shell to do so.
    pub async fn suspend(&mut self) -> io::Result<()> {
        let stop = async { process::kill_current_process_group(Signal::TSTP).map_err(io::Error::from) };
        self.lend(stop).await?
    }

    /// Waits for events, and returns all that have arrived, or `None` if the terminal is gone. Cancel-safe.
    pub async fn events(&mut self) -> Option<Vec<Event>> {
        self.keyboard.events().await
    }

    pub fn capture_mouse(&mut self, has_mouse: bool) -> io::Result<()> {
        self.has_mouse = has_mouse;
        if has_mouse {
            execute!(io::stdout(), EnableMouseCapture)
        } else {
            execute!(io::stdout(), DisableMouseCapture)
        }
    }

    pub fn forget_contents(&mut self) {
        self.is_damaged = true;
    }

    /// Rings the bell with the next frame.
    pub fn ring(&mut self) -> io::Result<()> {
        self.screen.backend_mut().write_all(b"\x07")
    }

    /// Copies `text` to the clipboard with the next frame.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        queue!(self.screen.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        queue!(self.screen.backend_mut(), BeginSynchronizedUpdate)?;
        if std::mem::take(&mut self.is_damaged) {
            // Unlike `clear`, this asks the terminal nothing.
            let size = self.screen.size()?;
            self.screen.resize(size.into())?;
        }
        self.screen.draw(draw)?;
        execute!(self.screen.backend_mut(), EndSynchronizedUpdate)
    }
}

impl Drop for UserTerminal {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    if IS_TAKEN.swap(false, Ordering::Relaxed) {
        // There is nobody to tell if the terminal is gone.
        let _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            DisableMouseCapture,
            DisableFocusChange,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}
