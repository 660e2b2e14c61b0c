//! What this client holds of one session, whether or not it is on screen.

use snaga_shared::{RequestId, Seq, SessionId, SessionInfo, Start};

use super::input::Input;
use super::question::Question;
use super::transcript::Transcript;

/// About a screenful, and about one more for each page after it.
pub const EVENTS_AT_A_TIME: u32 = 60;

/// A place in the transcript is given up once keeping it means fetching more events than these.
const CATCH_UP_EVENTS: u64 = 2000;

#[derive(Default)]
pub struct View {
    pub session: Option<SessionId>,
    /// The last one heard, which outlasts `info`.
    pub name: String,
    pub subscription: Option<RequestId>,
    /// It arrives after the events that fill the first screen.
    pub info: Option<SessionInfo>,
    pub transcript: Transcript,
    pub input: Input,
    pub question: Question,
    /// What happened while nobody looked. It goes below the first screenful.
    pub news: Option<String>,
}

impl View {
    /// Leaves the screen. The draft stays, and the transcript if the user had scrolled to a place in it.
    pub fn park(self) -> Self {
        let Self { session, name, input, transcript, .. } = self;
        let transcript = if transcript.is_following() { Transcript::default() } else { transcript };
        Self { session, name, input, transcript, ..Self::default() }
    }

    /// Where its subscription begins. `latest` is the session's last event, as far as is known.
    pub fn resume(&mut self, latest: Seq) -> Start {
        match self.transcript.last().filter(|&last| last >= latest.back(CATCH_UP_EVENTS)) {
            Some(last) => Start::After(last),
            None => {
                self.transcript = Transcript::default();
                Start::Tail(EVENTS_AT_A_TIME)
            }
        }
    }
}
