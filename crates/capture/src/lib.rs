//! Private to Sillage: receives what a target sends.
//!
//! A [`Source`] is opened as a [`Link`], and [`receive`] copies that to an [`Output`], byte for
//! byte. Nothing here knows a trace format.

mod error;
mod link;
mod output;
mod pump;
mod receive;
mod source;

pub use error::Error;
pub use link::Link;
pub use output::Output;
pub use pump::{Pump, is_silence};
pub use receive::{End, Limits, Received, receive};
pub use source::Source;
