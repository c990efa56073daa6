//! Walks fields in the data, and scores how much their values look like real ones.
//!
//! The score is roughly the bits that a simple compressor would save. Real values are small, near
//! the last value of their field, or text; values read from the wrong place are seldom any of these.

use sillage_ctf::bits;
use sillage_ctf::metadata::{
    FieldClass, Length, Ranges, Role, Scalar, ScalarEncoding, ScalarKind, Structure, Text,
    TextEncoding,
};

/// Fields whose last values are remembered.
const REMEMBERED: usize = 1024;

/// Why a field could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    End,
    NoOption(i128),
    OutOfSteps,
}

#[derive(Clone, Copy)]
pub struct Counter {
    pub value: u64,
    pub bits: u32,
}

/// What the fields since [`Cursor::begin`] have held.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub score: i64,
    pub has_odd_text: bool,
    pub id: Option<Counter>,
    pub time: Option<Counter>,
    /// The time is in a variant: the tracer picks a width that fits, so no step is too long.
    pub time_is_elastic: bool,
    pub magic: Option<u64>,
    pub uuid: Option<[u8; 16]>,
    pub stream: Option<u64>,
    pub total_bits: Option<u64>,
    pub content_bits: Option<u64>,
}

/// Places are in bits from the start of the file.
pub struct Cursor<'d> {
    data: &'d [u8],
    pub at: u64,
    /// Alignment counts from here.
    pub packet: u64,
    /// Never beyond the data.
    pub end: u64,
    pub steps_left: u64,
    pub seen: Seen,
    keys: Vec<i128>,
    last_values: Vec<u64>,
    /// In `last_values`, of the next field.
    slot: usize,
    variants: usize,
}

pub fn bit_length(value: u64) -> i64 {
    (u64::BITS - value.leading_zeros()).into()
}

impl<'d> Cursor<'d> {
    pub fn new(data: &'d [u8], key_count: u32, steps: u64) -> Self {
        Self {
            data,
            at: 0,
            packet: 0,
            end: 0,
            steps_left: steps.saturating_sub(u64::from(key_count) / 16),
            seen: Seen::default(),
            keys: vec![0; key_count as usize],
            last_values: vec![0; REMEMBERED],
            slot: 0,
            variants: 0,
        }
    }

    pub fn begin(&mut self, at: u64) {
        (self.at, self.seen, self.slot, self.variants) = (at, Seen::default(), 0, 0);
    }

    /// Gives the fields of each event class their own memory.
    pub fn enter_class(&mut self, index: usize) {
        self.slot = (index + 1) * 37;
    }

    pub fn spend(&mut self, steps: u64) -> Result<(), Halt> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        (self.steps_left > 0).then_some(()).ok_or(Halt::OutOfSteps)
    }

    /// The whole bytes between two places.
    pub fn between(&self, from: u64, to: u64) -> &'d [u8] {
        let range = from.div_ceil(8) as usize..(to / 8) as usize;
        self.data.get(range).unwrap_or_default()
    }

    fn take(&mut self, bits: u64) -> Result<&'d [u8], Halt> {
        let to = self.at.checked_add(bits).filter(|&to| to <= self.end);
        let from = std::mem::replace(&mut self.at, to.ok_or(Halt::End)?);
        self.spend(bits / 128)?;
        Ok(self.between(from, self.at))
    }

    fn align(&mut self, align: u64) -> Result<(), Halt> {
        let padding = (self.at - self.packet).wrapping_neg() & (align - 1);
        if padding > 0 {
            self.seen.score += 8 * zeros(self.take(padding)?);
        }
        Ok(())
    }

    pub fn root(&mut self, root: &Option<Structure>) -> Result<(), Halt> {
        root.as_ref().map_or(Ok(()), |root| self.structure(root))
    }

    fn structure(&mut self, structure: &Structure) -> Result<(), Halt> {
        self.spend(structure.members.len() as u64)?;
        self.align(structure.alignment())?;
        (structure.members.iter()).try_for_each(|member| self.field(&member.class))
    }

    fn length(&self, length: Length) -> u64 {
        match length {
            Length::Static(length) => length,
            Length::Dynamic(key) => self.keys[key.0 as usize] as u64,
        }
    }

    fn field(&mut self, class: &FieldClass) -> Result<(), Halt> {
        match class {
            FieldClass::Scalar(scalar) => self.scalar(scalar),
            FieldClass::Text(text) => self.text(text),
            FieldClass::Blob(blob) => {
                self.align(8)?;
                let bytes = self.take(self.length(blob.length).saturating_mul(8))?;
                self.seen.score += 5 * zeros(bytes);
                if blob.roles.contains(&Role::MetadataUuid) {
                    self.seen.uuid = bytes.try_into().ok();
                }
                Ok(())
            }
            FieldClass::Structure(structure) => self.structure(structure),
            FieldClass::Array(array) => {
                self.align(class.alignment())?;
                self.elements(self.length(array.length), &array.element)
            }
            FieldClass::Optional(optional) => {
                let selector = self.keys[optional.selector.0 as usize];
                let ranges = optional.ranges.as_ref();
                match ranges.map_or(selector != 0, |ranges| holds(ranges, selector)) {
                    true => self.field(&optional.class),
                    false => Ok(()),
                }
            }
            FieldClass::Variant(variant) => {
                let selector = self.keys[variant.selector.0 as usize];
                self.spend(variant.options.len() as u64 / 4)?;
                let chosen = (variant.options.iter()).find(|each| holds(&each.ranges, selector));
                self.variants += 1;
                self.field(&chosen.ok_or(Halt::NoOption(selector))?.class)?;
                self.variants -= 1;
                Ok(())
            }
        }
    }

    fn elements(&mut self, length: u64, element: &FieldClass) -> Result<(), Halt> {
        let slot = self.slot;
        for index in 0..length {
            let start = self.at;
            self.slot = slot;
            self.spend(1)?;
            self.field(element)?;
            if self.at == start {
                // The others are as empty.
                break;
            }
            // A wild length fails at once, without a walk to the end of the data.
            if matches!(element, FieldClass::Scalar(_)) && length - index - 1 > self.end - self.at {
                return Err(Halt::End);
            }
        }
        self.slot = slot + 8;
        Ok(())
    }

    fn scalar(&mut self, scalar: &Scalar) -> Result<(), Halt> {
        let (value, bits) = match scalar.encoding {
            ScalarEncoding::Leb128 => self.leb128()?,
            ScalarEncoding::Fixed {
                bits,
                align,
                byte_order,
                reversed,
            } => {
                self.align(align)?;
                let start = self.at;
                self.take(bits.into())?;
                if bits > 64 {
                    return Ok(());
                }
                let value = bits::read(self.data, start, bits, byte_order);
                let flipped = value.reverse_bits() >> (64 - bits);
                (if reversed { flipped } else { value }, bits)
            }
        };
        let number = match scalar.kind {
            ScalarKind::Integer { signed: true, .. } => {
                i128::from(bits::extend_sign(value, bits) as i64)
            }
            _ => i128::from(value),
        };
        for key in &scalar.saves {
            self.keys[key.0 as usize] = number;
        }
        let seen = &mut self.seen;
        for role in &scalar.roles {
            match role {
                Role::EventClassId => seen.id = Some(Counter { value, bits }),
                Role::Timestamp => {
                    seen.time = Some(Counter { value, bits });
                    seen.time_is_elastic = self.variants > 0;
                }
                Role::PacketMagic => seen.magic = Some(value),
                Role::StreamClassId => seen.stream = Some(value),
                Role::PacketTotalBits => seen.total_bits = Some(value),
                Role::PacketContentBits => seen.content_bits = Some(value),
                _ => {}
            }
        }
        self.slot += 1;
        let last = std::mem::replace(&mut self.last_values[self.slot % REMEMBERED], value);
        seen.score += match scalar.kind {
            ScalarKind::Float => float_score(value, bits),
            _ => {
                let cost = bit_length(number.unsigned_abs() as u64);
                let cost = cost.min(bit_length(value.abs_diff(last)) + 1);
                i64::from(bits - bits.ilog2()) - cost
            }
        };
        Ok(())
    }

    fn leb128(&mut self) -> Result<(u64, u32), Halt> {
        self.align(8)?;
        let (mut value, mut bits) = (0u64, 0);
        loop {
            self.spend(1)?;
            let byte = self.take(8)?[0];
            value |= u64::from(byte & 0x7f).checked_shl(bits).unwrap_or(0);
            bits = (bits + 7).min(64);
            if byte < 0x80 {
                return Ok((value, bits));
            }
        }
    }

    fn text(&mut self, text: &Text) -> Result<(), Halt> {
        self.align(text.align)?;
        let unit = match text.encoding {
            TextEncoding::Utf8 => 1,
            TextEncoding::Utf16(_) => 2,
            TextEncoding::Utf32(_) => 4,
        };
        let null_in = |bytes: &[u8]| {
            let mut units = bytes.chunks_exact(unit);
            Some(units.position(|unit| unit.iter().all(|&byte| byte == 0))? * unit)
        };
        let length = match text.length {
            Some(length) => self.length(length),
            None => {
                let rest = self.between(self.at, self.end);
                let Some(null) = null_in(rest) else {
                    self.spend(rest.len() as u64 / 16)?;
                    return Err(Halt::End);
                };
                (null + unit) as u64
            }
        };
        let bytes = self.take(length.saturating_mul(8))?;
        let (words, rest) = bytes.split_at(null_in(bytes).unwrap_or(bytes.len()));
        if unit > 1 || is_text(words) {
            self.seen.score += 2 * words.len() as i64 + 7 * zeros(rest);
        } else {
            self.seen.score -= 8;
            self.seen.has_odd_text = true;
        }
        Ok(())
    }
}

fn holds(ranges: &Ranges, value: i128) -> bool {
    ranges
        .iter()
        .any(|&(low, high)| (low..=high).contains(&value))
}

fn zeros(bytes: &[u8]) -> i64 {
    bytes.iter().filter(|&&byte| byte == 0).count() as i64
}

/// A text of fixed length may be cut inside its last character.
fn is_text(bytes: &[u8]) -> bool {
    let is_odd = |byte: &u8| byte.is_ascii_control() && !b"\t\n\r\x1b".contains(byte);
    !bytes.iter().any(is_odd) && !str::from_utf8(bytes).is_err_and(|e| e.error_len().is_some())
}

/// Measured quantities are neither tiny nor astronomic.
fn float_score(value: u64, bits: u32) -> i64 {
    let number = match bits {
        _ if value == 0 => return i64::from(bits - bits.ilog2()),
        32 => f32::from_bits(value as u32).into(),
        64 => f64::from_bits(value),
        _ => return 0,
    };
    if (1e-12..1e15).contains(&number.abs()) {
        i64::from(value.trailing_zeros()).min(i64::from(bits) / 2) + 2
    } else {
        -8
    }
}
