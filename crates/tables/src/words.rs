//! A column of texts that recur, as a dictionary.

use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Int32Array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use crate::builder::{Texts, take};

const SLOTS: usize = 512;

pub fn data_type() -> DataType {
    DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
}

/// A text may be in the dictionary more than once.
pub struct Words {
    keys: Vec<i32>,
    texts: Texts,
    /// The texts last met, each with its key.
    recent: Box<[(Outline, i32); SLOTS]>,
}

/// A text's length and its two ends, which are all of it up to 16 bytes.
#[derive(Clone, Copy, PartialEq)]
struct Outline(u64, u64, u32);

const NO_TEXT: (Outline, i32) = (Outline(0, 0, u32::MAX), 0);

impl Outline {
    #[inline(always)]
    fn of(text: &[u8]) -> Self {
        let length = text.len() as u32;
        if let (Some(&head), Some(&tail)) = (text.first_chunk(), text.last_chunk()) {
            Self(u64::from_le_bytes(head), u64::from_le_bytes(tail), length)
        } else if let (Some(&head), Some(&tail)) = (text.first_chunk(), text.last_chunk()) {
            Self(
                u32::from_le_bytes(head).into(),
                u32::from_le_bytes(tail).into(),
                length,
            )
        } else {
            Self(
                text.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)),
                0,
                length,
            )
        }
    }

    #[inline(always)]
    fn slot(self) -> usize {
        let mixed = (self.0 ^ self.1.rotate_left(29) ^ u64::from(self.2))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> (64 - SLOTS.ilog2())) as usize
    }
}

impl Default for Words {
    fn default() -> Self {
        Self {
            keys: Vec::new(),
            texts: Texts::default(),
            recent: Box::new([NO_TEXT; SLOTS]),
        }
    }
}

impl Words {
    /// Returns how many bytes of text that adds.
    #[inline(always)]
    pub fn push(&mut self, text: &[u8]) -> usize {
        let outline = Outline::of(text);
        let (known, key) = self.recent[outline.slot()];
        if known == outline && (text.len() <= 16 || self.texts.get(key as usize) == Some(text)) {
            self.keys.push(key);
            return 0;
        }
        self.add(outline, text)
    }

    #[inline(never)]
    fn add(&mut self, outline: Outline, text: &[u8]) -> usize {
        let key = self.texts.len() as i32;
        self.recent[outline.slot()] = (outline, key);
        self.texts.push(text);
        self.keys.push(key);
        text.len()
    }

    pub fn push_null(&mut self) {
        self.keys.push(0);
    }

    pub fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        if self.texts.len() == 0 {
            // The key of a null must have a value too.
            self.texts.push(b"");
        }
        self.recent.fill(NO_TEXT);
        let keys = Int32Array::new(take(&mut self.keys).into(), nulls);
        Arc::new(DictionaryArray::new(keys, self.texts.finish_as_text(None)))
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::StringArray;
    use arrow_array::cast::AsArray;
    use arrow_array::types::Int32Type;

    use super::*;

    #[test]
    fn texts_with_the_same_ends_are_told_apart() {
        let all = [
            "",
            "a",
            "\0a",
            "abcd",
            "abcda",
            "12345678-12345678",
            "12345678+12345678",
        ];
        let mut words = Words::default();
        for _ in 0..2 {
            let pushed = Vec::from_iter(all.iter().flat_map(|&text| [text; 2]));
            pushed
                .iter()
                .for_each(|text| _ = words.push(text.as_bytes()));
            let column = words.finish(None);
            let column = column.as_dictionary::<Int32Type>();
            assert_eq!(column.values().len(), all.len());
            let texts = column.downcast_dict::<StringArray>().unwrap().into_iter();
            assert_eq!(Vec::from_iter(texts.flatten()), pushed);
        }
    }
}
