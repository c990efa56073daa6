use std::fmt;
use std::path::Path;

use sillage_model::GapKind;

/// A stretch of one stream whose events may be missing: the tracer lost them, or the file is
/// damaged. It displays the file, the offset and the cause.
#[derive(Clone, Debug)]
pub struct Gap(pub(crate) sillage_model::Gap);

impl Gap {
    /// Whether the file is at fault, and not the tracer's buffers.
    pub fn is_damage(&self) -> bool {
        self.0.is_damage()
    }

    /// How many events the tracer discarded, if that is what this is.
    pub fn lost_events(&self) -> Option<u64> {
        if let GapKind::DiscardedEvents(count) = self.0.kind {
            Some(count)
        } else {
            None
        }
    }

    /// How many whole packets the tracer lost, if that is what this is.
    pub fn lost_packets(&self) -> Option<u64> {
        if let GapKind::LostPackets(count) = self.0.kind {
            Some(count)
        } else {
            None
        }
    }

    /// The earliest time that a missing event may have.
    pub fn begin_ns(&self) -> Option<i64> {
        self.0.begin
    }

    /// The latest time that a missing event may have.
    pub fn end_ns(&self) -> Option<i64> {
        self.0.end
    }

    /// The stream's CPU.
    pub fn cpu(&self) -> Option<u32> {
        self.0.cpu
    }

    /// The stream's file; for one in an archive, the archive's path joined with its own.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// In bytes: where the damage starts, or the packet that tells of the loss.
    pub fn offset(&self) -> u64 {
        self.0.offset
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
