//! What goes with a message: how it is stored, waits for the message, and is read back for a request.

use anyhow::{Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use snaga_shared::FailureCode::Invalid;
use snaga_shared::limits;

use super::journal::{Commit, Locked};
use super::{Caller, Session};
use crate::context::{Context, MOST_MEDIA, MOST_MEDIA_BYTES};
use crate::media::NewAttachment;
use crate::model::Encoded;
use crate::record::{Attachment, Record};

const MOST_ATTACHMENTS: usize = 64;

fn check(attachments: &[Attachment]) -> Result<()> {
    let media = || attachments.iter().filter_map(Attachment::media);
    let text: usize = attachments.iter().filter_map(Attachment::text).map(str::len).sum();
    let fits = attachments.len() <= MOST_ATTACHMENTS
        && media().count() <= MOST_MEDIA
        && media().map(|media| media.bytes).sum::<u64>() <= MOST_MEDIA_BYTES
        && text <= limits::MESSAGE / 2;
    let limits = format!(
        "one message takes at most {MOST_ATTACHMENTS} attachments: {} MiB of text, and {MOST_MEDIA} images or {} MiB of them (images.tier makes them smaller; /drop drops those that wait)",
        limits::MESSAGE >> 21,
        MOST_MEDIA_BYTES >> 20
    );
    ensure!(fits, Invalid.because(limits));
    Ok(())
}

impl Locked<'_> {
    /// What is staged, and then `own`.
    pub async fn with_staged(&self, own: Vec<Attachment>) -> Result<Vec<Attachment>> {
        let mut records = Vec::from_iter(self.state.staged.iter().map(|(seq, _)| *seq));
        let mut all = Vec::new();
        records.dedup();
        for seq in records {
            let entry = self.session.store().entry(self.session.id, seq).await?;
            if let Some(Record::Staged { attachments, .. }) = entry.map(|entry| entry.record) {
                all.extend(attachments);
            }
        }
        all.extend(own);
        check(&all).map(|()| all)
    }
}

impl Session {
    pub(super) async fn keep(&self, enclosures: Vec<NewAttachment>) -> Result<Vec<Attachment>> {
        let mut attachments = Vec::new();
        for NewAttachment { attachment, body } in enclosures {
            if let Some(body) = body {
                self.store().keep(self.id, body).await?;
            }
            attachments.push(attachment);
        }
        Ok(attachments)
    }

    /// Has them go with the next message.
    pub async fn stage(
        &self,
        enclosures: Vec<NewAttachment>,
        key: Option<String>,
        caller: &Caller,
    ) -> Result<()> {
        let attachments = self.keep(enclosures).await?;
        let mut locked = self.lock().await;
        locked.with_staged(attachments.clone()).await?;
        let staged = Record::Staged { attachments, by: caller.author.clone() };
        locked.commit(Commit { key, ..staged.into() }).await.map(drop)
    }

    /// Makes `encoded` hold just what `context` shows.
    pub(super) async fn encode_media(&self, context: &Context, encoded: &mut Encoded) -> Result<()> {
        encoded.retain(|body, _| context.media().any(|(_, media)| media.body == *body));
        for (_, media) in context.media() {
            if !encoded.contains_key(&media.body) {
                let stored = self.store().chunk(self.id, media.body.clone(), 0, MOST_MEDIA_BYTES).await?;
                encoded.insert(media.body.clone(), BASE64_STANDARD.encode(stored.bytes));
            }
        }
        Ok(())
    }
}
