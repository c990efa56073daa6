//! Cached indexes of a CPU, a thread and its spans.

use sillage_index::Writer;
use sillage_timeline::{Change, Sink, State, Timeline, Track, TrackKind};

use super::{Seeds, read, singly};
use crate::cache;

/// The second is dense enough to have tiles.
pub fn index() -> Seeds {
    singly([20, 2200].map(|count| read(cache::build(|writer| feed(writer, count)))))
}

/// The CPU has `count` intervals. Every fourth is a mark.
fn feed(writer: &mut Writer, count: i64) -> Timeline {
    let rows = [
        (TrackKind::Cpu, [State::CpuBusy, State::CpuIdle], count),
        (TrackKind::Thread, [State::User, State::Blocked], 8),
        (TrackKind::Span, [State::Span, State::NoSpan], 2),
    ];
    let time_of = |number: i64| 1000 + 10 * (number - number / 4);
    let mut timeline = Timeline {
        begin: time_of(0),
        end: time_of(count),
        machines: vec!["host".into()],
        machine_traces: vec![0],
        ..Timeline::default()
    };
    for (id, (kind, states, last)) in (0..).zip(rows) {
        for number in 0..=last {
            let change = Change {
                time: time_of(number),
                state: (number < last).then_some(states[number as usize % 2]),
                value: if number < 4 { 1 } else { Change::NO_VALUE },
                cpu: 0,
                lead: u32::from(number == 1),
            };
            writer.change(id, change);
        }
        timeline.tracks.push(Track {
            parent: (kind == TrackKind::Span).then_some(1),
            end: time_of(last),
            ..Track::new(kind, 0, 0, "name".into(), time_of(0))
        });
    }
    timeline.list_spans();
    timeline
}
