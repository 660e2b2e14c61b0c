//! The terminal UI. `app` holds what is known, `keys` changes it, and `screen` draws it.

mod app;
mod blocks;
mod input;
mod keys;
mod markdown;
mod overlay;
mod question;
mod screen;
mod status;
mod terminal;
mod theme;
mod transcript;
mod wrap;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use crossterm::event::EventStream;
use futures_util::{FutureExt, StreamExt};
use snaga_shared::signals::Signals;
use snaga_shared::{EndReason, Role, SessionId};
use tokio::time::{Instant, sleep_until, timeout};

use self::app::App;
use self::terminal::Terminal;
use crate::link::{Ended, Link};
use crate::text;

/// A flood is drawn this often, and anything after a quiet spell at once.
const FRAME: Duration = Duration::from_millis(8);

/// However fast they come, keys get their turn after this many.
const MESSAGES_AT_A_TIME: usize = 256;

/// The spinner and the countdown move this often. An idle client has no timer.
const TICK: Duration = Duration::from_millis(250);

/// How long leaving waits for the broker to confirm the messages that were sent.
const LAST_SENDS: Duration = Duration::from_secs(3);

pub struct Opening {
    /// Without one, the user picks.
    pub session: Option<SessionId>,
    pub role: Role,
    pub detach_others: bool,
}

pub async fn run(link: Link, opening: Opening) -> Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let mut app = App::new(link, opening)?;
    let mut terminal = Terminal::enter()?;
    let ended = tokio::select! {
        ended = interact(&mut app, &mut terminal) => ended,
        _ = signals.next() => Ok(()),
    };
    drop(terminal);
    if ended.is_ok() {
        let _ = timeout(LAST_SENDS, app.finish_sending()).await;
    }

    let (reason, code) = match ended {
        Ok(()) => ("detached".to_owned(), ExitCode::SUCCESS),
        Err(error) => {
            let is_deliberate =
                error.downcast_ref().is_some_and(|Ended(reason)| *reason != EndReason::Failed);
            (format!("{error:#}"), if is_deliberate { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        }
    };
    text::warn(
        app.view.info.as_ref().map_or(reason.clone(), |session| format!("{reason} ({})", session.name)),
    );
    app.unsent().for_each(|(name, draft)| text::warn(format!("this was not sent to {name}:\n{draft}")));
    Ok(code)
}

/// Returns when the user detaches. Every other end is an error that names its cause.
async fn interact(app: &mut App, terminal: &mut Terminal) -> Result<()> {
    let mut events = EventStream::new();
    let (mut drawn_at, mut is_stale) = (Instant::now() - FRAME, false);
    while !app.is_detaching {
        let due = if is_stale { Some(drawn_at + FRAME) } else { app.is_moving().then(|| drawn_at + TICK) };
        tokio::select! {
            event = events.next() => match event {
                Some(Ok(event)) => app.on_terminal_event(event)?,
                // The terminal is gone.
                None | Some(Err(_)) => break,
            },
            incoming = app.link.next() => app.on_incoming(incoming?)?,
            () = sleep_until(due.unwrap_or(drawn_at)), if due.is_some() => {}
        }
        // What arrived together is drawn together.
        for _ in 0..MESSAGES_AT_A_TIME {
            let Some(incoming) = app.link.next().now_or_never() else { break };
            app.on_incoming(incoming?)?;
        }
        is_stale = app.has_something_to_show();
        if is_stale && drawn_at.elapsed() >= FRAME {
            if std::mem::take(&mut app.must_ring) {
                terminal.ring()?;
            }
            terminal.draw(|frame| screen::draw(frame, app))?;
            (drawn_at, is_stale) = (Instant::now(), false);
            app.page_history_in()?;
        }
    }
    Ok(())
}
