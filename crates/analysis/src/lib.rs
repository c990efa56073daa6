//! Private to Sillage: how long things took, why a thread waited, and what changed between runs.
//!
//! Every analysis is a *follower* of one [`Pass`] through the timeline's trackers. The
//! [`reports`] sum durations as they come. A [`History`] keeps each thread's stretches on disk,
//! so that [`why`] can walk back from a wait to its root. [`diff`] compares the sums of two runs.

mod cast;
pub mod diff;
mod history;
mod limits;
pub mod listing;
mod names;
mod notes;
mod recent;
pub mod reports;
pub mod spans;
mod stats;
#[cfg(test)]
mod tests;
mod watch;
pub mod why;

pub use cast::{Cast, ThreadId};
pub use history::History;
pub use watch::{Pass, Selection};
