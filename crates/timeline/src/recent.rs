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
    latest: i64,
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
        self.latest = self.latest.max(change.time);
    }
}

impl Recent {
    /// It keeps up to `span` nanoseconds.
    pub fn new(span: i64) -> Self {
        Self {
            span,
            changes: VecDeque::new(),
            before: Vec::new(),
            latest: i64::MIN,
            complete_since: i64::MIN,
        }
    }

    /// Where the stretch begins.
    pub fn since(&self) -> i64 {
        self.latest
            .saturating_sub(self.span)
            .max(self.complete_since)
    }

    /// Tells `sink` of the stretch alone, and describes it. Tracks that had ended before it are left out.
    pub fn replay(&self, whole: Timeline, sink: &mut impl Sink) -> Timeline {
        let (begin, end) = (
            self.since().clamp(whole.begin, whole.end.max(whole.begin)),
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
