//! A recording of instructions, and what a decoder must offer.

use std::collections::BTreeSet;
use std::io;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sillage_model::{ThreadName, pipeline};

use crate::code::Code;
use crate::context::{Schedule, Task};
use crate::graph::Graph;
use crate::mark::{Fault, What};
use crate::piece::Moment;
use crate::stream::Stream;
use crate::summary::Tally;
use crate::time::Timebase;
use crate::writer::Writer;

pub struct Flow {
    /// As it is shown to the user.
    pub path: PathBuf,
    /// Such as `Intel PT`.
    pub format: &'static str,
    pub code: Arc<Code>,
    pub buffers: Vec<Buffer>,
    pub decoder: Box<dyn Decoder>,
    /// `None` if the trace has no times, or nothing says how long a tick is.
    pub timebase: Option<Timebase>,
    pub has_cycles: bool,
    /// The ratio at which the core's clock is as fast as the trace's, or 0 if unknown.
    pub nominal_ratio: u8,
    /// The kernel's function that switches threads, if the trace passes through it.
    pub switch_address: Option<u64>,
    /// A thread's name at a time, which is empty if unknown.
    pub thread_name: Box<dyn Fn(i32, u64) -> ThreadName + Send + Sync>,
}

/// The packets of one CPU, or of one thread.
#[derive(Debug, Default)]
pub struct Buffer {
    pub cpu: Option<u32>,
    pub schedule: Schedule,
    pub stream: Stream,
    pub slices: Vec<Slice>,
    /// Where the hardware tags its packets, so that several buffers may share their bytes.
    pub source: Option<Source>,
}

/// One trace unit's part of what was recorded.
#[derive(Clone, Debug)]
pub struct Source {
    pub id: u8,
    /// Such as `ETMv4`.
    pub protocol: &'static str,
    /// The file that holds it, as it is shown to the user.
    pub path: PathBuf,
    /// What the recording calls the memory that held it, if it has names.
    pub sink: Option<String>,
    /// Its own, of the stream's.
    pub bytes: u64,
    /// When the recorder last took some, in its own nanoseconds.
    pub last_taken: Option<u64>,
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "trace ID {:#04x}", self.id)
    }
}

impl Buffer {
    pub fn bytes(&self) -> u64 {
        (self.source.as_ref()).map_or(self.stream.len(), |source| source.bytes)
    }

    /// Its trace ID, or else its CPU.
    pub fn source_number(&self) -> Option<u32> {
        self.source.as_ref().map(|it| it.id.into()).or(self.cpu)
    }

    pub fn sink(&self) -> Option<&str> {
        self.source.as_ref()?.sink.as_deref()
    }
}

/// A part of a buffer that can be decoded by itself. How a buffer is sliced depends on it alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    pub bytes: Range<u64>,
    /// The packets that are unbroken with these. They may go on in the slices around.
    pub stretch: Range<u64>,
    /// From where to read the timing packets first.
    pub warm_from: u64,
    /// What comes before a slice that starts a stretch.
    pub gap: Option<Fault>,
    /// The tick at its start, or 0 if unknown.
    pub begin: u64,
    /// Its place among the slices of all buffers, where their ticks do not tell.
    pub rank: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    #[default]
    Whole,
    /// Only the addresses that packets hold, which takes no code.
    Addresses,
    /// Only the addresses at sync points.
    SyncPoints,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub depth: Depth,
    /// After a gap, pass over what perf passes over and go on where it does, right or wrong.
    pub is_like_perf: bool,
}

/// One packet, for a listing.
#[derive(Clone, Copy, Debug)]
pub struct PacketRow<'a> {
    /// In the buffer.
    pub offset: u64,
    pub bytes: &'a [u8],
    /// As in the hardware's manual, in lower case; `bad` for a byte that starts none.
    pub name: &'static str,
    pub fields: &'a [(&'static str, u64)],
    /// The fields as one would say them.
    pub words: &'a str,
    /// The clock after this packet, or 0 if unknown.
    pub ticks: u64,
}

pub trait Decoder: Send + Sync {
    fn start(&self, buffer: usize, slice: usize, options: Options) -> Box<dyn Job>;

    /// By buffer: what the pieces would add up to, many times faster.
    fn count(&self, flow: &Flow, jobs: usize) -> Vec<Tally>;

    fn packets(
        &self,
        flow: &Flow,
        buffer: usize,
        each: &mut dyn FnMut(PacketRow<'_>) -> ControlFlow<()>,
    ) -> io::Result<()>;

    /// What a mark's payload says, which only its hardware's manual tells.
    fn words(&self, _what: &What, _flow: &Flow) -> Option<String> {
        None
    }

    /// The threads that the packets may name, if they name any. Others have a `pid` of -1.
    fn tasks(&self) -> Option<Vec<Task>> {
        None
    }

    /// The ticks that a moment may be past the last reading of the clock.
    fn ticks_since(&self, _moment: &Moment, _flow: &Flow) -> u64 {
        0
    }

    /// The name of the state that a [`What::PowerEntry`] tells of, such as `C6`.
    fn power_state(&self, _payload: u16) -> Option<String> {
        None
    }
}

/// The decoding of one slice, which any thread may go on with.
pub trait Job: Send {
    /// Decodes until `out` is full. Returns false at the slice's end.
    fn resume(&mut self, flow: &Flow, graph: &mut Graph, out: &mut Writer) -> bool;
}

impl Flow {
    pub fn graph(&self) -> Graph {
        Graph::new(Arc::clone(&self.code), self.switch_address)
    }

    pub fn count(&self, jobs: usize) -> Vec<Tally> {
        self.decoder.count(self, jobs)
    }

    /// For [`Decoder::count`]: shares the slices among workers, each with a state of its own.
    pub fn count_slices<W>(
        &self,
        jobs: usize,
        new_worker: impl Fn() -> W + Sync,
        count: impl Fn(&mut W, (usize, usize), &mut Tally) + Sync,
    ) -> Vec<Tally> {
        let buffers = self.buffers.iter().enumerate();
        let slices =
            buffers.flat_map(|(index, it)| (0..it.slices.len()).map(move |at| (index, at)));
        let (slices, taken) = (Vec::from_iter(slices), AtomicUsize::new(0));
        let empty = || vec![Tally::default(); self.buffers.len()];
        let tallies = pipeline::on_threads(jobs.min(slices.len()), || {
            let (mut worker, mut tallies) = (new_worker(), empty());
            while let Some(&(buffer, slice)) = slices.get(taken.fetch_add(1, Ordering::Relaxed)) {
                count(&mut worker, (buffer, slice), &mut tallies[buffer]);
                tallies[buffer].include(self.buffers[buffer].slices[slice].begin);
            }
            tallies
        });
        tallies.into_iter().fold(empty(), |mut sums, tallies| {
            (sums.iter_mut().zip(&tallies)).for_each(|(sum, tally)| sum.add(tally));
            sums
        })
    }

    pub fn bytes(&self) -> u64 {
        self.buffers.iter().map(Buffer::bytes).sum()
    }

    /// Those that are known without decoding.
    pub fn tasks(&self) -> BTreeSet<Task> {
        let turns = self.buffers.iter().flat_map(|it| it.schedule.turns());
        let named = self.decoder.tasks().unwrap_or_default();
        turns.filter_map(|&(_, task)| task).chain(named).collect()
    }

    #[inline(always)]
    pub fn nanoseconds(&self, ticks: u64) -> Option<u64> {
        Some(self.timebase.filter(|_| ticks != 0)?.nanoseconds(ticks))
    }

    /// The moment's time, and a guess for the instructions since the clock was read.
    pub fn estimated_ticks(&self, moment: &Moment) -> u64 {
        match moment.now.ticks {
            0 => 0,
            now => now.saturating_add(self.decoder.ticks_since(moment, self)),
        }
    }

    /// The core's frequency at a ratio.
    pub fn kilohertz(&self, ratio: u8) -> Option<u64> {
        let hertz = self.timebase?.ticks_in(1_000_000_000);
        Some((hertz.checked_div(self.nominal_ratio.into())? / 1000).saturating_mul(ratio.into()))
    }
}

impl std::fmt::Debug for Flow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Flow({}, {} buffers)", self.format, self.buffers.len())
    }
}
