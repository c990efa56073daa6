//! Traces that are large in one way. Most of these would not end if the work were quadratic.

use sillage_model::Chunk;

use super::builder::{
    Edit, PACKET, ZERO, at, bare, fields, metadata, open, packet, packet_of, packets, single,
};
use crate::limits;

const SECOND: u64 = 1_000_000_000;

#[test]
fn seeking_passes_over_packets_and_misses_no_event() {
    // Two streams in one file of 6 MB. The last event of each packet is stamped after its end.
    let packet = |number: u64, stream| {
        let begin = number * SECOND + stream * SECOND / 2;
        let times = [begin + SECOND / 10, begin + SECOND + SECOND / 20];
        packet_of(number, begin, begin + SECOND, &times, 10_000).set(0, at::STREAM, stream)
    };
    let mut file: Vec<_> = (0..600)
        .flat_map(|index| packet(index / 2, index % 2))
        .collect();
    let spoiled = 210 * 10_000 + at::BEGIN;
    file[spoiled..spoiled + 8].fill(0);
    let trace = single(metadata(), file);
    let (all, _) = trace.read(None, |event| event.row.time);
    assert_eq!(all.len(), 1200);
    for from in all.iter().copied().step_by(35).chain([0, i64::MAX]) {
        let (mut read, _) = trace.read(Some(from), |event| event.row.time);
        let (before, wanted) = all.split_at(all.partition_point(|&time| time < from));
        assert!(
            read.len() <= wanted.len() + 10,
            "{} events before",
            before.len()
        );
        read.retain(|&time| time >= from);
        assert_eq!(read, wanted);
    }

    let mut source = trace
        .recording
        .source(0, Some((ZERO + 299 * SECOND) as i64));
    let mut chunk = Chunk::default();
    assert!(source.fill(&mut chunk));
    assert!(
        chunk.input_bytes < 1_500_000,
        "the early headers are not even read"
    );
}

#[test]
fn an_event_may_be_larger_than_the_read_window() {
    let text = "x".repeat(300_000);
    let file = format!("a\0{text}\0b\0").into_bytes();
    let story = single(bare("le", "", "string s;"), file).story_by(fields);
    assert_eq!(story, format!("'a' '{text}' 'b'"));
}

#[test]
fn there_may_be_more_streams_than_open_files() {
    let count = limits::OPEN_FILES as u64 + 20;
    let names: Vec<_> = (0..count).map(|id| format!("s_{id}")).collect();
    let file = |id| packet(count - id).set(0, at::STREAM, id);
    let files: Vec<_> = names
        .iter()
        .zip(0..)
        .map(|(name, id)| (name.as_str(), file(id)))
        .collect();
    let (times, gaps) = open(metadata(), &files).read(None, |event| event.row.cycles - ZERO);
    let expected: Vec<_> = (1..=count).flat_map(|n| [10 * n + 1, 10 * n + 2]).collect();
    assert_eq!((times, gaps), (expected, vec![]));
}

#[test]
fn a_file_with_too_many_streams_is_read_in_its_own_order() {
    let count = 20 * limits::STREAMS_IN_FILE as u64;
    let file = (0..count)
        .flat_map(|id| packet(id).set(0, at::STREAM, id))
        .collect();
    let trace = single(metadata(), file);
    let (events, gaps) = trace.read(None, |_| ());
    assert_eq!(
        (trace.recording.streams.len(), events.len(), gaps.len()),
        (1, 2 * count as usize, 0)
    );
}

#[test]
fn garbage_and_false_magic_numbers_are_passed_over() {
    // A header with a text in it goes on for as long as no byte is zero.
    let endless = metadata().replace("u32 stream_instance_id;", "string name; u8 rest[3];");
    let magic = packet(0)[..4].to_vec();
    for (metadata, unit) in [
        (metadata(), vec![0x55; 4]),
        (metadata(), magic.clone()),
        (endless, magic),
    ] {
        let file = [packet(0), unit.repeat(100_000), packet(1)].concat();
        assert_eq!(single(metadata, file).story(), "1 2 s@200-400000 11 12");
    }
}

#[test]
fn a_long_run_of_damaged_packets_is_read() {
    let count = 5000;
    for (field, value) in [(at::UUID, 1), (at::TOTAL, 1 << 50)] {
        let spoiled = (1..count).flat_map(|number| packet(number).set(0, field, value));
        let file = [packets(0..1), spoiled.collect(), packet(count)].concat();
        let (events, gaps) = single(metadata(), file).read(None, |_| ());
        assert_eq!(events.len() as u64, 2 * (count + 1));
        let offsets = gaps.iter().map(|(_, gap)| gap.offset);
        assert!(offsets.eq((1..count).map(|number| number * PACKET as u64)));
    }
}
