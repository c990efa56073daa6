//! The end of the file: all that is read to open it.

use sillage_model::varint::put;
use sillage_timeline::{Timeline, Track};

use crate::Error;
use crate::coding::Input;
use crate::key::Digest;
use crate::store::{Appender, Extent, IS_FUZZED, Store};

/// Raise it with any change to what is stored.
pub const FORMAT_VERSION: u32 = 3;

const MAGIC: [u8; 8] = *b"sillage\0";

/// The directory's offset, length and checksum, the version and the magic.
const TRAILER_BYTES: usize = 28;

pub struct Directory {
    pub stamp: Digest,
    /// A bit for each state that some interval has.
    pub occurring: u64,
    /// By track.
    pub tables: Vec<Extent>,
    pub timeline: Timeline,
}

impl Directory {
    pub fn write(&self, out: &mut Appender) -> Result<(), Error> {
        let mut bytes = self.stamp.to_vec();
        put(&mut bytes, self.occurring);
        put(&mut bytes, self.tables.len() as u64);
        for table in &self.tables {
            table.encode(&mut bytes);
        }
        let written = serde_json::to_writer(&mut bytes, &self.timeline);
        written.map_err(|error| Error::Write(error.into()))?;
        let extent = out.append(&bytes);
        let trailer: [&[u8]; 5] = [
            &extent.offset.to_le_bytes(),
            &extent.length.to_le_bytes(),
            &extent.checksum.to_le_bytes(),
            &FORMAT_VERSION.to_le_bytes(),
            &MAGIC,
        ];
        out.append(&trailer.concat());
        Ok(())
    }

    /// `None` if the file is damaged, of another version, or made from other files.
    pub fn read(store: &Store, stamp: &Digest) -> Option<Self> {
        let end = store.length.checked_sub(TRAILER_BYTES as u64)?;
        let mut trailer = [0; TRAILER_BYTES];
        store.read_exact_at(&mut trailer, end).ok()?;
        let mut input = Input(&trailer);
        let extent = Extent {
            offset: u64::from_le_bytes(input.array()?),
            length: u32::from_le_bytes(input.array()?),
            checksum: u32::from_le_bytes(input.array()?),
        };
        // No checksum covers the length, so the offset has to vouch for it.
        if extent.offset.checked_add(extent.length.into())? != end
            || input.array()? != FORMAT_VERSION.to_le_bytes()
            || input.array()? != MAGIC
        {
            return None;
        }
        let decode = |mut input: Input| {
            let stamp = input.array().filter(|found| found == stamp || IS_FUZZED)?;
            let occurring = input.number()?;
            let tables = (0..input.number()?).map(|_| Extent::decode(&mut input));
            Some(Self {
                stamp,
                occurring,
                tables: tables.collect::<Option<_>>()?,
                timeline: serde_json::from_slice(input.0).ok()?,
            })
        };
        let directory = store.read(extent, &mut Vec::new(), decode).ok();
        directory.filter(Self::is_coherent)
    }

    /// Whether a track's list of tiles is between its table and the one before. Tables and lists
    /// stay in memory once read, so bytes that many of them shared would fill it.
    pub fn has_room_for(&self, track: usize, tiles: Extent) -> bool {
        let start = self.tables[..track].last().map_or(0, |before| before.end());
        tiles.length == 0 || (start <= tiles.offset && tiles.end() <= self.tables[track].offset)
    }

    /// Whether all that a track refers to is there, and no tables overlap.
    fn is_coherent(&self) -> bool {
        let tracks = &self.timeline.tracks;
        let is_whole = |track: &Track| {
            track.machine < self.timeline.machine_traces.len()
                && track.parent.is_none_or(|id| (id as usize) < tracks.len())
        };
        tracks.len() <= self.tables.len()
            && tracks.iter().all(is_whole)
            && self.tables.is_sorted_by(|a, b| a.end() <= b.offset)
    }
}

#[cfg(test)]
mod tests {
    use sillage_timeline::TrackKind;

    use super::*;

    fn extent(offset: u64, length: u32) -> Extent {
        Extent {
            offset,
            length,
            checksum: 0,
        }
    }

    fn sound() -> Directory {
        let thread = Track::new(TrackKind::Thread, 0, 7, String::new(), 0);
        let spans = Track {
            parent: Some(0),
            ..thread.clone()
        };
        Directory {
            stamp: Digest::default(),
            occurring: 0,
            tables: vec![extent(10, 10), extent(30, 10)],
            timeline: Timeline {
                machine_traces: vec![0],
                tracks: vec![thread, spans],
                ..Timeline::default()
            },
        }
    }

    fn is_read_after(change: impl FnOnce(&mut Directory)) -> bool {
        let mut directory = sound();
        change(&mut directory);
        let mut out = Appender::new(tempfile::tempfile().unwrap());
        directory.write(&mut out).unwrap();
        Directory::read(&out.store().unwrap(), &directory.stamp).is_some()
    }

    #[test]
    fn a_right_checksum_does_not_excuse_wrong_content() {
        assert!(is_read_after(|_| {}));
        assert!(!is_read_after(|it| it.timeline.tracks[1].parent = Some(2)));
        assert!(!is_read_after(|it| it.timeline.tracks[0].machine = 1));
        assert!(!is_read_after(|it| it.tables.truncate(1)));
        assert!(!is_read_after(|it| it.tables[1].offset = 19));
    }

    #[test]
    fn a_list_of_tiles_shares_no_byte_with_another_track() {
        let lists = [extent(0, 0), extent(20, 10), extent(19, 5), extent(25, 6)];
        let fits = lists.map(|tiles| sound().has_room_for(1, tiles));
        assert_eq!(fits, [true, true, false, false]);
    }
}
