//! The items that open a run: its version, its CPUs, its counter and its build.

use std::collections::BTreeMap;

use crate::events::{Kind, Table, VERSIONS};
use crate::format::{Format, MAGIC, PREAMBLE, append_text};
use crate::limits;

#[derive(Clone)]
pub struct Header {
    pub format: Format,
    pub version: u64,
    pub table: Table,
    pub cpus: Option<u32>,
    /// Items in each CPU's ring.
    pub ring: Option<u32>,
    /// Of the counter, in hertz.
    pub frequency: Option<u64>,
    /// What stands in the magic number's place, if that is wrong.
    pub wrong_magic: Option<u32>,
    texts: BTreeMap<String, Vec<u8>>,
    /// Bytes before the first item that is no part of this.
    pub size: usize,
}

impl Header {
    /// Bytes that hold any header.
    pub const ROOM: usize = 16 << 10;

    /// Fails with an offset and a cause.
    pub fn read(bytes: &[u8]) -> Result<Self, (usize, String)> {
        let format =
            Format::announced(bytes).ok_or((0, "there is no header of RTEMS records".into()))?;
        let first = format.items(&bytes[PREAMBLE..]).next();
        let version = first
            .ok_or((PREAMBLE, "the records end inside their header".into()))?
            .data;
        if !VERSIONS.contains(&version) {
            let (first, last) = VERSIONS.into_inner();
            let cause = format!(
                "these RTEMS records have version {version}; each version numbers its events anew, and only {first} to {last} are known"
            );
            return Err((PREAMBLE, cause));
        }
        let mut header = Self {
            format,
            version,
            table: Table::of(version),
            cpus: None,
            ring: None,
            frequency: None,
            wrong_magic: Some(format.word(&bytes[4..])).filter(|&magic| magic != MAGIC),
            texts: BTreeMap::new(),
            size: PREAMBLE + format.item_size(),
        };
        for item in format.items(&bytes[header.size..]) {
            if header.table.kind(item.event) != Kind::Setting || item.stamp != 0 {
                break;
            }
            match header.table.name(item.event) {
                "VERSION" => break,
                "PROCESSOR_MAXIMUM" if item.data >= limits::CPUS => {
                    let cause = format!(
                        "the highest CPU is said to be {}, and the limit is {} CPUs",
                        item.data,
                        limits::CPUS
                    );
                    return Err((header.size, cause));
                }
                "PROCESSOR_MAXIMUM" => header.cpus = Some(item.data as u32 + 1),
                "PER_CPU_COUNT" | "COUNT" => {
                    header.ring = u32::try_from(item.data).ok().filter(|&count| count > 0);
                }
                "FREQUENCY" => header.frequency = Some(item.data).filter(|&hertz| hertz > 0),
                name => append_text(
                    header.texts.entry(name.to_ascii_lowercase()).or_default(),
                    item.data,
                ),
            }
            header.size += format.item_size();
        }
        Ok(header)
    }

    /// One more than the highest number that a CPU may have.
    pub fn cpu_limit(&self) -> u64 {
        self.cpus.map_or(limits::CPUS, u64::from)
    }

    pub fn env(&self) -> Vec<(String, String)> {
        let order = if self.format.is_big_endian {
            "big-endian"
        } else {
            "little-endian"
        };
        let settings = [
            ("tracer_name", Some("rtems".to_owned())),
            ("record_version", Some(self.version.to_string())),
            ("word_bits", Some((self.format.data_size() * 8).to_string())),
            ("byte_order", Some(order.to_owned())),
            ("cpu_count", self.cpus.map(|count| count.to_string())),
            ("items_per_cpu", self.ring.map(|count| count.to_string())),
            (
                "counter_frequency",
                self.frequency.map(|hertz| hertz.to_string()),
            ),
        ];
        let settings = settings
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let texts = self
            .texts
            .iter()
            .map(|(name, text)| (name.clone(), String::from_utf8_lossy(text).into_owned()));
        settings.chain(texts).collect()
    }
}
