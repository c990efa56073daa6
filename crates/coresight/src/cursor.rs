//! Reading the fields of one packet.

use crate::payload::PACKET_BYTES;

pub struct Cursor<'a> {
    bytes: &'a [u8; PACKET_BYTES],
    /// The bytes that have been read.
    pub length: usize,
}

impl<'a> Cursor<'a> {
    /// It starts after the header.
    #[inline(always)]
    pub fn new(bytes: &'a [u8; PACKET_BYTES]) -> Self {
        Self { bytes, length: 1 }
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u8 {
        self.length += 1;
        self.bytes[(self.length - 1) % PACKET_BYTES]
    }

    #[inline(always)]
    pub fn little_endian(&mut self, bytes: u8) -> u64 {
        (0..bytes).fold(0, |value, index| {
            value | u64::from(self.byte()) << (8 * index)
        })
    }

    /// Seven bits in each byte while its top bit is set, and all that is left in the last that
    /// `most_bits` can take. Also returns how many bits were given.
    #[inline(always)]
    pub fn continued(&mut self, most_bits: u32) -> (u64, u32) {
        let (mut value, mut bits) = (0, 0);
        loop {
            let byte = u64::from(self.byte());
            if most_bits - bits <= 8 {
                return (
                    (value | byte << bits) & u64::MAX >> (64 - most_bits),
                    most_bits,
                );
            }
            (value, bits) = (value | (byte & 0x7f) << bits, bits + 7);
            if byte < 0x80 {
                return (value, bits);
            }
        }
    }

    #[inline(always)]
    pub fn count(&mut self) -> u32 {
        self.continued(32).0 as u32
    }

    /// For a header of 0. A zero before the zeros of a sync packet is padding.
    pub fn is_sync(&mut self, zeros: usize) -> Option<bool> {
        let found = self.bytes.iter().take_while(|&&byte| byte == 0).count();
        let is_sync = found == zeros && self.bytes[zeros] == 0x80;
        self.length += usize::from(is_sync) * zeros;
        (is_sync || found > zeros).then_some(is_sync)
    }
}

/// `old` with its low bits replaced.
#[inline(always)]
pub fn updated(old: u64, (low, bits): (u64, u32)) -> u64 {
    old & u64::MAX.checked_shl(bits).unwrap_or(0) | low
}

pub fn from_gray(code: u64) -> u64 {
    [1, 2, 4, 8, 16, 32]
        .into_iter()
        .fold(code, |value, shift| value ^ value >> shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_byte_of_a_full_field_has_no_flag() {
        let read = |bytes: &[u8], most_bits| {
            let mut padded = [0; PACKET_BYTES];
            padded[1..=bytes.len()].copy_from_slice(bytes);
            let mut cursor = Cursor::new(&padded);
            (cursor.continued(most_bits), cursor.length - 1)
        };
        assert_eq!(read(&[0x81, 0x01], 64), ((129, 14), 2));
        assert_eq!(read(&[0xff; 12], 64), ((u64::MAX, 64), 9));
        assert_eq!(read(&[0xff; 12], 48), ((u64::MAX >> 16, 48), 7));
        assert_eq!(read(&[0xff; 12], 32), ((u32::MAX.into(), 32), 5));
    }

    #[test]
    fn gray_code_counts() {
        assert!((0..1000).all(|it| from_gray(it ^ it >> 1) == it));
    }
}
