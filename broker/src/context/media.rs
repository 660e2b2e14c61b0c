//! Images and video count against limits of their own, beside the window.

use snaga_shared::Seq;

use super::Context;
use crate::model::Message;
use crate::record::Media;

/// In one request. Past 20, Anthropic refuses large images, and past 32 MB of base64 the request.
pub const MOST_MEDIA: usize = 20;
pub const MOST_MEDIA_BYTES: u64 = 15 << 20;

impl Context {
    /// Latest first.
    pub fn media(&self) -> impl Iterator<Item = (Seq, &Media)> {
        self.items.iter().rev().filter_map(|item| match &item.message {
            Message::Media(media) => Some((item.seq, media)),
            _ => None,
        })
    }

    /// The model has seen everything before this record.
    pub(super) fn last_reply(&self) -> Seq {
        let reply = self.items.iter().rfind(|item| matches!(item.message, Message::Assistant { .. }));
        reply.map(|item| item.seq).unwrap_or_default()
    }

    /// If there is too much: the record before which it must become stubs. Half of what the model has
    /// seen goes, so that the cache is not broken again at the next step.
    pub fn media_to_shed(&self) -> Option<Seq> {
        let mut bytes = 0;
        let seen = self.last_reply();
        let fullness = self.media().enumerate().map(|(index, (seq, media))| {
            bytes += media.bytes;
            (seq, f64::max((index + 1) as f64 / MOST_MEDIA as f64, bytes as f64 / MOST_MEDIA_BYTES as f64))
        });
        let fullness: Vec<_> = fullness.collect();
        fullness.last().filter(|(_, share)| *share > 1.0)?;
        let first_to_go = fullness.iter().find(|(seq, share)| *share > if *seq < seen { 0.5 } else { 1.0 });
        first_to_go.map(|(seq, _)| seq.next())
    }
}
