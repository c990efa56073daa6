//! What can go wrong with an index.

use std::{fmt, io};

use sillage_timeline::TrackId;

#[derive(Debug)]
pub enum Error {
    /// The file is damaged, and has been removed. Asking for the index again rebuilds it.
    Damaged(String),
    /// Not even a temporary file could be written.
    Write(io::Error),
    NoSuchTrack(TrackId),
    /// The text of `SILLAGE_CACHE_SIZE` is not a size.
    BadSize(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(cause) => write!(f, "the timeline's index is damaged: {cause}"),
            Self::Write(cause) => write!(
                f,
                "cannot write the timeline's index in {}: {cause}; set TMPDIR to a folder with room",
                std::env::temp_dir().display()
            ),
            Self::NoSuchTrack(track) => write!(f, "there is no track {track}"),
            Self::BadSize(text) => write!(
                f,
                "SILLAGE_CACHE_SIZE is {text:?}; expected a size such as 0, 500M or 8G"
            ),
        }
    }
}

impl std::error::Error for Error {}
