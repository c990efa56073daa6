//! One pass over a run that finds where each CPU's items are, and what is no item.

use std::io;
use std::ops::Range;

use crate::damage::{Judge, Next};
use crate::events::Kind;
use crate::format::{Item, WRAP};
use crate::header::Header;
use crate::limits;
use crate::storage::{Storage, Window};
use crate::timing::Anchor;

/// Extents kept for all CPUs together. Beyond that, neighbours are joined, so that memory does
/// not grow with a run's length.
const EXTENTS: usize = 1 << 18;

/// Other CPUs' bytes that are quicker to read than to seek past.
const NEAR: u64 = 2 << 10;

/// Bytes that are no items.
pub struct Hole {
    pub bytes: Range<u64>,
    pub cause: String,
    /// Whose items it follows.
    pub cpu: usize,
    /// Items follow it, so any CPU may have lost some.
    pub is_inside: bool,
}

#[derive(Default)]
pub struct Index {
    /// By CPU. Each starts with that CPU's items, and may have other CPUs' chunks inside it.
    pub extents: Vec<Vec<Range<u64>>>,
    pub holes: Vec<Hole>,
    /// Where the rings began to be read for a second time.
    pub second_round: Option<u64>,
    /// The first of any CPU.
    pub anchor: Option<Anchor>,
    /// Unwritten memory after the last item.
    pub filler: Option<Range<u64>>,
    pub next_run: Option<u64>,
}

struct Builder {
    index: Index,
    cpu: usize,
    /// Of the current CPU's items, and of the items since the last hole.
    chunk_start: u64,
    sound_start: u64,
    extent_count: usize,
    near: u64,
    uptime_low: Option<Item>,
}

impl Index {
    /// The first items are those of `cpu`.
    pub fn build(
        storage: &Storage,
        header: &Header,
        bytes: Range<u64>,
        cpu: usize,
    ) -> io::Result<Self> {
        let (format, size) = (header.format, header.format.item_size());
        let mut window = Window::new(storage, Window::LARGE);
        let mut judge = Judge {
            header,
            window: window.clone(),
            end: bytes.end,
        };
        let mut builder = Builder {
            index: Self::default(),
            cpu,
            chunk_start: bytes.start,
            sound_start: bytes.start,
            extent_count: 0,
            near: NEAR,
            uptime_low: None,
        };
        let mut offset = bytes.start;
        while bytes.end - offset >= size as u64 {
            let mut noise = None;
            for item in format.items(window.at(offset, size, bytes.end)?) {
                let kind = header.table.kind(item.event);
                if kind != Kind::Plain && kind != Kind::Thread || item.stamp == WRAP - 1 {
                    if judge.is_noise(offset, item)? {
                        noise = Some(offset);
                        break;
                    }
                    builder.add(
                        offset..offset + size as u64,
                        kind,
                        item,
                        format.is_filler(item),
                    );
                }
                offset += size as u64;
            }
            let Some(noise) = noise else { continue };
            let (start, next) = judge.bounds(builder.chunk_start..noise)?;
            let cause = "these bytes are no RTEMS records";
            match next {
                Next::Items(next) if builder.index.holes.len() + 1 < limits::HOLES => {
                    builder.hole(start..next, cause, true);
                    offset = next;
                }
                Next::Items(_) => {
                    let cause = format!(
                        "{cause}, and the limit of {} damaged places is reached",
                        limits::HOLES
                    );
                    return Ok(builder.finish(start..bytes.end, &cause));
                }
                Next::Run(next) => {
                    builder.index.next_run = Some(next);
                    return Ok(builder.finish(start..next, cause));
                }
                Next::End => return Ok(builder.finish(start..bytes.end, cause)),
            }
        }
        Ok(builder.finish(offset..bytes.end, "the records end inside an item"))
    }
}

impl Builder {
    fn add(&mut self, place: Range<u64>, kind: Kind, item: Item, is_filler: bool) {
        match kind {
            _ if is_filler => {
                let earlier = self
                    .index
                    .filler
                    .take()
                    .filter(|filler| filler.end == place.start);
                self.index.filler =
                    Some(earlier.map_or(place.start, |filler| filler.start)..place.end);
            }
            Kind::Processor if item.data as usize != self.cpu => {
                self.close_chunk(place.start);
                if (item.data as usize) < self.cpu {
                    self.index.second_round.get_or_insert(place.start);
                }
                (self.cpu, self.chunk_start) = (item.data as usize, place.end);
            }
            Kind::UptimeLow => self.uptime_low = Some(item),
            Kind::UptimeHigh if self.index.anchor.is_none() => {
                let low = self.uptime_low.filter(|low| low.stamp == item.stamp);
                self.index.anchor = low.map(|low| Anchor::new(item.stamp, item.data, low.data));
            }
            _ => {}
        }
    }

    fn close_chunk(&mut self, end: u64) {
        let extents = &mut self.index.extents;
        if end <= self.chunk_start {
            return;
        }
        if extents.len() <= self.cpu {
            extents.resize(self.cpu + 1, Vec::new());
        }
        match extents[self.cpu].last_mut() {
            Some(last)
                if last.start >= self.sound_start && self.chunk_start - last.end <= self.near =>
            {
                last.end = end
            }
            _ => {
                extents[self.cpu].push(self.chunk_start..end);
                self.extent_count += 1;
            }
        }
        if self.extent_count.is_multiple_of(EXTENTS) && self.extent_count > 0 {
            self.join_extents();
        }
    }

    fn join_extents(&mut self) {
        let Index { extents, holes, .. } = &mut self.index;
        let holes_before = |offset: u64| holes.partition_point(|hole| hole.bytes.end <= offset);
        self.near = self.near.saturating_mul(4);
        for extents in extents.iter_mut() {
            extents.dedup_by(|next, last| {
                let is_joined = next.start - last.end <= self.near
                    && holes_before(next.start) == holes_before(last.start);
                if is_joined {
                    last.end = next.end;
                }
                is_joined
            });
        }
        // Odd, so that it takes a new extent to come here again.
        self.extent_count = extents.iter().map(Vec::len).sum::<usize>() | 1;
    }

    fn hole(&mut self, bytes: Range<u64>, cause: &str, is_inside: bool) {
        self.close_chunk(bytes.start);
        (self.chunk_start, self.sound_start) = (bytes.end, bytes.end);
        self.index.holes.push(Hole {
            bytes,
            cause: cause.into(),
            cpu: self.cpu,
            is_inside,
        });
    }

    /// `rest` is what follows the last item.
    fn finish(mut self, rest: Range<u64>, cause: &str) -> Index {
        self.index.filler.take_if(|filler| filler.end != rest.start);
        if rest.is_empty() {
            self.close_chunk(rest.start);
        } else {
            self.hole(rest, cause, false);
        }
        let cpus = self.index.holes.iter().map(|hole| hole.cpu + 1).max();
        let cpus = cpus.unwrap_or(0).max(self.index.extents.len());
        self.index.extents.resize(cpus, Vec::new());
        self.index
    }
}
