//! Private to Sillage: the state of every thread and resource over time.
//!
//! Adapters turn each tracer's events into one vocabulary of facts. Trackers follow those and tell
//! a [`Sink`] of each [`Change`] of a track's [`State`]. What remains at the end is a [`Timeline`],
//! which describes the tracks.

mod state;
mod track;

pub use state::{Detail, Pattern, State, StateInfo, TrackKind};
pub use track::{Change, Group, Loss, Missing, Sink, Timeline, Track, TrackId};
