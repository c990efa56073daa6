//! CoreSight.

mod aarch32;
mod case;
mod elements;
mod recordings;
mod round_trip;
mod snapshots;
