//! Lines on their way out, through the filters. One thread writes them all, since perf's text
//! depends on the lines before.

use std::collections::HashMap;
use std::io::{self, Write};

use sillage_flow::{Fault, Flow, Mark, Task, What};
use sillage_model::{ByteBuffer, NANOS_PER_SECOND, ThreadName};
use sillage_perf::script::{Origin, Wanted};

use super::line::{Event, Line};
use super::options::Itrace;
use super::payloads;
use super::stack::Stack;
use super::text::{Setting, Text};
use crate::literal::Short;
use crate::perf_script::fields::Field;
use crate::perf_script::{Kind, PerfScript};

/// Text is written out once there is this much.
const TEXT_BYTES: usize = 256 << 10;
const MOST_LINES_AT_ONCE: usize = 256;
pub const NOBODY: Task = Task { pid: -1, tid: -1 };

pub struct Writer<'a> {
    pub script: &'a PerfScript<'a>,
    pub flow: &'a Flow,
    pub options: &'a Itrace,
    wanted: &'a Wanted,
    /// By [`Event`], those that are printed.
    kinds: [Option<&'a Kind>; Event::Error as usize],
    pub has_stacks: bool,
    /// The kind of the branches, if all are printed and their text is the simplest.
    pub plain_branches: Option<&'a Kind>,
    pub origin: Origin,
    /// That of the lines whose ticks tell none.
    usual_time: Option<u64>,
    /// How many more times to tell of each missing file.
    missing: HashMap<&'a str, u8>,
    text: Text<'a>,
    pub pending: ByteBuffer,
    out: &'a mut dyn Write,
}

/// Whose lines are being written.
pub struct Author<'a> {
    task: Task,
    cpu: Option<u32>,
    pub name: ThreadName,
    /// By [`Event`].
    pub heads: [Option<Short<64>>; Event::Error as usize],
    marks: &'a [Mark],
}

/// Without times, it is the name that the thread ended with.
pub fn thread_name(flow: &Flow, tid: i32, ticks: u64) -> ThreadName {
    match (flow.thread_name)(tid, flow.nanoseconds(ticks).unwrap_or(u64::MAX)) {
        _ if tid == 0 => ThreadName::new(b"swapper"),
        name if name.as_bytes().is_empty() => ThreadName::new(format!(":{tid}").as_bytes()),
        name => name,
    }
}

impl<'a> Author<'a> {
    pub fn new(task: Task, cpu: Option<u32>, name: ThreadName, marks: &'a [Mark]) -> Self {
        Self {
            task,
            cpu,
            name,
            heads: Default::default(),
            marks,
        }
    }
}

impl<'a> Writer<'a> {
    pub fn new(
        script: &'a PerfScript<'a>,
        flow: &'a Flow,
        wanted: &'a Wanted,
        origin: Origin,
        out: &'a mut dyn Write,
    ) -> Self {
        let options = &script.style.itrace;
        let mut kinds = [None; Event::Error as usize];
        for (event, kind) in script.added.iter().filter(|it| !it.1.fields.is_empty()) {
            kinds[*event as usize] = Some(kind);
        }
        let is_indented = |kind: &Kind| kind.fields.has(Field::CallIndent);
        let has_stacks = options.chain > 0
            || options.last_branches > 0
            || kinds[Event::Branch as usize].is_some_and(is_indented);
        let taken = flow.buffers.iter().map(|it| it.source.as_ref()?.last_taken);
        Self {
            script,
            flow,
            options,
            wanted,
            kinds,
            has_stacks,
            plain_branches: kinds[Event::Branch as usize].filter(|kind| {
                !has_stacks && wanted.is_all() && origin.is_fixed() && Text::is_plain(kind)
            }),
            origin,
            usual_time: taken.max().flatten(),
            missing: HashMap::new(),
            text: Text::new(script, flow, options.chain),
            pending: ByteBuffer::default(),
            out,
        }
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.out.write_all(self.pending.as_slice())?;
        self.out.flush()
    }

    #[inline(always)]
    pub fn write_if_full(&mut self) -> io::Result<()> {
        if self.pending.len() >= TEXT_BYTES {
            self.out.write_all(self.pending.as_slice())?;
            self.pending.clear();
        }
        Ok(())
    }

    #[inline(always)]
    pub fn line(&mut self, line: &Line, author: &mut Author<'_>, stack: &Stack) {
        let Some(kind) = self.kinds[line.event as usize] else {
            return;
        };
        let (time, Task { pid, tid }) = (
            self.flow.nanoseconds(line.ticks).or(self.usual_time),
            author.task,
        );
        if !self.wanted.is_all()
            && !self
                .wanted
                .takes(author.cpu, time, (pid, tid), &author.name)
        {
            return;
        }
        let head = author.heads[line.event as usize].get_or_insert_with(|| {
            let ids = (pid, tid, author.cpu.unwrap_or(u32::MAX));
            PerfScript::head(kind, &author.name, ids, &mut ByteBuffer::default())
        });
        let setting = Setting {
            kind,
            head,
            time: self.origin.shown(time.unwrap_or(0)),
            stack,
            marks: author.marks,
        };
        self.text.put(line, &setting, &mut self.pending);
    }

    pub fn more_branches(&mut self, lines: &[Line], kind: &Kind) -> usize {
        let (timebase, origin) = (self.flow.timebase, self.origin);
        let lines = &lines[..lines.len().min(MOST_LINES_AT_ONCE)];
        let time_of =
            |line: &Line| { origin }.shown(timebase.map_or(0, |it| it.nanoseconds(line.ticks)));
        (self.text).put_more_branches(lines, kind, time_of, &mut self.pending)
    }

    /// perf tells of a missing file twice, or once if it had already tried to open it: as it does
    /// with all that is mapped when a program starts. `None` where no file is mapped.
    fn is_told(&mut self, gap: &Mark, line: &Line, pid: i32) -> Option<bool> {
        let (code, block) = (&self.flow.code, gap.blocks[0]);
        let (binary, region) = (code.locate(block, gap.from?)?.binary?, code.region(block)?);
        let time = self.flow.nanoseconds(line.ticks).unwrap_or(u64::MAX);
        let times = || 2 - u8::from(code.machine.precedes_start(pid, time, region));
        let left = self.missing.entry(binary).or_insert_with(times);
        Some(std::mem::replace(left, left.saturating_sub(1)) == 0)
    }

    /// Returns whether the recorded trace is broken here.
    #[cold]
    pub fn error(&mut self, line: &Line, author: &Author<'_>) -> bool {
        let (mark, options) = (&author.marks[line.number as usize], self.options);
        let What::Gap(gap) = mark.what else {
            return false;
        };
        let address = mark.from.unwrap_or(0);
        let is_hidden = match gap.fault {
            Fault::Overflow => options.hides_overflows,
            Fault::DataLost => options.hides_losses,
            Fault::NoCode => self.is_told(mark, line, author.task.pid) == Some(true),
            _ => false,
        };
        if let Some(error) = payloads::error(gap.fault).filter(|_| options.errors && !is_hidden) {
            let second = NANOS_PER_SECOND.cast_unsigned();
            let time = (self.flow.nanoseconds(line.ticks)).map_or("0".into(), |it| {
                format!("{}.{:09}", it / second, it % second)
            });
            let (Task { pid, tid }, cpu) = (author.task, author.cpu.map_or(-1, i64::from));
            let place = format!(
                "cpu {cpu} pid {pid} tid {tid} ip {}",
                payloads::hex(address)
            );
            let text =
                format!(" instruction trace error type 1 time {time} {place} code {error}\n");
            self.pending.put(text.as_bytes());
        }
        matches!(gap.fault, Fault::Unrecorded | Fault::DataLost)
    }
}
