//! Streams in several files, files with several streams, and what tracers lose.

use super::builder::{
    Edit, PACKET, at, metadata, metadata_without, open, packet, packet_of, packets, single,
};

const ALL: &str = "1 2 11 12 21 22 31 32";

#[test]
fn a_stream_in_several_files_is_read_once_and_in_order() {
    let cases = [
        (
            "rotated",
            vec![("1/s", packets(0..2)), ("2/s", packets(2..4))],
        ),
        (
            "split",
            vec![
                ("s_0", packet(3)),
                ("s_1", packet(0)),
                ("s_2", packets(1..3)),
            ],
        ),
        (
            "snapshots",
            vec![("1/s", packets(0..3)), ("2/s", packets(1..4))],
        ),
        (
            "copies",
            vec![
                ("s", packets(0..4)),
                ("s.bak", packets(0..4)),
                ("t", packet(2)),
            ],
        ),
        (
            "interleaved",
            vec![("a", packets([0, 2])), ("b", packets([1, 3]))],
        ),
    ];
    for (name, files) in cases {
        for metadata in [metadata(), metadata_without(&["packet_seq_num"])] {
            let trace = open(metadata, &files);
            assert_eq!(trace.story(), ALL, "{name}");
            assert_eq!(
                (trace.recording.streams.len(), trace.span()),
                (1, (0, 40)),
                "{name}"
            );
        }
    }
}

#[test]
fn the_better_copy_of_a_packet_is_read() {
    let copies = [
        packets(0..2).replaced(PACKET + at::EVENTS + 20, usize::MAX, &[]),
        packets(0..3).set(1, at::BEGIN, 1 << 50),
        packets(0..3).set(1, at::BEGIN, 1),
        packets(0..3).set(1, at::CONTENT, 1),
    ];
    for copy in copies {
        for name in ["a", "z"] {
            let story = open(metadata(), &[(name, copy.clone()), ("s", packets(0..4))]).story();
            assert_eq!(story, format!("1 2 {name}@200-0 11 12 21 22 31 32"));
        }
    }
}

#[test]
fn streams_that_share_a_file_are_merged() {
    for field in [at::CLASS, at::STREAM] {
        let other = |number, begin| {
            packet_of(number, begin, begin + 15, &[begin + 5], PACKET).set(0, field, 1)
        };
        let file = [packet(0), packet(1), other(0, 0), packet(2), other(1, 20)].concat();
        let trace = single(metadata(), file.clone());
        assert_eq!(trace.story(), "1 2 5 11 12 21 22 25");
        assert_eq!(trace.recording.streams.len(), 2);

        let hidden = [file.set(4, at::MAGIC, 0).set(4, at::UUID, 0), other(2, 40)].concat();
        assert_eq!(
            single(metadata(), hidden).story(),
            "1 2 5 11 12 21 22 s@800-200 45"
        );
    }
}

#[test]
fn a_file_read_in_its_own_order_has_the_classes_of_all_its_streams() {
    let metadata = metadata().replace("t64 timestamp_", "u64 plain_");
    let file = [packet(0), packet(0).set(0, at::CLASS, 1)].concat();
    let trace = single(metadata, file);
    assert_eq!(
        trace.story_by(|event| event.class.name.clone()),
        "e0 e0 e1 e1"
    );
    assert_eq!(trace.recording.streams[0].classes, 0..2);
}

#[test]
fn losses_come_from_the_counters() {
    let counts = |first: u64, counts: [u64; 3]| {
        (0..3).fold(packets(first..first + 3), |file, index| {
            file.set(index, at::DISCARDED, counts[index])
        })
    };
    let cases = [
        (counts(0, [0, 5, 5]), "1 2 discarded:5 11 12 21 22"),
        (
            counts(0, [3, 3, 4]),
            "discarded:3 1 2 11 12 discarded:1 21 22",
        ),
        // What was discarded before a snapshot's first packet is not in the snapshot's time.
        (counts(1, [3, 3, 3]), "11 12 21 22 31 32"),
        (
            counts(1, [0xffff_fffe, 3, 3]),
            "11 12 discarded:5 21 22 31 32",
        ),
        (packets([0, 3, 4]), "1 2 lost:2 31 32 41 42"),
        (packets([0, 1, 4]), "1 2 11 12 lost:2 41 42"),
    ];
    for (file, expected) in cases {
        assert_eq!(single(metadata(), file).story(), expected);
    }
}

#[test]
fn a_narrow_sequence_number_wraps() {
    let metadata = metadata().replace("u64 packet_seq_num;", "u8 packet_seq_num; u8 rest[7];");
    let story = single(metadata, packets([254, 255, 256, 258])).story();
    assert_eq!(story, "2541 2542 2551 2552 2561 2562 lost:1 2581 2582");
}

#[test]
fn a_loss_lies_between_the_packets() {
    let (_, gaps) = single(metadata(), packets([0, 3])).read(None, |_| ());
    let zero = super::builder::ZERO as i64;
    assert_eq!(
        (gaps[0].1.begin, gaps[0].1.end, gaps[0].1.offset),
        (Some(zero + 10), Some(zero + 30), 200)
    );
}

#[test]
fn damage_in_one_file_is_no_loss_in_the_next() {
    let cases = [
        (
            packets(1..3).replaced(at::EVENTS + 20, usize::MAX, &[]),
            "1 2 11 s_1@88-16 31 32",
        ),
        (
            packets(1..3).replaced(PACKET + 9, usize::MAX, &[]),
            "1 2 11 12 s_1@200-9 31 32",
        ),
        (vec![0x55; 400], "no-packet:s_1 1 2 s_2@0-400 31 32"),
        (
            [packet(1), vec![0; PACKET]].concat(),
            "1 2 11 12 unused:s_1@200+200 s_2@0-200 31 32",
        ),
    ];
    for (middle, expected) in cases {
        let files = [("s_0", packet(0)), ("s_1", middle), ("s_2", packet(3))];
        assert_eq!(open(metadata(), &files).story(), expected);
    }
}

#[test]
fn a_wrong_beginning_does_not_move_its_file() {
    for begin in [0, 5, 1 << 50, u64::MAX] {
        for rest in [2, 3] {
            let middle = packets(1..rest).set(0, at::BEGIN, begin);
            let files = [
                ("s_0", packets(rest..4)),
                ("s_1", middle),
                ("s_2", packet(0)),
            ];
            let trace = open(metadata(), &files);
            assert_eq!(
                trace.story(),
                "1 2 s_1@0-0 11 12 21 22 31 32",
                "{begin} {rest}"
            );
            assert_eq!(trace.span(), (0, 40));
        }
    }
}
