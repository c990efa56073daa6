//! A header and the items after it: one connection to a target, or one dump.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use sillage_model::{Notice, Severity};

use crate::header::Header;
use crate::index::Index;
use crate::storage::{Storage, Window};

/// Where a run's bytes come from, for messages.
#[derive(Clone)]
pub struct Origin {
    pub path: PathBuf,
    /// For a dump in a log: its first line, and where its bytes start in the storage.
    pub dump: Option<(usize, u64)>,
}

impl Origin {
    /// An offset in the storage as the user can find it, and the words that go before a cause.
    pub fn locate(&self, offset: u64) -> (u64, String) {
        match self.dump {
            Some((line, start)) => (
                offset.saturating_sub(start),
                format!("in the decoded dump of line {line}, "),
            ),
            None => (offset, String::new()),
        }
    }

    pub fn notice(
        &self,
        severity: Severity,
        code: &'static str,
        offset: u64,
        message: &str,
    ) -> Notice {
        let (offset, lead) = self.locate(offset);
        Notice::new(severity, code, &self.path, lead + message).at(offset)
    }
}

pub struct Run {
    pub storage: Storage,
    pub origin: Origin,
    pub start: u64,
    pub header: Header,
    pub index: Index,
}

impl Run {
    /// Reads the run that `bytes` starts with. Another may follow it there.
    pub fn open(
        storage: &Storage,
        origin: &Origin,
        bytes: Range<u64>,
    ) -> Result<Self, Box<Notice>> {
        let fail = |code, at: usize, cause: &str| {
            Box::new(origin.notice(Severity::Error, code, bytes.start + at as u64, cause))
        };
        let unreadable =
            |error: io::Error| fail("unreadable", 0, &format!("cannot read this: {error}"));
        let mut window = Window::new(storage, Header::ROOM);
        let start = window
            .at(bytes.start, Header::ROOM, bytes.end)
            .map_err(unreadable)?;
        let header =
            Header::read(start).map_err(|(at, cause)| fail("bad-record-header", at, &cause))?;
        let items = bytes.start + header.size as u64..bytes.end;
        Ok(Self {
            index: Index::build(storage, &header, items, 0).map_err(unreadable)?,
            storage: storage.clone(),
            origin: origin.clone(),
            start: bytes.start,
            header,
        })
    }
}
