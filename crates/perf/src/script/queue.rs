//! The records that wait for their turn, as runs that are each in time order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::{ControlFlow, Range};

use super::output::{Digest, Output};
use crate::file::PerfFile;
use crate::part::Damage;
use crate::record::Record;

const RUN_BYTES: usize = 64 << 10;

/// Past this many bytes, a run is dropped and read again in its turn.
const HELD_BYTES: usize = 16 << 20;

/// With so many runs waiting, all are let out. This crate's tests reach it with a small file.
pub const MOST_RUNS: usize = if cfg!(test) { 1 << 12 } else { 1 << 18 };

/// Spent runs that keep their buffers.
const SPARE_RUNS: usize = 64;

/// Records that are next to each other in the file.
#[derive(Default)]
struct Run {
    part: usize,
    /// Of those that are left.
    offsets: Range<u64>,
    /// Ends with them, unless it is empty.
    bytes: Vec<u8>,
    digests: Vec<Digest>,
    next: usize,
}

pub struct Queue<'a> {
    file: &'a PerfFile,
    runs: Vec<Run>,
    free: Vec<usize>,
    /// The time of each run's next record, its number in the file's order, and its place in `runs`.
    heads: BinaryHeap<Reverse<(u64, u64, usize)>>,
    added: u64,
    /// The run that may still grow.
    open: Option<usize>,
    held: usize,
    /// The latest time among the records that have waited together.
    pub latest: u64,
    /// The latest time that was let out for want of room.
    let_out: u64,
    /// Whether a record has come since that belongs before it.
    pub is_disordered: bool,
}

impl<'a> Queue<'a> {
    pub fn new(file: &'a PerfFile) -> Self {
        Self {
            file,
            runs: Vec::new(),
            free: Vec::new(),
            heads: BinaryHeap::new(),
            added: 0,
            open: None,
            held: 0,
            latest: 0,
            let_out: 0,
            is_disordered: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    pub fn is_crowded(&self) -> bool {
        self.heads.len() >= MOST_RUNS
    }

    #[inline(always)]
    pub fn add(&mut self, part: usize, offset: u64, record: &Record<'_>, digest: Digest) {
        let goes_on = |&place: &usize| {
            let run = &self.runs[place];
            run.digests
                .last()
                .is_some_and(|last| last.time <= digest.time)
                && (run.part, run.offsets.end) == (part, offset)
                && run.bytes.len() < RUN_BYTES
        };
        let place = match self.open.filter(goes_on) {
            Some(place) => place,
            None => self.begin(part, offset, digest.time),
        };
        let run = &mut self.runs[place];
        run.bytes.extend_from_slice(&record.window[..record.size()]);
        run.digests.push(digest);
        run.offsets.end += record.size() as u64;
        self.held += record.size();
        self.latest = self.latest.max(digest.time);
    }

    fn begin(&mut self, part: usize, offset: u64, time: u64) -> usize {
        if let Some(place) = self.open.filter(|_| self.held > HELD_BYTES) {
            self.held -= std::mem::take(&mut self.runs[place].bytes).len();
            self.runs[place].digests = Vec::new();
        }
        if self.is_empty() {
            self.latest = 0;
        }
        let place = self.free.pop().unwrap_or_else(|| {
            self.runs.push(Run::default());
            self.runs.len() - 1
        });
        (self.runs[place].part, self.runs[place].offsets) = (part, offset..offset);
        self.added += 1;
        self.heads.push(Reverse((time, self.added, place)));
        // A run's first record is its earliest, so the others need no test.
        self.is_disordered |= time < self.let_out;
        if self.is_crowded() {
            self.let_out = self.let_out.max(self.latest).max(time);
        }
        *self.open.insert(place)
    }

    /// Delivers the records up to the time `limit`. Breaks when the batch is full.
    pub fn take(&mut self, limit: u64, out: &mut Output<'_>) -> ControlFlow<()> {
        self.open = None;
        while let Some(&Reverse((time, number, place))) = self.heads.peek()
            && time <= limit
        {
            if out.is_full() {
                return ControlFlow::Break(());
            }
            let rival = self.heads.as_slice()[1..].iter().take(2).max();
            let last = rival.map_or(limit, |&Reverse((time, other, _))| {
                limit.min(time - u64::from(other < number))
            });
            let run = &mut self.runs[place];
            if run.bytes.is_empty() {
                run.read_again(self.file, out);
                self.held += run.bytes.len();
            }
            let is_crowded = self.free.len().max(self.heads.len()) >= SPARE_RUNS;
            match (run.take(last, out), self.heads.peek_mut()) {
                (Some(next), Some(mut head)) => head.0.0 = next,
                (_, head) => {
                    head.map(PeekMut::pop);
                    self.held -= run.bytes.len();
                    run.clear();
                    if is_crowded {
                        *run = Run::default();
                    }
                    self.free.push(place);
                }
            }
        }
        ControlFlow::Continue(())
    }
}

impl Run {
    fn clear(&mut self) {
        self.bytes.clear();
        self.digests.clear();
        self.next = 0;
    }

    #[cold]
    fn read_again(&mut self, file: &PerfFile, out: &mut Output<'_>) {
        self.bytes
            .resize((self.offsets.end - self.offsets.start) as usize, 0);
        let read = file.parts[self.part].read(self.offsets.start, &mut self.bytes);
        let (whole, mut at) = (read.unwrap_or(0), 0);
        while let Some(record) = Record::first(&self.bytes[at..whole], file.order)
            && let Some(digest) = Digest::of(file, &record).filter(Digest::is_timed)
            && usize::from(digest.size) == record.size()
        {
            self.digests.push(digest);
            at += record.size();
        }
        if at < self.bytes.len() {
            let (offset, bytes) = (
                self.offsets.start + at as u64,
                (self.bytes.len() - at) as u64,
            );
            let cause = "the file changed while it was being read".into();
            out.damage(
                self.part,
                Damage {
                    offset,
                    cause,
                    bytes,
                },
            );
        }
    }

    /// Delivers the records up to the time `last`, and returns the time of the next.
    #[inline(always)]
    fn take(&mut self, last: u64, out: &mut Output<'_>) -> Option<u64> {
        let mut rest =
            &self.bytes[self.bytes.len() - (self.offsets.end - self.offsets.start) as usize..];
        for &digest in &self.digests[self.next..] {
            if digest.time > last {
                return Some(digest.time);
            }
            out.deliver(self.part, self.offsets.start, rest, digest);
            rest = &rest[digest.size.into()..];
            self.offsets.start += u64::from(digest.size);
            self.next += 1;
        }
        None
    }
}
