//! Takes the terminal over, lends it to other programs, and gives it back however the client ends.

mod abilities;
mod bursts;
mod decoder;
mod desktop;
mod keyboard;
mod output;
mod signals;
mod writer;

use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste, EnableFocusChange,
    EnableMouseCapture, Event,
};
use crossterm::style::Print;
use crossterm::terminal::{
    BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use futures_util::FutureExt;
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, TerminalOptions, Viewport};
use rustix::process::{self, Signal};
use rustix::stdio::stdin;
use rustix::termios::{self, OptionalActions, Termios};
use snaga_shared::signals::with_default_stop;

pub use self::abilities::shortfall;
use self::keyboard::Keyboard;
use self::output::Output;
use self::signals::{Signalled, TerminalSignals};
use self::writer::Writer;

/// A terminal that takes no output for this long is behind a link that has died.
const PATIENCE: Duration = Duration::from_secs(10);

/// Whoever has asked the client to end or to stop waits no longer than this for such a terminal.
const LAST_PATIENCE: Duration = Duration::from_secs(1);

type Screen = ratatui::Terminal<CrosstermBackend<Output>>;

/// The client is to end as if the user had detached: a signal says so, or the terminal has been closed.
#[derive(Debug, thiserror::Error)]
#[error("detached")]
pub struct Dismissed;

pub enum News {
    Events(Vec<Event>),
    /// The terminal has taken all that was drawn.
    Drawn,
    /// A signal asks the client to suspend itself.
    Stop,
}

/// Who a suspension stops.
#[derive(Clone, Copy)]
pub enum Suspended {
    /// As after Ctrl-z, a script that waits for the client stops too.
    Job,
    Process,
}

pub struct UserTerminal {
    screen: Screen,
    writer: Writer,
    keyboard: Keyboard,
    signals: TerminalSignals,
    /// The modes that the terminal was found in.
    usual_modes: Termios,
    is_taken: bool,
    has_mouse: bool,
    /// What the terminal shows is unknown, so the next frame is drawn in full.
    is_damaged: bool,
    /// The title that the terminal was last given.
    title: String,
}

impl UserTerminal {
    pub async fn enter() -> Result<Self> {
        let mut signals = TerminalSignals::listen()?;
        // In the background, the modes would be those of the shell's prompt.
        await_foreground(&mut signals).await?;
        let usual_modes = termios::tcgetattr(stdin())?;
        restore_on_panic(usual_modes.clone());
        let writer = Writer::start()?;
        let mut terminal = Self {
            screen: blank_screen(Output::to(writer.clone()))?,
            writer,
            keyboard: Keyboard::open()?,
            signals,
            usual_modes,
            is_taken: false,
            has_mouse: true,
            is_damaged: true,
            title: String::new(),
        };
        terminal.take().await?;
        Ok(terminal)
    }

    async fn take(&mut self) -> Result<()> {
        await_foreground(&mut self.signals).await?;
        let mut raw = self.usual_modes.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw).map_err(|_| Dismissed)?;
        self.is_taken = true;
        self.is_damaged = true;
        self.writer.note_continued();
        self.title.clear();
        let output = self.screen.backend_mut();
        queue!(
            output,
            Print(desktop::SAVE_TITLE),
            EnterAlternateScreen,
            EnableBracketedPaste,
            EnableFocusChange
        )?;
        Ok(self.capture_mouse(self.has_mouse)?)
    }

    /// Leaves the terminal as it was found, and returns whether it still takes output.
    pub async fn give_back(&mut self) -> bool {
        if !std::mem::take(&mut self.is_taken) {
            return true;
        }
        // This only fills a buffer.
        let _ = leave_screen(self.screen.backend_mut());
        let is_written = self.writer.drain(LAST_PATIENCE).await;
        set_modes(&self.usual_modes);
        is_written
    }

    /// Gives the terminal back for as long as `borrower` runs. The keys that send signals are then meant for it.
    pub async fn lend<T>(&mut self, borrower: impl Future<Output = T>) -> Result<T> {
        self.give_back().await;
        let mut borrower = std::pin::pin!(borrower);
        let outcome = loop {
            match tokio::select! {
                outcome = &mut borrower => break outcome,
                signalled = self.signals.next() => signalled,
            } {
                Signalled::End => {
                    // The borrower is killed, and cannot tidy up.
                    self.is_taken = true;
                    bail!(Dismissed);
                }
                Signalled::Stop => stop(Suspended::Process)?,
                Signalled::Interrupt | Signalled::Continue | Signalled::Resize => {}
            }
        };
        ensure!(!pending(&mut self.signals).await.contains(&Signalled::End), Dismissed);
        self.take().await?;
        Ok(outcome)
    }

    /// Returns when the shell continues this job, or at once if there is no shell to do so.
    pub async fn suspend(&mut self, who: Suspended) -> Result<()> {
        self.give_back().await;
        stop(who)?;
        await_foreground(&mut self.signals).await?;
        // The signal that continued it needs no second answer.
        ensure!(!pending(&mut self.signals).await.iter().any(Signalled::is_ending), Dismissed);
        self.take().await
    }

    /// Waits for what comes next. It is `Drawn` only if `wants_drawn`. An error ends the client. Cancel-safe.
    pub async fn news(&mut self, wants_drawn: bool) -> Result<News> {
        let redraw = || Ok(News::Events(vec![Event::Resize(0, 0)]));
        loop {
            if !self.is_taken {
                self.take().await?;
                return redraw();
            }
            tokio::select! {
                biased;
                signalled = self.signals.next() => match signalled {
                    Signalled::End | Signalled::Interrupt => bail!(Dismissed),
                    Signalled::Stop => return Ok(News::Stop),
                    // After a stop that cannot be caught, the shell has had the terminal.
                    Signalled::Continue => {
                        queue!(self.screen.backend_mut(), Print(desktop::RESTORE_TITLE))?;
                        self.is_taken = false;
                    }
                    Signalled::Resize => return redraw(),
                },
                events = self.keyboard.events() => return Ok(News::Events(events.map_err(|_| Dismissed)?)),
                is_written = self.writer.drain(PATIENCE), if wants_drawn || !self.writer.is_idle() => {
                    ensure!(is_written, "the terminal has taken no output for {} seconds", PATIENCE.as_secs());
                    if wants_drawn {
                        return Ok(News::Drawn);
                    }
                }
            }
        }
    }

    /// Says whether the terminal has taken the last frame. Until then, another would only pile up.
    pub fn can_draw(&self) -> bool {
        self.is_taken && self.writer.is_idle()
    }

    pub fn capture_mouse(&mut self, has_mouse: bool) -> io::Result<()> {
        self.has_mouse = has_mouse;
        if has_mouse {
            execute!(self.screen.backend_mut(), EnableMouseCapture)
        } else {
            execute!(self.screen.backend_mut(), DisableMouseCapture)
        }
    }

    pub fn forget_contents(&mut self) {
        self.is_damaged = true;
    }

    /// Rings the bell with the next frame.
    pub fn ring(&mut self) -> io::Result<()> {
        self.screen.backend_mut().write_all(b"\x07")
    }

    /// Gives the window this title with the next frame.
    pub fn set_title(&mut self, title: String) -> io::Result<()> {
        if title != self.title {
            self.screen.backend_mut().write_all(desktop::title(&title).as_bytes())?;
            self.title = title;
        }
        Ok(())
    }

    /// Has the desktop show one clean line with the next frame.
    pub fn notify(&mut self, text: &str) -> io::Result<()> {
        let notice = desktop::notice(text, |name| std::env::var(name).ok());
        self.screen.backend_mut().write_all(notice.as_bytes())
    }

    /// Copies `text` to the clipboard with the next frame.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        queue!(self.screen.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        queue!(self.screen.backend_mut(), BeginSynchronizedUpdate)?;
        // A terminal that is not the controlling one sends no signal when its size changes.
        let is_resized = self.screen.get_frame().area().as_size() != abilities::size();
        if std::mem::take(&mut self.is_damaged) || is_resized {
            execute!(self.screen.backend_mut(), Clear(ClearType::All))?;
            self.screen = blank_screen(Output::to(self.writer.clone()))?;
        }
        self.screen.draw(draw)?;
        execute!(self.screen.backend_mut(), EndSynchronizedUpdate)
    }
}

/// Unlike one that follows the terminal's size by itself, this can be given any size.
fn blank_screen(output: Output) -> io::Result<Screen> {
    let viewport = Viewport::Fixed(abilities::size().into());
    Screen::with_options(CrosstermBackend::new(output), TerminalOptions { viewport })
}

fn stop(who: Suspended) -> io::Result<()> {
    Ok(with_default_stop(|| match who {
        Suspended::Job => process::kill_current_process_group(Signal::TSTP),
        Suspended::Process => process::kill_process(process::getpid(), Signal::TSTP),
    })?)
}

fn is_in_background() -> bool {
    termios::tcgetpgrp(stdin()).is_ok_and(|foreground| foreground != process::getpgrp())
}

/// Returns the signals that have come and not yet been taken.
async fn pending(signals: &mut TerminalSignals) -> Vec<Signalled> {
    // The runtime hears of them only when it gets a turn.
    tokio::task::yield_now().await;
    std::iter::from_fn(|| signals.next().now_or_never()).collect()
}

/// After `bg` the client stops again, as any job does that wants the terminal. After `kill %1` it ends.
async fn await_foreground(signals: &mut TerminalSignals) -> Result<()> {
    while is_in_background() {
        ensure!(!pending(signals).await.iter().any(Signalled::is_ending), Dismissed);
        process::kill_process(process::getpid(), Signal::STOP)?;
    }
    Ok(())
}

fn leave_screen(output: &mut impl Write) -> io::Result<()> {
    execute!(
        output,
        EndSynchronizedUpdate,
        DisableMouseCapture,
        DisableFocusChange,
        DisableBracketedPaste,
        LeaveAlternateScreen,
        Print(desktop::RESTORE_TITLE),
        cursor::Show
    )
}

fn set_modes(modes: &Termios) {
    if !is_in_background() {
        // There is nobody to tell if the terminal is gone.
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, modes);
    }
}

fn restore_on_panic(usual_modes: Termios) {
    let report = std::panic::take_hook();
    let drawer = thread::current().id();
    std::panic::set_hook(Box::new(move |panic| {
        // The client outlives a panic of the highlighter, and must keep its screen then.
        if thread::current().id() == drawer {
            // The terminal is restored first, so that the message lands on the screen that stays.
            let _ = leave_screen(&mut io::stdout());
            set_modes(&usual_modes);
            report(panic);
        }
    }));
}
