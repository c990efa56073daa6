//! What a format's reader gives the merge.

use crate::{ByteBuffer, Gap, Row};

/// What the events of a chunk share.
#[derive(Clone, Debug, Default)]
pub struct Packet {
    pub cpu: Option<u32>,
    /// The packed form of [`Scope::Packet`](crate::Scope::Packet).
    pub context: Vec<u8>,
}

/// Consecutive events of one packet, or else one gap.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    pub rows: Vec<Row>,
    /// The rows' events, in their order.
    pub bytes: ByteBuffer,
    pub packet: Packet,
    pub gap: Option<Gap>,
    /// Makes the first row wait for this time in the merge, if its own is earlier.
    pub held_until: Option<i64>,
    /// Of a live source: later events of other streams have been given out already.
    pub is_late: bool,
    /// Bytes of the input that were read or passed over for this chunk.
    pub input_bytes: u64,
}

impl Chunk {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.bytes.clear();
        self.gap = None;
        self.held_until = None;
        self.is_late = false;
        self.input_bytes = 0;
    }

    /// Keeps the first `rows` events, and returns the others.
    pub fn split_off(&mut self, rows: usize) -> Self {
        let start = self
            .rows
            .get(rows)
            .map_or(self.bytes.len(), |row| row.offset as usize);
        let mut rest = Self {
            rows: self.rows.split_off(rows),
            packet: self.packet.clone(),
            ..Self::default()
        };
        rest.rows
            .iter_mut()
            .for_each(|row| row.offset -= start as u32);
        rest.bytes.put(&self.bytes.as_slice()[start..]);
        self.bytes.truncate(start);
        rest
    }
}

/// One pass over a stream.
pub trait Source: Send {
    /// Puts at least one event, or a gap, in the empty `chunk`. Returns false at the end.
    fn fill(&mut self, chunk: &mut Chunk) -> bool;
}

pub trait StreamReader: Send + Sync {
    /// Starts at or before the first event whose time is `from` or later, passing over what it can
    /// without decoding. The source reads about `window` bytes at a time.
    fn open(&self, from: Option<i64>, window: usize) -> Box<dyn Source>;
}
