//! Masks secrets in all that a guest is sent.
//!
//! The log is masked already. But a guest also sees what is not in it: streams, screens and answers to commands.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{Delta, Reply, Seq, Source, Update};

use crate::record::Record;
use crate::secrets::{Mask, MaskedStream};
use crate::session::{Registry, Session};
use crate::store::Chunk;
use crate::tools;

/// No secret is longer than this, in any of its spellings.
const MARGIN: u64 = 64 << 10;

pub async fn mask_reply(session: &Session, mut reply: Reply) -> Result<Reply> {
    match &mut reply {
        // Whatever reads one masks it, since only that knows what lies around it.
        Reply::Chunk { .. } => {}
        Reply::Text { text } => {
            session.look_for_secrets().await?;
            *text = session.secrets().mask_text(text).into_owned();
        }
        _ => session.secrets().mask().fields(&mut reply)?,
    }
    Ok(reply)
}

/// Masks each session that a reply describes.
pub async fn mask_rows(registry: &Registry, mut reply: Reply) -> Result<Reply> {
    let rows = match &mut reply {
        Reply::Sessions { sessions, .. } => &mut sessions[..],
        Reply::Session { session, .. } => std::slice::from_mut(&mut **session),
        _ => &mut [],
    };
    for row in rows {
        // One that cannot be loaded shows nothing but that.
        if let Ok(session) = registry.open(row.id).await {
            session.secrets().mask().fields(row)?;
        }
    }
    Ok(reply)
}

/// Reads a part of a call's result, with a star for each byte of a secret so that offsets stay as they are.
/// A guest gets no message this way, since what is attached to one may tell of other sessions.
pub async fn read_result(session: &Session, call: Seq, offset: u64, length: u64) -> Result<Option<Chunk>> {
    let record = session.store().entry(session.id, call).await?.map(|entry| entry.record);
    if !matches!(record, Some(Record::ToolCall(_) | Record::ToolResult(_))) {
        return Ok(None);
    }
    // A secret may reach over either end.
    let before = offset.min(MARGIN);
    let around =
        tools::read_stored(session.store(), session.id, call, offset - before, before + length + MARGIN);
    let Some(Chunk { mut bytes, size }) = around.await? else { return Ok(None) };
    session.look_for_secrets().await?;
    session.secrets().mask().blot(&mut bytes);
    let bytes = bytes.into_iter().skip(before as usize).take(length as usize).collect();
    Ok(Some(Chunk { bytes, size }))
}

/// The mask on one subscription.
pub struct GuestMask {
    session: Arc<Session>,
    streams: Vec<(Source, MaskedStream)>,
}

impl GuestMask {
    pub async fn new(session: Arc<Session>) -> Result<Self> {
        session.look_for_secrets().await?;
        Ok(Self { session, streams: Vec::new() })
    }

    pub async fn apply(&mut self, updates: &mut [Update]) -> Result<()> {
        let is_from_a_command = |update: &Update| {
            matches!(update, Update::Screen(_) | Update::Delta(Delta { source: Source::Output { .. }, .. }))
        };
        // The command may have written a secret to its file a moment before it printed it.
        if updates.iter().any(is_from_a_command) {
            self.session.look_for_secrets().await?;
        }
        let mask = self.session.secrets().mask();
        for update in updates {
            match update {
                Update::Delta(delta) => self.mask_delta(delta, &mask),
                Update::Screen(screen) => *screen = mask.screen(std::mem::take(screen)),
                _ => mask.fields(update)?,
            }
        }
        Ok(())
    }

    fn mask_delta(&mut self, delta: &mut Delta, mask: &Mask) {
        let earlier = self.streams.extract_if(.., |(source, _)| *source == delta.source).next();
        // An empty delta ends its stream.
        if !delta.text.is_empty() {
            let mut stream = earlier.filter(|_| !delta.reset).map(|(_, stream)| stream).unwrap_or_default();
            delta.text = stream.pass_text(mask, &delta.text);
            self.streams.push((delta.source, stream));
        }
    }
}
