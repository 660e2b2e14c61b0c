//! Hooks: which of them an event calls for, what each is told, where it runs and what its answer means.
//!
//! `session/hooks.rs` runs them, and the turn acts on the answers. `docs/hooks.md` is the contract.

mod answer;
mod answers;
mod invocation;
mod placement;
pub mod transcript;

pub use answer::Answer;
pub use answers::Answers;
pub use invocation::Invocation;
pub use placement::Placement;
