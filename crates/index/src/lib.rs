//! Private to Sillage: the timeline's index, a cache on disk.
//!
//! An [`Index`] answers what any track did in any range, at a cost that depends on the size of the
//! answer and not on the trace's. Its times are nanoseconds since the timeline's beginning, and
//! its ranges are half-open.
//!
//! The file is written once, from front to back:
//!
//! | Part | Holds |
//! | --- | --- |
//! | Blocks | Up to 256 intervals of one track, after its totals by state until then |
//! | Tiles | 256 buckets of 2^level ns, only where they cover too many intervals to fold on request |
//! | Tables | For each track, where its blocks and its tiles are |
//! | Directory | The key's stamp, where the tables are, and the timeline |
//! | Trailer | Where the directory is, and the format's version |
//!
//! Whatever points to a part holds its checksum, so no byte is used unchecked.

mod block;
mod bucket;
mod cache;
mod coding;
mod directory;
mod error;
mod index;
mod key;
mod options;
mod row;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod tile;
mod track;
mod writer;

pub use error::Error;
pub use index::{Index, Overview};
pub use key::Key;
pub use options::Options;
pub use row::{Buckets, Exact, Row, Run};
pub use track::Interval;
pub use writer::Writer;
