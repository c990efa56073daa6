//! The order in which Babeltrace 2.1 prints the labels of a value that has several.
//!
//! CTF 2 leaves that order open. Babeltrace moves the labels through two hash tables, one for the
//! JSON object and one for the field class, so its order is that of `std::unordered_map` in the
//! 64-bit GNU C++ library. Printing the same bytes takes the same order.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::metadata::Mapping;

/// The sizes through which a table grows. It holds as many entries as it has buckets.
const BUCKETS: [usize; 16] = [
    13, 29, 59, 127, 257, 541, 1109, 2357, 5087, 10273, 20753, 42043, 85229, 172_933, 351_061,
    712_697,
];

pub fn as_babeltrace(mappings: Vec<Mapping>) -> Vec<Mapping> {
    through_table(through_table(mappings))
}

fn through_table(mappings: Vec<Mapping>) -> Vec<Mapping> {
    let mut waiting = mappings.into_iter();
    let mut table = Vec::new();
    for buckets in BUCKETS {
        if waiting.len() == 0 {
            break;
        }
        // Growing inserts the entries anew, in their present order.
        table.extend(waiting.by_ref().take(buckets - table.len()));
        table = insert_all(table, buckets as u64);
    }
    table.extend(waiting);
    table
}

/// An entry goes to the front of its bucket, and a new bucket to the front of the table.
fn insert_all(mappings: Vec<Mapping>, buckets: u64) -> Vec<Mapping> {
    let mut opened = HashMap::new();
    let mut ranked = Vec::new();
    for (turn, mapping) in mappings.into_iter().enumerate() {
        let bucket = murmur(mapping.label.as_bytes()) % buckets;
        ranked.push(((*opened.entry(bucket).or_insert(turn), turn), mapping));
    }
    ranked.sort_unstable_by_key(|(rank, _)| Reverse(*rank));
    ranked.into_iter().map(|(_, mapping)| mapping).collect()
}

/// MurmurHash64A, with the seed of `std::hash`.
fn murmur(bytes: &[u8]) -> u64 {
    const SEED: u64 = 0xc70f_6907;
    let scale = |word: u64| word.wrapping_mul(0xc6a4_a793_5bd1_e995);
    let fold = |word: u64| word ^ (word >> 47);
    let hash = bytes
        .chunks(8)
        .fold(SEED ^ scale(bytes.len() as u64), |hash, chunk| {
            let word = chunk
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let is_whole = chunk.len() == 8;
            scale(
                hash ^ if is_whole {
                    scale(fold(scale(word)))
                } else {
                    word
                },
            )
        });
    fold(scale(fold(hash)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order<'a>(labels: impl IntoIterator<Item = &'a str>) -> String {
        let mappings = labels.into_iter().map(|label| Mapping {
            label: label.to_owned(),
            ranges: vec![(0, 9)],
        });
        let ordered = as_babeltrace(mappings.collect());
        ordered
            .into_iter()
            .map(|mapping| mapping.label)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The expected orders are what babeltrace2 2.1.2 prints.
    #[test]
    fn follows_babeltrace_as_its_table_grows() {
        let colours = "red green blue ultraviolet amber";
        assert_eq!(order(colours.split(' ')), colours);
        let letters = "a b c d e f g h i j k l m n o".split(' ');
        assert_eq!(order(letters), "m l o c a b h d k n i f g e j");
    }
}
