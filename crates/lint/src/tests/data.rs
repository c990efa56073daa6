//! Each mistake that only the data shows is named, at its line, and alone.

use super::tracer::{self, TSDL, Tracer};
use super::{brief, lint};
use crate::Data;

const NO_LOG: (&str, &str) = ("event { name = log; id = 18;", "// ");
const NO_IDLE: (&str, &str) = ("event { name = idle;", "// ");
const BIG_ENDIAN: (&str, &str) = ("byte_order = le", "byte_order = be");
const ALIGNED: (&str, &str) = (
    "32; align = 8; } := uint32_t",
    "32; align = 32; } := uint32_t",
);

/// With and without packets, in short and long recordings.
#[track_caller]
fn check(tracer: Tracer, changes: &[(&str, &str)], expected: &[&str]) {
    for (seed, count) in [(1, 20), (3, 150)] {
        for (has_packets, text) in [(false, TSDL.to_owned()), (true, tracer::packetized())] {
            let change = |text: String, &(from, to): &(&str, &str)| {
                assert!(text.contains(from), "{from}");
                text.replace(from, to)
            };
            let tracer = Tracer {
                seed,
                has_packets,
                ..tracer
            };
            let report = lint(&changes.iter().fold(text, change), &[&tracer.record(count)]);
            let case = format!(
                "{count} events, packets: {has_packets}: {:#?}",
                report.notices
            );
            assert_eq!(brief(&report), expected, "{case}");
        }
    }
}

#[track_caller]
fn check_change(from: &str, to: &str, expected: &str) {
    check(Tracer::default(), &[(from, to)], &[expected]);
}

#[test]
fn correct_metadata_is_quiet() {
    check(Tracer::default(), &[], &[]);
    check(
        Tracer {
            is_big_endian: true,
            ..Tracer::default()
        },
        &[BIG_ENDIAN],
        &[],
    );
    let stream = Tracer::default().record(50);
    let Data::Decoded { events, .. } = lint(TSDL, &[&stream, &stream]).data else {
        panic!()
    };
    assert_eq!(events, 100);
}

#[test]
fn byte_order() {
    check_change(BIG_ENDIAN.0, BIG_ENDIAN.1, "7 Error wrong-byte-order");
    let tracer = Tracer {
        is_big_endian: true,
        ..Tracer::default()
    };
    check(tracer, &[], &["7 Error wrong-byte-order"]);
}

#[test]
fn padding_that_is_not_there() {
    check_change(ALIGNED.0, ALIGNED.1, "4 Error wrong-alignment");
}

#[test]
fn padding_that_is_not_declared() {
    let metadata = TSDL.replace("size = 16; align = 8;", "size = 16;");
    let report = lint(
        &metadata,
        &[&Tracer {
            pads: true,
            ..Tracer::default()
        }
        .record(100)],
    );
    assert_eq!(brief(&report), ["9 Error wrong-alignment"]);
    assert!(
        report.notices[0]
            .message
            .ends_with("decodes to the end (100 events)")
    );
}

#[test]
fn a_header_of_another_width() {
    check_change("uint8_t id", "uint16_t id", "13 Error wrong-size");
    check_change(
        "size = 32; align = 8; map",
        "size = 64; align = 8; map",
        "9 Error wrong-size",
    );
}

#[test]
fn a_field_of_another_size() {
    check_change("uint16_t vector", "uint32_t vector", "19 Error wrong-size");
    check_change("char name[12]", "char name[20]", "17 Error wrong-size");
    check_change("char name[12]", "string name", "17 Error wrong-size");
}

#[test]
fn a_field_on_one_side_only() {
    check_change("uint8_t prio;", "", "16 Error wrong-size");
    check_change(
        "id = 19;",
        "id = 19; fields := struct { uint16_t n; };",
        "21 Error wrong-size",
    );
}

#[test]
fn missing_events_of_any_length() {
    check_change(NO_LOG.0, NO_LOG.1, "13 Error missing-event");
    let metadata = TSDL
        .replace(NO_LOG.0, NO_LOG.1)
        .replace(NO_IDLE.0, NO_IDLE.1);
    let report = lint(&metadata, &[&Tracer::default().record(200)]);
    assert_eq!(brief(&report), ["13 Error missing-event"; 2]);
    assert!(report.notices[1].message.contains("the id 19"));
}

#[test]
fn a_missing_event_is_measured_however_late_it_comes() {
    let ids = (0..3000).map(|index| {
        if index == 2000 {
            17
        } else {
            16 + index % 2 * 3
        }
    });
    let metadata = TSDL.replace("id = 17", "id = 99");
    let report = lint(&metadata, &[&Tracer::default().record_ids(ids)]);
    let [notice] = &report.notices[..] else {
        panic!("{:?}", report.notices)
    };
    assert!(
        notice
            .message
            .ends_with("at offset 27000 of `stream_0`, after 2,000 events")
    );
    assert!(
        notice
            .help
            .as_ref()
            .unwrap()
            .ends_with("it has 2 bytes after its header")
    );
}

#[test]
fn a_missing_event_is_not_taken_for_the_tail_of_the_one_before() {
    let event = |time: u32, rest: &[u8]| [&time.to_le_bytes(), rest].concat();
    let (mut stream, mut time) = (Vec::new(), 1000u32);
    for round in 0..30 {
        stream.extend(event(time, &[17, 44, 1]));
        stream.extend(event(time + 90, &[99, 7, 7]));
        // Some pauses are far longer than any before, or than half a turn of the counter.
        time = time.wrapping_add([500, 700, 600, 50_000_000, 400, 3_000_000_000][round % 6]);
    }
    assert_eq!(brief(&lint(TSDL, &[&stream])), ["13 Error missing-event"]);
}

#[test]
fn zeros_in_a_missing_event_are_not_a_counter_that_wraps() {
    let event = |time: u32, rest: &[u8]| [&time.to_le_bytes(), rest].concat();
    let mut stream = Vec::new();
    for step in 0..12 {
        let time = (u32::MAX - 10_000) + step * 400;
        stream.extend(event(time, &[19]));
        stream.extend(event(time + 100, &[99, 0, 0, 0, 0, 19]));
    }
    let [notice] = &lint(TSDL, &[&stream]).notices[..] else {
        panic!()
    };
    assert!(
        notice
            .help
            .as_ref()
            .unwrap()
            .ends_with("it has 5 bytes after its header")
    );
}

#[test]
fn a_rare_event_of_another_size_is_found_far_into_a_file() {
    let ids = (0..3000).map(|index| if index == 2000 { 17 } else { 16 });
    let stream = Tracer {
        has_packets: true,
        ..Tracer::default()
    }
    .record_ids(ids);
    let metadata = tracer::packetized().replace("uint16_t vector", "uint32_t vector");
    assert_eq!(brief(&lint(&metadata, &[&stream])), ["19 Error wrong-size"]);
}

#[test]
fn several_mistakes_in_one_run() {
    let expected = ["4 Error wrong-alignment", "7 Error wrong-byte-order"];
    check(Tracer::default(), &[BIG_ENDIAN, ALIGNED], &expected);
    let metadata = TSDL
        .replace(NO_IDLE.0, NO_IDLE.1)
        .replace("uint16_t vector", "uint32_t vector")
        .replace("name[12]", "name[16]");
    assert_eq!(
        brief(&lint(&metadata, &[&Tracer::default().record(300)])),
        [
            "13 Error missing-event",
            "17 Error wrong-size",
            "19 Error wrong-size"
        ]
    );
}

#[test]
fn the_data_confirms_advice() {
    check_change("size = 16", "size = 2", "3 Error size-in-bytes");
    check_change("id = 17", "id = 273", "18 Error id-too-wide");
    let open = [
        ("prio;", "prio; /* 0 is highest"),
        ("task;", "task; /* address */"),
    ];
    check(Tracer::default(), &open, &["15 Error runaway-comment"]);
}

#[test]
fn packet_sizes_in_bytes() {
    let tracer = Tracer {
        has_packets: true,
        sizes_in_bytes: true,
        ..Tracer::default()
    };
    let report = lint(&tracer::packetized(), &[&tracer.record(100)]);
    assert_eq!(brief(&report), ["10 Error packet-size-in-bytes"]);
}

#[test]
fn damage_is_not_blamed_on_the_metadata() {
    for seed in 0..2 {
        let stream = Tracer {
            seed,
            ..Tracer::default()
        }
        .record_ids((0..101).map(|n| 16 + n % 4));
        let middle = Tracer {
            seed,
            ..Tracer::default()
        }
        .record_ids((0..50).map(|n| 16 + n % 4))
        .len();
        let noisy = [&stream[..middle], b"*** Booting ***\r\n", &stream[middle..]].concat();
        let cases = [
            (stream[..stream.len() - 14].to_vec(), "14 Warning cut-short"),
            ([&stream[..], &[0; 500]].concat(), "13 Note unused-space"),
            (
                [&stream[..], &[0xa5; 500]].concat(),
                "13 Error undecodable-data",
            ),
            (stream[7..].to_vec(), "13 Error undecodable-data"),
            (noisy, "13 Error undecodable-data"),
        ];
        for (data, expected) in cases {
            let report = lint(TSDL, &[&data]);
            assert_eq!(brief(&report), [expected], "{:#?}", report.notices);
        }
    }
}

#[test]
fn a_counter_that_counts_down() {
    let event = |n: u32| [&(0x00ff_ffff - n * 977).to_le_bytes()[..], &[19]].concat();
    let stream: Vec<_> = (0..50).flat_map(event).collect();
    assert_eq!(
        brief(&lint(TSDL, &[&stream])),
        ["12 Warning time-steps-back"]
    );
}

#[test]
fn ctf2_gets_the_same_diagnoses() {
    let stream = Tracer::default().record(100);
    let found = |from, to| brief(&lint(&tracer::ctf2().replace(from, to), &[&stream]));
    assert_eq!(found("", ""), [""; 0]);
    assert_eq!(
        found("little-endian", "big-endian"),
        ["3 Error wrong-byte-order"]
    );
    assert_eq!(
        found("\"length\": 16", "\"length\": 16, \"alignment\": 16"),
        ["5 Error wrong-alignment"]
    );
    assert_eq!(
        found("\"length\": 16", "\"length\": 32"),
        ["5 Error wrong-size"]
    );
    assert_eq!(found("\"id\": 17", "\"id\": 273"), ["5 Error id-too-wide"]);
    assert_eq!(found("\"id\": 17", "\"id\": 99"), ["3 Error missing-event"]);
    assert_eq!(
        found(", \"roles\": [\"default-clock-timestamp\"]", ""),
        ["3 Warning unmapped-timestamp"]
    );
}

#[test]
fn data_waits_for_metadata_that_can_be_read_whole() {
    let report = lint(
        &TSDL.replace("uint8_t prio", "byte prio"),
        &[&Tracer::default().record(20)],
    );
    assert_eq!(
        (brief(&report), report.data),
        (vec!["15 Error unknown-type".into()], Data::Skipped)
    );
}
