//! One thread's lanes, while they grow.

use std::collections::{HashMap, VecDeque};

use sillage_flow::calls::{Entry, Exit, Stack};
use sillage_flow::{Mark, What};

use crate::chart::{Call, Condition, MOST_DEPTH, Pause, Sleep, Thread};
use crate::span::{Point, Span};
use crate::store::Appender;
use crate::tree::Growing;

/// Only damage gives more kinds of sleep. Those after lose their payloads.
const MOST_CONDITIONS: usize = 1 << 16;

/// What all threads write to.
pub(crate) struct Output {
    pub file: Appender,
    pub conditions: Vec<Condition>,
    ids: HashMap<Condition, u32>,
}

impl Output {
    pub fn new(file: Appender) -> Self {
        Self {
            file,
            conditions: Vec::new(),
            ids: HashMap::new(),
        }
    }

    fn id(&mut self, mut condition: Condition) -> u32 {
        if self.conditions.len() >= MOST_CONDITIONS
            && !self.ids.contains_key(&condition)
            && let Condition::Sleep(sleep) = &mut condition
        {
            *sleep = Sleep::default();
        }
        *self.ids.entry(condition).or_insert_with(|| {
            self.conditions.push(condition);
            self.conditions.len() as u32 - 1
        })
    }
}

/// A lane of conditions, of which the last may still hold.
#[derive(Default)]
struct Conditions {
    tree: Growing,
    open: Option<(Point, Option<u32>, Condition)>,
}

impl Conditions {
    fn close(&mut self, end: Point, out: &mut Output) {
        if let Some((begin, cpu, condition)) = self.open.take() {
            let details = [cpu.map_or(0, |cpu| u64::from(cpu) + 1), 0];
            let span = Span::new(begin, end, out.id(condition), details);
            self.tree.push(span, &mut out.file);
        }
    }

    fn finish(mut self, end: Point, out: &mut Output) -> Option<Span> {
        self.close(end, out);
        self.tree.finish(&mut out.file)
    }
}

#[derive(Default)]
pub(crate) struct Recorder {
    /// All but its lanes.
    pub thread: Thread,
    pub pieces: Growing,
    gaps: Conditions,
    pauses: Conditions,
    sleeps: Conditions,
    frequencies: Conditions,
    pub ratio: u8,
    /// A gap, a pause or a sleep may be open.
    pub is_stopped: bool,
    calls: Vec<Growing>,
    /// The calls since the stack was last lost. Their depths are known only at the end, since the
    /// outermost may yet return to a caller.
    stretch: VecDeque<Growing>,
    stretch_begin: (Point, u64),
}

pub(crate) fn point_of(stack: &Stack) -> Point {
    Point {
        nanoseconds: stack.now.nanoseconds,
        instructions: stack.now.instructions,
    }
}

impl Recorder {
    /// The stack's only frame has just begun.
    pub fn enter_outermost(&mut self, stack: &Stack, out: &mut Output) {
        if stack.is_caller_revealed {
            self.stretch.push_front(Growing::default());
            if self.stretch.len() > MOST_DEPTH {
                let deepest = self.stretch.pop_back();
                let root = deepest.and_then(|lane| lane.finish(&mut out.file));
                self.thread.too_deep += root.map_or(0, |root| root.count);
            }
            return;
        }
        if stack.frames[0].entry != Entry::Jump {
            self.end_stretch(out);
        }
        if self.stretch.is_empty() {
            self.stretch_begin = (point_of(stack), stack.now.cycles);
        }
    }

    fn end_stretch(&mut self, out: &mut Output) {
        let depth = self.calls.len().max(self.stretch.len());
        self.calls.resize_with(depth, Growing::default);
        for (lane, part) in self.calls.iter_mut().zip(self.stretch.drain(..)) {
            if let Some(root) = part.finish(&mut out.file) {
                lane.push(root, &mut out.file);
            }
        }
    }

    /// Returns the call, unless it is too deep for a lane.
    #[inline]
    pub fn leave(&mut self, stack: &Stack, exit: Exit, out: &mut Output) -> Option<Span> {
        let depth = stack.frames.len() - 1;
        if depth >= MOST_DEPTH {
            self.thread.too_deep += 1;
            return None;
        }
        let frame = &stack.frames[depth];
        let began = Point {
            nanoseconds: frame.began.nanoseconds,
            instructions: frame.began.instructions,
        };
        // A caller that was returned to had been waiting since before its callee was first seen.
        let (begin, cycles) = match (depth, frame.entry) {
            (0, Entry::Unknown) => self.stretch_begin,
            _ => (began, frame.began.cycles),
        };
        let call = Call {
            entry: frame.entry,
            exit,
            cycles: stack.now.cycles.wrapping_sub(cycles),
        };
        if depth >= self.stretch.len() {
            self.stretch.resize_with(depth + 1, Growing::default);
        }
        let span = Span::new(begin, point_of(stack), frame.function.0, call.details());
        self.stretch[depth].push(span, &mut out.file);
        Some(span)
    }

    /// Unless the flow is already lost or paused.
    pub fn pause(&mut self, at: Point, pause: Pause) {
        if self.gaps.open.is_none() && self.pauses.open.is_none() {
            self.pauses.open = Some((at, self.thread.cpu, Condition::Pause(pause)));
            self.is_stopped = true;
        }
    }

    /// The flow is known from `at` on.
    pub fn resume(&mut self, at: Point, out: &mut Output) {
        self.gaps.close(at, out);
        self.pauses.close(at, out);
    }

    /// An instruction runs.
    pub fn wake(&mut self, at: Point, out: &mut Output) {
        self.resume(at, out);
        self.sleeps.close(at, out);
        self.is_stopped = false;
    }

    pub fn set_ratio(&mut self, at: Point, ratio: u8, out: &mut Output) {
        if std::mem::replace(&mut self.ratio, ratio) != ratio {
            self.frequencies.close(at, out);
            self.frequencies.open = Some((at, self.thread.cpu, Condition::Frequency(ratio)));
        }
    }

    fn sleep(&mut self, at: Point, tell: impl FnOnce(&mut Sleep)) {
        let asleep = (at, self.thread.cpu, Condition::Sleep(Sleep::default()));
        if let (_, _, Condition::Sleep(sleep)) = self.sleeps.open.get_or_insert(asleep) {
            tell(sleep);
        }
        self.is_stopped = true;
    }

    /// `at` is the mark's own place, and `known` the last at which the flow was known.
    pub fn mark(&mut self, mark: &Mark, at: Point, known: Point, out: &mut Output) {
        match mark.what {
            What::Begin(_) => self.resume(at, out),
            What::Gap(gap) => {
                self.pauses.close(known, out);
                self.gaps.close(at, out);
                let condition = Condition::Gap(gap.fault, gap.cause);
                self.gaps.open = Some((known, self.thread.cpu, condition));
                self.is_stopped = true;
            }
            What::Mwait { hints, extensions } => {
                self.sleep(at, |sleep| sleep.request = Some((hints, extensions)));
            }
            What::PowerEntry { payload } => self.sleep(at, |sleep| sleep.entry = Some(payload)),
            What::ExecutionStop => self.sleep(at, |_| {}),
            What::PowerExit { payload } => {
                self.sleep(at, |sleep| sleep.exit = Some(payload));
                self.sleeps.close(at, out);
            }
            What::Interrupt(_) if mark.ends_trace => self.pause(at, Pause::Interrupt),
            _ if mark.ends_trace => self.pause(at, Pause::Other),
            _ => {}
        }
    }

    pub fn finish(mut self, out: &mut Output) -> Thread {
        self.end_stretch(out);
        let end = self.thread.end;
        // Nothing says that a thread which never came back was still there.
        self.pauses.open = None;
        let calls = self.calls.into_iter();
        Thread {
            calls: calls.map(|lane| lane.finish(&mut out.file)).collect(),
            gaps: self.gaps.finish(end, out),
            pauses: self.pauses.finish(end, out),
            sleeps: self.sleeps.finish(end, out),
            frequencies: self.frequencies.finish(end, out),
            pieces: self.pieces.finish(&mut out.file),
            ..self.thread
        }
    }
}
