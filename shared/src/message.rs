//! What the broker sends. Decoding is lenient, so that an older client outlives a newer broker.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Approval, ByteBuf, ChangeSet, ContextReport, Event, Fact, LoginChoice, Place, RequestId, Seq,
    SessionFiles, SessionId, SessionInfo, SessionNews, UsageReport,
};

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Reply {
        id: RequestId,
        reply: Reply,
    },
    Failure {
        id: RequestId,
        failure: Failure,
    },
    Update {
        subscription: RequestId,
        update: Update,
    },
    /// How far a slow request has come.
    Progress {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        percent: Option<u8>,
    },
    /// The last frame of a connection that the broker closes on purpose.
    Bye {
        reason: EndReason,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Done,
    Broker(BrokerInfo),
    Sessions {
        sessions: Vec<SessionInfo>,
        /// There are more sessions, which did not fit in this frame.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        more: bool,
    },
    Session {
        session: Box<SessionInfo>,
        warnings: Vec<String>,
    },
    Events {
        events: Vec<Event>,
    },
    Chunk {
        #[cfg_attr(test, ts(type = "Uint8Array"))]
        bytes: ByteBuf,
        size: u64,
    },
    /// The message, or the work that a command began, is in the log at `seq`.
    Stored {
        seq: Seq,
    },
    /// The message waits at `seq` for a driver to accept it.
    Suggested {
        seq: Seq,
    },
    /// Guests connect to `socket`, which is nil once nothing is shared.
    Shared {
        socket: Option<String>,
    },
    /// A chore was asked for at `seq`. A `compaction`, `not_compacted` or `concluded` event follows.
    Begun {
        seq: Seq,
    },
    /// A landing was asked for at `seq`. A `remark` about [`LANDED`] or [`NOT_LANDED`] follows.
    Landing {
        seq: Seq,
    },
    Context {
        context: ContextReport,
    },
    /// What a slash command has to say, as Markdown, to its sender alone.
    Text {
        text: String,
    },
    /// A slash command asks the client to leave the session.
    Detach,
    /// A slash command asks the client to show another session.
    Switch {
        session: SessionId,
        name: String,
    },
    /// A slash command asks the client to show a terminal.
    Terminal {
        terminal: Seq,
    },
    /// A slash command asks the client to show the changes of this turn, or of all.
    Review {
        turn: Option<usize>,
    },
    Changes {
        changes: ChangeSet,
    },
    /// A slash command has found `words` in these places, and the client is to offer them.
    Places {
        words: String,
        places: Vec<Place>,
    },
    /// A slash command hands this text back for the input.
    Draft {
        text: String,
    },
    Answered {
        approval: Approval,
    },
    /// A slash command needs this file from the client's machine, if it has at most `limit` bytes.
    Fetch {
        path: String,
        limit: u64,
    },
    Facts {
        facts: Vec<Fact>,
    },
    SessionFiles(SessionFiles),
    /// There are none if the instance fits its schema.
    Violations {
        violations: Vec<String>,
    },
    Checks {
        checks: Vec<Check>,
    },
    Hits {
        hits: Vec<Hit>,
        /// This sentence names the files that could not be searched.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unsearched: Option<String>,
    },
    #[cfg_attr(test, ts(skip))]
    Logins {
        choices: Vec<LoginChoice>,
    },
    Usage {
        report: UsageReport,
    },
    Menu {
        items: Vec<MenuItem>,
    },
    Weight {
        tokens: u64,
    },
    /// A link has been made. Its address is shown only this once, and `text` says what it allows.
    Link {
        address: String,
        text: String,
    },
    #[serde(other)]
    Unknown,
}

/// The remark that ends a landing is about one of these.
pub const LANDED: &str = "landed";
pub const NOT_LANDED: &str = "not_landed";

/// After a remark about this, the next text of the model's continues its last, which was cut off.
pub const CONTINUED: &str = "continued";

/// After a remark about one of these, the turn fails because of the model's output limit, or because the provider
/// would not answer.
pub const CUT_OFF: &str = "cut_off";
pub const REFUSED: &str = "refused";

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BrokerInfo {
    pub pid: u32,
    pub version: String,
    pub protocol: u32,
    pub socket: String,
    pub database: String,
    pub log: String,
    pub sessions: u64,
    /// The number of sessions in memory: those that work or have a client.
    pub loaded: u64,
}

/// A passage that a search of the code found.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Hit {
    /// The file's path, relative to the workspace.
    pub path: String,
    /// Lines count from 1, and the passage includes both of these.
    pub start_line: u64,
    pub end_line: u64,
    pub score: f64,
    /// What the passage defines.
    pub symbol: Option<String>,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Check {
    pub name: String,
    pub found: String,
    /// How to mend what was found, if it is a fault.
    pub fix: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct MenuItem {
    /// The whole input once this item is chosen.
    pub text: String,
    pub label: String,
    pub help: String,
    /// What the setting that it stands for is set to now.
    pub value: String,
    /// `text` is complete, so choosing the item can send it.
    pub send: bool,
    /// Why the item does not apply, if it does not.
    pub unavailable: Option<String>,
    /// The heading that a command stands under. The whole list comes group by group.
    pub group: String,
    /// It ends work, takes it back or answers for the person. Only its name in full may send it.
    pub destructive: bool,
    /// Its name does not begin with what was typed, so it must not be chosen by default.
    pub loose: bool,
    /// `text` wants the path of such a file on the client's machine, which only the client can list.
    pub file: Option<FileKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Image,
    Video,
    /// An image or a video.
    Media,
    #[serde(other)]
    Any,
}

impl FileKind {
    /// Says whether a file of this name is of the kind.
    pub fn covers(self, path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default();
        let is_among = |known: &[&str]| known.iter().any(|known| extension.eq_ignore_ascii_case(known));
        match self {
            Self::Image => is_among(&["png", "jpg", "jpeg", "gif", "webp"]),
            Self::Video => is_among(&["mp4", "mov", "m4v", "webm", "mkv", "avi"]),
            Self::Media => Self::Image.covers(path) || Self::Video.covers(path),
            Self::Any => true,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[error("{message}")]
pub struct Failure {
    pub code: FailureCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    /// A request or a field that this broker does not know.
    Unsupported,
    Invalid,
    NotFound,
    Forbidden,
    /// The request is valid, but the session's state does not allow it.
    Conflict,
    #[serde(other)]
    Failed,
}

impl FailureCode {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { code: self, message: message.into() }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Update {
    /// The next events, with no hole and no duplicate.
    Events {
        events: Vec<Arc<Event>>,
    },
    /// A status is sent once the subscriber has every event up to `session.seq`, and at each change.
    Status {
        session: Box<SessionInfo>,
    },
    Delta(Delta),
    Screen(Screen),
    /// Only a `watch` sends these, and it sends nothing else before its end.
    Sessions(SessionNews),
    Ended {
        reason: EndReason,
    },
    #[serde(other)]
    Unknown,
}

/// What a terminal shows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Screen {
    pub terminal: Seq,
    pub rows: u16,
    pub columns: u16,
    /// Escape sequences that draw it on an empty terminal of that size.
    pub drawing: String,
    pub text: String,
    /// How its command ended. No screen follows this one.
    pub ending: Option<String>,
}

/// Text that is still streaming. The event that completes it takes its place.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Delta {
    pub source: Source,
    /// The text replaces what this source sent before.
    pub reset: bool,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Source {
    Reply,
    Thinking,
    /// The arguments of the calls that the model is writing.
    Calls,
    Output {
        call: Seq,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Detached,
    Killed,
    Removed,
    Unshared,
    BrokerStopped,
    #[serde(other)]
    Failed,
}

impl fmt::Display for EndReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Detached => "detached by another client",
            Self::Killed => "session killed",
            Self::Removed => "session removed",
            Self::Unshared => "the owner stopped sharing this session",
            Self::BrokerStopped => "broker stopped",
            Self::Failed => "the broker could not go on; its log has the cause",
        })
    }
}
