//! Limits, cuts and random damage.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::{ast, syntax};
use super::traces::FULL;
use super::*;

fn codes(text: &str) -> Vec<&'static str> {
    parse(text)
        .diagnostics
        .iter()
        .map(|each| each.code)
        .collect()
}

#[test]
fn nesting_is_limited_within_a_small_stack() {
    // Each makes a payload of `depth` levels, counting the payload itself and the integer.
    let shapes: [fn(usize) -> String; 4] = [
        |depth| {
            format!(
                "{} u8 a; {}",
                "struct {".repeat(depth - 2),
                "} a;".repeat(depth - 2)
            )
        },
        |depth| {
            format!(
                "enum : u8 {{ a }} t; {} u8 a; {}",
                "variant <t> {".repeat(depth - 2),
                "} a;".repeat(depth - 2)
            )
        },
        |depth| format!("u8 a{};", "[1]".repeat(depth - 2)),
        |depth| {
            let alias = |level| format!("typedef struct {{ t{} a; }} t{level};", level - 1);
            format!(
                "typedef u8 t2; {} t{depth} a;",
                (3..=depth).map(alias).collect::<String>()
            )
        },
    ];
    let test = move || {
        for shape in shapes {
            assert_eq!(event_names(&event_with(&shape(limits::NESTING))), ["e"]);
            for depth in [limits::NESTING + 1, 5000] {
                assert_eq!(codes(&event_with(&shape(depth))), ["too-deep"]);
            }
        }
        assert_eq!(codes(&event_with(&"enum : ".repeat(5000))), ["too-deep"]);
        let parentheses = format!("u8 a[{}1{}];", "(".repeat(50_000), ")".repeat(50_000));
        assert_eq!(event_names(&event_with(&parentheses)), ["e"]);
    };
    let thread = std::thread::Builder::new().stack_size(1 << 20).spawn(test);
    thread.unwrap().join().unwrap();
}

#[test]
fn aliases_cannot_ask_for_billions_of_fields() {
    let alias = |level| format!("typedef struct {{ t{} a, b; }} t{level};", level - 1);
    let aliases: String = (1..=100).map(alias).collect();
    assert_eq!(
        codes(&event_with(&format!("typedef u8 t0; {aliases} t100 a;"))),
        ["too-many-fields"]
    );
}

#[test]
fn many_events_may_share_their_fields() {
    let fields: String = (0..20).map(|number| format!("u8 f{number};")).collect();
    let event = |id| format!("event {{ name = e; id = {id}; fields := struct all; }};");
    let events: String = (0..10_000).map(event).collect();
    let header = "stream { event.header := struct { u32 id; }; };";
    let text = with_prelude(&format!("struct all {{ {fields} }}; {header} {events}"));
    assert_eq!(event_names(&text).len(), 10_000);
}

#[test]
fn notes_do_not_crowd_out_an_error() {
    let text = with_prelude(&format!(
        "event {{ name = e; {} id = x; }};",
        "what = 1;".repeat(999)
    ));
    let codes = codes(&text);
    assert_eq!(
        (codes.len(), codes.last()),
        (limits::DIAGNOSTICS, Some(&"invalid-value"))
    );
}

#[test]
fn a_cut_keeps_exactly_the_events_before_it() {
    let whole = clean(FULL).streams.remove(0).events;
    let ends: Vec<_> = FULL.match_indices("\n};").map(|(at, _)| at + 2).collect();
    let event_ends = &ends[ends.len() - whole.len()..];
    for cut in 0..FULL.len() {
        let Parsed { trace, diagnostics } = parse(&FULL[..cut]);
        let streams = trace.into_iter().flat_map(|trace| trace.streams);
        let events: Vec<_> = streams.flat_map(|stream| stream.events).collect();
        let complete = event_ends.iter().filter(|&&end| end <= cut).count();
        assert_eq!(events, whole[..complete], "cut at {cut}");
        assert!(diagnostics.len() <= 2, "cut at {cut}: {diagnostics:#?}");
    }
}

/// Checks that every key is in range and saved before it is used.
fn check_keys(class: &FieldClass, saved: &mut [bool]) {
    let needs = |length: Length, saved: &[bool]| {
        assert!(!matches!(length, Length::Dynamic(key) if !saved[key.0 as usize]));
    };
    match class {
        FieldClass::Scalar(scalar) => scalar
            .saves
            .iter()
            .for_each(|key| saved[key.0 as usize] = true),
        FieldClass::Text(text) => text
            .length
            .into_iter()
            .for_each(|length| needs(length, saved)),
        FieldClass::Structure(structure) => structure
            .members
            .iter()
            .for_each(|each| check_keys(&each.class, saved)),
        FieldClass::Array(array) => {
            needs(array.length, saved);
            check_keys(&array.element, saved);
        }
        FieldClass::Variant(variant) => {
            needs(Length::Dynamic(variant.selector), saved);
            variant
                .options
                .iter()
                .for_each(|each| check_keys(&each.class, saved));
        }
        FieldClass::Blob(_) | FieldClass::Optional(_) => {}
    }
}

fn check_invariants(text: &str) {
    let Parsed { trace, diagnostics } = parse(text);
    assert!(
        diagnostics
            .iter()
            .all(|each| text.get(each.span.clone()).is_some())
    );
    let has_error = diagnostics
        .iter()
        .any(|each| each.severity == Severity::Error);
    let Some(trace) = trace else {
        return assert!(has_error, "{text}");
    };
    assert!(
        trace
            .clocks
            .iter()
            .all(|clock| clock.offset_cycles < clock.frequency)
    );
    for stream in &trace.streams {
        assert!(stream.clock.is_none_or(|clock| clock < trace.clocks.len()));
        for event in &stream.events {
            let mut saved = vec![false; trace.key_count as usize];
            let roots = [
                &trace.packet_header,
                &stream.packet_context,
                &stream.event_header,
                &stream.common_context,
                &event.specific_context,
                &event.payload,
            ];
            for member in roots.into_iter().flatten().flat_map(|root| &root.members) {
                check_keys(&member.class, &mut saved);
            }
        }
    }
    // An event is never dropped in silence.
    let is_event = |each: &&ast::Statement<'_>| matches!(&each.kind, ast::StatementKind::Block(block) if block.kind == ast::BlockKind::Event);
    let declared = syntax(text).0.statements.iter().filter(is_event).count();
    let kept: usize = trace.streams.iter().map(|stream| stream.events.len()).sum();
    assert!(has_error || kept == declared, "{text}");
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "", "", " ", "\n", "{", "}", "};", ";", ",", "[", "]", "(", ")", "<", ">", "=", ":=", ":", ".",
    "...", "*", "-", "\"", "'", "\\", "\\x", "\\u12", "/*", "*/", "//", "#", "\0", "é", "“", "L\"", "_",
    "0", "1", "65", "0x", "18446744073709551615", " struct ", " variant ", " enum ", " typedef ",
    " typealias ", " const ", " event {", " stream {", " u8 ", " id", " n", ":3", "[n]", " align(",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn mutations_keep_the_invariants(
        edits in prop::collection::vec((0..FULL.len(), 0..6usize, prop::sample::select(PIECES)), 1..4),
    ) {
        let mut bytes = FULL.as_bytes().to_vec();
        for (at, removed, piece) in edits {
            let at = at.min(bytes.len());
            bytes.splice(at..(at + removed).min(bytes.len()), piece.bytes());
        }
        check_invariants(&String::from_utf8_lossy(&bytes));
    }
}
