//! The data files as the build compiled them.
//!
//! Records refer to each other by index. Pointers would need relocating each time the program starts.

use crate::platform::{Abis, Dimensions, Kernels};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/text.txt"));

/// A range of `TEXT`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Text(u32, u32);

impl Text {
    pub(crate) fn get(self) -> &'static str {
        &TEXT[self.0 as usize..self.1 as usize]
    }

    pub(crate) fn optional(self) -> Option<&'static str> {
        Some(self.get()).filter(|text| !text.is_empty())
    }
}

/// A range of one of the arrays.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span(u32, u32);

impl Span {
    pub(crate) fn of<T>(self, array: &'static [T]) -> &'static [T] {
        &array[self.0 as usize..self.1 as usize]
    }

    pub(crate) fn words(self) -> impl Iterator<Item = &'static str> {
        self.of(&WORDS).iter().map(|word| word.get())
    }
}

/// One spelling of an entry, in an array sorted by spelling.
pub(crate) struct Name {
    text: Text,
    entry: u32,
}

pub(crate) fn look_up(names: &[Name], name: &str) -> Option<&'static EntryRecord> {
    let index = names
        .binary_search_by(|known| known.text.get().cmp(name))
        .ok()?;
    Some(&ENTRIES[names[index].entry as usize])
}

/// The system that an entry or a table is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    Linux,
    Rtems,
    Zephyr,
    /// Every RTOS: what they share, and the events that a converter makes up.
    Rtos,
    /// Instruction traces: their packets, steps and gaps.
    Flow,
}

/// An event or a system call.
#[derive(Debug)]
pub(crate) struct EntryRecord {
    pub origin: Origin,
    pub names: Span,
    pub summary: Text,
    /// Empty for a system call.
    pub when: Text,
    pub note: Text,
    pub source: Text,
    pub only: Text,
    pub subsystem: Text,
    pub fields: Span,
    pub exit_fields: Span,
}

#[derive(Debug)]
pub(crate) struct FieldRecord {
    pub name: Text,
    pub meaning: Text,
    pub unit: Text,
    pub related: Text,
    pub kernel_name: Text,
    pub also: Span,
    pub only: Text,
    /// The field's own special values, which win over its decoder.
    pub special: Option<Decoder>,
    pub decoder: Option<Decoder>,
}

/// An index into `DECODERS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Decoder(u32);

impl Decoder {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..DECODERS.len() as u32).map(Self)
    }

    pub(crate) fn record(self) -> &'static DecoderRecord {
        &DECODERS[self.0 as usize]
    }

    /// Sorted by value, except that a set of flags has its combinations first.
    pub(crate) fn rows(self) -> &'static [Row] {
        self.record().rows.of(&ROWS)
    }

    pub(crate) fn cases(self) -> &'static [Case] {
        self.record().cases.of(&CASES)
    }

    /// Whether it was written inside a field.
    pub(crate) fn is_inline(self) -> bool {
        self.record().name.get().is_empty()
    }

    /// The tables that it writes from, directly or not, then itself.
    pub(crate) fn family(self) -> Vec<Self> {
        self.cases()
            .iter()
            .flat_map(|case| case.table.family())
            .chain([self])
            .collect()
    }
}

pub(crate) struct DecoderRecord {
    pub origin: Origin,
    pub name: Text,
    pub about: Text,
    pub kind: Kind,
    pub rows: Span,
    pub cases: Span,
    pub words: Span,
    pub repeats: bool,
    pub varies: Dimensions,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Builtin(Builtin),
    /// Some values have names, and the others need none.
    Values,
    /// A value with no name is unknown.
    Enum,
    /// A set of bits. Those of `low_mask` are instead a value of the first case's table.
    Flags {
        low_mask: u64,
    },
    /// The related field's label in the table `on` selects a case.
    Switch {
        on: Decoder,
    },
}

pub(crate) struct Row {
    pub value: i128,
    pub label: Text,
    pub about: Text,
    pub abis: Abis,
    pub kernels: Kernels,
}

/// A table that another decoder writes from.
pub(crate) struct Case {
    pub label: Text,
    pub table: Decoder,
}
