//! perf's samples of a CoreSight trace, with its quirks.
//!
//! perf sees ranges, exceptions and restarts. It tells of a branch only when the next range comes,
//! and as the last thing that happened after the range before.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use sillage_coresight::Table;
use sillage_flow::{BlockId, Code, Faults, Flow, Op, Piece, Run, Step, Vector, What};
use sillage_perf::attr::Attr;
use sillage_perf::script::Wanted;

use super::flags::{self, ASYNC, BRANCH, CALL, INTERRUPT, RETURN, SYSTEM, TRACE_BEGIN, TRACE_END};
use super::line::{Event, Line, Place};
use super::options::{Itrace, Period};
use super::ring::Hop;
use super::stack::Stack;
use super::writer::{Author, NOBODY, Writer, thread_name};

/// A bit of the event's configuration.
const TIMESTAMPS: u64 = 1 << 28;

pub fn is_timeless(options: &Itrace, traced: &Attr) -> bool {
    options.is_timeless || traced.config & TIMESTAMPS == 0
}

pub fn write(
    flow: &Arc<Flow>,
    wanted: &Wanted,
    writer: &mut Writer<'_>,
    faults: &mut Faults,
) -> io::Result<()> {
    let (script, options) = (writer.script, writer.options);
    let is_timeless =
        crate::perf_script::traced(script.file).is_none_or(|it| is_timeless(options, it));
    // Without times, perf takes one queue after another, and does not keep its sources apart.
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for (index, buffer) in flow.buffers.iter().enumerate() {
        let thread = match buffer.schedule.turns() {
            &[(0, Some(task))] => Ok(task),
            _ => Err(buffer.cpu),
        };
        queues
            .entry(is_timeless.then_some(thread))
            .or_default()
            .push(index);
    }
    for buffers in queues.into_values() {
        let mut lanes = BTreeMap::new();
        for piece in super::reader(flow, script, wanted, buffers.into_iter()) {
            let lane = lanes.entry((!is_timeless).then_some(piece.buffer()));
            let lane = lane.or_insert_with(|| Lane::new(options));
            if is_timeless
                && lane
                    .last
                    .as_ref()
                    .is_some_and(|last| fragment_of(last, flow) != fragment_of(&piece, flow))
            {
                lane.end(writer);
            }
            piece.marks().iter().for_each(|mark| faults.note(mark));
            lane.read(piece, writer)?;
        }
        lanes.values_mut().for_each(|lane| lane.end(writer));
    }
    Ok(())
}

/// Where its AUX record's data starts.
fn fragment_of(piece: &Piece, flow: &Flow) -> Option<u64> {
    let buffer = &flow.buffers[piece.buffer()];
    let (_, chunk) = buffer
        .stream
        .chunk(buffer.slices[piece.checkpoint.slice].bytes.start)?;
    Some(chunk.bytes.start)
}

/// The last run, which is of no block after a restart.
#[derive(Clone, Copy)]
struct Before {
    block: BlockId,
    op: Op,
    is_taken: bool,
    goes_on: bool,
}

const RESTARTED: Before = Before {
    block: BlockId::UNKNOWN,
    op: Op::Other,
    is_taken: true,
    goes_on: false,
};

struct Lane {
    /// Between two samples. perf takes any unit for instructions.
    period: u64,
    /// Since the last sample.
    instructions: u64,
    before: Before,
    /// The flags of the exception that followed it.
    exception: Option<u16>,
    /// The way into the range at hand.
    entry: Option<([Place; 2], u16)>,
    has_branches: bool,
    is_ete: bool,
    stack: Stack,
    last: Option<Piece>,
}

/// Where lines go, and whose they are.
struct Out<'w, 'a, 'p> {
    writer: &'w mut Writer<'a>,
    author: Author<'p>,
    ticks: u64,
}

impl<'w, 'a, 'p> Out<'w, 'a, 'p> {
    fn new(piece: &'p Piece, writer: &'w mut Writer<'a>) -> Self {
        let (flow, task, ticks) = (writer.flow, piece.task().unwrap_or(NOBODY), piece.begin());
        let (cpu, name) = (
            flow.buffers[piece.buffer()].cpu,
            thread_name(flow, task.tid, ticks),
        );
        let author = Author::new(task, cpu, name, piece.marks());
        Self {
            writer,
            author,
            ticks,
        }
    }

    #[inline(never)]
    fn line(
        &mut self,
        event: Event,
        [from, to]: [Place; 2],
        flags: u16,
        number: u64,
        stack: &Stack,
    ) {
        let (order, ticks, work) = (0, self.ticks, [0; 2]);
        let line = Line {
            order,
            from,
            to,
            ticks,
            event,
            flags,
            number,
            work,
        };
        self.writer.line(&line, &mut self.author, stack);
    }
}

impl Lane {
    fn new(options: &Itrace) -> Self {
        let mut stack = Stack::default();
        stack.branches.keep(options.last_branches);
        Self {
            period: match options.instructions {
                Some(
                    Period::Instructions(count) | Period::Ticks(count) | Period::Nanoseconds(count),
                ) => count.max(1),
                None => u64::MAX,
            },
            instructions: 0,
            before: RESTARTED,
            exception: None,
            entry: None,
            has_branches: options.branches != 0,
            is_ete: false,
            stack,
            last: None,
        }
    }

    fn read(&mut self, piece: Piece, writer: &mut Writer<'_>) -> io::Result<()> {
        let (flow, out) = (writer.flow, &mut Out::new(&piece, writer));
        let source = flow.buffers[piece.buffer()].source.as_ref();
        self.is_ete =
            source.is_some_and(|it| it.protocol == sillage_coresight::Protocol::Ete.name());
        if piece.marks().is_empty() && flow.timebase.is_none() && !self.has_branches {
            for run in piece.runs() {
                self.run(run, out)?;
            }
        } else {
            let mut steps = piece.steps();
            while let Some(step) = steps.next() {
                out.ticks = steps.moment.now.ticks;
                match step {
                    Step::Run(run) => self.run(run, out)?,
                    Step::Mark(mark) => self.mark(&mark.what, out),
                }
            }
        }
        out.writer.write_if_full()?;
        self.last = Some(piece.clone());
        Ok(())
    }

    #[inline(always)]
    fn run(&mut self, run: &Run, out: &mut Out<'_, '_, '_>) -> io::Result<()> {
        let (from, to) = (Place::last(self.before.block), Place::start(run.block));
        let is_kept = self.before.is_taken & (self.before.block != BlockId::UNKNOWN);
        self.stack
            .branches
            .push_if(Hop { from, to, flags: 0 }, is_kept);
        self.instructions += u64::from(run.instructions);
        if self.instructions >= self.period || self.has_branches {
            self.write_run(run, out)?;
        }
        self.exception = None;
        self.before = Before {
            block: run.block,
            op: run.op,
            is_taken: run.is(Run::TAKEN),
            goes_on: run.is(Run::GOES_ON),
        };
        Ok(())
    }

    /// A range's samples come before the branch that led to it.
    #[inline(never)]
    fn write_run(&mut self, run: &Run, out: &mut Out<'_, '_, '_>) -> io::Result<()> {
        let (before, code) = (self.before, &*out.writer.flow.code);
        let flags = match (self.entry, self.flags()) {
            (Some((_, flags)), _) if before.goes_on => flags,
            (_, flags)
                if flags == BRANCH | RETURN | INTERRUPT && follows_system_call(run.block, code) =>
            {
                BRANCH | RETURN | SYSTEM
            }
            (_, flags) => flags,
        };
        if before.is_taken {
            let from = if before.block == BlockId::UNKNOWN {
                Place::NONE
            } else {
                Place::last(before.block)
            };
            self.entry =
                Some(([from, Place::start(run.block)], flags)).filter(|_| self.has_branches);
        }
        while self.instructions >= self.period {
            self.instructions -= self.period;
            let (block, index) = (run.block, run.instructions - 1 - self.instructions as u16);
            out.line(
                Event::Instruction,
                [Place { block, index }, Place::NONE],
                flags,
                self.period,
                &self.stack,
            );
            out.writer.write_if_full()?;
        }
        if let Some((ends, flags)) = self.entry.take_if(|_| !run.is(Run::GOES_ON)) {
            out.line(Event::Branch, ends, flags, 1, &self.stack);
        }
        out.writer.write_if_full()
    }

    /// Those of the last range's end.
    fn flags(&self) -> u16 {
        match (self.exception, self.before.op) {
            _ if self.before.block == BlockId::UNKNOWN => BRANCH | TRACE_BEGIN,
            (Some(flags), _) => flags,
            (_, Op::IndirectJump) => BRANCH | RETURN,
            (_, Op::SystemCall | Op::Interrupt) if self.is_ete => 0,
            (_, op) => flags::of(op),
        }
    }

    fn mark(&mut self, what: &What, out: &mut Out<'_, '_, '_>) {
        match *what {
            _ if self.before.block == BlockId::UNKNOWN => {}
            What::Interrupt(Some(vector)) => {
                (self.exception, self.before.is_taken) = (Some(flags_of(vector)), true)
            }
            What::Restart => {
                let flags = self.flags() | BRANCH | TRACE_END;
                self.sample_the_rest(flags, out);
                if self.has_branches {
                    out.line(
                        Event::Branch,
                        [Place::last(self.before.block), Place::NONE],
                        flags,
                        1,
                        &self.stack,
                    );
                }
                self.stack.branches.clear();
                self.before = RESTARTED;
            }
            _ => {}
        }
    }

    /// So that no branch of the ring goes untold.
    fn sample_the_rest(&mut self, flags: u16, out: &mut Out<'_, '_, '_>) {
        let options = out.writer.options;
        if options.last_branches > 0
            && options.instructions.is_some()
            && self.before.block != BlockId::UNKNOWN
        {
            let (ends, period) = (
                [Place::last(self.before.block), Place::NONE],
                std::mem::take(&mut self.instructions),
            );
            out.line(Event::Instruction, ends, flags, period, &self.stack);
        }
    }

    fn end(&mut self, writer: &mut Writer<'_>) {
        if let Some(piece) = self.last.take() {
            self.sample_the_rest(self.flags(), &mut Out::new(&piece, writer));
        }
    }
}

fn flags_of(vector: Vector) -> u16 {
    let trap = BRANCH | CALL | INTERRUPT;
    match (Table::of(vector), vector.number) {
        (Table::Etm4, 0 | 1 | 4 | 6 | 7 | 14 | 15) | (Table::Etm3, 1 | 4 | 8 | 14 | 15) => {
            trap | ASYNC
        }
        (Table::Etm4, 2 | 3 | 10..=12 | 16..=31) | (Table::Etm3, 2 | 3 | 5 | 9 | 11..=13) => trap,
        (Table::Etm3, 10) => BRANCH | CALL | SYSTEM,
        // perf 6.1 knows no exception of ETE.
        _ => 0,
    }
}

#[cold]
fn follows_system_call(block: BlockId, code: &Code) -> bool {
    let mode = code.mode(block);
    let (length, mut is_call) = (code.isa.system_call_bytes(mode), false);
    let address = code.address(block).wrapping_sub(length);
    if let Some(region) = code.region(block).filter(|it| it.holds(address)) {
        code.isa.decode(
            &code.machine.code(region, address, length),
            address,
            mode,
            &mut |it| {
                is_call = it.op == Op::SystemCall;
                false
            },
        );
    }
    is_call
}
