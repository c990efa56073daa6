//! Ranges, branches and instructions: one line each.

use sillage_flow::{BlockId, ByBlock, Flow, Instruction, Mark, Moment, Piece, Run, Step, What};
use sillage_model::ByteBuffer;

use super::cells::{Cells, Form, kept};
use super::{put_place, put_text, put_time, put_who};
use crate::literal::Literal;
use crate::number::put_hex_byte;

const PAYLOADS: [&str; 5] = ["ptwrite", "mwait", "pwre", "pwrx", "cbr"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Ranges,
    Branches,
    Instructions,
}

impl Detail {
    pub fn columns(self) -> String {
        let (place, rest) = (
            "kind,from,op,length,bytes,function,offset,binary",
            "to,to_function,time_ns,estimated_time_ns,cpu,pid,tid,instruction_count,cycle_count,segment,flags,cr3",
        );
        match self {
            Self::Ranges => "buffer,source,start,end,instructions,taken".into(),
            Self::Branches => format!("{place},{rest},error,{},meaning", PAYLOADS.join(",")),
            Self::Instructions => format!("{place},asm,file,line,{rest}"),
        }
    }
}

/// One thread's writer, which keeps the text of each block.
pub struct StepRows<'a> {
    flow: &'a Flow,
    form: Form,
    detail: Detail,
    /// What a row starts with: for each instruction, or only for the last.
    starts: ByBlock<Box<[Literal]>>,
    targets: ByBlock<Literal>,
    who: Literal,
    /// The first and the last block so far of a range that has several, and its instructions.
    long_range: Option<([BlockId; 2], u64)>,
    pub out: ByteBuffer,
}

impl<'a> StepRows<'a> {
    pub fn new(flow: &'a Flow, form: Form, detail: Detail) -> Self {
        Self {
            flow,
            form,
            detail,
            starts: ByBlock::default(),
            targets: ByBlock::default(),
            who: Literal::default(),
            long_range: None,
            out: ByteBuffer::default(),
        }
    }

    /// Appends the piece's rows to `out`.
    pub fn write(&mut self, piece: &Piece) {
        let mut steps = piece.steps();
        self.name_thread(piece, piece.begin());
        loop {
            let before = steps.moment;
            match (steps.next(), self.detail) {
                (None, _) => return self.end_long_range(false),
                (Some(Step::Run(run)), Detail::Ranges) => self.range(run),
                (Some(Step::Run(run)), Detail::Branches) if run.is(Run::TAKEN) => {
                    self.row(run, 0, true, &steps.moment)
                }
                (Some(Step::Run(_)), Detail::Branches) => {}
                (Some(Step::Run(run)), Detail::Instructions) => {
                    let last = usize::from(run.instructions) - 1;
                    for index in 0..last {
                        let instructions = before.instructions + index as u64 + 1;
                        self.row(
                            run,
                            index,
                            false,
                            &Moment {
                                instructions,
                                ..before
                            },
                        );
                    }
                    self.row(run, last, true, &steps.moment);
                }
                (Some(Step::Mark(mark)), detail) => {
                    if let What::Begin(_) = mark.what {
                        self.name_thread(piece, steps.moment.now.ticks);
                    }
                    if detail == Detail::Branches
                        || self.form == Form::Text && matches!(mark.what, What::Gap(_))
                    {
                        self.mark(mark, &steps.moment);
                    }
                }
            }
        }
    }

    fn name_thread(&mut self, piece: &Piece, ticks: u64) {
        let (flow, cpu) = (self.flow, self.flow.buffers[piece.buffer()].cpu);
        self.who = kept(self.form, |cells| match (cells.form, self.detail) {
            (Form::Text, _) => put_who(
                flow,
                cpu,
                piece.task(),
                flow.nanoseconds(ticks).unwrap_or(0),
                cells.out,
            ),
            (_, Detail::Ranges) => {
                cells.buffer(flow, piece.buffer());
            }
            _ => cells.thread(cpu, piece.task()),
        });
    }

    #[inline(always)]
    fn range(&mut self, run: &Run) {
        let (flow, form, is_taken) = (self.flow, self.form, run.is(Run::TAKEN | Run::EXECUTED));
        if run.is(Run::GOES_ON) || self.long_range.is_some() {
            let ([_, last], count) = self.long_range.get_or_insert(([run.block; 2], 0));
            (*last, *count) = (run.block, *count + u64::from(run.instructions));
            if !run.is(Run::GOES_ON) {
                self.end_long_range(is_taken);
            }
            return;
        }
        let texts = self.starts.get(run.block, || {
            [false, true]
                .map(|is_taken| {
                    range(
                        flow,
                        form,
                        [run.block; 2],
                        run.instructions.into(),
                        is_taken,
                    )
                })
                .into()
        });
        self.who.put(&mut self.out);
        texts[usize::from(is_taken)].put(&mut self.out);
    }

    fn end_long_range(&mut self, is_taken: bool) {
        if let Some((blocks, instructions)) = self.long_range.take() {
            self.who.put(&mut self.out);
            range(self.flow, self.form, blocks, instructions, is_taken).put(&mut self.out);
        }
    }

    #[inline(always)]
    fn row(&mut self, run: &Run, index: usize, is_last: bool, moment: &Moment) {
        let (flow, form, detail) = (self.flow, self.form, self.detail);
        let start = &self
            .starts
            .get(run.block, || starts(flow, form, detail, run.block))[index];
        let next = if is_last && run.is(Run::TAKEN) {
            run.next
        } else {
            BlockId::UNKNOWN
        };
        let target = self.targets.get(next, || target(flow, form, next));
        let flags = run.flag_names().filter(|&flag| is_last || flag == "in_tx");
        if form == Form::Text {
            put_time(flow.nanoseconds(moment.now.ticks), &mut self.out);
            self.who.put(&mut self.out);
            start.put(&mut self.out);
            if detail == Detail::Branches {
                target.put(&mut self.out);
            }
            return end_line(flags, &mut self.out);
        }
        start.put(&mut self.out);
        target.put(&mut self.out);
        let cells = &mut Cells {
            form,
            out: &mut self.out,
        };
        put_moment(flow, &self.who, moment, flags, cells);
        cells.absent(if detail == Detail::Branches {
            PAYLOADS.len() + 2
        } else {
            0
        });
        cells.end();
    }

    fn mark(&mut self, mark: &Mark, moment: &Moment) {
        let (flow, [from, to]) = (self.flow, mark.blocks);
        let Some(kind) = mark.what.kind() else {
            return;
        };
        let (meaning, out) = (mark.what.words(flow), &mut self.out);
        let target = target(flow, self.form, to);
        if self.form == Form::Text {
            put_time(flow.nanoseconds(moment.now.ticks), out);
            self.who.put(out);
            out.put(format!("{kind:<13}").as_bytes());
            if let Some(address) = mark.from {
                out.push(b' ');
                put_place(flow, from, address, out);
            }
            target.put(out);
            if let Some(meaning) = meaning {
                out.push(b' ');
                put_text(&meaning, out);
            }
            return end_line(
                mark.flags()
                    .filter(|&flag| flag != "async" && flag != "trace_begin"),
                out,
            );
        }
        let cells = &mut Cells {
            form: self.form,
            out,
        };
        put_start(flow, kind, from, mark.from, None, cells);
        target.put(cells.out);
        put_moment(flow, &self.who, moment, mark.flags(), cells);
        match mark.what {
            What::Gap(gap) if kind == "error" => cells.word("error", Some(gap.fault.name())),
            _ => cells.absent(1),
        }
        for key in PAYLOADS {
            match mark.what.payload().filter(|_| key == kind) {
                Some(payload) if key == "ptwrite" => cells.big(key, Some(payload)),
                Some(payload) => cells.small(key, Some(payload.cast_signed())),
                None => cells.absent(1),
            }
        }
        match meaning {
            Some(meaning) => cells.text("meaning", Some(&meaning)),
            None => cells.absent(1),
        }
        cells.end();
    }
}

#[inline(always)]
fn end_line(flags: impl Iterator<Item = &'static str>, out: &mut ByteBuffer) {
    for flag in flags {
        out.put(b" (");
        out.put(flag.as_bytes());
        out.push(b')');
    }
    out.push(b'\n');
}

#[inline(always)]
fn put_moment(
    flow: &Flow,
    who: &Literal,
    moment: &Moment,
    flags: impl Iterator<Item = &'static str>,
    cells: &mut Cells<'_>,
) {
    cells.big("time_ns", flow.nanoseconds(moment.now.ticks));
    cells.big(
        "estimated_time_ns",
        flow.nanoseconds(flow.estimated_ticks(moment)),
    );
    who.put(cells.out);
    cells.big("instruction_count", Some(moment.instructions));
    cells.big("cycle_count", flow.has_cycles.then_some(moment.now.cycles));
    cells.small("segment", Some(moment.segment.cast_signed()));
    cells.words("flags", flags);
    match moment.cr3 {
        Some(cr3) => cells.address("cr3", Some(cr3)),
        None => cells.absent(1),
    }
}

fn put_start(
    flow: &Flow,
    kind: &str,
    block: BlockId,
    address: Option<u64>,
    instruction: Option<&Instruction>,
    cells: &mut Cells<'_>,
) {
    let location = address.and_then(|address| flow.code.locate(block, address));
    let symbol = location.and_then(|it| it.symbol.map(|symbol| (symbol.name, it.offset)));
    let mut bytes = ByteBuffer::default();
    (instruction.into_iter().flat_map(Instruction::bytes))
        .for_each(|&byte| put_hex_byte(byte, &mut bytes));
    cells.first(|cells| cells.word("kind", Some(kind)));
    cells.address("from", address);
    cells.word("op", instruction.map(|it| it.op.name()));
    cells.small("length", instruction.map(|it| it.length.into()));
    cells.word(
        "bytes",
        instruction.and_then(|_| std::str::from_utf8(bytes.as_slice()).ok()),
    );
    cells.text("function", symbol.map(|(name, _)| name));
    cells.small("offset", symbol.map(|(_, offset)| offset.cast_signed()));
    cells.text("binary", location.and_then(|it| it.binary));
}

#[cold]
fn starts(flow: &Flow, form: Form, detail: Detail, block: BlockId) -> Box<[Literal]> {
    let all = flow.code.instructions(block);
    let start = |instruction: &Instruction| {
        kept(form, |cells| {
            let address = instruction.address;
            if detail == Detail::Branches && form == Form::Text {
                cells
                    .out
                    .put(format!("{:<13} ", instruction.op.name()).as_bytes());
                return put_place(flow, block, address, cells.out);
            } else if detail == Detail::Branches {
                return put_start(
                    flow,
                    "branch",
                    block,
                    Some(address),
                    Some(instruction),
                    cells,
                );
            }
            let (source, assembly) = (
                flow.code.source_frames(block, address).first(),
                flow.code.disassemble(block, instruction),
            );
            let (file, line) = (
                source.and_then(|it| it.file.as_deref()),
                source.and_then(|it| it.line),
            );
            if form != Form::Text {
                put_start(
                    flow,
                    "instruction",
                    block,
                    Some(address),
                    Some(instruction),
                    cells,
                );
                cells.text("asm", Some(&assembly));
                cells.text("file", file);
                return cells.small("line", line.map(i64::from));
            }
            put_place(flow, block, address, cells.out);
            let gap = " ".repeat(40usize.saturating_sub(cells.out.len()) + 2);
            let text = match file.and_then(|file| file.rsplit('/').next()).zip(line) {
                Some((file, line)) => format!("{gap}{assembly:<32} {file}:{line}"),
                None => format!("{gap}{assembly}"),
            };
            put_text(&text, cells.out);
        })
    };
    let first = if detail == Detail::Branches {
        all.len().saturating_sub(1)
    } else {
        0
    };
    all[first..].iter().map(start).collect()
}

#[cold]
fn target(flow: &Flow, form: Form, block: BlockId) -> Literal {
    let address = (block != BlockId::UNKNOWN).then(|| flow.code.address(block));
    kept(form, |cells| match (form, address) {
        (Form::Text, None) => {}
        (Form::Text, Some(address)) => {
            cells.out.put(b" => ");
            put_place(flow, block, address, cells.out);
        }
        _ => {
            let symbol = address.and_then(|address| flow.code.locate(block, address)?.symbol);
            cells.address("to", address);
            cells.text("to_function", symbol.map(|symbol| symbol.name));
        }
    })
}

#[cold]
fn range(
    flow: &Flow,
    form: Form,
    [first, last]: [BlockId; 2],
    instructions: u64,
    is_taken: bool,
) -> Literal {
    let (start, end) = (flow.code.address(first), flow.code.block(last).end);
    kept(form, |cells| {
        if form == Form::Text {
            let plural = if instructions == 1 { "" } else { "s" };
            let taken = if is_taken { ", taken" } else { "" };
            put_place(flow, first, start, cells.out);
            cells
                .out
                .put(format!(" to {end:#x}: {instructions} instruction{plural}{taken}").as_bytes());
            return cells.out.push(b'\n');
        }
        cells.address("start", Some(start));
        cells.address("end", Some(end));
        cells.small("instructions", Some(instructions.cast_signed()));
        cells.boolean("taken", is_taken);
        cells.end();
    })
}
