mod classes;
mod damage;
mod locations;

use serde_json::{Value, json};

use super::parse;
use crate::metadata::{FieldClass, Parsed, Severity, TraceClass};

fn sequence(fragments: &[Value]) -> String {
    fragments
        .iter()
        .map(|fragment| format!("\u{1e}{fragment}\n"))
        .collect()
}

/// `fragments` after a preamble and the alias `u8`.
fn metadata(fragments: &[Value]) -> String {
    let start = [
        json!({"type": "preamble", "version": 2}),
        alias("u8", unsigned(8)),
    ];
    sequence(&start) + &sequence(fragments)
}

/// Metadata with one event class.
fn with_payload(members: &[(&str, Value)]) -> String {
    metadata(&[stream(), event(0, structure(members))])
}

fn with(mut object: Value, name: &str, value: Value) -> Value {
    object[name] = value;
    object
}

fn stream() -> Value {
    json!({"type": "data-stream-class"})
}

fn event(id: u64, payload: Value) -> Value {
    json!({"type": "event-record-class", "id": id, "payload-field-class": payload})
}

fn alias(name: &str, class: Value) -> Value {
    json!({"type": "field-class-alias", "name": name, "field-class": class})
}

fn fixed(kind: &str, bits: u32) -> Value {
    json!({"type": format!("fixed-length-{kind}"), "length": bits, "byte-order": "little-endian"})
}

fn unsigned(bits: u32) -> Value {
    fixed("unsigned-integer", bits)
}

fn with_role(bits: u32, role: &str) -> Value {
    with(unsigned(bits), "roles", json!([role]))
}

fn structure(members: &[(&str, Value)]) -> Value {
    let members = members
        .iter()
        .map(|(name, class)| json!({"name": name, "field-class": class}));
    json!({"type": "structure", "member-classes": members.collect::<Value>()})
}

fn array(element: Value) -> Value {
    json!({"type": "static-length-array", "length": 2, "element-field-class": element})
}

fn blob(path: Value) -> Value {
    json!({"type": "dynamic-length-blob", "length-field-location": {"path": path}})
}

fn blob_from(origin: &str, path: Value) -> Value {
    json!({"type": "dynamic-length-blob", "length-field-location": {"origin": origin, "path": path}})
}

fn optional(selector: &str, class: Value) -> Value {
    json!({"type": "optional", "selector-field-location": {"path": [selector]}, "field-class": class})
}

/// Each option is selected by its index.
fn variant(selector: &str, classes: &[Value]) -> Value {
    let options = classes.iter().enumerate();
    let options = options.map(
        |(index, class)| json!({"selector-field-ranges": [[index, index]], "field-class": class}),
    );
    json!({"type": "variant", "selector-field-location": {"path": [selector]}, "options": options.collect::<Value>()})
}

fn clean(text: &str) -> TraceClass {
    let parsed = parse(text);
    assert_eq!(parsed.diagnostics, []);
    parsed.trace.unwrap()
}

/// The severity, the code and the spanned text of each diagnostic.
fn findings(text: &str) -> Vec<(Severity, &'static str, &str)> {
    let diagnostics = parse(text).diagnostics.into_iter();
    diagnostics
        .map(|found| (found.severity, found.code, &text[found.span]))
        .collect()
}

fn codes(text: &str) -> Vec<(Severity, &'static str)> {
    findings(text)
        .into_iter()
        .map(|(severity, code, _)| (severity, code))
        .collect()
}

fn event_ids(parsed: &Parsed) -> Vec<u64> {
    let streams = parsed.trace.iter().flat_map(|trace| &trace.streams);
    streams
        .flat_map(|stream| &stream.events)
        .map(|event| event.id)
        .collect()
}

fn payload(trace: &TraceClass) -> Vec<&FieldClass> {
    let payload = trace.streams[0].events[0].payload.as_ref().unwrap();
    payload.members.iter().map(|member| &member.class).collect()
}
