//! Where the events of one CPU are in the file.

use std::ops::Range;

use sillage_model::Span;

/// Other records between two of a lane's are read with them up to this many bytes, which cost
/// about as much as asking the system for another read.
const PASSED_OVER: u64 = 2 << 10;

/// What a span reads.
const SPAN_BYTES: u64 = 96 << 10;

/// Whole records, among which are some of the lane's.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub offset: u64,
    pub length: u32,
    pub part: u32,
}

#[derive(Debug)]
pub struct Lane {
    pub extents: Vec<Extent>,
    /// Each with its extents.
    pub spans: Vec<(Span, Range<usize>)>,
    /// Of the lane's own records.
    pub bytes: u64,
    /// Of the last event in the file so far.
    pub last_time: Option<i64>,
    /// The extent that is growing, which is not yet among the others, and its times.
    open: Range<u64>,
    open_part: u32,
    open_times: Span,
    /// Where the open extent would fill its span; 0 if there is none.
    full_at: u64,
    /// What the last span may still take.
    room: u64,
}

impl Default for Lane {
    fn default() -> Self {
        Self {
            extents: Vec::new(),
            spans: Vec::new(),
            bytes: 0,
            last_time: None,
            open: 0..0,
            open_part: 0,
            open_times: Span::EMPTY,
            full_at: 0,
            room: 0,
        }
    }
}

impl Lane {
    #[inline(always)]
    pub fn add(&mut self, part: u32, record: Range<u64>, time: i64) {
        if record.start >= self.full_at.min(self.open.end + PASSED_OVER) {
            self.begin_extent(part, record.start);
        }
        self.open.end = record.end;
        self.open_times.include(time);
        self.bytes += record.end - record.start;
        self.last_time = Some(time);
    }

    /// A record that starts here or later has no room in the open extent.
    #[inline(always)]
    pub fn full_at(&self) -> u64 {
        self.full_at
    }

    /// Adds the records, if any, that follow the last one with nothing between.
    #[inline(always)]
    pub fn extend(&mut self, bytes: u64, times: Span, last_time: i64) {
        self.open.end += bytes;
        self.open_times.earliest = self.open_times.earliest.min(times.earliest);
        self.open_times.latest = self.open_times.latest.max(times.latest);
        self.bytes += bytes;
        self.last_time = Some(last_time);
    }

    #[cold]
    fn begin_extent(&mut self, part: u32, offset: u64) {
        self.interrupt();
        if self.room == 0 {
            self.spans
                .push((Span::EMPTY, self.extents.len()..self.extents.len()));
            self.room = SPAN_BYTES;
        }
        (self.open, self.open_part, self.full_at) = (offset..offset, part, offset + self.room);
    }

    /// Closes the open extent: what comes next in the file is no record, or nothing.
    pub fn interrupt(&mut self) {
        let (open, times) = (
            std::mem::take(&mut self.open),
            std::mem::replace(&mut self.open_times, Span::EMPTY),
        );
        if let Some((span, extents)) = self.spans.last_mut().filter(|_| !open.is_empty()) {
            let length = open.end - open.start;
            self.extents.push(Extent {
                offset: open.start,
                length: length as u32,
                part: self.open_part,
            });
            extents.end += 1;
            span.include(times.earliest);
            span.include(times.latest);
            (self.room, self.full_at) = (self.room.saturating_sub(length), 0);
        }
    }

    /// The next event starts a span, whose index is returned.
    pub fn end_span(&mut self) -> usize {
        self.interrupt();
        self.room = 0;
        self.spans.len()
    }

    pub fn append(&mut self, later: Self) {
        let shift = self.extents.len();
        let moved = |(span, extents): (Span, Range<usize>)| {
            (span, extents.start + shift..extents.end + shift)
        };
        self.spans.extend(later.spans.into_iter().map(moved));
        self.extents.extend(later.extents);
        self.bytes += later.bytes;
        self.last_time = later.last_time.or(self.last_time);
    }

    /// The times of the first and the last event that have one.
    pub fn times(&self) -> Option<(i64, i64)> {
        let spans = || self.spans.iter().map(|(span, _)| span);
        let earliest = spans()
            .map(|span| span.earliest)
            .filter(|&time| time != sillage_model::NO_TIME);
        earliest.min().zip(spans().map(|span| span.latest).max())
    }
}
