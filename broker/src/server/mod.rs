//! The broker's sockets: who may connect, what they may ask, and how the process starts and ends.

mod access;
mod backlog;
mod broker;
mod connection;
mod diagnostics;
mod dispatch;
mod doctor;
mod greeting;
mod guest_mask;
mod guest_socket;
mod handover;
mod heap;
mod instance;
mod lifecycle;
mod listening;
mod login;
mod mcp_checks;
mod mcp_login;
mod outbox;
mod peer;
mod subscriptions;
mod sweeping;
mod switching;
mod validation;

pub use handover::FLAG as TAKE_OVER_FLAG;
pub use lifecycle::{run_daemon, run_foreground, run_standby};
