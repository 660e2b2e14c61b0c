//! Messages, replies, calls and results, as they are stored.

use serde::{Deserialize, Serialize};
use serde_with::{FromInto, PickFirst, serde_as};
use snaga_shared::{ApprovalScope, Author, Seq, ToolStatus, Usage};

use super::borrowed::{
    StoredApprovalScope, StoredAuthor, StoredMode, StoredToolStatus, StoredUsage, is_default,
};
use super::{Attachment, BuiltInAuthor, ChangedFile, Decider, Digest, Media, Sighting, ToolName};
use crate::settings::Mode;
use crate::text;

#[serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UserMessage {
    pub text: String,
    #[serde_as(as = "StoredAuthor")]
    pub author: Author,
    /// Nobody will answer an approval.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unattended: bool,
    /// The `Queued` record that this delivers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queued: Option<Seq>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attachments: Vec<Attachment>,
    /// No person wrote it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub automatic: bool,
    /// A skill sets these until the turn ends or a person writes again. Each is written `KEY=VALUE`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: Vec<String>,
    /// The session left this mode to carry out a plan, and returns to it if the message is undone.
    #[serde_as(as = "Option<StoredMode>")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode_left: Option<Mode>,
    /// The agent can change nothing until the turn ends, or a person says more.
    #[serde(default, skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// It begins another task, after which the session is titled from now on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retitles: bool,
}

impl UserMessage {
    /// Makes a message in which snaga tells the agent something that it is to act on.
    pub fn automatic(text: String) -> Self {
        Self {
            text,
            author: BuiltInAuthor::Snaga.into(),
            automatic: true,
            unattended: true,
            ..Self::default()
        }
    }

    /// Says whether the attachments that were staged have gone into this message.
    pub fn takes_staged(&self) -> bool {
        self.queued.is_none() && !self.attachments.is_empty()
    }

    /// Returns the text with the attached texts ahead of it, so that the user has the last word.
    pub fn whole_text(&self) -> String {
        let attached = self.attachments.iter().filter_map(Attachment::text);
        attached.chain([self.text.as_str()]).collect::<Vec<_>>().join("\n\n")
    }

    /// Returns the path of each file or folder that an `@` reference has attached. It may end in a range of lines.
    pub fn attached_paths(&self) -> impl Iterator<Item = &str> {
        self.attachments.iter().filter_map(Attachment::text).filter_map(|text| {
            let path = text.strip_prefix("<file path=\"").or(text.strip_prefix("<folder path=\""))?;
            Some(path.split_once("\">\n")?.0)
        })
    }

    /// Returns the path and the text of each file that an `@` reference has attached whole.
    pub fn attached_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attachments.iter().filter_map(|attachment| {
            // The label of a file that is clipped says more than its path.
            let Attachment::Text { label, text, .. } = attachment else { return None };
            let text = text.strip_prefix(&format!("<file path=\"{label}\">\n"))?.strip_suffix("</file>")?;
            (!names_lines(label)).then_some((label.as_str(), text))
        })
    }
}

/// Says whether a label ends like `:3-7`.
fn names_lines(label: &str) -> bool {
    let lines = label.rsplit_once(':').and_then(|(_, lines)| lines.split_once('-'));
    lines.is_some_and(|(first, last)| first.parse::<u64>().is_ok() && last.parse::<u64>().is_ok())
}

/// A model's reply, as it was received.
#[serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub parts: Vec<Part>,
    #[serde_as(as = "StoredUsage")]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub partial: bool,
}

impl Reply {
    /// Makes a reply of the text that had streamed when it was cut off.
    pub fn partial(text: String) -> Self {
        Self { parts: vec![Part::plain(text)], usage: Usage::default(), partial: true }
    }

    pub fn call_count(&self) -> usize {
        self.parts.iter().filter(|part| **part == Part::Call).count()
    }

    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::text).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
        /// This means the same as the seal of `Thinking`.
        #[serde(default, skip_serializing_if = "is_default")]
        seal: Option<serde_json::Value>,
    },
    Thinking {
        text: String,
        /// What the provider needs back, in its own terms. It is sent only within the epoch that made it.
        #[serde(default, skip_serializing_if = "is_default")]
        seal: Option<serde_json::Value>,
    },
    /// The place of the next `ToolCall` record among the other parts.
    Call,
}

impl Part {
    pub fn plain(text: String) -> Self {
        Self::Text { text, seal: None }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text, .. } => Some(text),
            Self::Thinking { .. } | Self::Call => None,
        }
    }

    pub fn thinking(&self) -> Option<&str> {
        match self {
            Self::Thinking { text, .. } => Some(text),
            Self::Text { .. } | Self::Call => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id. Everywhere else a call goes by its `seq`.
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// This means the same as the seal of [`Part::Thinking`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub seal: Option<serde_json::Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
}

/// Who makes a call. The model is told of any but its own as a note.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Model,
    /// The owner, with `!`.
    User,
    /// A goal or a workflow, to learn whether the work is done.
    Check,
}

impl ToolCall {
    /// Makes a call that is not the model's.
    pub fn aside(origin: Origin, tool: ToolName, arguments: serde_json::Value) -> Self {
        Self { name: tool.to_string(), arguments: arguments.to_string(), origin, ..Self::default() }
    }

    /// Makes a command that is approved and confined as the model's own are.
    pub fn check(command: &str) -> Self {
        Self::aside(Origin::Check, ToolName::Shell, serde_json::json!({"command": command}))
    }

    /// Makes a command of the owner's, which runs unasked and outside the sandbox.
    pub fn owners_command(command: &str) -> Self {
        Self::aside(
            Origin::User,
            ToolName::Shell,
            serde_json::json!({"command": command, "unconfined": true}),
        )
    }

    pub fn is_of(&self, tool: ToolName) -> bool {
        self.name == tool.as_str()
    }

    /// Returns the values of the arguments, one after the other and without JSON's escapes.
    pub fn argument_text(&self) -> String {
        let Ok(serde_json::Value::Object(arguments)) = serde_json::from_str(&self.arguments) else {
            return self.arguments.clone();
        };
        let values =
            arguments.values().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        values.collect::<Vec<_>>().join("\n")
    }

    /// Returns the argument that tells a reader what the call is about.
    pub fn subject(&self) -> String {
        let arguments: serde_json::Value = serde_json::from_str(&self.arguments).unwrap_or_default();
        let keys = [
            "command",
            "pattern",
            "query",
            "path",
            "file_path",
            "url",
            "question",
            "until",
            "input",
            "text",
            "role",
            "name",
            "tool",
            "id",
        ];
        if self.is_of(ToolName::ApplyPatch) {
            let patch = arguments["input"].as_str().or(arguments["patch"].as_str()).unwrap_or_default();
            let headers = patch.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(" File:"));
            return headers.map(|(_, path)| path.trim()).collect::<Vec<_>>().join(", ");
        }
        let subject = keys.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default();
        match arguments["cwd"].as_str().or(arguments["workdir"].as_str()) {
            Some(folder) => format!("cd {} && {subject}", text::shell_word(folder)),
            None => subject.to_owned(),
        }
    }
}

/// The answer to an approval or a question.
#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub allow: bool,
    /// How far a "yes" reaches. Schema 2 has a flag here, which meant the session.
    #[serde_as(as = "PickFirst<(StoredApprovalScope, FromInto<AlwaysFlag>)>")]
    #[serde(default, rename = "always", skip_serializing_if = "is_default")]
    pub scope: ApprovalScope,
    pub by: Decider,
    pub reason: Option<String>,
}

#[derive(Deserialize)]
struct AlwaysFlag(bool);

impl From<AlwaysFlag> for ApprovalScope {
    fn from(AlwaysFlag(always): AlwaysFlag) -> Self {
        if always { Self::Session } else { Self::Once }
    }
}

impl Verdict {
    pub fn expired() -> Self {
        Self { allow: false, scope: ApprovalScope::Once, by: Decider::Timeout, reason: None }
    }

    pub fn by_a_rule() -> Self {
        Self { allow: true, scope: ApprovalScope::Once, by: Decider::Rule, reason: None }
    }

    pub fn is_expired(&self) -> bool {
        self.by == Decider::Timeout
    }
}

#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolResult {
    pub call: Seq,
    #[serde_as(as = "StoredToolStatus")]
    pub status: ToolStatus,
    /// What the model is given.
    pub text: String,
    /// The whole output, where `text` is clipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub diff: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<FileUse>,
    /// A patch has written these files too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other_files: Vec<FileUse>,
    /// The files that a command or a patch has changed. A write of one file names it only in `file`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: Vec<ChangedFile>,
    /// What the model has seen or written of files through this call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seen: Vec<Sighting>,
    /// It only repeats the history, so a search of the history passes it over.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recalled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub image: Option<Media>,
}

impl ToolResult {
    /// Yields each file that the call has read or written.
    pub fn files(&self) -> impl Iterator<Item = &FileUse> {
        self.file.iter().chain(&self.other_files)
    }

    pub fn new(call: Seq, status: ToolStatus, text: impl Into<String>) -> Self {
        Self {
            call,
            status,
            text: text.into(),
            whole: None,
            diff: None,
            file: None,
            other_files: Vec::new(),
            changes: Vec::new(),
            seen: Vec::new(),
            recalled: false,
            image: None,
        }
    }
}

/// The part of a file that a call read or changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileUse {
    /// The path is relative to the workspace, or absolute if it lies outside.
    pub path: String,
    /// The first and the last line, counted from 1.
    pub lines: (u64, u64),
    pub changed: bool,
}
