//! What the model has seen of a file, so that no write replaces bytes that it has not.
//!
//! Only the last version of a file that it saw counts. What it saw before `/clear` or in an undone turn
//! does not, whereas a compaction takes nothing away. All of this may block.

pub mod commands;
pub mod hooks;
mod recollection;
pub mod refusal;
mod text_file;

pub use recollection::Recollection;
pub use text_file::{FILE_LIMIT, TextFile};
