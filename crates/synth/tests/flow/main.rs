//! Synthesized Intel PT and CoreSight trace, from its bytes to instructions, stacks and samples.

mod arm;
mod branches;
mod case;
mod choice;
mod errata;
mod errors;
mod events;
mod frames;
mod garbage;
mod packets;
mod pitfalls;
mod recordings;
mod round_trip;
mod samples;
mod stacks;
mod support;
mod timing;
mod trees;
