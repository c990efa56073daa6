//! A table that forgets its older entries, and tells if one of those is then asked for.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::limits::{Limit, Passed};

/// A mebibyte.
const FORGOTTEN_WORDS: usize = 1 << 17;

/// For entries of which many are never asked for, so that forgetting is no news by itself.
pub struct Recent<K, V> {
    limit: Limit,
    /// Each with the count of insertions before it.
    entries: HashMap<K, (V, u64)>,
    inserted: u64,
    /// A bit for each forgotten key, and empty until there is one. Keys may share a bit, so a
    /// warning may be needless, but none is missed.
    forgotten: Vec<u64>,
}

/// The same in every run, so that the warnings are.
fn word_and_bit<K: Hash>(key: &K) -> (usize, u64) {
    let hash = FixedState::default().hash_one(key);
    ((hash / 64) as usize % FORGOTTEN_WORDS, 1 << (hash % 64))
}

impl<K: Eq + Hash, V: Copy> Recent<K, V> {
    pub fn new(limit: Limit) -> Self {
        Self {
            limit,
            entries: HashMap::default(),
            inserted: 0,
            forgotten: Vec::new(),
        }
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.entries.insert(key, (value, self.inserted));
        self.inserted += 1;
        if self.entries.len() > self.limit.most {
            self.forget_the_older();
        }
    }

    pub fn get(&self, key: &K, passed: &Passed) -> Option<V> {
        let value = self.entries.get(key).map(|entry| entry.0);
        self.checked(key, value, passed)
    }

    pub fn take(&mut self, key: &K, passed: &Passed) -> Option<V> {
        let value = self.entries.remove(key).map(|entry| entry.0);
        self.checked(key, value, passed)
    }

    pub fn discard(&mut self, key: &K) {
        self.entries.remove(key);
    }

    fn checked(&self, key: &K, value: Option<V>, passed: &Passed) -> Option<V> {
        if value.is_none() && !self.forgotten.is_empty() {
            let (word, bit) = word_and_bit(key);
            if self.forgotten[word] & bit != 0 {
                passed.add(self.limit);
            }
        }
        value
    }

    #[cold]
    fn forget_the_older(&mut self) {
        let first_kept = self.inserted - self.limit.most as u64 / 2;
        let forgotten = &mut self.forgotten;
        forgotten.resize(FORGOTTEN_WORDS, 0);
        self.entries.retain(|key, entry| {
            let is_kept = entry.1 >= first_kept;
            if !is_kept {
                let (word, bit) = word_and_bit(key);
                forgotten[word] |= bit;
            }
            is_kept
        });
    }
}
