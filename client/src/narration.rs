//! One sentence for each event that is not itself a part of the conversation.

use snaga_shared::{
    ApprovalScope, Attached, ChangeKind, CommandChanges, Compaction, CompactionKind, EventKind, Lifetime,
    Outcome, Trigger, prose,
};

use crate::text;

/// A line on the files that a command changed names this many, unless it is unfolded.
pub const FILES_NAMED: usize = 8;
const PATH_COLUMNS: usize = 200;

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

/// Returns the sentence for an event, unless the event is part of the conversation or says nothing to people.
pub fn of(event: &EventKind) -> Option<Remark> {
    let quiet = |text| Remark { text, tone: Tone::Quiet };
    let warning = |text| Remark { text, tone: Tone::Warning };
    Some(match event {
        EventKind::Renamed { name, by } => quiet(format!("Renamed to {name} by {by}")),
        EventKind::Configured { settings, by } => quiet(format!("{by} set {}", settings.join(", "))),
        // A hook that has something to say gives a notice. Its other runs are only for the log.
        EventKind::Remark { about, .. } if about == "hook" => return None,
        EventKind::Remark { text, .. } if !text.is_empty() => quiet(text.clone()),
        EventKind::Concluded { text, failed } | EventKind::NotCompacted { reason: text, failed, .. } => {
            if *failed {
                warning(text.clone())
            } else {
                quiet(text.clone())
            }
        }
        EventKind::Withdrawn { by, .. } => quiet(format!("{by} took a queued message back")),
        EventKind::ApprovalAnswered { allow: true, reason: Some(answer), by, .. } => {
            quiet(format!("{by} answered: {answer}"))
        }
        EventKind::ApprovalAnswered { scope: Some(ApprovalScope::Project), by, .. } => {
            quiet(format!("Approved by {by}, for the whole project"))
        }
        EventKind::ApprovalAnswered { always: true, by, .. } => {
            quiet(format!("Approved by {by}, for always"))
        }
        EventKind::ApprovalAnswered { allow: true, by, .. } => quiet(format!("Approved by {by}")),
        EventKind::ApprovalAnswered { allow: false, by, .. } => warning(format!("Denied by {by}")),
        EventKind::TurnEnded { outcome: Outcome::Interrupted, by, .. } => warning(match by {
            Some(by) => format!("Interrupted by {by}"),
            None => "Interrupted".into(),
        }),
        EventKind::TurnEnded { outcome: Outcome::Failed, error, .. } => {
            let cause = error.as_deref().unwrap_or("no cause was given");
            Remark { text: format!("The turn failed: {cause}"), tone: Tone::Error }
        }
        EventKind::Note { guide: Some(path), .. } => {
            quiet(format!("The agent was told what {path} now says"))
        }
        EventKind::Compaction(compaction) => quiet(compacted(compaction)),
        EventKind::Instruction { text, lifetime, by } => {
            let lifetime = match *lifetime {
                Lifetime::Pinned => "Pinned".to_owned(),
                Lifetime::Turns { turns: 1 } => "Set for the next answer".to_owned(),
                Lifetime::Turns { turns } => format!("Set for {turns} turns"),
                Lifetime::Until { at } => format!("Set until {}", prose::local(at, "%H:%M")),
            };
            quiet(format!("{lifetime} by {by}: {text}"))
        }
        EventKind::Unpinned { by, .. } => quiet(format!("An instruction was ended by {by}")),
        EventKind::Staged { attached, by } if attached.is_empty() => {
            quiet(format!("{by} dropped the attachments"))
        }
        EventKind::Staged { attached, by } => {
            quiet(format!("For the next message, from {by}: {}", attachments(attached)))
        }
        EventKind::Notice { text } => warning(text.clone()),
        EventKind::Suspended { reason } => warning(format!("Paused: {reason}. /resume continues")),
        EventKind::Resumed { by: None } => quiet("The broker restarted, and the turn goes on".into()),
        EventKind::Resumed { by: Some(by) } => quiet(format!("Resumed by {by}")),
        EventKind::Shared { user, role: Some(role), by } => warning(format!("{by} let {user} in, to {role}")),
        EventKind::Shared { user, role: None, by } => quiet(format!("{by} stopped sharing with {user}")),
        EventKind::Joined { who } => quiet(format!("{who} joined")),
        EventKind::Left { who } => quiet(format!("{who} left")),
        // The whole text is shown, since a driver decides by what they see.
        EventKind::Suggested { text, author } => warning(format!("{author} suggests: {text}")),
        EventKind::Decided { suggestion, accepted, by } => {
            let verdict = if *accepted { "accepted" } else { "rejected" };
            quiet(format!("Suggestion {suggestion} {verdict} by {by}"))
        }
        EventKind::Imported { workspace, .. } => quiet(format!("Imported, to work in {workspace}")),
        EventKind::Killed { by } => warning(format!("Killed by {by}")),
        _ => return None,
    })
}

pub fn attachment(attached: &Attached) -> String {
    let Attached { label, tokens } = attached;
    if attached.has_failed() {
        label.clone()
    } else {
        format!("{label} ({} tokens)", text::thousands(*tokens))
    }
}

pub fn attachments(attached: &[Attached]) -> String {
    attached.iter().map(attachment).collect::<Vec<_>>().join("; ")
}

/// Says which files a command changed, and names `most` of them.
pub fn changes(CommandChanges { files, total }: &CommandChanges, most: usize) -> String {
    let mut named: Vec<_> = files
        .iter()
        .take(most)
        .map(|file| {
            let how = match file.how {
                ChangeKind::Added => " (new)",
                ChangeKind::Removed => " (removed)",
                ChangeKind::Modified => "",
            };
            format!("{}{how}", text::fit(&file.path, PATH_COLUMNS))
        })
        .collect();
    if *total > named.len() {
        named.push(format!("and {} more", total - named.len()));
    }
    format!("Changed {}", named.join(", "))
}

fn compacted(Compaction { kind, trigger, before, after, summarised, .. }: &Compaction) -> String {
    let what = match kind {
        CompactionKind::Shallow => "Old tool results replaced by stubs",
        CompactionKind::Clear => "Context cleared",
        CompactionKind::Undo => "Earlier context restored",
        CompactionKind::Deep => match trigger {
            Trigger::Turns => "Context compacted after many turns",
            Trigger::Overflow => "Context compacted after the model refused it",
            Trigger::Asked | Trigger::Headroom | Trigger::Tokens => "Context compacted",
        },
    };
    let how = if *kind == CompactionKind::Deep && !summarised { ", without a new summary" } else { "" };
    format!("{what}{how}: {} → {} tokens", text::thousands(*before), text::thousands(*after))
}
