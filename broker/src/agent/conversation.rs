//! What a turn keeps between its requests, so that each reads and encodes only what is new.

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::contexts::RequestPlan;
use super::models::ModelConnection;
use crate::context::{Context, MOST_MEDIA_BYTES};
use crate::model::Encoded;
use crate::session::Session;

#[derive(Default)]
pub struct Conversation {
    context: Option<Context>,
    pub encoded: Encoded,
    pub connection: ModelConnection,
}

impl Conversation {
    /// Returns the present context. Handing it back with `keep` spares the next caller from reading it all.
    pub async fn take_context(&mut self, session: &Session, plan: &RequestPlan) -> Result<Context> {
        plan.present_context(session, self.context.take()).await
    }

    pub fn keep(&mut self, context: Context) {
        self.context = Some(context);
    }

    /// Makes `encoded` hold just the images and videos that `context` shows.
    pub async fn encode_media(&mut self, session: &Session, context: &Context) -> Result<()> {
        self.encoded.retain(|body, _| context.media().any(|(_, media)| media.body == *body));
        for (_, media) in context.media() {
            if !self.encoded.contains_key(&media.body) {
                let stored =
                    session.store().chunk(session.id, media.body.clone(), 0, MOST_MEDIA_BYTES).await?;
                self.encoded.insert(media.body.clone(), BASE64_STANDARD.encode(stored.bytes));
            }
        }
        Ok(())
    }
}
