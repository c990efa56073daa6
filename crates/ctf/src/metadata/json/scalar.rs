//! Reads the field classes that hold one number.

use super::template::Shape;
use super::value::{Object, Value};
use super::{ranges, roles};
use crate::metadata::Severity::{Departure, Error};
use crate::metadata::{ByteOrder, Scalar, ScalarEncoding, ScalarKind, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    BitArray,
    BitMap,
    Boolean,
    Float,
    Fixed { signed: bool },
    Variable { signed: bool },
}

const BYTE_ORDERS: [(&str, ByteOrder); 2] = [
    ("big-endian", ByteOrder::Big),
    ("little-endian", ByteOrder::Little),
];

/// Each with the byte order for which it is the default.
const BIT_ORDERS: [(&str, ByteOrder); 2] = [
    ("first-to-last", ByteOrder::Little),
    ("last-to-first", ByteOrder::Big),
];

pub fn read<'a>(object: &mut Object<'a>, number: Number) -> Shape<'a> {
    let encoding = match number {
        Number::Variable { .. } => Some(ScalarEncoding::Leb128),
        _ => fixed_encoding(object, number),
    };
    let bits = match encoding {
        Some(ScalarEncoding::Fixed { bits, .. }) => bits,
        _ => u64::BITS,
    };
    let mut roles = Vec::new();
    let kind = match number {
        Number::BitArray => ScalarKind::BitArray { flags: Vec::new() },
        Number::BitMap => {
            let flags = object.required("flags", Departure);
            let flags = flags
                .map(|flags| ranges::flags(flags, bits))
                .unwrap_or_default();
            ScalarKind::BitArray { flags }
        }
        Number::Boolean => ScalarKind::Boolean,
        Number::Float => ScalarKind::Float,
        Number::Fixed { signed } | Number::Variable { signed } => {
            if !signed {
                roles = roles::read(object, &roles::OF_INTEGERS);
            }
            let base = object
                .optional("preferred-display-base")
                .and_then(display_base);
            let mappings = object.optional("mappings");
            let mappings = mappings.map(|value| ranges::mappings(value, signed));
            let (base, mappings) = (base.unwrap_or(10), mappings.unwrap_or_default());
            if bits > u64::BITS && !(roles.is_empty() && mappings.is_empty()) {
                let message = format_args!(
                    "found {bits} bits, but an integer with roles or mappings is read up to 64"
                );
                object.value.error("unsupported-length", message);
            }
            ScalarKind::Integer {
                signed,
                base,
                mappings,
            }
        }
    };
    let Some(encoding) = encoding else {
        return Shape::Invalid;
    };
    let scalar = Scalar {
        encoding,
        kind,
        roles: Vec::new(),
        saves: Vec::new(),
    };
    Shape::Scalar(scalar, roles)
}

fn fixed_encoding(object: &mut Object, number: Number) -> Option<ScalarEncoding> {
    let bits = object
        .required("length", Error)
        .and_then(|value| length(value, number));
    let byte_order = object.required("byte-order", Error);
    let byte_order = byte_order.and_then(|value| value.choice(Error, &BYTE_ORDERS));
    let bit_order = object.optional("bit-order");
    let bit_order = bit_order.and_then(|value| value.choice(Error, &BIT_ORDERS));
    let align = alignment(object, "alignment");
    Some(ScalarEncoding::Fixed {
        bits: bits?,
        align,
        byte_order: byte_order?,
        reversed: bit_order.is_some() && bit_order != byte_order,
    })
}

fn length(value: Value, number: Number) -> Option<u32> {
    let Some(bits) = value.as_integer().filter(|bits| *bits > 0) else {
        return value.reject(Error, "a number of bits, an integer above 0");
    };
    let most = match number {
        Number::Float if !(matches!(bits, 16 | 32 | 64) || bits >= 128 && bits % 32 == 0) => {
            return value.reject(Error, "16, 32, 64, or a multiple of 32 from 128");
        }
        Number::Float => 128,
        Number::Fixed { .. } => limits::INTEGER_BITS,
        _ => u64::BITS,
    };
    let Some(bits) = u32::try_from(bits).ok().filter(|bits| *bits <= most) else {
        let message = format_args!("found {bits} bits, but such a field is read up to {most}");
        value.error("unsupported-length", message);
        return None;
    };
    if bits > u64::BITS && number != Number::Float {
        let message = format_args!("found {bits} bits; other CTF 2 readers stop at 64");
        value.departure("wide-integer", message);
    }
    Some(bits)
}

pub fn alignment(object: &mut Object, name: &'static str) -> u64 {
    let align = object.optional(name).and_then(|value| {
        let align = value
            .as_integer()
            .and_then(|align| u64::try_from(align).ok());
        let align = align.filter(|align| align.is_power_of_two());
        align.or_else(|| value.reject(Error, "a number of bits that is a power of two"))
    });
    align.unwrap_or(1)
}

fn display_base(value: Value) -> Option<u8> {
    match value.as_integer() {
        Some(base @ (2 | 8 | 10 | 16)) => Some(base as u8),
        _ => value.reject(Departure, "2, 8, 10 or 16"),
    }
}
