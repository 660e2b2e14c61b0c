//! The conversation as the file that hooks find at `transcript_path`, with lines as Claude Code writes them.
//!
//! It is made from the log when a hook is about to run, and grows by what is new.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use snaga_shared::{Seq, SessionId, ToolStatus};
use tokio::runtime::Handle;

use super::invocation::id_of;
use crate::record::{Entry, Origin, Record};
use crate::state::State;
use crate::store::{Page, Store};
use crate::tools::{CallForms, Workspace};

/// A file goes back no further, so that the first hook of a long session does not wait for all its history.
const MOST_RECORDS_BEHIND: u64 = 5000;

const READ_AT_A_TIME: Page = Page { entries: 256, bytes: 4 << 20 };

pub fn folder_of(data_folder: &Path, session: SessionId) -> PathBuf {
    data_folder.join("transcripts").join(session.to_string())
}

pub fn path_of(data_folder: &Path, session: SessionId) -> PathBuf {
    folder_of(data_folder, session).join("transcript.jsonl")
}

/// Brings the file up to date, and returns its real path. It blocks.
pub fn update(store: &Store, session: SessionId, state: &State, workspace: &Workspace) -> Result<PathBuf> {
    let folder = folder_of(workspace.fence.data_folder(), session);
    let path = path_of(workspace.fence.data_folder(), session);
    // This says how far the file is whole, since a crash may have cut its last line off.
    let mark = folder.join("mark.json");
    fs::create_dir_all(&folder)?;
    let mut file = File::options().write(true).create(true).truncate(false).open(&path)?;
    let size = file.metadata()?.len();
    let marked: Option<(Seq, u64)> =
        fs::read(&mark).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let (written, length) =
        marked.filter(|(seq, length)| *seq <= state.seq && *length <= size).unwrap_or_default();
    file.set_len(length)?;
    file.seek(SeekFrom::End(0))?;

    let mut written = written.max(Seq(state.seq.0.saturating_sub(MOST_RECORDS_BEHIND)));
    while written < state.seq {
        let read = store.entries(session, written.next()..state.seq.next(), READ_AT_A_TIME);
        let entries = Handle::current().block_on(read)?;
        written = entries.last().map_or(state.seq, |last| last.seq);
        let kept = entries.iter().filter(|entry| !state.is_undone(entry.seq));
        let lines = kept.filter_map(|entry| line_of(entry, session, state, workspace));
        file.write_all(lines.map(|line| format!("{line}\n")).collect::<String>().as_bytes())?;
    }
    fs::write(mark, serde_json::to_vec(&(written, file.stream_position()?))?)?;
    Ok(path)
}

fn line_of(entry: &Entry, session: SessionId, state: &State, workspace: &Workspace) -> Option<Value> {
    let (role, content) = match &entry.record {
        Record::User(message) => ("user", message.whole_text().into()),
        Record::Assistant(reply) => {
            let text = Some(reply.text()).filter(|text| !text.is_empty())?;
            ("assistant", json!([{"type": "text", "text": text}]))
        }
        Record::ToolCall(call) => {
            let forms = CallForms::of(call, &[], workspace);
            let form = forms.claude.iter().find(|form| form.is_whole).unwrap_or(&forms.own);
            let role = if call.origin == Origin::Model { "assistant" } else { "user" };
            (
                role,
                json!([{"type": "tool_use", "id": id_of(entry.seq), "name": form.tool, "input": form.input}]),
            )
        }
        Record::ToolResult(result) => {
            let id = id_of(result.call);
            let is_error = result.status != ToolStatus::Ok;
            (
                "user",
                json!([{"type": "tool_result", "tool_use_id": id, "content": result.text, "is_error": is_error}]),
            )
        }
        _ => return None,
    };
    let at = jiff::Timestamp::from_millisecond(entry.at.0.try_into().ok()?).ok()?;
    Some(json!({
        "type": role,
        "uuid": format!("{session}-{}", entry.seq),
        "sessionId": session.to_string(),
        "cwd": state.workspace.to_string_lossy(),
        "timestamp": at.to_string(),
        "message": {"role": role, "content": content},
    }))
}
