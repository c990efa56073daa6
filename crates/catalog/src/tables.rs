//! The data files as the build compiled them.
//!
//! Records refer to each other by index. Pointers would need relocating each time the program starts.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::platform::{Abis, Dimensions, Kernels};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/text.txt"));

/// A user's own records. Their indexes go on from those of the compiled arrays.
#[derive(Default)]
pub(crate) struct Added {
    text: String,
    words: Vec<Text>,
    rows: Vec<Row>,
    decoders: Vec<DecoderRecord>,
    fields: Vec<FieldRecord>,
    pub entries: Vec<EntryRecord>,
    pub names: HashMap<String, usize>,
}

static ADDED: OnceLock<Added> = OnceLock::new();

fn append<T>(compiled: &[T], own: &mut Vec<T>, more: Vec<T>) -> Span {
    let start = compiled.len() + own.len();
    own.extend(more);
    Span(start as u32, (compiled.len() + own.len()) as u32)
}

impl Added {
    pub(crate) fn get() -> Option<&'static Self> {
        ADDED.get()
    }

    pub(crate) fn install(self) {
        _ = ADDED.set(self);
    }

    pub(crate) fn text(&mut self, text: &str) -> Text {
        let start = TEXT.len() + self.text.len();
        self.text += text.trim();
        Text(start as u32, (TEXT.len() + self.text.len()) as u32)
    }

    pub(crate) fn words(&mut self, words: &[String]) -> Span {
        let words = words.iter().map(|word| self.text(word)).collect();
        append(&WORDS, &mut self.words, words)
    }

    pub(crate) fn rows(&mut self, rows: Vec<Row>) -> Span {
        append(&ROWS, &mut self.rows, rows)
    }

    pub(crate) fn fields(&mut self, fields: Vec<FieldRecord>) -> Span {
        append(&FIELDS, &mut self.fields, fields)
    }

    pub(crate) fn decoder(&mut self, record: DecoderRecord) -> Decoder {
        Decoder(append(&DECODERS, &mut self.decoders, vec![record]).0)
    }
}

/// A range of `TEXT`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Text(u32, u32);

impl Text {
    pub(crate) fn get(self) -> &'static str {
        let (start, end) = (self.0 as usize, self.1 as usize);
        let own = || Added::get().map_or("", |it| &it.text[start - TEXT.len()..end - TEXT.len()]);
        TEXT.get(start..end).unwrap_or_else(own)
    }

    pub(crate) fn optional(self) -> Option<&'static str> {
        Some(self.get()).filter(|text| !text.is_empty())
    }
}

/// A range of one of the arrays.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span(u32, u32);

impl Span {
    pub(crate) const EMPTY: Self = Self(0, 0);

    fn of<T>(self, compiled: &'static [T], own: fn(&Added) -> &[T]) -> &'static [T] {
        let (start, end, skipped) = (self.0 as usize, self.1 as usize, compiled.len());
        let own = || Added::get().map_or(&[][..], |it| &own(it)[start - skipped..end - skipped]);
        compiled.get(start..end).unwrap_or_else(own)
    }

    pub(crate) fn fields(self) -> &'static [FieldRecord] {
        self.of(&FIELDS, |it| &it.fields)
    }

    pub(crate) fn words(self) -> impl Iterator<Item = &'static str> {
        self.of(&WORDS, |it| &it.words)
            .iter()
            .map(|word| word.get())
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
    /// A user's, which apply to any trace.
    Own,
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
        &Span(self.0, self.0 + 1).of(&DECODERS, |it| &it.decoders)[0]
    }

    /// Sorted by value, except that a set of flags has its combinations first.
    pub(crate) fn rows(self) -> &'static [Row] {
        self.record().rows.of(&ROWS, |it| &it.rows)
    }

    pub(crate) fn cases(self) -> &'static [Case] {
        self.record().cases.of(&CASES, |_| &[])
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
