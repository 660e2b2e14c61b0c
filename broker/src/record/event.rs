//! A record's public form.

use snaga_shared::{ApprovalScope, ChangeKind, CommandChanges, Event, EventKind, FileChange};

use super::{
    Attachment, ChangedFile, Entry, HowChanged, Note, Part, Record, Topic, UserMessage, Verdict, call_kind,
};
use crate::text::grouped;

impl From<Entry> for Event {
    fn from(Entry { seq, at, record }: Entry) -> Self {
        Self { seq, at, kind: record.into() }
    }
}

impl From<Record> for EventKind {
    fn from(record: Record) -> Self {
        match record {
            Record::Created { name, workspace, .. } => Self::Created { name, workspace },
            Record::Renamed { name, by } => Self::Renamed { name, by },
            Record::Configured { settings, by } => Self::Configured { settings, by },
            Record::Queued(UserMessage { text, author, .. }) => Self::Queued { text, author },
            Record::User(UserMessage { text, author, queued, attachments, automatic, .. }) => Self::User {
                automatic,
                text,
                author,
                queued,
                attached: attachments.iter().map(Attachment::shown).collect(),
            },
            Record::Staged { attachments, by } => {
                Self::Staged { attached: attachments.iter().map(Attachment::shown).collect(), by }
            }
            Record::Assistant(reply) => Self::Assistant {
                text: reply.text(),
                thinking: reply.parts.iter().filter_map(Part::thinking).collect(),
                partial: reply.partial,
                usage: reply.usage,
            },
            Record::ToolCall(call) => {
                let subject = call.subject();
                let kind = call_kind::of(&call, &subject);
                Self::ToolCall { subject, kind, name: call.name, arguments: call.arguments }
            }
            Record::ApprovalAsked(approval) => Self::ApprovalAsked(approval),
            Record::ApprovalAnswered { call, verdict: Verdict { allow, scope, by, reason } } => {
                let always = scope != ApprovalScope::Once;
                let scope = always.then_some(scope);
                Self::ApprovalAnswered { id: call, allow, always, scope, by: by.into(), reason }
            }
            Record::ToolStarted { call } => Self::ToolStarted { call },
            Record::ToolResult(result) => Self::ToolResult {
                call: result.call,
                status: result.status,
                text: result.text,
                clipped: result.whole.is_some(),
                diff: result.diff,
                changed: result.file.filter(|file| file.changed).map(|file| file.path),
                changes: CommandChanges::of(result.changes.into_iter().map(FileChange::from)),
            },
            Record::TurnEnded { outcome, error, by, tally } => Self::TurnEnded { outcome, error, by, tally },
            Record::ChoreAsked { by, .. } => Self::ChoreAsked { by },
            Record::Concluded { text, failed, .. } => Self::Concluded { text, failed },
            Record::Withdrawn { queued, by } => Self::Withdrawn { queued, by },
            Record::Todos { todos } => Self::Todos { todos },
            Record::Snapshot { .. } | Record::Checkpoint { .. } => remark("checkpoint", String::new()),
            Record::Rewound { .. } => remark("undo", String::new()),
            Record::Learned { changes, .. } => remark("memory", changes.join("\n")),
            Record::Goal { news, .. } => remark("goal", news),
            Record::WorkflowBegun(workflow) => {
                remark("workflow", format!("The workflow {} begins", workflow.name))
            }
            Record::StageBegun { index, name } => remark("workflow", format!("Stage {}: {name}", index + 1)),
            Record::WorkflowEnded { news, .. } => remark("workflow", news),
            Record::Typed { for_roles: true, .. } => {
                remark("type", "The agent can start sub-agents, in the roles that /agents lists".into())
            }
            Record::Typed { multi, .. } => remark(
                "type",
                format!("This is now {} conversation", if multi { "a multi-agent" } else { "an agent" }),
            ),
            Record::Led { role, .. } => remark("agent", format!("This is a sub-agent: {role}")),
            Record::Delegated { name, .. } => remark("agent", format!("The sub-agent {name} is at work")),
            Record::Reported { .. } => remark("agent", String::new()),
            Record::Redone => remark("redo", String::new()),
            Record::RulesDropped { by, only: Some(rule) } => {
                remark("approvals", format!("{by} took back {rule}"))
            }
            Record::RulesDropped { by, only: None } => {
                remark("approvals", format!("{by} took back all that was always allowed"))
            }
            Record::TerminalOpened(terminal) => {
                remark("terminal", format!("Terminal {} runs {}", terminal.known_as(), terminal.command))
            }
            Record::TerminalEnded { id, number, ending } => {
                remark("terminal", format!("Terminal {} ended: {ending}", number.unwrap_or(id.0)))
            }
            Record::Moved { workspace, by, .. } => {
                remark("workspace", format!("{by} moved this session to {workspace}"))
            }
            Record::Forked { workspace, from, .. } => {
                remark("fork", format!("Forked from {from}, to work in {workspace}"))
            }
            Record::NotCompacted { reason, failed, automatic, .. } => {
                Self::NotCompacted { reason, failed, automatic }
            }
            Record::WindowLearned { tokens } => Self::Notice {
                text: format!(
                    "The model takes only about {} tokens. Set context.window to match.",
                    grouped(tokens)
                ),
            },
            Record::Instruction { text, lifetime, by } => Self::Instruction { text, lifetime, by },
            Record::Unpinned { id, by } => Self::Unpinned { id, by },
            Record::Epoch(epoch) => {
                epoch.compaction.map_or(Self::Epoch { model: epoch.basis.model }, Self::Compaction)
            }
            Record::Note(Note { topic: Topic::Guide(path), .. }) => {
                Self::Note { guide: Some(path.display().to_string()) }
            }
            Record::Note(_) => Self::Note { guide: None },
            Record::Notice { text } => Self::Notice { text },
            Record::Suspended(pause) => Self::Suspended { reason: pause.reason },
            Record::Shared { user, role, by, .. } => Self::Shared { user, role, by },
            Record::Visit { who, joined: true } => Self::Joined { who },
            Record::Visit { who, joined: false } => Self::Left { who },
            Record::Suggested(UserMessage { text, author, .. }) => Self::Suggested { text, author },
            Record::Decided { suggestion, accepted, by } => Self::Decided { suggestion, accepted, by },
            Record::Imported { name, workspace } => Self::Imported { name, workspace },
            Record::Resumed { by, .. } => Self::Resumed { by },
            Record::Killed { by } => Self::Killed { by },
            Record::Reopened => Self::Reopened,
            Record::Undo(record) => record.into_event(),
            Record::Landing(record) => record.into_event(),
            Record::Setback(setback) => setback.into_event(),
            Record::Hook(record) => record.into_event(),
            Record::Host(record) => record.into_event(),
            Record::Link(record) => record.into_event(),
            Record::Timer(record) => record.into_event(),
            Record::FilesChanged { text, .. } => remark("files", text),
            Record::Job(_) => remark("job", String::new()),
            Record::ClockJumped { .. } => remark("clock", String::new()),
            Record::Acknowledged => remark("request", String::new()),
            Record::Unknown(_) => Self::Unknown,
        }
    }
}

impl From<ChangedFile> for FileChange {
    fn from(file: ChangedFile) -> Self {
        let how = match file.how {
            HowChanged::Added => ChangeKind::Added,
            HowChanged::Modified => ChangeKind::Modified,
            HowChanged::Removed => ChangeKind::Removed,
        };
        Self { path: file.path, how }
    }
}

fn remark(about: &str, text: String) -> EventKind {
    EventKind::Remark { about: about.into(), text }
}
