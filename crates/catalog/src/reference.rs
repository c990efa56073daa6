//! The catalogue as a book: all its entries by subsystem, and a search through them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::entry::{self, EventEntry, FieldEntry};
use crate::tables::Origin;

/// Only so many words of a search count.
const MOST_WORDS: usize = 32;

pub struct Subsystem {
    pub system: &'static str,
    pub title: &'static str,
    /// By name. A system call is one entry.
    pub entries: Vec<EventEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    pub name: String,
    pub system: &'static str,
    pub subsystem: &'static str,
    pub summary: &'static str,
    /// The field that fits best, where the event's own text does not have the words.
    pub field: Option<&'static str>,
    pub meaning: Option<&'static str>,
}

impl EventEntry {
    /// Such as `Linux` or `Zephyr`.
    pub fn system(self) -> &'static str {
        match self.origin() {
            Origin::Linux => "Linux",
            Origin::Rtems => "RTEMS",
            Origin::Zephyr => "Zephyr",
            Origin::Rtos => "Any RTOS",
            Origin::Flow => "Hardware trace",
            Origin::Own => "Your own",
        }
    }
}

impl Hit {
    pub fn of(entry: EventEntry) -> Self {
        Self {
            name: entry.name(),
            system: entry.system(),
            subsystem: entry.subsystem(),
            summary: entry.summary(),
            field: None,
            meaning: None,
        }
    }
}

pub fn subsystems() -> Vec<Subsystem> {
    let mut all = BTreeMap::new();
    for entry in entry::all_entries() {
        let key = (
            entry.origin() != Origin::Own,
            entry.origin() as u8,
            entry.subsystem().to_lowercase(),
        );
        let new = || Subsystem {
            system: entry.system(),
            title: entry.subsystem(),
            entries: Vec::new(),
        };
        all.entry(key).or_insert_with(new).entries.push(entry);
    }
    (all.values_mut()).for_each(|it| it.entries.sort_by_cached_key(|entry| entry.name()));
    all.into_values().collect()
}

/// The entry that a [`Hit`] is of.
pub fn entry(system: &str, name: &str) -> Option<EventEntry> {
    entry::all_entries().find(|it| it.system() == system && it.name() == name)
}

/// Whether some word of `text` starts with `word`, which is in lower case.
fn mentions(text: &str, word: &str) -> bool {
    let (text, word) = (text.as_bytes(), word.as_bytes());
    let mut starts = text.windows(word.len()).enumerate();
    starts.any(|(at, it)| {
        it.eq_ignore_ascii_case(word) && (at == 0 || !text[at - 1].is_ascii_alphanumeric())
    })
}

fn field_score(field: FieldEntry, word: &str) -> u32 {
    let mut labels = field
        .decoders()
        .flat_map(|it| it.family())
        .flat_map(|it| it.rows());
    match field.spellings().any(|name| mentions(name, word)) {
        true => 3,
        false if mentions(field.meaning(), word) => 2,
        false => labels
            .any(|row| row.label.get().eq_ignore_ascii_case(word))
            .into(),
    }
}

fn own_score(entry: EventEntry, word: &str) -> u32 {
    let has = |text: &str| mentions(text, word);
    let scores = [
        (
            entry.names().any(|name| name.eq_ignore_ascii_case(word)),
            40,
        ),
        (entry.names().any(has), 12),
        (has(entry.summary()), 8),
        (has(entry.subsystem()), 5),
        (has(entry.own_when()) || entry.note().is_some_and(has), 4),
    ];
    scores.into_iter().filter(|it| it.0).map(|it| it.1).sum()
}

/// The entries that have all the words, the best first.
pub fn search(text: &str) -> Vec<Hit> {
    let text = text.to_lowercase();
    let words = text.split(|it: char| it.is_whitespace() || ":.,".contains(it));
    let words = Vec::from_iter(words.filter(|it| !it.is_empty()).take(MOST_WORDS));
    let score = |entry: EventEntry| {
        let (mut total, mut elsewhere) = (0, Vec::new());
        for word in &words {
            total += match own_score(entry, word) {
                0 => {
                    elsewhere.push(word);
                    entry
                        .fields()
                        .map(|it| field_score(it, word))
                        .max()
                        .filter(|&it| it > 0)?
                }
                own => own,
            };
        }
        let fit = |field: &FieldEntry| {
            Reverse(
                elsewhere
                    .iter()
                    .map(|word| field_score(*field, word))
                    .sum::<u32>(),
            )
        };
        let field = entry
            .fields()
            .min_by_key(fit)
            .filter(|_| !elsewhere.is_empty());
        let hit = Hit {
            field: field.map(FieldEntry::name),
            meaning: field.map(FieldEntry::meaning),
            ..Hit::of(entry)
        };
        Some(((Reverse(total), hit.name.len()), hit))
    };
    let mut hits = Vec::from_iter(
        entry::all_entries()
            .filter(|_| !words.is_empty())
            .filter_map(score),
    );
    hits.sort_by_key(|it| it.0);
    hits.into_iter().map(|it| it.1).collect()
}
