//! The order in which Babeltrace 2.1 prints the labels of a value that has several.
//!
//! CTF leaves that order open. Babeltrace keeps a field class's labels in a hash table, and those
//! of CTF 2 in another before that, for the JSON object. So its order is that of `std::unordered_map` in the
//! 64-bit GNU C++ library. Printing the same bytes takes the same order.

use std::cmp::Reverse;
use std::collections::HashMap;

use sillage_model::Label;

/// The sizes through which a table grows. It holds as many entries as it has buckets.
const BUCKETS: [usize; 16] = [
    13, 29, 59, 127, 257, 541, 1109, 2357, 5087, 10273, 20753, 42043, 85229, 172_933, 351_061,
    712_697,
];

pub fn as_babeltrace(labels: Vec<Label>, is_from_json: bool) -> Vec<Label> {
    through_table(if is_from_json {
        through_table(labels)
    } else {
        labels
    })
}

fn through_table(labels: Vec<Label>) -> Vec<Label> {
    let mut waiting = labels.into_iter();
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
fn insert_all(labels: Vec<Label>, buckets: u64) -> Vec<Label> {
    let mut opened = HashMap::new();
    let mut ranked = Vec::new();
    for (turn, label) in labels.into_iter().enumerate() {
        let bucket = murmur(label.name.as_bytes()) % buckets;
        ranked.push(((*opened.entry(bucket).or_insert(turn), turn), label));
    }
    ranked.sort_unstable_by_key(|(rank, _)| Reverse(*rank));
    ranked.into_iter().map(|(_, label)| label).collect()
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
        let labels = labels.into_iter().map(|label| Label {
            name: label.to_owned(),
            ranges: vec![(0, 9)],
        });
        let ordered = as_babeltrace(labels.collect(), true);
        ordered
            .into_iter()
            .map(|label| label.name)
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
