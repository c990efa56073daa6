//! Data streams: from files to packets to events.
//!
//! Opening a trace [surveys](survey) each file, reading only packet headers, to learn where good
//! packets are. A [`Reader`] then takes the packets of a stream's files in time order and
//! decodes them.

mod events;
mod file;
mod header;
mod losses;
mod packets;
mod reader;
mod survey;

pub use file::StreamFile;
pub use header::HeaderReader;
pub use reader::Reader;
pub use survey::{Survey, SurveyedStream};
