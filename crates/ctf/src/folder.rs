//! Which files make up a trace.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::layout::MAGIC;
use crate::metadata_file::looks_like_metadata;

/// A path, and the one to show for it: a file from an archive is somewhere that the user never sees.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub path: PathBuf,
    pub shown: PathBuf,
}

impl Location {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self {
            shown: path.clone(),
            path,
        }
    }

    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        Self {
            path: self.path.join(&name),
            shown: self.shown.join(&name),
        }
    }

    pub fn name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// What is in this folder, by name, without hidden files.
    pub fn entries(&self) -> io::Result<Vec<Self>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name();
            if !name.as_encoded_bytes().starts_with(b".") {
                entries.push(self.join(name));
            }
        }
        entries.sort();
        Ok(entries)
    }

    /// The first few kilobytes of this file; nothing if it is no regular file or cannot be read.
    pub fn start(&self) -> Vec<u8> {
        let mut start = Vec::new();
        if self.path.is_file() {
            _ = File::open(&self.path).and_then(|file| file.take(4096).read_to_end(&mut start));
        }
        start
    }

    pub fn is_metadata(&self) -> bool {
        looks_like_metadata(&self.start())
    }

    /// Whether this file starts with a packet's magic number, which not all streams have.
    pub fn is_stream(&self) -> bool {
        let start = self.start();
        [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()]
            .iter()
            .any(|magic| start.starts_with(magic))
    }
}

/// A metadata file and the files that may be its streams.
#[derive(Clone, Debug)]
pub struct Folder {
    pub location: Location,
    pub metadata: Location,
    pub files: Vec<Location>,
    /// The folder's path below the one that the user named.
    pub relative: String,
    /// Added to every time.
    pub shift_ns: i128,
}

impl Folder {
    /// `entries` are those of the folder at `location`.
    pub fn new(location: Location, metadata: Location, entries: &[Location]) -> Self {
        // A link that leads nowhere stays, to be reported as a stream that cannot be read.
        let is_candidate = |entry: &&Location| {
            entry.path != metadata.path && (entry.path.is_file() || !entry.path.exists())
        };
        let files = entries.iter().filter(is_candidate).cloned().collect();
        Self {
            location,
            metadata,
            files,
            relative: String::new(),
            shift_ns: 0,
        }
    }

    /// The metadata among a folder's entries: `metadata` or, failing that, what an editor made of
    /// the name, such as `Metadata.txt`.
    pub fn metadata_among(entries: &[Location]) -> Vec<&Location> {
        let files = entries.iter().filter(|entry| entry.path.is_file());
        let (exact, others): (Vec<_>, Vec<_>) = files.partition(|file| file.name() == "metadata");
        if !exact.is_empty() {
            return exact;
        }
        let is_renamed = |file: &&Location| {
            let stem = file.path.file_stem();
            stem.is_some_and(|stem| stem.eq_ignore_ascii_case("metadata")) && file.is_metadata()
        };
        others.into_iter().filter(is_renamed).collect()
    }
}
