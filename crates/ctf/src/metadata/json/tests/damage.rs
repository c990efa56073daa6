use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::metadata::Severity::{Departure, Error};
use crate::metadata::{Key, Length, limits};

fn sample_fragments() -> Vec<Value> {
    let header = structure(&[("magic", with_role(32, "packet-magic-number"))]);
    let event_header = structure(&[
        ("id", with_role(8, "event-record-class-id")),
        ("time", with_role(64, "default-clock-timestamp")),
    ]);
    let choice = variant(
        "n",
        &[
            json!("u8"),
            with(unsigned(16), "mappings", json!({"é": [[1, 2]]})),
        ],
    );
    vec![
        json!({"type": "preamble", "version": 2}),
        alias("u8", unsigned(8)),
        json!({"type": "trace-class", "packet-header-field-class": header}),
        json!({"type": "clock-class", "id": "c", "frequency": 9, "offset-from-origin": {"seconds": 1, "cycles": 2}}),
        json!({"type": "data-stream-class", "default-clock-class-id": "c", "event-record-header-field-class": event_header}),
        event(
            0,
            structure(&[
                ("n", json!("u8")),
                ("v", choice),
                ("data", array(blob(json!(["v"])))),
            ]),
        ),
        event(
            1,
            structure(&[
                ("on", fixed("boolean", 8)),
                (
                    "x",
                    optional("on", blob_from("event-record-header", json!(["id"]))),
                ),
            ]),
        ),
        event(
            2,
            structure(&[("text", json!({"type": "null-terminated-string"}))]),
        ),
    ]
}

fn pretty(fragments: &[Value]) -> String {
    fragments
        .iter()
        .map(|fragment| format!("\u{1e}{fragment:#}\n"))
        .collect()
}

#[test]
fn line_ends_blank_lines_and_a_byte_order_mark_cost_nothing() {
    let text = pretty(&sample_fragments());
    let saved = format!("\u{feff}\r\n{}\u{1e}\r\n", text.replace('\n', "\r\n\r\n"));
    let saved = crate::metadata::container::unwrap(saved.as_bytes()).text;
    assert_eq!(clean(&saved), clean(&text));
    assert_eq!(clean(text.trim_end()), clean(&text));
}

#[test]
fn other_framings_are_read_with_one_departure() {
    let text = pretty(&sample_fragments());
    for (framed, code) in [
        (text.replace('\u{1e}', ""), "missing-separator"),
        (
            Value::from(sample_fragments()).to_string(),
            "missing-separator",
        ),
        (format!("/* CTF 2 */\n{text}"), "leading-text"),
    ] {
        assert_eq!(codes(&framed), [(Departure, code)]);
        assert_eq!(parse(&framed).trace, Some(clean(&text)));
    }
}

#[test]
fn a_syntax_error_costs_one_fragment_with_or_without_separators() {
    let text = pretty(&sample_fragments()).replace("\"on\",", "?on,");
    assert_eq!(findings(&text), [(Error, "json-syntax", "?")]);
    assert_eq!(event_ids(&parse(&text)), [0, 2]);
    assert_eq!(event_ids(&parse(&text.replace('\u{1e}', ""))), [0, 2]);
}

#[test]
fn a_text_cut_anywhere_keeps_the_events_before_the_cut() {
    let fragments = sample_fragments();
    let text = sequence(&fragments);
    let ends: Vec<_> = (6..=8)
        .map(|count| sequence(&fragments[..count]).len() - 1)
        .collect();
    for (cut, _) in text.char_indices().step_by(3) {
        let parsed = parse(&text[..cut]);
        assert_eq!(
            event_ids(&parsed).len(),
            ends.iter().filter(|end| **end <= cut).count()
        );
    }
    assert_eq!(
        codes(&text[..text.len() - 9]),
        [(Error, "truncated-fragment")]
    );
}

#[test]
fn fragments_out_of_order_still_serve() {
    let mut fragments = sample_fragments();
    let expected = clean(&sequence(&fragments));
    fragments[..5].reverse();
    fragments.rotate_left(5);
    let text = sequence(&fragments);
    assert_eq!(parse(&text).trace, Some(expected));
    let mut found = codes(&text);
    found.sort();
    found.dedup();
    assert_eq!(
        found,
        [
            (Departure, "fragment-order"),
            (Departure, "missing-preamble")
        ]
    );
}

#[test]
fn the_first_of_two_definitions_holds() {
    let first = event(0, structure(&[]));
    let text = metadata(&[
        stream(),
        first.clone(),
        first,
        event(0, structure(&[("x", json!("u8"))])),
    ]);
    assert_eq!(
        codes(&text),
        [
            (Departure, "duplicate-fragment"),
            (Error, "duplicate-fragment")
        ]
    );
    assert!(payload(&parse(&text).trace.unwrap()).is_empty());
}

#[test]
fn reports_each_mistake_once_with_its_path() {
    let faulty = structure(&[
        ("a", unsigned(0)),
        ("b", blob(json!(["c"]))),
        ("d", blob(json!(["a"]))),
    ]);
    let text = metadata(&[
        alias("bad", with(unsigned(8), "byte-order", json!("le"))),
        stream(),
        event(0, structure(&[("x", json!("bad"))])),
        with(event(1, faulty), "name", json!("e")),
        event(2, structure(&[])),
    ]);
    let expected = [
        (Error, "invalid-value", "\"le\""),
        (Error, "invalid-value", "0"),
        (Error, "location-not-found", "\"c\""),
    ];
    assert_eq!(findings(&text), expected);
    let parsed = parse(&text);
    assert_eq!(event_ids(&parsed), [2]);
    assert_eq!(
        parsed.diagnostics[1].message,
        "fragment 6 (event-record-class \"e\"), at payload-field-class.member-classes[\"a\"]\
         .field-class.length: found 0, expected a number of bits, an integer above 0"
    );
}

#[test]
fn a_faulty_clock_costs_only_the_times() {
    let text = sequence(&sample_fragments()).replace("\"frequency\":9", "\"frequency\":0");
    assert_eq!(findings(&text), [(Error, "invalid-value", "0")]);
    let parsed = parse(&text);
    assert_eq!(event_ids(&parsed), [0, 1, 2]);
    assert_eq!(parsed.trace.unwrap().streams[0].clock, None);
}

#[test]
fn nothing_is_decoded_when_the_layout_of_packets_is_unknown() {
    let text = sequence(&sample_fragments());
    for (from, to, code) in [
        ("\"version\":2", "\"version\":3", "invalid-value"),
        (
            "\"version\":2",
            r#""version":2,"extensions":{"a":{"b":null}}"#,
            "unsupported-extension",
        ),
        ("\"length\":32", "\"length\":0", "invalid-value"),
        ("\"length\":32", "\"length\" 32", "json-syntax"),
        (&text, "", "missing-stream-class"),
    ] {
        let text = text.replace(from, to);
        assert_eq!(codes(&text), [(Error, code)]);
        assert_eq!(parse(&text).trace, None);
    }
}

/// Structures `levels` deep, the innermost of which depends on a member of the outermost.
fn nested(levels: usize) -> String {
    let open = r#"{"type":"structure","member-classes":[{"name":"n","field-class":"u8"},{"name":"x","field-class":"#;
    let leaf = blob_from("event-record-payload", json!(["n"]));
    let class = format!("{}{leaf}{}", open.repeat(levels), "}]}".repeat(levels));
    metadata(&[stream(), event(0, json!("HERE"))]).replace("\"HERE\"", &class)
}

#[test]
fn nesting_is_limited_and_fits_a_small_stack() {
    let check = || {
        assert_eq!(clean(&nested(limits::NESTING - 1)).key_count, 1);
        for levels in [limits::NESTING, 1000] {
            assert!(codes(&nested(levels)).contains(&(Error, "nesting-limit")));
        }
        let mut fragments = vec![alias("0", json!("u8")), stream()];
        fragments.extend(
            (1..1000).map(|level| alias(&level.to_string(), array(json!((level - 1).to_string())))),
        );
        assert_eq!(
            findings(&metadata(&fragments))[0],
            (Error, "nesting-limit", "\"127\"")
        );
    };
    std::thread::Builder::new()
        .stack_size(1 << 20)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn deep_nesting_is_refused_at_the_outermost_class() {
    let text = nested(20_000);
    let found = findings(&text);
    assert_eq!((found.len(), found[0].1), (1, "nesting-limit"));
    assert_eq!(found[0].2.matches("member-classes").count(), 20_000);
}

#[test]
fn aliases_cannot_multiply_without_bound() {
    let long_name = structure(&[(&"x".repeat(1 << 16), json!("u8"))]);
    for (leaf, doublings) in [(json!("u8"), 100), (long_name, 13)] {
        let mut fragments = vec![alias("0", leaf)];
        for level in 1..=doublings {
            let half = json!((level - 1).to_string());
            fragments.push(alias(
                &level.to_string(),
                structure(&[("a", half.clone()), ("b", half)]),
            ));
        }
        fragments.extend([
            stream(),
            event(0, json!(doublings.to_string())),
            event(1, json!("2")),
        ]);
        let text = metadata(&fragments);
        assert_eq!(codes(&text), [(Error, "size-limit")]);
        assert_eq!(event_ids(&parse(&text)), [1]);
    }
}

#[test]
fn errors_outlast_a_flood_of_departures() {
    let mut fragments = vec![stream(); 500];
    fragments.push(event(0, json!(1)));
    let found = codes(&metadata(&fragments));
    assert_eq!(found.len(), limits::DIAGNOSTICS);
    assert_eq!(
        found[found.len() - 2..],
        [
            (Error, "invalid-value"),
            (Departure, "too-many-diagnostics")
        ]
    );
}

/// Checks that each key is saved before it is used.
fn check_keys(class: &FieldClass, saved: &mut Vec<Key>) {
    let dynamic = |length| match length {
        Length::Dynamic(key) => Some(key),
        Length::Static(_) => None,
    };
    let (key, inner) = match class {
        FieldClass::Scalar(scalar) => return saved.extend(&scalar.saves),
        FieldClass::Text(text) => (text.length.and_then(dynamic), vec![]),
        FieldClass::Blob(blob) => (dynamic(blob.length), vec![]),
        FieldClass::Structure(it) => (None, it.members.iter().map(|it| &it.class).collect()),
        FieldClass::Array(array) => (dynamic(array.length), vec![&array.element]),
        FieldClass::Optional(optional) => (Some(optional.selector), vec![&optional.class]),
        FieldClass::Variant(it) => (
            Some(it.selector),
            it.options.iter().map(|it| &it.class).collect(),
        ),
    };
    assert!(key.is_none_or(|key| saved.contains(&key)));
    inner.into_iter().for_each(|class| check_keys(class, saved));
}

fn check_soundness(text: &str) {
    let parsed = parse(text);
    assert!(
        parsed
            .diagnostics
            .iter()
            .all(|found| text.get(found.span.clone()).is_some())
    );
    let Some(trace) = &parsed.trace else {
        return assert!(
            parsed
                .diagnostics
                .iter()
                .any(|found| found.severity == Error)
        );
    };
    assert!(
        trace
            .clocks
            .iter()
            .all(|clock| clock.offset_cycles < clock.frequency)
    );
    for stream in &trace.streams {
        for event in &stream.events {
            let mut saved = Vec::new();
            let outer = [
                &trace.packet_header,
                &stream.packet_context,
                &stream.event_header,
            ];
            let inner = [
                &stream.common_context,
                &event.specific_context,
                &event.payload,
            ];
            for member in outer
                .into_iter()
                .chain(inner)
                .flatten()
                .flat_map(|scope| &scope.members)
            {
                check_keys(&member.class, &mut saved);
            }
            assert!(saved.iter().all(|key| key.0 < trace.key_count));
        }
    }
}

/// The JSON pointer of every value in `value`.
fn pointers(value: &Value, prefix: &str) -> Vec<String> {
    let steps: Vec<(String, &Value)> = match value {
        Value::Object(map) => map
            .iter()
            .map(|(name, value)| (name.clone(), value))
            .collect(),
        Value::Array(values) => (0..)
            .map(|index: u32| index.to_string())
            .zip(values)
            .collect(),
        _ => Vec::new(),
    };
    let below = steps
        .into_iter()
        .flat_map(|(step, value)| pointers(value, &format!("{prefix}/{step}")));
    below.chain([prefix.to_owned()]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn mutated_text_gives_a_sound_trace(
        edits in prop::collection::vec(
            (any::<Index>(), 0..6usize, select(vec!["", "\u{1e}", "\"", "\\ud800", "é", "\n{", "}", "[", ",", "-", "9"])),
            1..4,
        ),
        stripped: bool,
    ) {
        let mut characters: Vec<char> = pretty(&sample_fragments()).chars().collect();
        characters.retain(|character| *character != ' ' && !(stripped && *character == '\u{1e}'));
        for (place, length, insertion) in edits {
            let start = place.index(characters.len() - length);
            characters.splice(start..start + length, insertion.chars());
        }
        check_soundness(&String::from_iter(characters));
    }

    #[test]
    fn moved_values_give_a_sound_trace(edits in prop::collection::vec(any::<(Index, Index)>(), 1..3)) {
        let mut all = Value::from(sample_fragments());
        let extremes = json!([null, [], {}, 0, u64::MAX, i64::MIN, 65, "", all]);
        let donors = pointers(&extremes, "");
        for (from, to) in edits {
            let mut places = pointers(&all, "");
            places.pop();
            let place: &String = to.get(&places);
            *all.pointer_mut(place).unwrap() = extremes.pointer(from.get::<String>(&donors)).unwrap().clone();
        }
        check_soundness(&sequence(all.as_array().unwrap()));
    }
}
