//! Which bytes of a perf.data the hardware wrote in one go.
//!
//! The kernel tells of each such stretch with an AUX record. The recorder copies whatever has come
//! meanwhile, so one of its chunks may hold several.

use std::collections::HashMap;
use std::ops::Range;

use sillage_flow::Fault;
use sillage_perf::hardware::{AuxBuffer, AuxChunk, HardwareRecords, Written, aux};

pub struct Placed<'a> {
    pub buffer: &'a AuxBuffer,
    pub part: usize,
    pub bytes: Range<u64>,
    /// `None` for a chunk that no AUX record tells of.
    pub record: Option<&'a Written>,
    pub gap: Option<Fault>,
}

/// The AUX records whose data the file lacks.
#[derive(Default)]
pub struct Absent<'a> {
    pub first: Option<&'a Written>,
    pub records: u64,
    pub bytes: u64,
}

fn span(chunk: &AuxChunk) -> Range<u64> {
    chunk.offset
        ..chunk
            .offset
            .saturating_add(chunk.bytes.end - chunk.bytes.start)
}

/// The part of a record's data that a chunk has, in the kernel's offsets.
fn locate<'a>(record: &Written, chunks: &[&'a AuxChunk]) -> Option<(&'a AuxChunk, Range<u64>)> {
    // In a ring that is overwritten, the offset is the end.
    let wanted = match record.flags & aux::OVERWRITE {
        0 => record.offset..record.offset.saturating_add(record.size),
        _ => record.offset.saturating_sub(record.size)..record.offset,
    };
    let chunk = chunks[..chunks.partition_point(|it| it.offset < wanted.end)].last()?;
    let found = wanted.start.max(chunk.offset)..wanted.end.min(span(chunk).end);
    (!found.is_empty()).then_some((chunk, found))
}

/// In the order of their times, or else of the file.
pub fn place(records: &HardwareRecords, is_snapshot: bool) -> (Vec<Placed<'_>>, Absent<'_>) {
    let mut by_owner = HashMap::<_, Vec<_>>::new();
    let is_by_cpu = records.buffers.values().any(|it| it.cpu.is_some());
    let owner =
        |cpu: Option<u32>, tid: Option<i32>| if is_by_cpu { (cpu, None) } else { (None, tid) };
    for record in &records.written {
        let tid = record.task.map(|(_, tid)| tid);
        by_owner
            .entry(owner(record.cpu, tid))
            .or_default()
            .push(record);
    }
    let (mut placed, mut absent) = (Vec::new(), Vec::<&Written>::new());
    for buffer in records.buffers.values() {
        let mut chunks = Vec::from_iter(&buffer.chunks);
        chunks.sort_by_key(|chunk| chunk.offset);
        let mut own = by_owner
            .remove(&owner(buffer.cpu, buffer.tid))
            .unwrap_or_default();
        // A thread that has exited has lost its id, and a lone buffer can only be its own.
        if records.buffers.len() == 1 && !is_by_cpu {
            own = records.written.iter().collect();
            by_owner.clear();
        }
        let (mut gap, mut covered) = (None, HashMap::new());
        for record in own {
            let is_raw = record.flags & aux::RAW != 0;
            let loss =
                (record.flags & (aux::TRUNCATED | aux::COLLISION) != 0).then_some(Fault::DataLost);
            let Some((chunk, found)) = locate(record, &chunks) else {
                let lacks = (record.size > 0).then_some(if is_snapshot {
                    Fault::Unrecorded
                } else {
                    Fault::DataLost
                });
                absent.extend(lacks.filter(|_| !is_snapshot).map(|_| record));
                gap = gap.or(lacks).or(loss);
                continue;
            };
            // A sink with frames overwrites its oldest trace, and TRBE stops.
            let [before, after] = if is_raw { [None, loss] } else { [loss, None] };
            let is_cut = found.end - found.start < record.size;
            let cut = is_cut.then_some(if is_snapshot {
                Fault::Unrecorded
            } else {
                Fault::DataLost
            });
            let start = chunk.bytes.start + (found.start - chunk.offset);
            *covered.entry((chunk.part, chunk.bytes.start)).or_insert(0) += 1;
            placed.push(Placed {
                buffer,
                part: chunk.part,
                bytes: start..start + (found.end - found.start),
                record: Some(record),
                gap: std::mem::replace(&mut gap, after).or(before).or(cut),
            });
        }
        let untold =
            (buffer.chunks.iter()).filter(|it| !covered.contains_key(&(it.part, it.bytes.start)));
        placed.extend(untold.map(|chunk| Placed {
            buffer,
            part: chunk.part,
            bytes: chunk.bytes.clone(),
            record: None,
            gap: None,
        }));
    }
    absent.extend(
        by_owner
            .into_values()
            .flatten()
            .filter(|it| it.size > 0 && !is_snapshot),
    );
    let has_times = placed
        .iter()
        .all(|it| it.record.is_some_and(|it| it.time.is_some()));
    placed.sort_by_key(|it| {
        (
            it.record.and_then(|it| it.time).filter(|_| has_times),
            it.part,
            it.bytes.start,
        )
    });
    let absent = Absent {
        first: absent.iter().copied().min_by_key(|it| it.place),
        records: absent.len() as u64,
        bytes: absent.iter().fold(0, |sum, it| it.size.saturating_add(sum)),
    };
    (placed, absent)
}
