//! The reading of one field of one event class.

mod arguments;

use std::sync::Arc;

use crate::decode::{self, Number, Sink, Target};
use crate::entry::{FieldEntry, SpecialValue};
use crate::names::{CallEvent, Side};
use crate::platform::{Abis, Dimensions, Platform};
use crate::tables::{Decoder, Kind};
use arguments::Calls;

/// Where in an event a field is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// A context of the event or of its packet.
    Context,
    Payload,
}

/// How a field is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Integer {
        bits: u32,
        signed: bool,
    },
    /// Integers of `bits` each. `len` may be anything for a sequence.
    Array {
        len: u64,
        bits: u32,
    },
}

/// Turns the values of one field into words. Reading a value allocates nothing.
#[derive(Clone, Debug)]
pub struct Meaning {
    special: Option<Decoder>,
    decoder: Option<Decoder>,
    related: Option<&'static str>,
    /// Its `abis` are the candidates, which must agree on a reading.
    target: Target,
    bits: u32,
    /// For the registers of a call that `related` gives the number of.
    calls: Option<Arc<Calls>>,
}

impl Meaning {
    /// `None` when the field's values need no words, or none are known for this platform.
    pub fn of(
        platform: &Platform,
        event: &str,
        scope: Scope,
        path: &str,
        shape: Shape,
    ) -> Option<Self> {
        if scope == Scope::Context {
            let field = platform.context_field(path)?;
            return Self::of_field(platform, field, false, shape);
        }
        if !platform.is_linux() || crate::entry::own_event(event).is_some() {
            let field = platform.event(event)?.field(path)?;
            return Self::of_field(platform, field, false, shape);
        }
        if !platform.describes(event) {
            return None;
        }
        if platform.uses_kernel_names() && (event, path) == ("raw_syscalls:sys_enter", "args") {
            return Self::of_registers(platform, shape);
        }
        let call = CallEvent::parse(event);
        let shape = match (call.filter(|_| platform.uses_kernel_names()), shape) {
            (Some(call), Shape::Integer { bits, signed }) => Shape::Integer {
                bits: arguments::narrow_bits(call.call, path)
                    .unwrap_or(bits)
                    .min(bits),
                signed,
            },
            _ => shape,
        };
        let compat = call.is_some_and(|call| call.compat);
        let entry = platform.event(event);
        let Some(field) = entry.and_then(|entry| entry.field_on(platform, path)) else {
            let decoder = match (call?.side, path) {
                (Side::Exit, "ret") => Decoder::ERRNO,
                (_, "__syscall_nr") => Decoder::SYSCALL,
                _ => return None,
            };
            return Self::new(platform, None, Some(decoder), compat, shape);
        };
        let mut meaning = Self::of_field(platform, field, compat, shape)?;
        if platform.uses_kernel_names() {
            let renamed = meaning
                .related
                .and_then(|related| entry?.field(related)?.kernel_name());
            meaning.related = renamed.or(meaning.related);
        }
        Some(meaning)
    }

    fn of_registers(platform: &Platform, shape: Shape) -> Option<Self> {
        let Shape::Array { bits, .. } = shape else {
            return None;
        };
        Some(Self {
            special: None,
            decoder: None,
            related: Some("id"),
            target: Target::new(platform, false),
            bits,
            calls: Some(Arc::new(Calls::of(platform)?)),
        })
    }

    pub(crate) fn of_field(
        platform: &Platform,
        field: FieldEntry,
        compat: bool,
        shape: Shape,
    ) -> Option<Self> {
        let meaning = Self::new(
            platform,
            field.record.special,
            field.record.decoder,
            compat,
            shape,
        )?;
        Some(Self {
            related: field.record.related.optional(),
            ..meaning
        })
    }

    pub(crate) fn new(
        platform: &Platform,
        special: Option<Decoder>,
        decoder: Option<Decoder>,
        compat: bool,
        shape: Shape,
    ) -> Option<Self> {
        let (Shape::Integer { bits, .. } | Shape::Array { bits, .. }) = shape;
        let target = Target::new(platform, compat);
        let suits = |decoder: &Decoder| decode::suits(*decoder, &target, shape);
        let mut meaning = Self {
            special: special.filter(suits),
            decoder: decoder.filter(suits),
            related: None,
            target,
            // A 32-bit program's arguments and results are stored in the kernel's 64-bit types.
            bits: if compat { bits.min(32) } else { bits },
            calls: None,
        };
        if !meaning.varies().architecture {
            meaning.target.abis = target.abis.first();
        }
        ((1..=64).contains(&bits) && meaning.decoders().next().is_some()).then_some(meaning)
    }

    /// For a field that is already shown in hexadecimal: an address is not repeated.
    #[must_use]
    pub fn in_hexadecimal(mut self) -> Self {
        self.target.shown_in_hexadecimal = true;
        self
    }

    /// The sibling integer field whose value `describe` and `is` take as `related`.
    pub fn related(&self) -> Option<&str> {
        self.related
    }

    /// Appends a value's reading to `out`. Returns false, having written nothing, when there is nothing to add.
    pub fn describe(&self, value: i128, related: Option<i128>, out: &mut String) -> bool {
        let start = out.len();
        let mut candidates = self.target.abis.each();
        if let Some(abi) = candidates.next() {
            self.read(abi, value, related, &mut Sink::Text(out));
        }
        let end = out.len();
        for abi in candidates {
            self.read(abi, value, related, &mut Sink::Text(out));
            if out[start..end] != out[end..] {
                out.truncate(start);
                out.push_str("architecture unknown");
                return true;
            }
            out.truncate(end);
        }
        end > start
    }

    /// As `describe`, for an address held in an array.
    pub fn describe_array(&self, elements: &[u64], out: &mut String) -> bool {
        let start = out.len();
        if let Some(decoder) = self.decoder {
            decode::read_array(decoder, self.bits, elements, &mut Sink::Text(out));
        }
        out.len() > start
    }

    /// As `describe_array`, which cannot read a system call's registers without its number.
    pub fn describe_related_array(
        &self,
        elements: &[u64],
        related: Option<i128>,
        out: &mut String,
    ) -> bool {
        let Some((calls, number)) = self.calls.as_ref().zip(related) else {
            return self.describe_array(elements, out);
        };
        let start = out.len();
        calls.describe(number, elements, out);
        out.len() > start
    }

    /// Whether a value's reading has this keyword, in any letter case. A flag counts when it is set.
    pub fn is(&self, value: i128, related: Option<i128>, keyword: &str) -> bool {
        self.target
            .abis
            .each()
            .all(|abi| decode::finds(keyword, |sink| self.read(abi, value, related, sink)))
    }

    fn read(&self, abi: Abis, value: i128, related: Option<i128>, sink: &mut Sink) {
        let target = Target {
            abis: abi,
            ..self.target
        };
        let number = Number::new(value, self.bits);
        match (
            self.special.and_then(|table| target.row(table, number)),
            self.decoder,
        ) {
            (Some(row), _) => sink.word(row.label.get()),
            (None, Some(decoder)) => decode::read(decoder, &target, number, related, sink),
            (None, None) => {}
        }
    }

    /// The words that `is` can find, with underscores for spaces and hyphens.
    pub fn keywords(&self) -> Vec<String> {
        let mut words: Vec<String> = Vec::new();
        for decoder in self.decoders().flat_map(Decoder::family) {
            let labels = decoder
                .rows()
                .iter()
                .filter(|row| self.target.has(row))
                .map(|row| row.label.get());
            words.extend(
                decoder
                    .record()
                    .words
                    .words()
                    .chain(labels)
                    .map(|word| word.replace([' ', '-'], "_")),
            );
        }
        let mut seen = std::collections::HashSet::new();
        let is_one_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        words.retain(|word| is_one_word(word) && seen.insert(word.to_ascii_lowercase()));
        words
    }

    /// The values and flags that have names on this platform.
    pub fn values(&self) -> Vec<SpecialValue> {
        self.decoders()
            .flat_map(|decoder| decode::named_values(decoder, &self.target))
            .collect()
    }

    /// An inclusive range of common values for which `describe` returns false.
    pub fn silent_range(&self) -> Option<(i128, i128)> {
        /// Small values are the common ones, so the first gap of this size is better than a wider one further up.
        const WIDE: i128 = 256;

        let widest = Number::new(-1, self.bits).unsigned().into();
        let (mut low, high) = match self.decoder {
            Some(decoder) => decode::silent_range(decoder, &self.target, self.bits)?,
            None => (0, widest),
        };
        let high = high.min(widest);
        let tables = self
            .decoders()
            .filter(|decoder| decoder.record().kind == Kind::Values);
        let mut named: Vec<i128> = (tables.flat_map(Decoder::rows))
            .flat_map(|row| {
                [
                    row.value,
                    Number::new(row.value, self.bits).unsigned().into(),
                ]
            })
            .filter(|value| (low..=high).contains(value))
            .collect();
        named.sort_unstable();
        for value in named {
            if value - low >= WIDE {
                return Some((low, value - 1));
            }
            low = value + 1;
        }
        (low <= high).then_some((low, high))
    }

    /// Whether its names come from a table that holds only for some kernels. A trace's own are then surer.
    pub fn is_of_some_kernels(&self) -> bool {
        let record = self.decoder.map(Decoder::record);
        record.is_some_and(|it| {
            it.varies.kernel && matches!(it.kind, Kind::Enum | Kind::Flags { .. })
        })
    }

    /// False for durations, sizes and addresses, whose values seldom repeat.
    pub fn is_enumerable(&self) -> bool {
        self.calls.is_none() && self.decoders().all(|decoder| decoder.record().repeats)
    }

    fn decoders(&self) -> impl Iterator<Item = Decoder> {
        self.special.into_iter().chain(self.decoder)
    }

    fn varies(&self) -> Dimensions {
        Dimensions::of(self.decoders())
    }
}

#[cfg(test)]
mod tests;
