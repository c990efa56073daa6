//! The values in a dump, as text and as JSON.

use std::fmt::Write;

use serde_json::Value as Json;
use sillage_ctf::metadata::Role;
use sillage_model::words::count;
use sillage_model::{Type, Value, View};

use crate::words;

/// The most elements of an array of bytes that text shows.
const ELEMENTS: usize = 16;

pub fn hex(bytes: &[u8], separator: &str) -> String {
    let mut text = String::with_capacity(3 * bytes.len());
    for (index, byte) in bytes.iter().enumerate() {
        _ = write!(
            text,
            "{}{byte:02x}",
            if index == 0 { "" } else { separator }
        );
    }
    text
}

pub fn text(view: View<'_>, role: Option<Role>) -> String {
    let base = match view.ty {
        _ if role == Some(Role::PacketMagic) => 16,
        Type::Integer(integer) | Type::BitArray(integer) => integer.base,
        _ => 10,
    };
    match view.value() {
        Value::Unsigned(value) if base == 16 => format!("{value:#x}"),
        Value::Unsigned(value) if base == 8 => format!("{value:#o}"),
        Value::Unsigned(value) if base == 2 => format!("{value:#b}"),
        Value::Unsigned(value) => value.to_string(),
        Value::Signed(value) => value.to_string(),
        Value::Wide(value) => value.to_string(),
        Value::Boolean(value) => value.to_string(),
        Value::Float(value) if *view.ty == Type::Float32 => format!("{:?}", value as f32),
        Value::Float(value) => format!("{value:?}"),
        Value::Text(bytes) => format!("\"{}\"", String::from_utf8_lossy(bytes)),
        Value::Bytes(bytes) => count(bytes.len() as u64, "byte"),
        Value::Array(elements) => {
            let more = if elements.len() > ELEMENTS {
                ", …"
            } else {
                ""
            };
            let shown: Vec<_> = elements
                .take(ELEMENTS)
                .map(|element| text(element, None))
                .collect();
            format!("[{}{more}]", shown.join(", "))
        }
        Value::Structure(_) | Value::Absent => String::new(),
    }
}

/// The labels that the metadata has for the value, or a size in bytes.
pub fn meaning(view: View<'_>, role: Option<Role>) -> Option<String> {
    let value = view.integer()?;
    let labels: Vec<_> = match (view.ty, role) {
        (_, Some(Role::PacketTotalBits | Role::PacketContentBits)) => {
            let bits = u64::try_from(value).ok()?;
            return (bits % 8 == 0).then(|| words::size(bits));
        }
        (Type::Integer(integer), _) => integer.labels_of(value).collect(),
        (Type::BitArray(integer), _) => integer.flags_of(value as u64).collect(),
        _ => return None,
    };
    (!labels.is_empty()).then(|| labels.join(", "))
}

/// With `quotes_big`, integers declared wider than 53 bits are strings.
pub fn json(view: View<'_>, quotes_big: bool) -> Json {
    let is_big =
        matches!(view.ty, Type::Integer(integer) | Type::BitArray(integer) if integer.bits > 53);
    match view.value() {
        Value::Unsigned(value) if quotes_big && is_big => value.to_string().into(),
        Value::Signed(value) if quotes_big && is_big => value.to_string().into(),
        Value::Unsigned(value) => value.into(),
        Value::Signed(value) => value.into(),
        Value::Wide(value) => value.to_string().into(),
        Value::Boolean(value) => value.into(),
        Value::Float(value) if value.is_nan() => "NaN".into(),
        Value::Float(f64::INFINITY) => "Infinity".into(),
        Value::Float(f64::NEG_INFINITY) => "-Infinity".into(),
        // Through its text, so that a 32-bit value gains no digits.
        Value::Float(value) => text(view, None).parse().unwrap_or(value).into(),
        Value::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        Value::Bytes(bytes) => bytes.into(),
        Value::Array(elements) => elements.map(|element| json(element, quotes_big)).collect(),
        Value::Structure(_) | Value::Absent => Json::Null,
    }
}
