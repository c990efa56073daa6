//! Cuts and corrupts real traces: what was not touched is still output, and damage is told apart
//! from what the tracer lost.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sillage_model::{
    Batch, Chunk, Gap, GapKind, Inspection, Inspector, Recording, Scope, load_u64,
};
use sillage_open::{Options, spool};
use tempfile::TempDir;

/// Where LTTng 2.13 puts these in a packet.
const HEADER_BYTES: usize = 84;
const PACKET_SIZE: usize = 56;
const COUNTERS: Range<usize> = 64..80;

/// An event's time, class and fields.
type Seen = (i64, u32, Vec<u8>);

#[derive(Clone, Debug)]
enum Change {
    Cut,
    Overwrite(Vec<u8>),
    Zero(usize),
    Flip(u8),
    Delete(usize),
    Insert(Vec<u8>),
}

#[derive(Clone, Debug)]
struct Mutation {
    file: Index,
    packet: Index,
    byte: Index,
    in_header: bool,
    change: Change,
}

fn mutation() -> impl Strategy<Value = Mutation> {
    let length = || prop_oneof![1..9usize, 1..100usize, 1..10_000usize];
    let bytes = || {
        length()
            .prop_flat_map(|length| prop::collection::vec(any::<u8>(), length))
            .no_shrink()
    };
    let change = prop_oneof![
        1 => Just(Change::Cut),
        3 => bytes().prop_map(Change::Overwrite),
        2 => length().prop_map(Change::Zero),
        3 => (0..8u8).prop_map(Change::Flip),
        2 => length().prop_map(Change::Delete),
        2 => bytes().prop_map(Change::Insert),
    ];
    (any::<(Index, Index, Index, bool)>(), change).prop_map(
        |((file, packet, byte, in_header), change)| Mutation {
            file,
            packet,
            byte,
            in_header,
            change,
        },
    )
}

impl Change {
    /// Returns the bytes that were touched, as they were numbered before.
    fn apply(&self, bytes: &mut Vec<u8>, at: usize) -> Range<usize> {
        let (length, new) = match self {
            Self::Cut => (bytes.len(), Vec::new()),
            Self::Overwrite(new) => (new.len(), new.clone()),
            Self::Zero(length) => (*length, vec![0; *length]),
            Self::Flip(bit) => (1, vec![bytes[at] ^ 1 << bit]),
            Self::Delete(length) => (*length, Vec::new()),
            Self::Insert(new) => (0, new.clone()),
        };
        let end = bytes.len().min(at + length);
        bytes.splice(at..end, new);
        at..end.max(at + 1)
    }
}

struct StreamFile {
    path: PathBuf,
    bytes: Vec<u8>,
    packets: Vec<Range<usize>>,
    /// Each with the index of its packet.
    events: Vec<(usize, Seen)>,
}

struct Subject {
    folder: TempDir,
    files: Vec<StreamFile>,
    discarded: u64,
}

fn open(folder: &Path) -> Recording {
    sillage_open::open(&[folder.into()], &Options::default())
        .unwrap()
        .0
}

fn read(recording: &Recording) -> (Vec<Seen>, Vec<Gap>) {
    let (mut merge, mut batch) = (recording.merge(|_| None, None), Batch::default());
    let (mut events, mut gaps, inspector) =
        (Vec::new(), Vec::new(), Inspector::new(&recording.classes));
    while merge.fill(&mut batch) {
        inspector.inspect(&batch, &mut Inspection::default());
        gaps.extend(batch.gaps.drain(..).map(|(_, gap)| gap));
        events.extend(batch.events(&recording.classes).map(|event| {
            let scopes = Scope::ALL[1..]
                .iter()
                .filter_map(|&scope| event.class.scope(scope));
            let size = scopes.fold(0, |size, scope| {
                size + scope.size_in(&event.bytes()[size..])
            });
            (
                event.row.time,
                event.row.class,
                event.bytes()[..size].to_vec(),
            )
        }));
    }
    (events, gaps)
}

fn discarded(gaps: &[Gap]) -> u64 {
    let count = |gap: &Gap| match gap.kind {
        GapKind::DiscardedEvents(count) => count,
        _ => 0,
    };
    gaps.iter().map(count).fold(0, u64::saturating_add)
}

impl StreamFile {
    fn of(recording: &Recording, stream: usize) -> Self {
        let path = recording.streams[stream].paths[0].clone();
        let bytes = fs::read(&path).unwrap();
        let packet_at = |start: usize| {
            (start < bytes.len())
                .then(|| start..start + load_u64(&bytes[start + PACKET_SIZE..]) as usize / 8)
        };
        let packets: Vec<_> =
            std::iter::successors(packet_at(0), |packet| packet_at(packet.end)).collect();
        let (mut source, mut chunk) = (recording.source(stream, None), Chunk::default());
        let (mut events, mut position) = (Vec::new(), 0);
        while source.fill(&mut chunk) {
            position += chunk.input_bytes as usize;
            let packet = packets.partition_point(|packet| packet.end < position);
            let ends = chunk.rows.iter().skip(1).map(|row| row.offset as usize);
            for (row, end) in chunk.rows.iter().zip(ends.chain([chunk.bytes.len()])) {
                let fields = chunk.bytes.as_slice()[row.offset as usize..end].to_vec();
                events.push((packet, (row.time, row.class, fields)));
            }
            chunk.clear();
        }
        Self {
            path,
            bytes,
            packets,
            events,
        }
    }

    fn packet_at(&self, offset: usize) -> usize {
        self.packets.partition_point(|packet| packet.end <= offset)
    }
}

impl Subject {
    fn of_sample(name: &str) -> Self {
        let archive =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../samples/{name}.tar.xz"));
        let spool = spool::unpack_file(&archive, spool::Limits::default())
            .unwrap()
            .unwrap();
        Self::of(spool.path())
    }

    /// Copies the trace, without the event classes that it has no use for: they slow each case.
    fn of(original: &Path) -> Self {
        let (recording, folder) = (open(original), TempDir::new().unwrap());
        let (events, gaps) = read(&recording);
        let mut used: Vec<_> = events.iter().map(|event| event.1 as usize).collect();
        used.sort_unstable();
        used.dedup();
        let names: Vec<_> = used
            .iter()
            .map(|&class| format!("\"{}\"", recording.classes[class].name))
            .collect();
        let metadata = sillage_open::metadata_file(original.into(), &Options::default()).unwrap();
        let blocks = metadata.text().split_inclusive("\n};\n");
        let is_needed = |block: &&str| {
            !block.trim_start().starts_with("event {")
                || names.iter().any(|name| block.contains(name))
        };
        fs::write(
            folder.path().join("metadata"),
            blocks.filter(is_needed).collect::<String>(),
        )
        .unwrap();
        for path in recording.streams.iter().flat_map(|stream| &stream.paths) {
            fs::write(
                folder.path().join(path.file_name().unwrap()),
                fs::read(path).unwrap(),
            )
            .unwrap();
        }
        let copy = open(folder.path());
        let files: Vec<_> = (0..copy.streams.len())
            .map(|stream| StreamFile::of(&copy, stream))
            .collect();
        assert_eq!(
            files.iter().map(|file| file.events.len()).sum::<usize>(),
            events.len()
        );
        Self {
            folder,
            files,
            discarded: discarded(&gaps),
        }
    }

    fn survives(&self, mutation: &Mutation) -> Result<(), TestCaseError> {
        let file = mutation.file.get(&self.files);
        let packet = mutation.packet.get(&file.packets);
        let at = packet.start
            + mutation.byte.index(if mutation.in_header {
                HEADER_BYTES
            } else {
                packet.len()
            });
        let mut bytes = file.bytes.clone();
        let touched = mutation.change.apply(&mut bytes, at);
        fs::write(&file.path, &bytes).unwrap();
        let (events, gaps) = read(&open(self.folder.path()));
        fs::write(&file.path, &file.bytes).unwrap();
        let packets = file.packet_at(touched.start)..file.packet_at(touched.end - 1) + 1;
        let place = format!(
            "{}, bytes {touched:?} in packets {packets:?} of {}",
            file.path.display(),
            file.packets.len()
        );

        let mut awaited = HashMap::<&Seen, usize>::new();
        for other in &self.files {
            let is_intact =
                |(packet, _): &&(usize, _)| other.path != file.path || !packets.contains(packet);
            other
                .events
                .iter()
                .filter(is_intact)
                .for_each(|(_, event)| *awaited.entry(event).or_default() += 1);
        }
        let mut latest = i64::MIN;
        for event in &events {
            if let Some(count @ 1..) = awaited.get_mut(event) {
                *count -= 1;
                prop_assert!(event.0 >= latest, "out of order after {place}");
                latest = event.0;
            }
        }
        prop_assert_eq!(
            awaited.values().sum::<usize>(),
            0,
            "events are missing after {}",
            place
        );

        // Where two headers contradict each other, either may be named.
        let growth = bytes.len().saturating_sub(file.bytes.len());
        let (first, last) = (&file.packets[packets.start], &file.packets[packets.end - 1]);
        let next = (last.end + bytes.len()).saturating_sub(file.bytes.len());
        let neighbours = [file.packets[packets.start.saturating_sub(1)].start, next];
        for gap in gaps.iter().filter(|gap| gap.is_damage()) {
            let offset = gap.offset as usize;
            let is_near = (first.start..last.end + growth).contains(&offset)
                || !gap.hides_events() && neighbours.contains(&offset);
            prop_assert!(gap.path == file.path && is_near, "{gap}, after {place}");
        }

        // Nothing can contradict the counters of a stream's first and last packets.
        let is_uncheckable = [&file.packets[0], &file.packets[file.packets.len() - 1]]
            .iter()
            .any(|packet| {
                touched.start < packet.start + COUNTERS.end
                    && touched.end > packet.start + COUNTERS.start
            });
        if !is_uncheckable {
            let lost = gaps
                .iter()
                .find(|gap| matches!(gap.kind, GapKind::LostPackets(_)));
            prop_assert!(lost.is_none(), "{lost:?}, after {place}");
            prop_assert!(
                discarded(&gaps) <= self.discarded,
                "false discards after {place}"
            );
        }
        Ok(())
    }
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })
}

#[test]
fn small_packets() {
    let subject = Subject::of_sample("lttng-discarded");
    runner(60)
        .run(&mutation(), |mutation| subject.survives(&mutation))
        .unwrap();
}

#[test]
fn large_packets() {
    let subject = Subject::of_sample("lttng-kernel-workload");
    runner(3)
        .run(&mutation(), |mutation| subject.survives(&mutation))
        .unwrap();
}
