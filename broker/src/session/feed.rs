//! What a session shows. Writers change it in place and never wait; each subscriber pulls the
//! difference from its own cursor, so a stalled one costs nothing and a slow one gets larger pieces.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use snaga_shared::{
    Approval, Attention, EndReason, Event, ForwardedPort, GitStatus, Retry, Role, Seq, SessionId,
    SessionInfo, SessionState, Source, Spending, Timestamp, Unlanded, Viewer, frame,
};
use tokio::sync::watch;

use super::tmux::TmuxPane;
use crate::record::{Entry, Guest, Record};
use crate::state::RelayedApproval;
use crate::store::Fault;
use crate::text;

/// So many bytes of the latest events are kept for subscribers. One that needs more reads the store.
const RECENT_BYTES: usize = 64 << 10;

/// So many bytes of a running command's latest output are kept.
const OUTPUT_BYTES: usize = 16 << 10;

/// A relayed approval's id has the sub-agent's above its own, since two of them can wait at the same `seq`.
const SEQ_BITS: u32 = 32;

#[derive(Clone, Default)]
pub struct Feed(watch::Sender<Shown>);

/// It is called after each change to a feed's status, and must not wait.
pub(super) type Observer = Arc<dyn Fn(&Feed) + Send + Sync>;

#[derive(Default)]
pub(super) struct Shown {
    pub info: SessionInfo,
    /// This counts the changes to the status.
    pub revision: u64,
    pub recent: VecDeque<RecentEvent>,
    pub streams: Vec<Stream>,
    pub followers: Vec<Follower>,
    relayed: BTreeMap<SessionId, RelayedApproval>,
    last_serial: u64,
    /// The output of the running command waits for room on the disk.
    is_output_held_up: bool,
    /// The owner has read this far, which the store learns only a moment later.
    read: Seq,
    /// A count of the worktree that is newer than the log's, for as long as the turn that began then is open.
    recounted: Option<(Timestamp, Unlanded)>,
    observer: Option<Observer>,
}

pub(super) struct RecentEvent {
    pub event: Arc<Event>,
    bytes: usize,
}

/// Text that is not yet in the log.
pub(super) struct Stream {
    pub source: Source,
    /// This tells the stream from an earlier one of the same source.
    pub serial: u64,
    /// How many bytes have been dropped from the front of `text`.
    pub dropped: usize,
    pub text: String,
}

pub(super) struct Follower {
    pub serial: u64,
    pub viewer: Option<Viewer>,
    pub guest: Option<Guest>,
    pub ended: Option<EndReason>,
    is_focused: bool,
    pane: Option<TmuxPane>,
}

impl Follower {
    fn is_owners_screen(&self) -> bool {
        self.viewer.is_some() && self.guest.is_none()
    }

    fn has_session_in_view(&self) -> bool {
        self.is_owners_screen() && self.is_focused && self.ended.is_none()
    }
}

/// A place in the text of a reply. The default one stands before every reply.
#[derive(Clone, Copy, Default)]
pub struct ReplyPosition {
    serial: u64,
    offset: usize,
}

/// What has streamed since some position.
pub struct ReplyGrowth {
    /// The text before that position belongs to a request that has failed.
    pub replaces_earlier: bool,
    pub text: String,
    pub end: ReplyPosition,
}

/// Wakes its holder whenever the session shows anything new, or one of its sub-agents comes to rest.
pub struct Changes(watch::Receiver<Shown>);

impl Changes {
    pub async fn next(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

impl Shown {
    /// Returns the status as the follower with this serial sees it.
    pub fn status(&self, for_follower: Option<u64>) -> SessionInfo {
        let mut info = self.info.clone();
        for follower in self.followers.iter().filter(|follower| follower.ended.is_none()) {
            let you = Some(follower.serial) == for_follower;
            info.viewers.extend(follower.viewer.clone().map(|viewer| Viewer { you, ..viewer }));
        }
        if let Some((turn_began, unlanded)) = &self.recounted
            && info.turn_began == Some(*turn_began)
            && info.unlanded.is_some()
        {
            info.unlanded = Some(unlanded.clone());
        }
        info.clients = info.viewers.len();
        info.in_view = self.followers.iter().any(Follower::has_session_in_view);
        if self.is_output_held_up && info.state == SessionState::Working {
            info.state = SessionState::Waiting;
            info.attention = Some(Attention::Disk);
            info.problem = Some(format!("{}; the command goes on when there is room", Fault::Full));
        }
        if let Some(relayed) = self.relayed.values().next() {
            let pending = info.pending.get_or_insert_with(|| relayed.shown.clone());
            if info.state != SessionState::Interrupted {
                info.attention = Some(Attention::of(pending));
            }
            if info.state == SessionState::Working {
                info.state = SessionState::Waiting;
            }
        }
        info
    }

    fn new_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    fn add(&mut self, entry: &Entry) {
        self.streams.retain(|stream| !completes(&entry.record, stream.source));
        self.is_output_held_up &= !matches!(entry.record, Record::ToolResult(_));
        if self.followers.is_empty() {
            self.recent.clear();
            return;
        }
        let event = Arc::new(Event::from(entry.clone()));
        let bytes = frame::encode(&event).map_or(RECENT_BYTES + 1, |frame| frame.len());
        self.recent.push_back(RecentEvent { event, bytes });
        let mut total: usize = self.recent.iter().map(|recent| recent.bytes).sum();
        while total > RECENT_BYTES
            && let Some(oldest) = self.recent.pop_front()
        {
            total -= oldest.bytes;
        }
    }

    fn stream_of(&mut self, source: Source) -> &mut Stream {
        let index = self.streams.iter().position(|stream| stream.source == source).unwrap_or_else(|| {
            let serial = self.new_serial();
            self.streams.push(Stream { source, serial, dropped: 0, text: String::new() });
            self.streams.len() - 1
        });
        &mut self.streams[index]
    }
}

/// Says whether a record takes the place of what has streamed from `source`.
fn completes(record: &Record, source: Source) -> bool {
    match record {
        Record::ToolResult(result) => source == Source::Output { call: result.call },
        Record::Assistant(_) => is_from_the_model(source),
        Record::TurnEnded { .. } => true,
        _ => false,
    }
}

fn is_from_the_model(source: Source) -> bool {
    !matches!(source, Source::Output { .. })
}

/// What the running turn shows.
impl Feed {
    pub fn changes(&self) -> Changes {
        Changes(self.0.subscribe())
    }

    pub fn stream(&self, source: Source, more: &str) {
        if more.is_empty() {
            return;
        }
        self.0.send_modify(|shown| {
            let stream = shown.stream_of(source);
            stream.text += more;
            if let Source::Output { .. } = source {
                let excess = stream.text.len() - text::tail(&stream.text, OUTPUT_BYTES).len();
                stream.text.drain(..excess);
                stream.dropped += excess;
            }
        });
    }

    pub fn reply_since(&self, position: ReplyPosition) -> ReplyGrowth {
        let shown = self.0.borrow();
        let reply = shown.streams.iter().find(|stream| stream.source == Source::Reply);
        let (serial, text) = reply.map_or((0, ""), |reply| (reply.serial, &reply.text));
        let is_same_reply = serial == position.serial;
        let from = if is_same_reply { position.offset } else { 0 };
        ReplyGrowth {
            replaces_earlier: !is_same_reply && position.offset > 0,
            text: text.get(from..).unwrap_or_default().to_owned(),
            end: ReplyPosition { serial, offset: text.len() },
        }
    }

    /// Returns the text of a reply that is streaming, or that was cut off.
    pub fn unfinished_reply(&self) -> Option<String> {
        Some(self.reply_since(ReplyPosition::default()).text).filter(|text| !text.is_empty())
    }

    /// Takes back what a failed request had streamed.
    pub fn discard_reply(&self) {
        self.0.send_modify(|shown| shown.streams.retain(|stream| !is_from_the_model(stream.source)));
    }

    pub fn show_retry(&self, retry: Option<Retry>) {
        if retry.is_some() || self.0.borrow().info.retry.is_some() {
            self.edit(|shown| shown.info.retry = retry);
        }
    }

    pub fn show_output_held_up(&self, is_held_up: bool) {
        if self.0.borrow().is_output_held_up != is_held_up {
            self.edit(|shown| shown.is_output_held_up = is_held_up);
        }
    }

    pub fn shows_retry(&self) -> bool {
        self.0.borrow().info.retry.is_some()
    }

    pub fn show_compacting(&self, is_compacting: bool) {
        self.edit(|shown| shown.info.compacting = is_compacting);
    }
}

/// What the session itself shows.
impl Feed {
    pub(super) fn status(&self) -> SessionInfo {
        self.0.borrow().status(None)
    }

    /// Events and the status that follows from them appear in the same instant.
    pub(super) fn publish(&self, entries: &[Entry], describe: impl FnOnce(&mut SessionInfo)) {
        self.edit(|shown| {
            for entry in entries {
                shown.add(entry);
            }
            describe(&mut shown.info);
        });
    }

    pub(super) fn spent(&self) -> Spending {
        self.0.borrow().info.spent
    }

    pub(super) fn add_spending(&self, more: Spending) {
        self.edit(|shown| {
            shown.info.spent += more;
            shown.info.cost = shown.info.spent.cost;
        });
    }

    pub(super) fn show_git(&self, git: Option<GitStatus>) {
        if self.0.borrow().info.git != git {
            self.edit(|shown| shown.info.git = git);
        }
    }

    pub(super) fn show_sandbox(&self, sandbox: Option<String>) {
        if self.0.borrow().info.sandbox != sandbox {
            self.edit(|shown| shown.info.sandbox = sandbox);
        }
    }

    pub(super) fn show_unlanded(&self, turn_began: Timestamp, unlanded: Unlanded) {
        self.edit(|shown| shown.recounted = Some((turn_began, unlanded)));
    }

    pub(super) fn show_ports(&self, ports: &[ForwardedPort]) {
        if self.0.borrow().info.ports != ports {
            self.edit(|shown| shown.info.ports = ports.into());
        }
    }

    /// Shows what a sub-agent waits for as the lead's own.
    pub(super) fn relay(&self, agent: SessionId, name: &str, pending: Option<&Approval>) {
        let relayed = pending.map(|approval| {
            let id = Seq(agent.0 << SEQ_BITS | approval.id.0);
            let shown = Approval { id, agent: Some(name.to_owned()), ..approval.clone() };
            RelayedApproval { agent, call: approval.id, shown }
        });
        if self.0.borrow().relayed.get(&agent) != relayed.as_ref() {
            self.edit(|shown| {
                shown.relayed.remove(&agent);
                shown.relayed.extend(relayed.map(|relayed| (agent, relayed)));
            });
        }
    }

    /// Wakes a turn that waits for changes, though there is nothing new to show.
    pub(super) fn wake(&self) {
        self.0.send_modify(|_| {});
    }

    pub(super) fn relayed(&self) -> Vec<RelayedApproval> {
        self.0.borrow().relayed.values().cloned().collect()
    }

    fn edit(&self, edit: impl FnOnce(&mut Shown)) {
        self.0.send_modify(|shown| {
            edit(shown);
            shown.revision += 1;
        });
        let observer = self.0.borrow().observer.clone();
        if let Some(observer) = observer {
            observer(self);
        }
    }
}

/// Who follows the session.
impl Feed {
    pub(super) fn watch(&self) -> watch::Receiver<Shown> {
        self.0.subscribe()
    }

    pub(super) fn set_observer(&self, observer: Observer) {
        self.0.send_modify(|shown| shown.observer = Some(observer));
    }

    /// Returns the new follower's serial.
    pub(super) fn add_follower(&self, viewer: Option<Viewer>, guest: Option<Guest>) -> u64 {
        let mut serial = 0;
        self.edit_followers(viewer.is_some(), |shown| {
            serial = shown.new_serial();
            shown.followers.push(Follower {
                serial,
                viewer,
                guest,
                ended: None,
                is_focused: true,
                pane: None,
            });
        });
        serial
    }

    /// `read` is how far the owner has read through this follower.
    pub(super) fn remove_follower(&self, serial: u64, read: Seq) {
        let is_viewer = self.has_follower(|follower| follower.serial == serial && follower.viewer.is_some());
        self.edit_followers(is_viewer || read > self.read(), |shown| {
            shown.followers.retain(|follower| follower.serial != serial);
            shown.read = shown.read.max(read);
        });
    }

    /// A follower that nobody sees is no news to the others, each of whom would otherwise be sent a status.
    fn edit_followers(&self, is_news: bool, edit: impl FnOnce(&mut Shown)) {
        if is_news {
            return self.edit(edit);
        }
        self.0.send_if_modified(|shown| {
            edit(shown);
            false
        });
    }

    /// Returns how far the owner has read, for all that this broker has seen.
    pub(super) fn read(&self) -> Seq {
        if self.has_owner_attached() { Seq::END } else { self.0.borrow().read }
    }

    pub(super) fn set_focus(&self, serial: u64, is_focused: bool) {
        if self.has_follower(|follower| follower.serial == serial && follower.is_focused != is_focused) {
            self.edit(|shown| {
                for follower in shown.followers.iter_mut().filter(|follower| follower.serial == serial) {
                    follower.is_focused = is_focused;
                }
            });
        }
    }

    pub(super) fn set_pane(&self, serial: u64, pane: TmuxPane) {
        self.0.send_modify(|shown| {
            if let Some(follower) = shown.followers.iter_mut().find(|follower| follower.serial == serial) {
                follower.pane = Some(pane);
            }
        });
    }

    /// Returns the panes of the clients that have the session in view, or `None` if one of them is in no pane.
    pub(super) fn panes_in_view(&self) -> Option<Vec<TmuxPane>> {
        let shown = self.0.borrow();
        shown.followers.iter().filter(|it| it.has_session_in_view()).map(|it| it.pane.clone()).collect()
    }

    pub(super) fn has_follower(&self, applies: impl Fn(&Follower) -> bool) -> bool {
        self.0.borrow().followers.iter().any(applies)
    }

    pub(super) fn has_viewer(&self) -> bool {
        self.has_follower(|follower| follower.viewer.is_some())
    }

    pub(super) fn has_owner_attached(&self) -> bool {
        self.has_follower(Follower::is_owners_screen)
    }

    pub(super) fn set_role(&self, guest: Guest, role: Role) {
        self.edit(|shown| {
            let theirs = shown.followers.iter_mut().filter(|follower| follower.guest == Some(guest));
            for viewer in theirs.filter_map(|follower| follower.viewer.as_mut()) {
                viewer.role = role;
            }
        });
    }

    /// Ends subscriptions, each once it has had every event. A guest who is shut out gets no more.
    pub(super) fn end(&self, reason: EndReason, applies: impl Fn(&Follower) -> bool) {
        self.edit(|shown| {
            for follower in shown.followers.iter_mut().filter(|follower| applies(follower)) {
                follower.ended = Some(reason);
            }
        });
    }
}
