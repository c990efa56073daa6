//! Runs a template over an event's values.

use sillage_model::{Batch, ByteBuffer, EventClass, Row, View, load_u32, load_u64};

use super::{Note, Op, STEP_TEXT, Template};
use crate::escape::put_for_terminal;
use crate::literal::Short;
use crate::number::{put_hex, put_signed, put_unsigned};
use crate::pen::{Pen, Sink, WORD};

/// How a format writes the values that have no operation of their own.
pub trait Dialect {
    /// The hexadecimal digit for ten.
    const TEN: u8;

    /// The length of the text that starts `bytes` and takes at most `size` of them, if it is
    /// written just as it is.
    fn bare_length(_bytes: &[u8], _size: usize) -> Option<usize> {
        None
    }

    /// Writes the text that starts `bytes` and takes at most `size` of them, and returns its length.
    fn text(bytes: &[u8], size: usize, out: &mut ByteBuffer) -> usize;

    fn other(&self, view: View<'_>, out: &mut ByteBuffer);
}

/// The meanings that one thread has written lately.
#[derive(Default)]
pub struct Notes {
    cache: Vec<CachedNote>,
    words: String,
}

const CACHED_NOTES: usize = 1024;

/// The note's address, the value and the related value.
type NoteKey = (usize, u64, u64);

#[derive(Clone, Default)]
struct CachedNote {
    key: NoteKey,
    /// With no text of its own before it, a note has room for this much.
    text: (Short<WORD>, Short<STEP_TEXT>),
}

#[inline(always)]
fn slot_of((note, value, related): NoteKey) -> usize {
    let mixed = note as u64 ^ value ^ related.rotate_left(20);
    (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize % CACHED_NOTES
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
        let (mut rest, mut last, mut pen) = (bytes, bytes, Pen::new(out));
        for step in &template.steps {
            step.before.put(&mut pen);
            let size = match self.write_quickly(&step.op, rest, last, &mut pen) {
                Some(size) => size,
                None => {
                    let written = pen.written;
                    out.advance(written);
                    let size = self.write_slowly(&step.op, rest, last, out);
                    pen = Pen::new(out);
                    size
                }
            };
            (last, rest) = (rest, &rest[size..]);
        }
        template.end.put(&mut pen);
        let written = pen.written;
        out.advance(written);
        bytes.len() - rest.len()
    }

    /// Returns the size of the value, or `None` with nothing written. `last` starts with the value before.
    #[inline(always)]
    fn write_quickly(
        &mut self,
        op: &Op,
        value: &[u8],
        last: &[u8],
        pen: &mut Pen<'_>,
    ) -> Option<usize> {
        // Every value is followed by the padding of its buffer.
        let block = value.first_chunk::<WORD>()?;
        let word = load_u64(block);
        match *op {
            Op::Unsigned { size, mask } => {
                put_unsigned(word & mask, pen);
                Some(size.into())
            }
            Op::Signed { size, unused } => {
                put_signed((word << unused) as i64 >> unused, pen);
                Some(size.into())
            }
            Op::Hex { size, mask } => {
                put_hex(word & mask, D::TEN, pen);
                Some(size.into())
            }
            Op::FixedText(size @ ..=WORD) => {
                pen.put_first(block, D::bare_length(block, size)?);
                Some(size)
            }
            Op::Text => {
                let length = D::bare_length(block, WORD).filter(|&length| length < WORD)?;
                pen.put_first(block, length);
                Some(length + 1)
            }
            Op::Skip(Ok(size)) => Some(size),
            Op::Note(ref note) => self.recall(note, last, pen).then_some(0),
            _ => None,
        }
    }

    /// Writes a note if it has nothing to say or has said it lately.
    #[inline(always)]
    fn recall(&mut self, note: &Note, bytes: &[u8], pen: &mut Pen<'_>) -> bool {
        let word = load_u64(bytes) & note.mask;
        if word.wrapping_sub(note.silent.0) & note.mask < note.silent.1 {
            return true;
        }
        let key = note.is_cached.then(|| self.key(note, word)).flatten();
        let cached = key.and_then(|key| {
            self.notes
                .cache
                .get(slot_of(key))
                .filter(|cached| cached.key == key)
        });
        let Some(CachedNote {
            text: (head, tail), ..
        }) = cached
        else {
            return false;
        };
        head.put(pen);
        tail.put(pen);
        true
    }

    #[inline(always)]
    fn related(&self, note: &Note) -> Option<i128> {
        let row = self.row.filter(|_| note.words.has_related())?;
        note.words.related(&self.batch.event(row, self.classes))
    }

    #[inline(always)]
    fn key(&self, note: &Note, word: u64) -> Option<NoteKey> {
        let related = if note.words.has_related() {
            self.related(note)?
        } else {
            0
        };
        Some((std::ptr::from_ref(note) as usize, word, related as u64))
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
    fn write_slowly(&mut self, op: &Op, bytes: &[u8], last: &[u8], out: &mut ByteBuffer) -> usize {
        match op {
            Op::Unsigned { .. } | Op::Signed { .. } | Op::Hex { .. } => {
                unreachable!("buffers are padded")
            }
            Op::FixedText(size) => {
                D::text(bytes, *size, out);
                *size
            }
            Op::Text => D::text(bytes, usize::MAX, out) + 1,
            Op::Literal(text) => {
                out.put(text);
                0
            }
            Op::Note(note) => {
                self.note(note, last, out);
                0
            }
            Op::Other(ty) => {
                self.dialect.other(View { ty, bytes }, out);
                View { ty, bytes }.size()
            }
            Op::Skip(Ok(size)) => *size,
            Op::Skip(Err(ty)) => View { ty, bytes }.size(),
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
        }
    }

    fn note(&mut self, note: &Note, bytes: &[u8], out: &mut ByteBuffer) {
        let start = out.len();
        self.describe(note, bytes, out);
        if let Some(key) = note
            .is_cached
            .then(|| self.key(note, load_u64(bytes) & note.mask))
            .flatten()
            && let (head, rest) = Short::split(&out.as_slice()[start..])
            && let (tail, []) = Short::split(rest)
        {
            self.notes.cache.resize(CACHED_NOTES, CachedNote::default());
            self.notes.cache[slot_of(key)] = CachedNote {
                key,
                text: (head, tail),
            };
        }
    }

    fn describe(&mut self, note: &Note, bytes: &[u8], out: &mut ByteBuffer) {
        let event = self.row.map(|row| self.batch.event(row, self.classes));
        let words = &mut self.notes.words;
        words.clear();
        if note.words.describe(
            View {
                ty: &note.ty,
                bytes,
            },
            event.as_ref(),
            words,
        ) {
            note.open.put(out);
            if note.words.is_from_trace() {
                put_for_terminal(words.as_bytes(), false, out);
            } else {
                out.put(words.as_bytes());
            }
            note.close.put(out);
        }
    }
}
