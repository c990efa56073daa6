//! Where one track's blocks are.

use std::ops::Range;

use sillage_model::varint::put;

use crate::block::MAX_INTERVALS;
use crate::coding::Input;
use crate::store::Extent;

#[derive(Clone, Copy)]
pub struct BlockEntry {
    /// The times of its first and last changes.
    pub begin: i64,
    pub end: i64,
    /// The number of its first interval in the track.
    pub first: u64,
    pub intervals: u16,
    pub has_marks: bool,
    pub extent: Extent,
}

#[derive(Default)]
pub struct Table {
    pub blocks: Vec<BlockEntry>,
    /// The list of its tiles, kept apart because only drawing needs it.
    pub tiles: Extent,
}

impl Table {
    /// The times of the track's first and last changes.
    pub fn life(&self) -> Option<(i64, i64)> {
        Some((self.blocks.first()?.begin, self.blocks.last()?.end))
    }

    /// The blocks that may have an interval or a mark in `first..=last`.
    pub fn touching(&self, first: i64, last: i64) -> Range<usize> {
        let start = self.blocks.partition_point(|block| block.end < first);
        start..start + self.blocks[start..].partition_point(|block| block.begin <= last)
    }

    pub fn intervals_in(&self, blocks: Range<usize>) -> u64 {
        let blocks = &self.blocks[blocks];
        let ends = blocks.first().zip(blocks.last());
        ends.map_or(0, |(a, z)| z.first - a.first + u64::from(z.intervals))
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        self.tiles.encode(out);
        put(out, self.life().map_or(0, |(begin, _)| begin as u64));
        for block in &self.blocks {
            put(out, block.end.abs_diff(block.begin));
            put(out, block.intervals.into());
            out.push(block.has_marks.into());
            block.extent.encode(out);
        }
    }

    pub fn decode(mut input: Input) -> Option<Self> {
        let tiles = Extent::decode(&mut input)?;
        let (mut begin, mut first): (i64, u64) = (input.small()?, 0);
        let mut blocks = Vec::new();
        while !input.is_empty() {
            let block = BlockEntry {
                begin,
                end: begin.checked_add(input.small()?)?,
                first,
                intervals: input.small()?,
                has_marks: input.byte()? != 0,
                extent: Extent::decode(&mut input)?,
            };
            if u32::from(block.intervals) > MAX_INTERVALS {
                return None;
            }
            (begin, first) = (block.end, first + u64::from(block.intervals));
            blocks.push(block);
        }
        blocks.shrink_to_fit();
        Some(Self { blocks, tiles })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_longer_than_any_that_is_written_is_refused() {
        let is_read = |intervals: u16| {
            let block = BlockEntry {
                begin: 0,
                end: 1,
                first: 0,
                intervals,
                has_marks: false,
                extent: Extent::default(),
            };
            let table = Table {
                blocks: vec![block],
                ..Table::default()
            };
            let mut bytes = Vec::new();
            table.encode(&mut bytes);
            Table::decode(Input(&bytes)).is_some()
        };
        assert_eq!([256, 257].map(is_read), [true, false]);
    }
}
