//! The terminal UI. `app` holds what is known, and `screen` draws it. The broker changes it through
//! `incoming` and `replies`, and the user through `dispatch` and `mouse`.

mod answering;
mod app;
mod approval;
mod block_key;
mod canvas;
mod chrome;
mod dispatch;
mod draft_weight;
mod event_span;
mod image_transfers;
mod images;
mod incoming;
mod input;
mod keys;
mod links;
mod live;
mod mouse;
mod overlay;
mod places;
mod render;
mod replies;
mod review;
mod screen;
mod sessions;
mod sheets;
mod switching;
mod terminal;
mod theme;
mod transcript;
mod view;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use crossterm::event::Event;
use futures_util::FutureExt;
use snaga_shared::{EndReason, Place, Request, Role, SessionId};
use tokio::time::{Instant, sleep_until, timeout};

use self::app::{App, Effect};
use self::input::clipboard::ClipboardImage;
use self::terminal::{Dismissed, News, Suspended, UserTerminal};
use crate::link::{Ended, Link, Route};
use crate::text;

/// A flood is drawn this often. A key, and anything after a quiet spell, is drawn at once.
const FRAME: Duration = Duration::from_millis(8);

/// However fast messages come, keys get their turn after this long.
const MESSAGES_TURN: Duration = Duration::from_millis(2);

/// The spinner and the countdown move this often. An idle client has no timer.
const TICK: Duration = Duration::from_millis(250);

/// How long leaving waits for the broker to confirm the messages that were sent.
const LAST_SENDS: Duration = Duration::from_secs(3);

/// How long a suspension waits for the broker to hear that nobody looks.
const LOOKING_AWAY: Duration = Duration::from_millis(500);

pub struct AttachOptions {
    /// Without a session, the user picks one in the overview.
    pub session: Option<SessionId>,
    pub role: Role,
    pub detach_others: bool,
    /// The client begins with a list of what a search for these words has found.
    pub found: Option<(String, Vec<Place>)>,
    /// The session has just been started without a name, and is removed again if it stays empty.
    pub is_throwaway: bool,
}

pub async fn run(link: Link, options: AttachOptions) -> Result<ExitCode> {
    let mut app = App::new(link, options)?;
    let mut terminal = UserTerminal::enter().await?;
    if let Some(shortfall) = terminal::shortfall() {
        app.complain(shortfall);
    }
    let ended = match interact(&mut app, &mut terminal).await {
        Err(error) if error.is::<Dismissed>() => Ok(()),
        ended => ended,
    };
    let takes_output = terminal.give_back().await;
    if ended.is_ok() {
        // What is still unconfirmed after this is printed below.
        let _ = timeout(LAST_SENDS, app.finish_sending()).await;
        let _ = timeout(LAST_SENDS, app.discard_throwaways()).await;
    }
    if takes_output || !io::stderr().is_terminal() {
        say_farewell(&app, &ended);
    }
    let is_deliberate = match &ended {
        Ok(()) => true,
        Err(error) => error.downcast_ref().is_some_and(|Ended(reason)| *reason != EndReason::Failed),
    };
    Ok(if is_deliberate { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints why the client ended, and whatever the user wrote that was not sent.
fn say_farewell(app: &App, ended: &Result<()>) {
    let reason = match ended {
        Ok(()) => "detached".to_owned(),
        Err(error) => format!("{error:#}"),
    };
    match &app.view.info {
        Some(session) => text::warn(format!("{reason} ({})", session.name)),
        None => text::warn(reason),
    }
    // The user leaves an agent at work, perhaps for the first time.
    if ended.is_ok()
        && app.view.is_working()
        && matches!(app.link.route, Route::Own(_))
        && let Ok(name) = shlex::try_quote(&app.view.name)
    {
        text::warn(format!("the agent keeps working; `snaga attach -t {name}` returns to it"));
    }
    for view in app.views() {
        for unsent in view.unsent() {
            text::warn(format!("this was not sent to {}:\n{unsent}", view.name));
        }
    }
    for unsent in app.images.waiting() {
        text::warn(format!("this was not sent, since its image had not arrived:\n{unsent}"));
    }
}

/// Returns when the user detaches. Every other end is an error that names its cause.
async fn interact(app: &mut App, terminal: &mut UserTerminal) -> Result<()> {
    let mut drawn_at = Instant::now() - FRAME;
    let mut is_stale = false;
    let mut is_urgent = false;
    while !app.is_detaching {
        let is_held_up = !terminal.can_draw() && (is_stale || app.view.is_working());
        let due = match is_stale {
            _ if is_held_up => None,
            true if is_urgent => Some(drawn_at),
            true => Some(drawn_at + FRAME),
            false => app.view.is_working().then(|| drawn_at + TICK),
        };
        tokio::select! {
            biased;
            news = terminal.news(is_held_up) => match news? {
                News::Events(events) => {
                    is_urgent |= events.iter().any(Event::is_key);
                    for event in events {
                        app.on_terminal_event(event)?;
                    }
                }
                News::Stop => suspend(app, terminal, Suspended::Process).await?,
                News::Drawn if is_stale => {}
                // Only the time of the next tick was unknown.
                News::Drawn => continue,
            },
            () = app.highlighter.progress() => {}
            incoming = app.link.next() => app.on_incoming(incoming?)?,
            () = sleep_until(due.unwrap_or(drawn_at)), if due.is_some() => {}
        }
        // What arrived together is drawn together.
        let began = Instant::now();
        while began.elapsed() < MESSAGES_TURN
            && let Some(incoming) = app.link.next().now_or_never()
        {
            app.on_incoming(incoming?)?;
        }
        for effect in std::mem::take(&mut app.effects) {
            carry_out(effect, app, terminal).await?;
        }
        is_stale = app.has_something_to_show();
        if is_stale && terminal.can_draw() && (is_urgent || drawn_at.elapsed() >= FRAME) {
            terminal.set_title(sessions::window_title(app.sessions.all(), app.view.info.as_ref()))?;
            terminal.draw(|frame| screen::draw(frame, app))?;
            drawn_at = Instant::now();
            is_stale = false;
            is_urgent = false;
            app.note_shown_approval();
            app.fetch_what_is_missing()?;
        }
        // Under a flood nothing above ever waits, and only a wait lets signals and timers be noticed.
        tokio::task::yield_now().await;
    }
    Ok(())
}

async fn carry_out(effect: Effect, app: &mut App, terminal: &mut UserTerminal) -> Result<()> {
    match effect {
        Effect::Ring => terminal.ring()?,
        Effect::Notify(text) => terminal.notify(&text)?,
        Effect::TakeOver => app.take_over().await?,
        Effect::Copy(text) => terminal.copy(&text)?,
        Effect::CaptureMouse(is_on) => terminal.capture_mouse(is_on)?,
        Effect::Redraw => terminal.forget_contents(),
        Effect::Suspend => suspend(app, terminal, Suspended::Job).await?,
        Effect::Edit => match terminal.lend(input::external::edit(&app.view.input.text())).await? {
            Ok(edited) => app.edit(|input| input.set(&edited))?,
            Err(error) => app.complain(format!("{error:#}")),
        },
        Effect::PasteImage => match ClipboardImage::read().await {
            Ok(image) => app.attach_pasted(image)?,
            Err(error) => app.complain(format!("{error:#}")),
        },
    }
    Ok(())
}

/// Stops the client. Meanwhile it does not count as looking, so the user is told of its session in other ways.
async fn suspend(app: &mut App, terminal: &mut UserTerminal, who: Suspended) -> Result<()> {
    // Without a broker there is nobody to tell, and that must not keep the user from their shell.
    let _ = timeout(LOOKING_AWAY, app.link.call(Request::Focus { focused: false })).await;
    terminal.suspend(who).await?;
    app.link.set_focus(true)
}
