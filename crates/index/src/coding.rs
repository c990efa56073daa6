//! Reading the index's bytes.

use sillage_model::varint;
use sillage_timeline::State;

/// Bytes that are yet to be read. Each method gives `None` if they do not hold what it reads.
pub struct Input<'a>(pub &'a [u8]);

impl Input<'_> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*array)
    }

    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.array().map(|[byte]| byte)
    }

    #[inline]
    pub fn state(&mut self) -> Option<State> {
        State::ALL.get(usize::from(self.byte()?)).copied()
    }

    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        varint::take(&mut self.0)
    }

    #[inline(always)]
    pub fn small<T: TryFrom<u64>>(&mut self) -> Option<T> {
        self.number()?.try_into().ok()
    }
}
