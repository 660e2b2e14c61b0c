//! What the model is sent, derived from the log. Pure: no I/O and no clock.

mod briefing;
pub mod clip;
mod fold;

pub use briefing::{Briefing, Section};
pub use fold::Context;

/// Marks text that comes from snaga and not from the user.
fn aside(text: &str) -> String {
    format!("<snaga>\n{text}\n</snaga>")
}
