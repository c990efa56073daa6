//! Chunks as bytes, for a private file that only this run of the program reads.

use sillage_model::{Chunk, Gap, Row};

const NO_CPU: u64 = u64::MAX;
const NOT_HELD: i64 = i64::MIN;
const ROW_BYTES: usize = 24;

/// Consecutive chunks of one lane.
#[derive(Clone, Default)]
pub struct Block {
    pub bytes: Vec<u8>,
    /// In their order. Each is a chunk with no rows among the bytes.
    pub gaps: Vec<Gap>,
}

impl Block {
    /// Returns about how much that takes.
    pub fn push(&mut self, chunk: &Chunk) -> u64 {
        let (start, packet) = (self.bytes.len(), &chunk.packet);
        let heading = [
            chunk.rows.len() as u64,
            chunk.bytes.len() as u64,
            packet.context.len() as u64,
            packet.cpu.map_or(NO_CPU, u64::from),
            chunk.held_until.unwrap_or(NOT_HELD) as u64,
            chunk.is_late.into(),
        ];
        self.bytes
            .extend(heading.iter().flat_map(|word| word.to_le_bytes()));
        for row in &chunk.rows {
            let words = [
                row.time as u64,
                row.cycles,
                u64::from(row.class) << 32 | u64::from(row.offset),
            ];
            self.bytes
                .extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
        }
        self.bytes.extend(chunk.bytes.as_slice());
        self.bytes.extend(&packet.context);
        self.gaps.extend(chunk.gap.clone());
        // A gap stays in memory, so it is made to cost much.
        (self.bytes.len() - start) as u64 + if chunk.gap.is_some() { 16 << 10 } else { 0 }
    }
}

/// Takes the chunk that `bytes` start with. `places` gives its classes their numbers in a recording.
pub fn take(bytes: &mut &[u8], places: &[u32], chunk: &mut Chunk) -> Option<()> {
    fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
        std::array::from_fn(|at| sillage_model::load_u64(&bytes[8 * at..]))
    }
    let [rows, size, context, cpu, held, is_late] = words(bytes.split_off(..48)?);
    let rows = bytes
        .split_off(..rows as usize * ROW_BYTES)?
        .chunks_exact(ROW_BYTES);
    chunk
        .rows
        .extend(rows.map(words).map(|[time, cycles, rest]| {
            Row::new(
                time as i64,
                cycles,
                places[(rest >> 32) as usize],
                rest as u32 as usize,
            )
        }));
    chunk.bytes.put(bytes.split_off(..size as usize)?);
    bytes
        .split_off(..context as usize)?
        .clone_into(&mut chunk.packet.context);
    chunk.packet.cpu = cpu.try_into().ok();
    (chunk.held_until, chunk.is_late) =
        (Some(held as i64).filter(|&it| it != NOT_HELD), is_late != 0);
    Some(())
}
