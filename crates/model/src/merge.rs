//! The merge of all streams by time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::mutex::lock;
use crate::{Batch, Chunk, NO_TIME, Segment, Source};

/// A batch ends at whichever of these it reaches first, so that it stays in a core's cache.
const BATCH_ROWS: usize = 2048;
const BATCH_BYTES: usize = 256 << 10;
const BATCH_GAPS: usize = 256;

/// Chunks that a stream may be scanned ahead of the merge.
const CHUNKS_AHEAD: usize = 2;

pub struct Merge {
    lanes: Vec<Lane>,
    /// A binary min-heap of the lanes that have something left, by time and then by index.
    heap: Vec<(i64, usize)>,
    feeds: Arc<[Mutex<Feed>]>,
    /// Lanes that have given rows to the batch being filled.
    touched: Vec<usize>,
    started: bool,
    last: i64,
}

/// A stream as the merge sees it: the chunk that it is taking rows from.
#[derive(Default)]
struct Lane {
    chunk: Chunk,
    next: usize,
    /// The batch's segment for this chunk, and the chunk's first row in it.
    segment: Option<(u16, usize)>,
}

/// A source, and the chunks that other threads have scanned from it.
struct Feed {
    source: Option<Box<dyn Source>>,
    ready: VecDeque<Chunk>,
    spare: Vec<Chunk>,
}

impl Feed {
    fn scan(&mut self, chunk: &mut Chunk) -> bool {
        chunk.clear();
        let filled = self
            .source
            .as_mut()
            .is_some_and(|source| source.fill(chunk));
        if !filled {
            self.source = None;
        }
        filled
    }
}

/// Lets a thread that would wait for the merge scan for it instead.
#[derive(Clone)]
pub struct ReadAhead {
    feeds: Arc<[Mutex<Feed>]>,
    next: usize,
}

impl ReadAhead {
    /// Scans one chunk. Returns false if no stream that it looked at needed one.
    pub fn scan_one(&mut self) -> bool {
        for _ in 0..self.feeds.len().min(64) {
            self.next = (self.next + 1) % self.feeds.len();
            let Ok(mut feed) = self.feeds[self.next].try_lock() else {
                continue;
            };
            if feed.source.is_some() && feed.ready.len() < CHUNKS_AHEAD {
                let mut chunk = feed.spare.pop().unwrap_or_default();
                if feed.scan(&mut chunk) {
                    feed.ready.push_back(chunk);
                }
                return true;
            }
        }
        false
    }
}

impl Merge {
    /// Each source is left at its first event at or after `end`.
    pub fn new(sources: Vec<Box<dyn Source>>, end: Option<i64>) -> Self {
        let feed = |source| Feed {
            source: Some(source),
            ready: VecDeque::new(),
            spare: Vec::new(),
        };
        Self {
            lanes: sources.iter().map(|_| Lane::default()).collect(),
            heap: Vec::new(),
            feeds: sources.into_iter().map(feed).map(Mutex::new).collect(),
            touched: Vec::new(),
            started: false,
            last: end.map_or(i64::MAX, |end| end.saturating_sub(1)),
        }
    }

    pub fn read_ahead(&self) -> ReadAhead {
        ReadAhead {
            feeds: Arc::clone(&self.feeds),
            next: 0,
        }
    }

    /// Replaces the content of `batch` with what comes next. Returns false if nothing does.
    pub fn fill(&mut self, batch: &mut Batch) -> bool {
        batch.clear();
        if !std::mem::replace(&mut self.started, true) {
            for lane in 0..self.lanes.len() {
                let head = self.next_chunk(lane, batch);
                self.heap.extend(head.map(|time| (time, lane)));
            }
            self.heap.sort_unstable();
        }
        while batch.rows.len() < BATCH_ROWS
            && batch.bytes.len() < BATCH_BYTES
            && batch.gaps.len() < BATCH_GAPS
            && let Some(&(time, lane)) = self.heap.first()
            && time <= self.last
        {
            let top = self
                .take_run(lane, batch)
                .map(|time| (time, lane))
                .or_else(|| self.heap.pop());
            if let Some(top) = top {
                self.replace_top(top);
            }
        }
        for lane in self.touched.drain(..) {
            self.lanes[lane].close_segment(batch);
        }
        batch.bytes.pad();
        !(batch.rows.is_empty() && batch.gaps.is_empty())
    }

    /// Takes from the winning lane for as long as it wins, and returns the time of what it has next.
    #[inline]
    fn take_run(&mut self, index: usize, batch: &mut Batch) -> Option<i64> {
        let last = match self.heap[1..].iter().take(2).min() {
            Some(&(time, rival)) if rival < index => time.saturating_sub(1).min(self.last),
            Some(&(time, _)) => time.min(self.last),
            None => self.last,
        };
        let lane = &mut self.lanes[index];
        if lane.chunk.rows.is_empty() {
            if let Some(mut gap) = lane.chunk.gap.take() {
                gap.stream = index;
                batch.gaps.push((batch.rows.len(), gap));
            }
            return self.next_chunk(index, batch);
        }
        let segment = match lane.segment {
            Some((segment, _)) => segment,
            None => {
                self.touched.push(index);
                lane.open_segment(index, batch)
            }
        };
        let rows = &lane.chunk.rows[lane.next..];
        let room = (BATCH_ROWS - batch.rows.len()).min(rows.len());
        let mut count = 0;
        for row in &rows[..room] {
            if row.time > last && count > 0 {
                break;
            }
            batch.rows.push(crate::Row { segment, ..*row });
            count += 1;
        }
        lane.next += count;
        match rows.get(count) {
            Some(row) => Some(row.time),
            None => {
                lane.close_segment(batch);
                self.next_chunk(index, batch)
            }
        }
    }

    fn next_chunk(&mut self, index: usize, batch: &mut Batch) -> Option<i64> {
        let (lane, mut feed) = (&mut self.lanes[index], lock(&self.feeds[index]));
        if let Some(ready) = feed.ready.pop_front() {
            feed.spare.push(std::mem::replace(&mut lane.chunk, ready));
        } else if !feed.scan(&mut lane.chunk) {
            (*lane, feed.spare) = (Lane::default(), Vec::new());
            return None;
        }
        lane.next = 0;
        batch.input_bytes += lane.chunk.input_bytes;
        let gap_time = || {
            lane.chunk
                .gap
                .as_ref()
                .and_then(|gap| gap.begin)
                .unwrap_or(NO_TIME)
        };
        let own = (lane.chunk.rows.first()).map_or_else(gap_time, |row| row.time);
        // A wait of under a microsecond only breaks a tie, and must not take an event past the end.
        let held = lane.chunk.held_until.map(|time| match time.abs_diff(own) {
            ..1000 => time.min(self.last),
            _ => time,
        });
        Some(own).max(held)
    }

    #[inline]
    fn replace_top(&mut self, entry: (i64, usize)) {
        // As one number, two entries compare without a branch.
        let rank = |(time, lane): (i64, usize)| i128::from(time) << 64 | lane as i128;
        let (heap, mut hole) = (&mut self.heap[..], 0);
        while let Some(&left) = heap.get(2 * hole + 1) {
            let right = heap.get(2 * hole + 2).copied().unwrap_or(left);
            let (child, least) = if rank(right) < rank(left) {
                (2 * hole + 2, right)
            } else {
                (2 * hole + 1, left)
            };
            if rank(entry) <= rank(least) {
                break;
            }
            (heap[hole], hole) = (least, child);
        }
        if let Some(place) = heap.get_mut(hole) {
            *place = entry;
        }
    }
}

impl Lane {
    fn open_segment(&mut self, stream: usize, batch: &mut Batch) -> u16 {
        let index = batch.segments.len() as u16;
        batch.segments.push(Segment {
            stream,
            cpu: self.chunk.packet.cpu,
            class: self.chunk.rows[self.next].class as usize,
            is_late: self.chunk.is_late,
            base: 0,
            context: batch.bytes.len(),
        });
        batch.bytes.put(&self.chunk.packet.context);
        self.segment = Some((index, self.next));
        index
    }

    /// Copies the bytes of all the rows taken since the segment was opened, in one piece.
    fn close_segment(&mut self, batch: &mut Batch) {
        let Some((segment, first)) = self.segment.take() else {
            return;
        };
        let Chunk { rows, bytes, .. } = &self.chunk;
        let start = rows[first].offset as usize;
        let end = rows
            .get(self.next)
            .map_or(bytes.len(), |row| row.offset as usize);
        batch.segments[segment as usize].base = batch.bytes.len().wrapping_sub(start);
        batch.bytes.put(&bytes.as_slice()[start..end]);
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Row, load_u64};

    /// Events whose one field is their time, in chunks of `chunk_rows`.
    struct Times(VecDeque<i64>, usize);

    impl Source for Times {
        fn fill(&mut self, chunk: &mut Chunk) -> bool {
            for time in self.0.drain(..self.1.min(self.0.len())) {
                chunk.rows.push(Row::new(time, 0, 0, chunk.bytes.len()));
                chunk.bytes.put(&time.to_le_bytes());
            }
            !chunk.rows.is_empty()
        }
    }

    pub(crate) fn merge_of(streams: &[Vec<i64>], chunk_rows: usize, end: Option<i64>) -> Merge {
        let source = |times: &Vec<i64>| Box::new(Times(times.clone().into(), chunk_rows)) as _;
        Merge::new(streams.iter().map(source).collect(), end)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn equals_a_stable_sort(
            mut streams in prop::collection::vec(prop::collection::vec(0..900i64, 0..1500), 0..7),
            chunk_rows in 1..700usize,
            end in prop::option::of(0..900i64),
        ) {
            streams.iter_mut().for_each(|times| times.sort());
            let tagged = streams.iter().enumerate();
            let mut expected: Vec<_> =
                tagged.flat_map(|(stream, times)| times.iter().map(move |&t| (t, stream))).collect();
            expected.sort();
            expected.retain(|&(time, _)| end.is_none_or(|end| time < end));

            let mut merge = merge_of(&streams, chunk_rows, end);
            let (mut batch, mut ahead, mut merged) = (Batch::default(), merge.read_ahead(), vec![]);
            while merge.fill(&mut batch) {
                ahead.scan_one();
                for row in &batch.rows {
                    prop_assert_eq!(load_u64(batch.bytes_of(row)) as i64, row.time);
                    merged.push((row.time, batch.segments[row.segment as usize].stream));
                }
            }
            prop_assert_eq!(merged, expected);
        }
    }
}
