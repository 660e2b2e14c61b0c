//! What a client asks. Decoding is strict, so that no option is ever ignored in silence.

use serde::{Deserialize, Serialize};
pub use serde_bytes::ByteBuf;

use crate::{ApprovalScope, LoginAction, OtherAgent, RequestId, Scope, Seq, SessionId, UsageQuery};

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub id: RequestId,
    pub request: Request,
}

/// As much of a [`Call`] as is needed to refuse it.
#[derive(Deserialize)]
pub struct CallId {
    pub id: RequestId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    Identify(Identify),
    Broker {},
    List(List),
    Find(Find),
    Create(Create),
    Fork(Fork),
    /// Overrides settings, each written `KEY=VALUE`, for the rest of the session.
    Configure {
        session: SessionId,
        settings: Vec<String>,
    },
    Subscribe(Subscribe),
    /// A subscription to all sessions that the caller may see: first each of them, and then each change.
    Watch {
        /// This shortens the first listing, as it does a `list`. Any session is sent once it changes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        latest: Option<u32>,
    },
    /// Says whether a person is looking at this client. A new connection counts as focused.
    Focus {
        focused: bool,
    },
    Unsubscribe {
        subscription: RequestId,
    },
    /// The last events before `before`, oldest first.
    History {
        session: SessionId,
        before: Seq,
        limit: u32,
    },
    /// One chunk of a tool call's whole result.
    ReadResult {
        session: SessionId,
        call: Seq,
        offset: u64,
    },
    Context {
        session: SessionId,
    },
    Send(Submit),
    Answer(Answer),
    Type(Keys),
    Interrupt {
        session: SessionId,
        /// Answer once the turn has ended, and not at once.
        #[serde(default)]
        wait: bool,
    },
    /// Continues an interrupted turn with this connection's environment.
    Resume {
        session: SessionId,
    },
    Rename {
        session: SessionId,
        name: String,
    },
    Kill {
        session: SessionId,
    },
    Remove {
        session: SessionId,
        /// Answer with what became of the session's worktrees, as text.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        report: bool,
    },
    /// Removes the session only if nothing has been done in it, and no other connection follows it.
    Discard {
        session: SessionId,
    },
    Land(Land),
    /// All that a session has changed, as a patch.
    Diff {
        session: SessionId,
        /// Only a line for each file is wanted.
        #[serde(default)]
        stat: bool,
    },
    /// The files that a session has changed with their counts, or with `path` that file with its hunks.
    Changes {
        session: SessionId,
        #[serde(default)]
        path: Option<String>,
        /// Only what the turn with this number has changed is wanted.
        #[serde(default)]
        turn: Option<usize>,
        /// A list is to bring the hunks of as many files as fit.
        #[serde(default)]
        hunks: bool,
    },
    /// Takes back what the session has changed in one file, and keeps what others have.
    RevertFile {
        session: SessionId,
        path: String,
        /// Only what the turn with this number has changed goes.
        #[serde(default)]
        turn: Option<usize>,
        #[serde(default)]
        key: Option<String>,
    },
    /// A piece of the file that a `fetch` asked for.
    Upload {
        /// The key of the `send` that it is for.
        key: String,
        offset: u64,
        #[cfg_attr(test, ts(type = "Uint8Array"))]
        bytes: ByteBuf,
        /// The file is a program. Only the first piece need say so.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        executable: bool,
    },
    /// Checks what a session in `folder` would depend on.
    Doctor {
        folder: String,
    },
    /// The menu for what is being typed.
    Complete {
        text: String,
        #[serde(default)]
        session: Option<SessionId>,
    },
    /// Estimates the tokens that the `@` references of a draft would add to the context.
    Weigh {
        session: SessionId,
        text: String,
    },
    /// Without a role, takes `user`'s away.
    Share {
        session: SessionId,
        user: String,
        #[serde(default)]
        role: Option<Role>,
    },
    /// Writes the whole store, or one session, to a new file on the broker's machine.
    Backup {
        file: String,
        #[serde(default)]
        session: Option<SessionId>,
    },
    Import {
        file: String,
        workspace: String,
        #[serde(default)]
        name: Option<String>,
        #[serde(default)]
        key: Option<String>,
    },
    /// The sessions that another agent has had in `folder`, which `import` takes.
    SessionFiles {
        folder: String,
        from: OtherAgent,
    },
    /// Holds one JSON text to the JSON Schema in another. Without `instance`, only the schema is checked.
    Validate {
        schema: String,
        #[serde(default)]
        instance: Option<String>,
    },
    /// The connection closes. Sent again with the same key, it is answered with how it went.
    Upgrade {
        executable: String,
        key: String,
    },
    /// The code in `folder` that best matches `query`.
    Search {
        folder: String,
        query: String,
        limit: u32,
    },
    #[cfg_attr(test, ts(skip))]
    Login(LoginAction),
    /// Says that this client serves the web page, for as long as its connection lasts.
    Serve {
        /// Links lead here.
        address: String,
        /// Confined commands cannot reach this port of the loopback.
        port: u16,
    },
    /// What all sessions have used and cost.
    Usage(UsageQuery),
    /// Sets how much the broker writes to its own log, until it exits.
    LogLevel {
        level: LogLevel,
    },
    Trust {
        folder: String,
    },
    /// The memory stores that a session in `folder` has.
    Memory {
        folder: String,
        action: Remember,
    },
    /// The latest sessions of the project at `folder`, or what was said in them about `query`.
    Past {
        folder: String,
        #[serde(default)]
        query: String,
        /// Answer with places, and not with text.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        places: bool,
    },
}

#[derive(
    Clone, Copy, Debug, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Remember {
    /// All facts, or those with any of these words.
    List {
        #[serde(default)]
        query: String,
    },
    Add {
        text: String,
        #[serde(default)]
        scope: Scope,
    },
    Edit {
        id: u64,
        text: String,
    },
    Forget {
        id: u64,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Watch,
    /// Their messages reach the agent only when a driver accepts them.
    Suggest,
    #[default]
    Drive,
    /// A role of a later version.
    #[serde(other)]
    Unknown,
}

impl Role {
    /// An owner can give a guest one of these.
    pub const GRANTABLE: [Self; 3] = [Self::Watch, Self::Suggest, Self::Drive];

    /// Returns the end of a sentence that has told the owner what a guest can read.
    pub fn powers_beyond_reading(self) -> &'static str {
        match self {
            Self::Drive => {
                ", and can direct the agent and approve its calls. That lets them run any command as you"
            }
            Self::Suggest => ", and can suggest messages for you to /accept",
            Self::Watch | Self::Unknown => "",
        }
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A variable whose name starts so is for `${…}` in an MCP server's settings, and no command gets it.
pub const MCP_VARIABLE: &str = "SNAGA_MCP_";

/// Names and values as the system gives them, which need not be UTF-8.
pub type Variables = Vec<(ByteBuf, ByteBuf)>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub struct Identify {
    /// A connection can give rights up, and cannot take them back.
    pub role: Role,
    /// Tells one person's clients apart, such as `pts/3`.
    pub terminal: Option<String>,
    #[cfg_attr(test, ts(as = "Option<Vec<(String, String)>>"))]
    pub environment: Option<Variables>,
    /// The token of a link. The connection is that link's guest from then on, and is closed if it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

/// Sessions, in order of id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub struct List {
    /// Only this many, besides those with an open turn or a terminal. One-shots are the first to go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest: Option<u32>,
    /// The last of a reply that had `more`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<SessionId>,
    /// Only those of this folder's repository, in any of its worktrees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Find {
    Name(String),
    /// A name, or the start of exactly one.
    Prefix(String),
    /// The folder's most recent session.
    Latest {
        folder: String,
        #[serde(default)]
        oneshots: bool,
    },
    /// As `Latest`, unless a session in one of the repository's worktrees was started or written to later.
    Addressed {
        folder: String,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Create {
    pub workspace: String,
    #[serde(default)]
    pub name: Option<String>,
    #[serde(default)]
    pub kind: SessionKind,
    #[serde(default)]
    pub settings: Vec<String>,
    /// Gives it a git worktree of its own.
    #[serde(default)]
    pub worktree: bool,
    /// Lets it start sub-agents.
    #[serde(default)]
    pub multi: bool,
    /// Makes a resend harmless: the same key gives the same session.
    #[serde(default)]
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub struct Fork {
    pub session: SessionId,
    /// How many turns it keeps. Without it, all.
    pub turns: Option<usize>,
    pub name: Option<String>,
    pub worktree: bool,
    pub key: Option<String>,
}

/// Puts the work of a session's worktree on the branch that it started from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub struct Land {
    pub session: SessionId,
    /// The landings that these sessions have under way come first.
    pub after: Vec<SessionId>,
    /// This takes the place of `land.check`.
    pub check: Option<String>,
    pub squash: bool,
    /// The worktree stays, and the session in it.
    pub keep: bool,
    /// This takes the place of the branch that the worktree started from.
    pub onto: Option<String>,
    /// It lands even what the agent has left half done.
    pub force: bool,
    pub key: Option<String>,
}

/// What a person types into a terminal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    pub session: SessionId,
    pub terminal: Seq,
    pub text: String,
    /// Rows and columns to resize it to.
    pub size: Option<(u16, u16)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum SessionKind {
    #[default]
    Interactive,
    /// Passed over when a folder's most recent session is looked up.
    Oneshot,
    /// A one-shot that is removed when the connection that made it closes.
    Ephemeral,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Subscribe {
    pub session: SessionId,
    pub from: Start,
    /// Counts this client among the viewers, and reopens a stopped session for a driver.
    #[serde(default)]
    pub attach: bool,
    #[serde(default)]
    pub detach_others: bool,
    /// Sends text while it streams, and not only once it is in the log.
    #[serde(default)]
    pub deltas: bool,
    /// Sends this terminal's screens, and nothing else.
    #[serde(default)]
    pub terminal: Option<Seq>,
}

impl Subscribe {
    /// Events and status, for a client that is not a viewer.
    pub fn events(session: SessionId, from: Start) -> Self {
        Self { session, from, attach: false, detach_others: false, deltas: false, terminal: None }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// Every event after this one.
    After(Seq),
    /// At most this many of the latest events.
    Tail(u32),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Submit {
    pub session: SessionId,
    /// A message or a slash command.
    pub text: String,
    /// Makes a resend harmless: a session stores one message for each key.
    #[serde(default)]
    pub key: Option<String>,
    /// Nobody will answer an approval in this turn, so refuse what would need one.
    #[serde(default)]
    pub unattended: bool,
    /// The file that a `fetch` asked for has been uploaded.
    #[serde(default)]
    pub uploaded: bool,
    /// The approval that the person had before them as they wrote. A message denies it, as the reason.
    /// With [`Submit::TYPED_AHEAD`], the message answers nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Seq>,
    /// The client takes a `review` or `places` for an answer, in place of text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub views: bool,
    /// These go with the message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<InlineImage>,
}

impl Submit {
    /// This `approval` says that nothing waited when the person began to write.
    pub const TYPED_AHEAD: Seq = Seq(0);
}

/// An image that the client holds in memory, such as one that was pasted into an editor.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct InlineImage {
    pub name: String,
    pub base64: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub session: SessionId,
    /// Without it, whichever approval is pending.
    #[serde(default)]
    pub approval: Option<Seq>,
    pub allow: bool,
    /// Takes the choice that [`crate::Approval::scope_of_always`] names.
    #[serde(default)]
    pub always: bool,
    /// Takes the approval's choice with this scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<ApprovalScope>,
    /// Passed on to the model with a refusal.
    #[serde(default)]
    pub reason: Option<String>,
}
