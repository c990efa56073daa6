//! Private to Sillage: the reader of perf.data.
//!
//! A [`PerfFile`] is a recording's description and its *parts*, the stretches of records. `survey`
//! goes through them once, for the side-band records and for where each CPU's samples are (`lane`).
//! `source` then reads those as events of the `classes`. [`script`] has perf's own order instead.

pub mod attr;
mod bytes;
mod classes;
mod counters;
mod description;
mod file;
pub mod hardware;
mod header;
mod lane;
mod layout;
mod limits;
mod live;
mod machine;
mod names;
mod part;
pub mod record;
pub mod registers;
pub mod sample;
pub mod script;
mod side_band;
mod simpleperf;
mod source;
pub mod stack;
mod survey;
#[cfg(test)]
mod tests;
mod trace;
mod unpack;
mod usual;
mod walk;

pub use bytes::Order;
pub use file::{PerfFile, holds};
pub use live::LivePipe;
pub use names::Names;
pub use survey::SideBand;
pub use trace::{FORMAT, read};
