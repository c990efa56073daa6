//! The short way through usual samples gives what the general way does.

use proptest::prelude::*;

use super::writer::Item::*;
use super::writer::{Kind, USUAL, Writer};
use super::*;
use crate::attr::{self, has};
use crate::limits;
use crate::record::kind;
use crate::survey::Survey;
use crate::usual::Usual;

/// The tracepoints with the ids 10 to 16: one copy, two copies, the longest payload that is copied
/// at once, a longer one, a text, no fields, and the marks in other places.
const FIELDS: [&[&str]; 7] = [
    &["int a; offset:8; size:4", "u32 b; offset:12; size:4"],
    &["int a; offset:8; size:4", "u64 b; offset:16; size:8"],
    &["u8 a[64]; offset:8; size:64"],
    &["u8 a[65]; offset:8; size:65"],
    &["__data_loc char[] a; offset:8; size:4"],
    &[],
    &["int a; offset:8; size:4", "u32 b; offset:12; size:4"],
];

#[derive(Clone, Copy, Debug)]
enum Flaw {
    Sound,
    /// Added to the size that the raw data claims.
    RawSize(i32),
    /// The record lacks this many bytes of its end.
    Cut(usize),
}

#[derive(Clone, Copy, Debug)]
enum What {
    /// With its counter's id.
    Sample(u64, Flaw),
    Name,
    Loss,
    Switch,
    Round,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    what: What,
    time: u64,
    cpu: u32,
    tid: u32,
    /// All the other fields are made of this.
    value: u64,
}

fn format_text(index: usize) -> String {
    let marks = match index {
        6 => [
            "u8 common_preempt_count; offset:2; size:1",
            "u8 common_flags; offset:3; size:1",
        ],
        _ => [
            "u8 common_flags; offset:2; size:1",
            "u8 common_preempt_count; offset:3; size:1",
        ],
    };
    let mut lines = vec![format!("name: e{index}\nID: {index}\nformat:")];
    let fields = marks.iter().chain(FIELDS[index]);
    lines.extend(fields.map(|field| format!("\tfield:{field};")));
    lines.join("\n") + "\n\nprint fmt: \"\"\n"
}

/// After the tracepoints of [`FIELDS`] come one with no format, a clock, and a dummy.
fn described(is_big: bool, is_id_first: bool) -> Writer {
    let plain = match is_id_first {
        true => USUAL,
        false => (USUAL & !has::IDENTIFIER) | has::ID,
    };
    let of = |kind: u32, config: u64, more: u64| Kind {
        name: "event",
        kind,
        config,
        sample_type: plain | more,
        ..Kind::default()
    };
    let mut writer = Writer::new(is_big);
    writer.formats = (0..FIELDS.len()).map(format_text).collect();
    writer.kinds = (0..=FIELDS.len() as u64)
        .map(|config| of(attr::TRACEPOINT, config, has::RAW))
        .chain([of(attr::SOFTWARE, 0, 0), of(attr::SOFTWARE, 9, has::RAW)])
        .collect();
    writer
}

/// Padded as the kernel does it.
fn raw_data(writer: &Writer, id: u64, value: u64) -> Vec<u8> {
    let (low, high) = (value as u32, (value >> 32) as u32);
    let filler = value.to_le_bytes().repeat(9);
    let payload = match id {
        // The id 0 stands for the first kind of event.
        0 | 10 | 16 => vec![U32(low), U32(high)],
        11 => vec![U32(high), U32(0), U64(value)],
        12 => vec![Bytes(&filler[..64])],
        14 => vec![U32((5 << 16) | 12), Bytes(b"word\0")],
        15 => Vec::new(),
        _ => vec![Bytes(&filler[..65])],
    };
    let mut raw = value.to_be_bytes().to_vec();
    raw.extend(writer.bytes(&payload));
    raw.resize((raw.len() + 4).next_multiple_of(8) - 4, 0);
    raw
}

fn sample_body(writer: &Writer, is_id_first: bool, step: Step, id: u64, flaw: Flaw) -> Vec<u8> {
    let raw = raw_data(writer, id, step.value);
    let (excess, cut) = match flaw {
        Flaw::Sound => (0, 0),
        Flaw::RawSize(excess) => (excess, 0),
        Flaw::Cut(cut) => (0, cut),
    };
    let mut items = vec![
        U64(!step.value),
        U32(step.tid + 100),
        U32(step.tid),
        U64(step.time),
        U32(step.cpu),
        U32(0),
        U64(step.value.rotate_left(20)),
        U32((raw.len() as u32).wrapping_add_signed(excess)),
        Bytes(&raw),
    ];
    items.insert(if is_id_first { 0 } else { 4 }, U64(id));
    let mut body = writer.bytes(&items);
    body.truncate(body.len().saturating_sub(cut));
    body
}

fn written(is_big: bool, is_id_first: bool, steps: &[Step]) -> Writer {
    let mut writer = described(is_big, is_id_first);
    for &step in steps {
        let (pid, tid) = (U32(step.tid + 100), U32(step.tid));
        let mut trailer = vec![pid, tid, U64(step.time), U32(step.cpu), U32(0)];
        trailer.insert(if is_id_first { 5 } else { 3 }, U64(10));
        let trailer = writer.bytes(&trailer);
        match step.what {
            What::Sample(id, flaw) => {
                let body = sample_body(&writer, is_id_first, step, id, flaw);
                writer.record(kind::SAMPLE, step.value as u16, &[Bytes(&body)]);
            }
            What::Name => {
                let name = format!("t{}", step.value % 100);
                writer.record(kind::COMM, 0, &[pid, tid, Text(&name), Bytes(&trailer)]);
            }
            What::Loss => _ = writer.record(kind::LOST, 0, &[U64(10), U64(3), Bytes(&trailer)]),
            What::Switch => _ = writer.record(kind::SWITCH, 0, &[Bytes(&trailer)]),
            What::Round => _ = writer.round(),
        }
    }
    writer
}

fn opened(writer: &Writer) -> PerfFile {
    let file = saved(&writer.file());
    PerfFile::open(file.path(), Path::new("p"), &options(), &mut Vec::new()).unwrap()
}

/// Of the same bytes, with the short way and without.
fn assert_same_survey(writer: &Writer, side_band: SideBand) {
    let survey = |file: &PerfFile| format!("{:?}", Survey::of(file, side_band, 3));
    let mut file = opened(writer);
    let short = survey(&file);
    file.counters.usual = Usual::default();
    assert_eq!(short, survey(&file));
}

/// A big-endian recording takes the general way. Returns what the short way gave.
fn read_both_ways(is_id_first: bool, steps: &[Step], side_band: SideBand) -> Read {
    let [short, general] = [false, true].map(|is_big| {
        let file = saved(&written(is_big, is_id_first, steps).file());
        read_path(file.path(), &options(), side_band)
    });
    assert_eq!(short.lines, general.lines);
    assert_eq!(short.gaps, general.gaps);
    assert_eq!(short.errors(), general.errors());
    assert_eq!(short.input_bytes, general.input_bytes);
    short
}

/// Long stretches of two CPUs, with their times in disorder.
fn sound_samples(count: u64) -> Vec<Step> {
    let step = |index: u64| Step {
        what: What::Sample(10 + index % 7, Flaw::Sound),
        time: 1 + index * 7919 % 10_007,
        cpu: (index / 1500 % 2) as u32,
        tid: (index % 20) as u32,
        value: index.wrapping_mul(0x9e37_79b9_7f4a_7c15),
    };
    (0..count).map(step).collect()
}

fn any_what() -> impl Strategy<Value = What> {
    let id = prop_oneof![
        30 => 10..20u64,
        1 => prop::sample::select(vec![0, 9, 20, u64::MAX]),
    ];
    let flaw = prop_oneof![
        12 => Just(Flaw::Sound),
        2 => (-12..5i32).prop_map(Flaw::RawSize),
        1 => (1..20usize).prop_map(|words| Flaw::Cut(4 * words)),
    ];
    prop_oneof![
        5 => (id, flaw).prop_map(|(id, flaw)| What::Sample(id, flaw)),
        1 => prop::sample::select(vec![What::Name, What::Loss, What::Switch, What::Round]),
    ]
}

/// Some records of one CPU, as perf writes them.
fn any_stretch() -> impl Strategy<Value = Vec<Step>> {
    let cpu = prop_oneof![
        10 => 0..3u32,
        1 => prop::sample::select(vec![limits::CPUS, u32::MAX]),
    ];
    let time = prop_oneof![50 => 0..200u64, 1 => Just(1u64 << 63)];
    let parts = prop::collection::vec((any_what(), time, 0..12u32, any::<u64>()), 1..12);
    (cpu, parts).prop_map(|(cpu, parts)| {
        let steps = parts.into_iter().map(|(what, time, tid, value)| Step {
            what,
            time,
            cpu,
            tid,
            value,
        });
        steps.collect::<Vec<_>>()
    })
}

/// Otherwise the other tests would compare a way with itself.
#[test]
fn only_little_endian_takes_the_short_way() {
    for is_id_first in [false, true] {
        for is_big in [false, true] {
            let writer = written(is_big, is_id_first, &sound_samples(1));
            let file = opened(&writer);
            assert_eq!(file.counters.usual.first(&writer.data).is_none(), is_big);
            assert_eq!(file.formats.iter().flatten().count(), FIELDS.len());
        }
    }
}

#[test]
fn both_ways_agree_across_spans_windows_and_pieces() {
    let steps = sound_samples(4000);
    for is_id_first in [false, true] {
        let found = read_both_ways(is_id_first, &steps, SideBand::None).sound();
        assert_eq!(found.lines.len(), steps.len());
        assert!(found.times.is_sorted());

        // Over 4 MiB, which is surveyed in two pieces.
        let mut writer = written(false, is_id_first, &steps);
        writer.data = writer.data.repeat(13);
        assert_same_survey(&writer, SideBand::None);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn both_ways_agree_on_any_records(
        stretches in prop::collection::vec(any_stretch(), 1..8),
        is_id_first in any::<bool>(),
        side_band in prop::sample::select(vec![SideBand::None, SideBand::All]),
    ) {
        let steps = stretches.concat();
        read_both_ways(is_id_first, &steps, side_band);
        assert_same_survey(&written(false, is_id_first, &steps), side_band);
    }
}
