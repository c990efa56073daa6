//! Stretches of one kind: their total, their number, and the longest.

use std::ops::Range;

#[derive(Clone, Default)]
pub struct Sum<S = ()> {
    pub total: u64,
    pub count: u64,
    /// How many of them overlap lost events, and so may be several that look like one.
    pub doubtful: u64,
    /// A doubtful one only if all are.
    pub longest: Range<i64>,
    /// Of the longest.
    pub sample: S,
    /// Whether the longest is sure, and its length.
    rank: (bool, u64),
    latest: Range<i64>,
    instance: i64,
    is_latest_doubtful: bool,
}

pub fn length(times: &Range<i64>) -> u64 {
    times.end.abs_diff(times.start)
}

impl<S> Sum<S> {
    /// What follows on from the last with the same `instance` is one with it.
    pub fn add(&mut self, times: Range<i64>, instance: i64, is_doubtful: bool, sample: S) {
        self.total += length(&times);
        if self.count > 0 && self.latest.end == times.start && self.instance == instance {
            self.latest.end = times.end;
        } else {
            (self.count, self.latest, self.instance) = (self.count + 1, times, instance);
            self.is_latest_doubtful = false;
        }
        self.doubtful += u64::from(is_doubtful && !self.is_latest_doubtful);
        self.is_latest_doubtful |= is_doubtful;
        let rank = (!self.is_latest_doubtful, length(&self.latest));
        if rank > self.rank || self.count == 1 {
            (self.longest, self.sample, self.rank) = (self.latest.clone(), sample, rank);
        }
    }
}
