use super::builder::{TYPES, single};

/// An event is one 8-bit timestamp.
fn times(clock: &str, context: &str, data: &[u8]) -> String {
    let metadata = format!(
        "{TYPES}trace {{ major = 1; minor = 8; byte_order = le; }};
        clock {{ name = c; {clock} }};
        typealias integer {{ size = 8; map = clock.c.value; }} := t8;
        typealias integer {{ size = 64; map = clock.c.value; }} := t64;
        stream {{ packet.context := struct {{ {context} }}; event.header := struct {{ t8 timestamp; }}; }};
        event {{ name = e; }};"
    );
    single(metadata, data.into()).story_by(|event| event.row.time.to_string())
}

#[test]
fn narrow_timestamps_wrap() {
    assert_eq!(times("", "", &[250, 250, 4, 3]), "250 250 260 515");
}

#[test]
fn the_clock_runs_on_from_packet_to_packet() {
    assert_eq!(
        times("", "u8 packet_size;", &[24, 200, 10, 24, 20, 5]),
        "200 266 276 517"
    );
    let narrow_begin = "u8 packet_size; t8 timestamp_begin;";
    assert_eq!(
        times("", narrow_begin, &[24, 200, 10, 24, 20, 5]),
        "266 517"
    );
}

#[test]
fn a_packet_sets_the_high_bits() {
    let packet = |begin: u64, event| [&[80][..], &begin.to_le_bytes(), &[event]].concat();
    let data = [packet(0x1f0, 1), packet(0x1000, 2)].concat();
    assert_eq!(
        times("", "u8 packet_size; t64 timestamp_begin;", &data),
        "513 4098"
    );
}

#[test]
fn frequencies_and_offsets() {
    let cases = [
        ("freq = 3;", "333333333 666666666"),
        ("freq = 3; offset = 1;", "666666666 1000000000"),
        ("freq = 4000000000;", "0 0"),
        ("freq = 1000; offset_s = -1;", "-999000000 -998000000"),
        (
            "offset_s = 1700000000; offset = 5;",
            "1700000000000000006 1700000000000000007",
        ),
    ];
    for (clock, expected) in cases {
        assert_eq!(times(clock, "", &[1, 2]), expected, "{clock}");
    }
    let beyond_64_bits = times("offset_s = 99999999999;", "", &[1, 2]);
    assert!(beyond_64_bits.ends_with("clock-offset:metadata 1 2"));
}
