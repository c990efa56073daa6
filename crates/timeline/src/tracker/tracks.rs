//! The tracks so far, and the one way to a sink: it keeps each track's changes in order.

use super::Moment;
use crate::{Change, Sink, State, Track, TrackId, TrackKind};

pub struct Tracks<'a, S> {
    pub sink: &'a mut S,
    pub list: Vec<Track>,
    open: Vec<Open>,
    /// The time of the recording's first event.
    pub begin: i64,
}

/// A track's present interval.
#[derive(Clone, Copy)]
struct Open {
    /// `None` before the first change and after the last.
    state: Option<State>,
    has_begun: bool,
    /// A bit for each state that the track has been in.
    seen: u64,
    value: u32,
    since: i64,
}

impl Open {
    fn is_active(&self) -> bool {
        let mut seen = State::ALL
            .iter()
            .filter(|&&state| self.seen >> state as u8 & 1 == 1);
        seen.any(|state| state.is_activity())
    }
}

impl TrackKind {
    pub(crate) fn unknown(self) -> State {
        match self {
            Self::Thread => State::Unknown,
            Self::Cpu => State::CpuUnknown,
            Self::Frequency => State::FrequencyUnknown,
            Self::Irq => State::IrqUnknown,
            Self::Softirq => State::SoftirqUnknown,
            Self::Trap => State::TrapUnknown,
            Self::Disk => State::DiskUnknown,
            Self::Span => State::NoSpan,
        }
    }
}

impl<'a, S: Sink> Tracks<'a, S> {
    pub fn new(sink: &'a mut S, begin: i64) -> Self {
        Self {
            sink,
            list: Vec::new(),
            open: Vec::new(),
            begin,
        }
    }

    /// From `since` to its first change, the track's state is unknown.
    pub fn add(
        &mut self,
        kind: TrackKind,
        machine: usize,
        number: i64,
        name: String,
        since: i64,
    ) -> TrackId {
        self.list
            .push(Track::new(kind, machine, number, name, since));
        self.sink.added_track(machine);
        self.open.push(Open {
            state: None,
            has_begun: false,
            seen: 0,
            value: Change::NO_VALUE,
            since,
        });
        self.list.len() as TrackId - 1
    }

    /// `None` if nothing has been said of the track yet, or if it has ended.
    #[inline]
    pub fn state(&self, track: TrackId) -> Option<State> {
        self.open[track as usize].state
    }

    pub fn since(&self, track: TrackId) -> i64 {
        self.open[track as usize].since
    }

    #[inline]
    pub fn set(&mut self, track: TrackId, state: State, value: u32, now: Moment) {
        self.set_with_lead(track, state, value, now, 0);
    }

    #[inline]
    pub fn set_with_lead(
        &mut self,
        track: TrackId,
        state: State,
        value: u32,
        now: Moment,
        lead: u32,
    ) {
        if self.open[track as usize].state.is_none() && !self.start(track, state, now.time) {
            return;
        }
        let open = &mut self.open[track as usize];
        if (open.state, open.value) != (Some(state), value) {
            (open.state, open.value, open.since) = (Some(state), value, now.time.max(open.since));
            open.seen |= 1 << state as u8;
            self.sink.change(
                track,
                Change {
                    time: open.since,
                    state: Some(state),
                    value,
                    cpu: now.cpu,
                    lead,
                },
            );
        }
    }

    /// Returns false if the track has ended.
    #[cold]
    fn start(&mut self, track: TrackId, first: State, time: i64) -> bool {
        let (open, unknown) = (
            &mut self.open[track as usize],
            self.list[track as usize].kind.unknown(),
        );
        if std::mem::replace(&mut open.has_begun, true) {
            return false;
        }
        if time > open.since || first == unknown {
            open.state = Some(unknown);
            let (value, cpu) = (Change::NO_VALUE, Change::NO_CPU);
            self.sink.change(
                track,
                Change {
                    time: open.since,
                    state: open.state,
                    value,
                    cpu,
                    lead: 0,
                },
            );
        }
        true
    }

    pub fn end(&mut self, track: TrackId, now: Moment) {
        if self.state(track).is_none()
            && !self.start(track, self.list[track as usize].kind.unknown(), now.time)
        {
            return;
        }
        let (open, track_info) = (
            &mut self.open[track as usize],
            &mut self.list[track as usize],
        );
        (open.state, open.since) = (None, now.time.max(open.since));
        (track_info.end, track_info.is_active) = (open.since, open.is_active());
        self.sink.change(
            track,
            Change {
                time: open.since,
                state: None,
                value: Change::NO_VALUE,
                cpu: now.cpu,
                lead: 0,
            },
        );
    }

    /// As [`Self::finish`] would give them.
    pub fn so_far(&self, time: i64) -> Vec<Track> {
        let track = |(track, open): (&Track, &Open)| match open.state {
            None if open.has_begun => track.clone(),
            _ => Track {
                end: time.max(open.since),
                is_active: open.is_active(),
                ..track.clone()
            },
        };
        self.list.iter().zip(&self.open).map(track).collect()
    }

    pub fn finish(mut self, time: i64) -> Vec<Track> {
        (0..self.list.len() as TrackId).for_each(|track| self.end(track, Moment::at(time)));
        self.list
    }
}
