//! The last stretch of a timeline that is still growing.

use std::collections::VecDeque;

use crate::{Change, Detail, Sink, Timeline, TrackId};

/// So many can be indexed many times a second. In a busy system they are less than the span.
const MOST_CHANGES: usize = 600_000;

/// A sink that keeps the latest changes, and the state of each track before them.
pub struct Recent {
    span: i64,
    changes: VecDeque<(TrackId, Change)>,
    /// By track, its last change that is not among them.
    before: Vec<Option<Change>>,
    complete_since: i64,
}

impl Sink for Recent {
    #[inline]
    fn change(&mut self, track: TrackId, change: Change) {
        if self.changes.len() == MOST_CHANGES
            && let Some((track, oldest)) = self.changes.pop_front()
        {
            self.before
                .resize(self.before.len().max(track as usize + 1), None);
            self.before[track as usize] = Some(oldest);
            self.complete_since = self.complete_since.max(oldest.time);
        }
        self.changes.push_back((track, change));
    }
}

impl Recent {
    /// It keeps up to `span` nanoseconds.
    pub fn new(span: i64) -> Self {
        Self {
            span,
            changes: VecDeque::new(),
            before: Vec::new(),

            complete_since: i64::MIN,
        }
    }

    /// Where the stretch begins that ends `now`.
    pub fn since(&self, now: i64) -> i64 {
        now.saturating_sub(self.span).max(self.complete_since)
    }

    /// Tells `sink` of the stretch alone, and describes it. Tracks that had ended before it are left out.
    pub fn replay(&self, whole: Timeline, sink: &mut impl Sink) -> Timeline {
        let (begin, end) = (
            self.since(whole.end)
                .clamp(whole.begin, whole.end.max(whole.begin)),
            whole.end,
        );
        let (mut tracks, mut ids) = (Vec::new(), Vec::new());
        for mut track in whole.tracks {
            ids.push((track.end >= begin).then_some(tracks.len() as TrackId));
            track.begin = track.begin.max(begin);
            tracks.extend((track.end >= begin).then_some(track));
        }
        let renumber = |mut change: Change| {
            if let Some(Detail::Track | Detail::Waker | Detail::Rival) =
                change.state.map(|it| it.info().detail)
            {
                change.value = ids
                    .get(change.value as usize)
                    .copied()
                    .flatten()
                    .unwrap_or(Change::NO_VALUE);
            }
            change
        };
        let mut first = self.before.clone();
        first.resize(ids.len(), None);
        let is_early = |(_, change): &&(TrackId, Change)| change.time < begin;
        for &(track, change) in self.changes.iter().filter(is_early) {
            first[track as usize] = Some(change);
        }
        let first = (0..).zip(first).filter_map(|(track, change)| {
            Some((
                track,
                Change {
                    time: begin,
                    lead: 0,
                    ..change?
                },
            ))
        });
        let later = self.changes.iter().filter(|it| !is_early(it)).copied();
        for (track, change) in first.chain(later) {
            if let Some(id) = ids[track as usize] {
                sink.change(id, renumber(change));
            }
        }
        let last = Change {
            time: end,
            state: None,
            value: Change::NO_VALUE,
            cpu: Change::NO_CPU,
            lead: 0,
        };
        (0..tracks.len() as TrackId).for_each(|id| sink.change(id, last));
        let mut losses = whole.losses;
        losses
            .iter_mut()
            .for_each(|loss| loss.begin = loss.begin.max(begin));
        Timeline {
            begin,
            tracks,
            losses,
            ..whole
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{State, Track, TrackKind};

    struct Told(Vec<(TrackId, i64, Option<State>, u32)>);

    impl Sink for Told {
        fn change(&mut self, track: TrackId, change: Change) {
            self.0
                .push((track, change.time, change.state, change.value));
        }
    }

    #[test]
    fn earlier_states_are_cut_at_the_beginning_and_ended_tracks_give_up_their_numbers() {
        const NONE: u32 = Change::NO_VALUE;
        let (mut recent, mut told) = (Recent::new(10), Told(Vec::new()));
        let (sleeping, woken) = (Some(State::Sleeping), Some(State::Woken));
        for (track, time, state, value) in [
            (0, 0, sleeping, NONE),
            (1, 1, sleeping, NONE),
            (2, 2, woken, 0),
            (0, 5, None, NONE),
            (1, 95, woken, 2),
        ] {
            recent.change(
                track,
                Change {
                    time,
                    state,
                    value,
                    cpu: 0,
                    lead: 0,
                },
            );
        }
        let track = |end| Track {
            end,
            ..Track::new(TrackKind::Thread, 0, 0, String::new(), 0)
        };
        let whole = Timeline {
            end: 100,
            tracks: [5, 100, 100].map(track).into(),
            ..Timeline::default()
        };
        let shown = recent.replay(whole, &mut told);
        assert_eq!((shown.begin, shown.end, shown.tracks.len()), (90, 100, 2));
        assert_eq!(
            told.0,
            [
                (0, 90, sleeping, NONE),
                (1, 90, woken, NONE),
                (0, 95, woken, 1),
                (0, 100, None, NONE),
                (1, 100, None, NONE)
            ]
        );
    }
}
