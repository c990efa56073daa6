//! The events of one span of a lane.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::sync::Arc;

use sillage_model::{ByteBuffer, Chunk, Row, SpanDecoder, ThreadName};

use crate::classes::{Classes, NAME_BYTES, TASK_BYTES, pack_side_band};
use crate::file::PerfFile;
use crate::lane::{Extent, Lane};
use crate::names::Names;
use crate::part::Damage;
use crate::record::{Record, kind};
use crate::survey::{lane_of, time_of};

pub struct Shared {
    pub file: PerfFile,
    pub shown: PathBuf,
    pub classes: Classes,
    pub names: Names,
    /// A bit for each kind of side-band record that is an event.
    pub shown_kinds: u32,
}

#[derive(Clone)]
pub struct LaneDecoder {
    shared: Arc<Shared>,
    lane: Arc<Lane>,
    index: usize,
    /// The last few threads met, by the low bits of their ids.
    tasks: Box<[Task; KEPT_TASKS]>,
}

#[derive(Clone)]
struct Task {
    ids: (i32, i32),
    times: RangeInclusive<u64>,
    packed: [u8; TASK_BYTES],
}

const KEPT_TASKS: usize = 8;

thread_local! {
    /// A span is decoded whole, so all the lanes that a thread serves can share its input.
    static INPUT: std::cell::RefCell<Vec<u8>> = const { std::cell::RefCell::new(Vec::new()) };
}

impl LaneDecoder {
    pub fn new(shared: &Arc<Shared>, lane: Lane, index: usize) -> Self {
        #[expect(clippy::reversed_empty_ranges, reason = "it holds at no time")]
        let nobody = Task {
            ids: (0, 0),
            times: 1..=0,
            packed: [0; TASK_BYTES],
        };
        Self {
            shared: Arc::clone(shared),
            lane: Arc::new(lane),
            index,
            tasks: Box::new(std::array::from_fn(|_| nobody.clone())),
        }
    }

    pub fn cpu(&self) -> Option<u32> {
        self.index.checked_sub(1).map(|cpu| cpu as u32)
    }

    #[inline(always)]
    fn packed_task(&mut self, ids: (i32, i32), stamp: u64) -> &[u8; TASK_BYTES] {
        let slot = ids.1 as usize % KEPT_TASKS;
        if self.tasks[slot].ids != ids || !self.tasks[slot].times.contains(&stamp) {
            self.tasks[slot] = self.task(ids, stamp);
        }
        &self.tasks[slot].packed
    }

    #[inline(always)]
    fn put_task(&mut self, ids: (i32, i32), stamp: u64, out: &mut ByteBuffer) {
        out.put_first(self.packed_task(ids, stamp), TASK_BYTES);
    }

    #[cold]
    fn task(&self, (pid, tid): (i32, i32), stamp: u64) -> Task {
        let (name, times) = match (tid, self.cpu()) {
            (0, Some(cpu)) => (
                ThreadName::new(format!("swapper/{cpu}").as_bytes()),
                0..=u64::MAX,
            ),
            (0, None) => (ThreadName::new(b"swapper"), 0..=u64::MAX),
            _ => self.shared.names.at(tid, stamp),
        };
        let mut packed = [0; TASK_BYTES];
        packed[..4].copy_from_slice(&tid.to_le_bytes());
        packed[4..8].copy_from_slice(&pid.to_le_bytes());
        packed[TASK_BYTES - NAME_BYTES..][..name.as_bytes().len()].copy_from_slice(name.as_bytes());
        Task {
            ids: (pid, tid),
            times,
            packed,
        }
    }

    /// `None`, perhaps with some bytes written, if the record is the lane's and is too short.
    #[inline(always)]
    fn add_sample(
        &mut self,
        shared: &Shared,
        record: Record<'_>,
        offset: u64,
        chunk: &mut Chunk,
    ) -> Option<()> {
        let (file, start) = (&shared.file, chunk.bytes.len());
        let identity = file.counters.of_sample(&record)?;
        let recipe = shared.classes.recipes[identity.attr].as_ref();
        let Some(recipe) = recipe.filter(|_| lane_of(&identity) == self.index) else {
            return Some(());
        };
        let stamp = file.stamp(identity.time, offset, u64::MAX);
        if let Some(ids) = identity.task {
            self.put_task(ids, stamp, &mut chunk.bytes);
        }
        recipe.pack(record, identity.attr, file, &mut chunk.bytes)?;
        chunk
            .rows
            .push(Row::new(time_of(&identity), stamp, recipe.class, start));
        chunk.input_bytes += record.size() as u64;
        Some(())
    }

    /// Takes the [usual](crate::usual) samples that start `records`, and returns where they end.
    #[inline(never)]
    fn add_usual(
        &mut self,
        shared: &Shared,
        input: &[u8],
        records: Range<usize>,
        chunk: &mut Chunk,
    ) -> usize {
        let (usual, recipes) = (&shared.file.counters.usual, &shared.classes.recipes[..]);
        let (mut at, mut passed_over) = (records.start, 0);
        let Some(cpu) = self.cpu() else {
            return at;
        };
        while let Some(sample) = usual.first(&input[at..records.end])
            && let Ok(time) = i64::try_from(sample.time())
        {
            if sample.cpu() == cpu {
                let (Some(recipe), start) = (&recipes[sample.attr], chunk.bytes.len()) else {
                    break;
                };
                let task = self.packed_task(sample.task(), time as u64);
                if (recipe.pack_usual(task, sample, &input[at..], &mut chunk.bytes)).is_none() {
                    chunk.bytes.truncate(start);
                    break;
                }
                (chunk.rows).push(Row::new(time, time as u64, recipe.class, start));
            } else {
                passed_over += sample.size;
            }
            at += sample.size;
        }
        chunk.input_bytes += (at - records.start - passed_over) as u64;
        at
    }

    #[inline(never)]
    fn add_side_band(
        &mut self,
        shared: &Shared,
        record: Record<'_>,
        offset: u64,
        chunk: &mut Chunk,
    ) -> Option<()> {
        let (file, start) = (&shared.file, chunk.bytes.len());
        let (identity, body) = file.counters.of_other(record.body)?;
        let is_shown = shared.shown_kinds >> record.kind & 1 == 1;
        let class = shared.classes.side_band[record.kind as usize];
        let Some(class) = class.filter(|_| is_shown && lane_of(&identity) == self.index) else {
            return Some(());
        };
        let stamp = file.stamp(identity.time, offset, u64::MAX);
        // perf leaves zeros in the records that it makes up for what came before it.
        let ids = identity.task.filter(|_| stamp != 0);
        self.put_task(ids.unwrap_or((-1, -1)), stamp, &mut chunk.bytes);
        pack_side_band(Record { body, ..record }, file.order, &mut chunk.bytes)?;
        chunk
            .rows
            .push(Row::new(time_of(&identity), stamp, class, start));
        chunk.input_bytes += record.size() as u64;
        Some(())
    }

    fn decode_extent(
        &mut self,
        shared: &Shared,
        extent: Extent,
        input: &mut Vec<u8>,
        chunk: &mut Chunk,
    ) {
        let (part, length) = (
            &shared.file.parts[extent.part as usize],
            extent.length as usize,
        );
        // With some room after it, the last record is read as quickly as the others.
        input.resize(input.len().max(length + 256), 0);
        let read = part.read(extent.offset, &mut input[..length]);
        let cpu = self.cpu();
        let report =
            |chunk: &mut Chunk, at: usize, bytes: usize, cause: String| match &mut chunk.gap {
                Some(sillage_model::Gap {
                    kind: sillage_model::GapKind::Damage { bytes: sum, .. },
                    ..
                }) => *sum += bytes as u64,
                gap => {
                    let damage = Damage {
                        offset: extent.offset + at as u64,
                        cause,
                        bytes: bytes as u64,
                    };
                    *gap = Some(sillage_model::Gap {
                        cpu,
                        ..part.gap(damage)
                    });
                }
            };
        let (end, mut at) = (*read.as_ref().unwrap_or(&0), 0);
        loop {
            at = self.add_usual(shared, input, at..end, chunk);
            let record = Record::first(&input[at..], shared.file.order);
            let Some(record) = record.filter(|record| at + record.size() <= end) else {
                break;
            };
            let (start, offset) = (chunk.bytes.len(), extent.offset + at as u64);
            let added = match record.kind {
                kind::SAMPLE => self.add_sample(shared, record, offset, chunk),
                ..=kind::LAST_OF_KERNEL => self.add_side_band(shared, record, offset, chunk),
                _ => Some(()),
            };
            if added.is_none() {
                chunk.bytes.truncate(start);
                report(
                    chunk,
                    at,
                    record.size(),
                    "a record is shorter than its fields".into(),
                );
            }
            at += record.size();
        }
        match read {
            Err(cause) => report(chunk, 0, length, format!("cannot read this: {cause}")),
            Ok(_) if at < length => report(
                chunk,
                at,
                length - at,
                "the file changed while it was being read".into(),
            ),
            Ok(_) => {}
        }
    }
}

impl SpanDecoder for LaneDecoder {
    fn decode(&mut self, span: usize, chunk: &mut Chunk) {
        let (shared, lane) = (Arc::clone(&self.shared), Arc::clone(&self.lane));
        let (times, extents) = &lane.spans[span];
        chunk.packet.cpu = self.cpu();
        chunk.packet.context.clear();
        chunk
            .packet
            .context
            .extend(self.cpu().unwrap_or(u32::MAX).to_le_bytes());
        INPUT.with_borrow_mut(|input| {
            for &extent in &lane.extents[extents.clone()] {
                self.decode_extent(&shared, extent, input, chunk);
            }
        });
        if let Some(gap) = &mut chunk.gap {
            let known = |time| Some(time).filter(|&time| time != sillage_model::NO_TIME);
            (gap.begin, gap.end) = (known(times.earliest), known(times.latest));
        }
    }
}
