//! Rules such as `shell(npm test *)`: how they are written, and what they match. All of it is pure.
//!
//! `tools/ruling.rs` applies them to a call, and `exec/fence/barriers.rs` to what commands can see.

mod command_pattern;
mod path_pattern;
#[cfg(test)]
mod properties;
mod rule;
mod script;
mod set;
pub mod suggest;
#[cfg(test)]
mod tests;
mod wildcard;
mod word;

pub use command_pattern::CommandPattern;
pub use path_pattern::{Anchor, PathPattern, Progress};
pub use rule::{Rule, Target};
pub use script::Script;
pub use set::{Entry, RuleOrigin, RuleSet, Stance};
pub use word::{Likelihood, Word};
