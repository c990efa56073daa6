//! A recording's chunks of trace, put together as buffers.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use sillage_flow::{Buffer, Chunk, Fault, Schedule, Stream, Task};
use sillage_intel_pt::slices;
use sillage_model::{Notice, Severity};
use sillage_perf::PerfFile;
use sillage_perf::hardware::{AuxBuffer, AuxChunk, HardwareRecords, aux};

/// A buffer's bytes, and where each unbroken stretch of them starts and after what.
#[derive(Default)]
pub struct Joined {
    pub stream: Stream,
    pub breaks: Vec<(u64, Fault)>,
}

pub struct Assembly<'a> {
    records: &'a HardwareRecords,
    files: Vec<Arc<File>>,
}

impl<'a> Assembly<'a> {
    pub fn new(file: &PerfFile, records: &'a HardwareRecords) -> io::Result<Self> {
        let files = file
            .parts
            .iter()
            .map(|part| part.file.clone_file().map(Arc::new));
        Ok(Self {
            records,
            files: files.collect::<io::Result<_>>()?,
        })
    }

    pub fn file(&self, part: usize) -> Arc<File> {
        Arc::clone(&self.files[part])
    }

    fn chunk(&self, chunk: &AuxChunk, skipped: u64) -> Chunk {
        Chunk {
            file: self.file(chunk.part),
            bytes: chunk.bytes.start + skipped..chunk.bytes.end,
            reference: chunk.reference,
        }
    }

    /// For chunks that follow one another, except where the kernel or the file lost some.
    pub fn continuous(&self, buffer: &AuxBuffer) -> Joined {
        let truncations = (self.records.written.iter())
            .filter(|it| it.flags & aux::TRUNCATED != 0)
            .filter(|it| match buffer.cpu {
                Some(_) => it.cpu == buffer.cpu,
                None => it.task.map(|(_, tid)| tid) == buffer.tid,
            });
        let mut losses = Vec::from_iter(truncations.map(|it| it.offset.wrapping_add(it.size)));
        losses.sort_unstable();
        let (mut joined, mut losses, mut expected) =
            (Joined::default(), losses.into_iter().peekable(), None);
        for chunk in &buffer.chunks {
            let start = joined.stream.len();
            let end = chunk
                .offset
                .saturating_add(chunk.bytes.end - chunk.bytes.start);
            if expected
                .replace(end)
                .is_some_and(|expected| chunk.offset > expected)
            {
                joined.breaks.push((start, Fault::DataLost));
            }
            while let Some(offset) = losses.next_if(|&offset| offset <= end) {
                joined
                    .breaks
                    .push((start + offset.saturating_sub(chunk.offset), Fault::DataLost));
            }
            joined.stream.push(self.chunk(chunk, 0));
        }
        joined.breaks.dedup();
        joined
    }

    /// For copies of a ring, each of which may start anywhere in the one before or after it.
    pub fn snapshots(&self, buffer: &AuxBuffer) -> io::Result<Joined> {
        let mut joined = Joined::default();
        // The copy before, whole; and the part of it that is still to be added.
        let mut earlier: Option<(Stream, Chunk)> = None;
        for chunk in &buffer.chunks {
            let mut whole = Stream::default();
            whole.push(self.chunk(chunk, 0));
            let mut skipped = 0;
            if let Some((before, part)) = &earlier {
                let (mut part, overlap) = (part.clone(), slices::continuation(before, &whole)?);
                if let Some((padding, repeated)) = overlap {
                    let dropped = padding.min(part.bytes.end - part.bytes.start);
                    part.bytes.end -= dropped;
                    skipped = whole.len().min(repeated + padding - dropped);
                    joined.stream.push(part);
                } else if let Some(sync) = slices::next_sync(&whole, 0..whole.len())? {
                    skipped = sync;
                    joined.stream.push(part);
                    joined.breaks.push((joined.stream.len(), Fault::Unrecorded));
                } else {
                    continue;
                }
            }
            earlier = Some((whole, self.chunk(chunk, skipped)));
        }
        if let Some((_, part)) = earlier {
            joined.stream.push(part);
        }
        Ok(joined)
    }

    pub fn task(&self, tid: i32) -> Task {
        let pid = self.records.pids.get(&tid).copied().unwrap_or(tid);
        Task { pid, tid }
    }

    /// By CPU.
    pub fn schedules(&self) -> HashMap<u32, Schedule> {
        let mut turns: HashMap<u32, Vec<_>> = HashMap::new();
        for turn in &self.records.turns {
            (turns.entry(turn.cpu).or_default())
                .push((turn.time, turn.tid.map(|tid| self.task(tid))));
        }
        (turns.into_iter())
            .map(|(cpu, turns)| (cpu, Schedule::new(turns)))
            .collect()
    }

    /// For a buffer that has one thread's trace, as far as is known.
    pub fn lone_schedule(&self, buffer: &AuxBuffer) -> Schedule {
        (buffer.tid.map(|tid| Schedule::of_one(self.task(tid)))).unwrap_or_default()
    }
}

impl Joined {
    /// Also returns the bytes that cannot be decoded, since they come before a stretch's first sync point.
    pub fn into_buffer(self, cpu: Option<u32>, schedule: Schedule) -> io::Result<(Buffer, u64)> {
        let (mut slices, mut skipped, mut start, mut gap) = (Vec::new(), 0, 0, None);
        let ends = self.breaks.iter().map(|&(end, fault)| (end, Some(fault)));
        for (end, next_gap) in ends.chain([(self.stream.len(), None)]) {
            let end = end.max(start);
            let lost = slices::cut(
                &self.stream,
                start..end,
                gap,
                slices::SLICE_BYTES,
                &mut slices,
            )?;
            // After a gap, they are a part of it.
            skipped += if gap.is_none() { lost } else { 0 };
            (start, gap) = (end, next_gap);
        }
        Ok((
            Buffer {
                cpu,
                schedule,
                stream: self.stream,
                slices,
                source: None,
            },
            skipped,
        ))
    }
}

/// Says so if `skipped` bytes are not decoded, or if nothing is.
pub fn remark(buffers: &[Buffer], skipped: u64, shown: &Path) -> Option<Notice> {
    let (severity, message) = match buffers.iter().all(|buffer| buffer.slices.is_empty()) {
        true if skipped == 0 => (Severity::Warning, "the instruction trace is empty".into()),
        true => (
            Severity::Error,
            format!("the trace's {skipped} bytes have no sync point (PSB), so none can be decoded"),
        ),
        false if skipped == 0 => return None,
        false => (
            Severity::Note,
            format!(
                "{skipped} bytes come before the first sync point (PSB), and cannot be decoded"
            ),
        ),
    };
    Some(Notice::new(severity, "no-sync", shown, message))
}

pub fn unreadable(shown: &Path, cause: io::Error) -> Box<Notice> {
    super::error(
        "unreadable",
        shown,
        format!("cannot read the instruction trace: {cause}"),
    )
}
