//! Numbers that must not be mistaken for each other.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

macro_rules! number {
    ($(#[$doc:meta] $name:ident;)*) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

number! {
    /// A session. It survives a rename and is never used again.
    SessionId;
    /// A record's place in its session's log. The first record is 1, so 0 stands before all of them.
    Seq;
    /// A request, unique on its connection. A subscription goes by the id of the request that made it.
    RequestId;
    /// Milliseconds since the Unix epoch.
    Timestamp;
}

impl Seq {
    /// This stands after every record. It is no larger because SQLite's integers are signed.
    pub const END: Self = Self(i64::MAX as u64);

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub fn back(self, records: u64) -> Self {
        Self(self.0.saturating_sub(records))
    }
}

impl Timestamp {
    pub fn now() -> Self {
        Self(0).plus(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    pub fn plus(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(wait.as_millis().try_into().unwrap_or(u64::MAX)))
    }

    /// Returns the time since `earlier`, or zero if that is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}
