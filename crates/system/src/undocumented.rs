//! What an event's declaration reveals, when the catalogue has no entry for it.

use sillage_catalog::explain::{Answer, FieldAnswer};
use sillage_model::{EventClass, Integer, Scope, Type};

const MOST_LABELS: usize = 32;

/// Each field is a name and what is known of it.
pub fn answer(name: &str, fields: impl Iterator<Item = (String, String)>) -> Answer {
    let field = |(name, declared)| FieldAnswer {
        name,
        declared: Some(declared),
        ..FieldAnswer::default()
    };
    Answer {
        name: name.into(),
        summary:
            "Undocumented: the catalogue has no entry, so this is only what its format declares."
                .into(),
        fields: fields.map(field).collect(),
        is_undocumented: true,
        ..Answer::default()
    }
}

pub fn of_class(class: &EventClass) -> Answer {
    let members = class
        .scope(Scope::Payload)
        .into_iter()
        .flat_map(|it| it.members());
    answer(
        &class.name,
        members.map(|it| (it.name.to_string(), type_in_words(&it.ty))),
    )
}

fn integer_in_words(integer: &Integer) -> String {
    let sign = if integer.signed { "signed" } else { "unsigned" };
    let labels = integer
        .labels
        .iter()
        .take(MOST_LABELS)
        .map(|label| match label.ranges[..] {
            [(low, high)] if low == high => format!("{} = {low}", label.name),
            _ => label.name.clone(),
        });
    let more = (integer.labels.len() > MOST_LABELS).then(|| "…".into());
    match Vec::from_iter(labels.chain(more)).join(", ") {
        none if none.is_empty() => format!("{sign} integer of {} bits", integer.bits),
        labels => format!("{sign} integer of {} bits ({labels})", integer.bits),
    }
}

fn type_in_words(ty: &Type) -> String {
    let list = |parts: Vec<String>| parts.join("; ");
    match ty {
        Type::Integer(integer) | Type::BitArray(integer) => integer_in_words(integer),
        Type::Boolean => "true or false".into(),
        Type::Float32 => "floating-point number of 32 bits".into(),
        Type::Float64 => "floating-point number of 64 bits".into(),
        Type::Text(Some(bytes)) => format!("text of up to {bytes} bytes"),
        Type::Text(None) => "text".into(),
        Type::Blob(_) => "bytes".into(),
        Type::Optional(inner) => format!("optional {}", type_in_words(inner)),
        Type::Array(array) => match array.length {
            Some(length) => format!("array of {length}: {}", type_in_words(&array.element)),
            None => format!("sequence: {}", type_in_words(&array.element)),
        },
        Type::Structure(inner) => format!("structure of {}", list(inner.paths())),
        Type::Variant(choices) => format!("one of {} kinds", choices.len()),
    }
}
