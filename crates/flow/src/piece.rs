//! A short stretch of one thread's flow on one CPU, and the steps through it.

use std::ops::Range;
use std::slice::Iter;
use std::sync::{Arc, Mutex};

use sillage_model::lock;

use crate::block::{BlockId, Op};
use crate::context::Task;
use crate::mark::{Mark, What};

/// One block ran from its start to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub block: BlockId,
    /// The block at which the flow went on, which may have been cut short or not run at all.
    /// [`BlockId::UNKNOWN`] if tracing ended with no address.
    pub next: BlockId,
    pub instructions: u16,
    /// Of the last instruction.
    pub op: Op,
    pub flags: u8,
}

impl Run {
    /// The last instruction is a branch, and was taken.
    pub const TAKEN: u8 = 1;
    /// A packet told of the last instruction, whose time is thus that of the latest tick.
    pub const TIMED: u8 = 2;
    /// The branch left what is traced.
    pub const ENDS_TRACE: u8 = 4;
    pub const IN_TRANSACTION: u8 = 8;
    /// A tick was read before this.
    pub(crate) const AFTER_TICK: u8 = 16;
    /// This only keeps the place of a mark.
    pub(crate) const MARK: u8 = 32;
    /// The trace tells of this and the next run as one range.
    pub const GOES_ON: u8 = 64;
    /// The last instruction is no branch that was taken, and yet the trace says that it ran.
    pub const EXECUTED: u8 = 128;

    #[inline(always)]
    pub fn is(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

/// What the timing packets have told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tick {
    /// Of the trace's clock, or 0 if unknown.
    pub ticks: u64,
    /// The core's cycles while it was traced, if the trace counts them.
    pub cycles: u64,
    /// How many had run when the clock was last read.
    pub instructions: u64,
    /// The core's clock as a multiple of the bus's, or 0 if unknown.
    pub ratio: u8,
    /// The cycles were counted up to the very packet that follows.
    pub is_cycle_exact: bool,
}

/// A place in a buffer's flow. Counts start with the buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    pub instructions: u64,
    /// It grows at each gap.
    pub segment: u64,
    /// That of the last step which a packet told of. Later steps are not known to be later.
    pub now: Tick,
    pub cr3: Option<u64>,
}

/// What a buffer had counted when a slice began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Base {
    pub instructions: u64,
    pub cycles: u64,
    pub segment: u64,
}

impl Base {
    #[inline(always)]
    fn moved(&self, tick: &Tick) -> Tick {
        Tick {
            cycles: tick.cycles.wrapping_add(self.cycles),
            instructions: tick.instructions + self.instructions,
            ..*tick
        }
    }
}

/// The start of a slice, from which a [`Reader`](crate::Reader) can resume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checkpoint {
    pub buffer: usize,
    pub slice: usize,
    pub(crate) base: Base,
}

impl Checkpoint {
    pub fn start_of(buffer: usize) -> Self {
        Self {
            buffer,
            ..Self::default()
        }
    }
}

/// The steps of several pieces. Its memory is used again, since fresh pages cost as much as decoding.
#[derive(Debug, Default)]
pub(crate) struct Storage {
    pub runs: Vec<Run>,
    pub ticks: Vec<Tick>,
    pub marks: Vec<Mark>,
}

static SPARE: Mutex<Vec<(Vec<Run>, Vec<Tick>)>> = Mutex::new(Vec::new());
const MOST_SPARE: usize = 4;

impl Storage {
    pub fn reused() -> Self {
        let (runs, ticks) = lock(&SPARE).pop().unwrap_or_default();
        let marks = Vec::new();
        Self { runs, ticks, marks }
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.runs[..]) + size_of_val(&self.ticks[..]) + size_of_val(&self.marks[..])
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let mut spare = lock(&SPARE);
        if spare.len() < MOST_SPARE && self.runs.capacity() > 0 {
            self.runs.clear();
            self.ticks.clear();
            spare.push((
                std::mem::take(&mut self.runs),
                std::mem::take(&mut self.ticks),
            ));
        }
    }
}

/// A piece's part of a storage.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extent {
    pub task: Option<Task>,
    pub start: Moment,
    pub latest: Tick,
    pub instructions: u64,
    pub runs: Range<usize>,
    pub first_tick: usize,
    pub marks: Range<usize>,
}

/// At most a few thousand steps. It is cheap to clone and to send.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The start of the slice that it is from, which names the buffer.
    pub checkpoint: Checkpoint,
    pub(crate) extent: Extent,
    pub(crate) storage: Arc<Storage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    Run(&'a Run),
    Mark(&'a Mark),
}

impl Piece {
    pub fn buffer(&self) -> usize {
        self.checkpoint.buffer
    }

    pub fn task(&self) -> Option<Task> {
        self.extent.task
    }

    /// Before its first step.
    pub fn start(&self) -> Moment {
        self.extent.start
    }

    pub fn instructions(&self) -> u64 {
        self.extent.instructions
    }

    pub fn marks(&self) -> &[Mark] {
        &self.storage.marks[self.extent.marks.clone()]
    }

    /// From counts that start with its slice to those of its buffer.
    pub(crate) fn placed(mut self, checkpoint: Checkpoint) -> Self {
        let (Extent { start, latest, .. }, base) = (&mut self.extent, checkpoint.base);
        start.instructions += base.instructions;
        start.segment += base.segment;
        (start.now, *latest) = (base.moved(&start.now), base.moved(latest));
        Self { checkpoint, ..self }
    }

    /// Gives `each` the longest parts whose steps all get the same answer from `test`.
    pub fn split_by(
        &self,
        mut test: impl FnMut(&Steps<'_>) -> bool,
        mut each: impl FnMut(Self, bool),
    ) {
        let (mut steps, mut answer) = (self.steps(), None);
        let mut start = steps.clone();
        loop {
            let before = steps.clone();
            let next = steps.next().map(|_| test(&steps));
            if next != answer {
                if let Some(answer) = answer {
                    each(self.between(&start, &before), answer);
                }
                (start, answer) = (before, next);
            }
            if next.is_none() {
                return;
            }
        }
    }

    fn between(&self, start: &Steps<'_>, end: &Steps<'_>) -> Self {
        let Extent { runs, marks, .. } = &self.extent;
        let extent = Extent {
            task: self.task(),
            start: start.moment,
            latest: start.latest,
            instructions: end.moment.instructions - start.moment.instructions,
            runs: runs.end - start.runs.len()..runs.end - end.runs.len(),
            first_tick: self.storage.ticks.len() - start.ticks.len(),
            marks: marks.end - start.marks.len()..marks.end - end.marks.len(),
        };
        Self {
            extent,
            ..self.clone()
        }
    }

    /// The latest tick that was read before its first step, which orders it among other buffers'.
    pub fn begin(&self) -> u64 {
        match self.entries().first() {
            Some(first) if first.is(Run::AFTER_TICK) => {
                self.storage.ticks[self.extent.first_tick].ticks
            }
            _ => self.extent.start.now.ticks,
        }
    }

    fn entries(&self) -> &[Run] {
        &self.storage.runs[self.extent.runs.clone()]
    }

    /// For whoever needs neither times nor marks.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.entries().iter().filter(|run| !run.is(Run::MARK))
    }

    pub fn steps(&self) -> Steps<'_> {
        let moment = self.start();
        Steps {
            moment,
            latest: self.extent.latest,
            has_new_tick: false,
            base: self.checkpoint.base,
            runs: self.entries().iter(),
            ticks: self.storage.ticks[self.extent.first_tick..].iter(),
            marks: self.marks().iter(),
        }
    }
}

/// The fields tell of the step that was last given.
#[derive(Clone, Debug)]
pub struct Steps<'a> {
    /// At the step's end. All of a run's instructions but the last have the time of the step before.
    pub moment: Moment,
    /// The latest tick that was read before the step began. It is the time of the next timed step.
    pub latest: Tick,
    /// `latest` changed just before this step.
    pub has_new_tick: bool,
    base: Base,
    runs: Iter<'a, Run>,
    ticks: Iter<'a, Tick>,
    marks: Iter<'a, Mark>,
}

impl<'a> Steps<'a> {
    /// The next step, if it is a run.
    #[inline(always)]
    pub(crate) fn next_run(&self) -> Option<&'a Run> {
        self.runs.as_slice().first().filter(|it| !it.is(Run::MARK))
    }

    /// Passes [`Self::next_run`], and each run after that `follows` accepts with the one before.
    /// Returns the last. Only the ticks that are left in the fields are read.
    #[inline(always)]
    pub(crate) fn pass_runs(
        &mut self,
        mut run: &'a Run,
        mut follows: impl FnMut(&Run, &Run) -> bool,
    ) -> &'a Run {
        // How many ticks have come: in all, and by the last timed run.
        let (mut read, mut timed) = (0, usize::MAX);
        loop {
            self.runs.next();
            self.moment.instructions += u64::from(run.instructions);
            read += usize::from(run.is(Run::AFTER_TICK));
            timed = std::hint::select_unpredictable(run.is(Run::TIMED), read, timed);
            match self.next_run() {
                Some(next) if follows(run, next) => run = next,
                _ => break,
            }
        }
        let ticks = self.ticks.as_slice();
        let after = |count: usize| {
            ticks
                .get(count.wrapping_sub(1))
                .map(|it| self.base.moved(it))
        };
        if timed != usize::MAX {
            self.moment.now = after(timed).unwrap_or(self.latest);
        }
        self.latest = after(read).unwrap_or(self.latest);
        self.ticks = ticks[read..].iter();
        run
    }
}

impl<'a> Iterator for Steps<'a> {
    type Item = Step<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Step<'a>> {
        let run = self.runs.next()?;
        self.has_new_tick = run.is(Run::AFTER_TICK);
        if self.has_new_tick {
            self.latest = self.base.moved(self.ticks.next()?);
        }
        if run.is(Run::TIMED) {
            self.moment.now = self.latest;
        }
        self.moment.instructions += u64::from(run.instructions);
        if !run.is(Run::MARK) {
            return Some(Step::Run(run));
        }
        let mark = self.marks.next()?;
        match mark.what {
            What::Gap(_) => self.moment.segment += 1,
            What::PageTable { cr3, .. } => self.moment.cr3 = Some(cr3),
            _ => {}
        }
        Some(Step::Mark(mark))
    }
}
