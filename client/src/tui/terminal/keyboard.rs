//! Keys, pastes, the mouse and resizes, as they arrive.

use std::future::poll_fn;
use std::io;

use crossterm::event::{Event, EventStream};
use futures_util::StreamExt;
use futures_util::stream::ReadyChunks;
use rustix::termios::{self, OptionalActions};

const EVENTS_AT_A_TIME: usize = 1024;

#[derive(Default)]
pub struct Keyboard(Option<ReadyChunks<EventStream>>);

impl Keyboard {
    pub async fn events(&mut self) -> Option<Vec<Event>> {
        let stream = self.0.get_or_insert_with(|| EventStream::new().ready_chunks(EVENTS_AT_A_TIME));
        let events = poll_fn(|context| {
            let polled = stream.poll_next_unpin(context);
            if polled.is_pending() {
                // If this fails the terminal is gone, which the next read tells.
                let _ = announce_unread_input();
            }
            polled
        });
        events.await?.into_iter().collect::<io::Result<_>>().ok()
    }

    /// Stops reading until events are next asked for, so that another program gets the keys.
    pub fn release(&mut self) {
        self.0 = None;
    }
}

/// Wakes crossterm if input is left unread. It waits for an edge and then reads one buffer, so the end of a
/// burst, or a key that came with a resize, would wait for the next key. Setting the terminal's modes,
/// even unchanged, makes a new edge.
fn announce_unread_input() -> rustix::io::Result<()> {
    let input = io::stdin();
    if rustix::io::ioctl_fionread(&input)? > 0 {
        termios::tcsetattr(&input, OptionalActions::Now, &termios::tcgetattr(&input)?)?;
    }
    Ok(())
}
