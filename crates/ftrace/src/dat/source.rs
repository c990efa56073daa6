//! The events of one CPU of one instance.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use sillage_model::{Chunk, Gap, GapKind, Packet, Row, Source, StreamReader};
use sillage_tracefs::Kernel;

use super::classes::{Context, Payload, SavedNames};
use super::compression::Compression;
use super::cursor::{Cursor, Loss, Step};
use super::lane::Lane;
use super::page::PageLayout;
use super::survey::Checkpoint;
use super::timing::Timing;

/// Clocks do step back a little. This much is a damaged stamp.
const MAX_STEP_BACK: i64 = 1_000_000_000;

/// What all streams of a file share.
pub struct Shared {
    pub file: Arc<File>,
    pub shown: PathBuf,
    pub compression: Option<Compression>,
    pub timing: Timing,
    pub kernel: Arc<Kernel>,
    pub names: SavedNames,
    pub payloads: Vec<Payload>,
}

/// Losses that only the buffer's statistics tell of.
#[derive(Clone, Copy, Default)]
pub struct Unmarked {
    /// Overwritten before the first page.
    pub before: u64,
    /// The count that the lane's only uncounted mark lacks.
    pub at_mark: u64,
    /// Dropped for want of room.
    pub after: u64,
}

pub struct Plan {
    pub shared: Arc<Shared>,
    /// By `common_type`: the instance's class, and the index of its payload.
    pub kinds: Arc<HashMap<u16, (u32, u32)>>,
    pub stream: usize,
    pub packet: Packet,
    pub layout: PageLayout,
    pub lane: Lane,
    /// The lane's end, or the file's if that comes first.
    pub present_end: u64,
    pub checkpoints: Vec<Checkpoint>,
    pub unmarked: Unmarked,
    /// Of the instance.
    pub last_time: Option<i64>,
}

pub struct Reader(pub Arc<Plan>);

impl StreamReader for Reader {
    fn open(&self, from: Option<i64>, window: usize) -> Box<dyn Source> {
        let (plan, shared) = (&self.0, &self.0.shared);
        let time_before =
            |checkpoint: &Checkpoint| shared.timing.time(checkpoint.after?, plan.lane.cpu);
        let is_early = |checkpoint: &&Checkpoint| {
            time_before(checkpoint)
                .zip(from)
                .is_some_and(|(time, from)| time < from)
        };
        let checkpoint = plan.checkpoints.iter().rfind(is_early);
        let position = checkpoint.map_or(plan.lane.start, |checkpoint| checkpoint.position);
        let overwritten =
            Some(plan.unmarked.before).filter(|&count| count > 0 && checkpoint.is_none());
        Box::new(Events {
            plan: plan.clone(),
            cursor: Cursor::new(
                shared.file.clone(),
                &plan.lane,
                plan.layout,
                shared.compression,
                position,
                window,
            ),
            window,
            context: Context::default(),
            last: checkpoint.and_then(time_before),
            loss: overwritten.map(|count| Loss {
                kind: GapKind::DiscardedEvents(count),
                offset: position,
            }),
            dropped: plan.unmarked.after,
            counted_to: plan.lane.start,
        })
    }
}

struct Events {
    plan: Arc<Plan>,
    cursor: Cursor,
    window: usize,
    context: Context,
    last: Option<i64>,
    /// It waits for the next event, whose time is its end.
    loss: Option<Loss>,
    dropped: u64,
    counted_to: u64,
}

impl Source for Events {
    fn fill(&mut self, chunk: &mut Chunk) -> bool {
        self.scan(chunk);
        chunk.packet.cpu = self.plan.packet.cpu;
        chunk.packet.context.clone_from(&self.plan.packet.context);
        let position = self.cursor.position().min(self.plan.present_end);
        chunk.input_bytes =
            position.saturating_sub(std::mem::replace(&mut self.counted_to, position));
        chunk.gap.is_some() || !chunk.rows.is_empty()
    }
}

impl Events {
    fn scan(&mut self, chunk: &mut Chunk) {
        while chunk.gap.is_none() && chunk.bytes.len() < self.window {
            let mut loss = match self.take_records(chunk) {
                Ok(false) => return,
                Ok(true) => match self.cursor.step() {
                    Step::Block(_) | Step::Page => continue,
                    Step::Loss(loss) => loss,
                    Step::End if chunk.rows.is_empty() => return self.finish(chunk),
                    Step::End => return,
                },
                Err(loss) => loss,
            };
            if loss.kind == GapKind::Uncounted && self.plan.unmarked.at_mark > 0 {
                loss.kind = GapKind::DiscardedEvents(self.plan.unmarked.at_mark);
            }
            match (self.loss.as_mut().map(|loss| &mut loss.kind), &loss.kind) {
                (Some(GapKind::Damage { bytes, .. }), GapKind::Damage { bytes: more, .. }) => {
                    *bytes = bytes.saturating_add(*more)
                }
                _ => {
                    chunk.gap = self
                        .loss
                        .replace(loss)
                        .map(|earlier| self.gap(earlier, None))
                }
            }
            if !chunk.rows.is_empty() {
                return;
            }
        }
    }

    /// Returns true at the end of the page, and false if the chunk is full or has a gap.
    fn take_records(&mut self, chunk: &mut Chunk) -> Result<bool, Loss> {
        let (plan, shared) = (&*self.plan, &*self.plan.shared);
        let abi = plan.layout.abi;
        loop {
            let before = self.cursor.page;
            let Some(record) = self.cursor.next_record() else {
                return Ok(true);
            };
            let (raw, start) = (self.cursor.bytes(record.clone()), chunk.bytes.len());
            let damage = |cause, bytes| {
                Loss::damage(cause, self.cursor.offset_of(record.start), bytes as u64)
            };
            let Some(time) = shared.timing.time(self.cursor.page.stamp, plan.lane.cpu) else {
                return Err(damage("an event has an impossible time", raw.len()));
            };
            if self.last.is_some_and(|last| time < last - MAX_STEP_BACK) {
                let loss = damage("time goes back by more than a second", 0);
                (self.cursor.page, self.last) = (before, None);
                return Err(loss);
            }
            let id = abi.read(raw, 0, 2).unwrap_or(0) as u16;
            let Some(&(class, payload)) = plan.kinds.get(&id) else {
                return Err(damage(
                    "the file has changed since it was opened",
                    raw.len(),
                ));
            };
            self.context.pack(raw, abi, &shared.names, &mut chunk.bytes);
            if !shared.payloads[payload as usize].pack(raw, abi, &shared.kernel, &mut chunk.bytes) {
                chunk.bytes.truncate(start);
                return Err(damage("a record is too short for its format", raw.len()));
            }
            if self.loss.is_some() {
                self.cursor.page = before;
                chunk.bytes.truncate(start);
                chunk.gap = self.loss.take().map(|loss| self.gap(loss, Some(time)));
                return Ok(false);
            }
            chunk.rows.push(Row::new(time, time as u64, class, start));
            self.last = Some(time);
            if chunk.bytes.len() >= self.window {
                return Ok(false);
            }
        }
    }

    fn finish(&mut self, chunk: &mut Chunk) {
        if let Some(loss) = self.loss.take() {
            chunk.gap = Some(self.gap(loss, None));
        } else if self.dropped > 0 {
            let kind = GapKind::DiscardedEvents(std::mem::take(&mut self.dropped));
            let offset = self.plan.present_end;
            chunk.gap = Some(self.gap(Loss { kind, offset }, self.plan.last_time));
        }
    }

    fn gap(&self, loss: Loss, end: Option<i64>) -> Gap {
        Gap {
            kind: loss.kind,
            stream: self.plan.stream,
            cpu: self.plan.lane.cpu,
            begin: self.last,
            end,
            path: self.plan.shared.shown.clone(),
            offset: loss.offset.min(self.plan.present_end),
        }
    }
}
