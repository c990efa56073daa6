//! Integers of variable length.
//!
//! The first byte's trailing zeros count the bytes that follow it. Unlike a flag in every byte,
//! that is read and written without a branch on the length, which a processor could not predict.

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

/// Takes a number off the front of `input`. `None` if that does not hold a whole one.
#[inline(always)]
pub fn take(input: &mut &[u8]) -> Option<u64> {
    let bytes = *input;
    let word = match bytes.first_chunk() {
        Some(first) => u64::from_le_bytes(*first),
        None => padded(bytes),
    };
    let length = word.trailing_zeros() as usize + 1;
    if length > 8 {
        let (number, rest) = bytes.get(1..)?.split_first_chunk::<8>()?;
        *input = rest;
        return Some(u64::from_le_bytes(*number));
    }
    *input = bytes.get(length..)?;
    Some(word << (64 - 8 * length) >> (64 - 7 * length))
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
            assert_eq!(take(&mut &bytes[..length - 1]), None);
            assert_eq!(take(&mut &bytes[..]), Some(number));
            bytes.extend([0xff; 8]);
            let mut input = &bytes[..];
            assert_eq!((take(&mut input), input.len()), (Some(number), 8));
        }
    }
}
