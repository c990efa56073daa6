//! The packets of one stream in time order, from files that may overlap, each packet once.

use std::collections::VecDeque;
use std::sync::Arc;

use sillage_model::GapKind;

use super::file::StreamFile;
use super::header::{DefectKind, Header, HeaderReader};
use super::survey::{ExtentKind, Survey};
use crate::layout::Layout;

/// One file's share of a stream.
#[derive(Clone)]
pub struct Part {
    pub survey: Arc<Survey>,
    /// Index in [`Survey::streams`], or `None` for all the file's packets, as they come.
    pub share: Option<usize>,
}

impl Part {
    pub fn first(&self) -> &Header {
        &self.survey.streams[self.share.unwrap_or(0)].first
    }
}

pub enum Item {
    Packet(Box<Packet>),
    Hole {
        file: Arc<StreamFile>,
        offset: u64,
        kind: GapKind,
    },
}

pub struct Packet {
    pub file: Arc<StreamFile>,
    pub header: Header,
    /// The bytes that it really has, which may be fewer than it claims.
    pub size: u64,
}

impl Packet {
    fn is_copy_of(&self, other: &Self) -> bool {
        let (this, other) = (&self.header, &other.header);
        let same_extent =
            this.fields.end == other.fields.end && this.total_bytes() == other.total_bytes();
        order_of(this) == order_of(other) && (this.fields.sequence.is_some() || same_extent)
    }

    /// Of two copies, the one with more of this is kept.
    fn quality(&self) -> (bool, u64) {
        (
            self.header.is_sound(),
            self.header
                .content_bits()
                .unwrap_or(u64::MAX)
                .min(self.size * 8),
        )
    }
}

fn order_of(header: &Header) -> (Option<u64>, Option<u64>) {
    (
        header.begin.map(|begin| begin.value),
        header.fields.sequence.map(|number| number.value),
    )
}

pub struct Packets {
    headers: HeaderReader,
    /// The files not yet begun, the latest first.
    waiting: Vec<Part>,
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
    /// With `from`, each file starts a little before that time.
    pub fn new(layout: &Arc<Layout>, parts: &[Part], from: Option<i64>) -> Self {
        let mut waiting = parts.to_vec();
        waiting.sort_by_key(|part| order_of(part.first()));
        waiting.reverse();
        let headers = HeaderReader::new(layout, 1024);
        Self {
            headers,
            waiting,
            active: Vec::new(),
            ahead: VecDeque::new(),
            from,
        }
    }

    pub fn next(&mut self) -> Option<Item> {
        self.ahead.pop_front().or_else(|| self.merge_next())
    }

    /// The next packet's header, whatever holes come first.
    pub fn peek(&mut self) -> Option<&Header> {
        while !matches!(self.ahead.back(), Some(Item::Packet(_))) {
            let item = self.merge_next()?;
            self.ahead.push_back(item);
        }
        match self.ahead.back() {
            Some(Item::Packet(packet)) => Some(&packet.header),
            _ => None,
        }
    }

    fn merge_next(&mut self) -> Option<Item> {
        let order = |cursor: &FileCursor| match &cursor.head {
            Some(Item::Packet(packet)) => Some(order_of(&packet.header)),
            _ => None,
        };
        let earliest = loop {
            self.active.retain(|cursor| cursor.head.is_some());
            let earliest = (0..self.active.len()).min_by_key(|&index| order(&self.active[index]));
            let has_begun = |part: &mut Part| {
                earliest
                    .is_none_or(|index| Some(order_of(part.first())) <= order(&self.active[index]))
            };
            match self.waiting.pop_if(has_begun) {
                Some(part) => self
                    .active
                    .push(FileCursor::new(part, self.from, &mut self.headers)),
                None => break earliest?,
            }
        };
        let mut item = self.active[earliest].advance(&mut self.headers)?;
        for index in (0..self.active.len()).filter(|&index| index != earliest) {
            let cursor = &mut self.active[index];
            if let (Item::Packet(kept), Some(Item::Packet(other))) = (&item, &cursor.head)
                && other.is_copy_of(kept)
            {
                let is_better = other.quality() > kept.quality();
                let other = cursor.advance(&mut self.headers)?;
                if is_better {
                    item = other;
                }
            }
        }
        Some(item)
    }
}

impl FileCursor {
    fn new(part: Part, from: Option<i64>, headers: &mut HeaderReader) -> Self {
        // One run further back than needed, for the counters that losses are measured from.
        let (mut extent, mut latest) = (0, 0);
        for (index, candidate) in part.survey.extents.iter().enumerate() {
            match (&candidate.kind, from) {
                (&ExtentKind::Packets { time: Some(time) }, Some(from)) if time < from => {
                    extent = std::mem::replace(&mut latest, index);
                }
                (ExtentKind::Hole(_), Some(_)) => {}
                _ => break,
            }
        }
        let mut cursor = Self {
            offset: part.survey.extents[extent].start,
            part,
            extent,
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
        let survey = &self.part.survey;
        loop {
            let extent = survey.extents.get(self.extent)?;
            let (file, offset) = (Arc::clone(&survey.file), self.offset);
            let left = extent.end - offset;
            let found = match &extent.kind {
                ExtentKind::Hole(kind) => Err(kind.clone()),
                ExtentKind::Packets { .. } => headers
                    .read(&file, offset)
                    .map_err(|cause| GapKind::Damage { cause, bytes: left }),
            };
            let size = match &found {
                Ok(header)
                    if header
                        .defect
                        .as_ref()
                        .is_none_or(|d| d.kind != DefectKind::Sizes) =>
                {
                    header.total_bytes().unwrap_or(left).clamp(1, left)
                }
                _ => left,
            };
            self.offset += size;
            self.extent += usize::from(self.offset == extent.end);
            match found {
                Ok(header)
                    if self.part.share.is_none() || header.stream == self.part.first().stream =>
                {
                    return Some(Item::Packet(Box::new(Packet { file, header, size })));
                }
                // Of the streams that share a file, only one reports its holes.
                Err(kind) if self.part.share.unwrap_or(0) == 0 => {
                    return Some(Item::Hole { file, offset, kind });
                }
                _ => {}
            }
        }
    }
}
