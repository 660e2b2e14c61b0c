//! One sentence for each event that is not itself a part of the conversation.

use snaga_shared::{Attached, Author, Compaction, CompactionKind, EventKind, Lifetime, Outcome, Trigger};

use crate::text;

pub struct Remark {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Quiet,
    Warning,
    Error,
}

pub fn of(event: &EventKind) -> Option<Remark> {
    let by =
        |author: &Option<Author>| author.as_ref().map(|author| format!(" by {author}")).unwrap_or_default();
    let (tone, text) = match event {
        EventKind::Renamed { name, by } => (Tone::Quiet, format!("Renamed to {name} by {by}")),
        EventKind::Configured { settings, by } => (Tone::Quiet, format!("{by} set {}", settings.join(", "))),
        EventKind::Remark { text, .. } if !text.is_empty() => (Tone::Quiet, text.clone()),
        EventKind::Concluded { text, failed } => {
            (if *failed { Tone::Warning } else { Tone::Quiet }, text.clone())
        }
        EventKind::Withdrawn { by, .. } => (Tone::Quiet, format!("{by} took a queued message back")),
        EventKind::ApprovalAnswered { allow: true, reason: Some(answer), by, .. } => {
            (Tone::Quiet, format!("{by} answered: {answer}"))
        }
        EventKind::ApprovalAnswered { always: true, by, .. } => {
            (Tone::Quiet, format!("Approved by {by}, for always"))
        }
        EventKind::ApprovalAnswered { allow: true, by, .. } => (Tone::Quiet, format!("Approved by {by}")),
        EventKind::ApprovalAnswered { allow: false, by, .. } => (Tone::Warning, format!("Denied by {by}")),
        EventKind::TurnEnded { outcome: Outcome::Interrupted, by: who, .. } => {
            (Tone::Warning, format!("Interrupted{}", by(who)))
        }
        EventKind::TurnEnded { outcome: Outcome::Failed, error, .. } => {
            (Tone::Error, format!("The turn failed: {}", error.as_deref().unwrap_or("no cause was given")))
        }
        EventKind::Note { guide: Some(path), .. } => {
            (Tone::Quiet, format!("The agent was told what {path} now says"))
        }
        EventKind::Compaction(compaction) => (Tone::Quiet, compacted(compaction)),
        EventKind::NotCompacted { reason, failed } => {
            (if *failed { Tone::Warning } else { Tone::Quiet }, reason.clone())
        }
        EventKind::Instruction { text, lifetime, by } => {
            let lifetime = match *lifetime {
                Lifetime::Pinned => "Pinned".to_owned(),
                Lifetime::Turns { turns: 1 } => "Set for the next answer".to_owned(),
                Lifetime::Turns { turns } => format!("Set for {turns} turns"),
                Lifetime::Until { at } => format!("Set until {}", text::local(at, "%H:%M")),
            };
            (Tone::Quiet, format!("{lifetime} by {by}: {text}"))
        }
        EventKind::Unpinned { by, .. } => (Tone::Quiet, format!("An instruction was ended by {by}")),
        EventKind::Staged { attached, by } if attached.is_empty() => {
            (Tone::Quiet, format!("{by} dropped the attachments"))
        }
        EventKind::Staged { attached, by } => {
            (Tone::Quiet, format!("For the next message, from {by}: {}", attachments(attached)))
        }
        EventKind::Notice { text } => (Tone::Warning, text.clone()),
        EventKind::Suspended { reason } => (Tone::Warning, format!("Paused: {reason}. /resume continues")),
        EventKind::Resumed { by: None } => {
            (Tone::Quiet, "The broker restarted, and the turn goes on".to_owned())
        }
        EventKind::Resumed { by: who } => (Tone::Quiet, format!("Resumed{}", by(who))),
        EventKind::Shared { user, role: Some(role), by } => {
            (Tone::Warning, format!("{by} let {user} in, to {role}"))
        }
        EventKind::Shared { user, role: None, by } => {
            (Tone::Quiet, format!("{by} stopped sharing with {user}"))
        }
        EventKind::Joined { who } => (Tone::Quiet, format!("{who} joined")),
        EventKind::Left { who } => (Tone::Quiet, format!("{who} left")),
        // All of it, since a driver decides by what they see.
        EventKind::Suggested { text, author } => (Tone::Warning, format!("{author} suggests: {text}")),
        EventKind::Decided { suggestion, accepted, by } => (
            Tone::Quiet,
            format!("Suggestion {suggestion} {} by {by}", if *accepted { "accepted" } else { "rejected" }),
        ),
        EventKind::Imported { workspace, .. } => (Tone::Quiet, format!("Imported, to work in {workspace}")),
        EventKind::Killed { by } => (Tone::Warning, format!("Killed by {by}")),
        _ => return None,
    };
    Some(Remark { text, tone })
}

pub fn attachments(attached: &[Attached]) -> String {
    let each = attached
        .iter()
        .map(|Attached { label, tokens }| format!("{label} ({} tokens)", text::thousands(*tokens)));
    each.collect::<Vec<_>>().join("; ")
}

fn compacted(Compaction { kind, trigger, before, after, summarised, .. }: &Compaction) -> String {
    let what = match (kind, trigger) {
        (CompactionKind::Shallow, _) => "Old tool results replaced by stubs",
        (CompactionKind::Clear, _) => "Context cleared",
        (CompactionKind::Undo, _) => "Earlier context restored",
        (CompactionKind::Deep, Trigger::Turns) => "Context compacted after many turns",
        (CompactionKind::Deep, Trigger::Overflow) => "Context compacted after the model refused it",
        (CompactionKind::Deep, _) => "Context compacted",
    };
    let how = if *kind == CompactionKind::Deep && !summarised { ", without a new summary" } else { "" };
    format!("{what}{how}: {} → {} tokens", text::thousands(*before), text::thousands(*after))
}
