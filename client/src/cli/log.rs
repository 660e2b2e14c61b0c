//! `snaga log`

use anyhow::{Result, bail};
use snaga_shared::{EndReason, EventKind, Request, Seq, Start, Subscribe, ToolStatus, Update};

use super::args::Log;
use super::shell::Shell;
use super::stdio;
use crate::link::Ended;
use crate::text::fenced;
use crate::{narration, text};

pub async fn run(mut shell: Shell, Log { target, json, follow }: Log) -> Result<()> {
    let session = shell.find(target).await?;
    shell.link.ask(Request::Subscribe(Subscribe::events(session.id, Start::After(Seq(0)))))?;
    loop {
        match shell.link.update().await? {
            Update::Events { events } if json => {
                stdio::say(&events.iter().map(stdio::json_line).collect::<Result<Vec<_>>>()?.join("\n"))?;
            }
            Update::Events { events } => {
                events
                    .iter()
                    .filter_map(|event| markdown(&event.kind))
                    .try_for_each(|block| stdio::say_block(&block))?;
            }
            // A status says that the events before it are all there are.
            Update::Status { .. } if !follow => return Ok(()),
            Update::Ended { reason: reason @ (EndReason::Killed | EndReason::Removed) } => {
                text::warn(reason.to_string());
                return Ok(());
            }
            Update::Ended { reason } => bail!(Ended(reason)),
            _ => {}
        }
    }
}

fn markdown(event: &EventKind) -> Option<String> {
    Some(match event {
        EventKind::Created { name, workspace } => format!("# {name}\n\nIn {workspace}"),
        EventKind::User { text, author, attached, .. } if !attached.is_empty() => {
            format!("## {author}\n\n{text}\n\n> With {}", narration::attachments(attached))
        }
        EventKind::User { text, author, .. } => format!("## {author}\n\n{text}"),
        EventKind::Assistant { text, partial, .. } if !text.trim().is_empty() => {
            format!("## Agent{}\n\n{text}", if *partial { " (cut off)" } else { "" })
        }
        EventKind::ToolCall { name, subject, arguments } => {
            format!("**{name}**\n\n{}", fenced("", if subject.is_empty() { arguments } else { subject }))
        }
        EventKind::ToolResult { diff: Some(diff), .. } => fenced("diff", diff),
        EventKind::ToolResult { status, text, .. } => {
            let output = fenced("text", &text.lines().map(text::plain_output).collect::<Vec<_>>().join("\n"));
            if *status == ToolStatus::Error { format!("Failed:\n\n{output}") } else { output }
        }
        EventKind::Suggested { text, author } => format!("## {author} suggests\n\n{text}"),
        EventKind::Queued { author, text } => format!("> Queued by {author}: {}", text::fit(text, 80)),
        EventKind::ApprovalAsked(approval) => format!("> Needs approval, because {}", approval.why),
        other => format!("> {}", narration::of(other)?.text.replace('\n', "\n> ")),
    })
}
