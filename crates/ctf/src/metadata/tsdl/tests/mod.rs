//! Tests from text to schema and diagnostics.

mod fields;
mod mistakes;
mod robustness;
mod traces;

use super::parse;
use crate::metadata::*;

/// One line, so that a test's own text starts on line 2.
const PRELUDE: &str = "/* CTF 1.8 */ typealias integer { size = 8; } := u8; \
    typealias integer { size = 32; } := u32; trace { major = 1; minor = 8; byte_order = le; };\n";

fn with_prelude(text: &str) -> String {
    format!("{PRELUDE}{text}")
}

fn event_with(fields: &str) -> String {
    with_prelude(&format!(
        "event {{ name = e; fields := struct {{ {fields} }}; }};"
    ))
}

/// The trace of a text that has nothing worse than notes.
#[track_caller]
fn clean(text: &str) -> TraceClass {
    let Parsed { trace, diagnostics } = parse(text);
    assert!(
        diagnostics
            .iter()
            .all(|each| each.severity == Severity::Note),
        "{diagnostics:#?}"
    );
    trace.unwrap()
}

/// Each diagnostic as `line severity code`.
fn findings(text: &str) -> Vec<String> {
    let show = |each: &Diagnostic| {
        let line = text[..each.span.start].matches('\n').count() + 1;
        format!("{line} {:?} {}", each.severity, each.code)
    };
    parse(text).diagnostics.iter().map(show).collect()
}

fn event_names(text: &str) -> Vec<String> {
    let streams = parse(text)
        .trace
        .into_iter()
        .flat_map(|trace| trace.streams);
    streams
        .flat_map(|stream| stream.events)
        .filter_map(|event| event.name)
        .collect()
}

/// A structure in brief. `>0` saves key 0, `[#0]` and `<#0>` use it, `@` gives a role.
fn sketch(structure: &Option<Structure>) -> String {
    structure.as_ref().map(sketch_members).unwrap_or_default()
}

fn sketch_members(structure: &Structure) -> String {
    let member = |member: &Member| format!("{}:{}", member.name, sketch_class(&member.class));
    structure
        .members
        .iter()
        .map(member)
        .collect::<Vec<_>>()
        .join(" ")
}

fn sketch_class(class: &FieldClass) -> String {
    let length = |length: Length| match length {
        Length::Static(length) => format!("[{length}]"),
        Length::Dynamic(Key(key)) => format!("[#{key}]"),
    };
    let roles = |roles: &[Role]| {
        roles
            .iter()
            .map(|role| format!("@{role:?}"))
            .collect::<String>()
    };
    match class {
        FieldClass::Scalar(scalar) => {
            let ScalarEncoding::Fixed { bits, .. } = scalar.encoding else {
                panic!("TSDL has no {scalar:?}");
            };
            let letter = match scalar.kind {
                ScalarKind::Integer { signed: true, .. } => 'i',
                ScalarKind::Integer { .. } => 'u',
                _ => 'f',
            };
            let saves: String = scalar
                .saves
                .iter()
                .map(|key| format!(">{}", key.0))
                .collect();
            format!("{letter}{bits}{saves}{}", roles(&scalar.roles))
        }
        FieldClass::Text(text) => format!("text{}", text.length.map(length).unwrap_or_default()),
        FieldClass::Blob(blob) => format!("blob{}{}", length(blob.length), roles(&blob.roles)),
        FieldClass::Structure(structure) => format!("{{{}}}", sketch_members(structure)),
        FieldClass::Array(array) => length(array.length) + &sketch_class(&array.element),
        FieldClass::Variant(variant) => {
            let option = |option: &VariantOption| {
                let name = option.name.as_deref().unwrap();
                format!("{name}{:?}:{}", option.ranges, sketch_class(&option.class))
            };
            let options: Vec<_> = variant.options.iter().map(option).collect();
            format!("<#{}>({})", variant.selector.0, options.join(" | "))
        }
        FieldClass::Optional(_) => panic!("TSDL has no {class:?}"),
    }
}
