//! What goes to the model with a message or a result, beside its own text.

use serde::{Deserialize, Serialize};
use snaga_shared::Attached;

use super::Digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Attachment {
    Text {
        /// What it is, for people.
        label: String,
        text: String,
        /// Its tokens, before calibration.
        weight: u64,
    },
    Media(Media),
}

/// An image or a video, whose bytes are a body in the store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Media {
    pub label: String,
    pub mime: String,
    pub body: Digest,
    pub bytes: u64,
    /// About as many tokens as a provider counts for it.
    pub weight: u64,
}

impl Media {
    pub fn is_video(&self) -> bool {
        self.mime.starts_with("video/")
    }
}

impl Attachment {
    pub fn shown(&self) -> Attached {
        let (Self::Text { label, weight, .. } | Self::Media(Media { label, weight, .. })) = self;
        Attached { label: label.clone(), tokens: *weight }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text, .. } => Some(text),
            Self::Media(_) => None,
        }
    }

    pub fn media(&self) -> Option<&Media> {
        match self {
            Self::Media(media) => Some(media),
            Self::Text { .. } => None,
        }
    }
}
