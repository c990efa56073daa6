//! A short cut through the usual form of an event header.
//!
//! Most headers are an id and a timestamp at fixed places, either outright or, as LTTng's are,
//! for all ids but one that announces a longer form. Two loads then replace the general decoder.

use std::ops::RangeInclusive;

use crate::bits;
use crate::metadata::{
    ByteOrder, FieldClass, Key, Role, Scalar, ScalarEncoding, ScalarKind, Structure,
};

#[derive(Clone, Debug)]
pub struct QuickHeader {
    pub size: usize,
    pub id: Slot,
    pub timestamp: Slot,
    /// The ids for which the header has this form.
    pub ids: RangeInclusive<u64>,
}

/// An unsigned integer within eight bytes of a header. An absent one reads as zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    byte: u8,
    big_endian: bool,
    shift: u32,
    pub mask: u64,
}

impl Slot {
    #[inline(always)]
    pub fn read(&self, header: &[u8; QuickHeader::REACH]) -> u64 {
        let bytes = header[usize::from(self.byte % 16)..]
            .first_chunk()
            .expect("eight bytes");
        let word = u64::from_le_bytes(*bytes);
        (if self.big_endian {
            word.swap_bytes()
        } else {
            word
        }) >> self.shift
            & self.mask
    }
}

impl QuickHeader {
    /// Bytes that must be readable at the start of a header, which is never longer.
    pub const REACH: usize = 24;

    /// `None` unless the header starts on the next byte, ends on one, and has only an id and a
    /// timestamp that matter. `is_used_later` tells the keys that fields after it depend on.
    pub fn of(header: &Structure, is_used_later: impl Fn(Key) -> bool) -> Option<Self> {
        let mut walk = Walk {
            ids: Some(0..=u64::MAX),
            ..Walk::default()
        };
        walk.structure(header)?;
        let fits = walk.bits.is_multiple_of(8) && (8..=Self::REACH as u64 * 8).contains(&walk.bits);
        (fits && !walk.id_keys.iter().copied().any(is_used_later)).then_some(Self {
            size: walk.bits as usize / 8,
            id: walk.id?,
            timestamp: walk.timestamp.unwrap_or_default(),
            ids: walk.ids?,
        })
    }
}

#[derive(Default)]
struct Walk {
    bits: u64,
    order: Option<ByteOrder>,
    id: Option<Slot>,
    id_keys: Vec<Key>,
    timestamp: Option<Slot>,
    ids: Option<RangeInclusive<u64>>,
}

impl Walk {
    fn align(&mut self, align: u64) -> Option<()> {
        (align <= 8).then(|| self.bits = self.bits.next_multiple_of(align))
    }

    fn structure(&mut self, structure: &Structure) -> Option<()> {
        self.align(structure.alignment())?;
        structure
            .members
            .iter()
            .try_for_each(|member| self.field(&member.class))
    }

    fn field(&mut self, class: &FieldClass) -> Option<()> {
        match class {
            FieldClass::Structure(structure) => self.structure(structure),
            FieldClass::Scalar(scalar) => self.scalar(scalar),
            FieldClass::Variant(variant) if self.id_keys.contains(&variant.selector) => {
                // Only the first option is sure not to be shadowed by another.
                let option = variant.options.first()?;
                let (&(low, high), ids) = (option.ranges.first()?, self.ids.take()?);
                let (low, high) = (u64::try_from(low).ok()?, u64::try_from(high).ok()?);
                self.ids = Some(low.max(*ids.start())..=high.min(*ids.end()));
                self.field(&option.class)
            }
            _ => None,
        }
    }

    fn scalar(&mut self, scalar: &Scalar) -> Option<()> {
        let ScalarEncoding::Fixed {
            bits,
            align,
            byte_order,
            reversed: false,
        } = scalar.encoding
        else {
            return None;
        };
        self.align(align)?;
        let (byte, skipped) = (self.bits / 8, (self.bits % 8) as u32);
        let same_order = *self.order.get_or_insert(byte_order) == byte_order;
        let unsigned = matches!(scalar.kind, ScalarKind::Integer { signed: false, .. });
        if byte >= 16 || skipped + bits > 64 || !same_order || !unsigned {
            return None;
        }
        self.bits += u64::from(bits);
        let big_endian = byte_order == ByteOrder::Big;
        let shift = if big_endian {
            64 - skipped - bits
        } else {
            skipped
        };
        let slot = Slot {
            byte: byte as u8,
            big_endian,
            shift,
            mask: bits::mask(bits),
        };
        match (&scalar.roles[..], &scalar.saves[..]) {
            ([], []) => {}
            ([Role::Timestamp], []) if self.timestamp.is_none() => self.timestamp = Some(slot),
            ([Role::EventClassId], keys) if self.id.is_none() => {
                (self.id, self.id_keys) = (Some(slot), keys.to_vec());
            }
            _ => return None,
        }
        Some(())
    }
}
