//! The rules by which branches change a stack.

use std::collections::HashMap;

use super::functions::{FunctionId, Functions};
use super::stack::{Entry, Exit, Frame, Listener, MOST_DEPTH, Pending, Reading, Stack};
use super::unseen::UnseenTurns;
use crate::block::{BlockId, Op};
use crate::context::Task;
use crate::flow::Flow;
use crate::mark::{Cause, Fault, Mark, Transaction, What};
use crate::piece::{Moment, Piece, Run, Step, Steps};

pub struct Tracker<'a> {
    flow: &'a Flow,
    pub functions: Functions<'a>,
    /// By [`Stack::index`].
    pub stacks: Vec<Stack>,
    /// A thread that is unknown or idle is its buffer's own.
    indexes: HashMap<(Option<Task>, Option<usize>), usize>,
    unseen: UnseenTurns,
    /// By buffer: packets were lost since its last step, and they may have been any thread's.
    is_lost: Vec<bool>,
}

/// One piece's thread, while it is followed.
struct Following<'t, 'a, L> {
    flow: &'a Flow,
    functions: &'t mut Functions<'a>,
    stack: &'t mut Stack,
    listener: &'t mut L,
}

impl<'a> Tracker<'a> {
    pub fn new(flow: &'a Flow) -> Self {
        Self {
            flow,
            functions: Functions::new(&flow.code),
            stacks: Vec::new(),
            indexes: HashMap::new(),
            unseen: UnseenTurns::of(flow),
            is_lost: vec![false; flow.buffers.len()],
        }
    }

    /// The stack of a piece's thread.
    pub fn stack_of(&mut self, piece: &Piece) -> &mut Stack {
        let task = piece.task();
        let key = (
            task,
            task.is_none_or(|task| task.tid == 0)
                .then_some(piece.buffer()),
        );
        let index = *self.indexes.entry(key).or_insert(self.stacks.len());
        if index == self.stacks.len() {
            self.stacks.push(Stack {
                index,
                task,
                ..Stack::default()
            });
        }
        &mut self.stacks[index]
    }

    /// Each thread's pieces must come in order, as a [`Reader`](crate::Reader) gives them.
    #[inline]
    pub fn follow<L: Listener>(&mut self, piece: &Piece, listener: &mut L) {
        let index = self.stack_of(piece).index;
        let (flow, mut steps) = (self.flow, piece.steps());
        let (start, base) = (steps.moment, self.stacks[index].now);
        self.stacks[index].cpu = flow.buffers[piece.buffer()].cpu;
        let begin = flow.nanoseconds(piece.begin()).unwrap_or(0);
        if (self.unseen).is_between(piece.task(), base.nanoseconds, begin) {
            self.following(index, listener).forget();
        }
        let mut is_lost = self.is_lost[piece.buffer()];
        let mut following = self.following(index, listener);
        let (timebase, mut latest) = (flow.timebase, base.nanoseconds);
        let mut reading = |moment: &Moment| Reading {
            instructions: base.instructions + (moment.instructions - start.instructions),
            cycles: (base.cycles).wrapping_add(moment.now.cycles.wrapping_sub(start.now.cycles)),
            // A counter that is reset, or a damaged stamp, must not make a duration negative.
            nanoseconds: {
                let timebase = timebase.filter(|_| moment.now.ticks != 0);
                latest = latest.max(timebase.map_or(0, |it| it.nanoseconds(moment.now.ticks)));
                latest
            },
        };
        loop {
            if !L::HEARS_STEPS
                && let Some(run) = following.pass_runs(&mut steps)
            {
                following.stack.now = reading(&steps.moment);
                following.depart(run);
                continue;
            }
            let Some(step) = steps.next() else {
                break;
            };
            let after = reading(&steps.moment);
            match step {
                Step::Run(run) => following.arrive(run.block, after.nanoseconds),
                Step::Mark(mark) => following.mark(mark, after, &mut is_lost),
            }
            if L::HEARS_STEPS {
                (following.listener).step(following.stack, following.functions, step, &steps);
            }
            if let Step::Run(run) = step {
                following.stack.now = after;
                following.depart(run);
            }
        }
        self.is_lost[piece.buffer()] = is_lost;
    }

    /// Ends the frames that are still open.
    pub fn finish(&mut self, listener: &mut impl Listener) {
        for index in 0..self.stacks.len() {
            self.following(index, listener).unwind(0, Exit::End);
        }
    }

    fn following<'t, L>(&'t mut self, index: usize, listener: &'t mut L) -> Following<'t, 'a, L> {
        Following {
            flow: self.flow,
            functions: &mut self.functions,
            stack: &mut self.stacks[index],
            listener,
        }
    }
}

impl<L: Listener> Following<'_, '_, L> {
    #[inline(always)]
    fn push(&mut self, function: FunctionId, entry: Entry, origin: Entry, resumes_at: u64) {
        if self.stack.frames.len() == MOST_DEPTH {
            self.unwind(0, Exit::Gap);
        }
        let began = self.stack.now;
        self.stack.frames.push(Frame {
            function,
            entry,
            began,
            resumes_at,
            origin,
            is_restorer: false,
        });
        self.listener.enter(self.stack, self.functions);
    }

    #[inline(always)]
    fn pop(&mut self, exit: Exit) -> Option<Frame> {
        self.stack.frames.last()?;
        self.listener.leave(self.stack, self.functions, exit);
        self.stack.frames.pop()
    }

    /// Leaves `depth` frames.
    #[inline(never)]
    fn unwind(&mut self, depth: usize, exit: Exit) {
        while self.stack.frames.len() > depth {
            self.pop(exit);
        }
    }

    /// Ends the frame at `index` by a return, and those inside it.
    fn return_from(&mut self, index: usize) {
        self.unwind(index + 1, Exit::Unwound);
        self.pop(Exit::Return);
    }

    /// Nothing is known of the stack any more.
    fn forget(&mut self) {
        self.unwind(0, Exit::Gap);
        (self.stack.pending, self.stack.inner_call) = (Pending::Direct, None);
        self.stack.is_caller_revealed = false;
    }

    fn start_anew(&mut self, block: BlockId) {
        self.unwind(0, Exit::Gap);
        let function = self.functions.forget_owner(block);
        self.push(function, Entry::Unknown, Entry::Unknown, 0);
        self.stack.is_caller_revealed = false;
    }

    fn replace(&mut self, function: FunctionId) {
        if let Some(frame) = self.pop(Exit::Jump) {
            self.push(function, Entry::Jump, frame.origin, frame.resumes_at);
        }
    }

    #[inline(always)]
    fn end_of(&mut self, block: BlockId) -> u64 {
        self.functions.site(block).end()
    }

    #[inline(always)]
    fn begin_pending_frame(&mut self) {
        if let Pending::Frame(entry, target, resumes_at) = self.stack.pending {
            self.stack.pending = Pending::Direct;
            let site = self.functions.called(target);
            let is_own = self
                .stack
                .frames
                .last()
                .is_some_and(|top| top.function == site.function);
            match entry {
                // This only fetches the address of the next instruction.
                Entry::Call if site.start == resumes_at => {}
                Entry::Call if is_own && !site.is_entry => {
                    self.stack.inner_call = Some(self.stack.frames.len());
                }
                Entry::Jump => self.begin_restorer(site.function, resumes_at),
                _ => self.push(site.function, entry, entry, resumes_at),
            }
        }
    }

    #[cold]
    fn begin_restorer(&mut self, function: FunctionId, resumes_at: u64) {
        self.push(function, Entry::Jump, Entry::Untraced, resumes_at);
        if let Some(top) = self.stack.frames.last_mut() {
            top.is_restorer = true;
        }
    }

    /// Passes the next runs while they stay in the last frame, and returns the last of them.
    #[inline(always)]
    fn pass_runs<'p>(&mut self, steps: &mut Steps<'p>) -> Option<&'p Run> {
        let first = steps.next_run()?;
        // The first frame of all needs the run's time.
        self.stack.frames.last()?;
        self.arrive(first.block, 0);
        let (function, functions) = (self.stack.frames.last()?.function, &mut *self.functions);
        Some(steps.pass_runs(first, |run, next| {
            matches!(run.op, Op::Other | Op::Jump | Op::Conditional)
                && !run.is(Run::ENDS_TRACE)
                && functions.site(next.block).function == function
        }))
    }

    /// Makes the last frame that of the block which is about to run.
    #[inline(always)]
    fn arrive(&mut self, block: BlockId, nanoseconds: u64) {
        self.begin_pending_frame();
        let function = self.functions.site(block).function;
        if self
            .stack
            .frames
            .last()
            .is_none_or(|top| top.function != function)
        {
            self.cross(block, nanoseconds);
        }
    }

    /// The flow has come to another function, by no call and no return.
    #[inline(never)]
    fn cross(&mut self, block: BlockId, nanoseconds: u64) {
        let site = *self.functions.site(block);
        let Some(top) = self.stack.frames.last().map(|top| top.function) else {
            if self.stack.now.nanoseconds == 0 {
                self.stack.now.nanoseconds = nanoseconds;
            }
            return self.start_anew(block);
        };
        let (own, other) = (self.functions.get(site.function), self.functions.get(top));
        if own.is_part_of(other) || other.is_part_of(own) && !other.is_kernel {
            return;
        }
        let may_unwind = self.stack.pending == Pending::Indirect
            && !site.is_entry
            && (site.is_named || site.was_returned_to);
        if may_unwind {
            return self.go_on_in(block);
        }
        if site.is_named || site.is_entry {
            self.replace(site.function);
        } else if self.stack.pending == Pending::Indirect && other.is_unwinder() {
            self.catch_unnamed(block);
        } else if other.name.is_none() && other.binary == own.binary {
            self.functions.site(block).function = top;
        } else {
            let function = self.functions.called(block).function;
            self.replace(function);
        }
    }

    /// An exception lands in code with no symbol: that of the open function which starts nearest before.
    fn catch_unnamed(&mut self, block: BlockId) {
        let site = *self.functions.site(block);
        let binary = self.functions.get(site.function).binary;
        let offset = (self.flow.code.locate(block, site.start)).map(|it| it.file_address);
        let start = |(index, frame): (usize, &Frame)| {
            let it = self.functions.get(frame.function);
            (it.name.is_none() && it.binary == binary && it.offset <= offset)
                .then_some((it.offset, index))
        };
        match self.stack.frames.iter().enumerate().filter_map(start).max() {
            Some((_, index)) => {
                self.functions.site(block).function = self.stack.frames[index].function;
                self.unwind(index + 1, Exit::Unwound);
            }
            None => self.start_anew(block),
        }
    }

    /// The flow goes on in the middle of a function: one that has a frame, or else on another stack.
    fn go_on_in(&mut self, block: BlockId) {
        let function = self.functions.site(block).function;
        let own = *self.functions.get(function);
        let is_its = |frame: &Frame| {
            frame.function == function || own.is_part_of(self.functions.get(frame.function))
        };
        match self.stack.frames.iter().rposition(is_its) {
            Some(index) => self.unwind(index + 1, Exit::Unwound),
            None => self.start_anew(block),
        }
    }

    #[inline(always)]
    fn depart(&mut self, run: &Run) {
        // The common ones are stored in place: a copy of a value just put together stalls.
        match run.op {
            _ if run.is(Run::ENDS_TRACE) => self.depart_rarely(run),
            Op::Call | Op::IndirectCall => {
                self.stack.pending = Pending::Frame(Entry::Call, run.next, self.end_of(run.block));
            }
            Op::Return => self.go_back(run.next),
            Op::IndirectJump => self.stack.pending = Pending::Indirect,
            Op::Other | Op::Jump | Op::Conditional => self.stack.pending = Pending::Direct,
            _ => self.depart_rarely(run),
        }
    }

    #[cold]
    fn depart_rarely(&mut self, run: &Run) {
        self.stack.pending = match run.op {
            _ if run.is(Run::ENDS_TRACE) => self.go_away(run),
            Op::FarCall => Pending::Frame(Entry::Call, run.next, self.end_of(run.block)),
            Op::FarReturn => return self.go_back(run.next),
            Op::SystemCall => Pending::Frame(Entry::SystemCall, run.next, self.end_of(run.block)),
            Op::Interrupt | Op::VmEntry => {
                Pending::Frame(Entry::Interrupt, run.next, self.end_of(run.block))
            }
            Op::SystemReturn | Op::InterruptReturn => self.leave_kernel(run.next),
            _ => Pending::Indirect,
        };
    }

    #[inline(always)]
    fn go_back(&mut self, target: BlockId) {
        let site = self.functions.site(target);
        site.was_returned_to = true;
        let address = site.start;
        match self.stack.frames[..] {
            [.., _, Frame { resumes_at, .. }] if resumes_at == address => {
                self.pop(Exit::Return);
                self.stack.pending = Pending::Direct;
            }
            _ => self.stack.pending = self.go_back_elsewhere(target, address),
        }
    }

    #[inline(never)]
    fn go_back_elsewhere(&mut self, target: BlockId, address: u64) -> Pending {
        let depth = self.stack.frames.len();
        if self.stack.inner_call.take() == Some(depth) {
            return Pending::Indirect;
        }
        let returning = self
            .stack
            .frames
            .iter()
            .rposition(|frame| frame.resumes_at == address);
        match (
            returning.filter(|&index| index > 0),
            self.stack.frames.last().copied(),
        ) {
            (Some(index), _) => self.return_from(index),
            (None, Some(top)) if depth == 1 && top.resumes_at == 0 => {
                self.pop(Exit::Return);
                self.stack.is_caller_revealed = true;
            }
            // A signal's handler returns to the code that asks the kernel to resume.
            (None, Some(top)) if top.origin == Entry::Untraced => {
                self.pop(Exit::Return);
                return Pending::Frame(Entry::Jump, target, top.resumes_at);
            }
            (None, _) if self.functions.site(target).is_entry => return Pending::Indirect,
            (None, _) => self.go_on_in(target),
        }
        Pending::Direct
    }

    #[inline(never)]
    fn leave_kernel(&mut self, target: BlockId) -> Pending {
        let is_to_kernel =
            self.functions.site(target).start >= self.flow.code.machine.kernel_start();
        let frames = &self.stack.frames;
        let is_border =
            |frame: &Frame| matches!(frame.origin, Entry::SystemCall | Entry::Interrupt);
        let border = match is_to_kernel {
            true => frames.iter().rposition(is_border),
            // Firmware has its handlers among its other code.
            false => (frames.iter())
                .position(|frame| self.functions.get(frame.function).is_kernel)
                .or_else(|| frames.iter().rposition(is_border)),
        };
        let expected = border.map_or(0, |index| frames[index].resumes_at);
        match border {
            // The kernel also returns to the next instruction, to serialise the CPU.
            _ if is_to_kernel
                && expected != self.functions.site(target).start
                && frames.last().map(|top| top.function)
                    == Some(self.functions.site(target).function) =>
            {
                return Pending::Direct;
            }
            Some(index) => self.return_from(index),
            None => {}
        }
        self.land(target, expected)
    }

    #[inline(never)]
    fn go_away(&mut self, run: &Run) -> Pending {
        match run.op {
            Op::Return | Op::FarReturn => {
                Pending::Away(self.pop(Exit::Return).map_or(0, |it| it.resumes_at))
            }
            Op::Jump | Op::IndirectJump | Op::FarJump => {
                Pending::Away(self.pop(Exit::Jump).map_or(0, |it| it.resumes_at))
            }
            // All that is traced is the kernel.
            Op::SystemReturn | Op::InterruptReturn => {
                self.return_from(0);
                Pending::Away(0)
            }
            _ => Pending::Away(self.end_of(run.block)),
        }
    }

    /// The flow comes back from the kernel or from code that is not traced.
    fn land(&mut self, block: BlockId, mut expected: u64) -> Pending {
        let site = *self.functions.site(block);
        let (code, isa) = (&self.flow.code, self.flow.code.isa);
        let after_restart = (site.start).wrapping_add(isa.system_call_bytes(code.mode(block)));
        let is_at = |expected: u64| site.start == expected || after_restart == expected;
        let is_interrupted =
            |frame: &Frame| frame.origin == Entry::Untraced && is_at(frame.resumes_at);
        let is_empty = self.stack.frames.is_empty();
        // After a software interrupt, or an instruction that the kernel emulated.
        let is_just_after = !site.is_entry && site.start.wrapping_sub(expected) <= isa.most_bytes();
        if self.has_new_program() || is_empty {
            self.unwind(0, Exit::Unwound);
            match is_empty && site.is_entry && self.stack.now.instructions > 0 {
                true => self.push(site.function, Entry::Untraced, Entry::Untraced, 0),
                false => self.start_anew(block),
            }
        } else if is_at(expected) {
        } else if let Some(index) = self.stack.frames.iter().rposition(is_interrupted) {
            self.return_from(index);
        } else if is_just_after {
        } else if site.is_entry || !site.is_named && !site.was_returned_to {
            // One signal may follow another with no instruction between.
            if self.stack.frames.last().is_some_and(|top| top.is_restorer) {
                expected = self.pop(Exit::Return).map_or(0, |it| it.resumes_at);
            }
            return Pending::Frame(Entry::Untraced, block, expected);
        } else {
            self.go_on_in(block);
        }
        Pending::Direct
    }

    fn has_new_program(&mut self) -> bool {
        let (stack, machine) = (&mut *self.stack, &self.flow.code.machine);
        let Some(task) = stack
            .task
            .filter(|_| stack.now.nanoseconds > stack.program_end)
        else {
            return false;
        };
        let end = machine.end_of_program(task.pid, stack.now.nanoseconds);
        std::mem::replace(&mut stack.program_end, end) != 0
    }

    #[inline(never)]
    fn mark(&mut self, mark: &Mark, now: Reading, is_lost: &mut bool) {
        let [from, to] = mark.blocks;
        let is_leaving = matches!(
            mark.what,
            What::Interrupt(_) | What::Gap(_) | What::End | What::Transaction(Transaction::Abort)
        );
        if is_leaving {
            self.begin_pending_frame();
        }
        match mark.what {
            What::Gap(gap) => {
                *is_lost |= !matches!(
                    gap.fault,
                    Fault::NoCode | Fault::Mismatch | Fault::EndlessLoop
                );
            }
            What::Begin(_) if std::mem::take(is_lost) => self.forget(),
            _ => {}
        }
        // The time that a gap takes is nobody's.
        if !matches!(mark.what, What::Gap(_)) && self.stack.pending != Pending::Hidden {
            self.stack.now = now;
        }
        let address = mark.from.unwrap_or(0);
        self.stack.pending = match mark.what {
            What::Interrupt(_) if mark.ends_trace => {
                self.arrive(from, now.nanoseconds);
                Pending::Away(address)
            }
            What::Interrupt(_) => {
                self.arrive(from, now.nanoseconds);
                Pending::Frame(Entry::Interrupt, to, address)
            }
            What::Transaction(Transaction::Abort) if mark.ends_trace => Pending::Away(0),
            What::Transaction(Transaction::Abort) => Pending::Indirect,
            What::Gap(gap) if gap.fault == Fault::NoCode => Pending::Hidden,
            What::Gap(_) | What::End => {
                self.forget();
                Pending::Direct
            }
            What::Begin(cause) => self.begin(to, cause, now),
            _ => return,
        };
    }

    fn begin(&mut self, block: BlockId, cause: Cause, now: Reading) -> Pending {
        let address = self.functions.site(block).start;
        let is_back = |frame: &Frame| frame.resumes_at == address && frame.origin != Entry::Unknown;
        match (self.stack.pending, cause) {
            (Pending::Away(expected), Cause::Enabled) => return self.land(block, expected),
            (Pending::Away(expected), _) if expected == address => return Pending::Direct,
            (Pending::Hidden, _) if self.stack.frames.last().is_some_and(is_back) => {
                self.stack.now = now;
                self.pop(Exit::Return);
                return Pending::Direct;
            }
            _ => self.forget(),
        }
        self.stack.now = now;
        self.has_new_program();
        self.start_anew(block);
        Pending::Direct
    }
}
