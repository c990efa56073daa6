//! From record to record through a part, and past damage.

use std::ops::{ControlFlow, Range};

use crate::bytes::Order;
use crate::limits;
use crate::part::{Damage, Part};
use crate::record::{HEADER_BYTES, Record, kind};

/// It holds the largest record that the kernel writes, and stays in a core's cache.
const WINDOW: usize = 128 << 10;

/// After damage, reading resumes where this many headers lead one to the next.
const CHAIN: usize = 4;

pub trait Visitor {
    /// `appendix` is what follows the record and belongs to it, as far as the file has that.
    fn record(&mut self, offset: u64, record: Record<'_>, appendix: Range<u64>) -> ControlFlow<()>;

    fn damage(&mut self, damage: Damage);

    /// Takes, in some quicker way, records from the start of `bytes` that begin in its first `most`.
    /// Returns their size.
    #[inline(always)]
    fn run(&mut self, _offset: u64, _bytes: &[u8], _most: usize) -> usize {
        0
    }
}

pub struct Walker<'a> {
    part: &'a Part,
    order: Order,
    buffer: Vec<u8>,
    /// The part of the file that is in `buffer`.
    held: Range<u64>,
    end: u64,
    damaged_places: usize,
    failure: Option<std::io::Error>,
    pub offset: u64,
}

impl<'a> Walker<'a> {
    pub fn new(part: &'a Part, order: Order) -> Self {
        Self {
            part,
            order,
            buffer: Vec::new(),
            held: 0..0,
            end: part.data.end,
            damaged_places: 0,
            failure: None,
            offset: part.data.start,
        }
    }

    /// The bytes from `offset` on: at least `least`, unless the data ends first.
    fn bytes(&mut self, offset: u64, least: usize) -> &[u8] {
        let left = self.end.saturating_sub(offset);
        if offset < self.held.start || offset + left.min(least as u64) > self.held.end {
            let wanted = left.min(least.max(WINDOW) as u64) as usize;
            self.buffer.resize(self.buffer.len().max(wanted), 0);
            let read = self.part.read(offset, &mut self.buffer[..wanted]);
            let read = read
                .map_err(|cause| self.failure = Some(cause))
                .unwrap_or(0);
            self.held = offset..offset + read as u64;
        }
        let held = &self.buffer[..(self.held.end - self.held.start) as usize];
        held.get((offset - self.held.start) as usize..)
            .unwrap_or_default()
    }

    /// Visits the records that start before `until`. After a break, `offset` is that of the record
    /// at which it came.
    #[inline(always)]
    pub fn walk(&mut self, until: u64, visitor: &mut impl Visitor) -> ControlFlow<()> {
        let order = self.order;
        while self.offset < until.min(self.end) {
            let mut offset = self.offset;
            let (mut rest, mut flow) =
                (self.bytes(offset, HEADER_BYTES), ControlFlow::Continue(()));
            while offset < until {
                let most = (until - offset).min(rest.len() as u64) as usize;
                let taken = visitor.run(offset, rest, most);
                (offset, rest) = (offset + taken as u64, &rest[taken..]);
                let is_plain = |record: &Record<'_>| {
                    matches!(
                        record.kind,
                        kind::MMAP..=kind::LAST_OF_KERNEL | kind::FINISHED_ROUND
                    )
                };
                let record = Record::first(rest, order).filter(is_plain);
                let Some(record) = record.filter(|_| offset < until) else {
                    break;
                };
                flow = visitor.record(offset, record, 0..0);
                if flow.is_break() {
                    break;
                }
                offset += record.size() as u64;
                rest = &rest[record.size()..];
            }
            self.offset = offset;
            flow?;
            if offset < until.min(self.end) {
                self.step(visitor)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// One record of any kind, wherever the window is.
    #[inline(never)]
    fn step(&mut self, visitor: &mut dyn Visitor) -> ControlFlow<()> {
        let (offset, order) = (self.offset, self.order);
        let cause = match Record::measure(self.bytes(offset, HEADER_BYTES), order) {
            Some((_, size @ ..HEADER_BYTES)) => format!("a record has the impossible size {size}"),
            Some((kind, _)) if !kind::is_known(kind) && !self.leads_on(offset, 2, true) => {
                format!("a record has the unknown type {kind}, and no record follows it")
            }
            header => {
                let (size, end) = (header.map_or(HEADER_BYTES, |(_, size)| size), self.end);
                if let Some(record) = Record::first(self.bytes(offset, size), order) {
                    let after = offset + size as u64;
                    let whole = after.saturating_add(record.appendix(order));
                    visitor.record(offset, record, after..whole.min(end))?;
                    if whole > end {
                        let cause = "the data ends inside what follows this record".into();
                        visitor.damage(Damage {
                            offset,
                            cause,
                            bytes: 0,
                        });
                    }
                    self.offset = whole.min(end);
                    return ControlFlow::Continue(());
                }
                "the data ends inside a record".into()
            }
        };
        self.damaged_places += 1;
        let (cause, resumed) = match self.failure.take() {
            Some(failure) => (format!("cannot read this: {failure}"), self.end),
            None if self.damaged_places >= limits::DAMAGED_PLACES => {
                let limit = limits::DAMAGED_PLACES;
                (
                    format!("{cause}, and the limit of {limit} damaged places is reached"),
                    self.end,
                )
            }
            None => (cause, self.find_chain(offset + 1, self.end)),
        };
        self.offset = resumed;
        visitor.damage(Damage {
            offset,
            cause,
            bytes: resumed - offset,
        });
        ControlFlow::Continue(())
    }

    /// The first offset in a range at which records seem to start, or else its end.
    pub fn find_chain(&mut self, mut from: u64, until: u64) -> u64 {
        let order = self.order;
        let is_likely = |header: &[u8]| {
            Record::measure(header, order)
                .is_some_and(|(kind, size)| kind::is_known(kind) && size >= HEADER_BYTES)
        };
        while from < until {
            let bytes = self.bytes(from, HEADER_BYTES);
            let Some(candidates) = bytes
                .len()
                .checked_sub(HEADER_BYTES - 1)
                .filter(|&count| count > 0)
            else {
                break;
            };
            let found = bytes.windows(HEADER_BYTES).position(is_likely);
            from += found.unwrap_or(candidates) as u64;
            if found.is_some() {
                if self.leads_on(from, CHAIN, false) {
                    return from.min(until);
                }
                from += 1;
            }
        }
        until
    }

    /// Whether `count` headers of known kinds follow one another from `offset`, or fewer end just
    /// where the data does. The window stays where it is.
    fn leads_on(&self, mut offset: u64, mut count: usize, allows_unknown: bool) -> bool {
        // A newer perf may write many records of a new kind in a row.
        const UNKNOWN_IN_A_ROW: usize = 8;
        for _ in 0..count + UNKNOWN_IN_A_ROW {
            if offset == self.end || count == 0 {
                break;
            }
            let mut start = [0; HEADER_BYTES + 8];
            let held = offset
                .checked_sub(self.held.start)
                .filter(|_| offset + start.len() as u64 <= self.held.end);
            let read = match held {
                Some(at) => {
                    start.copy_from_slice(&self.buffer[at as usize..][..HEADER_BYTES + 8]);
                    start.len()
                }
                None => self.part.read(offset, &mut start).unwrap_or(0),
            };
            let Some((kind, size @ HEADER_BYTES..)) = Record::measure(&start[..read], self.order)
            else {
                return false;
            };
            let is_known = kind::is_known(kind);
            count -= usize::from(is_known);
            let body = &start[HEADER_BYTES..size.min(start.len())];
            let appendix = Record {
                kind,
                misc: 0,
                body,
                window: &[],
            }
            .appendix(self.order);
            let appendix = if kind == kind::AUXTRACE || size <= start.len() {
                appendix
            } else {
                0
            };
            offset = offset.saturating_add(size as u64).saturating_add(appendix);
            if !(is_known || allows_unknown && kind != 0) || offset > self.end {
                return false;
            }
        }
        true
    }
}
