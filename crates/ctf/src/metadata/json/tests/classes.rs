use super::*;
use crate::metadata::Severity::{Departure, Error, Note};
use crate::metadata::*;

fn scalar(class: &FieldClass) -> &Scalar {
    let FieldClass::Scalar(scalar) = class else {
        panic!("{class:?}")
    };
    scalar
}

fn mapping(label: &str, low: i128, high: i128) -> Mapping {
    Mapping {
        label: label.to_owned(),
        ranges: vec![(low, high)],
    }
}

#[test]
fn a_payload_can_be_an_alias_and_use_others() {
    let aliased = metadata(&[
        alias("byte", json!("u8")),
        alias(
            "pair",
            structure(&[("n", json!("byte")), ("data", blob(json!(["n"])))]),
        ),
        stream(),
        event(0, json!("pair")),
    ]);
    let inline = with_payload(&[("n", unsigned(8)), ("data", blob(json!(["n"])))]);
    assert_eq!(clean(&aliased), clean(&inline));
    assert_eq!(scalar(payload(&clean(&aliased))[0]).saves, [Key(0)]);
}

#[test]
fn reads_numbers() {
    let big = with(
        fixed("signed-integer", 5),
        "byte-order",
        json!("big-endian"),
    );
    let trace = clean(&with_payload(&[
        (
            "a",
            with(
                with(big.clone(), "bit-order", json!("first-to-last")),
                "alignment",
                json!(4),
            ),
        ),
        ("b", with(big, "bit-order", json!("last-to-first"))),
        (
            "c",
            json!({"type": "variable-length-unsigned-integer", "preferred-display-base": 16,
            "mappings": {"z": [[0, 0]], "a": [[1, u64::MAX]]}}),
        ),
        (
            "d",
            with(
                fixed("bit-map", 8),
                "flags",
                json!({"z": [[0, 1]], "a": [[1, 7]]}),
            ),
        ),
        ("e", fixed("boolean", 1)),
        ("f", fixed("floating-point-number", 128)),
    ]));
    let fields: Vec<_> = payload(&trace).into_iter().map(scalar).collect();
    let big = |align, reversed| ScalarEncoding::Fixed {
        bits: 5,
        align,
        byte_order: ByteOrder::Big,
        reversed,
    };
    assert_eq!(fields[0].encoding, big(4, true));
    assert_eq!(fields[1].encoding, big(1, false));
    assert_eq!(fields[2].encoding, ScalarEncoding::Leb128);
    let mappings = vec![mapping("z", 0, 0), mapping("a", 1, u64::MAX.into())];
    assert_eq!(
        fields[2].kind,
        ScalarKind::Integer {
            signed: false,
            base: 16,
            mappings
        }
    );
    let flags = vec![mapping("a", 1, 7), mapping("z", 0, 1)];
    assert_eq!(fields[3].kind, ScalarKind::BitArray { flags });
    assert_eq!(fields[4].kind, ScalarKind::Boolean);
    assert_eq!(fields[5].kind, ScalarKind::Float);
}

#[test]
fn reads_strings() {
    let trace = clean(&with_payload(&[
        ("a", json!({"type": "null-terminated-string"})),
        (
            "b",
            json!({"type": "static-length-string", "length": 6, "encoding": "utf-16be"}),
        ),
    ]));
    let text = |length, encoding| {
        FieldClass::Text(Text {
            length,
            encoding,
            align: 8,
        })
    };
    let wide = text(Some(Length::Static(6)), TextEncoding::Utf16(ByteOrder::Big));
    assert_eq!(payload(&trace), [&text(None, TextEncoding::Utf8), &wide]);
}

#[test]
fn reads_the_trace_its_clocks_and_its_events() {
    let uuid =
        json!({"type": "static-length-blob", "length": 16, "roles": ["metadata-stream-uuid"]});
    let trace = clean(&sequence(&[
        json!({"type": "preamble", "version": 2, "uuid": vec![7; 16], "extensions": {"none": {}}}),
        json!({"type": "trace-class", "name": "t", "environment": {"z": -1, "a": "\"é\""},
            "packet-header-field-class": structure(&[("m", with_role(32, "packet-magic-number")), ("u", uuid)])}),
        json!({"type": "clock-class", "id": "a", "frequency": 1, "origin": {"name": "n", "uid": "u"}}),
        json!({"type": "clock-class", "id": "b", "frequency": 1000, "origin": "unix-epoch",
            "offset-from-origin": {"seconds": -3, "cycles": 999}}),
        json!({"type": "data-stream-class", "id": 4, "default-clock-class-id": "b",
            "event-record-header-field-class": structure(&[("t", with_role(27, "default-clock-timestamp"))])}),
        json!({"type": "event-record-class", "data-stream-class-id": 4, "id": 9, "name": "e", "attributes": {
            "lttng.org,2009": {"log-level": "alert", "emf-uri": "uri"},
            "babeltrace.org,2020": {"log-level": "debug:line"}}}),
    ]));
    assert_eq!((trace.version, trace.uuid), (Version::Ctf2, Some([7; 16])));
    assert_eq!(trace.identity.name.as_deref(), Some("t"));
    let env = [
        ("z".into(), EnvValue::Integer(-1)),
        ("a".into(), EnvValue::Text("\"é\"".into())),
    ];
    assert_eq!(trace.env, env);
    let uuid = FieldClass::Blob(Blob {
        length: Length::Static(16),
        roles: vec![Role::MetadataUuid],
    });
    assert_eq!(trace.packet_header.unwrap().members[1].class, uuid);
    assert!(matches!(trace.clocks[0].origin, ClockOrigin::Named(_)));
    assert_eq!(trace.clocks[1].origin, ClockOrigin::UnixEpoch);
    assert_eq!(
        (
            trace.clocks[1].offset_seconds,
            trace.clocks[1].offset_cycles
        ),
        (-3, 999)
    );
    let stream = &trace.streams[0];
    assert_eq!((stream.id, stream.clock), (4, Some(1)));
    assert_eq!(
        scalar(&stream.event_header.as_ref().unwrap().members[0].class).roles,
        [Role::Timestamp]
    );
    let event = &stream.events[0];
    assert_eq!(
        (event.id, event.log_level, event.emf_uri.as_deref()),
        (9, Some(13), Some("uri"))
    );
}

#[test]
fn cycles_outside_a_second_carry_into_the_seconds() {
    for (cycles, expected) in [(2500, (3, 500)), (-1, (0, 999))] {
        let offset = json!({"seconds": 1, "cycles": cycles});
        let clock = json!({"type": "clock-class", "id": "c", "frequency": 1000, "offset-from-origin": offset});
        let text = metadata(&[clock, stream()]);
        assert_eq!(codes(&text), [(Departure, "invalid-value")]);
        let clock = &parse(&text).trace.unwrap().clocks[0];
        assert_eq!((clock.offset_seconds, clock.offset_cycles), expected);
    }
}

#[test]
fn a_role_that_cannot_apply_is_dropped() {
    for (role, code) in [
        ("packet-total-length", "misplaced-role"),
        ("default-clock-timestamp", "unfit-role"),
    ] {
        let header = structure(&[("x", with_role(8, role))]);
        let text = metadata(&[with(stream(), "event-record-header-field-class", header)]);
        assert_eq!(
            findings(&text),
            [(Departure, code, &*format!("\"{role}\""))]
        );
        let header = parse(&text)
            .trace
            .unwrap()
            .streams
            .remove(0)
            .event_header
            .unwrap();
        assert_eq!(scalar(&header.members[0].class).roles, []);
    }
}

#[test]
fn checks_the_roles_of_the_packet_header() {
    let check = |members: &[(&str, Value)]| {
        let trace = json!({"type": "trace-class", "packet-header-field-class": structure(members)});
        codes(&metadata(&[trace, stream()]))
    };
    let magic = |bits| ("magic", with_role(bits, "packet-magic-number"));
    let uuid =
        json!({"type": "static-length-blob", "length": 16, "roles": ["metadata-stream-uuid"]});
    assert_eq!(check(&[magic(16)]), [(Departure, "unfit-role")]);
    assert_eq!(
        check(&[("x", unsigned(8)), magic(32)]),
        [(Departure, "misplaced-role")]
    );
    assert_eq!(check(&[("uuid", uuid)]), [(Departure, "unfit-role")]);
    assert_eq!(
        check(&[("x", with_role(8, "stream_id"))]),
        [(Error, "invalid-value")]
    );
}

#[test]
fn a_mistake_costs_the_event_only_if_decoding_depends_on_it() {
    let u8_with = |name, value| with(unsigned(8), name, value);
    let mut overlapping = variant("n", &[unsigned(8), unsigned(8)]);
    overlapping["options"][1]["selector-field-ranges"] = json!([[5, 6], [-1, 0]]);
    for (class, severity, code) in [
        (u8_with("colour", json!(1)), Departure, "unknown-property"),
        (u8_with("length", json!(8.0)), Departure, "invalid-value"),
        (u8_with("length", json!(8.5)), Error, "invalid-value"),
        (
            u8_with("alignment", json!(null)),
            Departure,
            "invalid-value",
        ),
        (u8_with("alignment", json!(6)), Error, "invalid-value"),
        (
            u8_with("mappings", json!({"a": [[2, 1]]})),
            Departure,
            "invalid-value",
        ),
        (
            u8_with("extensions", json!({"a": {"b": 1}})),
            Error,
            "undeclared-extension",
        ),
        (
            with(fixed("bit-map", 8), "flags", json!({"a": [[8, 8]]})),
            Note,
            "flag-out-of-range",
        ),
        (unsigned(128), Departure, "wide-integer"),
        (fixed("boolean", 65), Error, "unsupported-length"),
        (fixed("floating-point-number", 24), Error, "invalid-value"),
        (
            structure(&[("a", unsigned(8)), ("a", unsigned(8))]),
            Departure,
            "duplicate-name",
        ),
        (
            json!({"type": "static-length-blob"}),
            Error,
            "missing-property",
        ),
        (json!("u9"), Error, "unknown-alias"),
        (overlapping, Error, "overlapping-options"),
    ] {
        let text = with_payload(&[("n", unsigned(8)), ("x", class)]);
        assert_eq!(codes(&text), [(severity, code)], "{text}");
        assert_eq!(
            event_ids(&parse(&text)).is_empty(),
            severity == Error,
            "{text}"
        );
    }
}
