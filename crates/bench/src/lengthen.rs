//! Makes a long trace from a short one, by repeating its packets at later times.
//!
//! The trace must be LTTng's, from a 64-bit little-endian machine, with large event headers and
//! one file for each stream. Events are not decoded, so prove the result with `sillage check`.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use sillage_synth::relay::Step;

use crate::Result;

pub const MAGIC: [u8; 4] = 0xc1fc_1fc1_u32.to_le_bytes();

// Where the 64-bit fields of a packet's context are.
const BEGIN: usize = 32;
const END: usize = 40;
const CONTENT_BITS: usize = 48;
const PACKET_BITS: usize = 56;
const SEQUENCE: usize = 64;
const DISCARDED: usize = 72;
pub const FIRST_EVENT: usize = 84;

/// A short header has the low 32 bits of the time, which a multiple of this leaves as they are.
const WRAP: u64 = 1 << 32;

pub fn lengthen(trace: &Path, output: &Path, times: u64) -> Result<()> {
    let at = |path: &Path, cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
    let mut streams = Vec::new();
    for entry in fs::read_dir(trace).map_err(|cause| at(trace, &cause))? {
        let entry = entry?;
        let path = entry.path();
        if path.is_file() && entry.file_name() != "metadata" {
            let stream = Stream::new(fs::read(&path)?).map_err(|cause| at(&path, &cause))?;
            streams.push((entry.file_name(), stream));
        }
    }
    let begin = streams.iter().map(|(_, stream)| stream.first(BEGIN)).min();
    let end = streams.iter().map(|(_, stream)| stream.last(END)).max();
    let (begin, end) = begin.zip(end).ok_or(at(trace, &"no streams"))?;
    let period = (end.saturating_sub(begin) / WRAP + 1).saturating_mul(WRAP);

    fs::create_dir(output).map_err(|cause| at(output, &cause))?;
    let metadata = trace.join("metadata");
    fs::copy(&metadata, output.join("metadata")).map_err(|cause| at(&metadata, &cause))?;
    for (name, mut stream) in streams {
        let mut file = File::create(output.join(name))?;
        let discarded = stream.last(DISCARDED);
        for _ in 0..times {
            file.write_all(&stream.bytes)?;
            stream.advance(period, discarded);
        }
    }
    Ok(())
}

struct Stream {
    bytes: Vec<u8>,
    /// Where each packet starts. Never empty.
    packets: Vec<usize>,
    /// Where each 64-bit time is.
    times: Vec<usize>,
}

impl Stream {
    fn new(bytes: Vec<u8>) -> Result<Self> {
        let (mut packets, mut times, mut start) = (Vec::new(), Vec::new(), 0);
        while start < bytes.len() || packets.is_empty() {
            let (events, size) =
                extent(&bytes[start..]).ok_or(format!("offset {start}: not an LTTng packet"))?;
            let packet = &bytes[start..start + size];
            packets.push(start);
            times.extend(
                [BEGIN, END]
                    .into_iter()
                    .chain(long_times(packet, events))
                    .map(|at| start + at),
            );
            start += size;
        }
        Ok(Self {
            bytes,
            packets,
            times,
        })
    }

    fn first(&self, field: usize) -> u64 {
        load(&self.bytes, field)
    }

    fn last(&self, field: usize) -> u64 {
        load(&self.bytes, self.packets[self.packets.len() - 1] + field)
    }

    /// Turns the packets into those that follow them.
    fn advance(&mut self, period: u64, discarded: u64) {
        let count = self
            .last(SEQUENCE)
            .wrapping_sub(self.first(SEQUENCE))
            .wrapping_add(1);
        for &at in &self.times {
            add(&mut self.bytes, at, period);
        }
        for &start in &self.packets {
            add(&mut self.bytes, start + SEQUENCE, count);
            add(&mut self.bytes, start + DISCARDED, discarded);
        }
    }
}

/// The packets of a stream file, as a relay has them.
pub fn steps(file: &Path) -> Result<Vec<Step>> {
    let (bytes, mut steps, mut offset) = (fs::read(file)?, Vec::new(), 0);
    while let Some((events, size)) = extent(&bytes[offset..]) {
        let packet = &bytes[offset..offset + size];
        steps.push(Step::Packet {
            offset: offset as u64,
            content_bits: 8 * events.end as u64,
            begin: load(packet, BEGIN),
            end: load(packet, END),
            discarded: load(packet, DISCARDED),
            class: 0,
            bytes: packet.into(),
        });
        offset += size;
    }
    Ok(steps)
}

/// Where the events of the packet that starts `bytes` are, and its size.
fn extent(bytes: &[u8]) -> Option<(Range<usize>, usize)> {
    let header = bytes
        .get(..FIRST_EVENT)
        .filter(|header| header.starts_with(&MAGIC))?;
    let size_at = |field| usize::try_from(load(header, field).div_ceil(8)).ok();
    let (content, size) = (size_at(CONTENT_BITS)?, size_at(PACKET_BITS)?);
    (FIRST_EVENT <= content && content <= size && size <= bytes.len())
        .then_some((FIRST_EVENT..content, size))
}

/// An extended header is the id 65535, a 32-bit id below that, and a time within the packet's.
/// A payload is most unlikely to look like one.
fn long_times(packet: &[u8], events: Range<usize>) -> impl Iterator<Item = usize> {
    let span = load(packet, BEGIN)..=load(packet, END);
    let is_extended = move |header: &[u8]| {
        matches!(header, [0xff, 0xff, _, _, 0, 0, ..]) && span.contains(&load(header, 6))
    };
    (events.start..)
        .zip(packet[events].windows(14))
        .filter(move |(_, header)| is_extended(header))
        .map(|(at, _)| at + 6)
}

fn load(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| bytes[at + index]))
}

fn add(bytes: &mut [u8], at: usize, amount: u64) {
    let sum = load(bytes, at).wrapping_add(amount);
    bytes[at..at + 8].copy_from_slice(&sum.to_le_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One event with an extended header, whose payload is a time that must stay as it is.
    fn packet(shift: u64, sequence: u64, discarded: u64) -> Vec<u8> {
        let mut bytes = [&MAGIC[..], &[0; 28]].concat();
        let context = [
            100 + shift,
            WRAP + 200 + shift,
            106 * 8,
            112 * 8,
            sequence,
            discarded,
        ];
        bytes.extend(context.map(u64::to_le_bytes).as_flattened());
        bytes.extend([0, 0, 0, 0, 0xff, 0xff, 7, 0, 0, 0]);
        bytes.extend([150 + shift, 150].map(u64::to_le_bytes).as_flattened());
        bytes.resize(112, 0);
        bytes
    }

    fn lengthened(stream: &[u8]) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("metadata"), "")?;
        fs::write(folder.path().join("stream"), stream)?;
        lengthen(folder.path(), &folder.path().join("long"), 3)?;
        Ok(fs::read(folder.path().join("long/stream"))?)
    }

    #[test]
    fn times_and_counters_go_on() {
        let expected = [
            packet(0, 4, 2),
            packet(2 * WRAP, 5, 4),
            packet(4 * WRAP, 6, 6),
        ];
        assert_eq!(lengthened(&expected[0]).unwrap(), expected.concat());
    }

    #[test]
    fn a_cut_stream_is_refused() {
        let error = lengthened(&packet(0, 0, 0)[..100]).unwrap_err().to_string();
        assert!(
            error.ends_with("stream: offset 0: not an LTTng packet"),
            "{error}"
        );
    }
}
