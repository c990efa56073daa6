//! Building: changes go into blocks as they come, and tiles are made once all have come.

use sillage_timeline::{Change, Sink, Timeline, TrackId};

use crate::Error;
use crate::block::{self, MAX_INTERVALS, NO_TOTALS, OpenBlock, relative};
use crate::coding::Input;
use crate::directory::Directory;
use crate::key::Digest;
use crate::store::Appender;
use crate::table::{BlockEntry, Table};
use crate::tile::Tiles;
use crate::track::TrackReader;

/// With this many changes in memory, about 25 MB, all blocks are written however short they are.
const MAX_HELD: usize = 3 << 20;

/// Raises that limit for very many tracks, whose blocks would otherwise be tiny.
const MIN_HELD_PER_TRACK: usize = 16;

/// The sink that makes an index. A change that is earlier than its track's last is moved up to
/// that one, and those after a track's end are ignored.
pub struct Writer {
    out: Appender,
    tracks: Vec<TrackWriter>,
    occurring: u64,
    /// Intervals that are in open blocks.
    held: usize,
    pub(crate) max_held: usize,
}

#[derive(Default)]
struct TrackWriter {
    open: OpenBlock,
    has_ended: bool,
    /// With absolute times, because the timeline's beginning is only known at the end.
    blocks: Vec<BlockEntry>,
}

impl Sink for Writer {
    #[inline]
    fn change(&mut self, track: TrackId, change: Change) {
        let id = track as usize;
        let Some(track) = self.tracks.get_mut(id).filter(|it| it.open.changes > 0) else {
            return self.begin_track(id, change);
        };
        let time = change.time.max(track.open.time);
        track.open.push(Change { time, ..change });
        self.held += 1;
        if track.open.changes > MAX_INTERVALS || change.state.is_none() {
            self.write_block(id);
        } else if self.held > self.max_held {
            self.write_all_blocks();
        }
    }
}

impl Writer {
    pub(crate) fn new(out: Appender) -> Self {
        Self {
            out,
            tracks: Vec::new(),
            occurring: 0,
            held: 0,
            max_held: MAX_HELD,
        }
    }

    #[cold]
    fn begin_track(&mut self, id: usize, change: Change) {
        if id >= self.tracks.len() {
            self.tracks.resize_with(id + 1, TrackWriter::default);
            self.max_held = self.max_held.max(MIN_HELD_PER_TRACK * id);
        }
        let track = &mut self.tracks[id];
        track.has_ended |= change.state.is_none();
        if !track.has_ended {
            track.open = OpenBlock::new(&NO_TOTALS, change);
        }
    }

    /// Totals are found by reading the block back, which spares each track an array of them.
    #[inline(never)]
    fn write_block(&mut self, id: usize) {
        let track = &mut self.tracks[id];
        let (mut begin, mut last) = (0, None::<Change>);
        let (mut totals, mut occurring, mut has_marks) = (NO_TOTALS, 0, false);
        let before = block::decode(Input(&track.open.bytes), |change| {
            match last.and_then(|last| Some((last.state?, last.time))) {
                Some((state, since)) => {
                    totals[state as usize] += change.time.abs_diff(since);
                    occurring |= 1 << state as u8;
                    has_marks |= change.time == since;
                }
                None => begin = change.time,
            }
            last = Some(change);
        });
        let (before, last) = before.zip(last).expect("the block was just encoded");
        let intervals = (track.open.changes - 1) as u16;
        self.occurring |= occurring;
        self.held -= usize::from(intervals);
        let after = |block: &BlockEntry| block.first + u64::from(block.intervals);
        let entry = BlockEntry {
            begin,
            end: last.time,
            first: track.blocks.last().map_or(0, after),
            intervals,
            has_marks,
            extent: self.out.append(&track.open.bytes),
        };
        track.blocks.push(entry);
        track.has_ended = last.state.is_none();
        if track.has_ended {
            track.open = OpenBlock::default();
            track.blocks.shrink_to_fit();
        } else {
            let totals = std::array::from_fn(|state| before[state] + totals[state]);
            track.open = OpenBlock::new(&totals, last);
        }
    }

    #[cold]
    fn write_all_blocks(&mut self) {
        for id in 0..self.tracks.len() {
            if self.tracks[id].open.changes > 1 {
                self.write_block(id);
            }
        }
    }

    pub(crate) fn finish(
        mut self,
        timeline: Timeline,
        stamp: Digest,
    ) -> Result<(Directory, Appender), Error> {
        self.write_all_blocks();
        let Self {
            mut out,
            mut tracks,
            occurring,
            ..
        } = self;
        let count = tracks.len().max(timeline.tracks.len());
        tracks.resize_with(count, TrackWriter::default);
        let (store, origin) = (out.store()?, timeline.begin);
        let (mut tables, mut bytes) = (Vec::with_capacity(count), Vec::new());
        for TrackWriter { mut blocks, .. } in tracks {
            for block in &mut blocks {
                block.begin = relative(block.begin, origin);
                block.end = relative(block.end, origin);
            }
            let mut table = Table {
                blocks,
                ..Table::default()
            };
            table.tiles = Tiles::write(TrackReader::new(&store, &table, origin), &mut out)?;
            bytes.clear();
            table.encode(&mut bytes);
            tables.push(out.append(&bytes));
        }
        let directory = Directory {
            stamp,
            occurring,
            tables,
            timeline,
        };
        directory.write(&mut out)?;
        Ok((directory, out))
    }
}
