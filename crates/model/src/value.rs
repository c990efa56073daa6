//! Borrowed views of values in the packed form.

use std::fmt;

use crate::{Integer, Member, Structure, Type};

/// A value not yet decoded: its type, and bytes that start with it and may go on after it.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub ty: &'a Type,
    pub bytes: &'a [u8],
}

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Unsigned(u64),
    Signed(i64),
    Wide(WideInteger<'a>),
    Boolean(bool),
    Float(f64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Structure(Members<'a>),
    Array(Elements<'a>),
    /// An optional field that is not there.
    Absent,
}

/// The first eight bytes as a little-endian number; missing ones count as zeros.
#[inline(always)]
pub fn load_u64(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => bytes
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[inline(always)]
pub fn load_u32(bytes: &[u8]) -> u32 {
    load_u64(bytes) as u32
}

#[inline]
pub fn until_null(bytes: &[u8]) -> &[u8] {
    // Most texts are thread names, which end within two words.
    if let Some(start) = bytes.first_chunk::<16>() {
        const LANES: u128 = u128::MAX / 255;
        let word = u128::from_le_bytes(*start);
        let nulls = word.wrapping_sub(LANES) & !word & (LANES << 7);
        if nulls != 0 {
            return &bytes[..nulls.trailing_zeros() as usize / 8];
        }
    }
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

impl Integer {
    /// The value at the start of `bytes`; of a wide integer, the low 64 bits.
    #[inline]
    pub fn load(&self, bytes: &[u8]) -> i128 {
        let unused = 64 - self.bits.min(64);
        let word = load_u64(bytes) << unused;
        if self.signed {
            i128::from(word as i64 >> unused)
        } else {
            i128::from(word >> unused)
        }
    }
}

impl<'a> View<'a> {
    /// How many of the bytes are this value's.
    pub fn size(self) -> usize {
        let inner = |ty, header: usize| {
            header
                + View {
                    ty,
                    bytes: &self.bytes[header..],
                }
                .size()
        };
        match self.ty {
            Type::Text(None) => until_null(self.bytes).len() + 1,
            Type::Blob(None) => 4 + load_u32(self.bytes) as usize,
            Type::Structure(structure) => structure.size_in(self.bytes),
            Type::Array(array) => {
                let elements = Elements::new(array, self.bytes);
                let header = self.bytes.len() - elements.bytes.len();
                match array.element.fixed_size() {
                    Some(size) => header + size * elements.len(),
                    None => header + elements.map(View::size).sum::<usize>(),
                }
            }
            Type::Optional(_) if self.bytes[0] == 0 => 1,
            Type::Optional(ty) => inner(ty, 1),
            Type::Variant(choices) => inner(&choices[load_u32(self.bytes) as usize].ty, 4),
            fixed => fixed.fixed_size().unwrap_or(0),
        }
    }

    /// The index and the value of a variant's choice, or 0 and the value of an optional that has one.
    #[inline]
    pub fn chosen(self) -> Option<(usize, Self)> {
        let (index, ty, header) = match self.ty {
            Type::Optional(ty) if self.bytes[0] != 0 => (0, &**ty, 1),
            Type::Variant(choices) => {
                let index = load_u32(self.bytes) as usize;
                (index, &choices[index].ty, 4)
            }
            _ => return None,
        };
        Some((
            index,
            View {
                ty,
                bytes: &self.bytes[header..],
            },
        ))
    }

    /// What is inside any variants and optionals, as far as there is something.
    #[inline]
    pub fn resolve(mut self) -> Self {
        while let Some((_, inner)) = self.chosen() {
            self = inner;
        }
        self
    }

    #[inline]
    pub fn value(self) -> Value<'a> {
        let bytes = self.bytes;
        match self.ty {
            Type::Integer(integer) | Type::BitArray(integer) => match integer {
                Integer {
                    bits: 65.., signed, ..
                } => Value::Wide(WideInteger {
                    bytes: &bytes[..integer.size()],
                    signed: *signed,
                }),
                Integer { signed: true, .. } => Value::Signed(integer.load(bytes) as i64),
                Integer { signed: false, .. } => Value::Unsigned(integer.load(bytes) as u64),
            },
            Type::Boolean => Value::Boolean(bytes[0] != 0),
            Type::Float32 => Value::Float(f32::from_bits(load_u32(bytes)).into()),
            Type::Float64 => Value::Float(f64::from_bits(load_u64(bytes))),
            Type::Text(size) => Value::Text(until_null(&bytes[..size.unwrap_or(bytes.len())])),
            Type::Blob(Some(size)) => Value::Bytes(&bytes[..*size]),
            Type::Blob(None) => Value::Bytes(&bytes[4..self.size()]),
            Type::Structure(structure) => Value::Structure(structure.members_in(bytes)),
            Type::Array(array) => Value::Array(Elements::new(array, bytes)),
            Type::Optional(_) | Type::Variant(_) => self.inner_value(),
        }
    }

    fn inner_value(self) -> Value<'a> {
        self.chosen()
            .map_or(Value::Absent, |(_, inner)| inner.value())
    }

    /// The value of an integer of up to 64 bits, or of a boolean.
    #[inline]
    pub fn integer(self) -> Option<i128> {
        match self.ty {
            Type::Integer(integer) if integer.bits <= 64 => Some(integer.load(self.bytes)),
            _ => self.other_integer(),
        }
    }

    fn other_integer(self) -> Option<i128> {
        match self.value() {
            Value::Unsigned(value) => Some(value.into()),
            Value::Signed(value) => Some(value.into()),
            Value::Boolean(value) => Some(value.into()),
            _ => None,
        }
    }

    #[inline]
    pub fn text(self) -> Option<&'a [u8]> {
        let View {
            ty: Type::Text(size),
            bytes,
        } = self.resolve()
        else {
            return None;
        };
        Some(until_null(&bytes[..size.unwrap_or(bytes.len())]))
    }
}

impl Structure {
    #[inline]
    pub fn members_in<'a>(&'a self, bytes: &'a [u8]) -> Members<'a> {
        Members {
            members: self.members().iter(),
            bytes,
        }
    }

    #[inline]
    pub fn size_in(&self, bytes: &[u8]) -> usize {
        self.fixed_size().unwrap_or_else(|| {
            let mut members = self.members_in(bytes);
            members.by_ref().for_each(drop);
            bytes.len() - members.bytes.len()
        })
    }
}

/// The names and values of a structure.
#[derive(Clone, Debug, Default)]
pub struct Members<'a> {
    members: std::slice::Iter<'a, Member>,
    bytes: &'a [u8],
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, View<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let member = self.members.next()?;
        let view = View {
            ty: &member.ty,
            bytes: self.bytes,
        };
        let size = match &member.ty {
            Type::Integer(integer) => integer.size(),
            _ => view.size(),
        };
        self.bytes = &self.bytes[size..];
        Some((&member.name, view))
    }
}

#[derive(Clone, Debug)]
pub struct Elements<'a> {
    ty: &'a Type,
    bytes: &'a [u8],
    left: usize,
}

impl<'a> Elements<'a> {
    fn new(array: &'a crate::Array, bytes: &'a [u8]) -> Self {
        let (left, bytes) = match array.length {
            Some(length) => (length, bytes),
            None => (load_u32(bytes) as usize, &bytes[4..]),
        };
        Self {
            ty: &array.element,
            bytes,
            left,
        }
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = View<'a>;

    fn next(&mut self) -> Option<View<'a>> {
        self.left = self.left.checked_sub(1)?;
        let view = View {
            ty: self.ty,
            bytes: self.bytes,
        };
        self.bytes = &self.bytes[view.size()..];
        Some(view)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Elements<'_> {}

/// An integer of more than 64 bits. It displays in decimal.
#[derive(Clone, Copy, Debug)]
pub struct WideInteger<'a> {
    /// Two's complement, least significant first.
    pub bytes: &'a [u8],
    pub signed: bool,
}

impl fmt::Display for WideInteger<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const GROUP: u128 = 10u128.pow(19);
        let mut limbs: Vec<u64> = self.bytes.chunks(8).map(load_u64).collect();
        if self.signed && limbs.last().is_some_and(|&top| (top as i64) < 0) {
            f.write_str("-")?;
            let mut carry = true;
            for limb in &mut limbs {
                (*limb, carry) = (!*limb).overflowing_add(carry.into());
            }
        }
        let mut groups = Vec::new();
        while limbs.iter().any(|&limb| limb != 0) {
            let mut remainder = 0u128;
            for limb in limbs.iter_mut().rev() {
                let dividend = remainder << 64 | u128::from(*limb);
                (*limb, remainder) = ((dividend / GROUP) as u64, dividend % GROUP);
            }
            groups.push(remainder);
        }
        write!(f, "{}", groups.pop().unwrap_or(0))?;
        groups
            .iter()
            .rev()
            .try_for_each(|group| write!(f, "{group:019}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Array, Choice};

    #[test]
    fn members_after_variable_ones_are_found() {
        let choice = |ty| Choice { name: None, ty };
        let types = [
            Type::Array(Box::new(Array {
                length: None,
                element: Type::Text(None),
            })),
            Type::Variant(vec![choice(Type::Boolean), choice(Type::Blob(None))]),
            Type::Optional(Box::new(Type::Float64)),
            Type::Integer(Integer::new(12, true)),
        ];
        let structure = Structure::new(
            types
                .map(|ty| Member {
                    name: String::new(),
                    ty,
                })
                .into(),
        );
        let bytes = b"\x02\0\0\0ab\0\0\x01\0\0\0\x01\0\0\0z\0\xfe\xff";
        let views: Vec<_> = structure.members_in(bytes).map(|(_, view)| view).collect();
        assert!(matches!(views[1].value(), Value::Bytes(b"z")));
        assert!(matches!(views[2].value(), Value::Absent));
        assert_eq!(views[3].integer(), Some(-2));
        assert_eq!(structure.size_in(bytes), bytes.len());
    }

    #[test]
    fn a_text_ends_at_its_first_null() {
        for (length, filler) in
            (0..40).flat_map(|length| [1, 0x80, 0xff].map(|filler| (length, filler)))
        {
            let bytes = [vec![filler; length], vec![0, 1, 0], vec![filler; 9]].concat();
            assert_eq!(until_null(&bytes).len(), length);
            assert_eq!(until_null(&bytes[..length]).len(), length);
        }
    }

    #[test]
    fn wide_integers_display_like_native_ones() {
        for value in [0, 1, -1, i128::MIN, i128::MAX, 10i128.pow(19), -(1 << 64)] {
            let bytes = value.to_le_bytes();
            assert_eq!(
                WideInteger {
                    bytes: &bytes,
                    signed: true
                }
                .to_string(),
                value.to_string()
            );
            let unsigned = WideInteger {
                bytes: &bytes,
                signed: false,
            };
            assert_eq!(unsigned.to_string(), (value as u128).to_string());
        }
    }
}
