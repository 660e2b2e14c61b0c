//! What the model is sent, derived from the log. Pure: no I/O and no clock. `docs/context.md`
//! explains the method.

mod briefing;
mod budget;
pub mod clip;
pub mod deep;
mod fold;
mod history;
mod ledger;
mod media;
mod meter;
mod outline;
pub mod report;
mod scale;
pub mod shallow;
pub mod summary;
mod words;
mod working_set;

#[cfg(test)]
mod tests;

pub use briefing::{Briefing, Section};
pub use budget::{Budget, Pressure};
pub use fold::Context;
pub use history::History;
pub use media::{MOST_MEDIA, MOST_MEDIA_BYTES};
pub use meter::Meter;
pub use outline::Outline;
pub use scale::Scale;
pub use words::WordQuota;
pub use working_set::{is_whole_excerpt, paths_wanted};

use crate::text::weigh;

/// Marks text that comes from snaga and not from the user.
fn aside(text: &str) -> String {
    format!("<snaga>\n{text}\n</snaga>")
}
