//! Where a recording keeps its instruction trace, and the side-band records that go with it.

use std::collections::{BTreeMap, HashMap};
use std::ops::{ControlFlow, Range};

use sillage_model::Notice;
use sillage_symbols::{Machine, Sources};

use crate::file::PerfFile;
use crate::limits;
use crate::names::Names;
use crate::part::Damage;
use crate::record::{Record, kind};
use crate::sample::Sample;
use crate::side_band::{Change, misc};
use crate::survey::Survey;
use crate::walk::{Visitor, Walker};

/// Types of the AUXTRACE_INFO record.
pub const INTEL_PT: u32 = 1;
pub const CORESIGHT: u32 = 3;

/// The bits of an AUX record's flags.
pub mod aux {
    /// The buffer was full.
    pub const TRUNCATED: u64 = 1;
    /// The buffer is a ring, of which snapshots are taken.
    pub const OVERWRITE: u64 = 2;
    /// The hardware dropped some trace.
    pub const COLLISION: u64 = 8;
    /// CoreSight trace with no frames.
    pub const RAW: u64 = 0x100;
}

pub struct HardwareTrace {
    pub records: HardwareRecords,
    pub machine: Machine,
    pub names: Names,
}

#[derive(Debug, Default)]
pub struct HardwareRecords {
    /// The type of the AUXTRACE_INFO record, and its words.
    pub info: Option<(u32, Vec<u64>)>,
    /// By the number of the kernel's buffer.
    pub buffers: BTreeMap<u32, AuxBuffer>,
    pub turns: Vec<Turn>,
    pub written: Vec<Written>,
    /// A CPU, and what the kernel says of the trace ID that it gave it.
    pub hardware_ids: Vec<(u32, u64)>,
    /// The process of each thread.
    pub pids: HashMap<i32, i32>,
}

#[derive(Debug, Default)]
pub struct AuxBuffer {
    pub cpu: Option<u32>,
    pub tid: Option<i32>,
    pub chunks: Vec<AuxChunk>,
}

#[derive(Clone, Debug)]
pub struct AuxChunk {
    pub part: usize,
    /// With the padding to a multiple of 8.
    pub bytes: Range<u64>,
    /// Among all the bytes that the kernel wrote to the buffer.
    pub offset: u64,
    /// The trace's clock when the recorder copied it.
    pub reference: u64,
}

/// A thread got a CPU, or left it to one that is not named.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub time: u64,
    pub cpu: u32,
    pub tid: Option<i32>,
}

/// An AUX record: the hardware has written some trace.
#[derive(Clone, Copy, Debug)]
pub struct Written {
    /// Of the record in its file.
    pub place: u64,
    pub cpu: Option<u32>,
    pub task: Option<(i32, i32)>,
    pub time: Option<u64>,
    /// As in [`AuxChunk::offset`].
    pub offset: u64,
    pub size: u64,
    pub flags: u64,
}

struct Gatherer<'a> {
    file: &'a PerfFile,
    part: usize,
    records: HardwareRecords,
    survey: Survey,
    notices: &'a mut Vec<Notice>,
}

impl PerfFile {
    /// This takes a pass over the records, and reads none of the trace.
    pub fn hardware_trace(&self, sources: &Sources, notices: &mut Vec<Notice>) -> HardwareTrace {
        let mut gatherer = Gatherer {
            file: self,
            part: 0,
            records: HardwareRecords::default(),
            survey: Survey::default(),
            notices,
        };
        for (index, part) in self.parts.iter().enumerate() {
            gatherer.part = index;
            _ = Walker::new(part, self.order).walk(u64::MAX, &mut gatherer);
        }
        let (mut survey, mut names) = (gatherer.survey, Names::default());
        survey.changes.sort_by_key(|&(time, _)| time);
        (survey.changes.iter()).for_each(|(time, change)| names.follow(*time, change));
        HardwareTrace {
            records: gatherer.records,
            machine: self.machine_after(&mut survey, sources),
            names,
        }
    }
}

impl Gatherer<'_> {
    /// `None` if the record is too short.
    fn add(&mut self, offset: u64, record: Record<'_>, appendix: Range<u64>) -> Option<()> {
        let mut cursor = self.file.order.cursor(record.body);
        match record.kind {
            kind::AUXTRACE_INFO => {
                let (kind, _) = (cursor.u32()?, cursor.u32()?);
                let words = cursor.words(cursor.rest.len() as u64 / 8)?;
                self.records.info.get_or_insert((kind, words.collect()));
            }
            kind::AUXTRACE => {
                let (_size, offset, reference) = (cursor.u64()?, cursor.u64()?, cursor.u64()?);
                let (number, tid, cpu) = (cursor.u32()?, cursor.i32()?, cursor.u32()?);
                let buffer = self.records.buffers.entry(number).or_default();
                buffer.cpu = Some(cpu).filter(|&cpu| cpu != u32::MAX);
                buffer.tid = Some(tid).filter(|&tid| tid != -1);
                let (part, bytes) = (self.part, appendix);
                buffer.chunks.push(AuxChunk {
                    part,
                    bytes,
                    offset,
                    reference,
                });
            }
            kind::BUILD_ID => self.survey.late_descriptions.push((self.part, offset)),
            kind::SAMPLE => _ = self.add_tracepoint(record),
            kind::MMAP..=kind::LAST_OF_KERNEL => self.add_side_band(offset, record)?,
            _ => {}
        }
        Some(())
    }

    /// Before Linux 4.3, only the scheduler's tracepoint told of switches.
    fn add_tracepoint(&mut self, record: Record<'_>) -> Option<()> {
        let (file, identity) = (self.file, self.file.counters.of_sample(&record)?);
        let format = file.formats[identity.attr]
            .as_ref()
            .filter(|it| it.name == "sched_switch")?;
        let sample = Sample::parse(&file.attrs()[identity.attr], &record, file.order)?;
        self.records.turns.push(Turn {
            time: identity.time?,
            cpu: identity.cpu?,
            tid: Some(format.field("next_pid")?.integer(sample.raw, file.abi)? as i32),
        });
        Some(())
    }

    fn add_side_band(&mut self, offset: u64, whole: Record<'_>) -> Option<()> {
        let (identity, body) = self.file.counters.of_other(whole.body)?;
        let (record, order) = (Record { body, ..whole }, self.file.order);
        let (mut cursor, is_out) = (order.cursor(body), record.misc & misc::SWITCH_OUT != 0);
        let task = match record.kind {
            kind::ITRACE_START => Some((cursor.i32()?, cursor.i32()?)),
            kind::SWITCH_CPU_WIDE if is_out => Some((cursor.i32()?, cursor.i32()?)),
            kind::SWITCH if is_out => None,
            kind::SWITCH | kind::SWITCH_CPU_WIDE => identity.task,
            kind::AUX => {
                self.records.written.push(Written {
                    place: offset,
                    cpu: identity.cpu,
                    task: identity.task,
                    time: identity.time,
                    offset: cursor.u64()?,
                    size: cursor.u64()?,
                    flags: cursor.u64()?,
                });
                return Some(());
            }
            kind::AUX_OUTPUT_HW_ID => {
                let word = cursor.u64()?;
                (self.records.hardware_ids).extend(identity.cpu.map(|cpu| (cpu, word)));
                return Some(());
            }
            _ => {
                let change = Change::parse(record, order);
                if let Some(Change::Name { pid, tid, .. } | Change::Fork { pid, tid, .. }) = change
                {
                    self.records.pids.insert(tid, pid);
                }
                let stamp = self.file.stamp(identity.time, offset, 0);
                self.survey
                    .changes
                    .extend(change.map(|change| (stamp, change)));
                return Some(());
            }
        };
        // A thread that has exited has lost its ids.
        let task = task.filter(|&(pid, tid)| pid != -1 && tid != -1);
        self.records.pids.extend(task.map(|(pid, tid)| (tid, pid)));
        if let (Some(time), Some(cpu)) = (identity.time, identity.cpu) {
            self.records.turns.push(Turn {
                time,
                cpu,
                tid: task.map(|(_, tid)| tid),
            });
        }
        Some(())
    }
}

impl Visitor for Gatherer<'_> {
    fn record(&mut self, offset: u64, record: Record<'_>, appendix: Range<u64>) -> ControlFlow<()> {
        if self.add(offset, record, appendix).is_none() {
            let (cause, bytes) = (
                "a record is shorter than what it holds".into(),
                record.size() as u64,
            );
            self.damage(Damage {
                offset,
                cause,
                bytes,
            });
        }
        ControlFlow::Continue(())
    }

    fn damage(&mut self, damage: Damage) {
        if self.notices.len() < limits::DAMAGED_PLACES {
            self.notices.push(self.file.parts[self.part].notice(damage));
        }
    }
}
