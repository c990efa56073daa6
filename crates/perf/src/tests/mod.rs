mod damage;
mod fields;
mod forms;
mod order;
mod short_way;
mod writer;

use std::path::Path;

use sillage_model::pipeline::Batches;
use sillage_model::{Batch, Event, Gap, Recording, Scope, Severity, Value, View};
use sillage_tracefs::Options;

use crate::script::{PerfOrder, Wanted, entry};
use crate::{PerfFile, SideBand};

fn options() -> Options {
    Options {
        max_unpacked: 1 << 30,
        jobs: 3,
        ..Options::default()
    }
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(5);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

#[derive(Default)]
struct Read {
    recording: Recording,
    /// `TIME CPU NAME FIELD=VALUE...`
    lines: Vec<String>,
    times: Vec<i64>,
    gaps: Vec<Gap>,
    input_bytes: u64,
}

impl Read {
    fn errors(&self) -> Vec<String> {
        let notices = self
            .recording
            .notices
            .iter()
            .filter(|notice| notice.severity == Severity::Error);
        let damage = self.gaps.iter().filter(|gap| gap.is_damage());
        notices
            .map(ToString::to_string)
            .chain(damage.map(ToString::to_string))
            .collect()
    }

    #[track_caller]
    fn sound(self) -> Self {
        assert_eq!(self.errors(), [""; 0]);
        self
    }
}

fn text(view: View<'_>) -> String {
    let joined = |parts: Vec<String>| parts.join(",");
    match view.value() {
        Value::Unsigned(value) => value.to_string(),
        Value::Signed(value) => value.to_string(),
        Value::Boolean(value) => value.to_string(),
        Value::Text(text) => String::from_utf8_lossy(text).into(),
        Value::Bytes(bytes) => format!("{bytes:?}"),
        Value::Array(elements) => format!("[{}]", joined(elements.map(text).collect())),
        Value::Structure(members) => format!(
            "{{{}}}",
            joined(
                members
                    .map(|(name, view)| format!("{name}={}", text(view)))
                    .collect()
            )
        ),
        other => format!("{other:?}"),
    }
}

fn line(event: &Event<'_>) -> String {
    let members = Scope::ALL[1..]
        .iter()
        .flat_map(|&scope| event.members(scope));
    let fields = members.map(|(name, view)| format!(" {name}={}", text(view)));
    format!(
        "{:?} {:?} {}{}",
        event.time(),
        event.segment.cpu,
        event.class.name,
        fields.collect::<String>()
    )
}

fn read_path(path: &Path, options: &Options, side_band: SideBand) -> Read {
    let (mut read, mut batch) = (Read::default(), Batch::default());
    crate::read(
        path,
        Path::new("p"),
        options,
        side_band,
        &mut read.recording,
    );
    let mut merge = read.recording.merge(|_| None, None);
    while merge.fill(&mut batch) {
        read.lines.extend(
            batch
                .events(&read.recording.classes)
                .map(|event| line(&event)),
        );
        read.times.extend(batch.rows.iter().map(|row| row.time));
        read.gaps.extend(batch.gaps.drain(..).map(|(_, gap)| gap));
        read.input_bytes += batch.input_bytes;
    }
    read
}

fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn read(bytes: &[u8]) -> Read {
    read_path(saved(bytes).path(), &options(), SideBand::None)
}

/// The time, attribute and thread's name of each sample, as `perf script` has them.
fn in_perf_order(bytes: &[u8]) -> Vec<(i64, u32, String)> {
    let Ok(file) = PerfFile::open(
        saved(bytes).path(),
        Path::new("p"),
        &options(),
        &mut Vec::new(),
    ) else {
        return Vec::new();
    };
    let (wanted, mut batch, mut found) = (Wanted::default(), Batch::default(), Vec::new());
    let mut order = PerfOrder::new(&file, &wanted);
    while order.fill(&mut batch) {
        let name = |thread: u32| {
            String::from_utf8_lossy(batch.threads[thread as usize].name.as_bytes()).into()
        };
        found.extend(batch.rows.iter().map(|row| {
            (
                row.time,
                entry(&batch, row, &file).unwrap().attr as u32,
                name(row.thread),
            )
        }));
    }
    found
}
