//! Integers of variable length.
//!
//! The first byte's trailing zeros count the bytes that follow it. Unlike a flag in every byte,
//! that is read and written without a branch on the length, which a processor could not predict.

use sillage_timeline::State;

#[inline]
pub fn put(out: &mut Vec<u8>, number: u64) {
    let following = (number | 1).ilog2() as usize / 7;
    if following < 8 {
        let end = out.len() + 1 + following;
        out.extend_from_slice(&((number << 1 | 1) << following).to_le_bytes());
        out.truncate(end);
    } else {
        out.push(0);
        out.extend_from_slice(&number.to_le_bytes());
    }
}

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
        let word = match self.0.first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => padded(self.0),
        };
        let length = word.trailing_zeros() as usize + 1;
        if length > 8 {
            self.byte()?;
            return self.array().map(u64::from_le_bytes);
        }
        self.0 = self.0.get(length..)?;
        Some(word << (64 - 8 * length) >> (64 - 7 * length))
    }

    #[inline(always)]
    pub fn small<T: TryFrom<u64>>(&mut self) -> Option<T> {
        self.number()?.try_into().ok()
    }
}

#[cold]
fn padded(tail: &[u8]) -> u64 {
    let bytes = tail.iter().rev();
    bytes.fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_come_back_and_cut_ones_do_not() {
        let edges = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]);
        for number in edges.chain([u64::MAX]) {
            let mut bytes = Vec::new();
            put(&mut bytes, number);
            let length = bytes.len();
            assert_eq!(length == 1, number < 128);
            assert_eq!(Input(&bytes[..length - 1]).number(), None);
            assert_eq!(Input(&bytes).number(), Some(number));
            bytes.extend([0xff; 8]);
            let mut input = Input(&bytes);
            assert_eq!((input.number(), input.0.len()), (Some(number), 8));
        }
    }
}
