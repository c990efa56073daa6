//! The number of each block. Threads that meet new code at the same time seldom wait for each other.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;
use sillage_model::lock;

use crate::block::{Block, BlockId, Mode};
use crate::code::{Home, Key, Page};

const CHUNK_PLACES: u64 = 128;
const RECENT_BITS: u32 = 11;

pub struct Slot {
    pub key: Key,
    /// From 1; 0 for a key that is in none.
    chunk: u32,
    pub block: OnceLock<Block>,
}

/// The blocks at neighbouring places of one region.
struct Chunk {
    /// 0 where there is none yet.
    ids: Box<[AtomicU32; CHUNK_PLACES as usize]>,
    page: OnceLock<Page>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ChunkKey {
    first: u64,
    region: u32,
    mode: Mode,
}

/// One thread's memory of the chunks that it used last.
pub struct RecentChunks(Box<[Option<(ChunkKey, u32)>]>);

impl Default for RecentChunks {
    fn default() -> Self {
        Self(vec![None; 1 << RECENT_BITS].into())
    }
}

#[derive(Default)]
pub struct Numbers {
    pub slots: boxcar::Vec<Slot>,
    chunks: boxcar::Vec<Chunk>,
    chunk_numbers: Mutex<HashMap<ChunkKey, u32>>,
    others: Mutex<HashMap<Key, BlockId>>,
}

/// With its index in that chunk. `None` unless it is a whole block where an instruction can start.
fn chunk_of(key: Key) -> Option<(ChunkKey, usize)> {
    let shift = match key.mode {
        Mode::A64 | Mode::A32 => 2,
        Mode::T32 => 1,
        _ => 0,
    };
    let (Home::Region(region), None, place) = (key.home, key.cut, key.address >> shift) else {
        return None;
    };
    let (first, mode) = (place / CHUNK_PLACES, key.mode);
    let chunk = ChunkKey {
        first,
        region,
        mode,
    };
    (place << shift == key.address).then_some((chunk, (place % CHUNK_PLACES) as usize))
}

impl Numbers {
    fn add(&self, key: Key, chunk: u32) -> u32 {
        let block = OnceLock::new();
        self.slots.push(Slot { key, chunk, block }) as u32
    }

    /// [`BlockId::UNKNOWN`], which must come first. No address finds it.
    pub fn add_unknown(&self, key: Key) {
        self.add(key, 0);
    }

    /// For a block that is in no chunk, such as one that was cut.
    pub fn of_other(&self, key: Key) -> BlockId {
        *(lock(&self.others).entry(key)).or_insert_with(|| BlockId(self.add(key, 0)))
    }

    pub fn of(&self, key: Key, recent: &mut RecentChunks) -> BlockId {
        let Some((wanted, index)) = chunk_of(key) else {
            return self.of_other(key);
        };
        let known = &mut recent.0[wanted.first as usize % (1 << RECENT_BITS)];
        let chunk = match *known {
            Some((found, chunk)) if found == wanted => chunk,
            _ => known.insert((wanted, self.chunk_number(wanted))).1,
        };
        let id = &self.chunks[chunk as usize - 1].ids[index];
        BlockId(match id.load(Ordering::Acquire) {
            // If another thread is first, the slot that was added stays unused.
            0 => {
                let new = self.add(key, chunk);
                let swapped = id.compare_exchange(0, new, Ordering::AcqRel, Ordering::Acquire);
                swapped.err().unwrap_or(new)
            }
            known => known,
        })
    }

    #[cold]
    fn chunk_number(&self, key: ChunkKey) -> u32 {
        let new = || Chunk {
            ids: Box::new(std::array::from_fn(|_| AtomicU32::new(0))),
            page: OnceLock::new(),
        };
        *(lock(&self.chunk_numbers).entry(key))
            .or_insert_with(|| self.chunks.push(new()) as u32 + 1)
    }

    /// Where the code around a block is kept, once it has been read.
    pub fn page(&self, slot: &Slot) -> Option<&OnceLock<Page>> {
        Some(&self.chunks[slot.chunk.checked_sub(1)? as usize].page)
    }
}
