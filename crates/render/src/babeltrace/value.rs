//! Single values as babeltrace2 writes them.

use sillage_model::{ByteBuffer, Integer, Type, Value, View};

use super::Style;
use crate::escape::{Plain, text_in};
use crate::number::{
    c_float, digit_mask, put_hex, put_hex_byte, put_signed, put_unsigned, put_wide_hex,
};
use crate::template::Dialect;

const PLAIN: Plain = Plain::except(b"\\'\"?", true);

impl Dialect for Style {
    const TEN: u8 = b'A';

    #[inline(always)]
    fn bare_length(bytes: &[u8], size: usize) -> Option<usize> {
        PLAIN.length(bytes, size)
    }

    fn text(bytes: &[u8], size: usize, out: &mut ByteBuffer) -> usize {
        put_escaped(text_in(bytes, size), out)
    }

    fn other(&self, view: View<'_>, out: &mut ByteBuffer) {
        match (view.ty, view.value()) {
            (Type::Integer(integer), _) if !integer.labels.is_empty() => {
                out.put(b"( ");
                let labels = integer.labels_of(integer.load(view.bytes));
                match labels.collect::<Vec<_>>()[..] {
                    [] => out.put(
                        [self.colors.unknown, "<unknown>", self.colors.reset]
                            .concat()
                            .as_bytes(),
                    ),
                    [label] => self.put_label(label, out),
                    ref labels => self.put_labels(labels, out),
                }
                out.put(b" : container = ");
                self.in_bold(out, |out| put_integer(integer, view, out));
                out.put(b" )");
            }
            (Type::Integer(integer), _) => self.in_bold(out, |out| put_integer(integer, view, out)),
            (Type::BitArray(integer), _) => {
                self.in_bold(out, |out| put_integer(integer, view, out));
                let mut flags: Vec<_> = integer.flags_of(integer.load(view.bytes) as u64).collect();
                if !flags.is_empty() {
                    flags.sort_unstable();
                    out.push(b' ');
                    self.put_labels(&flags, out);
                }
            }
            (_, Value::Boolean(value)) => {
                self.in_bold(out, |out| out.put(value.to_string().as_bytes()))
            }
            (_, Value::Float(value)) => self.in_bold(out, |out| out.put(c_float(value).as_bytes())),
            (_, Value::Bytes(bytes)) => {
                out.put(b"{ ");
                for &byte in bytes {
                    put_hex_byte(byte, out);
                    out.push(b' ');
                }
                out.push(b'}');
            }
            _ => {}
        }
    }
}

impl Style {
    fn in_bold(&self, out: &mut ByteBuffer, write: impl FnOnce(&mut ByteBuffer)) {
        out.put(self.colors.bold.as_bytes());
        write(out);
        out.put(self.colors.reset.as_bytes());
    }

    fn put_label(&self, label: &str, out: &mut ByteBuffer) {
        self.in_bold(out, |out| {
            out.push(b'"');
            Self::text(label.as_bytes(), usize::MAX, out);
            out.push(b'"');
        });
    }

    fn put_labels(&self, labels: &[&str], out: &mut ByteBuffer) {
        for (index, label) in labels.iter().enumerate() {
            out.put(if index == 0 { b"{ " } else { b", " });
            self.put_label(label, out);
        }
        out.put(b" }");
    }
}

fn put_integer(integer: &Integer, view: View<'_>, out: &mut ByteBuffer) {
    let bits = integer.load(view.bytes) as u64;
    if integer.base == 16 {
        out.put(b"0x");
    }
    match (view.value(), integer.base) {
        (Value::Wide(value), 16) => put_wide_hex(value, out),
        (Value::Wide(value), _) => out.put(value.to_string().as_bytes()),
        (_, 16) => put_hex(bits & digit_mask(integer, 4), Style::TEN, out),
        (_, 8) => out.put(format!("0{:o}", bits & digit_mask(integer, 3)).as_bytes()),
        (_, 2) => out.put(
            format!(
                "0b{:01$b}",
                bits & digit_mask(integer, 1),
                integer.bits as usize
            )
            .as_bytes(),
        ),
        (Value::Signed(value), _) => put_signed(value, out),
        _ => put_unsigned(bits, out),
    }
}

fn put_escaped(text: &[u8], out: &mut ByteBuffer) -> usize {
    for &byte in text {
        match byte {
            _ if PLAIN.allows(byte) => out.push(byte),
            7..=13 => out.put(&[b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
            0x1b => out.put(b"\\e"),
            0x20..0x7f => out.put(&[b'\\', byte]),
            _ => {
                out.put(b"\\x");
                put_hex_byte(byte, out);
            }
        }
    }
    text.len()
}
