//! `snaga log`

use anyhow::Result;
use snaga_shared::prose::fenced;
use snaga_shared::{EndReason, EventKind, Seq, Start, Subscribe, ToolStatus, Update};

use super::args::Log;
use super::client::Client;
use super::stdio;
use crate::link::{Ended, Resume};
use crate::{narration, text};

pub async fn run(mut client: Client, Log { target, json, follow }: Log) -> Result<()> {
    let session = client.find(target).await?;
    let subscribe = Subscribe::events(session.id, Start::After(Seq(0)));
    let subscription = client.link.subscribe(subscribe, Resume::AtCursor)?;
    loop {
        let update = match client.link.update(subscription).await {
            Ok(update) => update,
            Err(error)
                if matches!(error.downcast_ref(), Some(Ended(EndReason::Killed | EndReason::Removed))) =>
            {
                text::warn(error.to_string());
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        match update {
            Update::Events { events } if json => {
                let lines: Result<Vec<_>> = events.iter().map(stdio::json_line).collect();
                stdio::say(&lines?.join("\n"))?;
            }
            Update::Events { events } => {
                for block in events.iter().filter_map(|event| markdown(&event.kind)) {
                    stdio::say_block(&block)?;
                }
            }
            // A status says that the events before it are all there are.
            Update::Status { .. } if !follow => return Ok(()),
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
        EventKind::ToolCall { name, subject, arguments, .. } => {
            format!("**{name}**\n\n{}", fenced("", if subject.is_empty() { arguments } else { subject }))
        }
        EventKind::ToolResult { diff: Some(diff), .. } => fenced("diff", diff),
        EventKind::ToolResult { status, text, changes, .. } => {
            let mut output =
                fenced("text", &text.lines().map(text::plain_output).collect::<Vec<_>>().join("\n"));
            if let Some(changes) = changes {
                output += &format!("\n\n> {}", narration::changes(changes, narration::FILES_NAMED));
            }
            if *status == ToolStatus::Error { format!("Failed:\n\n{output}") } else { output }
        }
        EventKind::Remark { about, text } if about == "hook" && !text.is_empty() => format!("> {text}"),
        EventKind::Suggested { text, author } => format!("## {author} suggests\n\n{text}"),
        EventKind::Queued { author, text } => format!("> Queued by {author}: {}", text::fit(text, 80)),
        EventKind::ApprovalAsked(approval) => format!("> Needs approval, because {}", approval.why),
        other => format!("> {}", narration::of(other)?.text.replace('\n', "\n> ")),
    })
}
