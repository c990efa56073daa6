//! One pass over a fragment: whose bytes it holds, and the sync points at which to cut them.

use std::fs::File;
use std::io;
use std::ops::Range;

use crate::frames::{Deframer, Entry, FRAME_BYTES, Frame, Framing, PLAIN_BYTES, Receiver, unpack};
use crate::payload::sync_packet;

const READ_BYTES: u64 = 64 << 10;
/// A sync packet that ends within so many bytes of another source's starts a turn.
const TURN_START_BYTES: u64 = 12;

/// The byte after a sync packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub frame: Entry,
    /// The source's bytes from that frame's start.
    pub skipped: u64,
    /// The source's bytes from the stretch's start.
    pub position: u64,
}

/// One source's share of a stretch.
#[derive(Clone, Debug, Default)]
pub struct Share {
    pub id: u8,
    pub bytes: u64,
    /// The place of its first frame.
    pub first: u64,
    pub cuts: Vec<Cut>,
}

/// What lies between barriers.
#[derive(Debug)]
pub struct Stretch {
    pub places: Range<u64>,
    pub follows_barrier: bool,
    pub shares: Vec<Share>,
}

#[derive(Clone, Default)]
struct Scan {
    share: Share,
    zeros: usize,
    /// Its count of bytes at the start of its latest frame, and that frame's place.
    frame_start: (u64, u64),
    turn_start: u64,
}

pub struct Survey<'a> {
    /// By ID, the zeros of a sync packet; or 0 where none is sought.
    pub sync_zeros: &'a dyn Fn(u8) -> usize,
    pub slice_bytes: u64,
}

struct Pass<'a> {
    survey: &'a Survey<'a>,
    scans: Vec<Scan>,
    last_id: u8,
    start: u64,
    follows_barrier: bool,
    stretches: Vec<Stretch>,
}

impl Survey<'_> {
    /// `id` is the source of bytes that have no frames.
    pub fn of(
        &self,
        file: &File,
        places: Range<u64>,
        framing: Framing,
        id: u8,
    ) -> io::Result<Vec<Stretch>> {
        if framing == Framing::None {
            return Ok(vec![self.of_bare(file, places, id)?]);
        }
        let mut pass = Pass {
            survey: self,
            scans: Vec::new(),
            last_id: 0,
            start: places.start,
            follows_barrier: false,
            stretches: Vec::new(),
        };
        let (mut deframer, mut bytes) = (Deframer::new(framing), Vec::new());
        for place in places.clone().step_by(READ_BYTES as usize) {
            deframer.feed(
                place,
                read(file, place..places.end, READ_BYTES, &mut bytes)?,
                &mut pass,
            );
        }
        pass.barrier(places.end);
        Ok(pass.stretches)
    }

    /// Only the bytes near each cut are read.
    fn of_bare(&self, file: &File, places: Range<u64>, id: u8) -> io::Result<Stretch> {
        let (zeros, mut cuts, mut bytes) = ((self.sync_zeros)(id), Vec::new(), Vec::new());
        let (mut place, step) = (places.start, READ_BYTES / 8);
        while place < places.end && zeros > 0 {
            let bytes = read(file, place..places.end, step + zeros as u64, &mut bytes)?;
            let Some(found) = memchr::memmem::find(bytes, sync_packet(zeros)) else {
                place += step;
                continue;
            };
            place += (found + zeros + 1) as u64;
            cuts.push(Cut {
                frame: Entry { place, id },
                skipped: 0,
                position: place - places.start,
            });
            place = place.saturating_add(self.slice_bytes);
        }
        let (bytes, first) = (places.end - places.start, places.start);
        Ok(Stretch {
            places,
            follows_barrier: false,
            shares: vec![Share {
                id,
                bytes,
                first,
                cuts,
            }],
        })
    }
}

/// Fewer than asked for, where the file was cut.
fn read<'a>(
    file: &File,
    places: Range<u64>,
    most: u64,
    bytes: &'a mut Vec<u8>,
) -> io::Result<&'a [u8]> {
    bytes.resize(most.min(places.end - places.start) as usize, 0);
    let length = sillage_model::read_at(file, places.start, bytes)?;
    Ok(&bytes[..length])
}

impl Pass<'_> {
    fn scan_of(&mut self, id: u8, place: u64) -> &mut Scan {
        let index = self.scans.iter().position(|scan| scan.share.id == id);
        let index = index.unwrap_or_else(|| {
            let mut scan = Scan::default();
            (scan.share.id, scan.share.first) = (id, place);
            self.scans.push(scan);
            self.scans.len() - 1
        });
        let scan = &mut self.scans[index];
        if id != 0 && std::mem::replace(&mut self.last_id, id) != id {
            scan.turn_start = scan.share.bytes;
        }
        scan
    }
}

impl Scan {
    /// The bytes that may pass before a sync point is of use.
    fn idle_bytes(&self, slice_bytes: u64) -> u64 {
        match self.share.cuts.last() {
            Some(cut) if self.share.bytes - self.turn_start > TURN_START_BYTES => {
                (cut.position.saturating_add(slice_bytes)).saturating_sub(self.share.bytes)
            }
            _ => 0,
        }
    }

    fn search(&mut self, frame: Entry, bytes: &[u8], zeros: usize, slice_bytes: u64) {
        if self.frame_start.1 != frame.place {
            self.frame_start = (self.share.bytes, frame.place);
        }
        for &byte in bytes {
            self.share.bytes += 1;
            if byte == 0x80 && self.zeros >= zeros && self.idle_bytes(slice_bytes) == 0 {
                self.share.cuts.push(Cut {
                    frame,
                    skipped: self.share.bytes - self.frame_start.0,
                    position: self.share.bytes,
                });
            }
            self.zeros = if byte == 0 { self.zeros + 1 } else { 0 };
        }
    }
}

impl Receiver for Pass<'_> {
    fn plain(&mut self, first: Entry, frames: &[Frame]) {
        let (zeros, slice_bytes) = ((self.survey.sync_zeros)(first.id), self.survey.slice_bytes);
        let (scan, mut done) = (self.scan_of(first.id, first.place), 0);
        while let Some(frame) = frames.get(done) {
            let idle = if zeros == 0 {
                u64::MAX
            } else {
                scan.idle_bytes(slice_bytes)
            };
            let passed = (idle / PLAIN_BYTES as u64).min((frames.len() - done) as u64);
            if passed > 0 {
                (scan.share.bytes, scan.zeros) =
                    (scan.share.bytes + passed * PLAIN_BYTES as u64, 0);
                done += passed as usize;
                continue;
            }
            let place = first.place + (done * FRAME_BYTES) as u64;
            scan.search(
                Entry { place, ..first },
                &unpack(frame)[..PLAIN_BYTES],
                zeros,
                slice_bytes,
            );
            done += 1;
        }
    }

    fn part(&mut self, id: u8, frame: Entry, _: usize, bytes: &[u8]) {
        let (zeros, slice_bytes) = ((self.survey.sync_zeros)(id), self.survey.slice_bytes);
        let scan = self.scan_of(id, frame.place);
        match zeros {
            0 => scan.share.bytes += bytes.len() as u64,
            _ => scan.search(frame, bytes, zeros, slice_bytes),
        }
    }

    fn barrier(&mut self, place: u64) {
        let follows_barrier = std::mem::replace(&mut self.follows_barrier, true);
        let start = std::mem::replace(&mut self.start, place + FRAME_BYTES as u64);
        if !self.scans.is_empty() {
            self.stretches.push(Stretch {
                places: start..place,
                follows_barrier,
                shares: self.scans.drain(..).map(|scan| scan.share).collect(),
            });
        }
    }
}
