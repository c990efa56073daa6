//! A window on one source's bytes, out of their frames.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use crate::frames::{Deframer, Entry, FRAME_BYTES, Frame, Framing, PLAIN_BYTES, Receiver, unpack};

/// No packet is longer.
pub const PACKET_BYTES: usize = 32;
/// How far a reader may look past the packet at hand.
pub const LOOKAHEAD: u64 = 512;
const READ_BYTES: u64 = 32 << 10;
const LEAST_READ_BYTES: u64 = 2 << 10;

/// Where a source's bytes start, in a file.
#[derive(Clone, Debug)]
pub struct Origin {
    pub file: Arc<File>,
    pub framing: Framing,
    pub id: u8,
    /// To the end of what is unbroken.
    pub places: Range<u64>,
    /// The ID in force, if the first place is known to start a frame.
    pub first_id: Option<u8>,
}

/// A *position* counts the source's own bytes, and a *place* is an offset in the file.
#[derive(Debug)]
pub struct Payload {
    origin: Origin,
    deframer: Deframer,
    /// Up to this place, reading is sure to be of use.
    pub wanted_until: u64,
    raw: Vec<u8>,
    own: Own,
    pub has_failed: bool,
}

#[derive(Debug, Default)]
struct Own {
    id: u8,
    /// Longer than `length`, by at least a packet of zeros.
    bytes: Vec<u8>,
    length: usize,
    start: u64,
    /// The position and the place of each stretch of bytes that has no ID within it.
    landmarks: Vec<(u64, u64)>,
}

impl Own {
    fn room(&mut self, place: u64, bytes: usize) -> &mut [u8] {
        self.landmarks
            .push((self.start + self.length as u64, place));
        let (start, end) = (self.length, self.length + bytes);
        if self.bytes.len() < end + PACKET_BYTES {
            self.bytes.resize(end + PACKET_BYTES, 0);
        }
        self.length = end;
        &mut self.bytes[start..]
    }
}

impl Receiver for Own {
    fn plain(&mut self, first: Entry, frames: &[Frame]) {
        if first.id == self.id {
            let room = self.room(first.place, frames.len() * PLAIN_BYTES);
            for (frame, at) in frames.iter().zip((0..).step_by(PLAIN_BYTES)) {
                room[at..at + FRAME_BYTES].copy_from_slice(&unpack(frame));
            }
        }
    }

    fn part(&mut self, id: u8, frame: Entry, index: usize, bytes: &[u8]) {
        if id == self.id {
            self.room(frame.place + index as u64, bytes.len())[..bytes.len()]
                .copy_from_slice(bytes);
        }
    }
}

impl Payload {
    pub fn new(origin: Origin) -> Self {
        Self {
            deframer: match origin.first_id {
                Some(id) => Deframer::at(origin.framing, id),
                None => Deframer::new(origin.framing),
            },
            wanted_until: origin.places.end,
            raw: Vec::new(),
            own: Own {
                id: origin.id,
                ..Own::default()
            },
            has_failed: false,
            origin,
        }
    }

    /// The position after the last byte in the window.
    pub fn end(&self) -> u64 {
        self.own.start + self.own.length as u64
    }

    /// The packets that start before this position have all that they may look at.
    pub fn safe_end(&self) -> u64 {
        match self.origin.places.is_empty() {
            true => self.end(),
            false => self.end().saturating_sub(LOOKAHEAD),
        }
    }

    /// Makes the window hold a position. Returns false if the bytes end before it.
    #[inline]
    pub fn reach(&mut self, position: u64) -> bool {
        while position >= self.safe_end() && !self.origin.places.is_empty() {
            self.read_more(position.saturating_sub(PACKET_BYTES as u64));
        }
        position < self.end()
    }

    fn read_more(&mut self, keep_from: u64) {
        let (own, places) = (&mut self.own, &mut self.origin.places);
        let dropped = (keep_from.saturating_sub(own.start) as usize).min(own.length);
        own.bytes.copy_within(dropped..own.length, 0);
        (own.start, own.length) = (own.start + dropped as u64, own.length - dropped);
        let passed = own.landmarks.partition_point(|it| it.0 <= own.start);
        own.landmarks.drain(..passed.saturating_sub(1));

        let wanted = self.wanted_until.saturating_sub(places.start) + 2 * LOOKAHEAD;
        let wanted = wanted.next_multiple_of(LEAST_READ_BYTES).min(READ_BYTES);
        let wanted = wanted.min(places.end - places.start) as usize;
        self.raw.resize(wanted, 0);
        let read = sillage_model::read_at(&self.origin.file, places.start, &mut self.raw);
        let raw = &self.raw[..read.unwrap_or(0)];
        match self.origin.framing {
            Framing::None => own.room(places.start, raw.len())[..raw.len()].copy_from_slice(raw),
            _ => self.deframer.feed(places.start, raw, own),
        }
        self.has_failed = raw.len() < wanted;
        places.start = if self.has_failed {
            places.end
        } else {
            places.start + wanted as u64
        };
        own.bytes
            .resize(own.bytes.len().max(own.length + PACKET_BYTES), 0);
        own.bytes[own.length..][..PACKET_BYTES].fill(0);
    }

    /// The window, with zeros after its end, and the position of its start.
    #[inline(always)]
    pub fn padded(&self) -> (&[u8], u64) {
        (&self.own.bytes, self.own.start)
    }

    /// Zeros, where the window has nothing.
    #[inline(always)]
    pub fn packet(&self, position: u64) -> &[u8; PACKET_BYTES] {
        let rest = self
            .own
            .bytes
            .get(position.wrapping_sub(self.own.start) as usize..);
        (rest.filter(|_| position < self.end()))
            .and_then(<[u8]>::first_chunk)
            .unwrap_or(&[0; PACKET_BYTES])
    }

    /// What the window has from a position on.
    pub fn from(&self, position: u64) -> &[u8] {
        let start = position.wrapping_sub(self.own.start) as usize;
        self.own
            .bytes
            .get(start..self.own.length)
            .unwrap_or_default()
    }

    /// For a position in the window. A port's sync packets within a frame are not counted.
    pub fn place(&self, position: u64) -> u64 {
        let landmarks = &self.own.landmarks;
        let index = landmarks
            .partition_point(|it| it.0 <= position)
            .saturating_sub(1);
        let Some(&(start, place)) = landmarks.get(index) else {
            return self.origin.places.start;
        };
        let distance = position.saturating_sub(start);
        match self.origin.framing {
            Framing::None => place + distance,
            _ => place + distance + distance / PLAIN_BYTES as u64,
        }
    }

    /// Where the next sync packet of so many zeros starts, if that is before `limit`.
    pub fn find_sync(&self, position: u64, limit: u64, zeros: usize) -> Option<u64> {
        let (rest, sync) = (self.from(position), sync_packet(zeros));
        let rest = &rest[..rest.len().min((limit - position) as usize + zeros)];
        memchr::memmem::find(rest, sync).map(|found| position + found as u64)
    }
}

pub fn sync_packet(zeros: usize) -> &'static [u8] {
    &[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80][11 - zeros..]
}
