//! Model calls on the side of a turn, one to a file.

pub mod summary;
