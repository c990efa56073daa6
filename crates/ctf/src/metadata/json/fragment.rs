//! One element of the metadata's sequence.

use super::value::Value;

/// In an order in which each kind needs only those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Preamble,
    Alias,
    Trace,
    Clock,
    Stream,
    Event,
}

pub const KINDS: [(&str, Kind); 6] = [
    ("preamble", Kind::Preamble),
    ("field-class-alias", Kind::Alias),
    ("trace-class", Kind::Trace),
    ("clock-class", Kind::Clock),
    ("data-stream-class", Kind::Stream),
    ("event-record-class", Kind::Event),
];

pub struct Fragment<'a> {
    pub index: usize,
    pub value: Value<'a>,
    /// Otherwise `value` is the text that was passed over after a syntax error.
    pub is_json: bool,
    pub kind: Option<Kind>,
}

impl<'a> Fragment<'a> {
    pub fn new(index: usize, value: Value<'a>, is_json: bool) -> Self {
        let kind = if is_json { value.get("type") } else { None };
        let kind = kind.and_then(|kind| kind.as_choice(&KINDS));
        Self {
            index,
            value,
            is_json,
            kind,
        }
    }

    /// What messages call it.
    pub fn title(&self) -> String {
        let number = self.index + 1;
        let kind = KINDS.iter().find(|(_, kind)| Some(*kind) == self.kind);
        match (kind, self.value.get("name")) {
            (Some((kind, _)), Some(name)) => format!("fragment {number} ({kind} {name})"),
            (Some((kind, _)), None) => format!("fragment {number} ({kind})"),
            (None, _) => format!("fragment {number}"),
        }
    }
}
