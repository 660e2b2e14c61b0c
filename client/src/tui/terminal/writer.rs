//! Writes to the terminal on a thread of its own, so that one which takes no output blocks nothing else.

use std::io;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

/// A write returns only when all of it is done, so progress is known in steps of this size.
const STEP: usize = 1024;

#[derive(Clone, Copy)]
struct Backlog {
    bytes: usize,
    /// The terminal has taken nothing since then.
    since: Instant,
}

#[derive(Clone)]
pub struct Writer {
    queue: mpsc::Sender<Vec<u8>>,
    backlog: watch::Sender<Backlog>,
}

impl Writer {
    pub fn start() -> io::Result<Self> {
        let (queue, queued) = mpsc::channel::<Vec<u8>>();
        let backlog = watch::Sender::new(Backlog { bytes: 0, since: Instant::now() });
        let progress = backlog.clone();
        thread::Builder::new().name("writer".into()).spawn(move || {
            for bytes in queued {
                for step in bytes.chunks(STEP) {
                    // If the terminal is gone, the keyboard says so.
                    let _ = write_now(step);
                    progress.send_modify(|backlog| {
                        *backlog = Backlog { bytes: backlog.bytes - step.len(), since: Instant::now() };
                    });
                }
            }
        })?;
        Ok(Self { queue, backlog })
    }

    pub fn send(&self, bytes: Vec<u8>) {
        self.backlog.send_modify(|backlog| {
            if backlog.bytes == 0 {
                backlog.since = Instant::now();
            }
            backlog.bytes += bytes.len();
        });
        // The thread ends only when the last writer has.
        let _ = self.queue.send(bytes);
    }

    pub fn is_idle(&self) -> bool {
        self.backlog.borrow().bytes == 0
    }

    /// Waits until all is written, and returns false if the terminal takes nothing for `patience`.
    pub async fn drain(&self, patience: Duration) -> bool {
        let mut backlog = self.backlog.subscribe();
        loop {
            let Backlog { bytes, since } = *backlog.borrow_and_update();
            if bytes == 0 {
                return true;
            }
            if timeout_at(since + patience, backlog.changed()).await.is_err() {
                return false;
            }
        }
    }

    /// Counts the wait for the terminal from now, since the thread has been stopped together with the process.
    pub fn note_continued(&self) {
        self.backlog.send_modify(|backlog| backlog.since = Instant::now());
    }
}

/// This takes no lock, which a stuck write would keep for ever.
fn write_now(mut bytes: &[u8]) -> rustix::io::Result<()> {
    let output = rustix::stdio::stdout();
    while !bytes.is_empty() {
        match rustix::io::write(output, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            // Another program has left the terminal non-blocking.
            Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&output, PollFlags::OUT)], None)),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
