//! What the model is sent, derived from the log. Pure: no I/O and no clock. `docs/context.md`
//! explains the method.

mod briefing;
mod budget;
pub mod clip;
pub mod deep;
mod fold;
mod history;
mod ledger;
mod meter;
pub mod report;
pub mod shallow;
pub mod summary;
mod words;
mod working_set;

#[cfg(test)]
mod tests;

pub use briefing::{Briefing, Section};
pub use budget::{Budget, Pressure};
pub use fold::{Context, Outline};
pub use history::History;
pub use meter::{Meter, Scale, weigh};
pub use working_set::paths_wanted;

/// Marks text that comes from snaga and not from the user.
fn aside(text: &str) -> String {
    format!("<snaga>\n{text}\n</snaga>")
}
