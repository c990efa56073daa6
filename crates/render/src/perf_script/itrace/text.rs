//! A line's text.

use std::ops::Range;

use sillage_flow::{Code, Flow, Mark};
use sillage_model::ByteBuffer;
use sillage_perf::sample::Branch;

use super::line::{Event, Line, Place};
use super::ring::HopSpellings;
use super::spelling::{Spellings, locate};
use super::stack::Stack;
use super::{flags, payloads};
use crate::literal::Short;
use crate::number::{put_hex_byte, put_padded, put_unsigned};
use crate::pen::{Pen, Sink, WORD};
use crate::perf_script::columns::{put_address, put_right};
use crate::perf_script::fields::{Field, Fields};
use crate::perf_script::places::Places;
use crate::perf_script::{Kind, PerfScript};

/// What a line needs besides itself.
pub struct Setting<'a> {
    pub kind: &'a Kind,
    pub head: &'a Short<64>,
    pub time: u64,
    pub stack: &'a Stack,
    pub marks: &'a [Mark],
}

pub struct Text<'a> {
    script: &'a PerfScript<'a>,
    flow: &'a Flow,
    is_coresight: bool,
    most_frames: usize,
    /// Where the last line is in the output, up to its flags.
    start: Range<usize>,
    /// The nanoseconds that share a text; the first of those that were last written, and their text.
    time_step: u64,
    time: Option<(u64, Short<32>)>,
    second: Option<(u64, Short<16>)>,
    /// By the flags.
    flags: Vec<Option<Short<32>>>,
    /// The events with a payload have fields of their own.
    addresses: [Spellings; 2],
    frames: [Spellings; 2],
    instructions: [Spellings; 2],
    hops: [HopSpellings; 2],
    binaries: Spellings,
    names: Spellings,
    /// The width of the field `callindent`, which changes in steps so that lines stay aligned.
    indent_width: usize,
    spare: ByteBuffer,
}

impl<'a> Text<'a> {
    pub fn new(script: &'a PerfScript<'a>, flow: &'a Flow, most_frames: usize) -> Self {
        Self {
            script,
            flow,
            is_coresight: super::is_coresight(flow),
            most_frames,
            start: 0..0,
            time_step: if script.style.shows_nanoseconds {
                1
            } else {
                1000
            },
            time: None,
            second: None,
            flags: vec![None; 1 << 12],
            addresses: Default::default(),
            frames: Default::default(),
            instructions: Default::default(),
            hops: Default::default(),
            binaries: Spellings::default(),
            names: Spellings::default(),
            indent_width: 0,
            spare: ByteBuffer::default(),
        }
    }

    #[inline(always)]
    fn code(&self) -> &'a Code {
        &self.flow.code
    }

    #[inline(always)]
    pub fn put(&mut self, line: &Line, setting: &Setting<'_>, out: &mut ByteBuffer) {
        self.put_start(line, setting, out);
        let fields = setting.kind.fields;
        match line.event {
            Event::Branch => self.put_branch(line, setting, out),
            _ => self.put_sample(line, setting, out),
        }
        if fields.has(Field::Ipc) && line.event != Event::Branch {
            put_work(line.work, out);
        }
        out.push(b'\n');
    }

    /// Whether [`Self::put_more_branches`] can write the lines of this kind.
    pub fn is_plain(kind: &Kind) -> bool {
        use Field::{CallIndent, InstructionBytes, InstructionLength, Ipc, SourceLine};
        let fields = kind.fields;
        kind.name.1.is_empty()
            && fields.has(Field::Ip)
            && (fields.has(Field::Addr) || !fields.has(Field::Chosen))
            && !fields.has_any(&[
                CallIndent,
                Ipc,
                SourceLine,
                InstructionLength,
                InstructionBytes,
            ])
    }

    /// A short cut, after a branch has been put: writes the next of `lines` while they are branches
    /// between known places and start as that one did. Returns how many.
    pub fn put_more_branches(
        &mut self,
        lines: &[Line],
        kind: &Kind,
        time_of: impl Fn(&Line) -> u64,
        out: &mut ByteBuffer,
    ) -> usize {
        #[inline(always)]
        fn put_long((bytes, length): (&[u8; 2 * WORD], usize), pen: &mut Pen<'_>) {
            let (start, rest) = bytes.split_at(WORD);
            pen.room::<WORD>().copy_from_slice(start);
            pen.advance(length.min(WORD));
            if length > WORD {
                pen.room::<WORD>().copy_from_slice(rest);
                pen.advance(length - WORD);
            }
        }
        let start = &out.padded()[self.start.clone()];
        let (mut bytes, length) = ([0; 2 * WORD], start.len());
        let Some(room) = bytes.get_mut(..length) else {
            return 0;
        };
        room.copy_from_slice(start);
        let time = self.time.as_ref().map(|&(time, _)| time);
        let time = time.filter(|_| kind.fields.has(Field::Time));
        for (count, line) in lines.iter().enumerate() {
            let is_alike = line.event == Event::Branch
                && time.is_none_or(|time| time_of(line).wrapping_sub(time) < self.time_step);
            let ends = self.addresses[0].of_branch(line.from, line.to);
            let Some([from, to]) = ends.filter(|_| is_alike) else {
                return count;
            };
            let mut pen = Pen::new(out);
            put_long((&bytes, length), &mut pen);
            if kind.fields.has(Field::Flags) {
                put_flags(&mut self.flags, line, &mut pen);
            }
            pen.push(b' ');
            put_long(from, &mut pen);
            pen.put_first(b" => ", 4);
            put_long(to, &mut pen);
            pen.push(b'\n');
            let written = pen.written;
            out.advance(written);
        }
        lines.len()
    }

    #[inline(always)]
    fn put_start(&mut self, line: &Line, setting: &Setting<'_>, out: &mut ByteBuffer) {
        let (kind, fields) = (setting.kind, setting.kind.fields);
        let mut pen = Pen::new(out);
        setting.head.put(&mut pen);
        if fields.has(Field::Misc) {
            pen.put_first(b"      ", 6);
        }
        if fields.has(Field::Time) {
            match &self.time {
                Some((start, text)) if setting.time.wrapping_sub(*start) < self.time_step => {
                    text.put(&mut pen)
                }
                _ => {
                    let start = pen.written;
                    (self.script).put_time(setting.time, &mut self.second, &mut pen);
                    self.time = Some((
                        setting.time - setting.time % self.time_step,
                        pen.since(start),
                    ));
                }
            }
        }
        if fields.has(Field::Period) {
            match line.event {
                Event::Instruction if line.number != 1 => {
                    put_right(line.number, 10, &mut pen);
                    pen.push(b' ');
                }
                _ => pen.put_first(b"         1      ", 11),
            }
        }
        kind.name.0.put(&mut pen);
        let written = pen.written;
        self.start = out.len()..out.len() + written;
        out.advance(written);
        if !kind.name.1.is_empty() {
            out.put(&kind.name.1);
        }
        if fields.has(Field::Flags) {
            put_flags(&mut self.flags, line, out);
        }
    }

    #[inline(always)]
    fn put_place(&mut self, line: &Line, place: Place, fields: Fields, out: &mut ByteBuffer) {
        let (script, code) = (self.script, self.code());
        self.addresses[line.event.group()].put(place, out, |out| {
            let address = place.address(code);
            put_address(address, out);
            (script.places(fields)).put_place(&locate(code, place, address), out);
        });
    }

    #[inline(always)]
    fn put_branch(&mut self, line: &Line, setting: &Setting<'_>, out: &mut ByteBuffer) {
        let fields = setting.kind.fields;
        if fields.has(Field::CallIndent) {
            self.put_indented(line, setting, out);
        }
        if fields.has(Field::Ip) {
            out.push(b' ');
            self.put_place(line, line.from, fields, out);
        }
        if fields.has(Field::Addr) || !fields.has(Field::Chosen) {
            out.put_first(b" => ", 4);
            self.put_place(line, line.to, fields, out);
        }
        if fields.has(Field::Ipc) {
            put_work(line.work, out);
        }
        if fields.has(Field::SourceLine) {
            self.put_source_line(line.from, self.script.places(fields), out);
        }
        self.put_instruction(line, fields, out);
    }

    #[inline(always)]
    fn put_sample(&mut self, line: &Line, setting: &Setting<'_>, out: &mut ByteBuffer) {
        let fields = setting.kind.fields;
        if fields.has(Field::Synth) && line.event.group() == 1 {
            out.put(payloads::synth(line, setting.marks, self.flow).as_bytes());
        }
        if fields.has(Field::Addr) {
            put_address(line.to.address(self.code()), out);
        }
        if setting.kind.has_chain {
            self.put_chain(line, setting, out);
        } else if fields.has(Field::Ip) {
            out.push(b' ');
            self.put_place(line, line.from, fields, out);
            if fields.has(Field::SourceLine) {
                self.put_source_line(line.from, self.script.places(fields), out);
            }
        }
        if fields.has(Field::BranchStack) || fields.has(Field::BranchSymbols) {
            self.put_last_branches(line, setting, out);
        }
        self.put_instruction(line, fields, out);
    }

    #[inline(never)]
    fn put_source_line(&self, place: Place, places: Places<'_>, out: &mut ByteBuffer) {
        let (code, address) = (self.code(), place.address(self.code()));
        let frame = code.source_frames(place.block, address).first();
        places.put_source_line(frame, &locate(code, place, address), out);
    }

    #[inline(never)]
    fn put_chain(&mut self, line: &Line, setting: &Setting<'_>, out: &mut ByteBuffer) {
        let (places, code) = (self.script.places(setting.kind.fields), self.code());
        out.push(b'\n');
        for place in setting.stack.chain(line.from, self.most_frames, code) {
            self.frames[line.event.group()].put(place, out, |out| {
                let address = place.address(code);
                let source = || code.source_frames(place.block, address).first();
                places.put_frame(&locate(code, place, address), source, out);
            });
        }
    }

    #[inline(never)]
    fn put_last_branches(&mut self, line: &Line, setting: &Setting<'_>, out: &mut ByteBuffer) {
        let (places, code) = (self.script.places(setting.kind.fields), self.code());
        for hop in setting.stack.branches.newest_first() {
            self.hops[line.event.group()].put(hop, out, |out| {
                let branch = Branch {
                    from: hop.from.address(code),
                    to: hop.to.address(code),
                    is_predicted: self.is_coresight,
                    is_in_transaction: hop.flags & flags::IN_TRANSACTION != 0,
                    is_abort: hop.flags & flags::ABORT != 0,
                    ..Branch::default()
                };
                let ends = || [(hop.from, branch.from), (hop.to, branch.to)];
                let ends = || ends().map(|(place, address)| locate(code, place, address));
                places.put_branch(&branch, ends, out);
            });
        }
    }

    #[inline(always)]
    fn put_instruction(&mut self, line: &Line, fields: Fields, out: &mut ByteBuffer) {
        if !fields.has(Field::InstructionLength) && !fields.has(Field::InstructionBytes) {
            return;
        }
        let code = self.code();
        let has_run = self.is_coresight || line.flags & (flags::ASYNC | flags::ABORT) == 0;
        let place = if has_run { line.from } else { Place::NONE };
        self.instructions[line.event.group()].put(place, out, |out| {
            let instruction = place.instruction(code);
            let bytes = instruction.as_ref().map_or(&[][..], |it| it.bytes());
            if fields.has(Field::InstructionLength) {
                out.put(format!(" ilen: {}", bytes.len()).as_bytes());
            }
            if fields.has(Field::InstructionBytes) && !bytes.is_empty() {
                out.put(b" insn:");
                for &byte in bytes {
                    out.push(b' ');
                    put_hex_byte(byte, out);
                }
            }
        });
    }

    /// The function that is entered or left, as deep as the stack is.
    #[inline(never)]
    fn put_indented(&mut self, line: &Line, setting: &Setting<'_>, out: &mut ByteBuffer) {
        let (fields, code) = (setting.kind.fields, self.code());
        if fields.has(Field::Dso) && !fields.has_any(&[Field::Ip, Field::Addr]) {
            let places = self.script.places(fields);
            self.binaries.put(line.from, out, |out| {
                let location = locate(code, line.from, line.from.address(code));
                places.put_binary("(", &location, out);
                out.push(b'\t');
            });
        }
        let place = match line.flags {
            flags if flags & (flags::CALL | flags::TRACE_BEGIN) != 0 => line.to,
            flags if flags & (flags::RETURN | flags::TRACE_END) != 0 => line.from,
            _ => Place::NONE,
        };
        let mut length = 0;
        if place != Place::NONE {
            self.spare.clear();
            self.names.put(place, &mut self.spare, |out| {
                let address = place.address(code);
                match locate(code, place, address).symbol {
                    Some(symbol) => out.put(symbol.name.as_bytes()),
                    None => put_address(address, out),
                }
            });
            // A return is as deep as its call. For CoreSight, perf keeps no stack.
            let is_return = line.flags & flags::RETURN != 0 && !self.is_coresight;
            let depth = setting.stack.depth() + usize::from(is_return);
            put_spaces(4 * depth, out);
            out.put(self.spare.as_slice());
            length = 4 * depth + self.spare.len();
        }
        if length > self.indent_width || length > 0 && length + 52 < self.indent_width {
            self.indent_width = (length + 4).next_multiple_of(32);
        }
        put_spaces(self.indent_width - length, out);
    }
}

#[inline(always)]
fn put_flags(known: &mut [Option<Short<32>>], line: &Line, out: &mut impl Sink) {
    let text = &mut known[usize::from(line.flags)];
    (text.get_or_insert_with(|| Short::new(flags::column(line.flags)))).put(out);
}

fn put_spaces(count: usize, out: &mut ByteBuffer) {
    out.room_for(count).fill(b' ');
    out.advance(count);
}

#[inline(never)]
fn put_work([instructions, cycles]: [u64; 2], out: &mut ByteBuffer) {
    if instructions == 0 || cycles == 0 {
        return;
    }
    let hundredths = instructions.saturating_mul(100) / cycles;
    out.put(b" \t IPC: ");
    put_unsigned(hundredths / 100, out);
    out.push(b'.');
    put_padded(hundredths % 100, 2, out);
    out.put(b" (");
    put_unsigned(instructions, out);
    out.push(b'/');
    put_unsigned(cycles, out);
    out.put(b") ");
}
