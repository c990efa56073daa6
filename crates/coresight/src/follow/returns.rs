//! The unit's stack of return addresses. A branch to the one on top gets no address packet.

use sillage_flow::BlockId;

/// No unit has more than 15.
const DEPTH: usize = 16;

#[derive(Debug, Default)]
pub struct Returns {
    ring: [BlockId; DEPTH],
    top: usize,
    count: usize,
    /// The unit empties it at a sync point, which takes effect with the address that follows.
    is_ending: bool,
    /// The unit may have entries that were not seen.
    pub has_lost_some: bool,
}

impl Returns {
    #[inline(always)]
    pub fn push(&mut self, block: BlockId) {
        self.top = (self.top + 1) % DEPTH;
        (self.ring[self.top], self.count) = (block, DEPTH.min(self.count + 1));
    }

    pub fn pop(&mut self) -> Option<BlockId> {
        self.count = self.count.checked_sub(1)?;
        let block = self.ring[self.top];
        self.top = (self.top + DEPTH - 1) % DEPTH;
        Some(block)
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn lose(&mut self) {
        (self.count, self.has_lost_some) = (0, true);
    }

    pub fn see_sync(&mut self) {
        self.is_ending = true;
    }

    pub fn is_ending(&self) -> bool {
        self.is_ending
    }

    pub fn see_address(&mut self) {
        if self.is_ending {
            self.clear();
        }
    }
}
