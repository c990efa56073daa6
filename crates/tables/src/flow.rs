//! The tables of an instruction trace.

use sillage::flow::{IntelPt, Options};
use sillage_flow::calls::{Exit, Functions, Listener, Stack, Tracker};
use sillage_flow::{Faults, Flow, Reader};
use sillage_model::Severity;

use crate::Scan;
use crate::reading::{Family, Reading};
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

/// As much of `options` as the crate `sillage` takes.
fn public_options(options: &sillage_open::Options) -> Options {
    let (sources, bare) = (&options.sources, &options.bare);
    let (mut all, mut intel_pt) = (Options::new(), IntelPt::new());
    all = sources.symfs.iter().fold(all, |all, it| all.symfs(it));
    all = sources.elf.iter().fold(all, |all, it| all.elf(it));
    all = sources
        .kallsyms
        .iter()
        .fold(all, |all, it| all.kallsyms(it));
    for (file, address) in &bare.loads {
        all = all.load(file, *address);
    }
    if let Some(hertz) = bare.hertz {
        all = all.timestamp_hertz(hertz);
    }
    if let Some((frequency, (ebx, eax))) = bare.mtc_frequency.zip(bare.crystal_ratio) {
        intel_pt = intel_pt.mtc(frequency, ebx, eax);
    }
    if let Some(ratio) = bare.nominal_ratio {
        intel_pt = intel_pt.nominal_ratio(ratio);
    }
    if let Some((family, model)) = bare.cpu {
        intel_pt = intel_pt.cpu_model(family, model);
    }
    all.intel_pt(intel_pt)
}

pub fn branches(reading: &mut Reading<'_>) -> Result<(), String> {
    let Some(mut out) = reading.writer(&BRANCHES) else {
        return Ok(());
    };
    let opening = &reading.source.opening;
    let flow = public_options(&opening.options)
        .open(opening.flow_path()?)
        .map_err(|it| it.to_string())?;
    let mut cursor = flow.branches();
    while reading.flow().is_continue()
        && let Some(step) = cursor.next_step()
    {
        if !reading.scan.has(step.time_ns()) {
            continue;
        }
        out.push_with(|column| match column {
            0 => step.time_ns().into(),
            1 => step.cpu().into(),
            2 => step.pid().into(),
            3 => step.tid().into(),
            4 => step.kind().into(),
            5 => step.op().into(),
            6 => step.from().into(),
            7 => step.to().into(),
            8 => step.function().into(),
            9 => step.to_function().into(),
            10 => step.binary().into(),
            11 => (step.buffer() as u64).into(),
            12 => step.instruction_count().into(),
            13 => step.cycle_count().into(),
            14 => step.segment().into(),
            _ => step.error().into(),
        });
    }
    cursor
        .errors()
        .into_iter()
        .for_each(|it| reading.damage.add(it));
    reading.damage.warnings.extend(cursor.warnings());
    Ok(())
}

struct Calls<'a, 'w> {
    flow: &'a Flow,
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
    let opened = reading.source.opening.flow()?;
    let (flow, mut faults) = (&opened.flow, Faults::default());
    let mut calls = Calls {
        flow,
        scan: reading.scan,
        out: &mut out,
        inner: Vec::new(),
        labels: Vec::new(),
    };
    let mut tracker = Tracker::new(flow);
    for piece in Reader::new(flow, Default::default(), reading.source.opening.jobs) {
        if reading.flow().is_break() {
            break;
        }
        piece.marks().iter().for_each(|mark| faults.note(mark));
        tracker.follow(&piece, &mut calls);
    }
    tracker.finish(&mut calls);
    for notice in opened.notices.iter().cloned().chain(faults.notices(flow)) {
        match notice.severity {
            Severity::Error => reading.damage.add(notice),
            Severity::Note => {}
            _ => reading
                .damage
                .warnings
                .push(crate::source::with_help(&notice)),
        }
    }
    Ok(())
}
