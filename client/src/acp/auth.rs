//! How an editor gets a model for snaga. The key itself never passes through the protocol.

use agent_client_protocol_schema::v1 as acp;
use snaga_shared::{Create, Request, Role, SessionKind};

use super::opening::Opener;
use super::rpc::{self, Responder};
use crate::link::{Link, fresh_key};

const IN_A_TERMINAL: &str = "login";
const ALREADY_STORED: &str = "stored";

pub fn methods(editor: &acp::ClientCapabilities) -> Vec<acp::AuthMethod> {
    let in_a_terminal = acp::AuthMethodTerminal::new(IN_A_TERMINAL, "Log in")
        .description("Store a provider's key, or sign in with ChatGPT")
        .args(vec!["--login".into()]);
    let already_stored = acp::AuthMethodAgent::new(ALREADY_STORED, "Use a stored login")
        .description("Run `snaga login` in a terminal first");
    let offered = editor.auth.terminal.then_some(acp::AuthMethod::Terminal(in_a_terminal));
    offered.into_iter().chain([acp::AuthMethod::Agent(already_stored)]).collect()
}

/// Succeeds if a session would have a model. The session that shows it is removed when its link closes.
pub async fn authenticate(opener: Opener, request: acp::AuthenticateRequest, responder: Responder) {
    if &*request.method_id.0 != ALREADY_STORED {
        return responder.refuse(rpc::error(acp::ErrorCode::InvalidParams, "there is no such way to log in"));
    }
    let trial = Create {
        workspace: "/".into(),
        kind: SessionKind::Ephemeral,
        settings: opener.settings,
        key: fresh_key(),
        ..Create::default()
    };
    let created =
        async { Link::open(opener.route, Role::Drive).await?.session(Request::Create(trial)).await };
    match created.await {
        Ok(_) => responder.respond(acp::AuthenticateResponse::new()),
        Err(error) => responder.fail(&error),
    }
}
