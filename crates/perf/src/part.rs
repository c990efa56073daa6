//! A file's stretch of records.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use sillage_model::{Content, Gap, GapKind, Notice, Severity};

use crate::limits;

#[derive(Debug)]
pub struct Part {
    pub file: Content,
    pub shown: PathBuf,
    pub data: Range<u64>,
    /// The file is a private one, and offsets in it are not those of the user's.
    pub is_unpacked: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub offset: u64,
    pub cause: String,
    pub bytes: u64,
}

impl Part {
    /// Fills `buffer` as far as the file goes, and returns how far that is.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(offset, buffer)
    }

    pub fn gap(&self, damage: Damage) -> Gap {
        let Damage {
            offset,
            mut cause,
            bytes,
        } = damage;
        if self.is_unpacked {
            cause.insert_str(0, "in the unpacked data, ");
        }
        Gap {
            kind: GapKind::Damage { cause, bytes },
            stream: 0,
            cpu: None,
            begin: None,
            end: None,
            path: self.shown.clone(),
            offset,
        }
    }

    /// An error if `section` is too large to be read whole.
    pub fn oversized(&self, section: &Range<u64>, what: &str) -> Option<Notice> {
        (section.end.saturating_sub(section.start) > limits::SECTION_BYTES).then(|| {
            let message = format!(
                "the section with {what} is not read past the limit of {} MiB",
                limits::SECTION_BYTES >> 20
            );
            Notice::new(Severity::Error, "over-limit", &self.shown, message).at(section.start)
        })
    }

    pub fn notice(&self, damage: Damage) -> Notice {
        let gap = self.gap(damage);
        Notice::new(Severity::Error, "damage", &self.shown, gap.kind.to_string()).at(gap.offset)
    }
}
