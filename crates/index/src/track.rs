//! Reading one track's intervals from its blocks.

use std::ops::Range;

use sillage_timeline::{Change, State};

use crate::Error;
use crate::block::{self, NO_TOTALS, Totals, relative};
use crate::store::Store;
use crate::table::Table;

/// The time from one change of a track to its next. If that is none, it is a mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// Its number in the track, from 0.
    pub index: u64,
    pub state: State,
    pub began: Change,
    pub ended: Change,
}

impl Interval {
    pub fn is_mark(&self) -> bool {
        self.began.time == self.ended.time
    }
}

/// Keeps the last block that it decoded, as the next request often starts in it.
pub struct TrackReader<'a> {
    pub store: &'a Store,
    pub table: &'a Table,
    origin: i64,
    loaded: Option<usize>,
    bytes: Vec<u8>,
    changes: Vec<Change>,
    totals_before: Totals,
}

impl<'a> TrackReader<'a> {
    pub fn new(store: &'a Store, table: &'a Table, origin: i64) -> Self {
        Self {
            store,
            table,
            origin,
            loaded: None,
            bytes: Vec::new(),
            changes: Vec::new(),
            totals_before: NO_TOTALS,
        }
    }

    fn load(&mut self, block: usize) -> Result<(), Error> {
        if self.loaded.take() != Some(block) {
            let (entry, origin) = (self.table.blocks[block], self.origin);
            let changes = &mut self.changes;
            changes.clear();
            changes.reserve(usize::from(entry.intervals) + 1);
            self.totals_before = self.store.read(entry.extent, &mut self.bytes, |input| {
                let totals = block::decode(input, |change| {
                    let time = relative(change.time, origin);
                    changes.push(Change { time, ..change });
                });
                totals.filter(|_| changes.len() == usize::from(entry.intervals) + 1)
            })?;
        }
        self.loaded = Some(block);
        Ok(())
    }

    /// A block's intervals.
    fn intervals(
        &mut self,
        block: usize,
    ) -> Result<impl DoubleEndedIterator<Item = Interval>, Error> {
        self.load(block)?;
        let first = self.table.blocks[block].first;
        let pairs = self.changes.windows(2).enumerate();
        Ok(pairs.filter_map(move |(position, pair)| {
            Some(Interval {
                index: first + position as u64,
                state: pair[0].state?,
                began: pair[0],
                ended: pair[1],
            })
        }))
    }

    /// Tells the state, value and times of each interval and mark that touches `first..=last`.
    #[inline]
    pub fn each(
        &mut self,
        first: i64,
        last: i64,
        mut take: impl FnMut(State, u32, Range<i64>),
    ) -> Result<(), Error> {
        for block in self.table.touching(first, last) {
            self.load(block)?;
            let changes = &self.changes[..];
            let mut start = changes.partition_point(|change| change.time < first);
            if changes.get(start).is_some_and(|change| change.time > first) {
                start = start.saturating_sub(1);
            }
            for pair in changes[start..].windows(2) {
                if pair[0].time > last {
                    break;
                }
                if let Some(state) = pair[0].state {
                    take(state, pair[0].value, pair[0].time..pair[1].time);
                }
            }
        }
        Ok(())
    }

    pub fn numbered(&mut self, index: u64) -> Result<Option<Interval>, Error> {
        let blocks = &self.table.blocks;
        let after = blocks.partition_point(|block| block.first <= index);
        let Some(block) = after.checked_sub(1) else {
            return Ok(None);
        };
        Ok(self.intervals(block)?.find(|found| found.index == index))
    }

    pub fn holding(&mut self, time: i64) -> Result<Option<Interval>, Error> {
        let block = self.table.blocks.partition_point(|block| block.end <= time);
        if block == self.table.blocks.len() {
            return Ok(None);
        }
        let holds = |found: &Interval| (found.began.time..found.ended.time).contains(&time);
        Ok(self.intervals(block)?.find(holds))
    }

    /// Of two that are as near, the earlier.
    pub fn nearest_mark(&mut self, time: i64, slack: i64) -> Result<Option<Interval>, Error> {
        let table = self.table;
        let marked = |first, last| {
            let blocks = table.touching(first, last);
            blocks.filter(|&block| table.blocks[block].has_marks)
        };
        let (mut before, mut after) = (None, None);
        for block in marked(time.saturating_sub(slack), time).rev() {
            before = (self.intervals(block)?).rfind(|it| it.is_mark() && it.began.time <= time);
            if before.is_some() {
                break;
            }
        }
        for block in marked(time.saturating_add(1), time.saturating_add(slack)) {
            after = (self.intervals(block)?).find(|it| it.is_mark() && it.began.time > time);
            if after.is_some() {
                break;
            }
        }
        let distance = |mark: &Interval| mark.began.time.abs_diff(time);
        let nearest = before.into_iter().chain(after).min_by_key(distance);
        Ok(nearest.filter(|mark| distance(mark) <= slack.unsigned_abs()))
    }

    /// The time spent in each state before `time`.
    pub fn totals_until(&mut self, time: i64) -> Result<Totals, Error> {
        let after = self.table.blocks.partition_point(|it| it.begin < time);
        let Some(block) = after.checked_sub(1) else {
            return Ok(NO_TOTALS);
        };
        self.load(block)?;
        let mut totals = self.totals_before;
        for interval in self.intervals(block)? {
            if interval.began.time >= time {
                break;
            }
            let total = &mut totals[interval.state as usize];
            let length = interval.ended.time.min(time).abs_diff(interval.began.time);
            *total = total.saturating_add(length);
        }
        Ok(totals)
    }
}
