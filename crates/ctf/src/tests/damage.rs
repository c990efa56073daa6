//! One file of four packets, spoiled in each way.

use super::builder::{
    EVENT, Edit, PACKET, ZERO, at, metadata, metadata_without, open, packet, packet_of, packets,
    single,
};

const SECOND: u64 = 1_000_000_000;
/// The second packet is reported and read all the same.
const FLAWED: &str = "1 2 s@200-0 11 12 21 22 31 32";
const SKIPPED: &str = "1 2 s@200-200 21 22 31 32";

fn file() -> Vec<u8> {
    packets(0..4)
}

/// The outcome is the same with and without sequence numbers. Each case has a piece of its cause.
#[track_caller]
fn expect<const N: usize>(cases: [(Vec<u8>, &str, &str); N]) {
    for (index, (file, story, cause)) in cases.into_iter().enumerate() {
        for metadata in [metadata(), metadata_without(&["packet_seq_num"])] {
            let trace = single(metadata, file.clone());
            let causes = trace.causes().join("\n");
            assert_eq!(trace.story(), story, "case {index}: {causes}");
            assert!(causes.contains(cause), "case {index}: {causes}");
        }
    }
}

#[test]
fn cut_files() {
    let cut = |size| file().replaced(size, usize::MAX, &[]);
    expect([
        (cut(202), "1 2 s@200-2", "ends inside a packet's header"),
        (
            cut(272),
            "1 2 s@272-32",
            "ends 72 bytes into a packet of 200",
        ),
        (
            cut(295),
            "1 2 11 s@288-16",
            "ends 95 bytes into a packet of 200",
        ),
        (
            cut(350),
            "1 2 s@200-0 11 12",
            "ends 150 bytes into a packet of 200",
        ),
        (cut(400), "1 2 11 12", ""),
        (
            file().replaced(0, 90, &[]),
            "s@0-110 11 12 21 22 31 32",
            "magic number",
        ),
    ]);
}

#[test]
fn bytes_added_and_taken_away() {
    expect([
        (
            file().replaced(200, 200, b"login: "),
            "1 2 s@200-7 11 12 21 22 31 32",
            "magic number",
        ),
        (
            file().replaced(290, 400, &[]),
            "1 2 11 s@288-16 21 22 31 32",
            "another packet starts 90 bytes",
        ),
        (
            file().replaced(390, 400, &[]),
            FLAWED,
            "another packet starts 190 bytes",
        ),
    ]);
}

#[test]
fn magic_numbers_and_uuids() {
    expect([
        (
            file().set(1, at::MAGIC, 1),
            FLAWED,
            "starts with 0x00000001",
        ),
        (file().set(1, at::UUID, 1), FLAWED, "has the UUID"),
        (
            file().set(0, at::UUID, 1),
            "s@0-0 1 2 11 12 21 22 31 32",
            "has the UUID",
        ),
        (
            file().set(1, at::MAGIC, 1).set(1, at::UUID, 1),
            SKIPPED,
            "magic number",
        ),
        (file().set(1, at::CLASS, 9), SKIPPED, "stream class 9"),
        (
            file().replaced(200, 400, &[0; 200]),
            SKIPPED,
            "magic number",
        ),
    ]);
}

#[test]
fn sizes() {
    let bits = |bytes: u64| bytes * 8;
    let both = |index, size| {
        file()
            .set(index, at::TOTAL, bits(size))
            .set(index, at::CONTENT, bits(size))
    };
    let zeros_follow = "1 2 s@200-0 11 12 unused:s@304+96 21 22 31 32";
    expect([
        (
            file().set(1, at::TOTAL, 1 << 60),
            FLAWED,
            "another packet starts",
        ),
        (
            file().set(1, at::TOTAL, bits(400)),
            FLAWED,
            "another packet starts",
        ),
        (
            file().set(1, at::TOTAL, bits(600)),
            FLAWED,
            "another packet starts",
        ),
        (
            file().set(1, at::TOTAL, bits(208)),
            FLAWED,
            "another packet starts",
        ),
        (both(1, 400), "1 2 11 12 s@304-296 21 22 31 32", "zeros"),
        (both(2, 400), "1 2 11 12 21 22 s@504-296 31 32", "zeros"),
        (
            file().set(1, at::TOTAL, 0),
            FLAWED,
            "less than its header's",
        ),
        (
            file().set(1, at::TOTAL, 1601),
            FLAWED,
            "not a whole number of bytes",
        ),
        (
            file().set(1, at::TOTAL, bits(80)),
            FLAWED,
            "larger than the packet's",
        ),
        (
            file().set(1, at::CONTENT, 0),
            zeros_follow,
            "less than its header's",
        ),
        (
            file().set(1, at::CONTENT, u64::MAX),
            zeros_follow,
            "larger than the packet's",
        ),
        (
            file().set(1, at::CONTENT, bits(95)),
            "1 2 11 s@288-7 21 22 31 32",
            "past the end",
        ),
    ]);
}

#[test]
fn packets_without_a_magic_number_are_found_by_their_size() {
    let metadata = metadata_without(&["magic", "uuid", "packet_seq_num"]);
    for index in 0..4 {
        for total in [0, 150 * 8, 400 * 8, 1 << 40] {
            let trace = single(&metadata, packets(0..6).set(index, at::TOTAL, total));
            let (times, gaps) = trace.read(None, |event| event.row.cycles - ZERO);
            assert_eq!(
                times,
                [1, 2, 11, 12, 21, 22, 31, 32, 41, 42, 51, 52],
                "{index} {total}"
            );
            assert_eq!(gaps[0].1.offset as usize / PACKET, index);
        }
    }
}

#[test]
fn a_header_inside_an_event_is_no_packet() {
    let metadata = metadata_without(&["uuid"]).replace("u64 n;", "u64 n; u8 copy[72];");
    let last = packet_of(1, 10, 20, &[11], 300).set(0, at::CONTENT, 160 * 8);
    let last = last.replaced(88, 160, &packet(7)[..at::EVENTS]);
    let trace = single(metadata, [packet_of(0, 0, 10, &[], 100), last].concat());
    assert_eq!(
        trace.story_by(|event| (event.row.cycles - ZERO).to_string()),
        "11"
    );
}

#[test]
fn a_wrong_beginning_holds_nothing_back() {
    let other = packet_of(0, 0, 40, &[5, 15, 25, 35], PACKET).set(0, at::STREAM, 1);
    let stories = [
        "s@0-200 5 11 12 15 21 22 25 31 32 35",
        "1 2 s@200-0 5 11 12 15 21 22 25 31 32 35",
        "1 2 5 11 12 s@400-0 15 21 22 25 31 32 35",
        "1 2 5 11 12 15 21 22 s@600-0 25 31 32 35",
    ];
    for (index, story) in stories.into_iter().enumerate() {
        // Nothing contradicts a first packet that begins early.
        let begins = [ZERO + 99 * SECOND, 1 << 62, u64::MAX, 0, 77];
        for &begin in &begins[..if index == 0 { 3 } else { 5 }] {
            let trace = open(
                metadata(),
                &[
                    ("s", file().set(index, at::BEGIN, begin)),
                    ("t", other.clone()),
                ],
            );
            assert_eq!(trace.story(), story, "{begin}");
            assert_eq!(
                trace.span(),
                (if index == 0 { 9 } else { 0 }, 40),
                "{index} {begin}"
            );
        }
    }
}

#[test]
fn other_times_in_the_header() {
    let both = |index, begin, end| file().set(index, at::BEGIN, begin).set(index, at::END, end);
    expect([
        (file().set(1, at::END, 5), FLAWED, "after its end at 5"),
        (
            file().set(1, at::END, 1 << 50),
            FLAWED,
            "after the next one does",
        ),
        (both(1, 1 << 50, 1 << 51), FLAWED, "does not fit its place"),
        (
            both(0, 1 << 50, 1 << 51),
            "s@0-200 11 12 21 22 31 32",
            "does not fit its place",
        ),
        (both(1, 5, 6), FLAWED, "does not fit its place"),
        (both(1, 0, 0), FLAWED, "does not fit its place"),
        (
            both(3, 1 << 61, 1 << 62),
            "1 2 11 12 21 22 s@600-0 31 32",
            "does not fit its place",
        ),
    ]);
    // With its number spoiled too, nothing says that it begins where the one before ends.
    let shifted = both(1, 1 << 50, 1 << 51).set(1, at::SEQUENCE, 1 << 16);
    assert_eq!(
        single(metadata(), shifted).story(),
        "1 2 s@200-0 s@200-200 21 22 31 32"
    );
    for end in [0, 5, 1 << 62, u64::MAX] {
        assert_eq!(
            single(metadata(), file().set(3, at::END, end)).span(),
            (0, 32),
            "{end}"
        );
    }
}

#[test]
fn a_clock_that_starts_again_costs_no_event() {
    let trace = single(metadata_without(&["packet_seq_num"]), packets([5, 6, 1, 2]));
    assert_eq!(trace.story(), "51 52 61 62 s@400-0 11 12 21 22");
    assert!(trace.causes()[0].starts_with("the clock goes back"));
}

#[test]
fn a_packet_that_names_the_wrong_stream_stays_in_its_own() {
    for field in [at::CLASS, at::STREAM] {
        let other = packet_of(0, 0, 40, &[35], PACKET).set(0, field, 1);
        for index in 0..4 {
            let trace = open(
                metadata(),
                &[("s", file().set(index, field, 1)), ("t", other.clone())],
            );
            let (events, gaps) = trace.read(None, |event| {
                (event.segment.stream, event.row.cycles - ZERO)
            });
            let own = [1, 2, 11, 12, 21, 22, 31, 32].map(|time| (0, time));
            assert_eq!(events, [&own[..], &[(1, 35)]].concat());
            let gaps: Vec<_> = gaps
                .iter()
                .map(|(_, gap)| (gap.is_damage(), gap.offset as usize))
                .collect();
            assert_eq!(gaps, [(true, index * PACKET)]);
        }
    }
}

#[test]
fn a_damaged_counter_is_no_loss() {
    let last = "1 2 11 12 21 22 s@600-0 31 32";
    let cases = [
        (file().set(1, at::SEQUENCE, 2), FLAWED),
        (file().set(1, at::SEQUENCE, 0), FLAWED),
        (file().set(1, at::SEQUENCE, 1 << 20), FLAWED),
        (file().set(1, at::DISCARDED, 7), FLAWED),
        (file().set(1, at::DISCARDED, 0xffff_ff00), FLAWED),
        (file().set(3, at::SEQUENCE, 1 << 50), last),
        (file().set(3, at::SEQUENCE, 1), last),
        (file().set(3, at::DISCARDED, 0xffff_ff00), last),
        (file().set(3, at::DISCARDED, 7).set(3, at::TOTAL, 0), last),
    ];
    for (index, (file, expected)) in cases.into_iter().enumerate() {
        assert_eq!(single(metadata(), file).story(), expected, "case {index}");
    }
}

#[test]
fn events_that_are_damage() {
    let second = |times: &[u64]| file().replaced(200, 400, &packet_of(1, 10, 20, times, PACKET));
    let long = || second(&[11, 12, 13, 14]);
    let after_one = "1 2 11 s@288-48 21 22 31 32";
    let event = PACKET + at::EVENTS + EVENT;
    expect([
        (
            long().replaced(event, event + 32, &[0; 32]),
            after_one,
            "zeros",
        ),
        (
            long().replaced(event, event + 4, &[9; 4]),
            after_one,
            "no event with id",
        ),
        (
            second(&[11, SECOND, 13, 14]),
            after_one,
            "far past its packet's end",
        ),
        // Within the tolerance, but after the next packet's first event.
        (
            second(&[11, 25, 13, 14]),
            after_one,
            "past its packet's end",
        ),
        (second(&[11, 21]), "1 2 11 21 21 22 31 32", ""),
        (packet_of(0, 0, 10, &[1, 5000], PACKET), "1 5000", ""),
        (
            packet_of(0, 0, 10, &[1, SECOND], PACKET),
            "1 s@88-16",
            "far past its packet's end",
        ),
    ]);
}

#[test]
fn a_packet_rescued_after_a_crash_has_no_end() {
    let rescued = packet_of(0, 0, 0, &[1, 2 * SECOND], PACKET).set(0, at::END, 0);
    assert_eq!(single(metadata(), rescued.clone()).story(), "1 2000000000");
    let from_boot = single(metadata(), rescued.set(0, at::BEGIN, 0));
    assert_eq!(
        from_boot.story_by(|event| event.row.time.to_string()),
        "1 2000000000"
    );
}

#[test]
fn a_packet_that_starts_inside_a_header_is_found() {
    // All that is lost of the header is a counter, for which any bytes will do.
    let file = file().replaced(PACKET + at::DISCARDED, 2 * PACKET, &[]);
    expect([(file, "1 2 s@200-68 21 22 31 32", "inside a packet's header")]);
}

#[test]
fn a_late_end_does_not_put_off_the_loss_after_it() {
    let file = packets(0..2)
        .set(0, at::END, ZERO + 19)
        .set(1, at::DISCARDED, 3);
    let other = packet_of(0, 0, 40, &[15], PACKET).set(0, at::STREAM, 1);
    let story = open(metadata(), &[("s", file), ("t", other)]).story();
    assert_eq!(story, "1 2 discarded:3 11 12 15");
}

#[test]
fn packets_that_changed_places_keep_their_times() {
    let (times, _) =
        single(metadata(), packets([0, 2, 1, 3])).read(None, |event| event.row.cycles - ZERO);
    assert_eq!(times, [1, 2, 21, 22, 11, 12, 31, 32]);
}

#[test]
fn a_packet_is_not_timed_from_an_end_that_is_after_it() {
    let file = file()
        .set(1, at::END, ZERO + SECOND)
        .set(2, at::BEGIN, 1 << 50);
    let (times, _) = single(metadata(), file).read(None, |event| event.row.cycles - ZERO);
    assert_eq!(times, [1, 2, 11, 12, 31, 32]);
}
