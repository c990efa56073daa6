//! The latest events, on disk.
//!
//! They go into nameless temporary files, one *segment* after another, and the oldest segment is
//! dropped when there is too much. What is read from here is an ordinary [`Recording`].

mod block;
mod reader;

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sillage_model::{Chunk, NO_TIME, Recording};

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
    /// By lane: its latest event, and how far it has been recorded if it tells that itself.
    latest: Vec<i64>,
    pub ends: Vec<Option<i64>>,
    now: i64,
    /// Events before this may have been dropped.
    complete_since: i64,
    fixed_begin: Option<i64>,
    was_full: bool,
}

struct Segment {
    file: Option<Arc<File>>,
    written: u64,
    /// With what is waiting.
    bytes: u64,
    blocks: Vec<(usize, Stored)>,
    /// Of the latest event before it, and in it.
    times: (i64, i64),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn nanoseconds(time: Duration) -> i64 {
    time.as_nanos().try_into().unwrap_or(i64::MAX)
}

impl Spool {
    pub(crate) fn new(retention: Option<Retention>) -> Self {
        let kept = Kept {
            retention,
            now: NO_TIME,
            complete_since: NO_TIME,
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
        let begin = kept.fixed_begin.unwrap_or(kept.begin_for(kept.now));
        kept.recording(0, begin, |lane| kept.end_of(lane)).0
    }

    /// From now on the retention's time counts back from this one, and all that follows it is kept too.
    pub fn fix_at(&self, time: i64) {
        let mut kept = self.lock();
        kept.fixed_begin = Some(kept.begin_for(time));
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

    /// Keeps `round` even if it fails.
    pub fn add(&mut self, round: &[(usize, Vec<Chunk>)]) -> io::Result<()> {
        let mut outcome = self.begin_segment();
        for (lane, chunk) in round
            .iter()
            .flat_map(|(lane, chunks)| chunks.iter().map(|it| (*lane, it)))
        {
            self.latest.resize(self.latest.len().max(lane + 1), NO_TIME);
            self.latest[lane] =
                self.latest[lane].max(chunk.rows.last().map_or(NO_TIME, |row| row.time));
            self.now = self.now.max(self.latest[lane]);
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
            self.retention.is_some_and(|Retention { bytes, time }| {
                let lasts = last.times.1.saturating_sub(last.times.0);
                last.bytes > bytes / u64::from(SEGMENTS)
                    || time.is_some_and(|time| lasts > nanoseconds(time / SEGMENTS))
            })
        };
        if self.segments.back().is_none_or(is_complete) {
            self.write_all()?;
            let times = (self.now, self.now);
            self.segments.push_back(Segment {
                file: None,
                written: 0,
                bytes: 0,
                blocks: Vec::new(),
                times,
            });
        }
        Ok(())
    }

    fn write_all(&mut self) -> io::Result<()> {
        self.waiting_bytes = 0;
        Vec::from_iter(self.waiting.keys().copied())
            .into_iter()
            .try_for_each(|lane| self.write(lane))
    }

    fn write(&mut self, lane: usize) -> io::Result<()> {
        let (Some(segment), Some(block), Some(_)) = (
            self.segments.back_mut(),
            self.waiting.get_mut(&lane),
            self.retention,
        ) else {
            return Ok(());
        };
        let file = segment
            .file
            .take()
            .map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
        let file = segment.file.insert(file);
        // A read at an offset moves the cursor on some systems.
        io::Seek::seek(file, io::SeekFrom::Start(segment.written))?;
        file.write_all(&block.bytes)?;
        let range = segment.written..segment.written + block.bytes.len() as u64;
        self.waiting_bytes = self.waiting_bytes.saturating_sub(block.bytes.len() as u64);
        segment.written = range.end;
        let block = Arc::new(Block {
            bytes: Vec::new(),
            gaps: std::mem::take(&mut block.gaps),
        });
        segment.blocks.push((
            lane,
            Stored {
                place: Some((Arc::clone(file), range)),
                block,
                latest: self.latest[lane],
            },
        ));
        self.waiting.remove(&lane);
        Ok(())
    }

    fn trim(&mut self) {
        let Some(Retention { bytes, .. }) = self.retention else {
            return;
        };
        while self.segments.len() > 1 {
            let end = self.segments[0].times.1;
            // An event that ends a capture may be anywhere in the last segment.
            let earliest = self.segments[self.segments.len() - 1].times.0;
            let is_old =
                end != NO_TIME && end < self.fixed_begin.unwrap_or(self.begin_for(earliest));
            let is_full = self.segments.iter().map(|it| it.bytes).sum::<u64>() > bytes;
            if !is_old && !is_full {
                break;
            }
            self.segments.pop_front();
            (self.complete_since, self.was_full) = (end, self.was_full || !is_old);
        }
    }

    fn begin_for(&self, end: i64) -> i64 {
        let time = self.retention.and_then(|it| it.time);
        time.map_or(NO_TIME, |time| end.saturating_sub(nanoseconds(time)))
    }

    fn end_of(&self, lane: usize) -> i64 {
        let own = self.ends.get(lane).copied().flatten().unwrap_or(self.now);
        own.min(self.now)
            .max(self.latest.get(lane).copied().unwrap_or(NO_TIME))
    }

    /// A recording of about its last `bytes`, whose streams have not ended.
    pub fn sequel(&self, bytes: u64) -> (Recording, Vec<Blocks>) {
        let mut sum = 0;
        let fits = |segment: &&Segment| {
            sum += segment.bytes;
            sum <= bytes
        };
        let kept = self.segments.iter().rev().take_while(fits).count().max(1);
        self.recording(self.segments.len().saturating_sub(kept), NO_TIME, |_| {
            i64::MAX - 1
        })
    }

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
                .map_or(0, |(_, range)| range.end - range.start);
        }
        for (&lane, block) in &self.waiting {
            lanes[lane].0.push(Stored {
                place: None,
                block: Arc::new(block.clone()),
                latest: self.latest[lane],
            });
            lanes[lane].1 += block.bytes.len() as u64;
        }
        let passed = first
            .checked_sub(1)
            .map_or(self.complete_since, |last| self.segments[last].times.1);
        let mut all = Vec::new();
        let recording = self.outline.recording(|lane| {
            let (blocks, bytes) = std::mem::take(&mut lanes[lane]);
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
                bounds: (begin.max(passed), end_of(lane)),
            }
        });
        (recording, all)
    }
}

/// Lets go of the files that a recording was reading, which then has no events.
pub(crate) fn let_go(all: Vec<Blocks>) {
    all.iter().for_each(|blocks| *lock(blocks) = Arc::new([]));
}
