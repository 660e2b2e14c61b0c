//! Images and video count against limits of their own, beside the window.

use snaga_shared::Seq;

use super::Context;
use crate::model::Message;
use crate::record::Media;

/// These limit one request. Past 20, Anthropic refuses large images, and past 32 MB of base64 the request.
pub const MOST_MEDIA: usize = 20;
pub const MOST_MEDIA_BYTES: u64 = 15 << 20;

impl Context {
    /// Returns the images and videos that are shown, latest first.
    pub fn media(&self) -> impl Iterator<Item = (Seq, &Media)> {
        self.items.iter().rev().filter_map(|item| match &item.message {
            Message::Media(media) => Some((item.seq, media)),
            _ => None,
        })
    }

    /// Returns the latest reply, before which the model has seen everything.
    pub(super) fn last_reply(&self) -> Seq {
        let reply = self.items.iter().rfind(|item| matches!(item.message, Message::Assistant { .. }));
        reply.map(|item| item.seq).unwrap_or_default()
    }

    /// Returns the record before which media must become stubs, if there are too many. Half of what
    /// the model has seen goes, so that the cache is not broken again at the next step.
    pub fn media_to_shed(&self) -> Option<Seq> {
        let seen_before = self.last_reply();
        let mut bytes = 0;
        let mut fullness = 0.0;
        let mut latest_to_go = None;
        for (count, (seq, media)) in (1..).zip(self.media()) {
            bytes += media.bytes;
            fullness = f64::max(f64::from(count) / MOST_MEDIA as f64, bytes as f64 / MOST_MEDIA_BYTES as f64);
            let allowed = if seq < seen_before { 0.5 } else { 1.0 };
            if fullness > allowed {
                latest_to_go.get_or_insert(seq);
            }
        }
        if fullness > 1.0 { latest_to_go.map(Seq::next) } else { None }
    }
}
