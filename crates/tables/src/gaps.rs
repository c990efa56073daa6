//! The table of what is missing from a trace.

use std::ops::Range;

use sillage_model::{Batch, GapKind, Place, Recording, Severity};

use crate::builder::Cell;
use crate::reading::{Family, Reading};
use crate::table::Definition;
use crate::table::Kind::{Integer, Text};
use crate::writer::Writer;

pub static GAPS: Definition = Definition {
    name: "gaps",
    description: "Where events are missing: the tracer's losses, and damage to the files.",
    family: Family::Events,
    columns: &[
        (
            "code",
            Text,
            "discarded-events, lost-packets, uncounted-loss, unused-space or damage; or the fault that kept a file from opening.",
        ),
        (
            "begin_ns",
            Integer,
            "The earliest time that a missing event may have.",
        ),
        (
            "end_ns",
            Integer,
            "The latest time that a missing event may have.",
        ),
        ("cpu", Integer, "The CPU whose events are missing."),
        ("host", Text, "The machine's name, if the trace tells it."),
        (
            "lost_events",
            Integer,
            "How many events the tracer discarded.",
        ),
        ("lost_packets", Integer, "How many whole packets it lost."),
        ("file", Text, "The file that tells of it."),
        ("offset", Integer, "The place in that file, in bytes."),
        ("message", Text, "The cause, in words."),
    ],
};

pub struct Gaps<'a> {
    recording: &'a Recording,
    window: Range<i64>,
    out: Writer<'a>,
}

impl<'a> Gaps<'a> {
    /// It starts with the faults that kept files from opening.
    pub fn open(reading: &mut Reading<'a>) -> Option<Self> {
        let (recording, mut out) = (&reading.source.system.recording, reading.writer(&GAPS)?);
        for notice in recording
            .notices
            .iter()
            .filter(|it| it.severity == Severity::Error)
        {
            let mut row = [Cell::Null; 10];
            row[0] = notice.code.into();
            row[7] = Cell::Text(notice.path.as_os_str().as_encoded_bytes());
            if let Place::Offset(offset) = notice.place {
                row[8] = offset.into();
            }
            row[9] = notice.message.as_str().into();
            out.push(&row);
        }
        Some(Self {
            recording,
            window: reading.scan.window(),
            out,
        })
    }

    pub fn add(&mut self, batch: &Batch, hosts: &[Option<&str>]) {
        let Self {
            recording,
            window,
            out,
        } = self;
        for (_, gap) in &batch.gaps {
            // Unlike other rows, a gap matters to every range that it may touch.
            if gap.begin >= Some(window.end) || gap.end.is_some_and(|end| end < window.start) {
                continue;
            }
            let (events, packets) = match gap.kind {
                GapKind::DiscardedEvents(count) => (Some(count), None),
                GapKind::LostPackets(count) => (None, Some(count)),
                _ => (None, None),
            };
            out.push(&[
                gap.kind.code().into(),
                gap.begin.into(),
                gap.end.into(),
                gap.cpu.into(),
                hosts[recording.streams[gap.stream].trace].into(),
                events.into(),
                packets.into(),
                Cell::Text(gap.path.as_os_str().as_encoded_bytes()),
                gap.offset.into(),
                gap.kind.to_string().as_str().into(),
            ]);
        }
    }
}
