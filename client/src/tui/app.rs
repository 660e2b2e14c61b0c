//! What the terminal UI knows, and what it asks of the broker.

use std::collections::HashMap;

use anyhow::Result;
use snaga_shared::{
    Appearance, List, Request, RequestId, Role, Seq, SessionId, SessionState, Submit, Subscribe, limits,
};

use super::Opening;
use super::canvas::Pointer;
use super::keys::Keymap;
use super::live::Live;
use super::overlay::{Overlay, Overview};
use super::render::Highlighter;
use super::sessions::{Lookout, Roster};
use super::theme::{Depth, Palette};
use super::view::{EVENTS_AT_A_TIME, View};
use crate::link::{AT_A_GLANCE, Link, fresh_key};
use crate::narration::{Remark, Tone};

/// Few events are messages, so a search for earlier ones takes larger pages.
const EVENTS_SEARCHED: u32 = 500;

pub struct App {
    pub link: Link,
    pub role: Role,
    pub chosen_role: Role,
    pub view: View,
    /// The sessions that have been on screen, and the latest of them.
    pub parked: HashMap<SessionId, View>,
    pub previous: Option<SessionId>,
    pub roster: Roster,
    pub lookout: Lookout,
    pub overlay: Overlay,
    pub live: Option<Live>,
    /// What came of the last thing that the user did. The next key takes it away.
    pub remark: Option<Remark>,
    pub appearance: Appearance,
    pub keymap: Keymap,
    pub palette: Palette,
    pub highlighter: Highlighter,
    pub pointer: Pointer,
    pub effects: Vec<Effect>,
    pub asked: HashMap<RequestId, Asked>,
    pub has_prefix: bool,
    pub has_mouse: bool,
    pub is_reconnecting: bool,
    pub is_detaching: bool,
    detach_others: bool,
}

/// What only the terminal can do. It is done before the next frame.
pub enum Effect {
    Ring,
    Copy(String),
    CaptureMouse(bool),
    Redraw,
    Suspend,
    Edit,
}

/// What to do with an answer.
#[derive(PartialEq)]
pub enum Asked {
    /// The text goes back into the input if it is refused.
    Send(SessionId, String),
    /// Events for the transcript, for the input's history, and for the overview.
    Older(SessionId),
    Sent(SessionId),
    Preview(SessionId),
    /// Completions of this text.
    Menu(String),
    /// Text for the open panel.
    Panel,
    Sessions,
    Other,
}

impl App {
    pub fn new(link: Link, Opening { session, role, detach_others }: Opening) -> Result<Self> {
        let appearance = Appearance::default();
        let mut app = Self {
            lookout: Lookout::new(&link.route),
            link,
            role,
            chosen_role: role,
            view: View::default(),
            parked: HashMap::new(),
            previous: None,
            roster: Roster::default(),
            overlay: Overlay::Overview(Box::new(Overview::new(None))),
            live: None,
            remark: None,
            keymap: Keymap::default(),
            palette: Palette::new(&appearance.theme, Depth::detect()),
            appearance,
            highlighter: Highlighter::default(),
            pointer: Pointer::default(),
            effects: Vec::new(),
            asked: HashMap::new(),
            has_prefix: false,
            has_mouse: true,
            is_reconnecting: false,
            is_detaching: false,
            detach_others,
        };
        match session {
            Some(session) => app.show(session)?,
            None => app.list_sessions()?,
        }
        Ok(app)
    }

    pub fn has_something_to_show(&self) -> bool {
        self.view.info.is_some() || (matches!(self.overlay, Overlay::Overview(_)) && !self.roster.is_empty())
    }

    pub fn is_moving(&self) -> bool {
        self.view.info.as_ref().is_some_and(|session| session.state == SessionState::Working)
    }

    pub fn complain(&mut self, text: impl Into<String>) {
        self.remark = Some(Remark { text: text.into(), tone: Tone::Error });
    }

    pub fn tell(&mut self, text: impl Into<String>) {
        self.remark = Some(Remark { text: text.into(), tone: Tone::Quiet });
    }

    pub fn ask(&mut self, request: Request, asked: Asked) -> Result<()> {
        self.asked.insert(self.link.ask(request)?, asked);
        Ok(())
    }

    /// Unless the same has been asked and is not yet answered.
    fn ask_once(&mut self, request: Request, asked: Asked) -> Result<()> {
        if self.asked.values().any(|open| *open == asked) { Ok(()) } else { self.ask(request, asked) }
    }

    /// One at a time, since the broker may have to list many files. Its answer asks again if the draft has moved on.
    pub fn ask_for_menu(&mut self) -> Result<()> {
        let is_awaited = self.asked.values().any(|asked| matches!(asked, Asked::Menu(_)));
        let Some(text) = self.view.input.command().filter(|_| !is_awaited).map(str::to_owned) else {
            return Ok(());
        };
        self.ask(Request::Complete { text: text.clone(), session: self.view.session }, Asked::Menu(text))
    }

    pub fn list_sessions(&mut self) -> Result<()> {
        self.ask_once(Request::List(List { latest: AT_A_GLANCE, after: None }), Asked::Sessions)
    }

    pub fn send(&mut self, text: String) -> Result<()> {
        let Some(session) = self.view.session else { return Ok(()) };
        if text.len() > limits::MESSAGE {
            self.view.input.give_back(&text);
            self.complain(format!("the message is past the limit of {} MiB", limits::MESSAGE >> 20));
            return Ok(());
        }
        self.view.input.history.add_sent(&text);
        self.view.transcript.follow();
        self.command(&text.clone(), Asked::Send(session, text))
    }

    /// Sends a text that need not come from the input, such as the slash command that a key stands for.
    pub fn command(&mut self, text: &str, asked: Asked) -> Result<()> {
        let Some(session) = self.view.session else { return Ok(()) };
        self.ask(
            Request::Send(Submit { session, text: text.into(), key: fresh_key(), ..Submit::default() }),
            asked,
        )
    }

    pub fn show(&mut self, session: SessionId) -> Result<()> {
        self.leave_terminal()?;
        self.overlay = Overlay::None;
        if self.view.session == Some(session) {
            return Ok(());
        }
        let mut view = self.parked.remove(&session).unwrap_or_default();
        let subscribe = Subscribe {
            session,
            from: view.resume(self.roster.get(session).map_or(Seq(0), |info| info.seq)),
            attach: true,
            detach_others: std::mem::take(&mut self.detach_others),
            deltas: true,
            terminal: None,
        };
        view.session = Some(session);
        view.subscription = Some(self.link.ask(Request::Subscribe(subscribe))?);
        let left = std::mem::replace(&mut self.view, view);
        if let Some((session, subscription)) = left.session.zip(left.subscription) {
            self.link.ask(Request::Unsubscribe { subscription })?;
            self.parked.insert(session, left.park());
            self.previous = Some(session);
        }
        Ok(())
    }

    /// Asks for what the frame that was just drawn could have used.
    pub fn fetch_what_is_missing(&mut self) -> Result<()> {
        self.type_in_terminal(String::new())?;
        if let Some(session) = self.view.session {
            if let Some(before) = self.view.transcript.wants_older() {
                let request = Request::History { session, before, limit: EVENTS_AT_A_TIME };
                self.ask_once(request, Asked::Older(session))?;
            }
            let is_wanted = self.view.input.wants_history() || self.overlay.wants_history();
            if let Some(before) = self.view.input.history.unseen_before().filter(|_| is_wanted) {
                let request = Request::History { session, before, limit: EVENTS_SEARCHED };
                self.ask_once(request, Asked::Sent(session))?;
            }
        }
        let mut previewed = None;
        if let Overlay::Overview(overview) = &self.overlay
            && let Some(info) = overview.preview.session().and_then(|session| self.roster.get(session))
        {
            previewed = Some(info.id);
            if let Some(request) = overview.preview.missing(info) {
                self.ask_once(request, Asked::Preview(info.id))?;
            }
        }
        self.lookout.watch(self.roster.worth_watching(self.view.session), previewed)
    }

    pub async fn finish_sending(&mut self) -> Result<()> {
        while self.asked.values().any(|asked| matches!(asked, Asked::Send(..))) {
            let incoming = self.link.next().await?;
            self.on_incoming(incoming)?;
        }
        Ok(())
    }

    /// Messages that the broker never confirmed, and drafts, each with its session's name.
    pub fn unsent(&self) -> impl Iterator<Item = (&str, String)> {
        let unsent = self.parked.values().chain([&self.view]).flat_map(|view| {
            let unconfirmed = self.asked.values().filter_map(|asked| match asked {
                Asked::Send(to, text) if Some(*to) == view.session && !text.starts_with('/') => {
                    Some(text.clone())
                }
                _ => None,
            });
            unconfirmed.chain(view.input.drafts()).map(|text| (view.name.as_str(), text))
        });
        unsent.filter(|(_, text)| !text.trim().is_empty())
    }
}
