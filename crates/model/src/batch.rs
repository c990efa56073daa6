//! A run of events from all streams, in time order, with all that is needed to read them.

use crate::{ByteBuffer, Chunk, Descriptors, Event, EventClass, Gap};

/// One event, without its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// Nanoseconds, or [`NO_TIME`](crate::NO_TIME).
    pub time: i64,
    /// The clock's own value.
    pub cycles: u64,
    /// Index in [`Recording::classes`](crate::Recording::classes).
    pub class: u32,
    /// Of the packed form in the chunk's bytes.
    pub offset: u32,
    /// Index in [`Batch::segments`].
    pub segment: u16,
    /// Index in [`Batch::descriptors`], or [`Row::NO_DESCRIPTORS`].
    pub descriptors: u16,
    /// Index in [`Batch::threads`], or [`Row::NO_THREAD`].
    pub thread: u32,
}

impl Row {
    pub const NO_THREAD: u32 = u32::MAX;
    pub const NO_DESCRIPTORS: u16 = u16::MAX;

    #[inline]
    pub fn new(time: i64, cycles: u64, class: u32, offset: usize) -> Self {
        Self {
            time,
            cycles,
            class,
            offset: offset as u32,
            segment: 0,
            descriptors: Self::NO_DESCRIPTORS,
            thread: Self::NO_THREAD,
        }
    }
}

/// The part of one chunk that a batch holds.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    /// Index in [`Recording::streams`](crate::Recording::streams).
    pub stream: usize,
    pub cpu: Option<u32>,
    /// One of the segment's classes; they all have the same packet context.
    pub class: usize,
    /// See [`Chunk::is_late`].
    pub is_late: bool,
    /// Added, with wrapping, to a row's offset.
    pub(crate) base: usize,
    /// Where the packet context is in the batch's bytes.
    pub(crate) context: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread {
    pub tid: Option<i64>,
    pub name: ThreadName,
}

/// A name of up to 31 bytes, which is twice what Linux allows. Empty if unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadName {
    bytes: [u8; 31],
    len: u8,
}

impl ThreadName {
    pub const EMPTY: Self = Self {
        bytes: [0; 31],
        len: 0,
    };

    pub fn new(text: &[u8]) -> Self {
        let mut name = Self::EMPTY;
        let len = text.len().min(name.bytes.len());
        name.bytes[..len].copy_from_slice(&text[..len]);
        name.len = len as u8;
        name
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }
}

#[derive(Debug, Default)]
pub struct Batch {
    pub rows: Vec<Row>,
    pub segments: Vec<Segment>,
    /// Each gap with the number of rows that come before it.
    pub gaps: Vec<(usize, Gap)>,
    pub threads: Vec<Thread>,
    pub descriptors: Vec<Descriptors>,
    /// The last event of the batches before, for whoever prints differences.
    pub previous: Option<Row>,
    /// Bytes of the input that this batch accounts for.
    pub input_bytes: u64,
    pub(crate) bytes: ByteBuffer,
}

impl Batch {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.segments.clear();
        self.gaps.clear();
        self.threads.clear();
        self.descriptors.clear();
        self.bytes.clear();
        self.previous = None;
        self.input_bytes = 0;
    }

    /// Takes over the events of one chunk of a stream without copying them, and leaves it spent.
    pub fn adopt(&mut self, chunk: &mut Chunk, stream: usize) {
        self.clear();
        std::mem::swap(&mut self.rows, &mut chunk.rows);
        std::mem::swap(&mut self.bytes, &mut chunk.bytes);
        self.segments.extend(self.rows.first().map(|row| Segment {
            stream,
            cpu: chunk.packet.cpu,
            class: row.class as usize,
            is_late: chunk.is_late,
            base: 0,
            context: self.bytes.len(),
        }));
        self.bytes.put(&chunk.packet.context);
        self.bytes.pad();
    }

    #[inline]
    pub fn event<'a>(&'a self, row: &'a Row, classes: &'a [EventClass]) -> Event<'a> {
        Event {
            class: &classes[row.class as usize],
            row,
            segment: &self.segments[row.segment as usize],
            batch_bytes: self.bytes.padded(),
            batch: self,
        }
    }

    pub fn events<'a>(&'a self, classes: &'a [EventClass]) -> impl Iterator<Item = Event<'a>> {
        self.rows.iter().map(move |row| self.event(row, classes))
    }

    /// Starts with the packed form of the row's event. This is all that a formatter needs.
    #[inline]
    pub fn bytes_of(&self, row: &Row) -> &[u8] {
        let base = self.segments[row.segment as usize].base;
        &self.bytes.padded()[base.wrapping_add(row.offset as usize)..]
    }

    /// Starts with the packed form of the segment's packet context.
    pub fn context_of(&self, segment: &Segment) -> &[u8] {
        &self.bytes.padded()[segment.context..]
    }

    /// Drops the events that `keep` refuses. The gaps stay, each in its place.
    pub fn retain(&mut self, classes: &[EventClass], mut keep: impl FnMut(&Event<'_>) -> bool) {
        let (mut kept, mut next_gap) = (0, 0);
        for index in 0..=self.rows.len() {
            while let Some((before, _)) = self.gaps.get_mut(next_gap).filter(|gap| gap.0 == index) {
                *before = kept;
                next_gap += 1;
            }
            let Some(&row) = self.rows.get(index) else {
                break;
            };
            if keep(&self.event(&row, classes)) {
                self.rows[kept] = row;
                kept += 1;
            }
        }
        self.rows.truncate(kept);
    }

    /// Keeps the first `rows` events and the gaps before the last of them.
    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
        self.gaps.retain(|&(before, _)| before < rows);
    }
}
