//! The tokens of links. A token is its session's id and a secret, and the log has only its digest.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use snaga_shared::{FailureCode, SessionId, Timestamp};

use super::Session;
use super::registry::Registry;
use crate::record::{Digest, Guest};

const SECRET_BYTES: usize = 18;

/// Whoever has shown the token of a link that holds.
pub struct LinkHolder {
    pub session: Arc<Session>,
    pub guest: Guest,
    pub name: String,
}

pub fn new_token(session: SessionId) -> Result<String> {
    let mut secret = [0; SECRET_BYTES];
    aws_lc_rs::rand::fill(&mut secret).map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(format!("{session}-{}", BASE64_URL_SAFE_NO_PAD.encode(secret)))
}

/// The refusal is the same whatever is wrong, so it tells nothing of which sessions there are.
pub async fn redeem(registry: &Registry, token: &str) -> Result<LinkHolder> {
    let refusal = FailureCode::Forbidden.because("this link is wrong, has expired or was revoked");
    holder_of(registry, token).await.context(refusal)
}

async fn holder_of(registry: &Registry, token: &str) -> Option<LinkHolder> {
    let id = SessionId(token.split_once('-')?.0.parse().ok()?);
    let session = registry.open(id).await.ok()?;
    let state = session.state().await;
    let found = state.guests.link_with(&Digest::of(token))?;
    let guest = Guest::Link { session: id, made: found.made };
    state.guests.role_of(guest, id, Timestamp::now())?;
    Some(LinkHolder { session, guest, name: found.link.name.clone() })
}
