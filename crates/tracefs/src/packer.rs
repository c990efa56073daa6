//! From a raw record to the packed form of its payload.

use std::sync::Arc;

use sillage_model::{Array, ByteBuffer, FieldGloss, Integer, Member, Structure, Type, until_null};

use crate::abi::Int;
use crate::format::Place;
use crate::print::{self, Shown};
use crate::{Abi, FieldFormat, Format, Kernel, Shape};

#[derive(Clone, Debug)]
enum Step {
    Copy {
        offset: usize,
        size: usize,
    },
    /// Big-endian integers of `width` bytes each.
    Swap {
        offset: usize,
        size: usize,
        width: usize,
    },
    Text(Place),
    /// A count, and that many integers of `width` bytes.
    Sequence {
        place: Place,
        width: usize,
    },
    /// Like a sequence, up to the recorded depth or the mark that ends a stack.
    Stack {
        offset: usize,
        depth: Option<FieldFormat>,
    },
}

#[derive(Clone, Debug)]
pub struct Packer {
    abi: Abi,
    /// Where the last fixed field ends.
    least_size: usize,
    steps: Vec<Step>,
    payload: Structure,
    format: Format,
}

impl Packer {
    pub fn new(format: &Format, abi: Abi) -> Self {
        let (mut steps, mut members, mut least_size) = (Vec::new(), Vec::new(), 0);
        let shown = print::how_shown(format, abi);
        for (index, (field, shown)) in format.fields.iter().zip(shown).enumerate() {
            let (ty, mut step) = plan(field, shown, abi);
            if format.stack_field() == Some(index) && field.element(abi).size == abi.long_size {
                step = Step::Stack {
                    offset: field.offset,
                    depth: format.field("size").cloned(),
                };
            }
            let fixed_size = if field.shape == Shape::Rest {
                0
            } else {
                field.size
            };
            least_size = least_size.max(field.offset + fixed_size);
            match (steps.last_mut(), step) {
                (
                    Some(Step::Copy { offset, size }),
                    Step::Copy {
                        offset: next,
                        size: more,
                    },
                ) if *offset + *size == next => *size += more,
                (_, step) => steps.push(step),
            }
            // A few events have two fields of one name, which would be one key in JSON.
            let is_repeated = members
                .iter()
                .any(|member: &Member| member.name == field.name);
            let name = if is_repeated {
                format!("{}_{index}", field.name)
            } else {
                field.name.clone()
            };
            members.push(Member { name, ty });
        }
        Self {
            abi,
            least_size,
            steps,
            payload: Structure::new(members),
            format: format.clone(),
        }
    }

    pub fn payload(&self) -> Structure {
        self.payload.clone()
    }

    /// The words that the print format has for the fields' values.
    pub fn glosses(&self, kernel: &Arc<Kernel>) -> Vec<FieldGloss> {
        print::glosses(&self.format, &self.payload, self.abi, kernel)
    }

    /// Where the payload is in a record, if packing is only one copy, and the record need be no longer.
    pub fn one_run(&self) -> Option<std::ops::Range<usize>> {
        match self.steps[..] {
            [Step::Copy { offset, size }] if offset + size == self.least_size => {
                Some(offset..offset + size)
            }
            _ => None,
        }
    }

    /// Appends the payload. Writes nothing, and returns false, if the record is too short for its
    /// fields. `raw` starts with the common fields.
    #[inline]
    pub fn pack(&self, raw: &[u8], out: &mut ByteBuffer) -> bool {
        if raw.len() < self.least_size {
            return false;
        }
        let start = out.len();
        for step in &self.steps {
            if let Step::Copy { offset, size } = *step {
                put_short(&raw[offset..offset + size], out);
            } else if self.convert(step, raw, out).is_none() {
                out.truncate(start);
                return false;
            }
        }
        true
    }

    fn convert(&self, step: &Step, raw: &[u8], out: &mut ByteBuffer) -> Option<()> {
        match *step {
            Step::Copy { offset, size } => out.put(&raw[offset..offset + size]),
            Step::Swap {
                offset,
                size,
                width,
            } => self.put_integers(&raw[offset..offset + size], width, out),
            Step::Text(place) => {
                put_short(until_null(place.bytes(raw, self.abi)?), out);
                out.push(0);
            }
            Step::Sequence { place, width } => {
                self.put_sequence(place.bytes(raw, self.abi)?, width, out)
            }
            Step::Stack { offset, ref depth } => {
                let (entries, width) = (&raw[offset..], self.abi.long_size.into());
                let depth = depth
                    .as_ref()
                    .and_then(|depth| depth.integer(raw, self.abi));
                let is_end = |entry: &[u8]| {
                    [0, 0xff]
                        .iter()
                        .any(|mark| entry.iter().all(|byte| byte == mark))
                };
                let count = (entries.chunks_exact(width))
                    .take(
                        depth
                            .filter(|&depth| depth > 0)
                            .map_or(usize::MAX, |depth| depth as usize),
                    )
                    .take_while(|entry| !is_end(entry))
                    .count();
                self.put_sequence(&entries[..count * width], width, out);
            }
        }
        Some(())
    }

    fn put_sequence(&self, bytes: &[u8], width: usize, out: &mut ByteBuffer) {
        let count = bytes.len() / width;
        out.put_first(&(count as u32).to_le_bytes(), 4);
        self.put_integers(&bytes[..count * width], width, out);
    }

    fn put_integers(&self, bytes: &[u8], width: usize, out: &mut ByteBuffer) {
        let room = out.room_for(bytes.len());
        room.copy_from_slice(bytes);
        if self.abi.big_endian {
            room.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        out.advance(bytes.len());
    }
}

/// Most runs are short, and two overlapping copies of a fixed size beat a call.
#[inline(always)]
fn put_short(bytes: &[u8], out: &mut ByteBuffer) {
    #[inline(always)]
    fn both_ends<const N: usize>(bytes: &[u8], out: &mut ByteBuffer) {
        let (room, tail) = (out.room::<64>(), bytes.len() - N);
        room[..N].copy_from_slice(&bytes[..N]);
        room[tail..tail + N].copy_from_slice(&bytes[tail..]);
        out.advance(bytes.len());
    }
    match bytes.len() {
        4..8 => both_ends::<4>(bytes, out),
        8..16 => both_ends::<8>(bytes, out),
        16..32 => both_ends::<16>(bytes, out),
        32..=64 => both_ends::<32>(bytes, out),
        _ => out.put(bytes),
    }
}

fn plan(field: &FieldFormat, shown: Shown, abi: Abi) -> (Type, Step) {
    let (offset, size, place) = (field.offset, field.size, field.place());
    let element = match field.element(abi) {
        // An address kept in wider words is still a run of bytes in network order.
        _ if shown.as_bytes && field.shape != Shape::Scalar => Int::BYTE,
        element => element,
    };
    let width = usize::from(element.size);
    let is_hex = field.is_pointer() || shown.in_hex;
    let integer = Type::Integer(Integer {
        base: if is_hex { 16 } else { 10 },
        ..Integer::new(8 * width as u32, element.signed && !field.is_pointer())
    });
    let is_text = width == 1 && (shown.as_text || (field.is_char() && !shown.as_bytes));
    let array = |length, element| Type::Array(Box::new(Array { length, element }));
    let fixed = match abi.big_endian && width > 1 {
        true => Step::Swap {
            offset,
            size,
            width,
        },
        false => Step::Copy { offset, size },
    };
    match field.shape {
        Shape::Scalar => (integer, fixed),
        Shape::Array(_) if is_text => (Type::Text(Some(size)), fixed),
        Shape::Array(_) if width == 1 => (Type::Blob(Some(size)), fixed),
        Shape::Array(_) => (array(Some(size / width), integer), fixed),
        _ if is_text => (Type::Text(None), Step::Text(place)),
        _ if width == 1 => (Type::Blob(None), Step::Sequence { place, width }),
        _ => (array(None, integer), Step::Sequence { place, width }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{format, format_text, record};

    fn packed(packer: &Packer, raw: &[u8]) -> Option<Vec<u8>> {
        let mut out = ByteBuffer::default();
        out.push(b'!');
        if !packer.pack(raw, &mut out) {
            assert_eq!(out.len(), 1);
            return None;
        }
        assert_eq!(
            packer.payload().size_in(&out.as_slice()[1..]),
            out.len() - 1
        );
        Some(out.as_slice()[1..].to_vec())
    }

    #[test]
    fn both_byte_orders_pack_alike() {
        let fields = [
            ("short a", 2),
            ("u16 b[2]", 4),
            ("char c[2]", 2),
            ("__data_loc char[] d", 4),
            ("__rel_loc u16[] e", 4),
        ];
        let format = format(&fields, "\"\"");
        let little = record(&[
            &[1, 2, 3, 4, 5, 6],
            b"x\0",
            &[24, 0, 3, 0, 3, 0, 2, 0],
            b"hi\0",
            &[7, 8],
        ]);
        let big = record(&[
            &[2, 1, 4, 3, 6, 5],
            b"x\0",
            &[0, 3, 0, 24, 0, 2, 0, 3],
            b"hi\0",
            &[8, 7],
        ]);
        for (big_endian, raw) in [(false, little), (true, big)] {
            let packer = Packer::new(
                &format,
                Abi {
                    big_endian,
                    long_size: 4,
                },
            );
            assert_eq!(
                packed(&packer, &raw).unwrap(),
                b"\x01\x02\x03\x04\x05\x06x\0hi\0\x01\0\0\0\x07\x08"
            );
            assert!((0..raw.len()).all(|length| packed(&packer, &raw[..length]).is_none()));
        }
    }

    #[test]
    fn runs_of_any_length_are_copied_whole() {
        for size in 1..80 {
            let packer = Packer::new(&format(&[("u8 a[N]", size)], ""), Abi::default());
            let bytes: Vec<u8> = (1..=size as u8).collect();
            assert_eq!(packed(&packer, &record(&[&bytes, b"more"])).unwrap(), bytes);
        }
    }

    #[test]
    fn a_stack_has_its_recorded_depth() {
        let text = format_text(&[("int size", 4), ("unsigned long caller[8]", 32)], "");
        let text = text.replace("name: e", "name: kernel_stack");
        let abi = Abi {
            big_endian: false,
            long_size: 4,
        };
        let packer = Packer::new(&Format::parse("ftrace", text.as_bytes()).unwrap(), abi);
        let depth = |size: u8, entries: &[u8]| {
            packed(&packer, &record(&[&[size, 0, 0, 0], entries])).unwrap()[4]
        };
        assert_eq!(depth(2, &[1; 8]), 2);
        assert_eq!(depth(11, &[1; 60]), 11);
        assert_eq!(depth(0, &[1, 1, 1, 1, 255, 255, 255, 255, 1, 1, 1, 1]), 1);
    }
}
