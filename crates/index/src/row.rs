//! What a track looks like in a range: its intervals if they are few, else buckets.

use std::ops::Range;

use sillage_model::varint::put;
use sillage_timeline::State;

use crate::Error;
use crate::block::MAX_INTERVALS;
use crate::bucket::{Bucket, TOP_LEVEL};
use crate::coding::Input;
use crate::track::TrackReader;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Row {
    Exact(Exact),
    Bucketed(Buckets),
}

/// Interval `i` is `times[i]..times[i + 1]`. With no interval there are no times either.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exact {
    pub times: Vec<i64>,
    pub states: Vec<State>,
    pub values: Vec<u32>,
}

impl Exact {
    /// The intervals that touch `first..=last`, unless they are more than `limit`.
    pub(crate) fn read(
        reader: &mut TrackReader,
        first: i64,
        last: i64,
        limit: u64,
    ) -> Result<Option<Self>, Error> {
        // Only the first and the last block can hold intervals that are outside.
        let blocks = reader.table.touching(first, last);
        if reader.table.intervals_in(blocks) > limit + 2 * u64::from(MAX_INTERVALS) {
            return Ok(None);
        }
        let mut row = Self::default();
        reader.each(first, last, |state, value, times| {
            if row.times.is_empty() {
                row.times.push(times.start);
            }
            row.times.push(times.end);
            row.states.push(state);
            row.values.push(value);
        })?;
        Ok((row.states.len() as u64 <= limit).then_some(row))
    }
}

/// Buckets of `step` nanoseconds from `start`, over the part of a range in which a track lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buckets {
    /// A multiple of `step`.
    pub start: i64,
    /// A power of two.
    pub step: u64,
    runs: Vec<StoredRun>,
    shares: Vec<(State, u8)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct StoredRun {
    repeat: u32,
    value: u32,
    shares: Range<usize>,
}

/// Consecutive buckets that look the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run<'a> {
    pub repeat: u32,
    /// That of the longest interval that touches the bucket.
    pub value: u32,
    /// Every state that occurs, the longest interval's first, with its share of 255: at least 1 if
    /// it has any duration, and 0 if it is only a mark.
    pub shares: &'a [(State, u8)],
}

/// The lowest level at which `width` buckets are as long as `span`.
pub fn level_for(span: u64, width: u32) -> u32 {
    let step = span.div_ceil(width.into()).checked_next_power_of_two();
    step.map_or(TOP_LEVEL, u64::ilog2)
}

impl Buckets {
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.runs.iter().map(|run| Run {
            repeat: run.repeat,
            value: run.value,
            shares: &self.shares[run.shares.clone()],
        })
    }

    pub(crate) fn new(first: u64, level: u32) -> Self {
        Self {
            start: (first << level) as i64,
            step: 1 << level,
            runs: Vec::new(),
            shares: Vec::new(),
        }
    }

    pub(crate) fn push(&mut self, bucket: &Bucket, repeat: u64) {
        let start = self.shares.len();
        bucket.shares(self.step.ilog2(), &mut self.shares);
        self.end_run(start, bucket.value(), repeat as u32);
    }

    /// Makes a run of the shares from `start` on, or lengthens the last run if it is the same.
    fn end_run(&mut self, start: usize, value: u32, repeat: u32) {
        if let Some(last) = self.runs.last_mut()
            && last.value == value
            && self.shares[last.shares.clone()] == self.shares[start..]
        {
            last.repeat += repeat;
            self.shares.truncate(start);
        } else {
            self.runs.push(StoredRun {
                repeat,
                value,
                shares: start..self.shares.len(),
            });
        }
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        for run in self.runs() {
            put(out, run.repeat.into());
            put(out, run.value.wrapping_add(1).into());
            out.push(run.shares.len() as u8);
            for &(state, share) in run.shares {
                out.extend_from_slice(&[state as u8, share]);
            }
        }
    }

    /// Appends those of some encoded buckets whose positions are `wanted`.
    pub(crate) fn push_encoded(&mut self, mut input: Input, wanted: Range<u64>) -> Option<()> {
        let mut position = 0;
        while position < wanted.end {
            let end = position.checked_add(input.number()?)?;
            let value = input.small::<u32>()?.wrapping_sub(1);
            let start = self.shares.len();
            for _ in 0..input.byte()? {
                self.shares.push((input.state()?, input.byte()?));
            }
            match (end.min(wanted.end)).saturating_sub(position.max(wanted.start)) {
                0 => self.shares.truncate(start),
                repeat => self.end_run(start, value, repeat as u32),
            }
            position = end;
        }
        Some(())
    }
}
