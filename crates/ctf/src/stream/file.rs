//! Stream files, read through windows. They are never mapped: a file may shrink meanwhile.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sillage_model::{Backlog, Content};

use crate::limits;

static KEPT_OPEN: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug)]
pub struct StreamFile {
    /// The path for messages, which differs from the real one for a file from an archive.
    pub shown: PathBuf,
    /// When it was opened. What is appended later is not read.
    pub size: u64,
    /// Whether only the low 32 bits of its times count.
    pub has_narrow_counter: bool,
    path: PathBuf,
    handle: Option<Content>,
}

impl StreamFile {
    pub fn open(path: PathBuf, shown: PathBuf) -> io::Result<Arc<Self>> {
        Self::open_with(path, shown, false)
    }

    pub fn in_memory(backlog: Backlog, shown: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            shown,
            size: backlog.end(),
            has_narrow_counter: false,
            path: PathBuf::new(),
            handle: Some(Content::Backlog(backlog)),
        })
    }

    pub fn with_narrow_counter(&self) -> io::Result<Arc<Self>> {
        Self::open_with(self.path.clone(), self.shown.clone(), true)
    }

    fn open_with(path: PathBuf, shown: PathBuf, has_narrow_counter: bool) -> io::Result<Arc<Self>> {
        let file = File::open(&path)?;
        let size = file.metadata()?.len();
        let most = limits::open_files();
        let reserve = |open| (open < most).then_some(open + 1);
        let kept = KEPT_OPEN
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, reserve)
            .is_ok();
        Ok(Arc::new(Self {
            shown,
            size,
            has_narrow_counter,
            path,
            handle: kept.then_some(Content::File(file)),
        }))
    }

    /// Bytes before this are no longer there.
    pub fn start(&self) -> u64 {
        match &self.handle {
            Some(Content::Backlog(backlog)) => backlog.start(),
            _ => 0,
        }
    }

    /// Fills as much of `buffer` as the file still has.
    fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.handle {
            Some(content) => content.read_at(offset, buffer),
            None => sillage_model::read_at(&File::open(&self.path)?, offset, buffer),
        }
    }
}

impl Drop for StreamFile {
    fn drop(&mut self) {
        if matches!(self.handle, Some(Content::File(_))) {
            KEPT_OPEN.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

/// The part of a file that was read last.
pub struct Window {
    size: usize,
    file: Option<Arc<StreamFile>>,
    start: u64,
    buffer: Vec<u8>,
    filled: usize,
}

impl Window {
    pub fn new(size: usize) -> Self {
        Self {
            size,
            file: None,
            start: 0,
            buffer: Vec::new(),
            filled: 0,
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The bytes from `offset` on: `least` or more, unless the file ends before.
    pub fn at(&mut self, file: &Arc<StreamFile>, offset: u64, least: usize) -> io::Result<&[u8]> {
        let left = usize::try_from(file.size.saturating_sub(offset)).unwrap_or(usize::MAX);
        let least = least.min(left);
        let is_held = self
            .file
            .as_ref()
            .is_some_and(|held| Arc::ptr_eq(held, file))
            && offset >= self.start
            && offset - self.start + least as u64 <= self.filled as u64;
        if !is_held {
            let size = least.max(self.size).min(left);
            if !(size..=4 * size.max(self.size)).contains(&self.buffer.len()) {
                self.buffer = vec![0; size];
            }
            (self.file, self.start, self.filled) = (Some(Arc::clone(file)), offset, 0);
            self.filled = file.read(offset, &mut self.buffer[..size])?;
            if self.filled < least {
                return Err(io::Error::other(
                    "it became shorter while it was being read",
                ));
            }
        }
        Ok(&self.buffer[(offset - self.start) as usize..self.filled])
    }

    /// Whether the bytes are all 0, as in fresh memory, or all 0xff, as in erased flash.
    pub fn is_filler(&mut self, file: &Arc<StreamFile>, mut offset: u64, end: u64) -> bool {
        let mut filler = None;
        while offset < end {
            let Ok(data @ [first @ (0 | 0xff), ..]) = self.at(file, offset, 1) else {
                return false;
            };
            let filler = *filler.get_or_insert(*first);
            let data = &data[..(end - offset).min(data.len() as u64) as usize];
            if data.iter().any(|&byte| byte != filler) {
                return false;
            }
            offset += data.len() as u64;
        }
        true
    }
}
