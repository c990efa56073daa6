//! A file that grows. It is known by what it is and not by its path, since rotation renames and removes files.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sillage_model::read_at;

/// Enough for the header of a file's first packet, which tells it from any that is written in its place.
const HEAD_BYTES: usize = 256;
/// Enough to tell whose packet that is.
const START_BYTES: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId(Result<(u64, u64), PathBuf>, Option<SystemTime>);

impl FileId {
    pub fn of(path: &Path, found: &Metadata) -> Self {
        #[cfg(unix)]
        let number = {
            use std::os::unix::fs::MetadataExt;
            Some((found.dev(), found.ino()))
        };
        #[cfg(not(unix))]
        let number = None;
        Self(number.ok_or_else(|| path.into()), found.created().ok())
    }
}

pub struct Tail {
    pub id: FileId,
    /// Where it was last seen.
    pub path: PathBuf,
    pub read: u64,
    /// With this, it can be read to its end after it is removed.
    handle: Option<File>,
    head: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum State {
    /// Last at this time.
    Written(SystemTime),
    /// It is not where it was.
    Moved,
    /// It has been written anew from its start.
    Replaced,
}

fn bytes_at(file: &File, offset: u64, count: u64) -> Vec<u8> {
    let mut bytes = vec![0; count as usize];
    let count = read_at(file, offset, &mut bytes).unwrap_or(0);
    bytes.truncate(count);
    bytes
}

impl Tail {
    pub fn new(id: FileId, path: PathBuf, stays_open: bool) -> Self {
        let mut tail = Self {
            id,
            path,
            read: 0,
            handle: None,
            head: Vec::new(),
        };
        tail.handle = stays_open.then(|| tail.open()).flatten();
        tail
    }

    pub fn rewound(self) -> Self {
        Self {
            read: 0,
            head: Vec::new(),
            ..self
        }
    }

    fn open(&self) -> Option<File> {
        let file = self
            .handle
            .as_ref()
            .map_or_else(|| File::open(&self.path), File::try_clone)
            .ok()?;
        (self.handle.is_some() || FileId::of(&self.path, &file.metadata().ok()?) == self.id)
            .then_some(file)
    }

    pub fn start(&self) -> Vec<u8> {
        self.open()
            .map_or(Vec::new(), |file| bytes_at(&file, 0, START_BYTES))
    }

    pub fn next_piece(&mut self, most: u64) -> (Vec<u8>, State) {
        let Some((found, file)) = self
            .open()
            .and_then(|file| Some((file.metadata().ok()?, file)))
        else {
            return (Vec::new(), State::Moved);
        };
        if found.len() < self.read || bytes_at(&file, 0, self.head.len() as u64) != self.head {
            return (Vec::new(), State::Replaced);
        }
        let bytes = bytes_at(&file, self.read, most.min(found.len() - self.read));
        self.head
            .extend(bytes.iter().take(HEAD_BYTES - self.head.len()));
        self.read += bytes.len() as u64;
        (
            bytes,
            State::Written(found.modified().unwrap_or_else(|_| SystemTime::now())),
        )
    }
}
