//! Tests of the whole index, and the tracks that they are made of.

mod cache;
mod queries;

use sillage_timeline::{Change, Sink, State, Timeline, Track, TrackKind};

use crate::Writer;

fn change(time: i64, state: Option<State>) -> Change {
    Change {
        time,
        state,
        value: Change::NO_VALUE,
        cpu: 0,
        lead: 0,
    }
}

/// Feeds tracks by turns, all of them CPUs. Their times are relative to `origin`.
fn feed(writer: &mut Writer, tracks: &[Vec<Change>], origin: i64) -> Timeline {
    for turn in 0..tracks.iter().map(Vec::len).max().unwrap_or(0) {
        for (id, changes) in (0..).zip(tracks) {
            if let Some(&change) = changes.get(turn) {
                let time = origin + change.time;
                writer.change(id, Change { time, ..change });
            }
        }
    }
    let describe = |(number, changes): (i64, &Vec<Change>)| Track {
        kind: TrackKind::Cpu,
        name: format!("CPU {number}"),
        number,
        pid: None,
        parent: None,
        machine: 0,
        is_kernel_thread: false,
        is_rtos_thread: false,
        is_active: true,
        begin: origin + changes.first().map_or(0, |change| change.time),
        end: origin + changes.last().map_or(0, |change| change.time),
    };
    let tracks: Vec<_> = (0..).zip(tracks).map(describe).collect();
    Timeline {
        begin: origin,
        end: tracks.iter().map(|it| it.end).max().unwrap_or(origin),
        machine_traces: vec![0],
        tracks,
        ..Timeline::default()
    }
}
