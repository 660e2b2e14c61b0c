//! One sentence for each event that is not itself a part of the conversation.

use snaga_shared::{Author, EventKind, Outcome};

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
        EventKind::ApprovalAnswered { allow: true, by, .. } => (Tone::Quiet, format!("Approved by {by}")),
        EventKind::ApprovalAnswered { allow: false, by, .. } => (Tone::Warning, format!("Denied by {by}")),
        EventKind::TurnEnded { outcome: Outcome::Interrupted, by: who, .. } => {
            (Tone::Warning, format!("Interrupted{}", by(who)))
        }
        EventKind::TurnEnded { outcome: Outcome::Failed, error, .. } => {
            (Tone::Error, format!("The turn failed: {}", error.as_deref().unwrap_or("no cause was given")))
        }
        EventKind::Note { about } => (Tone::Quiet, format!("The agent was told of {about}")),
        EventKind::Notice { text } => (Tone::Warning, text.clone()),
        EventKind::Suspended { reason } => (Tone::Warning, format!("Paused: {reason}. /resume continues")),
        EventKind::Resumed { by: None } => {
            (Tone::Quiet, "The broker restarted, and the turn goes on".to_owned())
        }
        EventKind::Resumed { by: who } => (Tone::Quiet, format!("Resumed{}", by(who))),
        EventKind::Killed { by } => (Tone::Warning, format!("Killed by {by}")),
        _ => return None,
    };
    Some(Remark { text, tone })
}
