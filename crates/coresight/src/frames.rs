//! The formatter's frames of 16 bytes, in which several sources share one stream.
//!
//! Each even byte is a new trace ID if its low bit is set, and else seven bits of data. The last
//! byte has one bit for each of those: the data's low bit, or that the ID starts one byte late.

use memchr::memmem;

pub const FRAME_BYTES: usize = 16;
/// Of a frame with no ID in it.
pub const PLAIN_BYTES: usize = 15;
pub type Frame = [u8; FRAME_BYTES];

/// The ID of padding. Data counts as that too until a frame names its source.
pub const NOBODY: u8 = 0;
/// From here on, IDs are the formatter's own.
pub const FIRST_RESERVED: u8 = 0x70;

const FULL_SYNC: [u8; 4] = [0xff, 0xff, 0xff, 0x7f];
const HALF_SYNC: [u8; 2] = [0xff, 0x7f];
/// What Linux writes over the first frame after a loss.
const BARRIER: u128 = 0x7fff_ffff_7fff_ffff_7fff_ffff_7fff_ffff;
const ID_BITS: u128 = 0x0001_0001_0001_0001_0001_0001_0001_0001;

const PROBE_BLOCK: u64 = 512;
const PROBE_DATA: u64 = 504;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Framing {
    /// One source's bytes as they are.
    None,
    /// Frame after frame, as an ETB or ETR stores them.
    #[default]
    Memory,
    /// With sync packets between and within the frames, as a trace port sends them.
    Port,
    /// The same, in the blocks of a DSTREAM probe, each of which ends in 8 bytes of its own.
    Probe,
}

impl Framing {
    /// For frames that start with these bytes. In memory, sync packets come only as barriers.
    pub fn of_frames(start: &[u8]) -> Self {
        let is_in_barrier = |at: usize| {
            let frame = start[at / FRAME_BYTES * FRAME_BYTES..].first_chunk();
            frame.is_none_or(|&frame| u128::from_le_bytes(frame) == BARRIER)
        };
        match memmem::find_iter(start, &FULL_SYNC).all(is_in_barrier) {
            true => Self::Memory,
            false => Self::Port,
        }
    }
}

/// A frame from which reading can start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub place: u64,
    /// The ID in force at its start.
    pub id: u8,
}

pub trait Receiver {
    /// Frames with no ID in them, from `first` on.
    fn plain(&mut self, first: Entry, frames: &[Frame]);

    /// Bytes of one frame, the first of which is at `index` in it.
    fn part(&mut self, id: u8, frame: Entry, index: usize, bytes: &[u8]);

    fn barrier(&mut self, _place: u64) {}
}

/// The data of a frame with no ID, and a byte that means nothing.
#[inline(always)]
pub fn unpack(frame: &Frame) -> Frame {
    const LOW_BITS: [u64; 16] = {
        let (mut table, mut flags) = ([0; 16], 0);
        while flags < 16 {
            let bits = flags as u64;
            table[flags] = bits & 1 | (bits & 2) << 15 | (bits & 4) << 30 | (bits & 8) << 45;
            flags += 1;
        }
        table
    };
    let [low, high] =
        [frame[15] & 15, frame[15] >> 4].map(|it| u128::from(LOW_BITS[usize::from(it)]));
    (u128::from_le_bytes(*frame) | low | high << 64).to_le_bytes()
}

#[derive(Clone, Debug)]
pub struct Deframer {
    framing: Framing,
    id: u8,
    /// A frame that is coming in, and its place.
    partial: Frame,
    filled: usize,
    partial_place: u64,
    /// It is known where frames start.
    is_aligned: bool,
    /// The last bytes from a port.
    recent: [u8; 4],
}

impl Deframer {
    pub fn new(framing: Framing) -> Self {
        Self {
            is_aligned: framing == Framing::Memory,
            ..Self::at(framing, NOBODY)
        }
    }

    /// For bytes that start with a frame.
    pub fn at(framing: Framing, id: u8) -> Self {
        Self {
            framing,
            id,
            partial: [0; FRAME_BYTES],
            filled: 0,
            partial_place: 0,
            is_aligned: true,
            recent: [0; 4],
        }
    }

    /// `place` is that of the first byte in its file. Memory is fed in whole frames.
    #[inline(always)]
    pub fn feed(&mut self, mut place: u64, mut bytes: &[u8], out: &mut impl Receiver) {
        if self.framing == Framing::Memory {
            return self.frames(place, bytes.as_chunks().0, out);
        }
        while !bytes.is_empty() {
            let within = place % PROBE_BLOCK;
            let (length, is_data) = match self.framing {
                Framing::Probe if within < PROBE_DATA => (PROBE_DATA - within, true),
                Framing::Probe => (PROBE_BLOCK - within, false),
                _ => (u64::MAX, true),
            };
            let (now, later) = bytes.split_at(length.min(bytes.len() as u64) as usize);
            if is_data {
                self.port(place, now, out);
            }
            (place, bytes) = (place + now.len() as u64, later);
        }
    }

    fn port(&mut self, place: u64, bytes: &[u8], out: &mut impl Receiver) {
        for (place, &byte) in (place..).zip(bytes) {
            self.recent = [self.recent[1], self.recent[2], self.recent[3], byte];
            if self.recent == FULL_SYNC {
                (self.is_aligned, self.filled) = (true, 0);
            } else if self.filled % 2 == 1 && self.recent[2..] == HALF_SYNC {
                self.filled -= 1;
            } else if self.is_aligned {
                if self.filled == 0 {
                    self.partial_place = place;
                }
                self.partial[self.filled] = byte;
                self.filled = (self.filled + 1) % FRAME_BYTES;
                if self.filled == 0 {
                    self.frames(self.partial_place, &[self.partial], out);
                }
            }
        }
    }

    fn frames(&mut self, mut place: u64, mut frames: &[Frame], out: &mut impl Receiver) {
        loop {
            let is_plain = |frame: &&Frame| u128::from_le_bytes(**frame) & ID_BITS == 0;
            let (plain, rest) = frames.split_at(frames.iter().take_while(is_plain).count());
            if !plain.is_empty() {
                out.plain(Entry { place, id: self.id }, plain);
            }
            place += size_of_val(plain) as u64;
            let Some((mixed, rest)) = rest.split_first() else {
                return;
            };
            self.mixed(place, mixed, out);
            (place, frames) = (place + FRAME_BYTES as u64, rest);
        }
    }

    fn mixed(&mut self, place: u64, frame: &Frame, out: &mut impl Receiver) {
        if u128::from_le_bytes(*frame) == BARRIER {
            self.id = NOBODY;
            return out.barrier(place);
        }
        let (entry, data, mut start) = (Entry { place, id: self.id }, unpack(frame), 0);
        let mut give = |id, start: usize, end: usize| {
            if start < end {
                out.part(id, entry, start, &data[start..end]);
            }
        };
        for index in (0..PLAIN_BYTES).step_by(2).filter(|&it| frame[it] & 1 == 1) {
            give(self.id, start, index);
            start = index + 1;
            if frame[15] >> (index / 2) & 1 == 1 && start < PLAIN_BYTES {
                give(self.id, start, start + 1);
                start += 1;
            }
            self.id = frame[index] >> 1;
        }
        give(self.id, start, PLAIN_BYTES);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each byte with its ID; a barrier is ID 255.
    impl Receiver for Vec<(u8, u8)> {
        fn plain(&mut self, first: Entry, frames: &[Frame]) {
            for frame in frames {
                self.part(first.id, first, 0, &unpack(frame)[..PLAIN_BYTES]);
            }
        }

        fn part(&mut self, id: u8, _: Entry, _: usize, bytes: &[u8]) {
            self.extend(bytes.iter().map(|&byte| (id, byte)));
        }

        fn barrier(&mut self, _: u64) {
            self.push((255, 0));
        }
    }

    const MIXED: Frame = [
        0x21,
        1,
        2,
        3,
        0x25,
        4,
        6,
        7,
        0x21,
        8,
        0,
        0,
        0,
        0,
        0x01,
        0b0000_0110,
    ];

    fn deframed(framing: Framing, bytes: &[u8]) -> Vec<(u8, u8)> {
        let mut out = Vec::new();
        Deframer::new(framing).feed(0, bytes, &mut out);
        out
    }

    #[test]
    fn an_id_starts_at_once_or_one_byte_late() {
        let (first, second) = (0x10, 0x12);
        let expected = [
            (first, 1),
            (first, 3),
            (first, 3),
            (first, 4),
            (second, 6),
            (second, 7),
            (first, 8),
        ];
        let found = deframed(Framing::Memory, &MIXED);
        assert_eq!(found[..7], expected);
        assert_eq!(found[7..], [(first, 0); 4]);
    }

    #[test]
    fn a_barrier_ends_the_source() {
        let bytes = [&MIXED[..14], &[0, 0], &BARRIER.to_le_bytes(), &[2; 16]].concat();
        assert_eq!(Framing::of_frames(&bytes), Framing::Memory);
        assert_eq!(
            deframed(Framing::Memory, &bytes)[12..14],
            [(255, 0), (NOBODY, 2)]
        );
    }

    #[test]
    fn a_port_gives_the_same_bytes_whatever_comes_between() {
        let bytes = [
            &[9, 9, 9],
            &FULL_SYNC[..],
            &HALF_SYNC,
            &MIXED[..6],
            &HALF_SYNC,
            &MIXED[6..],
        ]
        .concat();
        assert_eq!(Framing::of_frames(&bytes), Framing::Port);
        assert_eq!(
            deframed(Framing::Port, &bytes),
            deframed(Framing::Memory, &MIXED)
        );

        let bytes = [
            &FULL_SYNC.repeat(124)[..],
            &MIXED[..8],
            &[0x55; 8],
            &MIXED[8..],
        ]
        .concat();
        assert_eq!(
            deframed(Framing::Probe, &bytes),
            deframed(Framing::Memory, &MIXED)
        );
    }
}
