//! Sizes, types and roles in words.

use sillage_ctf::metadata::{
    ByteOrder, ClockClass, ClockOrigin, Mapping, Ranges, Role, Scalar, ScalarEncoding, ScalarKind,
    Section,
};
use sillage_model::words::count;

pub use crate::selection::name_of;

/// Labels or ranges that are named before the rest are counted.
const LISTED: usize = 8;

pub fn size(bits: u64) -> String {
    match bits % 8 {
        0 => count(bits / 8, "byte"),
        _ => count(bits, "bit"),
    }
}

/// In bytes, as `12`, or with bits, as `12:5`.
pub fn offset(bits: u64) -> String {
    match bits % 8 {
        0 => (bits / 8).to_string(),
        bit => format!("{}:{bit}", bits / 8),
    }
}

pub fn section(section: Section) -> &'static str {
    match section {
        Section::PacketHeader => "packet header",
        Section::PacketContext => "packet context",
        Section::EventHeader => "event header",
        Section::CommonContext => "common context",
        Section::SpecificContext => "event context",
        Section::Payload => "payload",
    }
}

pub fn byte_order(order: ByteOrder) -> &'static str {
    match order {
        ByteOrder::Little => "little",
        ByteOrder::Big => "big",
    }
}

pub(crate) fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let others = items.len().saturating_sub(LISTED);
    let named = items.take(LISTED).collect::<Vec<_>>().join(", ");
    match others {
        0 => named,
        _ => format!("{named} and {others} more"),
    }
}

pub(crate) fn ranges(ranges: &Ranges) -> String {
    list(ranges.iter().map(|(low, high)| match low == high {
        true => low.to_string(),
        false => format!("{low} to {high}"),
    }))
}

/// As `u32`, `enum i8` or `f64`.
pub(crate) fn scalar_type(scalar: &Scalar) -> String {
    let width = match scalar.encoding {
        ScalarEncoding::Fixed {
            bits,
            reversed: false,
            ..
        } => bits.to_string(),
        ScalarEncoding::Fixed { bits, .. } => format!("{bits} reversed"),
        ScalarEncoding::Leb128 => "LEB128".into(),
    };
    let prefix = match &scalar.kind {
        ScalarKind::Integer {
            signed, mappings, ..
        } => match (mappings.is_empty(), signed) {
            (true, false) => "u",
            (true, true) => "i",
            (false, false) => "enum u",
            (false, true) => "enum i",
        },
        ScalarKind::Boolean => "bool",
        ScalarKind::BitArray { .. } => "bits",
        ScalarKind::Float => "f",
    };
    format!("{prefix}{width}")
}

pub(crate) fn labels(scalar: &Scalar) -> Option<String> {
    let (mappings, unit) = match &scalar.kind {
        ScalarKind::Integer { mappings, .. } => (mappings, ""),
        ScalarKind::BitArray { flags } => (flags, "bit "),
        _ => return None,
    };
    let label =
        |mapping: &Mapping| format!("{} = {unit}{}", mapping.label, ranges(&mapping.ranges));
    (!mappings.is_empty()).then(|| list(mappings.iter().map(label)))
}

pub fn clock_name(clock: &ClockClass) -> String {
    match &clock.identity.name {
        Some(name) => format!("clock `{name}`"),
        None => "unnamed clock".into(),
    }
}

/// Its rate and its zero.
pub fn clock(clock: &ClockClass) -> String {
    let origin = match &clock.origin {
        ClockOrigin::UnixEpoch => "1970-01-01 UTC".into(),
        ClockOrigin::Unknown => "a moment that the metadata does not give".into(),
        ClockOrigin::Named(origin) => {
            format!("`{}`", origin.name.as_deref().unwrap_or("its origin"))
        }
    };
    let offset = match (clock.offset_seconds, clock.offset_cycles) {
        (0, 0) => String::new(),
        (seconds, 0) => format!("{seconds} s after "),
        (seconds, cycles) => format!("{seconds} s and {} after ", count(cycles, "cycle")),
    };
    format!(
        "counts {} a second, from {offset}{origin}",
        count(clock.frequency, "cycle")
    )
}

/// What a reader does with the field. `bits` is its width, if that is fixed.
pub(crate) fn role(
    role: Role,
    section: Section,
    bits: Option<u32>,
    clock: Option<&ClockClass>,
) -> String {
    let time = |what: &str| {
        let Some(clock) = clock else {
            return format!("{what}, with no clock to give it a unit");
        };
        let wraps = bits.filter(|&bits| bits < 64).map(|bits| {
            let period = duration(2f64.powi(bits as i32) / clock.frequency as f64);
            format!("; only the low {bits} bits, which wrap every {period}")
        });
        format!(
            "{what}, in cycles of {}{}",
            clock_name(clock),
            wraps.unwrap_or_default()
        )
    };
    match role {
        Role::PacketMagic => "always 0xc1fc1fc1: marks a packet and shows its byte order".into(),
        Role::MetadataUuid => {
            "must equal the metadata's UUID: ties the packet to this trace".into()
        }
        Role::StreamClassId => {
            "selects the stream class, and so the layout of all that follows".into()
        }
        Role::StreamId => "tells the streams of one class apart".into(),
        Role::PacketTotalBits => "the packet's size in bits: the next packet starts there".into(),
        Role::PacketContentBits => {
            "bits in use, from the packet's start: the last event ends there".into()
        }
        Role::Timestamp => time(match section {
            Section::PacketContext => "when the packet begins",
            Section::EventHeader => "the time of this event",
            _ => "moves the time on for the events that follow",
        }),
        Role::PacketEndTimestamp => time("when the packet ends"),
        Role::DiscardedEvents => "events that the tracer has dropped since the stream began".into(),
        Role::PacketSequence => {
            "counts the stream's packets: a jump shows that some are lost".into()
        }
        Role::EventClassId => "selects the event class, and so the payload that follows".into(),
    }
}

fn duration(seconds: f64) -> String {
    let units = [
        ("years", 31_557_600.0),
        ("days", 86_400.0),
        ("h", 3600.0),
        ("min", 60.0),
        ("s", 1.0),
        ("ms", 1e-3),
        ("us", 1e-6),
    ];
    let fitting = units.into_iter().find(|(_, length)| seconds >= *length);
    let (unit, length) = fitting.unwrap_or(("ns", 1e-9));
    format!("{:.1} {unit}", seconds / length)
}
