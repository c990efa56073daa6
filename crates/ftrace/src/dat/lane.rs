//! Where one CPU's pages are in the file: one after another, or in compressed chunks.

use std::fs::File;

use sillage_model::read_at;
use sillage_tracefs::{Abi, Problem};

use super::compression::Compression;
use super::contents::Contents;

/// trace-cmd puts ten pages in a chunk.
const MAX_CHUNK: u64 = 64 << 20;
/// Of one chunk for each CPU, which is what reading them side by side takes.
const MAX_CHUNKS_AT_ONCE: u64 = 1 << 30;

/// Compressed pages start with the number of their chunks.
pub const CHUNK_COUNT: u64 = 4;

#[derive(Clone, Debug)]
pub struct Lane {
    /// Unknown if the table of CPUs was lost.
    pub cpu: Option<u32>,
    /// Of the first page or chunk.
    pub start: u64,
    /// Where it should end, which in a cut file is beyond the last byte.
    pub end: u64,
    pub is_compressed: bool,
    /// No chunk unpacks to more.
    pub largest_chunk: u64,
}

impl Lane {
    /// `size` is as the file gives it, which leaves out the number of chunks.
    pub fn new(cpu: Option<u32>, offset: u64, size: u64, is_compressed: bool) -> Self {
        let start = offset.saturating_add(if is_compressed { CHUNK_COUNT } else { 0 });
        Self {
            cpu,
            start,
            end: start.saturating_add(size),
            is_compressed,
            largest_chunk: MAX_CHUNK,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ChunkHeader {
    pub packed: u64,
    pub unpacked: u64,
}

impl ChunkHeader {
    pub const SIZE: u64 = 8;
    /// With the longest magic number.
    const REACH: usize = 12;

    fn parse(bytes: &[u8], abi: Abi, compression: Compression) -> Option<Self> {
        let (packed, unpacked) = (abi.read(bytes, 0, 4)?, abi.read(bytes, 4, 4)?);
        let is_sound = bytes[Self::SIZE as usize..].starts_with(compression.magic())
            && (1..=MAX_CHUNK).contains(&unpacked)
            && (1..=unpacked + unpacked / 8 + 64).contains(&packed);
        is_sound.then_some(Self { packed, unpacked })
    }

    pub fn at(
        file: &File,
        offset: u64,
        abi: Abi,
        compression: Option<Compression>,
    ) -> Option<Self> {
        let mut bytes = [0; Self::REACH];
        let count = read_at(file, offset, &mut bytes).ok()?;
        Self::parse(&bytes[..count], abi, compression?)
    }

    /// The offset of the first chunk of whole pages from `offset` on, or else `end`.
    pub fn find(
        file: &File,
        mut offset: u64,
        end: u64,
        page_size: u64,
        abi: Abi,
        compression: Option<Compression>,
    ) -> u64 {
        let mut window = [0; 4096];
        while let Some(compression) = compression.filter(|_| offset < end)
            && let Ok(count @ Self::REACH..) = read_at(file, offset, &mut window)
        {
            let is_chunk = |bytes| {
                Self::parse(bytes, abi, compression)
                    .is_some_and(|chunk| chunk.unpacked % page_size == 0)
            };
            match window[..count].windows(Self::REACH).position(is_chunk) {
                Some(at) => return end.min(offset + at as u64),
                None => offset += (count - Self::REACH + 1) as u64,
            }
        }
        end
    }

    pub fn end(self, offset: u64) -> u64 {
        offset + Self::SIZE + self.packed
    }
}

/// Shortens lanes so that no byte is read twice and the limits on unpacking hold.
pub fn bound(file: &File, length: u64, max_unpacked: u64, contents: &mut Contents) {
    let (abi, compression) = (contents.header.abi, contents.compression);
    let mut lanes: Vec<_> = (contents.buffers.iter_mut())
        .flat_map(|buffer| {
            buffer
                .lanes
                .iter_mut()
                .map(|lane| (buffer.layout.size as u64, lane))
        })
        .chain(contents.texts.iter_mut().map(|text| (1, text)))
        .collect();
    lanes.sort_by_key(|(_, lane)| lane.start);
    let starts: Vec<_> = lanes
        .iter()
        .skip(1)
        .map(|(_, lane)| lane.start)
        .chain([u64::MAX])
        .collect();
    let (mut unpacked, mut at_once, mut problems) = (0, 0, [None, None]);
    for ((page_size, lane), next) in lanes.into_iter().zip(starts) {
        if lane.is_compressed {
            let (mut offset, mut chunks) = (lane.start, 0);
            let (count, end) = (chunk_count(file, lane, abi), lane.end.min(length).min(next));
            lane.largest_chunk = 0;
            while offset < end {
                let Some(chunk) = ChunkHeader::at(file, offset, abi, compression) else {
                    offset = ChunkHeader::find(file, offset + 1, end, page_size, abi, compression);
                    continue;
                };
                unpacked += chunk.unpacked;
                if unpacked > max_unpacked || at_once + chunk.unpacked > MAX_CHUNKS_AT_ONCE {
                    let limit = match unpacked > max_unpacked {
                        true => format!("{max_unpacked} bytes, the limit that --max-unpacked sets"),
                        false => format!("the limit of {} GiB at a time", MAX_CHUNKS_AT_ONCE >> 30),
                    };
                    let cause =
                        format!("its pages unpack to more than {limit}; the rest was not read");
                    problems[0].get_or_insert(Problem { offset, cause });
                    lane.end = offset;
                    break;
                }
                lane.largest_chunk = lane.largest_chunk.max(chunk.unpacked);
                (offset, chunks) = (chunk.end(offset), chunks + 1);
                // Some writers count the number of chunks in the size.
                if Some(chunks) == count && offset + CHUNK_COUNT == lane.end {
                    lane.end = offset;
                    break;
                }
            }
            at_once += lane.largest_chunk;
        }
        if lane.end > next && next < length {
            lane.end = next;
            problems[1].get_or_insert(Problem {
                offset: next,
                cause: "the table of CPUs gives these pages to two CPUs; they were read once"
                    .into(),
            });
        }
    }
    contents.problems.extend(problems.into_iter().flatten());
}

pub fn chunk_count(file: &File, lane: &Lane, abi: Abi) -> Option<u64> {
    let mut bytes = [0; CHUNK_COUNT as usize];
    let count = read_at(file, lane.start - CHUNK_COUNT, &mut bytes).ok()?;
    abi.read(&bytes[..count], 0, bytes.len())
}
