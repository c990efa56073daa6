//! Opening an index, and asking it.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Once, OnceLock};

use sillage_timeline::{State, Timeline, TrackId, TrackKind};

use crate::block::relative;
use crate::cache::Slot;
use crate::directory::Directory;
use crate::key::{Digest, Identity};
use crate::row::level_for;
use crate::store::{Appender, Store};
use crate::table::Table;
use crate::tile::Tiles;
use crate::track::TrackReader;
use crate::{Buckets, Error, Exact, Interval, Key, Options, Row, Writer};

const MAX_WIDTH: u32 = 8192;

/// A row with no more intervals than this is exact at any width.
const ALWAYS_EXACT: u32 = 512;

pub struct Index {
    store: Store,
    directory: Directory,
    /// By track, read when first needed.
    tables: Vec<OnceLock<(Table, OnceLock<Tiles>)>>,
    cached: Option<(PathBuf, Arc<Identity>)>,
    /// Later findings of damage must not remove the file that has replaced this one.
    removal: Once,
    notice: Option<String>,
}

/// CPU use over the whole trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overview {
    pub step: u64,
    /// For each `step` from time 0, the mean share of 255 in which CPUs are neither idle nor
    /// unknown. It is 0 only if none was busy at all.
    pub busy: Vec<u8>,
}

impl Index {
    /// Loads the cached index, or builds it from the changes that `feed` gives to the writer.
    pub fn from_feed(
        key: &Key,
        options: &Options,
        feed: impl FnOnce(&mut Writer) -> Timeline,
    ) -> Result<Self, Error> {
        Self::of_traces(usize::MAX, key, options, feed)
    }

    /// The same for a recording of so many `traces`. A cached index that names another is rebuilt.
    pub fn of_traces(
        traces: usize,
        key: &Key,
        options: &Options,
        feed: impl FnOnce(&mut Writer) -> Timeline,
    ) -> Result<Self, Error> {
        let folder = options.cache_dir.as_deref();
        let Some((identity, folder)) = key.0.as_ref().zip(folder) else {
            return Self::temporary(feed);
        };
        if options.cache_size == 0 {
            return Self::temporary(feed);
        }
        let slot = Slot::new(folder, &identity.name, options.cache_size);
        let was_damaged = identity.was_damaged.swap(false, Ordering::Relaxed);
        let loaded = (!was_damaged).then(|| Self::load(&slot, &identity.stamp, traces));
        slot.tidy();
        let (mut index, kept) = match loaded.flatten() {
            Some(index) => (index, Ok(())),
            None => Self::build_in(&slot, identity.stamp, feed)?,
        };
        match kept {
            Ok(()) => index.cached = Some((slot.path, Arc::clone(identity))),
            Err(cause) => {
                index.notice = Some(format!(
                    "the timeline's index will be built again next time, as it cannot be kept in {}: {cause}",
                    folder.display()
                ));
            }
        }
        Ok(index)
    }

    fn new(store: Store, directory: Directory) -> Self {
        Self {
            store,
            tables: directory.tables.iter().map(|_| OnceLock::new()).collect(),
            directory,
            cached: None,
            removal: Once::new(),
            notice: None,
        }
    }

    fn load(slot: &Slot, stamp: &Digest, traces: usize) -> Option<Self> {
        let store = slot.open().and_then(Store::new).ok()?;
        let fits = |it: &Directory| it.timeline.machine_traces.iter().all(|&own| own < traces);
        let Some(directory) = Directory::read(&store, stamp).filter(fits) else {
            // Its room is needed now, and the new one may turn out too large to replace it.
            _ = fs::remove_file(&slot.path);
            return None;
        };
        Some(Self::new(store, directory))
    }

    /// Also tells whether the cache now has it.
    fn build_in(
        slot: &Slot,
        stamp: Digest,
        feed: impl FnOnce(&mut Writer) -> Timeline,
    ) -> Result<(Self, io::Result<()>), Error> {
        let (file, partial) = match slot.create() {
            Ok(created) => created,
            Err(cause) => return Ok((Self::temporary(feed)?, Err(cause))),
        };
        let (index, moved) = Self::build(file, stamp, feed)?;
        let kept = moved.map_or_else(|| slot.keep(partial, index.store.length), Err);
        Ok((index, kept))
    }

    fn temporary(feed: impl FnOnce(&mut Writer) -> Timeline) -> Result<Self, Error> {
        let file = tempfile::tempfile().map_err(Error::Write)?;
        Ok(Self::build(file, Digest::default(), feed)?.0)
    }

    /// Also tells why the index is not in `file`, if it is not.
    fn build(
        file: fs::File,
        stamp: Digest,
        feed: impl FnOnce(&mut Writer) -> Timeline,
    ) -> Result<(Self, Option<io::Error>), Error> {
        let mut writer = Writer::new(Appender::new(file));
        let timeline = feed(&mut writer);
        let (directory, mut out) = writer.finish(timeline, stamp)?;
        Ok((Self::new(out.store()?, directory), out.moved))
    }

    /// Its times, unlike all others here, are absolute.
    pub fn timeline(&self) -> &Timeline {
        &self.directory.timeline
    }

    /// Whether any interval or mark has this state.
    pub fn occurs(&self, state: State) -> bool {
        self.directory.occurring & 1 << state as u8 != 0
    }

    /// Why the index is not in the cache, if it should have been.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    /// A track from `begin` to `end`: exact if at most 512 or `width / 2` intervals touch that
    /// range, else in buckets of the shortest step of which `width` (1 to 8,192) span it.
    pub fn row(&self, track: TrackId, begin: i64, end: i64, width: u32) -> Result<Row, Error> {
        let width = width.clamp(1, MAX_WIDTH);
        self.ask(track, |reader, tiles| {
            if begin >= end {
                return Ok(Row::Exact(Exact::default()));
            }
            let limit = ALWAYS_EXACT.max(width / 2).into();
            if let Some(exact) = Exact::read(reader, begin, end - 1, limit)? {
                return Ok(Row::Exact(exact));
            }
            let level = level_for(end.abs_diff(begin), width);
            buckets(reader, tiles, level, begin, end - 1).map(Row::Bucketed)
        })
    }

    /// The interval that holds `time`; with a `slack` above 0, rather the nearest mark within it.
    pub fn interval_at(
        &self,
        track: TrackId,
        time: i64,
        slack: i64,
    ) -> Result<Option<Interval>, Error> {
        self.ask(track, |reader, _| {
            if slack > 0
                && let Some(mark) = reader.nearest_mark(time, slack)?
            {
                return Ok(Some(mark));
            }
            reader.holding(time)
        })
    }

    /// The interval with this number in its track.
    pub fn interval(&self, track: TrackId, index: u64) -> Result<Option<Interval>, Error> {
        self.ask(track, |reader, _| reader.numbered(index))
    }

    /// Nanoseconds in each state that has any, in the legend's order. It reads two blocks at most.
    pub fn totals(&self, track: TrackId, begin: i64, end: i64) -> Result<Vec<(State, u64)>, Error> {
        self.ask(track, |reader, _| {
            let (before, after) = (reader.totals_until(begin)?, reader.totals_until(end)?);
            let within =
                |state: State| after[state as usize].saturating_sub(before[state as usize]);
            let totals = State::ALL.iter().map(|&state| (state, within(state)));
            Ok(totals.filter(|&(_, total)| total > 0).collect())
        })
    }

    /// In at most `width` buckets (1 to 8,192).
    pub fn overview(&self, width: u32) -> Result<Overview, Error> {
        let timeline = self.timeline();
        let duration = relative(timeline.end, timeline.begin).max(1);
        let level = level_for(duration as u64, width.clamp(1, MAX_WIDTH));
        let mut sums = vec![0u64; (duration as u64).div_ceil(1 << level) as usize];
        let mut cpus = 0;
        for (id, track) in (0..).zip(&timeline.tracks) {
            if track.kind != TrackKind::Cpu {
                continue;
            }
            cpus += 1;
            let row = self.ask(id, |reader, tiles| {
                buckets(reader, tiles, level, 0, duration - 1)
            })?;
            let mut sums = sums.iter_mut().skip((row.start as u64 >> level) as usize);
            for run in row.runs() {
                let shares = run.shares.iter();
                let busy = shares.filter(|it| {
                    !matches!(it.0, State::CpuIdle | State::CpuVacant | State::CpuUnknown)
                });
                let busy = busy.map(|it| it.1).fold(0, u8::saturating_add);
                for sum in sums.by_ref().take(run.repeat as usize) {
                    *sum += u64::from(busy);
                }
            }
        }
        let mean = |sum: &u64| sum.div_ceil(cpus.max(1)) as u8;
        Ok(Overview {
            step: 1 << level,
            busy: sums.iter().map(mean).collect(),
        })
    }

    /// Every query goes through here, so that any damage takes the file out of the cache.
    fn ask<T>(
        &self,
        track: TrackId,
        query: impl FnOnce(&mut TrackReader, &OnceLock<Tiles>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let id = track as usize;
        let table = self.tables.get(id).ok_or(Error::NoSuchTrack(track))?;
        let table = get_or_read(table, || {
            let extent = self.directory.tables[id];
            let table = self.store.read(extent, &mut Vec::new(), |input| {
                Table::decode(input).filter(|it| self.directory.has_room_for(id, it.tiles))
            })?;
            Ok((table, OnceLock::new()))
        });
        let answer = table.and_then(|(table, tiles)| {
            let origin = self.timeline().begin;
            query(&mut TrackReader::new(&self.store, table, origin), tiles)
        });
        if let (Err(Error::Damaged(_)), Some((path, identity))) = (&answer, &self.cached) {
            self.removal.call_once(|| {
                identity.was_damaged.store(true, Ordering::Relaxed);
                _ = fs::remove_file(path);
            });
        }
        answer
    }
}

fn buckets(
    reader: &mut TrackReader,
    tiles: &OnceLock<Tiles>,
    level: u32,
    first: i64,
    last: i64,
) -> Result<Buckets, Error> {
    let (store, list) = (reader.store, reader.table.tiles);
    let tiles = get_or_read(tiles, || store.read(list, &mut Vec::new(), Tiles::decode))?;
    tiles.buckets(reader, level, first, last)
}

fn get_or_read<T>(
    cell: &OnceLock<T>,
    read: impl FnOnce() -> Result<T, Error>,
) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => read().map(|value| cell.get_or_init(|| value)),
    }
}
