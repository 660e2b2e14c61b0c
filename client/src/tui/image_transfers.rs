//! The images that are on their way to the broker, and the messages that wait for them.

use std::collections::HashMap;

use snaga_shared::{RequestId, SessionId, Submit};

use super::input::clipboard::ClipboardImage;

#[derive(Default)]
pub struct ImageTransfers {
    pub under_way: HashMap<RequestId, Transfer>,
    pub waiting: Vec<WaitingMessage>,
}

pub struct Transfer {
    pub session: SessionId,
    /// This keeps the file of a pasted image until it has been read.
    pub pasted: Option<ClipboardImage>,
}

pub struct WaitingMessage {
    pub submit: Submit,
    /// This still has the paths of the dropped images.
    pub typed: String,
}

impl ImageTransfers {
    pub fn is_under_way(&self, request: RequestId) -> bool {
        self.under_way.contains_key(&request)
    }

    pub fn waiting(&self) -> impl Iterator<Item = &str> {
        self.waiting.iter().map(|message| message.typed.as_str())
    }

    pub fn holds_up(&self, session: SessionId) -> bool {
        self.under_way.values().any(|transfer| transfer.session == session)
    }
}
