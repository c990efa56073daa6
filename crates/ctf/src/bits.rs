//! Fixed-length fields at any bit position.

use crate::metadata::ByteOrder;

/// The `bits` (1 to 64) bits at bit `position` of `data`, which must hold them.
#[inline]
pub fn read(data: &[u8], position: u64, bits: u32, order: ByteOrder) -> u64 {
    let (data, skipped) = (&data[(position / 8) as usize..], (position % 8) as u32);
    let word = data.first_chunk::<16>().copied().unwrap_or_else(|| {
        let mut word = [0; 16];
        word[..data.len()].copy_from_slice(data);
        word
    });
    let value = match order {
        ByteOrder::Little => u128::from_le_bytes(word) >> skipped,
        ByteOrder::Big => u128::from_be_bytes(word) >> (128 - skipped - bits),
    };
    value as u64 & mask(bits)
}

#[inline]
pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

#[inline]
pub fn extend_sign(value: u64, bits: u32) -> u64 {
    ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
}

/// Every IEEE 754 binary16 value is also a binary32 one.
pub fn widen_half(half: u16) -> f32 {
    let (exponent, fraction) = (i32::from(half >> 10 & 0x1f), f32::from(half & 0x3ff));
    let magnitude = match exponent {
        0 => fraction * 2f32.powi(-24),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1024.0 + fraction) * 2f32.powi(exponent - 25),
    };
    if half >> 15 == 1 {
        -magnitude
    } else {
        magnitude
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn equals_reading_bit_by_bit(data: [u8; 20], position in 0..96u64, bits in 1..=64u32) {
            let places = position..position + u64::from(bits);
            let bit = |at: u64, shift: u64| u64::from(data[at as usize / 8] >> shift & 1);
            let little = places.clone().rev().fold(0, |value, at| value << 1 | bit(at, at % 8));
            let big = places.fold(0, |value, at| value << 1 | bit(at, 7 - at % 8));
            prop_assert_eq!(read(&data, position, bits, ByteOrder::Little), little);
            prop_assert_eq!(read(&data, position, bits, ByteOrder::Big), big);
        }
    }

    #[test]
    fn halves_widen_exactly() {
        let widened = [0x3c00, 0xc100, 0x7bff, 0x0001, 0xfc00].map(widen_half);
        assert_eq!(
            widened,
            [1.0, -2.5, 65504.0, 2f32.powi(-24), f32::NEG_INFINITY]
        );
    }
}
