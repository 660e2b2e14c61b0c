//! What the terminal UI knows, and what it asks of the broker.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use snaga_shared::{Appearance, Request, RequestId, Role, Seq, SessionId, Submit, Subscribe, limits};

use super::AttachOptions;
use super::canvas::Pointer;
use super::image_transfers::ImageTransfers;
use super::keys::Keymap;
use super::links::PathLinks;
use super::live::LiveTerminal;
use super::overlay::{Overlay, Overview};
use super::render::Highlighter;
use super::sessions::SessionList;
use super::theme::{ColourDepth, Palette};
use super::transcript::EVENTS_AT_A_TIME;
use super::view::{View, ViewRequest};
use crate::link::{Link, Resume, Route, SHORT_LIST, fresh_key};
use crate::narration::{Remark, Tone};

/// Few events are messages, so a search for earlier ones takes larger pages.
const EVENTS_SEARCHED: u32 = 500;

pub struct App {
    pub link: Link,
    /// What this client may do in the session on screen, which is at most `chosen_role`.
    pub role: Role,
    pub chosen_role: Role,
    pub view: View,
    /// The other sessions that have been on screen.
    pub parked: HashMap<SessionId, View>,
    /// The session that was on screen before this one.
    pub previous: Option<SessionId>,
    pub sessions: SessionList,
    /// The subscription that keeps `sessions` up to date.
    pub watch: Option<RequestId>,
    /// The overview's preview starts this subscription, and may be gone before it can end it.
    preview: Option<RequestId>,
    /// The sessions that this client has started without a name. They go with it if they stay empty.
    pub throwaways: Vec<SessionId>,
    pub requests: HashMap<RequestId, AppRequest>,
    pub overlay: Overlay,
    pub live: Option<LiveTerminal>,
    /// What came of the last thing that the user did. The next key takes it away.
    pub remark: Option<Remark>,
    pub appearance: Appearance,
    pub keymap: Keymap,
    pub palette: Palette,
    pub highlighter: Highlighter,
    pub links: PathLinks,
    pub pointer: Pointer,
    pub effects: Vec<Effect>,
    pub images: ImageTransfers,
    /// When the last key was pressed, if it was one that leaves when it is pressed again.
    pub quit_asked_at: Option<Instant>,
    pub has_prefix: bool,
    pub has_mouse: bool,
    pub is_reconnecting: bool,
    pub is_detaching: bool,
    /// It applies to the first session that is shown.
    detach_others: bool,
}

/// Something that only the terminal can do. It is done before the next frame.
pub enum Effect {
    Ring,
    Notify(String),
    TakeOver,
    Copy(String),
    CaptureMouse(bool),
    Redraw,
    Suspend,
    Edit,
    PasteImage,
}

/// A request that belongs to no view.
#[derive(PartialEq)]
pub enum AppRequest {
    FromOverview,
    NewSession { is_throwaway: bool },
}

impl App {
    pub fn new(
        link: Link,
        AttachOptions { session, role, detach_others, found, is_throwaway }: AttachOptions,
    ) -> Result<Self> {
        let appearance = Appearance::default();
        let mut app = Self {
            links: PathLinks::new(matches!(link.route, Route::Own(_))),
            link,
            role,
            chosen_role: role,
            view: View::default(),
            parked: HashMap::new(),
            previous: None,
            sessions: SessionList::default(),
            watch: None,
            preview: None,
            throwaways: Vec::from_iter(session.filter(|_| is_throwaway)),
            requests: HashMap::new(),
            overlay: Overlay::None,
            live: None,
            remark: None,
            keymap: Keymap::default(),
            palette: Palette::new(&appearance.theme, ColourDepth::detect()),
            appearance,
            highlighter: Highlighter::default(),
            pointer: Pointer::default(),
            effects: Vec::new(),
            images: ImageTransfers::default(),
            quit_asked_at: None,
            has_prefix: false,
            has_mouse: true,
            is_reconnecting: false,
            is_detaching: false,
            detach_others,
        };
        match session {
            Some(session) => app.show(session)?,
            None => app.open_overview()?,
        }
        if let Some((words, places)) = found {
            app.open_places(words, places);
        }
        Ok(app)
    }

    pub fn has_something_to_show(&self) -> bool {
        let shows_overview = matches!(self.overlay, Overlay::Overview(_)) && !self.sessions.is_empty();
        self.view.info.is_some() || shows_overview
    }

    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.parked.values().chain([&self.view])
    }

    pub fn complain(&mut self, text: impl Into<String>) {
        self.remark = Some(Remark { text: text.into(), tone: Tone::Error });
    }

    pub fn tell(&mut self, text: impl Into<String>) {
        self.remark = Some(Remark { text: text.into(), tone: Tone::Quiet });
    }

    /// Sends a request for the view on screen, which gets the reply even if it is parked by then.
    pub fn ask(&mut self, request: Request, purpose: ViewRequest) -> Result<()> {
        self.view.requests.insert(self.link.ask(request)?, purpose);
        Ok(())
    }

    fn ask_unless_awaited(&mut self, request: Request, purpose: ViewRequest) -> Result<()> {
        if self.view.requests.values().any(|awaited| *awaited == purpose) {
            return Ok(());
        }
        self.ask(request, purpose)
    }

    /// Asks for the draft's completions. The broker may have to list many files, so only one such
    /// request is open at a time, and its reply asks again if the draft has changed.
    pub fn ask_for_completions(&mut self) -> Result<()> {
        if self.view.requests.values().any(|awaited| matches!(awaited, ViewRequest::Completions(_))) {
            return Ok(());
        }
        let Some(text) = self.view.input.command().map(str::to_owned) else { return Ok(()) };
        let request = Request::Complete { text: text.clone(), session: self.view.session };
        self.ask(request, ViewRequest::Completions(text))
    }

    /// Starts to follow all sessions. It is put off until the first one is on screen, which matters more.
    pub fn watch_sessions(&mut self) -> Result<()> {
        if self.watch.is_none() {
            self.watch = Some(self.link.watch(SHORT_LIST)?);
        }
        Ok(())
    }

    pub fn open_overview(&mut self) -> Result<()> {
        self.leave_terminal()?;
        self.overlay = Overlay::Overview(Box::new(Overview::new(self.view.session, self.is_owner())));
        self.watch_sessions()
    }

    /// Says whether this client may do all that the owner of the sessions may.
    pub fn is_owner(&self) -> bool {
        self.role == Role::Drive && !matches!(self.link.route, Route::Guest(_))
    }

    /// Sends a message or a slash command that the user typed, with `approval` before them.
    pub fn send(&mut self, text: String, approval: Option<Seq>) -> Result<()> {
        if text.len() > limits::MESSAGE {
            self.view.input.give_back(&text);
            self.complain(format!("the message is past the limit of {} MiB", limits::MESSAGE >> 20));
            return Ok(());
        }
        self.view.input.history.add_sent(&text);
        self.view.transcript.follow();
        let Some(session) = self.view.session else { return Ok(()) };
        let views = text.starts_with('/');
        self.send_after_images(Submit {
            session,
            text,
            approval,
            views,
            key: fresh_key(),
            ..Submit::default()
        })
    }

    /// Sends a text that need not come from the input, such as the slash command that a key stands for.
    pub fn submit(&mut self, text: String, purpose: ViewRequest) -> Result<()> {
        let Some(session) = self.view.session else { return Ok(()) };
        let views = text.starts_with('/');
        self.ask(
            Request::Send(Submit { session, text, views, key: fresh_key(), ..Submit::default() }),
            purpose,
        )
    }

    /// Puts a session on screen, and parks the one that was there.
    pub fn show(&mut self, session: SessionId) -> Result<()> {
        self.leave_terminal()?;
        self.overlay = Overlay::None;
        if self.view.session == Some(session) {
            return Ok(());
        }
        let mut view = self.parked.remove(&session).unwrap_or_default();
        let latest = self.sessions.get(session).map_or(Seq(0), |info| info.seq);
        let subscribe = Subscribe {
            session,
            from: view.resume(latest),
            attach: true,
            detach_others: std::mem::take(&mut self.detach_others),
            deltas: true,
            terminal: None,
        };
        view.session = Some(session);
        view.subscription = Some(self.link.subscribe(subscribe, Resume::AtCursor)?);
        let left = std::mem::replace(&mut self.view, view);
        self.park(left)
    }

    /// Keeps a view that has left the screen.
    pub fn park(&mut self, left: View) -> Result<()> {
        if let Some((session, subscription)) = left.session.zip(left.subscription) {
            self.link.unsubscribe(subscription)?;
            self.parked.insert(session, left.park());
            self.previous = Some(session);
        }
        Ok(())
    }

    pub fn show_terminal(&mut self, terminal: Seq) -> Result<()> {
        self.leave_terminal()?;
        if let Some(session) = self.view.session {
            self.live = Some(LiveTerminal::open(&mut self.link, session, terminal)?);
            self.overlay = Overlay::None;
        }
        Ok(())
    }

    pub fn is_live_terminal(&self, subscription: RequestId) -> bool {
        self.live.as_ref().is_some_and(|live| live.subscription == subscription)
    }

    pub fn leave_terminal(&mut self) -> Result<()> {
        match self.live.take() {
            Some(live) => self.link.unsubscribe(live.subscription),
            None => Ok(()),
        }
    }

    /// Sends a driver's keys to the live terminal, with the size of their screen if that has changed.
    pub fn type_in_terminal(&mut self, text: String) -> Result<()> {
        if self.role == Role::Drive
            && let Some(keys) = self.live.as_mut().and_then(|live| live.keys(text))
        {
            self.ask(Request::Type(keys), ViewRequest::Action)?;
        }
        Ok(())
    }

    /// Asks for what the frame that was just drawn could have used.
    pub fn fetch_what_is_missing(&mut self) -> Result<()> {
        self.type_in_terminal(String::new())?;
        self.fetch_history()?;
        self.fetch_changes()?;
        self.weigh_references()?;
        self.follow_preview()
    }

    /// Only one such request is open at a time. The frame after its reply asks again if the draft has changed.
    fn weigh_references(&mut self) -> Result<()> {
        let is_awaited = self.view.requests.values().any(|awaited| *awaited == ViewRequest::ReferenceTokens);
        if let Some(session) = self.view.session.filter(|_| !is_awaited)
            && let Some(text) = self.view.draft_weight.wants_weighing(self.view.input.typed())
        {
            self.ask(Request::Weigh { session, text }, ViewRequest::ReferenceTokens)?;
        }
        Ok(())
    }

    fn fetch_history(&mut self) -> Result<()> {
        let Some(session) = self.view.session else { return Ok(()) };
        if let Some(before) = self.view.transcript.wants_page() {
            let request = Request::History { session, before, limit: EVENTS_AT_A_TIME };
            self.ask_unless_awaited(request, ViewRequest::OlderEvents)?;
        }
        if let Some(before) = self.view.input.history.unseen_before()
            && (self.view.input.wants_history() || self.overlay.wants_history())
        {
            let request = Request::History { session, before, limit: EVENTS_SEARCHED };
            self.ask_unless_awaited(request, ViewRequest::OlderMessages)?;
        }
        Ok(())
    }

    fn follow_preview(&mut self) -> Result<()> {
        let subscription = match self.overlay.preview() {
            Some(preview) => preview.subscribe(&mut self.link)?,
            None => None,
        };
        match std::mem::replace(&mut self.preview, subscription) {
            Some(earlier) if subscription != Some(earlier) => self.link.unsubscribe(earlier),
            _ => Ok(()),
        }
    }

    /// Returns once the broker has replied to every text that the user sent.
    pub async fn finish_sending(&mut self) -> Result<()> {
        while self.views().flat_map(View::unconfirmed).chain(self.images.waiting()).next().is_some() {
            let incoming = self.link.next().await?;
            self.on_incoming(incoming)?;
        }
        Ok(())
    }
}
