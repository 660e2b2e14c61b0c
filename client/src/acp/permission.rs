//! An approval as a `session/request_permission`, and the editor's response as an answer.

use std::path::Path;

use agent_client_protocol_schema::v1::{self as acp, PermissionOptionKind};
use serde_json::Value;
use snaga_shared::{Answer, Approval, Seq, SessionId};

use super::{rpc, updates};
use crate::choices;

const ALLOW_ONCE: &str = "allow_once";
/// The word of a lasting choice follows this, as in `allow_always`.
const ALLOW: &str = "allow_";
const REJECT_ONCE: &str = "reject_once";

/// Asks the editor. The request's id names the session and the approval, so nothing is kept here.
pub fn ask(session: SessionId, approval: &Approval, workspace: &Path) {
    let Approval { diff, subject, .. } = approval;
    // A sub-agent may work in a checkout of its own, so its paths do not start at this workspace.
    let file = approval.agent.is_none().then_some(subject.as_str());
    let fields = updates::call_fields(diff.as_deref(), file, subject, workspace)
        .title(format!("{approval} ({})", approval.why));
    let call = acp::ToolCallUpdate::new(approval.id.to_string(), fields);
    let mut options = vec![acp::PermissionOption::new(ALLOW_ONCE, "Allow", PermissionOptionKind::AllowOnce)];
    options.extend(choices::lasting(approval).map(|(word, label)| {
        let name = format!("Allow {label}");
        acp::PermissionOption::new(format!("{ALLOW}{word}"), name, PermissionOptionKind::AllowAlways)
    }));
    options.push(acp::PermissionOption::new(REJECT_ONCE, "Deny", PermissionOptionKind::RejectOnce));
    rpc::send(acp::Request {
        id: acp::RequestId::Str(format!("{session}:{}", approval.id)),
        method: acp::CLIENT_METHOD_NAMES.session_request_permission.into(),
        params: Some(acp::RequestPermissionRequest::new(session.to_string(), call, options)),
    });
}

/// Reads the editor's response. Returns `None` if it chose nothing: another client can still answer.
pub fn answer(id: &acp::RequestId, result: Value) -> Option<Answer> {
    let acp::RequestId::Str(id) = id else { return None };
    let (session, approval) = id.split_once(':')?;
    let response: acp::RequestPermissionResponse = rpc::parse(result).ok()?;
    let acp::RequestPermissionOutcome::Selected(selected) = response.outcome else { return None };
    let chosen = match &*selected.option_id.0 {
        ALLOW_ONCE => Answer { allow: true, ..Answer::default() },
        option => option.strip_prefix(ALLOW).and_then(choices::read).unwrap_or_default(),
    };
    Some(Answer {
        session: SessionId(session.parse().ok()?),
        approval: Some(Seq(approval.parse().ok()?)),
        ..chosen
    })
}
