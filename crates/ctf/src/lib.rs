//! Private to Sillage: the CTF 1.8 and CTF 2 reader.
//!
//! [`metadata`] reads either language into one schema. [`read`] compiles that, finds the packets
//! in a trace's files, and gives the model's streams. [`dump`] shows which bytes each field has.
//! [`live`] reads streams while they arrive.

pub mod bits;
mod decode;
pub mod dump;
mod folder;
mod layout;
pub mod limits;
pub mod live;
pub mod metadata;
mod metadata_file;
mod stream;
mod stream_files;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod trace;

pub use folder::{Folder, Location};
pub use layout::MAGIC;
pub use metadata_file::MetadataFile;
pub use trace::{Options, read};
