//! An approval as a `session/request_permission`, and the editor's response as an answer.

use agent_client_protocol_schema::v1::{self as acp, PermissionOptionKind};
use serde_json::Value;
use snaga_shared::{Answer, Approval, Seq, SessionId};

use super::{rpc, updates};

const ALLOW_ONCE: &str = "allow_once";
const ALLOW_ALWAYS: &str = "allow_always";
const REJECT_ONCE: &str = "reject_once";

/// Asks the editor. The request's id names the session and the approval, so nothing is kept here.
pub fn ask(session: SessionId, approval: &Approval) {
    let fields = acp::ToolCallUpdateFields::new()
        .title(format!("{approval} ({})", approval.why))
        .content(updates::diff_or_text(approval.diff.as_deref(), &approval.subject));
    let call = acp::ToolCallUpdate::new(approval.id.to_string(), fields);
    let options = vec![
        acp::PermissionOption::new(ALLOW_ONCE, "Allow", PermissionOptionKind::AllowOnce),
        acp::PermissionOption::new(
            ALLOW_ALWAYS,
            "Always allow exactly this",
            PermissionOptionKind::AllowAlways,
        ),
        acp::PermissionOption::new(REJECT_ONCE, "Deny", PermissionOptionKind::RejectOnce),
    ];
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
    let option = &*selected.option_id.0;
    Some(Answer {
        session: SessionId(session.parse().ok()?),
        approval: Some(Seq(approval.parse().ok()?)),
        allow: option == ALLOW_ONCE || option == ALLOW_ALWAYS,
        always: option == ALLOW_ALWAYS,
        reason: None,
    })
}
