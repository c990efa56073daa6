//! Each track's stretches, in blocks that go to a temporary file once they are many.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use foldhash::HashMap;
use sillage_timeline::TrackId;
use tempfile::SpooledTempFile;

use super::Stretch;

const BLOCK: usize = 64;
/// Stretches in open blocks, of some 100 bytes each. Past this, all are written however short they are.
const MOST_OPEN: usize = 1 << 18;
/// Encoded, before the file is needed.
const IN_MEMORY: usize = 48 << 20;
const BUFFER_BYTES: usize = 256 << 10;
/// Decoded blocks, of some 7 KB each.
const CACHED: usize = 2048;

pub struct Log {
    tracks: Vec<TrackLog>,
    /// How many stretches have come since all blocks were last written.
    pushed: usize,
    file: SpooledTempFile,
    /// What comes after the file's `length` bytes.
    buffer: Vec<u8>,
    length: u64,
    /// A follower cannot fail, so this waits for [`Self::finish`].
    failure: Option<io::Error>,
    cache: HashMap<u64, Arc<[Stretch]>>,
}

#[derive(Default)]
struct TrackLog {
    blocks: Vec<Block>,
    open: Vec<Stretch>,
}

#[derive(Clone, Copy)]
struct Block {
    end: i64,
    offset: u64,
    length: u32,
}

impl Default for Log {
    fn default() -> Self {
        Self {
            tracks: Vec::new(),
            pushed: 0,
            file: SpooledTempFile::new(IN_MEMORY),
            buffer: Vec::new(),
            length: 0,
            failure: None,
            cache: HashMap::default(),
        }
    }
}

impl Log {
    pub fn push(&mut self, track: TrackId, stretch: Stretch) {
        let track = track as usize;
        if track >= self.tracks.len() {
            self.tracks.resize_with(track + 1, TrackLog::default);
        }
        if self.tracks[track].open.len() == BLOCK {
            self.write(track);
        }
        self.tracks[track].open.push(stretch);
        self.pushed += 1;
        if self.pushed > MOST_OPEN.max(2 * self.tracks.len()) {
            self.write_all_but_the_last();
        }
    }

    #[cold]
    fn write_all_but_the_last(&mut self) {
        self.pushed = 0;
        for track in 0..self.tracks.len() {
            if self.tracks[track].open.len() > 1 {
                let last = self.tracks[track].open.pop();
                self.write(track);
                self.tracks[track].open = Vec::new();
                self.tracks[track].open.reserve_exact(1);
                self.tracks[track].open.extend(last);
            }
        }
    }

    /// It can still be completed by what the next events tell.
    pub fn last(&mut self, track: TrackId) -> Option<&mut Stretch> {
        self.tracks.get_mut(track as usize)?.open.last_mut()
    }

    pub fn end(&mut self, track: TrackId) {
        if (track as usize) < self.tracks.len() {
            self.write(track as usize);
            self.tracks[track as usize].open = Vec::new();
        }
    }

    fn write(&mut self, track: usize) {
        let TrackLog { blocks, open } = &mut self.tracks[track];
        let Some(end) = open.last().map(|last| last.end) else {
            return;
        };
        let start = self.buffer.len();
        self.buffer = postcard::to_extend(open, std::mem::take(&mut self.buffer))
            .expect("a vector takes anything");
        blocks.push(Block {
            end,
            offset: self.length + start as u64,
            length: (self.buffer.len() - start) as u32,
        });
        open.clear();
        if self.buffer.len() > BUFFER_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.failure.is_none() {
            self.failure = self.file.write_all(&self.buffer).err();
        }
        self.length += self.buffer.len() as u64;
        self.buffer.clear();
    }

    /// Every track must have ended.
    pub fn finish(&mut self) -> io::Result<()> {
        self.flush();
        self.failure.take().map_or(Ok(()), Err)
    }

    /// The first stretch that ends after `time`.
    pub fn after(
        &mut self,
        track: TrackId,
        time: i64,
        near: &mut Near,
    ) -> io::Result<Option<Stretch>> {
        if let Some(next) = near.block.get(near.place).filter(|next| next.begin == time) {
            near.place += 1;
            return Ok(Some(*next));
        }
        let blocks = self
            .tracks
            .get(track as usize)
            .map_or(&[][..], |it| &it.blocks);
        let Some(&block) = blocks.get(blocks.partition_point(|block| block.end <= time)) else {
            return Ok(None);
        };
        near.block = self.read(block)?;
        near.place = near.block.partition_point(|stretch| stretch.end <= time) + 1;
        Ok(near.block.get(near.place - 1).copied())
    }

    fn read(&mut self, block: Block) -> io::Result<Arc<[Stretch]>> {
        if let Some(known) = self.cache.get(&block.offset) {
            return Ok(Arc::clone(known));
        }
        self.buffer.resize(block.length as usize, 0);
        self.file.seek(SeekFrom::Start(block.offset))?;
        self.file.read_exact(&mut self.buffer)?;
        let stretches: Vec<Stretch> =
            postcard::from_bytes(&self.buffer).map_err(|it| io::Error::other(it.to_string()))?;
        if self.cache.len() == CACHED {
            self.cache.clear();
        }
        Ok(Arc::clone(
            self.cache.entry(block.offset).or_insert(stretches.into()),
        ))
    }
}

/// Where the reading of one track has got to, so that its next stretch takes no search.
#[derive(Default)]
pub struct Near {
    block: Arc<[Stretch]>,
    place: usize,
}
