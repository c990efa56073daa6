//! Runs programs over a packet's bytes.

use sillage_model::{ByteBuffer, until_null};

use super::compile::{Op, Program, ScalarOp, Selector, Store};
use super::{Fault, Marks};
use crate::metadata::{ByteOrder, Key, Length, Ranges, Role, ScalarEncoding, TextEncoding};
use crate::{bits, limits};

/// A position in the part of a packet that is in memory. Positions count bits from `data`'s start.
pub struct Input<'a> {
    pub data: &'a [u8],
    /// Bits of the packet before `data`: alignment counts from the packet's start.
    pub base: u64,
    pub position: u64,
    /// Where `data` or the packet's content ends, whichever is first.
    pub end: u64,
}

impl<'a> Input<'a> {
    /// Moves on by `bits`, and returns the position before.
    #[inline]
    fn take(&mut self, bits: u64) -> Result<u64, Fault> {
        let next = self.position.saturating_add(bits);
        if next > self.end {
            return Err(Fault::Short(next));
        }
        Ok(std::mem::replace(&mut self.position, next))
    }

    #[inline]
    fn take_bytes(&mut self, count: u64) -> Result<&'a [u8], Fault> {
        let start = (self.take(count.saturating_mul(8))? / 8) as usize;
        Ok(&self.data[start..start + count as usize])
    }

    /// The whole bytes from here to the end.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.data[(self.position / 8) as usize..(self.end / 8) as usize]
    }

    #[inline(always)]
    fn copy(&mut self, count: u64, out: &mut ByteBuffer) -> Result<(), Fault> {
        let start = (self.take(count.saturating_mul(8))? / 8) as usize;
        out.put_prefix(&self.data[start..], count as usize);
        Ok(())
    }
}

/// A value that wraps at its field's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter {
    pub value: u64,
    pub bits: u32,
}

impl Counter {
    /// How far it has moved since `earlier`; `None` if a counter too wide to wrap has gone back.
    pub fn since(self, earlier: Self) -> Option<u64> {
        match self.bits {
            64.. => self.value.checked_sub(earlier.value),
            bits => Some(self.value.wrapping_sub(earlier.value) & bits::mask(bits)),
        }
    }

    /// Likewise, but going more than half way round counts as going back.
    pub fn ahead_of(self, earlier: Self) -> Option<u64> {
        self.since(earlier)
            .filter(|&step| step <= bits::mask(self.bits) / 2)
    }

    /// Whether it is all zeros or all ones, as in filler.
    pub fn is_blank(self) -> bool {
        self.value == 0 || self.value == bits::mask(self.bits)
    }
}

/// The first clock value, at or after `clock`, whose low bits are `low`.
#[inline]
pub fn extend_clock(clock: u64, low: Counter) -> u64 {
    match low.bits {
        64.. => low.value,
        bits => clock.wrapping_add(low.value.wrapping_sub(clock) & bits::mask(bits)),
    }
}

/// The fields with a role in a packet's header and context.
#[derive(Clone, Copy, Debug, Default)]
pub struct PacketFields {
    pub magic: Option<u64>,
    pub uuid: Option<[u8; 16]>,
    pub stream_class: Option<u64>,
    pub stream_id: Option<u64>,
    pub total_bits: Option<u64>,
    pub content_bits: Option<u64>,
    pub end: Option<Counter>,
    pub discarded: Option<Counter>,
    pub sequence: Option<Counter>,
}

#[derive(Debug)]
pub struct Machine {
    pub clock: u64,
    /// The last timestamp field.
    pub timestamp: Option<Counter>,
    pub event_id: Option<u64>,
    pub packet: PacketFields,
    /// Left only by a [marking](Program::marking) program.
    pub marks: Marks,
    keys: Vec<Option<u64>>,
    last_order: ByteOrder,
    empty_elements: u64,
}

impl Machine {
    pub fn new(key_count: u32) -> Self {
        Self {
            clock: 0,
            timestamp: None,
            event_id: None,
            packet: PacketFields::default(),
            marks: Marks::default(),
            keys: vec![None; key_count as usize],
            last_order: ByteOrder::Little,
            empty_elements: 0,
        }
    }

    #[inline]
    pub fn begin_record(&mut self) {
        (self.timestamp, self.event_id, self.empty_elements) = (None, None, 0);
    }

    pub fn run(
        &mut self,
        program: &Program,
        input: &mut Input<'_>,
        out: &mut ByteBuffer,
    ) -> Result<(), Fault> {
        for op in &program.ops {
            match *op {
                Op::Align(align) => {
                    input.take((input.base + input.position).wrapping_neg() & (align - 1))?;
                }
                Op::SkipBits(bits) => drop(input.take(bits)?),
                Op::Copy(count) => input.copy(count, out)?,
                Op::CopyText => input.copy(until_null(input.rest()).len() as u64 + 1, out)?,
                Op::Scalar(ref scalar) => self.scalar(scalar, input, out)?,
                _ => self.compound(op, input, out)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn compound(
        &mut self,
        op: &Op,
        input: &mut Input<'_>,
        out: &mut ByteBuffer,
    ) -> Result<(), Fault> {
        match *op {
            Op::Text {
                length,
                encoding,
                keep,
            } => {
                let text = take_text(
                    input,
                    length.map(|length| self.length(length)).transpose()?,
                    encoding,
                )?;
                if keep {
                    store_text(text, encoding, out);
                }
            }
            Op::Begin(ref node) => self.marks.add(Some(node), input, out),
            Op::End => self.marks.add(None, input, out),
            Op::Forget(key) => self.keys[key.0 as usize] = None,
            Op::Uuid => self.packet.uuid = input.rest().first_chunk().copied(),
            Op::CopyCounted { key, size, keep } => {
                let count = self.key(key)?;
                let bytes = input.take_bytes(count.saturating_mul(size))?;
                if keep {
                    out.put(&(count as u32).to_le_bytes());
                    out.put(bytes);
                }
            }
            Op::Array {
                length,
                min_bits,
                keep,
                ref element,
            } => {
                let count = self.length(length)?;
                let least_end = input
                    .position
                    .saturating_add(count.saturating_mul(min_bits));
                if least_end > input.end {
                    return Err(Fault::Short(least_end));
                }
                if keep && matches!(length, Length::Dynamic(_)) {
                    out.put(&(count as u32).to_le_bytes());
                }
                self.elements(count, element, input, out)?;
            }
            Op::Optional {
                selector,
                ref ranges,
                keep,
                ref inner,
            } => {
                let value = self.selected(selector)?;
                let present = ranges
                    .as_ref()
                    .map_or(value != 0, |ranges| holds(ranges, value));
                if keep {
                    out.push(present.into());
                }
                if present {
                    self.run(inner, input, out)?;
                }
            }
            Op::Variant {
                selector,
                keep,
                ref options,
            } => {
                let value = self.selected(selector)?;
                let index = options.iter().position(|(ranges, _)| holds(ranges, value));
                let index = index.ok_or(Fault::NoOption(value))?;
                if keep {
                    out.put(&(index as u32).to_le_bytes());
                }
                self.run(&options[index].1, input, out)?;
            }
            Op::Align(_) | Op::SkipBits(_) | Op::Copy(_) | Op::CopyText | Op::Scalar(_) => {}
        }
        Ok(())
    }

    fn elements(
        &mut self,
        count: u64,
        element: &Program,
        input: &mut Input<'_>,
        out: &mut ByteBuffer,
    ) -> Result<(), Fault> {
        for _ in 0..count {
            let start = input.position;
            self.run(element, input, out)?;
            self.empty_elements += u64::from(input.position == start);
            if self.empty_elements > limits::EMPTY_ELEMENTS {
                return Err(Fault::TooManyEmptyElements(count));
            }
            // Bit fields and variants take more room in the packed form than in the packet.
            if out.len() > 2 * limits::EVENT_BYTES {
                return Err(Fault::TooLarge);
            }
        }
        Ok(())
    }

    fn key(&self, key: Key) -> Result<u64, Fault> {
        self.keys[key.0 as usize].ok_or(Fault::AbsentKey)
    }

    fn length(&self, length: Length) -> Result<u64, Fault> {
        match length {
            Length::Static(length) => Ok(length),
            Length::Dynamic(key) => self.key(key),
        }
    }

    fn selected(&self, selector: Selector) -> Result<i128, Fault> {
        let value = self.key(selector.key)?;
        Ok(if selector.signed {
            (value as i64).into()
        } else {
            value.into()
        })
    }

    #[inline]
    fn scalar(
        &mut self,
        op: &ScalarOp,
        input: &mut Input<'_>,
        out: &mut ByteBuffer,
    ) -> Result<(), Fault> {
        let (value, width) = match op.encoding {
            ScalarEncoding::Leb128 => take_leb128(input, op.signed)?,
            ScalarEncoding::Fixed {
                bits,
                byte_order,
                reversed,
                ..
            } => {
                let start = input.take(bits.into())?;
                let last_order = std::mem::replace(&mut self.last_order, byte_order);
                if !start.is_multiple_of(8) && last_order != byte_order {
                    return Err(Fault::ByteOrderChange);
                }
                if bits > 64 {
                    if op.store != Store::Nothing {
                        store_wide(input.data, start, bits, byte_order, op.signed, out);
                    }
                    return Ok(());
                }
                let mut value = bits::read(input.data, start, bits, byte_order);
                if reversed {
                    value = value.reverse_bits() >> (64 - bits);
                }
                (
                    if op.signed {
                        bits::extend_sign(value, bits)
                    } else {
                        value
                    },
                    bits,
                )
            }
        };
        match op.store {
            Store::Nothing => {}
            Store::Bytes(size) => out.put_first(&value.to_le_bytes(), size),
            Store::Boolean => out.push(u8::from(value != 0)),
            Store::Half => out.put(&bits::widen_half(value as u16).to_le_bytes()),
        }
        for key in &op.saves {
            self.keys[key.0 as usize] = Some(value);
        }
        for &role in &op.roles {
            self.play(role, Counter { value, bits: width });
        }
        Ok(())
    }

    #[inline]
    fn play(&mut self, role: Role, field: Counter) {
        let (packet, value) = (&mut self.packet, Some(field.value));
        match role {
            Role::EventClassId => self.event_id = value,
            Role::Timestamp => {
                (self.clock, self.timestamp) = (extend_clock(self.clock, field), Some(field))
            }
            Role::PacketMagic => packet.magic = value,
            Role::StreamClassId => packet.stream_class = value,
            Role::StreamId => packet.stream_id = value,
            Role::PacketTotalBits => packet.total_bits = value,
            Role::PacketContentBits => packet.content_bits = value,
            Role::PacketEndTimestamp => packet.end = Some(field),
            Role::DiscardedEvents => packet.discarded = Some(field),
            Role::PacketSequence => packet.sequence = Some(field),
            Role::MetadataUuid => {}
        }
    }
}

fn holds(ranges: &Ranges, value: i128) -> bool {
    ranges
        .iter()
        .any(|&(low, high)| (low..=high).contains(&value))
}

/// The value and the number of its bits that were recorded.
fn take_leb128(input: &mut Input<'_>, signed: bool) -> Result<(u64, u32), Fault> {
    let mut value = 0i128;
    for bits in (7..=70).step_by(7) {
        let byte = input.take_bytes(1)?[0];
        value |= i128::from(byte & 0x7f) << (bits - 7);
        // A tenth byte is there to hold an unsigned integer's last bit, and padding has no place in it.
        if byte & 0x80 == 0 && (signed || bits < 70 || byte == 1) {
            let fitted = if signed {
                i64::try_from(value << (128 - bits) >> (128 - bits)).map(|value| value as u64)
            } else {
                u64::try_from(value)
            };
            return Ok((fitted.map_err(|_| Fault::LongLeb128)?, bits.min(64)));
        }
    }
    Err(Fault::LongLeb128)
}

fn store_wide(
    data: &[u8],
    start: u64,
    bits: u32,
    order: ByteOrder,
    signed: bool,
    out: &mut ByteBuffer,
) {
    for low in (0..bits).step_by(64) {
        let width = (bits - low).min(64);
        let offset = if order == ByteOrder::Little {
            low
        } else {
            bits - low - width
        };
        let limb = bits::read(data, start + u64::from(offset), width, order);
        out.put(
            &if signed {
                bits::extend_sign(limb, width)
            } else {
                limb
            }
            .to_le_bytes(),
        );
    }
}

/// The code units before the first null one.
fn take_text<'a>(
    input: &mut Input<'a>,
    size: Option<u64>,
    encoding: TextEncoding,
) -> Result<&'a [u8], Fault> {
    let unit = match encoding {
        TextEncoding::Utf8 => 1,
        TextEncoding::Utf16(_) => 2,
        TextEncoding::Utf32(_) => 4,
    };
    let before_null = |bytes: &'a [u8]| {
        if unit == 1 {
            return until_null(bytes);
        }
        let null = bytes
            .chunks_exact(unit)
            .position(|unit| unit.iter().all(|&byte| byte == 0));
        null.map_or(bytes, |units| &bytes[..units * unit])
    };
    match size {
        Some(size) => Ok(before_null(input.take_bytes(size)?)),
        None => {
            let text = before_null(input.rest());
            input.take_bytes((text.len() + unit) as u64)?;
            Ok(text)
        }
    }
}

fn store_text(text: &[u8], encoding: TextEncoding, out: &mut ByteBuffer) {
    match encoding {
        TextEncoding::Utf8 => out.put(text),
        TextEncoding::Utf16(order) => {
            let utf16 = if order == ByteOrder::Little {
                encoding_rs::UTF_16LE
            } else {
                encoding_rs::UTF_16BE
            };
            out.put(utf16.decode_without_bom_handling(text).0.as_bytes());
        }
        TextEncoding::Utf32(order) => {
            for unit in text.chunks(4) {
                let code = (unit.len() == 4).then(|| bits::read(unit, 0, 32, order) as u32);
                let character = code
                    .and_then(char::from_u32)
                    .unwrap_or(char::REPLACEMENT_CHARACTER);
                out.put(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
    }
    out.push(0);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leb128(data: &[u8], signed: bool) -> Result<u64, Fault> {
        let mut input = Input {
            data,
            base: 0,
            position: 0,
            end: data.len() as u64 * 8,
        };
        take_leb128(&mut input, signed).map(|(value, _)| value)
    }

    #[test]
    fn leb128_covers_exactly_64_bits() {
        assert_eq!(leb128(&[0xe5, 0x8e, 0x26], false), Ok(624_485));
        assert_eq!(leb128(&[0xc0, 0xbb, 0x78], true), Ok(-123_456i64 as u64));
        let ten = |last| [[0xff; 9].as_slice(), &[last]].concat();
        assert_eq!(leb128(&ten(0x01), false), Ok(u64::MAX));
        assert_eq!(leb128(&ten(0x02), false), Err(Fault::LongLeb128));
        assert_eq!(leb128(&ten(0x00), false), Err(Fault::LongLeb128));
        assert_eq!(leb128(&ten(0x00), true), Ok(i64::MAX as u64));
        assert_eq!(leb128(&ten(0x01), true), Err(Fault::LongLeb128));
        assert_eq!(leb128(&[0x80], false), Err(Fault::Short(16)));
    }

    #[test]
    fn a_narrow_timestamp_wraps_once() {
        let low = |value| Counter { value, bits: 8 };
        assert_eq!(extend_clock(0x1f0, low(0xf0)), 0x1f0);
        assert_eq!(extend_clock(0x1f0, low(0xf5)), 0x1f5);
        assert_eq!(extend_clock(0x1f0, low(0x05)), 0x205);
        assert_eq!(low(3).since(low(250)), Some(9));
    }
}
