//! What snaga's broker and clients agree on: messages, framing and paths.
//!
//! The contract is the wire, which `docs/protocol.md` describes. These Rust types grow with it, so
//! they are internal to the workspace and hidden from the public API.

#![doc(hidden)]

mod approval;
pub mod durations;
mod event;
pub mod frame;
mod hello;
mod ids;
mod import;
pub mod inheritance;
pub mod key_actions;
pub mod key_names;
pub mod limits;
mod login;
mod memory;
mod message;
mod page;
pub mod paths;
pub mod process;
pub mod prose;
mod request;
mod review;
mod session;
pub mod signals;
pub mod socket;
mod spending;
#[cfg(test)]
mod typescript;

pub use approval::*;
pub use event::*;
pub use hello::*;
pub use ids::*;
pub use import::*;
pub use login::*;
pub use memory::*;
pub use message::*;
pub use page::*;
pub use request::*;
pub use review::*;
pub use session::*;
pub use spending::*;
