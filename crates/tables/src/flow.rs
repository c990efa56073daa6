//! The tables of an instruction trace.

use sillage_flow::calls::{Exit, Functions, Listener, Stack, Tracker};
use sillage_flow::{BlockId, ByBlock, Faults, Flow, Instruction, Piece, Reader, Run, Step, What};
use sillage_model::Severity;

use crate::Scan;
use crate::reading::{Family, Reading};
use crate::source::{ShiftedFlow, with_help};
use crate::table::Kind::{Address, Integer, Text};
use crate::table::{Column, Definition};
use crate::writer::Writer;

const CPU: Column = (
    "cpu",
    Integer,
    "The CPU that ran it, if the recording tells.",
);
const PID: Column = ("pid", Integer, "The process that ran.");
const TID: Column = ("tid", Integer, "The thread that ran.");

pub static BRANCHES: Definition = Definition {
    name: "branches",
    description: "Each taken branch, and what happened between them, as `sillage flow --show branches` lists them.",
    family: Family::Branches,
    columns: &[
        (
            "time_ns",
            Integer,
            "That of the last timing packet before it. Many branches share one.",
        ),
        CPU,
        PID,
        TID,
        (
            "kind",
            Text,
            "branch; or begin, end, interrupt, error, gap, or one of the hardware's events.",
        ),
        (
            "op",
            Text,
            "The instruction's kind, such as conditional, call or return.",
        ),
        ("from_address", Address, "Of the instruction."),
        ("to_address", Address, "Where it went."),
        ("function", Text, "The function that holds the instruction."),
        ("to_function", Text, "The function where it went."),
        ("binary", Text, "The file that holds the instruction."),
        (
            "buffer",
            Integer,
            "The stream of packets that has it. The counts are that stream's own.",
        ),
        (
            "instruction_count",
            Integer,
            "The instructions decoded so far.",
        ),
        (
            "cycle_count",
            Integer,
            "The core's cycles so far, if the trace counts them.",
        ),
        ("segment", Integer, "It grows at each gap in the flow."),
        ("error", Text, "For the kind error, why the flow was lost."),
    ],
};

pub static CALLS: Definition = Definition {
    name: "calls",
    description: "Each call of a function, in the order of their ends.",
    family: Family::Calls,
    columns: &[
        (
            "begin_ns",
            Integer,
            "When it began, as finely as the timing packets tell.",
        ),
        ("duration_ns", Integer, "With its callees."),
        CPU,
        PID,
        TID,
        (
            "function",
            Text,
            "Its name, or else its binary and its offset.",
        ),
        ("binary", Text, "The file that holds it."),
        (
            "caller",
            Text,
            "The function that called it, if that was seen to run.",
        ),
        (
            "depth",
            Integer,
            "How many of its callers were known by its end.",
        ),
        (
            "entry",
            Text,
            "call, jump, syscall, interrupt, untraced or unknown.",
        ),
        ("exit", Text, "return, jump, unwound, gap or end."),
        (
            "begin_instruction",
            Integer,
            "How many instructions its thread had run when it began.",
        ),
        ("instructions", Integer, "With its callees."),
        ("self_instructions", Integer, "Without its callees."),
        (
            "cycles",
            Integer,
            "With its callees, if the trace counts them.",
        ),
    ],
};

/// Gives `take` each piece in order, and then keeps what was amiss.
fn each_piece(reading: &mut Reading<'_>, opened: &ShiftedFlow, mut take: impl FnMut(&Piece)) {
    let (flow, mut faults) = (&opened.flow, Faults::default());
    for piece in Reader::new(flow, Default::default(), reading.source.opening.jobs) {
        if reading.flow().is_break() {
            break;
        }
        piece.marks().iter().for_each(|mark| faults.note(mark));
        take(&piece);
    }
    for notice in opened.notices.iter().cloned().chain(faults.notices(flow)) {
        match notice.severity {
            Severity::Error => reading.damage.add(notice),
            Severity::Note => {}
            _ => reading.damage.warnings.push(with_help(&notice)),
        }
    }
}

/// An address, with a block in the same binary.
type Place = (BlockId, u64);

/// A taken branch, or what happened between two.
struct Branch {
    kind: &'static str,
    op: Option<&'static str>,
    from: Option<Place>,
    to: Option<Place>,
    error: Option<&'static str>,
}

impl Branch {
    /// `None` for a step that has no row.
    fn of(step: Step<'_>, flow: &Flow, blocks: &mut ByBlock<Vec<Instruction>>) -> Option<Self> {
        match step {
            Step::Run(run) if run.is(Run::TAKEN) => {
                let all = blocks.get(run.block, || flow.code.instructions(run.block));
                let last = all.get(usize::from(run.instructions).saturating_sub(1));
                let next = (run.next != BlockId::UNKNOWN).then_some(run.next);
                Some(Self {
                    kind: "branch",
                    op: last.map(|it| it.op.name()),
                    from: last.map(|it| (run.block, it.address)),
                    to: next.map(|block| (block, flow.code.address(block))),
                    error: None,
                })
            }
            Step::Run(_) => None,
            Step::Mark(mark) => Some(Self {
                kind: mark.what.kind()?,
                op: None,
                from: mark.from.map(|address| (mark.blocks[0], address)),
                to: mark.to.map(|address| (mark.blocks[1], address)),
                error: match mark.what {
                    What::Gap(gap) if gap.fault.is_error() => Some(gap.fault.name()),
                    _ => None,
                },
            }),
        }
    }
}

fn function_at(flow: &Flow, place: Option<Place>) -> Option<&str> {
    let (block, address) = place?;
    Some(flow.code.locate(block, address)?.symbol?.name)
}

fn binary_at(flow: &Flow, place: Option<Place>) -> Option<&str> {
    let (block, address) = place?;
    flow.code.locate(block, address)?.binary
}

pub fn branches(reading: &mut Reading<'_>) -> Result<(), String> {
    let Some(mut out) = reading.writer(&BRANCHES) else {
        return Ok(());
    };
    let opened = reading.source.flow()?;
    let (flow, scan, mut blocks) = (&*opened.flow, reading.scan, ByBlock::default());
    each_piece(reading, &opened, |piece| {
        let (buffer, task, mut steps) = (piece.buffer(), piece.task(), piece.steps());
        while let Some(step) = steps.next() {
            let Some(branch) = Branch::of(step, flow, &mut blocks) else {
                continue;
            };
            let moment = steps.moment;
            let time = flow.nanoseconds(moment.now.ticks);
            let time = time.map(|it| it.cast_signed().saturating_add(opened.shift));
            if !scan.has(time) {
                continue;
            }
            out.push_with(|column| match column {
                0 => time.into(),
                1 => flow.buffers[buffer].cpu.into(),
                2 => task.and_then(|it| it.process()).map(i64::from).into(),
                3 => task.map(|it| i64::from(it.tid)).into(),
                4 => branch.kind.into(),
                5 => branch.op.into(),
                6 => branch.from.map(|(_, address)| address).into(),
                7 => branch.to.map(|(_, address)| address).into(),
                8 => function_at(flow, branch.from).into(),
                9 => function_at(flow, branch.to).into(),
                10 => binary_at(flow, branch.from).into(),
                11 => (buffer as u64).into(),
                12 => moment.instructions.into(),
                13 => flow.has_cycles.then_some(moment.now.cycles).into(),
                14 => moment.segment.into(),
                _ => branch.error.into(),
            });
        }
    });
    Ok(())
}

struct Calls<'a, 'w> {
    flow: &'a Flow,
    shift: i64,
    scan: &'a Scan,
    out: &'a mut Writer<'w>,
    /// By stack and by frame, the instructions of its callees so far.
    inner: Vec<Vec<u64>>,
    /// By function.
    labels: Vec<String>,
}

impl Listener for Calls<'_, '_> {
    const HEARS_STEPS: bool = false;

    fn enter(&mut self, stack: &Stack, functions: &Functions<'_>) {
        self.inner
            .resize_with(self.inner.len().max(stack.index + 1), Vec::new);
        self.inner[stack.index].push(0);
        let new = functions.all()[self.labels.len()..].iter();
        self.labels
            .extend(new.map(|function| function.label().to_string()));
    }

    fn leave(&mut self, stack: &Stack, functions: &Functions<'_>, exit: Exit) {
        let Some((frame, callers)) = stack.frames.split_last() else {
            return;
        };
        let (began, now, inner) = (frame.began, stack.now, &mut self.inner[stack.index]);
        let instructions = now.instructions - began.instructions;
        let own = instructions.saturating_sub(inner.pop().unwrap_or(0));
        inner
            .last_mut()
            .into_iter()
            .for_each(|caller| *caller += instructions);
        let begin = Some(began.nanoseconds as i64).filter(|&time| time != 0);
        let begin = begin.map(|time| time.saturating_add(self.shift));
        if !self.scan.has(begin) {
            return;
        }
        let [function, caller] =
            [Some(frame), callers.last()].map(|frame| frame.map(|it| it.function.0 as usize));
        let label = |function: Option<usize>| {
            function
                .and_then(|it| self.labels.get(it))
                .map(String::as_str)
        };
        self.out.push(&[
            begin.into(),
            begin
                .map(|_| now.nanoseconds.saturating_sub(began.nanoseconds))
                .into(),
            stack.cpu.into(),
            stack
                .task
                .and_then(|task| task.process())
                .map(i64::from)
                .into(),
            stack.task.map(|task| i64::from(task.tid)).into(),
            label(function).into(),
            function.and_then(|it| functions.all()[it].binary).into(),
            label(caller).into(),
            (callers.len() as u64).into(),
            frame.entry.name().into(),
            exit.name().into(),
            began.instructions.into(),
            instructions.into(),
            own.into(),
            self.flow
                .has_cycles
                .then(|| now.cycles.wrapping_sub(began.cycles))
                .into(),
        ]);
    }
}

pub fn calls(reading: &mut Reading<'_>) -> Result<(), String> {
    let Some(mut out) = reading.writer(&CALLS) else {
        return Ok(());
    };
    let opened = reading.source.flow()?;
    let flow = &opened.flow;
    let mut calls = Calls {
        flow,
        shift: opened.shift,
        scan: reading.scan,
        out: &mut out,
        inner: Vec::new(),
        labels: Vec::new(),
    };
    let mut tracker = Tracker::new(flow);
    each_piece(reading, &opened, |piece| tracker.follow(piece, &mut calls));
    tracker.finish(&mut calls);
    Ok(())
}
