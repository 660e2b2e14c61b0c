//! Images and video, and whatever else goes with a message.

pub mod image;
pub mod video;

use std::path::Path;

use crate::record::{Attachment, Digest, Media};

/// An attachment, with the bytes that the store has yet to keep for it.
pub struct NewAttachment {
    pub attachment: Attachment,
    pub body: Option<Vec<u8>>,
}

impl NewAttachment {
    pub fn text(label: impl Into<String>, text: String) -> Self {
        let weight = crate::text::weigh(&text);
        Self { attachment: Attachment::Text { label: label.into(), text, weight }, body: None }
    }

    fn media(label: String, mime: &str, weight: u64, bytes: Vec<u8>) -> Self {
        let media =
            Media { label, mime: mime.into(), body: Digest::of(&bytes), bytes: bytes.len() as u64, weight };
        Self { attachment: Attachment::Media(media), body: Some(bytes) }
    }
}

/// Says whether a file has the name of an image or a video.
pub fn is_named_like_media(path: &Path) -> bool {
    image::is_named_like_one(path) || video::is_named_like_one(path)
}
