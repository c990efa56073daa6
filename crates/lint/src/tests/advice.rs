//! Advice is given at the right line, and not for what may well be meant.

use super::{PRELUDE, brief, lint};

/// `text` starts on line 2.
#[track_caller]
fn check(text: &str, expected: &[&str]) {
    assert_eq!(
        brief(&lint(&format!("{PRELUDE}\n{text}"), &[])),
        expected,
        "{text}"
    );
}

#[test]
fn sizes_are_held_against_names() {
    let alias = |body, name| format!("typealias integer {{ {body} }} := {name};");
    for (body, name) in [
        ("size = 8;", "uint64_t"),
        ("size = 2; signed = true;", "s16"),
        ("size = 4;", "unsigned long"),
        ("size = 1;", "char"),
        ("size = 4; align = 8;", "handle_t"),
    ] {
        check(&alias(body, name), &["2 Warning size-in-bytes"]);
    }
    check(
        &alias("size = 32;", "uint16_t"),
        &["2 Warning misleading-type-name"],
    );
    check(
        &alias("size = 8; signed = 1;", "U8"),
        &["2 Warning misleading-type-name"],
    );
    for (body, name) in [
        ("size = 4; align = 8;", "uint4_t"),
        ("size = 4;", "nibble"),
        ("size = 1; align = 8;", "flag"),
        ("size = 32;", "ipv4_t"),
        ("size = 8;", "i2c_address"),
    ] {
        check(&alias(body, name), &[]);
    }
}

#[test]
fn an_id_may_use_the_widest_field_of_the_header() {
    let stream = "stream { event.header := struct {
        enum : uint8_t { short = 0 ... 254, long = 255 } id;
        variant <id> { struct { } _short; struct { uint32_t id; } _long; } v; }; };";
    check(&format!("{stream} event {{ name = a; id = 70000; }};"), &[]);
    let event = "event { name = a; id = 0x100000000; };";
    check(&format!("{stream}\n{event}"), &["5 Warning id-too-wide"]);
}

#[test]
fn an_open_comment_takes_the_blame_for_what_it_hides() {
    check(
        "event { id = 0; /* id\n name = e; /* name */ };",
        &["2 Error runaway-comment"],
    );
    let fields = |text| format!("event {{ name = e; fields := struct {{\n{text}\n}}; }};");
    check(
        &fields("uint8_t a; /* one,\n and more words\n uint8_t b; /* two\n char c; /* three */"),
        &[
            "3 Warning runaway-comment",
            "5 Warning runaway-comment",
            "6 Error unknown-type",
        ],
    );
    check(
        &fields("uint8_t a; /* one uint8_t b; /* two */"),
        &["3 Warning runaway-comment"],
    );
}

#[test]
fn code_and_prose_may_be_in_comments() {
    check("/* Not yet:\nevent { name = e; };\n*/", &[]);
    check(
        "/*\n * Traces go to /var/*.ctf;\n * see out/*.txt\n */",
        &[],
    );
    check(
        "/* The names are those that the kernel uses;\nthe rest are ours; see src/*.h */",
        &[],
    );
}

#[test]
fn an_error_hides_no_advice() {
    check(
        "stream { packet.context := struct {\n nonesuch a;\n uint32_t packetSize;\n uint32_t arg1; };\n\
         event.header := struct { uint8_t id; uint32_t ticks; }; };\n\
         event { name = e; id = 256; fields := struct { uint8_t @; }; };",
        &[
            "2 Warning no-packet-size",
            "3 Error unknown-type",
            "4 Warning misnamed-field",
            "5 Warning per-event-data",
            "6 Warning unmapped-timestamp",
            "7 Warning id-too-wide",
            "7 Error stray-character",
        ],
    );
}

#[test]
fn a_timestamp_is_judged_by_the_clocks() {
    let stream = "stream { event.header := struct { uint32_t timestamp; }; };";
    check(stream, &["2 Note unmapped-timestamp"]);
    let clock = "clock { name = c; freq = 32768; };";
    check(
        &format!("{clock} {stream}"),
        &["2 Warning unmapped-timestamp"],
    );
    let event = |id| {
        format!("event {{ name = e{id}; id = {id}; fields := struct {{ uint32_t time; }}; }};\n")
    };
    let header = "stream { event.header := struct { uint8_t id; }; };\n";
    check(
        &format!("{header}{}{}", event(0), event(1)),
        &["3 Warning unmapped-timestamp"],
    );
}

#[test]
fn a_generator_is_trusted_with_names_but_not_with_widths() {
    let text = "env { tracer_name = barectf; }; clock { name = c; freq = 100; };
        stream { packet.context := struct { uint32_t packet_size; uint8_t data; };
        event.header := struct { uint8_t id; }; };
        event { name = e; id = 300; loglevel = 99; fields := struct { uint32_t time; }; };";
    check(text, &["5 Warning id-too-wide"]);
}

#[test]
fn every_kind_of_line_end_gives_the_same_lines() {
    let text = format!("{PRELUDE}\n\nevent {{ id = 0; /* id\n name = e; /* name */ }}\n");
    for end in ["\n", "\r\n", "\r"] {
        assert_eq!(
            brief(&lint(&text.replace('\n', end), &[])),
            ["3 Error runaway-comment", "4 Error missing-semicolon"]
        );
    }
}

#[test]
fn nothing_may_come_before_the_signature() {
    for (before, help) in [
        ("\u{feff}", "without a byte order mark"),
        ("\n", "with nothing before it"),
        ("/* Copyright */\n", "with nothing before it"),
        (
            "// SPDX-License-Identifier: MIT\n",
            "with nothing before it",
        ),
    ] {
        let report = lint(&format!("{before}{PRELUDE}"), &[]);
        assert_eq!(
            brief(&report),
            ["1 Warning missing-signature"],
            "{before:?}"
        );
        assert!(report.notices[0].help.as_ref().unwrap().ends_with(help));
    }
    check("// SPDX-License-Identifier: MIT", &[]);
}

#[test]
fn findings_beyond_the_limit_are_counted() {
    let alias = |index| format!("typealias integer {{ size = 2; }} := uint16_{index};\n");
    let text = format!(
        "{PRELUDE}{}event {{ }};",
        String::from_iter((0..600).map(alias))
    );
    let notices = lint(&text, &[]).notices;
    let [.., error, last] = &notices[..] else {
        panic!()
    };
    assert_eq!(error.code, "missing-attribute");
    assert_eq!(last.message, "101 more findings are not shown");
}
