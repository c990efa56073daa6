//! The last branches, and the text of each.

use sillage_model::ByteBuffer;

use super::line::Place;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hop {
    pub from: Place,
    pub to: Place,
    pub flags: u16,
}

#[derive(Default)]
pub struct Ring {
    /// A power of two of them, and more than are kept.
    slots: Box<[Hop]>,
    most: usize,
    /// Since it was cleared.
    pushed: usize,
}

impl Ring {
    #[inline(always)]
    pub fn keep(&mut self, most: usize) {
        if self.slots.is_empty() {
            (self.slots, self.most) = (
                vec![Hop::default(); (most + 1).next_power_of_two()].into(),
                most,
            );
        }
    }

    /// After [`Self::keep`]. It takes no branch of its own, which could not be predicted.
    #[inline(always)]
    pub fn push_if(&mut self, hop: Hop, is_taken: bool) {
        self.slots[self.pushed & (self.slots.len() - 1)] = hop;
        self.pushed += usize::from(is_taken);
    }

    pub fn clear(&mut self) {
        self.pushed = 0;
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Hop> {
        let kept = self.pushed.saturating_sub(self.most)..self.pushed;
        kept.rev()
            .map(|it| &self.slots[it & (self.slots.len() - 1)])
    }
}

/// The text of the hops that were met lately.
#[derive(Default)]
pub struct HopSpellings {
    /// With where its text starts and ends, which is 0 for none.
    slots: Vec<(Hop, u32, u32)>,
    text: ByteBuffer,
}

impl HopSpellings {
    const SLOT_BITS: u32 = 15;
    /// All are forgotten past this much text.
    const MOST_BYTES: usize = 8 << 20;

    #[inline(always)]
    pub fn put(&mut self, hop: &Hop, out: &mut ByteBuffer, write: impl FnOnce(&mut ByteBuffer)) {
        let key = (hop.from.block.index() as u64) << 32 | hop.to.block.index() as u64;
        let slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Self::SLOT_BITS)) as usize;
        match self.slots.get(slot) {
            Some(&(known, start, end @ 1..)) if known == *hop => {
                out.put_prefix(
                    &self.text.padded()[start as usize..],
                    (end - start) as usize,
                );
            }
            _ => self.put_anew(hop, slot, out, write),
        }
    }

    #[cold]
    fn put_anew(
        &mut self,
        hop: &Hop,
        slot: usize,
        out: &mut ByteBuffer,
        write: impl FnOnce(&mut ByteBuffer),
    ) {
        if self.slots.is_empty() || self.text.len() > Self::MOST_BYTES {
            self.slots = vec![Default::default(); 1 << Self::SLOT_BITS];
            self.text.clear();
        }
        let start = self.text.len();
        write(&mut self.text);
        self.slots[slot] = (*hop, start as u32, self.text.len() as u32);
        out.put(&self.text.as_slice()[start..]);
    }
}
