//! One lane's share of the spool, as a stream.

use std::fs::File;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use sillage_model::{Chunk, Gap, GapKind, NO_TIME, Source, StreamReader, lock, read_at};

use super::block::{self, Block};

/// A block, wherever it is.
#[derive(Clone)]
pub struct Stored {
    /// `None` if the block has its own bytes.
    pub place: Option<(Arc<File>, Range<u64>)>,
    pub block: Arc<Block>,
    /// The time of the latest event in it or before it.
    pub latest: i64,
}

/// They can be taken away, so that the files go.
pub type Blocks = Arc<Mutex<Arc<[Stored]>>>;

pub struct Reader {
    pub blocks: Blocks,
    pub places: Arc<[u32]>,
    /// Earlier events are left out.
    pub begin: i64,
}

struct Pass {
    blocks: Arc<[Stored]>,
    places: Arc<[u32]>,
    begin: i64,
    next: usize,
    bytes: Vec<u8>,
    used: usize,
    gaps: std::vec::IntoIter<Gap>,
}

impl StreamReader for Reader {
    fn open(&self, from: Option<i64>, _: usize) -> Box<dyn Source> {
        let (blocks, from) = (
            lock(&self.blocks).clone(),
            from.unwrap_or(NO_TIME).max(self.begin),
        );
        Box::new(Pass {
            next: blocks.partition_point(|it| it.latest < from && it.latest != NO_TIME),
            blocks,
            places: Arc::clone(&self.places),
            begin: self.begin,
            bytes: Vec::new(),
            used: 0,
            gaps: Vec::new().into_iter(),
        })
    }
}

impl Pass {
    /// The error is a gap for the whole block.
    fn load(&mut self, Stored { place, block, .. }: &Stored) -> Result<(), Gap> {
        (self.used, self.gaps) = (0, block.gaps.clone().into_iter());
        let Some((file, range)) = place else {
            self.bytes.clone_from(&block.bytes);
            return Ok(());
        };
        self.bytes.resize((range.end - range.start) as usize, 0);
        let cause = match read_at(file, range.start, &mut self.bytes) {
            Ok(count) if count == self.bytes.len() => return Ok(()),
            Ok(_) => "the spool is shorter than it was".into(),
            Err(cause) => format!("cannot read the spool: {cause}"),
        };
        self.bytes.clear();
        let kind = GapKind::Damage {
            cause,
            bytes: range.end - range.start,
        };
        Err(Gap {
            kind,
            stream: 0,
            cpu: None,
            begin: None,
            end: None,
            path: std::env::temp_dir(),
            offset: range.start,
        })
    }
}

impl Source for Pass {
    fn fill(&mut self, chunk: &mut Chunk) -> bool {
        while chunk.rows.is_empty() && chunk.gap.is_none() {
            chunk.clear();
            let mut rest = &self.bytes[self.used..];
            if block::take(&mut rest, &self.places, chunk).is_none() {
                let Some(stored) = self.blocks.get(self.next).cloned() else {
                    return false;
                };
                self.next += 1;
                chunk.gap = self.load(&stored).err();
                continue;
            }
            let used = self.bytes.len() - rest.len();
            chunk.input_bytes = (used - std::mem::replace(&mut self.used, used)) as u64;
            if chunk.rows.is_empty() {
                let is_within =
                    |gap: &Gap| gap.end.or(gap.begin).is_none_or(|end| end >= self.begin);
                chunk.gap = self.gaps.next().filter(is_within);
            }
            let early = chunk
                .rows
                .iter()
                .take_while(|row| row.time < self.begin && row.time != NO_TIME);
            chunk.rows.drain(..early.count());
        }
        true
    }
}
