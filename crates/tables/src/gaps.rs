//! The table of what is missing from a trace.

use sillage_model::{GapKind, Place, Severity, pipeline};

use crate::builder::Cell;
use crate::table::Kind::{Integer, Text};
use crate::table::{Definition, Origin, Reading};

pub static GAPS: Definition = Definition {
    name: "gaps",
    description: "Where events are missing: the tracer's losses, and damage to the files.",
    origin: Origin::States,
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
    read,
};

fn read(reading: &mut Reading<'_, '_>) -> Result<(), String> {
    let (source, window, out) = (reading.source, reading.scan.window(), &mut *reading.out);
    let (recording, hosts) = (&source.system.recording, source.hosts());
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
    pipeline::relay(
        source.opening.jobs,
        &mut recording.merge(|_| None, None),
        |batch| {
            reading.damage.see(batch);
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
            out.flow()
        },
    );
    Ok(())
}
