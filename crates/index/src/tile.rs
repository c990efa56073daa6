//! Tiles: buckets that are stored, because folding them on request would take too long.
//!
//! Tile `n` of a level holds those of the buckets `256 * n..256 * (n + 1)` in which the track
//! lives. It is made from the two tiles below it where they exist, and from intervals where they
//! do not, so each interval is folded once however many levels there are.

use std::ops::Range;

use sillage_model::varint::put;

use crate::Error;
use crate::bucket::{self, Bucket, TOP_LEVEL};
use crate::coding::Input;
use crate::row::Buckets;
use crate::store::{Appender, Extent};
use crate::table::Table;
use crate::track::TrackReader;

const BUCKETS: u64 = 256;

/// A tile is stored if its blocks hold more intervals than this.
const MAX_FOLDED: u64 = 2048;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tile {
    level: u32,
    number: u64,
}

impl Tile {
    fn buckets(self, table: &Table) -> Range<u64> {
        let covering = |(begin, end)| bucket::covering(begin, end, self.level);
        let life = table.life().map_or(0..0, covering);
        let start = self.number * BUCKETS;
        life.start.max(start)..life.end.min(start + BUCKETS)
    }

    fn is_dense(self, table: &Table) -> bool {
        let (first, last) = bucket::times(&self.buckets(table), self.level);
        table.intervals_in(table.touching(first, last)) > MAX_FOLDED
    }
}

/// Where a track's tiles are, in order.
pub struct Tiles(Vec<(Tile, Extent)>);

impl Tiles {
    /// Appends the tiles that a track needs, and then their list.
    pub fn write(reader: TrackReader, out: &mut Appender) -> Result<Extent, Error> {
        let top = Tile {
            level: TOP_LEVEL,
            number: 0,
        };
        if reader.table.blocks.is_empty() || !top.is_dense(reader.table) {
            return Ok(Extent::default());
        }
        let mut builder = Builder {
            reader,
            out,
            tiles: Vec::new(),
            bytes: Vec::new(),
        };
        builder.write(top, &mut |_, _| {})?;
        builder.tiles.sort_unstable_by_key(|(tile, _)| *tile);
        let mut list = Vec::new();
        for (tile, extent) in builder.tiles {
            put(&mut list, tile.level.into());
            put(&mut list, tile.number);
            extent.encode(&mut list);
        }
        Ok(out.append(&list))
    }

    pub fn decode(mut input: Input) -> Option<Self> {
        let mut tiles = Vec::new();
        while !input.is_empty() {
            let (level, number) = (input.small()?, input.number()?);
            tiles.push((Tile { level, number }, Extent::decode(&mut input)?));
        }
        Some(Self(tiles))
    }

    /// The buckets over those of the times `first..=last` at which the track lives.
    pub fn buckets(
        &self,
        reader: &mut TrackReader,
        level: u32,
        first: i64,
        last: i64,
    ) -> Result<Buckets, Error> {
        let life = reader.table.life();
        let times = life.map(|(begin, end)| (first.max(begin), last.min(end)));
        let Some((first, last)) = times.filter(|(first, last)| first <= last) else {
            return Ok(Buckets::new(0, level));
        };
        let all = bucket::covering(first, last, level);
        let (mut row, mut bytes) = (Buckets::new(all.start, level), Vec::new());
        for number in all.start / BUCKETS..all.end.div_ceil(BUCKETS) {
            let tile = Tile { level, number };
            let held = tile.buckets(reader.table);
            let wanted = all.start.max(held.start)..all.end.min(held.end);
            match self.0.binary_search_by_key(&tile, |(tile, _)| *tile) {
                Ok(found) => reader.store.read(self.0[found].1, &mut bytes, |input| {
                    row.push_encoded(input, wanted.start - held.start..wanted.end - held.start)
                })?,
                Err(_) => bucket::fold(reader, level, wanted, &mut |bucket, repeat| {
                    row.push(bucket, repeat);
                })?,
            }
        }
        Ok(row)
    }
}

struct Builder<'a> {
    reader: TrackReader<'a>,
    out: &'a mut Appender,
    tiles: Vec<(Tile, Extent)>,
    bytes: Vec<u8>,
}

impl Builder<'_> {
    /// Writes a tile and those below it, and hands its buckets to the tile `above`.
    fn write(&mut self, tile: Tile, above: &mut dyn FnMut(&Bucket, u64)) -> Result<(), Error> {
        let table = self.reader.table;
        let buckets = tile.buckets(table);
        let mut row = Buckets::new(buckets.start, tile.level);
        let mut emit = |bucket: &Bucket, repeat| {
            row.push(bucket, repeat);
            above(bucket, repeat);
        };
        if let Some(level) = tile.level.checked_sub(1) {
            for number in [2 * tile.number, 2 * tile.number + 1] {
                let below = Tile { level, number };
                let halves = below.buckets(table);
                if halves.is_empty() {
                    continue;
                }
                if below.is_dense(table) {
                    let mut pairs = Pairs::new(halves.start);
                    self.write(below, &mut |half, repeat| {
                        pairs.push(half, repeat, &mut emit)
                    })?;
                    pairs.finish(&mut emit);
                } else {
                    let buckets = halves.start / 2..halves.end.div_ceil(2);
                    bucket::fold(&mut self.reader, tile.level, buckets, &mut emit)?;
                }
            }
        } else {
            bucket::fold(&mut self.reader, tile.level, buckets, &mut emit)?;
        }
        self.bytes.clear();
        row.encode(&mut self.bytes);
        self.tiles.push((tile, self.out.append(&self.bytes)));
        Ok(())
    }
}

/// Merges buckets two by two, into those of the next level.
struct Pairs {
    merged: Bucket,
    awaits_second: bool,
}

impl Pairs {
    fn new(first_bucket: u64) -> Self {
        Self {
            merged: Bucket::EMPTY,
            awaits_second: first_bucket % 2 == 1,
        }
    }

    fn push(&mut self, half: &Bucket, mut repeat: u64, emit: &mut impl FnMut(&Bucket, u64)) {
        if self.awaits_second {
            self.complete(half, 1, emit);
            repeat -= 1;
        }
        if repeat >= 2 {
            self.merged.merge(half);
            self.complete(half, repeat / 2, emit);
        }
        self.awaits_second = repeat % 2 == 1;
        if self.awaits_second {
            self.merged.merge(half);
        }
    }

    fn complete(&mut self, second: &Bucket, repeat: u64, emit: &mut impl FnMut(&Bucket, u64)) {
        self.merged.merge(second);
        emit(&self.merged, repeat);
        self.merged.clear();
    }

    fn finish(self, emit: &mut impl FnMut(&Bucket, u64)) {
        if self.awaits_second {
            emit(&self.merged, 1);
        }
    }
}
