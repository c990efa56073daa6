//! Private to Sillage: a trace in the format of Perfetto.
//!
//! Perfetto sorts what it reads, so each subject is written in a pass of its own.

mod cases;
mod flow;
mod messages;
mod scheduling;
mod writer;

pub use writer::{Writer, Written};
