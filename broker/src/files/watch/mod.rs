//! Has the kernel tell which paths below a folder have changed, which spares a walk over all of them.
//!
//! A [`Watch`] has no thread and wakes nobody: events wait in the kernel until someone asks. Whenever it may
//! have missed a change it says so, and its owner walks after all.

#[cfg(target_os = "linux")]
mod allowance;
#[cfg(not(target_os = "linux"))]
mod elsewhere;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod table;

#[cfg(not(target_os = "linux"))]
pub use elsewhere::Watch;
#[cfg(target_os = "linux")]
pub use linux::Watch;
