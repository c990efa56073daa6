//! Private to Sillage: a trace as Arrow tables.
//!
//! A [`Source`] is an open trace, and names its [`Table`]s. Nothing is stored: each [`Scan`] reads
//! the trace, and hands on its rows in batches.

mod builder;
mod cases;
mod events;
mod flow;
mod gaps;
mod layout;
mod reading;
mod samples;
mod source;
mod states;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod words;
mod writer;

pub use builder::{UniqueNames, type_name};
pub use reading::Outlet;
pub use source::{Opening, Source};
pub use table::{Scan, Table};
pub use text::lossless;
pub use writer::Damage;
