//! Data streams: from files to packets to events.
//!
//! Opening a trace [surveys](survey) each file, reading only packet headers: it [finds](search)
//! the packets, and holds each one's [stream](identity) and [times] against its neighbours'. A
//! [`Reader`] then takes the [packets] of a stream's files in time order, [checks](check) how much
//! of each can be read, and decodes that. A stream with no packets is [bare], and read in a way of its own.

mod bare;
mod check;
mod counter;
mod events;
mod file;
mod header;
mod identity;
mod losses;
mod packets;
mod parts;
mod reader;
mod search;
mod survey;
mod times;

pub use bare::{BareStream, Bodies, Scanner as BareScanner};
pub use counter::first_wrap;
pub use file::StreamFile;
pub use header::{CUT_HEADER, DefectKind, Header, HeaderReader};
pub use parts::Part;
pub use reader::{Progress, Reader};
pub use survey::Survey;
