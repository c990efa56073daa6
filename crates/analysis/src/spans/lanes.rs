//! Spans as tracks of the timeline: one under a thread for each depth.

use foldhash::HashMap;
use sillage_timeline::{Change, Sink, State, Timeline, Track, TrackId, TrackKind};

use super::{Listener, Span, Spans};
use crate::names::{Name, Names};
use crate::{Pass, ThreadId};

/// Deeper spans are in the reports, but are not drawn.
pub const MOST_LANES: usize = 32;

struct Lanes<'a, S> {
    sink: &'a mut S,
    first_track: TrackId,
    /// In the order of their tracks: each one's thread, depth and times.
    lanes: Vec<(ThreadId, usize, [i64; 2])>,
    places: HashMap<(ThreadId, usize), usize>,
    labels: &'a mut Vec<String>,
    label_places: HashMap<Name, u32>,
}

fn change(time: i64, state: Option<State>, value: u32, cpu: Option<u32>) -> Change {
    let cpu = cpu
        .and_then(|cpu| cpu.try_into().ok())
        .unwrap_or(Change::NO_CPU);
    Change {
        time,
        state,
        value,
        cpu,
        lead: 0,
    }
}

impl<S: Sink> Listener for Lanes<'_, S> {
    fn span(&mut self, span: &Span, names: &Names) {
        let Some(key @ (thread, depth)) = span
            .thread
            .zip(span.depth.filter(|&depth| depth < MOST_LANES))
        else {
            return;
        };
        let place = *self.places.entry(key).or_insert_with(|| {
            self.lanes.push((thread, depth, [span.start.time; 2]));
            self.lanes.len() - 1
        });
        let label = *self.label_places.entry(span.name).or_insert_with(|| {
            self.labels.push(names.text(span.name).into());
            self.labels.len() as u32 - 1
        });
        let (track, end) = (
            self.first_track + place as TrackId,
            span.end.max(span.start.time),
        );
        let state = if span.durations.is_some() {
            State::Span
        } else {
            State::SpanUnfinished
        };
        self.sink.change(
            track,
            change(span.start.time, Some(state), label, span.start.cpu),
        );
        self.sink.change(
            track,
            change(end, Some(State::NoSpan), Change::NO_VALUE, None),
        );
        self.lanes[place].2[1] = end;
    }
}

/// Takes another pass over the recording that `timeline` was built from, and tells `sink` of the
/// new tracks. A thread that only its own events tell of gets a track too.
pub fn add_lanes(pass: &mut Pass<'_>, timeline: &mut Timeline, sink: &mut impl Sink) {
    let lanes = Lanes {
        sink: &mut *sink,
        first_track: timeline.tracks.len() as TrackId,
        lanes: Vec::new(),
        places: HashMap::default(),
        labels: &mut timeline.labels,
        label_places: HashMap::default(),
    };
    let mut spans = Spans::new(pass.system, &[], lanes);
    let cast = pass.run(&mut [&mut spans]);
    let Lanes {
        lanes, first_track, ..
    } = spans.finish(&cast);
    timeline.warnings.extend_from_slice(&cast.limit_warnings);
    let (mut bare, mut bare_tracks) = (Vec::<Track>::new(), HashMap::default());
    for (id, &(thread, depth, [begin, end])) in (first_track..).zip(&lanes) {
        let parent = match thread {
            ThreadId::Track(track) => track,
            ThreadId::Bare { host, .. } => *bare_tracks.entry(thread).or_insert_with(|| {
                let machine = timeline.machine_for(pass.system, host as usize);
                bare.push(Track {
                    machine,
                    ..cast.track(thread).clone()
                });
                first_track + (lanes.len() + bare.len() - 1) as TrackId
            }),
        };
        let owner = timeline.tracks.get(parent as usize);
        let owner =
            owner.unwrap_or_else(|| &bare[parent as usize - first_track as usize - lanes.len()]);
        let name = format!("{}, spans at depth {depth}", owner.label());
        let lane = Track::new(TrackKind::Span, owner.machine, depth as i64, name, begin);
        timeline.tracks.push(Track {
            parent: Some(parent),
            is_active: true,
            end,
            ..lane
        });
        sink.change(id, change(end, None, Change::NO_VALUE, None));
    }
    for track in bare {
        let id = timeline.tracks.len() as TrackId;
        sink.change(
            id,
            change(track.begin, Some(State::Unknown), Change::NO_VALUE, None),
        );
        sink.change(id, change(track.end, None, Change::NO_VALUE, None));
        timeline.tracks.push(track);
    }
    if !lanes.is_empty() {
        timeline.list_spans();
    }
}
