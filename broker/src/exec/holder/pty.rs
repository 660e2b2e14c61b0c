//! One terminal, inside the holder: a command on a pty, and the screen that it draws.

use std::cell::RefCell;
use std::io;
use std::num::NonZeroU16;
use std::os::fd::OwnedFd;

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};
use snaga_shared::{Screen, Seq};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::awaited_line::AwaitedLine;
use super::children::{ChildShell, Children};
use super::network::program_for;
use crate::exec::held_secrets;
use crate::exec::launch::Launch;
use crate::exec::network::NetworkService;
use crate::exec::program::Program;
use crate::exec::protocol::TerminalInput;
use crate::exec::spool::Spool;

const FIRST_ROWS: u16 = 40;
const FIRST_COLUMNS: u16 = 120;
const SMALLEST_SIDE: u16 = 4;
const LARGEST_SIDE: u16 = 500;

/// This many reads empty a pty's buffer, and do not wait for a background process that prints on.
const LAST_READS: usize = 64;

pub struct Pty {
    id: Seq,
    master: AsyncFd<OwnedFd>,
    screen: RefCell<vt100::Parser>,
    awaited: RefCell<AwaitedLine>,
    /// This is also marked as changed whenever the screen changes.
    pub ending: watch::Sender<Option<String>>,
    close: CancellationToken,
}

impl Pty {
    /// Starts `launch` on a new pty. The caller hands the shell to [`Self::run`].
    pub fn open(
        id: Seq,
        launch: &Launch,
        children: &Children,
        network: &NetworkService,
    ) -> Result<(Self, ChildShell)> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).context("cannot open a pty")?;
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        tcsetwinsize(&master, size(side(FIRST_ROWS), side(FIRST_COLUMNS)))?;
        rustix::io::ioctl_fionbio(&master, true)?;

        let mut program = Program { has_terminal: true, ..program_for(launch, children, network)? };
        program.environment.push(("TERM".into(), "xterm-256color".into()));
        let shell =
            children.spawn(program, launch.confinement.as_ref(), slave.into()).context("cannot start it")?;
        let screen = RefCell::new(vt100::Parser::new(side(FIRST_ROWS), side(FIRST_COLUMNS), 0));
        // SAFETY: an `OwnedFd` keeps one descriptor open for as long as it lives.
        let master = unsafe { AsyncFd::register(master) }.map_err(io::Error::from)?;
        let pty = Self {
            id,
            master,
            screen,
            awaited: RefCell::default(),
            ending: watch::Sender::new(None),
            close: CancellationToken::new(),
        };
        Ok((pty, shell))
    }

    /// Draws what the command prints, until it exits or is closed. If it goes through the `network`, its ending
    /// says what that refused.
    pub async fn run(
        &self,
        mut shell: ChildShell,
        spool: &Spool,
        children: &Children,
        network: Option<&NetworkService>,
    ) {
        let copy = async {
            while self.master.async_io(Interest::READABLE, |_| self.read()).await.is_ok() {
                tokio::task::yield_now().await;
            }
            std::future::pending().await
        };
        let ending = tokio::select! {
            exit = shell.exited() => {
                // While a command runs, the news is that command's.
                let network = network.filter(|network| !network.gatekeeper.is_command_running());
                format!("{exit}{}", network.map(NetworkService::take_news).unwrap_or_default())
            }
            never = copy => never,
            () = self.close.cancelled() => {
                children.end(&[shell.pid]).await;
                "closed".to_owned()
            }
        };
        for _ in 0..LAST_READS {
            if self.read().is_err() {
                break;
            }
        }
        let last = Screen { ending: Some(ending.clone()), ..held_secrets::mask().screen(self.screen()) };
        // A broker that is watching gets it even when the disk has no room.
        let _ = spool.save_last_screen(&last);
        self.ending.send_replace(Some(ending));
    }

    pub async fn close_and_wait(&self) {
        self.close.cancel();
        // The sender is a field of `self`, so the wait cannot fail.
        let _ = self.ending.subscribe().wait_for(Option::is_some).await;
    }

    fn read(&self) -> io::Result<()> {
        let mut bytes = [0; 16 << 10];
        let count @ 1.. = rustix::io::read(&self.master, &mut bytes)? else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        self.screen.borrow_mut().process(&bytes[..count]);
        self.awaited.borrow_mut().add(&bytes[..count]);
        self.ending.send_modify(|_| {});
        Ok(())
    }

    /// Returns `None` if the command ends without having printed such a line.
    pub async fn await_line(&self, call: Seq, pattern: &str) -> Result<Option<String>, regex::Error> {
        self.awaited.borrow_mut().look_for(call, pattern)?;
        let mut line = None;
        let is_over = |ending: &Option<String>| {
            line = self.awaited.borrow_mut().report();
            line.is_some() || ending.is_some()
        };
        // The sender is a field of `self`, so the wait cannot fail.
        let _ = self.ending.subscribe().wait_for(is_over).await;
        Ok(line)
    }

    pub fn screen(&self) -> Screen {
        let parser = self.screen.borrow();
        let (rows, columns) = parser.screen().size();
        let ending = self.ending.borrow().clone();
        let drawing = parser.screen().state_formatted();
        let text = parser.screen().contents();
        Screen { terminal: self.id, rows: rows.get(), columns: columns.get(), drawing, text, ending }
    }

    pub async fn control(&self, input: TerminalInput) -> io::Result<()> {
        match input {
            TerminalInput::Close => self.close.cancel(),
            TerminalInput::Resize { rows, columns } => {
                let rows = side(rows);
                let columns = side(columns);
                self.screen.borrow_mut().screen_mut().set_size(rows, columns);
                tcsetwinsize(&self.master, size(rows, columns))?;
                self.ending.send_modify(|_| {});
            }
            TerminalInput::Keys(text) => {
                if !text.is_empty() {
                    self.awaited.borrow_mut().forget();
                }
                let mut rest = text.as_bytes();
                while !rest.is_empty() {
                    let write = self
                        .master
                        .async_io(Interest::WRITABLE, |master| Ok(rustix::io::write(master, rest)?));
                    rest = &rest[write.await?..];
                }
            }
        }
        Ok(())
    }
}

/// Clamps a number of rows or columns to what a terminal may have.
fn side(cells: u16) -> NonZeroU16 {
    NonZeroU16::MIN.saturating_add(cells.clamp(SMALLEST_SIDE, LARGEST_SIDE) - 1)
}

fn size(rows: NonZeroU16, columns: NonZeroU16) -> Winsize {
    Winsize { ws_row: rows.get(), ws_col: columns.get(), ws_xpixel: 0, ws_ypixel: 0 }
}
