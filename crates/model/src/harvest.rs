//! What a format's reader makes of bytes that are still arriving.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;

use crate::{Chunk, Clock, EventClass, Notice, Recording, Source, Stream, Trace};

/// How long the bytes that a decoder holds back have waited for more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// More are coming.
    None,
    /// The source is quiet for the moment.
    Pause,
    /// For as long as the user will wait: all that is whole is wanted now.
    Overdue,
    /// Reading ends here on request, so an incomplete end is no damage.
    Stop,
    /// No more will come.
    End,
}

/// Reads one source of bytes, in whatever pieces they come.
pub trait LiveDecoder: Send {
    /// Fails if nothing more can be read.
    fn feed(&mut self, bytes: &[u8], urgency: Urgency) -> Result<Harvest, Box<Notice>>;
}

#[derive(Default)]
pub struct Harvest {
    /// These replace the earlier ones, from this harvest's runs on.
    pub declarations: Option<Declarations>,
    pub runs: Vec<Run>,
    /// No event that is still to come is earlier than this.
    pub reached: Option<i64>,
    /// A run may begin before its stream's last run has ended.
    pub may_overlap: bool,
    /// The decoder stopped where the time goes back, and has more without new bytes.
    pub has_more: bool,
    pub notices: Vec<Notice>,
}

pub struct Declarations {
    pub trace: Trace,
    pub classes: Vec<EventClass>,
    /// By the id of a class of streams, which of `classes` its events may have.
    pub families: Vec<(u64, Range<usize>)>,
}

/// Consecutive events of one stream. The fields are those of [`Stream`].
#[derive(Default)]
pub struct Run {
    pub class_id: u64,
    pub id: u64,
    pub cpu: Option<u32>,
    pub clock: Option<Clock>,
    pub path: PathBuf,
    pub begin: Option<i64>,
    /// Only for a stream that tells by itself how far it has been recorded.
    pub end: Option<i64>,
    pub chunks: Vec<Chunk>,
}

impl Run {
    /// The same without its events.
    pub fn heading(&self) -> Self {
        Self {
            clock: self.clock.clone(),
            path: self.path.clone(),
            chunks: Vec::new(),
            ..*self
        }
    }

    /// All of a stream.
    pub fn of(stream: &Stream) -> Self {
        Self {
            class_id: stream.class_id,
            id: stream.id,
            cpu: stream.cpu,
            clock: stream.clock.clone(),
            path: stream.paths.first().cloned().unwrap_or_default(),
            begin: stream.span.map(|(begin, _)| begin),
            end: None,
            chunks: Chunks::drain(&mut *stream.reader.open(None, 64 << 10)),
        }
    }
}

impl Harvest {
    /// A stream whose time goes back by more than this has started anew.
    pub const LEAP: i64 = crate::NANOS_PER_SECOND;

    /// All of a recording that has one trace.
    pub fn of(mut recording: Recording) -> Self {
        let streams = recording.streams.iter();
        let mut families =
            Vec::from_iter(streams.clone().map(|it| (it.class_id, it.classes.clone())));
        families.dedup();
        Self {
            runs: streams.map(Run::of).collect(),
            declarations: recording.traces.pop().map(|trace| Declarations {
                trace,
                classes: recording.classes,
                families,
            }),
            notices: recording.notices,
            ..Self::default()
        }
    }
}

/// A source whose chunks are in memory.
pub struct Chunks(pub VecDeque<Chunk>);

impl Chunks {
    pub fn drain(source: &mut dyn Source) -> Vec<Chunk> {
        // Each copy takes no more than it holds, where a chunk that has grown may take twice that.
        let mut chunk = Chunk::default();
        let next = || {
            chunk.clear();
            source.fill(&mut chunk).then(|| chunk.clone())
        };
        std::iter::from_fn(next).collect()
    }
}

impl Source for Chunks {
    fn fill(&mut self, chunk: &mut Chunk) -> bool {
        self.0.pop_front().map(|next| *chunk = next).is_some()
    }
}
