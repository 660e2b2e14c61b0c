//! `snaga status`

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;
use snaga_shared::{Attention, Role, SessionInfo, SessionState};
use tokio::time::timeout;

use super::args::Location;
use super::stdio;
use crate::link::{Link, Route, SHORT_LIST};
use crate::text;

/// A bar shows nothing else until this command has ended.
const PATIENCE: Duration = Duration::from_secs(2);

/// Prints the line for a status bar. It starts no broker, since such a bar asks every few seconds.
pub async fn run(location: &Location) -> Result<()> {
    let route = location.route()?;
    // A login to another machine may ask for a password.
    let patience = if matches!(route, Route::Ssh(_)) { Duration::MAX } else { PATIENCE };
    let asked = timeout(patience, ask(route)).await;
    let Some(line) = asked.unwrap_or_else(|_| Ok(Some("broker not answering".into())))? else {
        return Ok(());
    };
    // In its bar, tmux would read `#[` in a name as a style.
    let is_for_tmux = std::env::var_os("TMUX").is_some() && !io::stdout().is_terminal();
    stdio::say(&if is_for_tmux { line.replace('#', "##") } else { line })
}

/// Returns `None` if no broker runs.
async fn ask(route: Route) -> Result<Option<String>> {
    let link = match route {
        Route::Own(paths) => Link::open_if_running(paths).await?,
        route => Some(Link::open(route, Role::Watch).await?),
    };
    let Some(mut link) = link else { return Ok(None) };
    Ok(Some(describe(&link.sessions(SHORT_LIST).await?)))
}

fn describe(sessions: &[SessionInfo]) -> String {
    let mut waiting = Vec::new();
    let mut failed = Vec::new();
    let mut working = 0;
    let mut unread = 0;
    for session in sessions.iter().filter(|session| session.lead.is_none()) {
        match (session.attention, session.state) {
            (Some(Attention::Failed), _) => failed.push(&*session.name),
            (Some(_), _) => waiting.push(&*session.name),
            (None, SessionState::Working) => working += 1,
            (None, SessionState::Idle) if session.unread > 0 && !session.oneshot => unread += 1,
            (None, _) => {}
        }
    }
    let named = |what: &str, names: &[&str]| format!("{what} ({})", text::some_names(names));
    let parts = [
        (waiting.len(), named("waiting", &waiting)),
        (failed.len(), named("failed", &failed)),
        (working, "working".into()),
        (unread, "unread".into()),
    ];
    let present = parts.iter().filter(|(count, _)| *count > 0);
    present.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(" · ")
}
