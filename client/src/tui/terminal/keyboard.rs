//! Keys, pastes and the mouse, as they arrive.

use std::io::{self, Stdin};
use std::time::Duration;

use crossterm::event::Event;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::{Instant, sleep_until};

use super::bursts::Bursts;
use super::decoder::Decoder;

/// A paste whose closing bracket was lost must not swallow every key from then on.
const UNENDED_PASTE: Duration = Duration::from_secs(5);

pub struct Keyboard {
    input: AsyncFd<Stdin>,
    decoder: Decoder,
    bursts: Bursts,
    read_at: Instant,
}

impl Keyboard {
    pub fn open() -> io::Result<Self> {
        // SAFETY: nothing closes or replaces standard input while the process lives.
        let input = unsafe { AsyncFd::register_with_interest(io::stdin(), Interest::READABLE) }?;
        Ok(Self { input, decoder: Decoder::default(), bursts: Bursts::default(), read_at: Instant::now() })
    }

    /// Waits for events. An error means that the terminal is gone. Cancel-safe.
    pub async fn events(&mut self) -> io::Result<Vec<Event>> {
        loop {
            let unended = self.decoder.is_in_paste().then(|| self.read_at + UNENDED_PASTE);
            let due = self.bursts.due().or(unended);
            let events = tokio::select! {
                // On a busy machine, what comes in time may only be seen once the time is over.
                biased;
                bytes = read(&self.input) => {
                    self.read_at = Instant::now();
                    self.bursts.sort(self.decoder.feed(&bytes?), self.read_at)
                }
                () = sleep_until(due.unwrap_or(self.read_at)), if due.is_some() => match self.bursts.due() {
                    Some(_) => self.bursts.release(),
                    None => Vec::from_iter(self.decoder.end_paste()),
                },
            };
            if !events.is_empty() {
                return Ok(events);
            }
        }
    }
}

/// The shell shares the descriptor, so it stays blocking, and is only read for as much as it holds.
async fn read(input: &AsyncFd<Stdin>) -> io::Result<Vec<u8>> {
    loop {
        let mut readiness = input.readable().await?;
        let mut bytes = vec![0; rustix::io::ioctl_fionread(input)? as usize];
        if !bytes.is_empty() {
            let count = rustix::io::retry_on_intr(|| rustix::io::read(input, &mut bytes[..]))?;
            bytes.truncate(count);
            return Ok(bytes);
        }
        if readiness.ready().is_read_closed() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        readiness.clear_ready();
    }
}
