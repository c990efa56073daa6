//! Private to Sillage: stacks summed by function, folded, and laid out as a flame graph.
//!
//! [`gather`] makes one [`Profile`] for each name of event that has stacks, since the samples of
//! two events do not add up to anything.

mod calls;
mod flame;
mod gather;
mod profile;
#[cfg(test)]
mod tests;

pub use calls::{MOST_CALL_DEPTH, Measure, of_calls};
pub use flame::{Cell, Kind};
pub use gather::{Pass, gather, has_stacks, is_sample, notices};
pub use profile::{Amount, Function, Profile, Row};
