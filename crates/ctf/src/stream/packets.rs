//! The packets of one stream in time order, from files that may overlap, each packet once.

use std::collections::VecDeque;
use std::sync::Arc;

use sillage_model::GapKind;

use super::file::StreamFile;
use super::header::{Header, HeaderReader};
use super::parts::Part;
use crate::decode::extend_clock;
use crate::layout::Layout;

pub enum Item {
    Packet(Box<Packet>),
    Hole {
        file: Arc<StreamFile>,
        offset: u64,
        kind: GapKind,
    },
    /// Damage that another stream of the file reports, and that may hide packets of this one.
    SharedDamage,
}

pub struct Packet {
    pub file: Arc<StreamFile>,
    pub header: Header,
    /// The bytes that it really has, which may be fewer than it claims.
    pub size: u64,
    /// Where the damaged copies are that this one is read instead of.
    pub spoiled_copies: Vec<(Arc<StreamFile>, u64)>,
}

impl Packet {
    /// The size that it claims, if that is more than it has.
    pub fn claim_beyond_size(&self) -> Option<u64> {
        let claimed = self.header.total_bytes();
        claimed.filter(|&claimed| self.header.has_sane_sizes() && claimed > self.size)
    }

    fn is_damaged(&self) -> bool {
        self.header.flaw().is_some() || self.claim_beyond_size().is_some()
    }

    fn is_copy_of(&self, other: &Self) -> bool {
        let is_damaged = self.is_damaged() || other.is_damaged();
        let (this, other) = (&self.header, &other.header);
        let (begin, end) = (
            this.begin == other.begin,
            this.fields.end == other.fields.end,
        );
        let size = this.total_bytes() == other.total_bytes();
        let lasts = this.times().is_some_and(|(begin, end)| begin < end);
        match this
            .fields
            .sequence
            .map(|number| Some(number) == other.fields.sequence)
        {
            Some(true) => begin || end && is_damaged,
            Some(false) => begin && end && size && lasts,
            None if is_damaged && this.fields.end.is_some() => {
                u8::from(begin) + u8::from(end) + u8::from(size) >= 2
            }
            None => begin && end && size,
        }
    }

    /// Of two copies, the one with more of this is kept.
    fn quality(&self) -> (bool, u64, bool) {
        let content = self.header.content_bits().unwrap_or(u64::MAX);
        (
            self.header.flaw().is_none(),
            content.min(self.size * 8),
            !self.is_damaged(),
        )
    }
}

pub struct Packets {
    headers: HeaderReader,
    parts: Arc<[Part]>,
    /// How many of them have been begun.
    begun: usize,
    active: Vec<FileCursor>,
    /// What has been looked at but not taken: holes, and at most one packet at the back.
    ahead: VecDeque<Item>,
    from: Option<i64>,
}

struct FileCursor {
    part: Part,
    extent: usize,
    offset: u64,
    head: Option<Item>,
}

impl Packets {
    /// `parts` are in time order. With `from`, each starts a little before that time.
    pub fn new(layout: &Arc<Layout>, parts: &Arc<[Part]>, from: Option<i64>) -> Self {
        let headers = HeaderReader::new(layout, 1024);
        Self {
            headers,
            parts: Arc::clone(parts),
            begun: 0,
            active: Vec::new(),
            ahead: VecDeque::new(),
            from,
        }
    }

    pub fn next(&mut self) -> Option<Item> {
        self.ahead.pop_front().or_else(|| self.merge_next())
    }

    /// The next packet, whatever holes come first.
    pub fn peek(&mut self) -> Option<&Packet> {
        while !matches!(self.ahead.back(), Some(Item::Packet(_))) {
            let item = self.merge_next()?;
            self.ahead.push_back(item);
        }
        match self.ahead.back() {
            Some(Item::Packet(packet)) => Some(packet),
            _ => None,
        }
    }

    /// The clock value of the next packet's first event or, failing that, of that packet's end.
    pub fn next_event_cycles(&mut self) -> Option<u64> {
        let next = self.peek()?;
        let (file, header) = (Arc::clone(&next.file), next.header.clone());
        let first = header
            .begin_cycles()
            .zip(self.headers.first_timestamp(&file, &header));
        let first = first.map(|(begin, low)| extend_clock(begin, low));
        first.into_iter().chain(header.end_cycles()).min()
    }

    fn merge_next(&mut self) -> Option<Item> {
        let place = |cursor: &FileCursor| match &cursor.head {
            Some(Item::Packet(packet)) => Some(packet.header.place()),
            _ => None,
        };
        let earliest = loop {
            self.active.retain(|cursor| cursor.head.is_some());
            let earliest = (0..self.active.len()).min_by_key(|&index| place(&self.active[index]));
            let has_begun = |part: &&Part| {
                earliest.is_none_or(|index| match &self.active[index].head {
                    Some(Item::Packet(packet)) => {
                        part.first.place() <= packet.header.place()
                            || part.first.doubt.is_some()
                                && part.first.fields.end == packet.header.fields.end
                    }
                    _ => false,
                })
            };
            let Some(part) = self.parts.get(self.begun).filter(has_begun) else {
                break earliest?;
            };
            self.active
                .push(FileCursor::new(part.clone(), self.from, &mut self.headers));
            self.begun += 1;
        };
        let mut item = self.active[earliest].advance(&mut self.headers)?;
        for index in (0..self.active.len()).filter(|&index| index != earliest) {
            let cursor = &mut self.active[index];
            if let (Item::Packet(kept), Some(Item::Packet(other))) = (&mut item, &cursor.head)
                && other.is_copy_of(kept)
                && let Some(Item::Packet(mut other)) = cursor.advance(&mut self.headers)
            {
                if other.quality() > kept.quality() {
                    std::mem::swap(kept, &mut other);
                    kept.spoiled_copies = std::mem::take(&mut other.spoiled_copies);
                }
                if other.is_damaged() {
                    kept.spoiled_copies.push((other.file, other.header.offset));
                }
            }
        }
        Some(item)
    }
}

impl FileCursor {
    fn new(part: Part, from: Option<i64>, headers: &mut HeaderReader) -> Self {
        let offset = from.map_or(0, |from| part.offset_before(from));
        let extent = part
            .survey
            .extents
            .partition_point(|extent| extent.end <= offset);
        let mut cursor = Self {
            part,
            extent,
            offset,
            head: None,
        };
        cursor.advance(headers);
        cursor
    }

    /// Returns the head, and reads the next.
    fn advance(&mut self, headers: &mut HeaderReader) -> Option<Item> {
        let next = self.read(headers);
        std::mem::replace(&mut self.head, next)
    }

    fn read(&mut self, headers: &mut HeaderReader) -> Option<Item> {
        let Part {
            survey,
            share,
            first,
        } = &self.part;
        loop {
            let extent = survey.extents.get(self.extent)?;
            let (file, offset) = (Arc::clone(&survey.file), self.offset);
            let left = extent.end - offset;
            let known = Some(first).filter(|first| first.offset == offset);
            let found = match (&extent.hole, known.or_else(|| survey.mended.get(&offset))) {
                (Some(kind), _) => Err(kind.clone()),
                (None, Some(header)) => Ok(header.clone()),
                (None, None) => headers
                    .read(&file, offset)
                    .map_err(|cause| GapKind::Damage { cause, bytes: left }),
            };
            let claimed = found.as_ref().ok().filter(|header| header.has_sane_sizes());
            let size = claimed
                .and_then(Header::total_bytes)
                .map_or(left, |size| size.clamp(1, left));
            self.offset += size;
            self.extent += usize::from(self.offset == extent.end);
            match found {
                Ok(header) => {
                    let is_own = share.is_none() || header.identity == first.identity;
                    let packet = Packet {
                        file,
                        header,
                        size,
                        spoiled_copies: Vec::new(),
                    };
                    if is_own {
                        return Some(Item::Packet(Box::new(packet)));
                    } else if packet.is_damaged() {
                        return Some(Item::SharedDamage);
                    }
                }
                // Of the streams that share a file, only one reports its holes.
                Err(kind) if share.unwrap_or(0) == 0 => {
                    return Some(Item::Hole { file, offset, kind });
                }
                Err(_) => return Some(Item::SharedDamage),
            }
        }
    }
}
