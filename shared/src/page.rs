//! The first message each way between a page and `snaga web`. Both are JSON, and the protocol follows them.

use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PageHello {
    /// This is the owner's token, or a link's.
    pub token: String,
    /// The owner wants the broker started if none runs.
    #[serde(default)]
    pub start: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PageWelcome {
    Admitted {
        /// The folder that `snaga web` runs in, or nil for a guest.
        folder: Option<String>,
        /// This changes with the page's files, so that an open page can tell when it is out of date.
        edition: String,
    },
    /// The token is of no use, so trying it again is not either.
    Refused { reason: String },
    /// The page should try again.
    Later { reason: String },
    /// No broker runs.
    Stopped,
}
