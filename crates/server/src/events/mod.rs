//! Events, which are read from the trace itself: the index holds none.

mod describe;
mod recent;
mod search;
mod threads;

pub(crate) use describe::Described;
pub(crate) use recent::keep_recent_chunks;
pub(crate) use search::{Position, Search};
pub(crate) use threads::Threads;
