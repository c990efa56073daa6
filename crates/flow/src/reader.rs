//! Pieces in order, from slices that several threads decode ahead.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use sillage_model::lock;
use sillage_model::pipeline::MAX_JOBS;

use crate::flow::{Flow, Job, Options};
use crate::graph::Graph;
use crate::piece::{Base, Checkpoint, Piece};
use crate::writer::Writer;

/// Of steps that all the buffers hold between them while each waits for its turn.
const HELD_BYTES: usize = 16 << 20;
/// Of steps from one turn at a slice.
const MOST_BATCH_BYTES: usize = 1 << 20;
const LEAST_BATCH_BYTES: usize = 16 << 10;
/// Of steps that each thread may decode ahead.
const AHEAD_BYTES: usize = 4 << 20;

/// As an iterator, it gives the pieces of all buffers by their times, so that each thread's are in
/// the order in which they ran. The pieces do not depend on the number of jobs.
pub struct Reader {
    shared: Arc<Shared>,
    graph: Graph,
    helpers: Vec<JoinHandle<()>>,
    /// By buffer.
    lanes: Vec<Lane>,
    /// Of each buffer's next piece, once the iterator has begun.
    order: Option<BinaryHeap<Turn>>,
}

/// A tick, the rank of a slice, and a buffer.
type Turn = Reverse<(u64, u64, usize)>;

#[derive(Default)]
struct Lane {
    pieces: VecDeque<Piece>,
    checkpoint: Checkpoint,
}

struct Shared {
    flow: Arc<Flow>,
    options: Options,
    batch_bytes: usize,
    ahead_bytes: usize,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// By buffer.
    queues: Vec<Queue>,
    ready_bytes: usize,
    is_stopped: bool,
}

#[derive(Default)]
struct Queue {
    /// The slice that is first in `begun`, or next to begin.
    first: usize,
    begun: VecDeque<Begun>,
}

struct Begun {
    /// Each with its bytes.
    batches: VecDeque<(Vec<Piece>, usize)>,
    progress: Progress,
}

enum Progress {
    Paused(Box<(Box<dyn Job>, Writer)>),
    Running,
    Done(Base),
}

impl Reader {
    pub fn new(flow: &Arc<Flow>, options: Options, jobs: usize) -> Self {
        let starts = Vec::from_iter((0..flow.buffers.len()).map(Checkpoint::start_of));
        Self::resume(flow, options, jobs, &starts)
    }

    /// Reads only the buffers that have a checkpoint, each from there on.
    pub fn resume(flow: &Arc<Flow>, options: Options, jobs: usize, from: &[Checkpoint]) -> Self {
        let mut lanes = Vec::from_iter(flow.buffers.iter().map(|_| Lane::default()));
        let ended = |buffer: &crate::Buffer| Queue {
            first: buffer.slices.len(),
            begun: VecDeque::new(),
        };
        let mut queues = Vec::from_iter(flow.buffers.iter().map(ended));
        for &checkpoint in from {
            lanes[checkpoint.buffer].checkpoint = checkpoint;
            queues[checkpoint.buffer].first = checkpoint.slice;
        }
        let jobs = jobs.clamp(1, MAX_JOBS);
        let shared = Arc::new(Shared {
            flow: Arc::clone(flow),
            options,
            batch_bytes: (HELD_BYTES / flow.buffers.len().max(1))
                .clamp(LEAST_BATCH_BYTES, MOST_BATCH_BYTES),
            ahead_bytes: AHEAD_BYTES * jobs.min(8),
            state: Mutex::new(State {
                queues,
                ready_bytes: 0,
                is_stopped: false,
            }),
            changed: Condvar::new(),
        });
        // Where the system gives fewer threads than asked for, the others do the work.
        let spawn = |_| {
            let shared = Arc::clone(&shared);
            std::thread::Builder::new()
                .spawn(move || shared.help())
                .ok()
        };
        Self {
            helpers: (1..jobs).filter_map(spawn).collect(),
            graph: flow.graph(),
            shared,
            lanes,
            order: None,
        }
    }

    /// The next piece of one buffer, for whoever orders the buffers in another way.
    pub fn next_of(&mut self, buffer: usize) -> Option<Piece> {
        self.fill(buffer);
        self.lanes[buffer].pieces.pop_front()
    }

    /// Leaves the lane empty only at the buffer's end.
    fn fill(&mut self, buffer: usize) {
        let (shared, lane) = (&*self.shared, &mut self.lanes[buffer]);
        if !lane.pieces.is_empty() {
            return;
        }
        let mut state = lock(&shared.state);
        while lane.pieces.is_empty() && !state.is_stopped {
            let queue = &mut state.queues[buffer];
            let slice = queue.first;
            if slice >= shared.flow.buffers[buffer].slices.len() {
                return;
            }
            let front = queue.begun.front_mut();
            match front.map(|it| (it.batches.pop_front(), &it.progress)) {
                Some((Some((pieces, bytes)), _)) => {
                    let checkpoint = lane.checkpoint;
                    (lane.pieces).extend(pieces.into_iter().map(|it| it.placed(checkpoint)));
                    state.ready_bytes -= bytes;
                    shared.changed.notify_all();
                }
                Some((None, &Progress::Done(counted))) => {
                    queue.begun.pop_front();
                    queue.first += 1;
                    let Checkpoint { base, slice, .. } = &mut lane.checkpoint;
                    *slice = queue.first;
                    base.instructions += counted.instructions;
                    base.cycles = base.cycles.wrapping_add(counted.cycles);
                    base.segment += counted.segment;
                }
                Some((None, Progress::Running)) => {
                    state = shared.work_ahead(state, &mut self.graph)
                }
                None | Some((None, Progress::Paused(_))) => {
                    state = shared.work(state, &mut self.graph, buffer, slice);
                }
            }
        }
    }

    fn time_of_next(&mut self, buffer: usize) -> Option<Turn> {
        self.fill(buffer);
        let piece = self.lanes[buffer].pieces.front()?;
        let slice = &self.shared.flow.buffers[buffer].slices[piece.checkpoint.slice];
        Some(Reverse((piece.begin(), slice.rank, buffer)))
    }
}

impl Iterator for Reader {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        let mut order = self.order.take().unwrap_or_else(|| {
            (0..self.lanes.len())
                .filter_map(|buffer| self.time_of_next(buffer))
                .collect()
        });
        let piece = order.pop().and_then(|Reverse((.., buffer))| {
            let piece = self.next_of(buffer);
            order.extend(self.time_of_next(buffer));
            piece
        });
        self.order = Some(order);
        piece
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.shared.stop();
        for helper in self.helpers.drain(..) {
            if let Err(panic) = helper.join()
                && !std::thread::panicking()
            {
                std::panic::resume_unwind(panic);
            }
        }
    }
}

/// Keeps the reader from waiting for ever on a helper that panicked.
struct StopAtEnd<'a>(&'a Shared);

impl Drop for StopAtEnd<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

type Locked<'a> = MutexGuard<'a, State>;

impl Shared {
    fn stop(&self) {
        lock(&self.state).is_stopped = true;
        self.changed.notify_all();
    }

    fn help(&self) {
        let (_stop, mut graph) = (StopAtEnd(self), self.flow.graph());
        let mut state = lock(&self.state);
        while !state.is_stopped {
            state = self.work_ahead(state, &mut graph);
        }
    }

    /// Takes a turn at the slice that will be needed first, or else waits for a change.
    fn work_ahead<'a>(&'a self, state: Locked<'a>, graph: &mut Graph) -> Locked<'a> {
        let open = |(buffer, queue): (usize, &Queue)| {
            let is_paused = |it: &Begun| matches!(it.progress, Progress::Paused(_));
            let index = queue.begun.iter().position(is_paused);
            let slice = queue.first + index.unwrap_or(queue.begun.len());
            let it = self.flow.buffers[buffer].slices.get(slice)?;
            Some(((it.begin, it.rank), buffer, slice))
        };
        let next = (state.ready_bytes < self.ahead_bytes)
            .then(|| state.queues.iter().enumerate().filter_map(open).min());
        match next.flatten() {
            Some((_, buffer, slice)) => self.work(state, graph, buffer, slice),
            None => (self.changed.wait(state)).unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// The slice is paused, or the next to begin.
    fn work<'a>(
        &'a self,
        mut state: Locked<'a>,
        graph: &mut Graph,
        buffer: usize,
        slice: usize,
    ) -> Locked<'a> {
        let queue = &mut state.queues[buffer];
        if slice - queue.first == queue.begun.len() {
            queue.begun.push_back(Begun {
                batches: VecDeque::new(),
                progress: Progress::Running,
            });
        }
        let progress = &mut queue.begun[slice - queue.first].progress;
        let mut work = match std::mem::replace(progress, Progress::Running) {
            Progress::Paused(work) => work,
            _ => Box::new((
                self.flow.decoder.start(buffer, slice, self.options),
                Writer::default(),
            )),
        };
        drop(state);

        let (job, writer) = &mut *work;
        writer.prepare(self.batch_bytes);
        let has_more = job.resume(&self.flow, graph, writer);
        let (pieces, bytes) = writer.take();
        // Slices with no steps must not be begun without limit either.
        let bytes = bytes.max(LEAST_BATCH_BYTES);
        let progress = match has_more {
            true => Progress::Paused(work),
            false => Progress::Done(writer.counted()),
        };

        let mut state = lock(&self.state);
        state.ready_bytes += bytes;
        let queue = &mut state.queues[buffer];
        let begun = &mut queue.begun[slice - queue.first];
        begun.batches.push_back((pieces, bytes));
        begun.progress = progress;
        self.changed.notify_all();
        state
    }
}
