//! Each mistake is reported once, at its line, and costs only what it touches.

use super::*;

/// Puts `middle` on line 4, between two sound events.
fn between_events(middle: &str) -> String {
    with_prelude(&format!(
        "stream {{ event.header := struct {{ u8 id; }}; }};\n\
         event {{ name = a; id = 0; }};\n{middle}\nevent {{ name = z; id = 9; }};"
    ))
}

fn in_event(fields: &str) -> String {
    format!("event {{ name = m; id = 1; fields := struct {{ {fields} }}; }};")
}

#[track_caller]
fn check(middle: &str, severity: &str, code: &str, names: &[&str]) {
    let text = between_events(middle);
    assert_eq!(
        findings(&text),
        [format!("4 {severity} {code}")],
        "{middle}"
    );
    assert_eq!(event_names(&text), names, "{middle}");
}

#[test]
fn an_error_in_a_field_costs_its_event() {
    let cases = [
        ("char a; char b; u8 c[a];", "unknown-type"),
        ("struct s { struct s a; } b;", "unknown-type"),
        ("enum { x } a;", "unknown-type"),
        ("integr { size = 8; } a;", "unknown-type-kind"),
        ("u8 a; u8 a;", "duplicate-field"),
        ("u8 a[n]; u8 n;", "unknown-field"),
        ("u8 a[a];", "unknown-field"),
        ("u8 a[env.n];", "unknown-field"),
        ("struct { u8 n; } s[2]; u8 a[s.n];", "unknown-field"),
        ("string n; u8 a[n];", "length-type"),
        ("u8 t; variant <t> { u8 x; } v;", "tag-type"),
        ("variant { u8 x; } v;", "missing-tag"),
        ("u8;", "missing-name"),
        ("u8 a[-1];", "invalid-value"),
        ("u8 a[];", "syntax"),
        ("u8 a[09];", "invalid-number"),
        ("u8 a[18446744073709551616];", "number-too-large"),
        ("u8 a@;", "stray-character"),
        ("integer { align = 8; } a;", "missing-attribute"),
        ("integer { size = 0; } a;", "invalid-value"),
        ("integer { size = 5000; } a;", "too-wide"),
        ("integer { size = 8; align = 3; } a;", "invalid-value"),
        ("integer { size = 8; size = 9; } a;", "duplicate-attribute"),
        ("integer { size 8; } a; u8 b[a];", "syntax"),
        ("integer { size = 8; a; u8 b;", "unclosed-brace"),
        (
            "floating_point { exp_dig = 8; mant_dig = 23; } a;",
            "unknown-float",
        ),
        ("typedef string s; enum : s { x } a;", "enum-container"),
        ("enum : u8 { x y, z } a;", "syntax"),
        ("enum : u8 { x, y a; u8 b;", "syntax"),
        ("u8 a; \0 u8 b;", "null-character"),
        ("u8 a; /* \0 */ u8 b;", "null-character"),
    ];
    for (fields, code) in cases {
        check(&in_event(fields), "Error", code, &["a", "z"]);
    }
}

#[test]
fn an_error_in_a_block_costs_that_block() {
    let cases = [
        ("event { name = m; id = 0; };", "duplicate-id"),
        ("event { name = m; };", "missing-id"),
        (
            "event { name = m; id = 1; stream_id = 4; };",
            "unknown-stream",
        ),
        (
            "event { name = m; id = 1; fields := u8; };",
            "invalid-value",
        ),
        ("event { name = \"m; id = 1; };", "unclosed-string"),
        (
            "event { name = m; id = 1; fields := struct { u8 a; };",
            "unclosed-brace",
        ),
        (
            "event { name = m; id = 1; }; fields := struct { u8 a; }; };",
            "misplaced-attribute",
        ),
        (
            "event { name = m; id = 1; } fields := struct { u8 a; }; };",
            "syntax",
        ),
        ("evnt { name = m; id = 1; };", "unknown-block"),
        ("#include <stdint.h>", "preprocessor"),
        ("trace { byte_order = be; };", "duplicate-trace"),
        ("typealias u32 := u8;", "duplicate-type"),
        ("clock { name = c; freq = 0; };", "invalid-value"),
    ];
    for (block, code) in cases {
        check(block, "Error", code, &["a", "z"]);
    }
}

#[test]
fn the_uses_of_a_broken_type_are_silent() {
    let cases = [
        ("typealias integer { size = x; } := t;", "invalid-value"),
        ("typealias integer { size = 8; := t;", "unclosed-brace"),
        ("typealias integer { size = 8; } t;", "syntax"),
        ("typedef u8 t[;", "syntax"),
    ];
    for (alias, code) in cases {
        check(
            &format!("{alias}\n{}", in_event("t a;")),
            "Error",
            code,
            &["a", "z"],
        );
    }
}

#[test]
fn a_departure_costs_nothing() {
    let fields = [
        ("u8 a\n u8 b;", "missing-semicolon"),
        ("integer { size = 8 } a;", "missing-semicolon"),
        ("u8 a;;", "extra-semicolon"),
        ("u8 event;", "keyword-as-name"),
        (
            "integer { size = 8; signed = \"false\"; } a;",
            "quoted-keyword",
        ),
        ("integer { size = 8; base = 7; } a;", "invalid-value"),
        ("integer { size = 8; size = 8; } a;", "duplicate-attribute"),
        ("enum : u8 { x = 256 } a;", "enum-range"),
        ("enum : u8 { x = 2 ... 1, y } a;", "enum-range"),
        ("enum : u8 { x; y } a;", "wrong-separator"),
        ("enum : u8 { \"\\q\" } a;", "unknown-escape"),
        (
            "enum : u8 { x } t; variant <t> { u8 y; } v;",
            "unselectable-variant",
        ),
        (
            "integer { size = 8; signed = 1; } n; u8 a[n];",
            "signed-length",
        ),
        ("u8 a[id];", "relative-path"),
        ("typedef u8 unused[n];", "unknown-field"),
    ];
    for (fields, code) in fields {
        check(&in_event(fields), "Departure", code, &["a", "m", "z"]);
    }
    let blocks = [
        ("event { name = m; id = 1; }", "missing-semicolon"),
        (
            "event { name = m; id = 1; fields = struct { u8 a; }; };",
            "wrong-assignment",
        ),
    ];
    for (block, code) in blocks {
        check(block, "Departure", code, &["a", "m", "z"]);
    }
}

#[test]
fn one_run_finds_every_mistake() {
    let text = between_events(&in_event(
        "u8 a b c;\ninteger { size = 0; } d;\nchar e;\nu8 f[;",
    ));
    let expected = [
        "4 Error unknown-type",
        "5 Error invalid-value",
        "6 Error unknown-type",
        "7 Error syntax",
    ];
    assert_eq!(findings(&text), expected);
}

#[test]
fn an_unknown_clock_costs_only_the_time() {
    let text = with_prelude(
        "stream { event.header := struct { integer { size = 8; map = clock.c.value; } timestamp; }; };\n\
         event { name = e; };",
    );
    assert_eq!(findings(&text), ["2 Error unknown-clock"]);
    let stream = parse(&text).trace.unwrap().streams.remove(0);
    assert_eq!((stream.clock, stream.events.len()), (None, 1));
}

#[test]
fn nothing_is_decoded_by_a_guessed_layout() {
    let event = "event { name = e; id = 0; };";
    let texts = [
        (String::from("/* CTF 1.8 */"), "1 Error missing-trace"),
        (
            with_prelude(event).replace("byte_order = le;", ""),
            "1 Error missing-byte-order",
        ),
        (
            with_prelude(&format!(
                "strem {{ event.header := struct {{ u8 id; }}; }}; {event}"
            )),
            "2 Error unknown-block",
        ),
        (
            with_prelude(&format!(
                "stream {{ event.header := struct {{ t id; }}; }}; {event}"
            )),
            "2 Error unknown-type",
        ),
        (
            with_prelude(&format!("{event} event {{ name = f; id = 1; }};")),
            "2 Error no-event-id-field",
        ),
    ];
    for (text, finding) in texts {
        assert_eq!(findings(&text), [finding]);
        assert_eq!(parse(&text).trace, None);
    }
}

#[test]
fn notes_point_at_what_has_no_effect() {
    check(
        &in_event("u8 a; /* one\n u8 b; /* two */"),
        "Note",
        "runaway-comment",
        &["a", "m", "z"],
    );
    check(
        "clock { name = c; frequency = 5; };",
        "Note",
        "unknown-attribute",
        &["a", "z"],
    );
    check(
        "clock { name = c; offset_s = 10000000000; };",
        "Note",
        "clock-offset",
        &["a", "z"],
    );
}

#[test]
fn a_missing_brace_is_one_error() {
    let text = super::traces::FULL;
    for (at, _) in text.match_indices(['{', '}']) {
        let findings = findings(&format!("{}{}", &text[..at], &text[at + 1..]));
        assert!(
            matches!(&findings[..], [only] if only.contains("Error")),
            "at {at}: {findings:?}"
        );
    }
}
