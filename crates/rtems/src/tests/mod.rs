//! Hand-built runs, read back through a file.

mod damage;
mod limits;
mod logs;
mod names;
mod properties;
mod rings;
mod times;

use std::io::Write;
use std::path::Path;

use sillage_model::{Batch, Gap, GapKind, Notice, Recording, Scope, Severity};

use crate::format::{Format, MAGIC, WRAP};
use crate::{Options, event_names};

const LE32: Format = Format {
    is_wide: false,
    is_big_endian: false,
};

/// A run whose counter ticks once a microsecond.
#[derive(Clone)]
struct Writer {
    format: Format,
    names: Vec<String>,
    bytes: Vec<u8>,
}

impl Writer {
    fn new(version: u64, cpus: u64) -> Self {
        Self::in_format(LE32, version, cpus)
    }

    fn in_format(format: Format, version: u64, cpus: u64) -> Self {
        let mut writer = Self {
            format,
            names: event_names(version),
            bytes: Vec::new(),
        };
        writer.word(
            0x1111_1111 * (1 + u32::from(format.is_wide) + 2 * u32::from(format.is_big_endian)),
        );
        writer.word(MAGIC);
        let ring = if version == 1 {
            "COUNT"
        } else {
            "PER_CPU_COUNT"
        };
        writer
            .untimed("VERSION", version)
            .untimed("PROCESSOR_MAXIMUM", cpus - 1);
        writer.untimed(ring, 16).untimed("FREQUENCY", 1_000_000);
        writer
    }

    fn word(&mut self, word: u32) {
        self.bytes.extend(if self.format.is_big_endian {
            word.to_be_bytes()
        } else {
            word.to_le_bytes()
        });
    }

    fn at(&mut self, micros: u64, name: &str, data: u64) -> &mut Self {
        let event = self.names.iter().position(|known| known == name).unwrap();
        self.word(((micros % u64::from(WRAP)) << 10) as u32 | event as u32);
        let (low, high) = (data as u32, (data >> 32) as u32);
        match (self.format.is_wide, self.format.is_big_endian) {
            (false, _) => self.word(low),
            (true, false) => [low, high].into_iter().for_each(|half| self.word(half)),
            (true, true) => [high, low].into_iter().for_each(|half| self.word(half)),
        }
        self
    }

    fn untimed(&mut self, name: &str, data: u64) -> &mut Self {
        self.at(0, name, data)
    }

    fn cpu(&mut self, cpu: u64) -> &mut Self {
        self.untimed("PROCESSOR", cpu)
    }

    fn anchor(&mut self, micros: u64) -> &mut Self {
        let fraction = ((micros % 1_000_000) << 32) / 1_000_000;
        self.at(micros, "UPTIME_LOW", fraction)
            .at(micros, "UPTIME_HIGH", micros / 1_000_000)
    }

    /// Events whose data is their true time.
    fn marks(&mut self, times: impl IntoIterator<Item = u64>) -> &mut Self {
        times
            .into_iter()
            .for_each(|micros| _ = self.at(micros, "USER_0", micros));
        self
    }

    fn name(&mut self, name: &str) -> &mut Self {
        for part in name.as_bytes().chunks(self.format.data_size()) {
            let data = part
                .iter()
                .rev()
                .fold(0, |data, &byte| data << 8 | u64::from(byte));
            self.untimed("THREAD_NAME", data);
        }
        self
    }

    fn read(&self) -> Read {
        read(&self.bytes)
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Seen {
    time: i64,
    cpu: u32,
    event: String,
    data: u64,
    name: String,
    doubt: u8,
}

#[derive(Debug, Default)]
struct Read {
    events: Vec<Seen>,
    gaps: Vec<Gap>,
    notices: Vec<Notice>,
}

impl Read {
    fn named<'a>(&'a self, event: &'a str) -> impl Iterator<Item = &'a Seen> {
        self.events.iter().filter(move |seen| seen.event == event)
    }

    /// The microsecond and the doubts of each mark.
    fn marks(&self) -> Vec<(i64, u8)> {
        self.named("USER_0")
            .map(|seen| (seen.time / 1000, seen.doubt))
            .collect()
    }

    /// The marks, which must all have their true times.
    #[track_caller]
    fn true_marks(&self) -> Vec<u64> {
        self.named("USER_0")
            .for_each(|seen| assert_eq!(seen.time, seen.data as i64 * 1000));
        self.named("USER_0").map(|seen| seen.data).collect()
    }

    fn losses(&self) -> Vec<&GapKind> {
        self.gaps.iter().map(|gap| &gap.kind).collect()
    }

    #[track_caller]
    fn says(&self, message: &str) {
        let said = self
            .notices
            .iter()
            .map(Notice::to_string)
            .chain(self.gaps.iter().map(Gap::to_string));
        let said: Vec<_> = said.collect();
        assert!(said.iter().any(|text| text.contains(message)), "{said:#?}");
    }
}

fn open(bytes: &[u8]) -> Recording {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let mut recording = Recording::default();
    let options = Options {
        max_unpacked: 1 << 20,
        jobs: 2,
    };
    crate::read(file.path(), Path::new("input"), options, &mut recording);
    recording
}

fn read(bytes: &[u8]) -> Read {
    read_from(&open(bytes), None)
}

fn read_from(recording: &Recording, from: Option<i64>) -> Read {
    let mut read = Read {
        notices: recording.notices.clone(),
        ..Read::default()
    };
    let (mut merge, mut batch) = (recording.merge(|_| from, None), Batch::default());
    while merge.fill(&mut batch) {
        read.events
            .extend(batch.events(&recording.classes).map(|event| {
                let payload = |name| event.class.field_in(Scope::Payload, name);
                let name = payload("name").and_then(|name| event.text(&name));
                Seen {
                    time: event.row.time,
                    cpu: event.segment.cpu.unwrap(),
                    event: event.class.name.clone(),
                    data: event.integer(&payload("data").unwrap()).unwrap() as u64,
                    name: String::from_utf8_lossy(name.unwrap_or_default()).into(),
                    doubt: event
                        .class
                        .context_field("doubt")
                        .map_or(0, |doubt| event.integer(&doubt).unwrap() as u8),
                }
            }));
        read.gaps
            .extend(batch.gaps.iter().map(|(_, gap)| gap.clone()));
    }
    assert!(read.events.is_sorted_by_key(|seen| seen.time));
    read
}
