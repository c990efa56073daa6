//! What a recording says of itself: in a file's feature sections, or in the records that stand
//! for them in a pipe.

use std::collections::HashMap;

use sillage_tracefs::TracingData;

use crate::attr::{self, Attr};
use crate::bytes::{Cursor, Order, text};
use crate::record::{Record, kind};
use crate::simpleperf::{self, SymbolFile};
use crate::{hardware, limits};

pub mod feature {
    pub const TRACING_DATA: u64 = 1;
    pub const BUILD_ID: u64 = 2;
    pub const HOSTNAME: u64 = 3;
    pub const OS_RELEASE: u64 = 4;
    pub const VERSION: u64 = 5;
    pub const ARCH: u64 = 6;
    pub const CPU_COUNT: u64 = 7;
    pub const CPU_DESCRIPTION: u64 = 8;
    pub const CPU_ID: u64 = 9;
    pub const MEMORY: u64 = 10;
    pub const COMMAND_LINE: u64 = 11;
    pub const EVENT_DESCRIPTIONS: u64 = 12;
    pub const PMU_MAPPINGS: u64 = 16;
    pub const STAT: u64 = 19;
    pub const DIRECTORY: u64 = 24;
    pub const CLOCK_DATA: u64 = 29;
    pub const SIMPLEPERF_FILES: u64 = 128;
    pub const SIMPLEPERF_META: u64 = 129;
    pub const SIMPLEPERF_NEWER_FILES: u64 = 132;

    /// What is lost with a section, if anything of Sillage's is.
    pub fn content(feature: u64) -> Option<&'static str> {
        Some(match feature {
            TRACING_DATA => "the tracepoints' formats",
            BUILD_ID => "the build ids",
            HOSTNAME | OS_RELEASE | VERSION | ARCH | CPU_COUNT..=COMMAND_LINE | PMU_MAPPINGS => {
                "the description of the machine"
            }
            EVENT_DESCRIPTIONS | SIMPLEPERF_META => "the events' names",
            SIMPLEPERF_FILES | SIMPLEPERF_NEWER_FILES => "the symbols",
            CLOCK_DATA => "the clock's relation to the date",
            _ => return None,
        })
    }
}

/// A reading of the CPU's own counter is at `zero + (reading × multiplier >> shift)` nanoseconds.
const TIME_FACTORS: [&str; 3] = ["counter_shift", "counter_multiplier", "counter_zero"];

#[derive(Debug, Default)]
pub struct Description {
    pub attrs: Vec<Attr>,
    /// A pipe had more than the limit, and the later ones were left out.
    pub has_too_many_attrs: bool,
    /// With LTTng's names, where it has one.
    pub env: Vec<(&'static str, String)>,
    pub tracing: Option<TracingData>,
    /// Why the tracing data could not be read to its end.
    pub tracing_problem: Option<String>,
    pub build_ids: Vec<(String, Vec<u8>)>,
    /// The CPU of each counter that is bound to one.
    pub cpus: HashMap<u64, u32>,
    /// Whether every thread was recorded, and not only some.
    pub is_system_wide: Option<bool>,
    pub zero_since_1970: Option<i64>,
    /// The names of the units that count events, by attribute type.
    pub units: HashMap<u32, String>,
    pub symbol_files: Vec<SymbolFile>,
    pub is_of_counts: bool,
    pub is_directory: bool,
    /// The type of the AUXTRACE_INFO record.
    pub hardware_trace: Option<u32>,
    /// The type of the events that recorded it.
    pub hardware_unit: Option<u32>,
    /// simpleperf's pieces of a long record.
    pieces: Vec<u8>,
}

impl Description {
    pub fn env(&self, key: &str) -> Option<&str> {
        let (_, value) = self.env.iter().find(|(name, _)| *name == key)?;
        Some(value)
    }

    fn set(&mut self, key: &'static str, value: String) {
        self.env.retain(|(name, _)| *name != key);
        self.env.extend((!value.is_empty()).then_some((key, value)));
    }

    /// `None` if the section ends too soon; what came before that is kept.
    pub fn add_feature(&mut self, feature: u64, bytes: &[u8], order: Order) -> Option<()> {
        let mut cursor = order.cursor(bytes);
        let mut string = |key| cursor.string().map(|value| self.set(key, value));
        match feature {
            feature::HOSTNAME => string("hostname")?,
            feature::OS_RELEASE => string("kernel_release")?,
            feature::VERSION => string("tracer_version")?,
            feature::ARCH => string("machine")?,
            feature::CPU_DESCRIPTION => string("cpu_model")?,
            feature::CPU_ID => string("cpu_signature")?,
            feature::CPU_COUNT => self.set("cpus", cursor.u32()?.to_string()),
            feature::MEMORY => self.set("memory_kib", cursor.u64()?.to_string()),
            feature::COMMAND_LINE => {
                let words: Option<Vec<_>> = (0..cursor.u32()?).map(|_| cursor.string()).collect();
                self.set("command_line", words?.join(" "));
            }
            feature::TRACING_DATA => self.add_tracing_data(bytes),
            feature::BUILD_ID => {
                while !cursor.rest.is_empty() {
                    let record = Record::first(cursor.rest, order)?;
                    self.add_build_id(record)?;
                    cursor.take(record.size() as u64)?;
                }
            }
            feature::EVENT_DESCRIPTIONS => self.add_names(cursor)?,
            feature::PMU_MAPPINGS => {
                for _ in 0..cursor.u32()? {
                    self.units.insert(cursor.u32()?, cursor.string()?);
                }
            }
            feature::STAT => self.is_of_counts = true,
            feature::DIRECTORY => self.is_directory = true,
            feature::CLOCK_DATA => {
                let (_version, _clock) = (cursor.u32()?, cursor.u32()?);
                let (date, own) = (cursor.u64()?, cursor.u64()?);
                self.zero_since_1970 = (i128::from(date) - i128::from(own)).try_into().ok();
            }
            feature::SIMPLEPERF_FILES | feature::SIMPLEPERF_NEWER_FILES => {
                let is_newer = feature == feature::SIMPLEPERF_NEWER_FILES;
                simpleperf::parse(bytes, is_newer, order, &mut self.symbol_files)?;
            }
            feature::SIMPLEPERF_META => self.add_simpleperf_meta(bytes),
            _ => {}
        }
        Some(())
    }

    pub fn add_tracing_data(&mut self, bytes: &[u8]) {
        let (tracing, problem) = TracingData::parse(bytes);
        self.tracing = Some(tracing);
        self.tracing_problem = problem.map(|problem| problem.cause);
    }

    fn add_build_id(&mut self, record: Record<'_>) -> Option<()> {
        const HAS_SIZE: u16 = 1 << 15;
        let (id, path) = (record.body.get(4..28)?, record.body.get(28..)?);
        let size = if record.misc & HAS_SIZE != 0 {
            id[20].min(20)
        } else {
            20
        };
        self.build_ids.push((text(path), id[..size.into()].into()));
        Some(())
    }

    fn add_names(&mut self, mut cursor: Cursor<'_>) -> Option<()> {
        let (count, attr_size) = (cursor.u32()?, cursor.u32()?);
        let firsts = self.attrs.iter().enumerate();
        let by_id: HashMap<_, _> = firsts
            .filter_map(|(at, attr)| Some((*attr.ids.first()?, at)))
            .collect();
        for index in 0..count as usize {
            cursor.take(attr_size.into())?;
            let (ids, name) = (cursor.u32()?, cursor.string()?);
            let known = cursor.words(ids.into())?.find_map(|id| by_id.get(&id));
            if let Some(attr) = self.attrs.get_mut(known.copied().unwrap_or(index)) {
                attr.name.get_or_insert(name);
            }
        }
        Some(())
    }

    fn add_simpleperf_meta(&mut self, bytes: &[u8]) {
        let mut texts = bytes.split(|&byte| byte == 0).map(text);
        self.set("recorder", "simpleperf".into());
        while let Some((key, value)) = texts.next().zip(texts.next()) {
            match key.as_str() {
                "simpleperf_version" => self.set("tracer_version", value),
                "product_props" => self.set("product", value),
                "android_version" => self.set("android_version", value),
                "system_wide_collection" => self.is_system_wide = value.parse().ok(),
                "event_type_info" => value.lines().for_each(|line| _ = self.add_event_type(line)),
                _ => {}
            }
        }
    }

    /// From `NAME,TYPE,CONFIG`.
    fn add_event_type(&mut self, line: &str) -> Option<()> {
        let mut parts = line.rsplitn(3, ',');
        let (config, kind) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let name = parts.next()?;
        // For an instruction trace, the recording's options are added to the type's own config.
        let is_named = |attr: &&mut Attr| {
            attr.kind == kind && (attr.config == config || kind > attr::BREAKPOINT)
        };
        for attr in self.attrs.iter_mut().filter(is_named) {
            attr.name.get_or_insert_with(|| name.into());
        }
        Some(())
    }

    /// `None` if the record is one that describes the recording, and is too short.
    pub fn add_record(&mut self, record: Record<'_>, order: Order) -> Option<()> {
        let mut cursor = order.cursor(record.body);
        match record.kind {
            kind::ATTR if (self.attrs.len() as u64) < limits::ATTRIBUTES => {
                let size = u64::from(order.u32(record.body, 4)?).max(attr::LEAST_SIZE);
                let mut attr = Attr::parse(cursor.take(size)?, order);
                attr.ids.extend(cursor.words(cursor.rest.len() as u64 / 8)?);
                self.attrs.push(attr);
            }
            kind::ATTR => self.has_too_many_attrs = true,
            kind::FEATURE => self.add_feature(cursor.u64()?, cursor.rest, order)?,
            kind::BUILD_ID => self.add_build_id(record)?,
            kind::AUXTRACE_INFO => {
                self.hardware_trace = Some(cursor.u32()?);
                // CoreSight has a version first, then its unit beside the number of CPUs.
                let unit = match self.hardware_trace {
                    Some(hardware::CORESIGHT) => order.u64(record.body, 16).map(|it| it >> 32),
                    _ => order.u64(record.body, 8),
                };
                self.hardware_unit = unit.map(|unit| unit as u32);
            }
            kind::TIME_CONV => {
                let factors = [cursor.u64()?, cursor.u64()?, cursor.u64()?];
                // They are zeros where the kernel does not offer them.
                for (key, value) in TIME_FACTORS
                    .into_iter()
                    .zip(factors)
                    .filter(|_| factors[1] != 0)
                {
                    self.set(key, value.to_string());
                }
            }
            kind::EVENT_TYPE => {
                let config = cursor.u64()?;
                let is_named =
                    |attr: &&mut Attr| (attr.kind, attr.config) == (attr::TRACEPOINT, config);
                (self.attrs.iter_mut().filter(is_named))
                    .for_each(|attr| attr.name = Some(text(cursor.rest)));
            }
            kind::EVENT_UPDATE => {
                const NAME: u64 = 2;
                if let (NAME, id) = (cursor.u64()?, cursor.u64()?)
                    && let Some(attr) = self.attrs.iter_mut().find(|attr| attr.ids.contains(&id))
                {
                    attr.name = Some(text(cursor.rest));
                }
            }
            kind::ID_INDEX => {
                for _ in 0..cursor.u64()? {
                    let (id, _buffer, cpu, tid) =
                        (cursor.u64()?, cursor.u64()?, cursor.u64()?, cursor.u64()?);
                    self.cpus.insert(id, cpu as u32);
                    // The event that carries side-band records may be the only one on all threads.
                    self.is_system_wide =
                        Some(self.is_system_wide != Some(false) && tid as i32 == -1);
                }
            }
            kind::THREAD_MAP => {
                let (_count, first) = (cursor.u64()?, cursor.u64()?);
                self.is_system_wide.get_or_insert(first as i32 == -1);
            }
            kind::EVENT_ID => {
                for _ in 0..cursor.u64()? {
                    let (attr, id) = (cursor.u64()?, cursor.u64()?);
                    self.attrs.get_mut(attr as usize)?.ids.push(id);
                }
            }
            kind::TRACING_DATA if record.body.len() <= 8 => {}
            kind::TRACING_DATA | kind::WHOLE_TRACING_DATA => {
                let size = cursor.u32()?;
                self.add_tracing_data(cursor.take(size.into())?);
            }
            kind::SPLIT if (self.pieces.len() as u64) < limits::SECTION_BYTES => {
                self.pieces.extend(record.body)
            }
            kind::SPLIT_END => {
                let pieces = std::mem::take(&mut self.pieces);
                let whole =
                    Record::first(&pieces, order).filter(|whole| whole.kind != kind::SPLIT_END);
                self.add_record(whole?, order)?;
            }
            _ => {}
        }
        Some(())
    }
}
