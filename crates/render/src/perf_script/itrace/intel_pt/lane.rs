//! One buffer's steps as the samples that perf makes of them, with its times.

use sillage_flow::{
    BlockId, Cause, Depth, Fault, Flow, Mark, Piece, Run, Step, Steps, Transaction, What,
};

use super::period::Schedule;
use crate::perf_script::itrace::flags::{
    self, ABORT, ASYNC, BRANCH, CALL, INTERRUPT, TRACE_BEGIN, TRACE_END,
};
use crate::perf_script::itrace::line::{Event, Line, Place};
use crate::perf_script::itrace::options::{Itrace, Period};

pub struct Lane<'a> {
    flow: &'a Flow,
    options: &'a Itrace,
    /// The branches that make lines. A stack needs those that are not shown too.
    branches: u16,
    pub lines: Vec<Line>,
    schedule: Option<Schedule>,

    /// The time that is printed. It goes back only after an estimate.
    ticks: u64,
    /// The latest that it has been since the last line.
    order: u64,
    /// Where the flow was last, and the flags of the instruction that was last looked at.
    at: Place,
    last_flags: u16,
    /// The ends of the step before, if a change of frequency now would belong to it.
    joined: Option<[Place; 2]>,
    ratio: u8,
    is_lost: bool,
    /// perf repeats the last offset for a sync point that it had to search for.
    sync_offset: u64,
    is_searching: bool,

    /// The cycles were counted up to the packet at hand.
    is_cycle_exact: bool,
    /// Instructions and cycles: now, if both are known; and at the last branch and instruction
    /// lines that had them.
    work: Option<[u64; 2]>,
    reported: [[u64; 2]; 2],
    /// The count at the last sample of an instruction.
    sampled: u64,
}

impl<'a> Lane<'a> {
    pub fn new(flow: &'a Flow, options: &'a Itrace, branches: u16) -> Self {
        let schedule = options.instructions.map(|period| match period {
            Period::Instructions(count) => Schedule::of_instructions(count),
            Period::Ticks(count) => Schedule::of_ticks(count),
            Period::Nanoseconds(count) => {
                Schedule::of_ticks(flow.timebase.map_or(count, |it| it.ticks_in(count)))
            }
        });
        Self {
            flow,
            options,
            branches,
            lines: Vec::new(),
            schedule,
            ticks: 0,
            order: 0,
            at: Place::NONE,
            last_flags: 0,
            joined: None,
            ratio: 0,
            is_lost: false,
            sync_offset: 0,
            is_searching: true,
            is_cycle_exact: false,
            work: None,
            reported: [[0; 2]; 2],
            sampled: 0,
        }
    }

    /// Replaces the lines with those of the buffer's next piece.
    pub fn read(&mut self, piece: &Piece) {
        self.lines.clear();
        let (mut steps, mut marks) = (piece.steps(), 0);
        while let Some(step) = steps.next() {
            if steps.has_new_tick {
                self.is_cycle_exact = steps.latest.is_cycle_exact;
            }
            match step {
                Step::Run(run) => self.run(run, &steps),
                Step::Mark(mark) => {
                    self.mark(mark, marks, &steps);
                    marks += 1;
                }
            }
        }
    }

    #[inline(always)]
    fn reach(&mut self, ticks: u64) {
        self.ticks = self.ticks.max(ticks);
        self.order = self.order.max(self.ticks);
    }

    /// For a step that a packet told of.
    #[inline(always)]
    fn read_clock(&mut self, steps: &Steps<'_>) {
        let is_exact = std::mem::take(&mut self.is_cycle_exact);
        self.work = is_exact.then_some([steps.moment.instructions, steps.latest.cycles]);
        self.reach(steps.moment.now.ticks);
    }

    /// perf trusts its estimate more than the clock where a program gets the CPU.
    fn estimate_on_entry(&mut self, [from, to]: [Place; 2], steps: &Steps<'_>) {
        let (code, kernel) = (&self.flow.code, self.flow.code.machine.kernel_start());
        let is_user = |place: Place| (1..kernel).contains(&place.address(code));
        if !is_user(from) && is_user(to) {
            self.ticks = self.flow.estimated_ticks(&steps.moment);
            self.reach(0);
        }
    }

    #[inline(always)]
    fn push(&mut self, event: Event, [from, to]: [Place; 2], flags: u16, number: u64) {
        let mut work = [0; 2];
        if let (Some(now), Some(reported)) = (self.work, self.reported.get_mut(event as usize))
            && now[1] != reported[1]
        {
            work = [now[0] - reported[0], now[1].wrapping_sub(reported[1])];
            *reported = now;
        }
        self.lines.push(Line {
            order: std::mem::take(&mut self.order),
            ticks: self.ticks,
            from,
            to,
            event,
            flags,
            number,
            work,
        });
    }

    #[inline(always)]
    fn branch(&mut self, ends: [Place; 2], flags: u16) {
        if flags & self.branches != 0 {
            // One that is only for the stack leaves its cycles to the next that is shown.
            self.work = self.work.filter(|_| flags & self.options.branches != 0);
            self.push(Event::Branch, ends, flags, 1);
        }
    }

    #[inline(always)]
    fn sample(&mut self, ends: [Place; 2], flags: u16, count: u64) {
        let period = count - std::mem::replace(&mut self.sampled, count);
        self.push(Event::Instruction, ends, flags, period);
    }

    /// Returns whether the last instruction is a sample too, which is left to the caller.
    #[inline(always)]
    fn sample_before_last(&mut self, run: &Run, flags: u16, steps: &Steps<'_>) -> bool {
        let (first, mut done) = (steps.moment.instructions - u64::from(run.instructions), 0);
        let start = match steps.latest.ticks {
            0 => first,
            ticks => ticks.saturating_add(first.saturating_sub(steps.latest.instructions)),
        };
        while let Some(schedule) = &mut self.schedule
            && let Some(passed) =
                schedule.pass(run.instructions - done, start.saturating_add(done.into()))
        {
            done += passed;
            if done == run.instructions {
                return true;
            }
            let (block, index) = (run.block, done - 1);
            self.reach(0);
            let ends = [Place { block, index }, Place::NONE];
            self.sample(ends, flags, first + u64::from(done));
        }
        false
    }

    #[inline(always)]
    fn run(&mut self, run: &Run, steps: &Steps<'_>) {
        let mut flags = u16::from(run.is(Run::IN_TRANSACTION)) * flags::IN_TRANSACTION;
        (self.work, self.joined) = (None, None);
        let is_sampled = self.schedule.is_some() && self.sample_before_last(run, flags, steps);
        match run.is(Run::TIMED) {
            true => self.read_clock(steps),
            false => self.reach(0),
        }
        self.at = Place::start(run.next);
        self.last_flags = flags::of(run.op);
        flags |= self.last_flags;
        let is_branch = run.is(Run::TAKEN | Run::ENDS_TRACE);
        let to = if is_branch { self.at } else { Place::NONE };
        let ends = [Place::last(run.block), to];
        if run.is(Run::ENDS_TRACE) {
            flags |= TRACE_END;
            self.end(ends);
        } else if flags::may_leave_kernel(run.op) {
            self.estimate_on_entry(ends, steps);
        }
        if is_sampled {
            self.sample(ends, flags, steps.moment.instructions);
        }
        if is_branch {
            self.branch(ends, flags);
        }
    }

    fn end(&mut self, [from, to]: [Place; 2]) {
        self.at = if to == Place::NONE { from } else { to };
        self.schedule.iter_mut().for_each(Schedule::pause);
    }

    #[inline(never)]
    fn mark(&mut self, mark: &Mark, number: u64, steps: &Steps<'_>) {
        let place = |address: Option<u64>, block: BlockId| {
            address.map_or(Place::NONE, |_| Place::start(block))
        };
        let [from, to] = [
            place(mark.from, mark.blocks[0]),
            place(mark.to, mark.blocks[1]),
        ];
        let in_transaction = u16::from(mark.is_in_transaction) * flags::IN_TRANSACTION;
        let ending = u16::from(mark.ends_trace) * TRACE_END;
        let (options, joined) = (self.options, self.joined.take());
        self.work = None;
        let event = match mark.what {
            What::PageTable { .. } | What::Vmcs { .. } => return self.joined = joined,
            What::Gap(gap) => return self.gap(gap.fault, from, number, steps),
            What::Sync { ticks, offset } => {
                if !std::mem::take(&mut self.is_searching) {
                    self.sync_offset = offset;
                }
                self.reach(if ticks == 0 {
                    steps.moment.now.ticks
                } else {
                    ticks
                });
                let ends = if self.is_lost { [to, from] } else { [from, to] };
                (self.joined, self.is_lost) = (Some(ends), self.is_lost && from == Place::NONE);
                self.is_cycle_exact = false;
                if options.power {
                    self.push(Event::Sync, ends, 0, self.sync_offset);
                }
                return;
            }
            What::Begin(Cause::Sync) => {
                return (self.at, self.joined) = (to, joined);
            }
            What::Begin(_) => {
                self.read_clock(steps);
                self.estimate_on_entry([from, to], steps);
                (self.at, self.joined, self.is_lost) = (to, Some([from, to]), false);
                return self.branch([from, to], BRANCH | TRACE_BEGIN | in_transaction);
            }
            What::End if options.depth == Depth::Whole || to == Place::NONE => {
                return self.end([self.at, to]);
            }
            What::End => {
                self.read_clock(steps);
                return self.branch([from, to], BRANCH | TRACE_BEGIN | TRACE_END);
            }
            What::Interrupt(_) | What::Transaction(Transaction::Abort) => {
                self.read_clock(steps);
                self.estimate_on_entry([from, to], steps);
                (self.at, self.last_flags) = (to, 0);
                if mark.ends_trace {
                    self.end([from, to]);
                }
                let flags = match mark.what {
                    What::Interrupt(_) if to == Place::NONE => BRANCH | ASYNC | ending,
                    What::Interrupt(_) => BRANCH | CALL | ASYNC | INTERRUPT | ending,
                    _ => BRANCH | ABORT | ending,
                };
                if flags & ABORT != 0 && options.transactions {
                    self.push(Event::Transaction, [from, to], flags, 1);
                }
                return self.branch([from, to], flags);
            }
            What::Reached => {
                if joined != Some([from, to]) {
                    self.read_clock(steps);
                }
                self.at = from;
                if self.schedule.is_some() {
                    self.reach(0);
                    self.push(Event::Instruction, [from, to], 0, 1);
                    self.move_last_before(|line| {
                        matches!(line.event, Event::Transaction | Event::Ptwrite)
                            && line.from == from
                    });
                }
                return;
            }
            What::Frequency { ratio } => return self.frequency(ratio, joined, number, steps),
            What::Transaction(_) => options.transactions.then_some(Event::Transaction),
            What::Ptwrite { .. } => options.ptwrites.then_some(Event::Ptwrite),
            _ if !options.power => None,
            What::Mwait { .. } => Some(Event::Mwait),
            What::PowerEntry { .. } => Some(Event::PowerEntry),
            What::ExecutionStop => Some(Event::ExecutionStop),
            What::PowerExit { .. } => Some(Event::PowerExit),
            _ => None,
        };
        self.read_clock(steps);
        if mark.from.is_some() {
            (self.at, self.last_flags) = (from, 0);
        }
        match event {
            Some(Event::Transaction) => {
                self.push(Event::Transaction, [self.at, to], in_transaction, 1)
            }
            Some(event) => self.tell(event, [self.at, to], number),
            None => {}
        }
    }

    /// For an event with a payload.
    fn tell(&mut self, event: Event, ends: [Place; 2], number: u64) {
        let flags = self.last_flags * u16::from(ends[0] != Place::NONE);
        self.push(event, ends, flags, number);
    }

    fn frequency(&mut self, ratio: u8, joined: Option<[Place; 2]>, number: u64, steps: &Steps<'_>) {
        self.joined = joined;
        if std::mem::replace(&mut self.ratio, ratio) == ratio {
            return;
        }
        if joined.is_none() {
            self.read_clock(steps);
        }
        if self.options.power {
            self.tell(
                Event::Frequency,
                joined.unwrap_or([self.at, Place::NONE]),
                number,
            );
            // It comes before the branch that it belongs to.
            self.move_last_before(|line| {
                line.event == Event::Branch && joined == Some([line.from, line.to])
            });
        }
    }

    /// Makes the last two lines change places, if the earlier passes `test`.
    fn move_last_before(&mut self, test: impl FnOnce(&Line) -> bool) {
        if let [.., before, last] = &mut self.lines[..]
            && test(before)
        {
            std::mem::swap(before, last);
            std::mem::swap(&mut before.order, &mut last.order);
        }
    }

    /// Its line is always made, since it may empty a stack.
    fn gap(&mut self, fault: Fault, from: Place, number: u64, steps: &Steps<'_>) {
        if fault != Fault::Unrecorded {
            self.ticks = self.flow.estimated_ticks(&steps.moment);
        }
        self.push(Event::Error, [from, Place::NONE], 0, number);
        self.is_lost = matches!(fault, Fault::NoCode | Fault::Mismatch | Fault::EndlessLoop);
        self.at = Place::NONE;
        if matches!(fault, Fault::Unrecorded | Fault::DataLost | Fault::Damage) {
            self.end([Place::NONE; 2]);
            self.is_searching = true;
        }
    }
}
