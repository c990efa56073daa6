//! Samples in the order in which `perf script` prints them, each with its thread's name.
//!
//! perf holds records until the second end of a round after them, and sorts what it holds. One
//! that comes later than that is printed late, so its times may go backwards.

mod output;
mod queue;
#[cfg(test)]
mod tests;

use std::ops::{ControlFlow, Range};

use sillage_model::pipeline::Batches;
use sillage_model::{Batch, Merge, ReadAhead, ThreadName};

use crate::file::PerfFile;
use crate::part::Damage;
use crate::record::{Record, kind};
use crate::walk::{Visitor, Walker};
use output::{Digest, Output};
pub use output::{Entry, entry};
pub use queue::MOST_RUNS;
use queue::Queue;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Times {
    #[default]
    Recorded,
    SinceFirst,
    SinceLast,
}

/// What the printed times are counted from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    times: Times,
    time: Option<u64>,
}

impl Origin {
    pub fn new(times: Times) -> Self {
        Self { times, time: None }
    }

    /// Whether it stays where it is once a time has been shown.
    pub fn is_fixed(&self) -> bool {
        self.times != Times::SinceLast
    }

    /// For each printed time in turn.
    #[inline(always)]
    pub fn shown(&mut self, time: u64) -> u64 {
        time.wrapping_sub(match self.times {
            Times::Recorded => 0,
            Times::SinceFirst => *self.time.get_or_insert(time),
            Times::SinceLast => self.time.replace(time).unwrap_or(time),
        })
    }
}

/// Each test is passed if its list is empty.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub cpus: Vec<std::ops::RangeInclusive<u32>>,
    pub pids: Vec<i32>,
    pub tids: Vec<i32>,
    pub names: Vec<String>,
    pub times: Vec<std::ops::RangeInclusive<u64>>,
    pub shown_times: Times,
}

fn passes<T>(list: &[T], test: impl Fn(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(test)
}

impl Wanted {
    #[inline(always)]
    pub fn is_all(&self) -> bool {
        self.cpus.is_empty()
            && self.pids.is_empty()
            && self.tids.is_empty()
            && self.names.is_empty()
            && self.times.is_empty()
    }

    pub fn takes_cpu(&self, cpu: Option<u32>) -> bool {
        passes(&self.cpus, |cpus| cpu.is_none_or(|cpu| cpus.contains(&cpu)))
    }

    pub fn takes(
        &self,
        cpu: Option<u32>,
        time: Option<u64>,
        (pid, tid): (i32, i32),
        name: &ThreadName,
    ) -> bool {
        self.takes_cpu(cpu)
            && passes(&self.times, |times| {
                time.is_none_or(|time| time == 0 || times.contains(&time))
            })
            && passes(&self.pids, |&wanted| wanted == pid)
            && passes(&self.tids, |&wanted| wanted == tid)
            && passes(&self.names, |wanted| wanted.as_bytes() == name.as_bytes())
    }
}

/// Gives batches in which a row's `time` is the one to print and its `cycles` is its
/// [stamp](PerfFile::stamp). [`entry`] reads the rest.
pub struct PerfOrder<'a> {
    part: usize,
    walker: Walker<'a>,
    state: State<'a>,
}

struct State<'a> {
    file: &'a PerfFile,
    part: usize,
    queue: Queue<'a>,
    out: Output<'a>,
    /// The latest time that was held at the end of the round before.
    next_limit: u64,
    /// What the queue is being emptied up to.
    limit: Option<u64>,
}

impl<'a> PerfOrder<'a> {
    pub fn new(file: &'a PerfFile, wanted: &'a Wanted) -> Self {
        let out = Output::new(file, wanted);
        Self {
            part: 0,
            walker: Walker::new(&file.parts[0], file.order),
            state: State {
                file,
                part: 0,
                queue: Queue::new(file),
                out,
                next_limit: 0,
                limit: None,
            },
        }
    }

    /// How often the time has gone backwards so far.
    pub fn late(&self) -> u64 {
        self.state.out.late
    }

    /// Whether [`MOST_RUNS`] made a record come before an earlier one. If that one only names a
    /// thread, no sample is [late](Self::late).
    pub fn is_disordered(&self) -> bool {
        self.state.queue.is_disordered
    }

    /// Returns false at the end.
    fn advance(&mut self) -> bool {
        let (file, state) = (self.state.file, &mut self.state);
        if state.flush().is_break() {
            return true;
        }
        while self.part < file.parts.len() {
            if self.walker.walk(u64::MAX, state).is_break() {
                return true;
            }
            self.part += 1;
            state.part = self.part;
            if let Some(part) = file.parts.get(self.part) {
                self.walker = Walker::new(part, file.order);
            }
        }
        state.limit = Some(u64::MAX);
        state.flush().is_break()
    }
}

impl Batches for PerfOrder<'_> {
    fn fill(&mut self, batch: &mut Batch) -> bool {
        let has_more = self.advance();
        self.state.out.hand_over(batch);
        has_more || !batch.rows.is_empty() || !batch.gaps.is_empty()
    }

    fn read_ahead(&self) -> ReadAhead {
        Merge::new(Vec::new(), None).read_ahead()
    }
}

impl State<'_> {
    /// Breaks when the batch is full.
    #[inline]
    fn flush(&mut self) -> ControlFlow<()> {
        if let Some(limit) = self.limit {
            self.queue.take(limit, &mut self.out)?;
            self.limit = None;
        }
        ControlFlow::Continue(())
    }
}

impl Visitor for State<'_> {
    /// A break leaves the record for the next batch.
    #[inline(always)]
    fn record(&mut self, offset: u64, record: Record<'_>, _: Range<u64>) -> ControlFlow<()> {
        self.flush()?;
        match record.kind {
            kind::MMAP..=kind::LAST_OF_KERNEL => match Digest::of(self.file, &record) {
                Some(digest) if digest.is_timed() => {
                    self.queue.add(self.part, offset, &record, digest);
                    self.limit = self.queue.is_crowded().then_some(u64::MAX);
                }
                Some(_) if self.out.is_full() => return ControlFlow::Break(()),
                Some(digest) => self.out.deliver(self.part, offset, record.window, digest),
                None => {
                    let cause =
                        "a record is too short, or of no event that the header describes".into();
                    self.damage(Damage {
                        offset,
                        cause,
                        bytes: record.size() as u64,
                    });
                }
            },
            // Each of several files has rounds of its own, if any.
            kind::FINISHED_ROUND if self.file.parts.len() == 1 && !self.queue.is_empty() => {
                self.limit = Some(std::mem::replace(&mut self.next_limit, self.queue.latest));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn damage(&mut self, damage: Damage) {
        self.out.damage(self.part, damage);
    }
}
