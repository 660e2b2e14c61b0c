//! The first frame in each direction. These never change, since every version must read every other's.

use serde::{Deserialize, Serialize};

/// The version of the protocol. It rises only when an existing message changes its meaning.
pub const PROTOCOL: u32 = 1;

/// The version of this build.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub version: String,
    /// This asks the broker to exit. It is in the hello so that it works between any two versions.
    #[serde(default)]
    pub stop: bool,
}

impl Hello {
    /// Returns why this build cannot talk to the client, if it cannot.
    pub fn mismatch(&self) -> Option<String> {
        (self.protocol != PROTOCOL).then(|| {
            format!(
                "the broker (snaga {VERSION}) speaks protocol {PROTOCOL}, and this client speaks {}; \
                 after `snaga broker stop`, the next command starts a broker of its own version",
                self.protocol
            )
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub protocol: u32,
    pub version: String,
    pub pid: u32,
    /// Why the broker closes the connection after this frame.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}
