//! The text of `perf script`, as version 6.1 prints it, for the batches of a
//! [`PerfOrder`](sillage_perf::script::PerfOrder).

mod code;
mod columns;
mod data_source;
mod fields;
mod itrace;
mod places;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use sillage_flow::Flow;
use sillage_model::{Batch, ByteBuffer, NANOS_PER_SECOND, Notice, Row, ThreadName};
use sillage_perf::PerfFile;
use sillage_perf::attr::{self, Attr, has};
use sillage_perf::record::Record;
use sillage_perf::sample::Sample;
use sillage_perf::script::{Entry, entry};
use sillage_symbols::{Machine, Sources};
use sillage_tracefs::{Kernel, Printer};

use crate::literal::Short;
use crate::number::{put_padded, put_signed, write_nine};
use crate::pen::{Pen, Sink, WORD};
use crate::{Format, Scratch};
use code::Code;
use columns::{put_address, put_blanks, put_right, put_signed_right, signed_digits};
pub use fields::FieldChoices;
use fields::{Field, Fields};
pub use itrace::{Itrace, Synthesis};
use places::Places;

#[derive(Clone, Debug)]
pub struct Style {
    pub fields: FieldChoices,
    pub shows_nanoseconds: bool,
    pub shows_chains: bool,
    pub shows_inlined: bool,
    pub max_stack: usize,
    pub itrace: Itrace,
    /// The paths of binaries are padded or cut to this.
    pub binary_width: Option<usize>,
    pub sources: Sources,
    pub jobs: usize,
}

pub struct PerfScript<'a> {
    file: &'a PerfFile,
    style: Style,
    /// By attribute.
    kinds: Vec<Kind>,
    /// Those of the samples that are made of an instruction trace.
    added: Vec<(itrace::Event, Kind)>,
    kernel: OnceLock<(Arc<Machine>, Kernel)>,
    /// It takes a pass over the file, which most tracepoints do without.
    machine: OnceLock<Machine>,
}

struct Kind {
    fields: Fields,
    has_chain: bool,
    /// Whether anything follows the event's name and its payload.
    has_tail: bool,
    /// Its start, and the rest of a long one.
    name: (Short<WORD>, Box<[u8]>),
    printer: OnceLock<Option<Printer>>,
}

/// What one thread keeps between lines.
#[derive(Default)]
pub(crate) struct Memory {
    /// By thread.
    heads: Vec<Head>,
    second: Option<(u64, Short<16>)>,
}

/// What a line starts with, up to its time, and what that was made from.
#[derive(Clone, Default)]
struct Head {
    key: Option<(Fields, bool, i32, u32)>,
    text: Short<64>,
}

/// The event of its instruction trace.
fn traced(file: &PerfFile) -> Option<&Attr> {
    (file.attrs().iter()).find(|attr| Some(attr.kind) == file.description.hardware_unit)
}

impl<'a> PerfScript<'a> {
    /// Fails if the samples lack a field that was asked for.
    pub fn new(file: &'a PerfFile, flow: Option<&Flow>, style: Style) -> Result<Self, String> {
        let (mut attrs, mut names) = (file.attrs().to_vec(), file.names.clone());
        for (attr, name) in attrs.iter().zip(&mut names) {
            if attr.name.is_none() && attr.kind > attr::BREAKPOINT {
                *name = format!("unknown attr type: {}", attr.kind);
            }
        }
        let mut events = Vec::new();
        if let Some((flow, traced)) = flow.zip(traced(file)) {
            for (event, attr, name) in itrace::added(&style.itrace, flow, traced)? {
                events.push(event);
                attrs.push(attr);
                names.push(name);
            }
        }
        let (shows_chains, has_trace) = (style.shows_chains, flow.is_some());
        let fields =
            (style.fields).resolve(&attrs, &names, shows_chains, file.is_pipe, has_trace)?;
        let width = names.iter().map(String::len).max().unwrap_or(0);
        let kind = |(index, fields): (usize, Fields)| {
            let name = &names[index];
            let name = format!("{}{name}: ", " ".repeat(width - name.len()));
            let name = if fields.has(Field::Event) { &name } else { "" };
            let (start, rest) = Short::split(name.as_bytes());
            Kind {
                fields,
                has_chain: style.shows_chains
                    && fields.has(Field::Ip)
                    && attrs[index].has(has::CALLCHAIN),
                has_tail: fields.has_from(Field::Addr),
                name: (start, rest.into()),
                printer: OnceLock::new(),
            }
        };
        let mut kinds = Vec::from_iter(fields.into_iter().enumerate().map(kind));
        let added = events.into_iter().zip(kinds.split_off(file.names.len()));
        Ok(Self {
            added: added.collect(),
            kinds,
            file,
            style,
            kernel: OnceLock::new(),
            machine: OnceLock::new(),
        })
    }

    /// What was amiss in the binaries that were needed.
    pub fn notices(&self) -> Vec<Notice> {
        let machine = self
            .machine
            .get()
            .or(self.kernel.get().map(|(machine, _)| &**machine));
        machine.map(Machine::notices).unwrap_or_default()
    }

    fn places(&self, fields: Fields) -> Places<'a> {
        Places {
            file: self.file,
            fields,
            binary_width: self.style.binary_width,
        }
    }

    fn machine(&self) -> &Machine {
        self.machine.get_or_init(|| {
            self.file
                .whole_machine(&self.style.sources, self.style.jobs)
        })
    }

    #[inline(always)]
    fn kernel(&self) -> &Kernel {
        let make = || {
            let machine = Arc::new(self.file.kernel_machine(&self.style.sources));
            (Arc::clone(&machine), self.file.kernel(&machine))
        };
        &self.kernel.get_or_init(make).1
    }

    #[inline(always)]
    fn printer(&self, attr: usize) -> Option<&Printer> {
        let make = || {
            let (format, abi) = (self.file.formats[attr].as_ref()?, self.file.abi);
            Some(Printer::new(format, abi).unwrap_or_else(|| Printer::raw_fields(format, abi)))
        };
        self.kinds[attr].printer.get_or_init(make).as_ref()
    }

    #[inline(never)]
    fn head(
        kind: &Kind,
        name: &ThreadName,
        (pid, tid, cpu): (i32, i32, u32),
        out: &mut ByteBuffer,
    ) -> Short<64> {
        let (fields, name) = (kind.fields, name.as_bytes());
        out.clear();
        if fields.has(Field::Comm) {
            put_blanks(if kind.has_chain { 0 } else { 16 }, name.len(), out);
            out.put(name);
            out.push(b' ');
        }
        if fields.has_any(&[Field::Pid, Field::Tid]) {
            put_signed_right(
                if fields.has(Field::Pid) { pid } else { tid }.into(),
                5,
                out,
            );
            if fields.has(Field::Pid) && fields.has(Field::Tid) {
                out.push(b'/');
                put_signed(tid.into(), out);
                put_blanks(5, signed_digits(tid.into()), out);
            }
            out.push(b' ');
        }
        if fields.has(Field::Cpu) {
            out.push(b'[');
            match cpu.cast_signed() {
                ..0 => out.put(b"-01"),
                _ => put_padded(cpu.into(), 3, out),
            }
            out.put(b"] ");
        }
        Short::split(out.as_slice()).0
    }

    /// `second` is the last one that was written, and its text.
    #[inline(always)]
    fn put_time(&self, time: u64, second: &mut Option<(u64, Short<16>)>, out: &mut impl Sink) {
        let (seconds, rest) = (
            time / NANOS_PER_SECOND as u64,
            time % NANOS_PER_SECOND as u64,
        );
        match second {
            Some((last, text)) if *last == seconds => text,
            _ => {
                &mut second
                    .insert((seconds, Short::new(format!("{seconds:5}."))))
                    .1
            }
        }
        .put(out);
        write_nine(rest as u32, out.room());
        out.advance(if self.style.shows_nanoseconds { 9 } else { 6 });
        out.put_first(b": ", 2);
    }

    #[inline(always)]
    fn put_line(
        &self,
        batch: &Batch,
        row: &Row,
        scratch: &mut Scratch,
        out: &mut ByteBuffer,
    ) -> Option<()> {
        let Entry {
            record,
            attr: shown,
            leader,
            period,
        } = entry(batch, row, self.file)?;
        let kind = self
            .kinds
            .get(shown)
            .filter(|kind| !kind.fields.is_empty())?;
        let (attr, fields) = (&self.file.attrs()[leader], kind.fields);
        let sample = Sample::parse(attr, &record, self.file.order)?;

        let (head, key) = (
            &mut scratch.script.heads[row.thread as usize],
            Some((fields, kind.has_chain, sample.pid, sample.cpu)),
        );
        if head.key != key {
            let ids = (sample.pid, sample.tid, sample.cpu);
            *head = Head {
                key,
                text: Self::head(
                    kind,
                    &batch.threads[row.thread as usize].name,
                    ids,
                    &mut scratch.spare,
                ),
            };
        }
        let mut pen = Pen::new(out);
        head.text.put(&mut pen);
        if fields.has(Field::Misc) {
            const LEVELS: [&[u8; 6]; 8] = [
                b"      ", b"K     ", b"U     ", b"KUH   ", b"G     ", b"KGg   ", b"UG    ",
                b"KUHGg ",
            ];
            pen.put_first(LEVELS[usize::from(record.mode())], 6);
        }
        if fields.has(Field::Time) {
            self.put_time(row.time as u64, &mut scratch.script.second, &mut pen);
        }
        if fields.has(Field::Period) {
            put_right(period.unwrap_or(sample.period), 10, &mut pen);
            pen.push(b' ');
        }
        kind.name.0.put(&mut pen);
        let written = pen.written;
        out.advance(written);
        if !kind.name.1.is_empty() {
            out.put(&kind.name.1);
        }
        if fields.has(Field::Flags) {
            out.put(itrace::flags::column(0).as_bytes());
        }
        if fields.has(Field::Trace)
            && !sample.raw.is_empty()
            && let Some(printer) = self.printer(shown)
        {
            printer.print(sample.raw, self.kernel(), out);
        }
        if kind.has_tail {
            self.put_tail(kind, attr, &record, row.cycles, out);
        }
        out.push(b'\n');
        Some(())
    }

    #[inline(never)]
    fn put_tail(
        &self,
        kind: &Kind,
        attr: &Attr,
        record: &Record<'_>,
        stamp: u64,
        out: &mut ByteBuffer,
    ) {
        if let Some(sample) = &Sample::parse(attr, record, self.file.order) {
            let (extras, fields, mode) = (
                &sample.extras(attr).unwrap_or_default(),
                kind.fields,
                record.mode(),
            );
            put_code(
                kind,
                &Code {
                    script: self,
                    fields,
                    attr,
                    sample,
                    extras,
                    mode,
                    stamp,
                },
                out,
            );
        }
    }
}

fn put_code(kind: &Kind, code: &Code<'_>, out: &mut ByteBuffer) {
    let Code {
        fields,
        attr,
        extras,
        ..
    } = code;
    if fields.has(Field::Addr) {
        code.put_data_address(out);
    }
    if fields.has(Field::DataSource) {
        out.put(data_source::text(extras.data_source).as_bytes());
    }
    if fields.has(Field::Weight) {
        put_right(
            if attr.has(has::WEIGHT) {
                extras.weight
            } else {
                (extras.weight as u32).into()
            },
            16,
            out,
        );
    }
    if fields.has(Field::InstructionLatency) {
        put_right(((extras.weight >> 32) as u16).into(), 16, out);
    }
    if kind.has_chain {
        code.put_chain(out);
    } else if fields.has(Field::Ip) {
        code.put_ip(out);
    }
    if fields.has(Field::InterruptRegisters) {
        code.put_registers(extras.interrupt_registers, attr.interrupt_registers, out);
    }
    if fields.has(Field::UserRegisters) {
        code.put_registers(extras.user_registers, attr.user_registers, out);
    }
    code.put_branches(out);
    if fields.has(Field::PhysicalAddress) {
        put_address(extras.physical_address, out);
    }
    for (field, size) in [
        (Field::DataPageSize, extras.data_page_size),
        (Field::CodePageSize, extras.code_page_size),
    ] {
        let unit = (1..=3).take_while(|unit| size >> (10 * unit) > 1).count();
        match size {
            _ if !fields.has(field) => {}
            0 => out.put(b" N/A"),
            _ => out
                .put(format!(" {}{}", size >> (10 * unit), ["B", "K", "M", "G"][unit]).as_bytes()),
        }
    }
}

impl Format for PerfScript<'_> {
    fn prepare(&self, batch: &Batch, scratch: &mut Scratch) {
        scratch.script.heads.clear();
        scratch
            .script
            .heads
            .resize(batch.threads.len(), Head::default());
    }

    fn write(
        &self,
        batch: &Batch,
        rows: Range<usize>,
        scratch: &mut Scratch,
        out: &mut ByteBuffer,
    ) {
        for row in &batch.rows[rows] {
            self.put_line(batch, row, scratch, out);
        }
    }
}
