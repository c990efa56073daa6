//! What blocks mean: roles, clocks, identities and paths between roots.

use super::super::ast::StatementKind;
use super::super::{parse_packetized, syntax};
use super::*;

pub(super) const FULL: &str = r#"/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := u8;
typealias integer { size = 32; } := u32; // four bytes
trace {
    major = 1; minor = 8; byte_order = be;
    uuid = "00112233-4455-6677-8899-AABBCCDDEEFF";
    packet.header := struct { u32 magic; u8 uuid[16]; u8 stream_id; u8 stream_instance_id; u8 n; };
};
env { tracer_name = "lttng-ust"; two = 2; low = -7; text = "a\x41\101\t\u00e9\"\0hidden"; };
clock { name = monotonic; freq = 1000; offset_s = 10; offset = -1; };
typealias integer { size = 64; map = clock.monotonic.value; } := stamp;
stream {
    id = 3;
    packet.context := struct {
        stamp timestamp_begin, timestamp_end;
        u32 content_size, packet_size, packet_seq_num, events_discarded, cpu_id;
    };
    event.header := struct {
        enum : u8 { compact = 0 ... 254, extended } id;
        variant <id> { struct { u8 timestamp; } compact; struct { u32 id; stamp timestamp; } extended; } v;
    } align(8);
    event.context := struct { u8 _n; };
};
event {
    name = "first"; id = 0; stream_id = 3; loglevel = 13; model.emf.uri = "uri";
    context := struct { u8 n; };
    fields := struct {
        u8 a[trace.packet.header.n], b[stream.packet.context.cpu_id], c[stream.event.context._n];
        u8 d[event.context.n], e[env.two];
        variant <stream.event.header.id> { string extended; } f;
    };
};
event {
    name = "second"; id = 1; stream_id = 3;
    fields := struct { u8 id; u8 timestamp; u8 a[stream.event.context._n]; /* last */ };
};
"#;

#[test]
fn roles_and_keys_across_roots() {
    let trace = clean(FULL);
    let stream = &trace.streams[0];
    assert_eq!(
        sketch(&trace.packet_header),
        "magic:u32@PacketMagic uuid:blob[16]@MetadataUuid stream_id:u8@StreamClassId \
         stream_instance_id:u8@StreamId n:u8>1"
    );
    assert_eq!(
        sketch(&stream.packet_context),
        "timestamp_begin:u64@Timestamp timestamp_end:u64@PacketEndTimestamp \
         content_size:u32@PacketContentBits packet_size:u32@PacketTotalBits \
         packet_seq_num:u32@PacketSequence events_discarded:u32@DiscardedEvents cpu_id:u32>2"
    );
    assert_eq!(
        sketch(&stream.event_header),
        "id:u8>0@EventClassId v:<#0>(compact[(0, 254)]:{timestamp:u8@Timestamp} | \
         extended[(255, 255)]:{id:u32@EventClassId timestamp:u64@Timestamp})"
    );
    assert_eq!(sketch(&stream.common_context), "n:u8>3");
    assert_eq!(sketch(&stream.events[0].specific_context), "n:u8>4");
    assert_eq!(
        sketch(&stream.events[0].payload),
        "a:[#1]u8 b:[#2]u8 c:[#3]u8 d:[#4]u8 e:[2]u8 f:<#0>(extended[(255, 255)]:text)"
    );
    assert_eq!(
        sketch(&stream.events[1].payload),
        "id:u8 timestamp:u8 a:[#3]u8"
    );
    assert_eq!((trace.key_count, stream.id, stream.clock), (5, 3, Some(0)));
}

#[test]
fn identity_environment_and_clock() {
    let trace = clean(FULL);
    let identity = Identity {
        namespace: Some("lttng.org,2009".into()),
        name: Some(String::new()),
        uid: Some("00112233-4455-6677-8899-aabbccddeeff".into()),
    };
    assert_eq!(trace.identity, identity);
    assert_eq!(trace.env[2], ("low".into(), EnvValue::Integer(-7)));
    assert_eq!(trace.env[3].1, EnvValue::Text("aAA\té\"".into()));
    let clock = &trace.clocks[0];
    assert_eq!((clock.offset_seconds, clock.offset_cycles), (9, 999));
    assert_eq!(clock.origin, ClockOrigin::UnixEpoch);
    let event = &trace.streams[0].events[0];
    assert_eq!(
        (event.log_level, event.emf_uri.as_deref()),
        (Some(13), Some("uri"))
    );

    let other = clean(&FULL.replace("lttng-ust", "barectf"));
    assert_eq!(
        (&other.identity.namespace, &other.clocks[0].origin),
        (&None, &ClockOrigin::Unknown)
    );
}

#[test]
fn an_unmapped_timestamp_takes_the_only_clock() {
    let stream = "stream { event.header := struct { u32 timestamp; }; }; event { name = e; };";
    let implicit = clean(&with_prelude(stream));
    assert_eq!(implicit.clocks[0].identity.name.as_deref(), Some("default"));
    assert_eq!(
        (implicit.clocks[0].frequency, implicit.streams[0].clock),
        (1_000_000_000, Some(0))
    );

    let one = clean(&with_prelude(&format!(
        "{stream} clock {{ name = c; freq = 5; absolute = true; }};"
    )));
    assert_eq!(
        (
            one.clocks.len(),
            one.clocks[0].frequency,
            one.streams[0].clock
        ),
        (1, 5, Some(0))
    );
    assert_eq!(one.clocks[0].origin, ClockOrigin::UnixEpoch);

    let two = with_prelude(&format!(
        "clock {{ name = c; }}; clock {{ name = d; }}; {stream}"
    ));
    assert_eq!(findings(&two), ["2 Error ambiguous-clock"]);
    let stream = &parse(&two).trace.unwrap().streams[0];
    assert_eq!(
        (stream.clock, sketch(&stream.event_header)),
        (None, "timestamp:u32".into())
    );
}

#[test]
fn mapped_fields_tell_the_time_under_any_name() {
    let clock = "clock { name = c; }; typealias integer { size = 64; map = clock.c.value; } := t;";
    let event = "event { name = e; fields := struct { t late; }; };";
    let stream = "stream { packet.context := struct { t a_begin, a_end; }; event.header := struct { t now; }; };";
    let stream = clean(&with_prelude(&format!("{clock}{stream}{event}")))
        .streams
        .remove(0);
    assert_eq!(
        sketch(&stream.packet_context),
        "a_begin:u64@Timestamp a_end:u64@PacketEndTimestamp"
    );
    assert_eq!(sketch(&stream.event_header), "now:u64@Timestamp");
    assert_eq!(sketch(&stream.events[0].payload), "late:u64@Timestamp");

    let timeless = clean(&with_prelude(&format!("{clock}{event}")))
        .streams
        .remove(0);
    assert_eq!(
        (timeless.clock, sketch(&timeless.events[0].payload)),
        (None, "late:u64".into())
    );
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let expected = clean(FULL);
    let texts = [
        FULL.replace('\n', "\r\n"),
        FULL.replace('\n', "\r"),
        FULL.replace("    ", "\u{a0}"),
        FULL.replace(
            "/* CTF 1.8 */",
            "\n// A banner\n/* CTF metadata \u{fffd} */\n\n/*ctf 1.8*/",
        ),
        FULL.replace("= be", "= BE"),
        format!("{FULL}\0\0\n\x1a"),
    ];
    for text in texts {
        let parsed = parse(&text);
        assert_eq!(
            (parsed.trace.as_ref(), parsed.diagnostics),
            (Some(&expected), vec![])
        );
    }
}

#[test]
fn only_plain_text_needs_the_signature() {
    let text = FULL.replace("/* CTF 1.8 */", "");
    assert_eq!(findings(&text), ["1 Departure missing-signature"]);
    let codes = |order| {
        let diagnostics = parse_packetized(&text, Some(order), None).diagnostics;
        diagnostics.iter().map(|each| each.code).collect::<Vec<_>>()
    };
    assert!(codes(ByteOrder::Big).is_empty());
    assert_eq!(codes(ByteOrder::Little), ["byte-order-mismatch"]);
}

#[test]
fn the_tree_keeps_positions() {
    let text = "/* é */ typedef u8 pair[2]; // end";
    let (document, diagnostics) = syntax(text);
    assert_eq!(diagnostics, []);
    let comments: Vec<_> = document
        .comments
        .iter()
        .map(|span| &text[span.range()])
        .collect();
    assert_eq!(comments, ["/* é */", "// end"]);
    let statement = &document.statements[0];
    assert_eq!(&text[statement.span.range()], "typedef u8 pair[2];");
    let StatementKind::Typedef(typedef) = &statement.kind else {
        panic!()
    };
    assert_eq!(&text[typedef.declarators[0].lengths[0].span.range()], "2");
}
