//! The latest events, on disk.
//!
//! They go into nameless temporary files, one *segment* after another, and the oldest segment is
//! dropped when there is too much. What is read from here is an ordinary [`Recording`].

mod block;
mod reader;

use std::borrow::Borrow;
use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use sillage_model::{Chunk, NO_TIME, Recording, lock};

use crate::schema::{Outline, Share};
use block::Block;
pub(crate) use reader::Blocks;
use reader::{Reader, Stored};

/// The spool is cut into about so many segments, so that little more than needed is dropped at a time.
const SEGMENTS: u32 = 16;
const BLOCK_BYTES: usize = 128 << 10;
/// What the blocks that are not yet written may take together.
const WAITING_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub bytes: u64,
    /// Of the trace's own time.
    pub time: Option<Duration>,
    /// So much of the trace is given again in each epoch, and is kept even if `time` is less.
    pub replayed: Option<Duration>,
}

#[derive(Clone)]
pub struct Spool(Arc<Mutex<Kept>>);

#[derive(Default)]
pub(crate) struct Kept {
    /// Without one, nothing is written.
    retention: Option<Retention>,
    pub outline: Arc<Outline>,
    segments: VecDeque<Segment>,
    /// By lane, for the last segment.
    waiting: BTreeMap<usize, Block>,
    waiting_bytes: u64,
    lanes: Vec<Lane>,
    /// By lane, how far it has been recorded, if it tells that itself.
    pub ends: Vec<Option<i64>>,
    /// The number of times that the source's clock has started anew, and its first time since.
    era: (usize, i64),
    pub now: i64,
    /// The beginning of what is kept, and the time of what it is kept for.
    fixed: Option<(i64, i64)>,
    was_full: bool,
}

#[derive(Clone, Copy)]
struct Lane {
    era: usize,
    latest: i64,
    /// Events before this may have been dropped.
    complete_since: i64,
}

struct Segment {
    era: usize,
    file: Option<Arc<File>>,
    written: u64,
    /// With what is waiting.
    bytes: u64,
    blocks: Vec<(usize, Stored)>,
    /// Of the latest event before it, and in it.
    times: (i64, i64),
}

fn nanoseconds(time: Duration) -> i64 {
    time.as_nanos().try_into().unwrap_or(i64::MAX)
}

impl Spool {
    pub(crate) fn new(retention: Option<Retention>) -> Self {
        let kept = Kept {
            retention,
            now: NO_TIME,
            era: (0, NO_TIME),
            ..Kept::default()
        };
        Self(Arc::new(Mutex::new(kept)))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Kept> {
        lock(&self.0)
    }

    /// All that it keeps, which stays on disk for as long as the recording is there.
    pub fn recording(&self) -> Recording {
        let kept = self.lock();
        let begin = kept
            .fixed
            .map_or(kept.begin_for(kept.now), |(begin, _)| begin);
        kept.recording(0, begin, |lane| kept.end_of(lane)).0
    }

    /// From now on the retention's time counts back from `end`, at least to `begin`, and all that follows is kept, whatever its size.
    pub fn fix_at(&self, begin: i64, end: i64) {
        let mut kept = self.lock();
        kept.fixed = Some((kept.begin_for(end).min(begin), begin));
    }

    /// Makes room. Returns false if there is too little left to halve.
    pub fn drop_older_half(&self) -> bool {
        let mut kept = self.lock();
        let count = kept.segments.len() / 2;
        (0..count).for_each(|_| kept.drop_oldest());
        count > 0
    }

    pub fn bytes(&self) -> u64 {
        self.lock().segments.iter().map(|it| it.bytes).sum()
    }

    /// Whether its size has made it drop events that it would have kept.
    pub fn was_full(&self) -> bool {
        self.lock().was_full
    }
}

impl Kept {
    pub fn is_on_disk(&self) -> bool {
        self.retention.is_some()
    }

    pub fn clear(&mut self) {
        (self.segments, self.waiting, self.waiting_bytes) = Default::default();
    }

    /// What comes from now on has times of its own.
    pub fn begin_era(&mut self) {
        (self.era, self.now) = ((self.era.0 + 1, NO_TIME), NO_TIME);
        self.fixed = self.fixed.map(|_| (NO_TIME, NO_TIME));
    }

    /// Keeps the chunks, each in its lane, even if it fails.
    pub fn add(
        &mut self,
        chunks: impl Iterator<Item = (usize, impl Borrow<Chunk>)>,
    ) -> io::Result<()> {
        let mut outcome = self.begin_segment();
        let new = Lane {
            era: self.era.0,
            latest: NO_TIME,
            complete_since: NO_TIME,
        };
        self.lanes.resize(self.outline.ranks.len(), new);
        for (lane, chunk) in chunks {
            let (chunk, own) = (chunk.borrow(), &mut self.lanes[lane]);
            if own.latest == NO_TIME {
                own.era = self.era.0;
            }
            own.latest = own
                .latest
                .max(chunk.rows.last().map_or(NO_TIME, |row| row.time));
            self.now = self.now.max(own.latest);
            if self.era.1 == NO_TIME {
                self.era.1 = self.now;
            }
            let block = self.waiting.entry(lane).or_default();
            let (bytes, is_full) = (block.push(chunk), block.bytes.len() >= BLOCK_BYTES);
            self.waiting_bytes += bytes;
            if let Some(last) = self.segments.back_mut() {
                (last.bytes, last.times.1) = (last.bytes + bytes, self.now);
            }
            if is_full && outcome.is_ok() {
                outcome = self.write(lane);
            }
        }
        if self.waiting_bytes > WAITING_BYTES {
            outcome = outcome.and_then(|()| self.write_all());
        }
        self.trim();
        outcome
    }

    fn begin_segment(&mut self) -> io::Result<()> {
        let is_complete = |last: &Segment| {
            let lasts = last.times.1.saturating_sub(last.times.0);
            last.era != self.era.0
                || self
                    .retention
                    .is_some_and(|it| last.bytes > it.bytes / u64::from(SEGMENTS))
                || self.fixed.is_none()
                    && self
                        .kept_time()
                        .is_some_and(|time| lasts > time / i64::from(SEGMENTS))
        };
        if self.segments.back().is_none_or(is_complete) {
            self.write_all()?;
            let (era, times) = (self.era.0, (self.now, self.now));
            self.segments.push_back(Segment {
                era,
                file: None,
                written: 0,
                bytes: 0,
                blocks: Vec::new(),
                times,
            });
        }
        Ok(())
    }

    fn kept_time(&self) -> Option<i64> {
        let Retention { time, replayed, .. } = self.retention?;
        Some(nanoseconds(time?.max(replayed.unwrap_or_default())))
    }

    fn write_all(&mut self) -> io::Result<()> {
        self.waiting_bytes = 0;
        Vec::from_iter(self.waiting.keys().copied())
            .into_iter()
            .try_for_each(|lane| self.write(lane))
    }

    /// Without a retention, the block stays in memory.
    fn write(&mut self, lane: usize) -> io::Result<()> {
        let (Some(segment), Some(block)) = (self.segments.back_mut(), self.waiting.get_mut(&lane))
        else {
            return Ok(());
        };
        let (size, mut place) = (block.bytes.len() as u64, None);
        if self.retention.is_some() {
            let file = segment
                .file
                .take()
                .map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
            let file = segment.file.insert(file);
            // A read at an offset moves the cursor on some systems.
            io::Seek::seek(file, io::SeekFrom::Start(segment.written))?;
            file.write_all(&block.bytes)?;
            place = Some((Arc::clone(file), segment.written..segment.written + size));
            segment.written += size;
            block.bytes.clear();
        }
        block.bytes.shrink_to_fit();
        self.waiting_bytes = self.waiting_bytes.saturating_sub(size);
        let stored = Stored {
            place,
            block: Arc::new(std::mem::take(block)),
            latest: self.lanes[lane].latest,
        };
        segment.blocks.push((lane, stored));
        self.waiting.remove(&lane);
        Ok(())
    }

    fn trim(&mut self) {
        let Some(Retention { bytes, .. }) = self.retention else {
            return;
        };
        while self.segments.len() > 1 {
            let Segment {
                era,
                times: (_, end),
                ..
            } = self.segments[0];
            // An event that ends a capture may be anywhere in the last segment.
            let earliest = self.segments[self.segments.len() - 1].times.0;
            // An earlier era counts as ending where this one began.
            let place = if era == self.era.0 { end } else { self.era.1 };
            let begin = self
                .fixed
                .map(|it| it.0)
                .or(self.kept_time().map(|time| earliest.saturating_sub(time)));
            let is_old = place != NO_TIME && Some(place) < begin;
            let is_full = self.segments.iter().map(|it| it.bytes).sum::<u64>() > bytes;
            if !(is_old || is_full && self.fixed.is_none_or(|(_, cause)| place < cause)) {
                break;
            }
            self.drop_oldest();
            self.was_full |= !is_old;
        }
    }

    fn drop_oldest(&mut self) {
        if let Some(Segment {
            era,
            times: (_, end),
            ..
        }) = self.segments.pop_front()
        {
            (self.lanes.iter_mut().filter(|it| it.era == era))
                .for_each(|it| it.complete_since = end);
        }
    }

    fn begin_for(&self, end: i64) -> i64 {
        let time = self.retention.and_then(|it| it.time);
        time.map_or(NO_TIME, |time| end.saturating_sub(nanoseconds(time)))
    }

    fn end_of(&self, lane: usize) -> i64 {
        let Lane { era, latest, .. } = self.lanes[lane];
        let own = self.ends.get(lane).copied().flatten().unwrap_or(self.now);
        if era == self.era.0 {
            own.min(self.now).max(latest)
        } else {
            latest
        }
    }

    /// A recording of about its last `bytes`, whose streams have not ended. Events up to `given` have been seen.
    pub fn sequel(&self, bytes: u64, given: i64) -> (Recording, Vec<Blocks>) {
        let mut sum = 0;
        let fits = |segment: &&Segment| {
            sum += segment.bytes;
            segment.era == self.era.0 && sum <= bytes
        };
        let kept = self.segments.iter().rev().take_while(fits).count().max(1);
        let replayed = self.retention.and_then(|it| it.replayed);
        let begin = replayed.map_or(NO_TIME, |time| given.saturating_sub(nanoseconds(time)));
        self.recording(self.segments.len().saturating_sub(kept), begin, |_| {
            i64::MAX - 1
        })
    }

    /// From the segment `first` on. `begin` is for the lanes of this era.
    fn recording(
        &self,
        first: usize,
        begin: i64,
        end_of: impl Fn(usize) -> i64,
    ) -> (Recording, Vec<Blocks>) {
        let mut lanes = vec![(Vec::new(), 0); self.outline.ranks.len()];
        for (lane, stored) in self.segments.range(first..).flat_map(|it| &it.blocks) {
            lanes[*lane].0.push(stored.clone());
            lanes[*lane].1 += stored
                .place
                .as_ref()
                .map_or(stored.block.bytes.len() as u64, |(_, range)| {
                    range.end - range.start
                });
        }
        for (&lane, block) in &self.waiting {
            lanes[lane].0.push(Stored {
                place: None,
                block: Arc::new(block.clone()),
                latest: self.lanes[lane].latest,
            });
            lanes[lane].1 += block.bytes.len() as u64;
        }
        let passed = first
            .checked_sub(1)
            .map(|last| &self.segments[last])
            .filter(|it| it.era == self.era.0);
        let passed = passed.map_or(NO_TIME, |it| it.times.1);
        let mut all = Vec::new();
        let recording = self.outline.recording(|lane| {
            let (blocks, bytes) = std::mem::take(&mut lanes[lane]);
            let Lane {
                era,
                complete_since,
                ..
            } = self.lanes[lane];
            // An earlier era is there whole, for as long as the window reaches back to it.
            let begin = match era == self.era.0 {
                true => begin,
                false if begin > self.era.1 => i64::MAX,
                false => NO_TIME,
            };
            let blocks: Blocks = Arc::new(Mutex::new(blocks.into()));
            all.push(Arc::clone(&blocks));
            let reader = Box::new(Reader {
                blocks,
                places: Arc::clone(&self.outline.places),
                begin,
            });
            Share {
                reader,
                bytes,
                bounds: (
                    begin.max(passed).max(complete_since).min(i64::MAX - 1),
                    end_of(lane),
                ),
            }
        });
        (recording, all)
    }
}

/// Lets go of the files that a recording was reading, which then has no events.
pub(crate) fn let_go(all: Vec<Blocks>) {
    all.iter().for_each(|blocks| *lock(blocks) = Arc::new([]));
}
