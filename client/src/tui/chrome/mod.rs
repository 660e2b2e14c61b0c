//! The rows around the input that say how things stand.

pub mod bar;
pub mod gauge;
pub mod git;
pub mod notices;
pub mod ongoing;
pub mod plan;
pub mod status;
