//! Folding intervals into buckets. Bucket `n` of a level covers the times `t` with
//! `t >> level == n`, so two neighbours make one of the next level.

use std::ops::Range;

use sillage_timeline::{Change, State};

use crate::Error;
use crate::block::{NO_TOTALS, Totals};
use crate::track::TrackReader;

/// Here all times are in one bucket.
pub const TOP_LEVEL: u32 = 63;

/// What happened in a stretch of time, exactly.
pub struct Bucket {
    /// A bit for each state that occurs, if only as a mark.
    present: u64,
    durations: Totals,
    /// The first of the longest intervals that touch it. Their whole lengths count, because the
    /// parts inside could not be compared when buckets merge.
    longest: Longest,
}

#[derive(Clone, Copy)]
struct Longest {
    length: i64,
    state: State,
    value: u32,
}

impl Bucket {
    pub const EMPTY: Self = Self {
        present: 0,
        durations: NO_TOTALS,
        longest: Longest {
            length: -1,
            state: State::Unknown,
            value: Change::NO_VALUE,
        },
    };

    #[inline]
    fn add(&mut self, interval: Longest, inside: u64) {
        self.present |= 1 << interval.state as u8;
        let duration = &mut self.durations[interval.state as usize];
        *duration = duration.wrapping_add(inside);
        if interval.length > self.longest.length {
            self.longest = interval;
        }
    }

    /// Takes in the bucket that follows it.
    pub fn merge(&mut self, later: &Self) {
        self.present |= later.present;
        for state in bits(later.present) {
            self.durations[state] = self.durations[state].wrapping_add(later.durations[state]);
        }
        if later.longest.length > self.longest.length {
            self.longest = later.longest;
        }
    }

    pub fn clear(&mut self) {
        for state in bits(self.present) {
            self.durations[state] = 0;
        }
        (self.present, self.longest) = (0, Self::EMPTY.longest);
    }

    pub fn value(&self) -> u32 {
        self.longest.value
    }

    /// Appends each state's share of 255, the longest interval's state first.
    pub fn shares(&self, level: u32, out: &mut Vec<(State, u8)>) {
        let first = self.present & 1 << self.longest.state as u8;
        for states in [first, self.present ^ first] {
            for state in bits(states) {
                let duration = self.durations[state];
                let rounded = (((u128::from(duration) * 510) >> level) as u16).div_ceil(2);
                out.push((
                    State::ALL[state],
                    (rounded as u8).max((duration > 0).into()),
                ));
            }
        }
    }
}

fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// The first and last times of some buckets, which must not be none.
pub fn times(buckets: &Range<u64>, level: u32) -> (i64, i64) {
    let (start, end) = (buckets.start << level, buckets.end << level);
    (start as i64, (end - 1) as i64)
}

/// The buckets that hold the times `first..=last`, which must not be negative.
pub fn covering(first: i64, last: i64, level: u32) -> Range<u64> {
    first as u64 >> level..(last as u64 >> level) + 1
}

/// Gives each of `buckets` to `emit`, in order, with how many times it repeats.
pub fn fold(
    reader: &mut TrackReader,
    level: u32,
    buckets: Range<u64>,
    emit: &mut dyn FnMut(&Bucket, u64),
) -> Result<(), Error> {
    let (first, last) = times(&buckets, level);
    let (step, limit) = (1 << level, buckets.end << level);
    let mut bucket = Bucket::EMPTY;
    // Where that bucket ends.
    let mut edge = first as u64 + step;
    reader.each(first, last, |state, value, times| {
        let interval = Longest {
            length: times.end - times.start,
            state,
            value,
        };
        let mut from = times.start.max(first) as u64;
        let to = (times.end as u64).clamp(from, limit);
        if to < edge {
            bucket.add(interval, to - from);
            return;
        }
        bucket.add(interval, edge.saturating_sub(from));
        emit(&bucket, 1);
        bucket.clear();
        let whole = (to - edge) >> level;
        if whole > 0 {
            bucket.add(interval, step);
            emit(&bucket, whole);
            bucket.clear();
        }
        from = edge + (whole << level);
        edge = from.saturating_add(step);
        if to > from {
            bucket.add(interval, to - from);
        }
    })?;
    if edge <= limit {
        emit(&bucket, 1);
    }
    Ok(())
}
