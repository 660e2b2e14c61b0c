//! Snaga's events as the updates of an ACP session.

use std::path::Path;

use agent_client_protocol_schema::v1::{
    self as acp, SessionUpdate, ToolCallStatus, ToolCallUpdateFields, ToolKind,
};
use serde_json::Value;
use snaga_shared::{CallKind, ChangeKind, Event, EventKind, Seq, SessionInfo, Todo, ToolStatus, prose};

use super::diffs::Hunk;
use crate::{narration, text};

const TITLE_COLUMNS: usize = 200;

/// A command can change thousands of files.
const MOST_LOCATIONS: usize = 50;

pub fn chunk(text: &str) -> acp::ContentChunk {
    acp::ContentChunk::new(text.into())
}

/// Returns a paragraph of snaga's own, which the editor shows among the agent's.
pub fn aside(text: &str) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(chunk(&format!("\n\n{text}\n\n")))
}

/// Returns what a call shows: the hunks of its diff where they belong, or else the diff or `text` as a block.
/// A diff that does not name its files is of `file`.
pub fn call_fields(
    diff: Option<&str>,
    file: Option<&str>,
    text: &str,
    workspace: &Path,
) -> ToolCallUpdateFields {
    let fields = ToolCallUpdateFields::new();
    match diff.map(|diff| Hunk::all_in(diff, file, workspace).ok_or(diff)) {
        Some(Ok(hunks)) => fields
            .locations(hunks.iter().map(Hunk::location).collect::<Vec<_>>())
            .content(hunks.into_iter().map(Hunk::into_content).collect::<Vec<_>>()),
        Some(Err(diff)) if !diff.is_empty() => fields.content(vec![prose::fenced("diff", diff).into()]),
        _ => fields.content(vec![prose::fenced("text", text).into()]),
    }
}

/// Returns the update for any event but a message or a reply, if the editor is to see it.
pub fn of(Event { seq, kind, .. }: &Event, workspace: &Path) -> Option<SessionUpdate> {
    Some(match kind {
        EventKind::ToolCall { name, arguments, subject, kind, .. } => {
            let title = text::fit(&format!("{name} {subject}"), TITLE_COLUMNS);
            let arguments = serde_json::from_str::<Value>(arguments).ok();
            let of_a_file = arguments.as_ref().filter(|_| matches!(kind, CallKind::Read | CallKind::Edit));
            let call = acp::ToolCall::new(seq.to_string(), title)
                .kind(tool_kind(*kind))
                .locations(Vec::from_iter(of_a_file.and_then(|arguments| location(arguments, workspace))))
                .raw_input(arguments);
            SessionUpdate::ToolCall(call)
        }
        EventKind::ToolStarted { call } => {
            call_update(*call, ToolCallUpdateFields::new().status(ToolCallStatus::InProgress))
        }
        EventKind::ToolResult { call, status, text, diff, changed, changes, .. } => {
            let status =
                if *status == ToolStatus::Ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
            let mut fields = call_fields(diff.as_deref(), changed.as_deref(), text, workspace).status(status);
            if let Some(changes) = changes {
                fields
                    .content
                    .get_or_insert_default()
                    .push(narration::changes(changes, narration::FILES_NAMED).into());
                let remaining = changes.files.iter().filter(|file| file.how != ChangeKind::Removed);
                let locations = remaining.map(|file| acp::ToolCallLocation::new(workspace.join(&file.path)));
                fields.locations.get_or_insert_with(|| locations.take(MOST_LOCATIONS).collect());
            }
            call_update(*call, fields)
        }
        EventKind::Todos { todos } => {
            SessionUpdate::Plan(acp::Plan::new(todos.iter().map(plan_entry).collect()))
        }
        EventKind::ApprovalAnswered { .. } | EventKind::Configured { .. } => return None,
        other => aside(&narration::of(other)?.text),
    })
}

fn tool_kind(kind: CallKind) -> ToolKind {
    match kind {
        CallKind::Read => ToolKind::Read,
        CallKind::Search => ToolKind::Search,
        CallKind::Edit => ToolKind::Edit,
        CallKind::Run => ToolKind::Execute,
        CallKind::Fetch => ToolKind::Fetch,
        CallKind::Plan => ToolKind::Think,
        CallKind::Agent | CallKind::Ask | CallKind::Other => ToolKind::Other,
    }
}

/// Returns the place that a call is about to read or change, so that the editor can follow the agent.
fn location(arguments: &Value, workspace: &Path) -> Option<acp::ToolCallLocation> {
    let path =
        arguments["path"].as_str().or(arguments["file_path"].as_str()).filter(|it| !it.starts_with('~'))?;
    let line = arguments["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
    Some(acp::ToolCallLocation::new(workspace.join(path)).line(line))
}

fn call_update(call: Seq, fields: ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(call.to_string(), fields))
}

fn plan_entry(todo: &Todo) -> acp::PlanEntry {
    let status = if todo.done { acp::PlanEntryStatus::Completed } else { acp::PlanEntryStatus::Pending };
    acp::PlanEntry::new(&todo.text, acp::PlanEntryPriority::Medium, status)
}

/// Returns how full the context is and what the session has cost, once its settings are known.
pub fn usage(session: &SessionInfo) -> Option<acp::UsageUpdate> {
    let gauge = session.context?;
    Some(
        acp::UsageUpdate::new(gauge.used, gauge.budget)
            .cost(session.cost.map(|cost| acp::Cost::new(cost, "USD"))),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_editor_is_shown_the_files_that_a_command_changed() {
        let event = json!({
            "seq": 3, "at": 0, "type": "tool_result", "call": 1, "status": "ok", "text": "", "clipped": false,
            "changes": {"files": [{"path": "a.rs", "how": "added"}], "total": 3},
        });
        let update = json!(of(&serde_json::from_value(event).unwrap(), Path::new("/w")));
        assert_eq!(update["locations"], json!([{"path": "/w/a.rs"}]));
        assert_eq!(update["content"][1]["content"]["text"], "Changed a.rs (new), and 2 more");
    }
}
