//! The bytes of the runs, which several readers share, and a window on them.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use sillage_model::Backlog;

pub trait Bytes: Send {
    fn read_exact_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}

impl<T: Read + Seek + Send> Bytes for T {
    fn read_exact_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.seek(SeekFrom::Start(offset))?;
        self.read_exact(buffer)
    }
}

/// What has been forgotten of it reads as zeros, since damage is judged by what is before it too.
pub struct Arrived(pub Backlog);

impl Bytes for Arrived {
    fn read_exact_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.fill(0);
        let forgotten = self
            .0
            .start()
            .saturating_sub(offset)
            .min(buffer.len() as u64);
        let rest = &mut buffer[forgotten as usize..];
        self.0.read_at(offset.max(self.0.start()), rest).map(drop)
    }
}

#[derive(Clone)]
pub struct Storage(Arc<Mutex<dyn Bytes>>);

impl Storage {
    pub fn new(bytes: impl Bytes + 'static) -> Self {
        Self(Arc::new(Mutex::new(bytes)))
    }
}

#[derive(Clone)]
pub struct Window {
    storage: Storage,
    size: usize,
    start: u64,
    bytes: Vec<u8>,
}

impl Window {
    pub const LARGE: usize = 64 << 10;

    pub fn new(storage: &Storage, size: usize) -> Self {
        Self {
            storage: storage.clone(),
            size,
            start: 0,
            bytes: Vec::new(),
        }
    }

    /// The bytes from `offset` on: at least `least` of them if there are so many before `end`.
    #[inline]
    pub fn at(&mut self, offset: u64, least: usize, end: u64) -> io::Result<&[u8]> {
        let left = usize::try_from(end.saturating_sub(offset)).unwrap_or(usize::MAX);
        if offset < self.start
            || offset + least.min(left) as u64 > self.start + self.bytes.len() as u64
        {
            self.load(offset, self.size.max(least).min(left))?;
        }
        let bytes = &self.bytes[(offset - self.start) as usize..];
        Ok(&bytes[..bytes.len().min(left)])
    }

    fn load(&mut self, offset: u64, count: usize) -> io::Result<()> {
        self.start = offset;
        self.bytes.resize(count, 0);
        let mut file = self
            .storage
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let read = file.read_exact_at(offset, &mut self.bytes);
        read.map_err(|error| {
            self.bytes.clear();
            match error.kind() {
                io::ErrorKind::UnexpectedEof => {
                    io::Error::other("the file became shorter while it was read")
                }
                _ => error,
            }
        })
    }
}
