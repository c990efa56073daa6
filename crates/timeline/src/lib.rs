//! Private to Sillage: the state of every thread and resource over time.
//!
//! Adapters turn each tracer's events into one vocabulary of facts. Trackers follow those and tell
//! a [`Sink`] of each [`Change`] of a track's [`State`]. What remains at the end is a [`Timeline`],
//! which describes the tracks.

mod adapter;
mod build;
mod echoes;
mod fact;
mod legend;
mod needs;
mod recent;
mod scene;
mod state;
#[cfg(test)]
mod tests;
mod totals;
mod track;
mod tracker;

pub use adapter::{interrupt_flags, is_in_interrupt};
pub use build::{Growing, build, build_with};
pub use legend::{Term, legend};
pub use needs::{Recorder, Topic, View, larger_buffers, rtos_views};
pub use recent::Recent;
pub use scene::{Operation, Scene, Service, Transfer};
pub use state::{Detail, Pattern, State, StateInfo, TrackKind};
pub use totals::{CpuTotals, ThreadTotals, Totals};
pub use track::{Change, Group, Loss, Missing, Sink, Timeline, Track, TrackId};
