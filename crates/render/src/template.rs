//! A class compiled for writing: literal text and values, by turns.

use std::sync::OnceLock;

use sillage_model::{Batch, ByteBuffer, EventClass, Integer, Row, Type, View, load_u32, load_u64};
use sillage_system::Words;

use crate::escape::put_for_terminal;
use crate::literal::Literal;
use crate::number::{digit_mask, put_hex, put_signed, put_unsigned};

/// How a format writes the values that have no operation of their own.
pub trait Dialect {
    /// The hexadecimal digit for ten.
    const TEN: u8;

    /// Writes the text that starts `bytes` and takes at most `size` of them, and returns its length.
    fn text(bytes: &[u8], size: usize, out: &mut ByteBuffer) -> usize;

    fn other(&self, view: View<'_>, out: &mut ByteBuffer);
}

#[derive(Default)]
pub struct Template {
    steps: Vec<Step>,
    end: Literal,
}

struct Step {
    before: Literal,
    op: Op,
}

pub enum Op {
    Unsigned {
        size: u8,
        mask: u64,
    },
    Signed {
        size: u8,
        unused: u8,
    },
    Hex {
        size: u8,
        mask: u64,
    },
    FixedText(usize),
    Text,
    /// For the dialect to write.
    Other(Box<Type>),
    Skip(Box<Type>),
    /// The meaning of the value before.
    Note(Box<Note>),
    Array(Box<ArrayOp>),
    /// Whether it is there, and so which of the two to run.
    Optional(Box<[Template; 2]>),
    Variant(Vec<Template>),
}

impl Op {
    /// For an integer of up to 64 bits.
    pub fn decimal(integer: &Integer) -> Self {
        let (size, unused) = (integer.size() as u8, 64 - integer.bits as u8);
        if integer.signed {
            Self::Signed { size, unused }
        } else {
            Self::Unsigned {
                size,
                mask: u64::MAX >> unused,
            }
        }
    }

    /// Likewise. A negative value is written as its two's complement.
    pub fn hex(integer: &Integer) -> Self {
        Self::Hex {
            size: integer.size() as u8,
            mask: digit_mask(integer, 4),
        }
    }

    pub fn text(size: Option<usize>) -> Self {
        size.map_or(Self::Text, Self::FixedText)
    }
}

pub struct ArrayOp {
    pub length: Option<usize>,
    /// Before the first element, and before each other one.
    pub separators: [Literal; 2],
    /// Whether an element's index comes between that and the element.
    pub is_indexed: bool,
    pub element: Template,
}

pub struct Note {
    words: Words,
    ty: Type,
    /// How to load the value, if it is an integer: its signedness and its unused bits.
    integer: Option<(bool, u32)>,
    silent: (i128, i128),
    is_cached: bool,
    open: Literal,
    close: Literal,
}

impl Note {
    pub fn new(words: &Words, ty: &Type, open: &str, close: &str) -> Self {
        let integer = match ty {
            Type::Integer(integer) | Type::BitArray(integer) => {
                Some((integer.signed, 64 - integer.bits))
            }
            _ => None,
        };
        Self {
            words: words.clone(),
            ty: ty.clone(),
            integer,
            silent: words.silent_range().unwrap_or((1, 0)),
            is_cached: words.is_enumerable(),
            open: Literal::new(open),
            close: Literal::new(close),
        }
    }
}

#[derive(Default)]
pub struct Builder {
    steps: Vec<Step>,
    text: String,
}

impl Builder {
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    pub fn op(&mut self, op: Op) -> &mut Self {
        self.steps.push(Step {
            before: Literal::new(std::mem::take(&mut self.text)),
            op,
        });
        self
    }

    pub fn build(fill: impl FnOnce(&mut Self)) -> Template {
        let mut builder = Self::default();
        fill(&mut builder);
        Template {
            steps: builder.steps,
            end: Literal::new(builder.text),
        }
    }
}

/// Something for each class, made when it is first needed.
pub struct PerClass<T>(Vec<OnceLock<T>>);

impl<T> PerClass<T> {
    pub fn new(classes: &[EventClass]) -> Self {
        Self(classes.iter().map(|_| OnceLock::new()).collect())
    }

    #[inline(always)]
    pub fn get(&self, class: usize, make: impl FnOnce() -> T) -> &T {
        self.0[class].get_or_init(make)
    }
}

/// The meanings that one thread has written lately.
#[derive(Default)]
pub struct Notes {
    cache: Vec<CachedNote>,
    words: String,
}

const CACHED_NOTES: usize = 1024;

#[derive(Clone)]
struct CachedNote {
    /// The note's address, the value and the related value.
    key: (usize, u64, u64),
    length: usize,
    text: [u8; 96],
}

/// What a template is run with.
pub struct Run<'a, D> {
    pub dialect: &'a D,
    pub notes: &'a mut Notes,
    pub classes: &'a [EventClass],
    pub batch: &'a Batch,
    /// The event, if the template is of one.
    pub row: Option<&'a Row>,
}

impl<D: Dialect> Run<'_, D> {
    /// Writes the values that start `bytes`, and returns how many bytes they take.
    #[inline(always)]
    pub fn write(&mut self, template: &Template, bytes: &[u8], out: &mut ByteBuffer) -> usize {
        let (mut at, mut last) = (0, 0);
        for step in &template.steps {
            step.before.put(out);
            let value = &bytes[at..];
            let size = match step.op {
                Op::Unsigned { size, mask } => {
                    put_unsigned(load_u64(value) & mask, out);
                    size.into()
                }
                Op::Signed { size, unused } => {
                    put_signed((load_u64(value) << unused) as i64 >> unused, out);
                    size.into()
                }
                Op::Hex { size, mask } => {
                    put_hex(load_u64(value) & mask, D::TEN, out);
                    size.into()
                }
                Op::FixedText(size) => {
                    D::text(value, size, out);
                    size
                }
                Op::Text => D::text(value, usize::MAX, out) + 1,
                Op::Note(ref note) => {
                    self.note(note, &bytes[last..], out);
                    continue;
                }
                ref op => self.compound(op, value, out),
            };
            (last, at) = (at, at + size);
        }
        template.end.put(out);
        at
    }

    /// [`write`](Self::write), for where a call costs less than its code.
    #[inline(never)]
    pub fn write_apart(
        &mut self,
        template: &Template,
        bytes: &[u8],
        out: &mut ByteBuffer,
    ) -> usize {
        self.write(template, bytes, out)
    }

    #[inline(never)]
    fn compound(&mut self, op: &Op, bytes: &[u8], out: &mut ByteBuffer) -> usize {
        match op {
            Op::Other(ty) => {
                self.dialect.other(View { ty, bytes }, out);
                View { ty, bytes }.size()
            }
            Op::Skip(ty) => View { ty, bytes }.size(),
            Op::Optional(forms) => {
                1 + self.write_apart(&forms[usize::from(bytes[0])], &bytes[1..], out)
            }
            Op::Variant(choices) => {
                4 + self.write_apart(&choices[load_u32(bytes) as usize], &bytes[4..], out)
            }
            Op::Array(array) => {
                let (length, mut at) = array
                    .length
                    .map_or((load_u32(bytes) as usize, 4), |length| (length, 0));
                for index in 0..length {
                    array.separators[index.min(1)].put(out);
                    if array.is_indexed {
                        put_unsigned(index as u64, out);
                    }
                    at += self.write_apart(&array.element, &bytes[at..], out);
                }
                at
            }
            _ => 0,
        }
    }

    #[inline(always)]
    fn note(&mut self, note: &Note, bytes: &[u8], out: &mut ByteBuffer) {
        let Some((signed, unused)) = note.integer else {
            return self.describe(note, bytes, None, out);
        };
        let word = load_u64(bytes) << unused;
        let value = if signed {
            i128::from(word as i64 >> unused)
        } else {
            i128::from(word >> unused)
        };
        if !(note.silent.0..=note.silent.1).contains(&value) {
            self.note_value(note, word, bytes, out);
        }
    }

    #[inline(never)]
    fn note_value(&mut self, note: &Note, word: u64, bytes: &[u8], out: &mut ByteBuffer) {
        let row = self.row.filter(|_| note.words.has_related());
        let related = row.and_then(|row| note.words.related(&self.batch.event(row, self.classes)));
        if !note.is_cached || note.words.has_related() && related.is_none() {
            return self.describe(note, bytes, related, out);
        }
        let key = (
            std::ptr::from_ref(note) as usize,
            word,
            related.unwrap_or(0) as u64,
        );
        let mixed = key.0 as u64 ^ word ^ word >> 32 ^ key.2.rotate_left(20);
        let slot = (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize % CACHED_NOTES;
        match self.notes.cache.get(slot) {
            Some(cached) if cached.key == key => out.put_prefix(&cached.text, cached.length),
            _ => {
                let start = out.len();
                self.describe(note, bytes, related, out);
                let (text, empty) = (
                    &out.as_slice()[start..],
                    CachedNote {
                        key: (0, 0, 0),
                        length: 0,
                        text: [0; _],
                    },
                );
                self.notes.cache.resize(CACHED_NOTES, empty);
                let cached = &mut self.notes.cache[slot];
                if let Some(room) = cached.text.get_mut(..text.len()) {
                    room.copy_from_slice(text);
                    (cached.key, cached.length) = (key, text.len());
                }
            }
        }
    }

    #[inline(never)]
    fn describe(&mut self, note: &Note, bytes: &[u8], related: Option<i128>, out: &mut ByteBuffer) {
        let words = &mut self.notes.words;
        words.clear();
        if note.words.describe(
            View {
                ty: &note.ty,
                bytes,
            },
            related,
            words,
        ) {
            note.open.put(out);
            if note.words.has_labels() {
                put_for_terminal(words.as_bytes(), false, out);
            } else {
                out.put(words.as_bytes());
            }
            note.close.put(out);
        }
    }
}
