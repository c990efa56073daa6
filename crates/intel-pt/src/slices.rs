//! Cutting a buffer at its sync points, and joining snapshots that overlap.

use std::io;
use std::ops::Range;

use memchr::memmem;
use sillage_flow::{Fault, Slice, Stream};

use crate::clock::whole_tsc;
use crate::packet::{MOST_BYTES, PSB, Packet, Packets, Parser};

/// A slice ends at the first sync point after about so many bytes.
pub const SLICE_BYTES: u64 = 64 << 10;
/// Of the packets from a PSB to its PSBEND.
pub(crate) const MOST_HEADER_BYTES: u64 = 512;
/// Of an earlier snapshot's end, to be sought in the next.
const MOST_COMPARED: u64 = 1 << 20;
/// perf pads what it copies to a multiple of 8 bytes.
const MOST_PADDING: usize = 7;

/// A payload may end in the bytes that a PSB repeats, so a PSB is the last 16 of a run of them.
pub(crate) fn find_psb(bytes: &[u8]) -> Option<usize> {
    let first = memmem::find(bytes, &PSB)?;
    let more = bytes[first + PSB.len()..].chunks(2).take(PSB.len() / 2 - 1);
    Some(first + 2 * more.take_while(|&pair| pair == &PSB[..2]).count())
}

/// The first place in `range` at which `find` sees something of at most `size` bytes.
fn search(
    stream: &Stream,
    range: Range<u64>,
    size: u64,
    find: impl Fn(&[u8]) -> Option<usize>,
) -> io::Result<Option<u64>> {
    let (mut bytes, mut from, mut step) = (Vec::new(), range.start, size.max(4 << 10));
    while from < range.end {
        stream.read(from..range.end.min(from + step + size), &mut bytes)?;
        if let Some(found) = find(&bytes).filter(|&found| (found as u64) < step) {
            return Ok(Some(from + found as u64));
        }
        (from, step) = (from + step, (2 * step).min(MOST_COMPARED));
    }
    Ok(None)
}

pub fn next_sync(stream: &Stream, range: Range<u64>) -> io::Result<Option<u64>> {
    search(stream, range, 2 * PSB.len() as u64, find_psb)
}

/// The last that starts in `range`.
fn last_sync(stream: &Stream, range: Range<u64>) -> io::Result<Option<u64>> {
    let (mut bytes, mut to, mut step) = (Vec::new(), range.end, 8 << 10);
    while to > range.start {
        let from = to.saturating_sub(step).max(range.start);
        stream.read(from..range.end.min(to + PSB.len() as u64 - 1), &mut bytes)?;
        if let Some(found) = memmem::rfind(&bytes, &PSB) {
            return Ok(Some(from + found as u64));
        }
        (to, step) = (from, (2 * step).min(MOST_COMPARED));
    }
    Ok(None)
}

/// The packets in `range`, up to a bad one.
fn with_packets<T>(
    stream: &Stream,
    range: Range<u64>,
    read: impl FnOnce(Packets<'_>) -> T,
) -> io::Result<T> {
    let mut bytes = Vec::new();
    stream.read(range, &mut bytes)?;
    bytes.extend([0; MOST_BYTES]);
    let parser = Parser::default();
    Ok(read(Packets {
        parser,
        padded: &bytes,
    }))
}

/// The time that a sync point gives, or 0.
fn time_at(stream: &Stream, sync: u64) -> io::Result<u64> {
    let reference = stream.chunk(sync).map_or(0, |(_, chunk)| chunk.reference);
    with_packets(stream, sync..sync + MOST_HEADER_BYTES, |packets| {
        let time = |packet| match packet {
            Packet::Tsc(low) => Some(whole_tsc(low, reference)),
            _ => None,
        };
        (packets
            .take_while(|&packet| packet != Packet::PsbEnd)
            .find_map(time))
        .unwrap_or(0)
    })
}

/// Appends the slices of packets that are unbroken, and come after `gap`. Returns the bytes before
/// the first sync point, which cannot be decoded.
pub fn cut(
    stream: &Stream,
    stretch: Range<u64>,
    mut gap: Option<Fault>,
    slice_bytes: u64,
    slices: &mut Vec<Slice>,
) -> io::Result<u64> {
    let first = next_sync(stream, stretch.clone())?.unwrap_or(stretch.end);
    let (mut start, mut warm_from) = (first, first);
    while start < stretch.end || gap.is_some() {
        let least = start + slice_bytes.max(2 * PSB.len() as u64);
        let end = next_sync(stream, least..stretch.end)?.unwrap_or(stretch.end);
        let earlier = slices.last().map_or(0, |slice| slice.begin);
        slices.push(Slice {
            bytes: start..end,
            stretch: stretch.clone(),
            warm_from,
            gap: gap.take(),
            rank: 0,
            begin: if start < end {
                time_at(stream, start)?
            } else {
                earlier
            },
        });
        if end < stretch.end {
            warm_from = last_sync(stream, start..end)?.unwrap_or(start);
        }
        start = end;
    }
    Ok(first - stretch.start)
}

/// Without the zeros that perf may have added.
pub(crate) fn unpadded(bytes: &[u8]) -> &[u8] {
    let end = bytes.iter().rev().take(MOST_PADDING);
    &bytes[..bytes.len() - end.take_while(|&&byte| byte == 0).count()]
}

/// If a snapshot goes on from the one before it: how many bytes to drop from the earlier's end, which
/// may be padding inside a packet, and how many from the later's start.
pub fn continuation(earlier: &Stream, later: &Stream) -> io::Result<Option<(u64, u64)>> {
    // The last sync point's time makes what follows it unique, unless its header was cut.
    let before_cut = earlier.len().saturating_sub(2 * PSB.len() as u64);
    let Some(sync) = last_sync(earlier, 0..before_cut)? else {
        return Ok(None);
    };
    let mut tail = Vec::new();
    let from = sync.max(earlier.len().saturating_sub(MOST_COMPARED));
    earlier.read(from..earlier.len(), &mut tail)?;
    let sure = unpadded(&tail);
    let (finder, size) = (memmem::Finder::new(sure), sure.len() as u64);
    let found = search(later, 0..later.len(), size, |it| finder.find(it))?;
    Ok(found.map(|found| (tail.len() as u64 - size, found + size)))
}

/// Whether a stream's first packets count cycles.
pub fn has_cycles(stream: &Stream) -> io::Result<bool> {
    let start = next_sync(stream, 0..stream.len())?.unwrap_or(stream.len());
    with_packets(stream, start..start + SLICE_BYTES, |mut packets| {
        packets.any(|packet| matches!(packet, Packet::Cyc(_)))
    })
}

/// Whether `bytes` have a sync point with a whole header.
pub fn holds_sync(bytes: &[u8]) -> bool {
    let Some(start) = find_psb(bytes) else {
        return false;
    };
    let padded = &[&bytes[start + PSB.len()..], &[0; MOST_BYTES]].concat();
    let parser = Parser::default();
    (Packets { parser, padded })
        .take(32)
        .any(|packet| packet == Packet::PsbEnd)
}
