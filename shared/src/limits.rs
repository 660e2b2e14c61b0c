//! Limits that both ends of the socket enforce.

/// The most bytes in one frame, its length prefix aside.
pub const FRAME: usize = 16 << 20;

/// The most bytes in one message from a person.
pub const MESSAGE: usize = 8 << 20;

/// The most levels of nesting in a frame. Decoding recurses, so depth costs stack.
pub const DEPTH: usize = 32;

/// The most bytes in a file that a client sends.
pub const UPLOAD: u64 = 1 << 30;
