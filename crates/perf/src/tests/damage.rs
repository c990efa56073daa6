//! Cut, unfinished and spoilt files.

use proptest::prelude::*;
use sillage_tracefs::Format;

use super::forms::{LINES, usual};
use super::writer::Item::*;
use super::writer::Writer;
use super::*;
use crate::limits;
use crate::record::kind;

const SAMPLE_BYTES: usize = 56;

fn steady(count: u64) -> Writer {
    let mut writer = Writer::new(false);
    (1..=count).for_each(|time| _ = writer.sample(time, time as u32 % 2, 9));
    writer
}

#[test]
fn a_cut_anywhere_keeps_every_whole_record_and_is_reported() {
    let writer = steady(6);
    let bytes = writer.file();
    for length in 0..bytes.len() {
        let read = read(&bytes[..length]);
        let whole = (length.saturating_sub(writer.data_start()) / SAMPLE_BYTES).min(6);
        assert_eq!(read.times.len(), whole, "{length}");
        assert_eq!(in_perf_order(&bytes[..length]).len(), whole, "{length}");
        assert!(!read.errors().is_empty(), "{length}");
    }
}

#[test]
fn a_killed_recorder_leaves_bytes_that_formats_from_elsewhere_explain() {
    let writer = usual(false);
    let mut bytes = writer.file()[..writer.data_start() + writer.data.len()].to_vec();
    bytes[48..56].fill(0);
    let bare = read(&bytes);
    assert_eq!(
        bare.errors(),
        [
            "p: offset 48: the recorder did not finish this file; its whole records are read. Missing, in whole or in part: \
         the tracepoints' formats, the description of the machine, the events' names, the clock's relation to the date"
        ]
    );
    assert!(bare.lines[1].contains("tracepoint:7") && bare.lines[1].contains("raw=[7, 0, 1, 2,"));

    let formats = vec![Format::parse("sys", writer.formats[0].as_bytes()).unwrap()];
    let helped = read_path(
        saved(&bytes).path(),
        &Options {
            formats,
            ..options()
        },
        SideBand::None,
    );
    assert_eq!(helped.lines[1], LINES[1]);
}

#[test]
fn reading_resumes_after_damage_which_is_a_gap_on_every_cpu() {
    for filler in [0, 0xff, 9] {
        let mut writer = steady(20);
        writer.data[4 * SAMPLE_BYTES..6 * SAMPLE_BYTES].fill(filler);
        let read = read(&writer.file());
        assert_eq!(read.times, Vec::from_iter((1..=4).chain(7..=20)));
        let gaps: Vec<_> = read
            .gaps
            .iter()
            .map(|gap| (gap.cpu, gap.begin, gap.end, gap.offset))
            .collect();
        let offset = (writer.data_start() + 4 * SAMPLE_BYTES) as u64;
        assert_eq!(
            gaps,
            [
                (Some(1), Some(3), Some(7), offset),
                (Some(0), Some(4), Some(8), offset)
            ]
        );
        assert_eq!(in_perf_order(&writer.file()).len(), 18);
    }
}

#[test]
fn a_sample_shorter_than_its_format_is_reported_alone() {
    let mut writer = usual(false);
    writer
        .sample_with(2, (500, 1, 21), &[U32(4), U32(0)])
        .sample(600, 1, 21);
    let read = read(&writer.file());
    assert_eq!(read.times, [100, 200, 300, 400, 600]);
    assert!(
        read.errors()[0]
            .ends_with("a record is shorter than its fields; 64 bytes could not be read")
    );
}

#[test]
fn compressed_data_is_bounded_and_read_up_to_its_damage() {
    let mut writer = steady(3);
    writer
        .data
        .extend(Writer::new(false).round().data.repeat(1 << 17));
    let options = Options {
        max_unpacked: 300_000,
        ..options()
    };
    let bomb = read_path(
        saved(&writer.compress(5000, false).file()).path(),
        &options,
        SideBand::None,
    );
    assert_eq!(bomb.times, [1, 2, 3]);
    assert!(bomb.errors()[0].contains("more than the limit of 300000 bytes"));

    let mut writer = steady(3);
    writer
        .compress(5000, false)
        .record(kind::COMPRESSED, 0, &[Bytes(&[1; 40])]);
    let spoilt = read(&writer.file());
    assert_eq!(spoilt.times, [1, 2, 3]);
    assert!(spoilt.errors()[0].contains("the compressed data is damaged"));
}

/// What opening says of `bytes` with so many zeros after them, which take no room on the disk.
fn said_on_opening(bytes: &[u8], zeros: u64) -> String {
    let (file, mut notices) = (saved(bytes), Vec::new());
    file.as_file().set_len(bytes.len() as u64 + zeros).unwrap();
    PerfFile::open(file.path(), Path::new("p"), &options(), &mut notices).unwrap();
    Vec::from_iter(notices.iter().map(ToString::to_string)).join("\n")
}

#[test]
fn a_section_that_is_cut_at_the_limit_is_reported() {
    let (size, writer) = (limits::SECTION_BYTES + 8, steady(1));
    let mut bytes = writer.file();
    // The host's name has the second entry in the table of sections.
    let entry = writer.data_start() + writer.data.len() + 16;
    bytes[entry + 8..entry + 16].copy_from_slice(&size.to_le_bytes());
    let said = said_on_opening(&bytes, size);
    assert!(
        said.contains("machine is not read past the limit of 256 MiB"),
        "{said}"
    );

    let mut writer = Writer::new(false);
    writer.record(kind::TRACING_DATA, 0, &[U32(size as u32), U32(0)]);
    let said = said_on_opening(&writer.pipe(), size);
    assert!(
        said.contains("formats is not read past the limit of 256 MiB"),
        "{said}"
    );
}

#[test]
fn a_pipe_with_too_many_kinds_of_event_is_reported() {
    let mut writer = Writer::new(false);
    // The first record, with its header and its one id.
    let attr = writer.pipe()[16..32 + writer.attr_size].to_vec();
    writer.data = attr.repeat(limits::ATTRIBUTES as usize + 1 - writer.kinds.len());
    let said = said_on_opening(&writer.pipe(), 0);
    assert!(said.contains("the limit of 65536 kinds"), "{said}");
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn spoilt_bytes_leave_events_in_order(
        form in 0..8u8,
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(vec![0, 1, 9, 71, 0x80, 0xff])), 1..6),
    ) {
        let mut writer = usual(form & 1 == 1);
        if form & 2 != 0 {
            writer.compress(40, false);
        }
        let mut bytes = if form & 4 == 0 { writer.file() } else { writer.pipe() };
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        let read = read_path(saved(&bytes).path(), &options(), SideBand::All);
        prop_assert!(read.times.is_sorted());
        prop_assert!(in_perf_order(&bytes).len() <= 4 * LINES.len());
    }
}
