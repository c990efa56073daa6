use super::*;
use crate::metadata::Severity::{Error, Note};
use crate::metadata::{Key, Length, Structure};

/// One word for each field that saves (`>key`) or uses (`<key`) a key, in decoding order.
fn links(structure: &Structure) -> String {
    fn visit(name: &str, class: &FieldClass, words: &mut Vec<String>) {
        let mut uses = |key: Key| words.push(format!("{name}<{}", key.0));
        match class {
            FieldClass::Scalar(scalar) => {
                words.extend(scalar.saves.iter().map(|key| format!("{name}>{}", key.0)))
            }
            FieldClass::Blob(blob) => {
                if let Length::Dynamic(key) = blob.length {
                    uses(key);
                }
            }
            FieldClass::Text(_) => {}
            FieldClass::Structure(inner) => inner
                .members
                .iter()
                .for_each(|member| visit(&member.name, &member.class, words)),
            FieldClass::Array(array) => visit(name, &array.element, words),
            FieldClass::Optional(optional) => {
                uses(optional.selector);
                visit(name, &optional.class, words);
            }
            FieldClass::Variant(variant) => {
                uses(variant.selector);
                variant
                    .options
                    .iter()
                    .for_each(|option| visit(name, &option.class, words));
            }
        }
    }
    let mut words = Vec::new();
    visit("", &FieldClass::Structure(structure.clone()), &mut words);
    words.join(" ")
}

fn payload_links(members: &[(&str, Value)]) -> String {
    links(
        clean(&with_payload(members)).streams[0].events[0]
            .payload
            .as_ref()
            .unwrap(),
    )
}

#[test]
fn null_leaves_one_structure_and_arrays_do_not_count() {
    let inner = structure(&[
        ("n", json!("u8")),
        ("near", blob(json!(["n"]))),
        ("far", array(blob(json!([null, "n"])))),
        (
            "rooted",
            blob_from("event-record-payload", json!(["list", "n"])),
        ),
        ("back", blob(json!([null, "list", null, "n"]))),
    ]);
    let found = payload_links(&[("n", json!("u8")), ("list", array(array(inner)))]);
    assert_eq!(found, "n>1 n>0 near<0 far<1 rooted<0 back<1");
}

#[test]
fn every_option_saves_unless_the_dependent_is_in_one() {
    let inside = (
        "inside",
        blob_from("event-record-payload", json!(["v", "n"])),
    );
    let options = [
        structure(&[("n", json!("u8"))]),
        structure(&[("n", json!("u8")), inside]),
    ];
    let members = [
        ("s", json!("u8")),
        ("v", variant("s", &options)),
        ("after", blob(json!(["v", "n"]))),
    ];
    assert_eq!(
        payload_links(&members),
        "s>0 v<0 n>2 n>1 n>2 inside<1 after<2"
    );
}

#[test]
fn optionals_nest_and_can_hold_a_length() {
    let members = [
        ("a", fixed("boolean", 8)),
        ("b", fixed("boolean", 8)),
        ("n", optional("a", optional("b", json!("u8")))),
        ("data", blob(json!(["n"]))),
    ];
    assert_eq!(payload_links(&members), "a>0 b>1 n<0 n<1 n>2 data<2");
}

#[test]
fn selectors_carry_their_sign() {
    let trace = clean(&with_payload(&[
        ("s", fixed("signed-integer", 8)),
        (
            "o",
            with(
                optional("s", json!("u8")),
                "selector-field-ranges",
                json!([[-2, 3]]),
            ),
        ),
        ("v", variant("s", &[json!("u8")])),
    ]));
    let [
        _,
        FieldClass::Optional(optional),
        FieldClass::Variant(variant),
    ] = payload(&trace)[..]
    else {
        panic!("{trace:?}");
    };
    assert_eq!(optional.ranges, Some(vec![(-2, 3)]));
    assert!(optional.selector_signed && variant.selector_signed);
}

#[test]
fn events_share_the_key_of_a_field_of_their_stream() {
    let context = structure(&[("n", json!("u8"))]);
    let mut fragments = vec![with(stream(), "packet-context-field-class", context)];
    let payload = structure(&[("data", blob_from("packet-context", json!(["n"])))]);
    fragments.extend((0..50).map(|id| event(id, payload.clone())));
    let trace = clean(&metadata(&fragments));
    assert_eq!(trace.key_count, 1);
    assert_eq!(
        links(trace.streams[0].packet_context.as_ref().unwrap()),
        "n>0"
    );
    assert_eq!(
        links(trace.streams[0].events[49].payload.as_ref().unwrap()),
        "data<0"
    );
}

#[test]
fn an_alias_is_resolved_at_each_use() {
    let pair = structure(&[("n", json!("u8")), ("data", json!("bytes"))]);
    let text = metadata(&[
        alias("bytes", blob(json!(["n"]))),
        stream(),
        event(0, structure(&[("a", pair.clone()), ("b", pair)])),
        with(
            event(1, structure(&[("data", json!("bytes"))])),
            "name",
            json!("lone"),
        ),
    ]);
    let parsed = parse(&text);
    assert_eq!(event_ids(&parsed), [0]);
    let events = &parsed.trace.as_ref().unwrap().streams[0].events;
    assert_eq!(
        links(events[0].payload.as_ref().unwrap()),
        "n>0 data<0 n>1 data<1"
    );
    assert_eq!(
        parsed.diagnostics[0].message,
        "fragment 3 (field-class-alias \"bytes\"), at field-class.length-field-location.path[0]: \
         no member is named \"n\" at this point of the path \
         (as used in fragment 6 (event-record-class \"lone\"))"
    );
}

#[test]
fn refuses_locations_that_lead_nowhere() {
    let signed = fixed("signed-integer", 8);
    let holder = structure(&[("n", json!("u8"))]);
    for (dependent, severity, code) in [
        (blob(json!(["nope"])), Error, "location-not-found"),
        (blob(json!(["n", "n"])), Error, "location-not-found"),
        (blob(json!([null, "n"])), Error, "location-not-found"),
        (
            blob_from("packet-header", json!(["n"])),
            Error,
            "location-not-found",
        ),
        (blob(json!(["x"])), Error, "location-not-before"),
        (array(blob(json!(["x"]))), Error, "location-not-before"),
        (blob(json!(["later"])), Error, "location-not-before"),
        (blob(json!(["list"])), Error, "location-in-array"),
        (blob(json!(["signed"])), Error, "location-type"),
        (variant("mixed", &[json!("u8")]), Error, "location-type"),
        (optional("n", json!("u8")), Error, "missing-property"),
        (
            blob(json!(["partial", "n"])),
            Note,
            "location-may-be-absent",
        ),
    ] {
        let text = with_payload(&[
            ("n", json!("u8")),
            ("signed", signed.clone()),
            ("list", array(json!("u8"))),
            ("mixed", variant("n", &[json!("u8"), signed.clone()])),
            ("partial", variant("n", &[json!("u8"), holder.clone()])),
            ("x", dependent.clone()),
            ("later", json!("u8")),
        ]);
        assert_eq!(codes(&text), [(severity, code)], "{dependent}");
    }
}
