//! A recording as the bytes of a perf.data.

use std::ops::Range;
use std::path::Path;

use crate::cpu::clock;
use crate::elf::{self, numbers};
use crate::hardware::{Hardware, Unit};
use crate::program::Section;
use crate::recording::Recording;

pub(crate) const UNIT: u64 = 8;
const TRACE_ID: u64 = 1;
pub(crate) const SIDE_BAND_ID: u64 = 2;
const ATTR_BYTES: usize = 128;

/// What the recorder copies from each buffer.
#[derive(Clone, Debug, Default)]
pub enum Copied {
    #[default]
    All,
    /// All, in chunks of this multiple of 8 bytes.
    Chunks(usize),
    Snapshots(Vec<Range<usize>>),
}

#[derive(Clone, Debug, Default)]
pub struct Form {
    pub is_pipe: bool,
    pub copied: Copied,
    /// Of AUXTRACE_INFO, if not as many as perf 6.1 writes.
    pub info_words: Option<usize>,
    /// In the kernel's syntax.
    pub filter: String,
    /// A model of Intel's family 6.
    pub cpu_model: Option<u32>,
    /// More bits of the event's configuration.
    pub config: u64,
}

pub(crate) fn record(kind: u32, misc: u16, body: &[u8]) -> Vec<u8> {
    let size = 8 + body.len() as u64;
    let header = numbers(&[(kind.into(), 4), (misc.into(), 2), (size, 2)]);
    [&header, body].concat()
}

/// With a null, and padded to a multiple of 8.
pub(crate) fn text(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(8), 0);
    bytes
}

fn counted_text(string: &str) -> Vec<u8> {
    let bytes = text(string);
    [numbers(&[(bytes.len() as u64, 4)]), bytes].concat()
}

pub(crate) fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl<H: Hardware> Recording<H> {
    /// Each with its id and its name.
    fn attrs(&self, form: &Form) -> [(Vec<u8>, u64, String); 2] {
        let bit = |is_set, bits| if is_set { bits } else { 0 };
        let settings = &self.settings;
        // IP, TID, TIME, CPU and IDENTIFIER.
        let sample_type = 1 | 1 << 1 | 1 << 2 | 1 << 7 | 1 << 16;
        // exclude_hv, sample_id_all and exclude_kernel.
        let common = 1 << 6 | 1 << 18 | bit(!settings.traces_kernel(), 1 << 5);
        // mmap, comm, task, mmap2, comm_exec and context_switch.
        let side_band =
            (1 << 8 | 1 << 9 | 1 << 13 | 1 << 23 | 1 << 24) | bit(self.threads.is_none(), 1 << 26);
        let attr = |kind, config, flags| {
            let mut bytes = numbers(&[(kind, 4), (ATTR_BYTES as u64, 4)]);
            bytes.extend(words(&[config, 1, sample_type, 0, flags]));
            bytes.resize(ATTR_BYTES, 0);
            bytes
        };
        let name = format!(
            "{}//{}",
            H::EVENT,
            if settings.traces_kernel() { "" } else { "u" }
        );
        [
            (
                attr(UNIT, settings.config() | form.config, common),
                TRACE_ID,
                name,
            ),
            (
                attr(1, 9, common | side_band),
                SIDE_BAND_ID,
                "dummy:u".into(),
            ),
        ]
    }

    fn data(&self, form: &Form) -> Vec<u8> {
        let mut records = self.records.clone();
        records.sort_by_key(|&(time, _)| time);
        let mut data = (self.settings).description(self.cpus.len(), self.threads.is_none(), form);
        data.extend(records.into_iter().flat_map(|(_, record)| record));
        for (index, cpu) in self.cpus.iter().enumerate() {
            let (bytes, length) = (cpu.bytes(), cpu.bytes().len());
            let every = |size: usize| {
                let starts = (0..length).step_by(size.max(1));
                Vec::from_iter(starts.map(|start| start..length.min(start + size)))
            };
            let ranges = match &form.copied {
                Copied::All => every(length),
                Copied::Chunks(size) => every(*size),
                Copied::Snapshots(ranges) => ranges.clone(),
            };
            let owner = match &self.threads {
                Some(threads) => [threads[index].tid, -1],
                None => [-1, index as i32],
            };
            for range in ranges {
                let size = range.len().next_multiple_of(8);
                let place = words(&[size as u64, range.start as u64, clock::ticks(cpu.cycles())]);
                let ids = [index as i32, owner[0], owner[1], 0].map(i32::to_le_bytes);
                data.extend(record(71, 0, &[place, ids.concat()].concat()));
                let end = data.len() + size;
                data.extend(&bytes[range]);
                data.resize(end, 0);
            }
        }
        data.extend(record(68, 0, &[]));
        data
    }

    /// Each with its number.
    fn features(&self, form: &Form) -> Vec<(u64, Vec<u8>)> {
        let mut events = numbers(&[(2, 4), (ATTR_BYTES as u64, 4)]);
        for (attr, id, name) in self.attrs(form) {
            events.extend([attr, numbers(&[(1, 4)]), counted_text(&name), words(&[id])].concat());
        }
        let cpu = format!("GenuineIntel,6,{},0", form.cpu_model.unwrap_or(0));
        vec![
            (3, counted_text("synthesized")),
            (6, counted_text(H::ARCHITECTURE)),
            (7, numbers(&[(self.cpus.len() as u64, 4); 2])),
            (9, counted_text(&cpu)),
            (12, events),
        ]
    }

    pub fn perf_data(&self, form: &Form) -> Vec<u8> {
        let (attrs, features, data) = (self.attrs(form), self.features(form), self.data(form));
        let mut file = b"PERFILE2".to_vec();
        if form.is_pipe {
            file.extend(words(&[16]));
            for (attr, id, _) in attrs {
                file.extend(record(64, 0, &[attr, words(&[id])].concat()));
            }
            for (number, bytes) in features {
                file.extend(record(80, 0, &[words(&[number]), bytes].concat()));
            }
            return [file, data].concat();
        }
        let (ids_at, entry) = (104, ATTR_BYTES as u64 + 16);
        let (attrs_at, data_at) = (ids_at + 16, ids_at + 16 + 2 * entry);
        let present = features.iter().map(|(number, _)| 1 << number).sum();
        file.extend(words(&[ids_at, entry, attrs_at, 2 * entry, data_at]));
        file.extend(words(&[data.len() as u64, 0, 0, present, 0, 0, 0]));
        file.extend(words(&[TRACE_ID, SIDE_BAND_ID]));
        for (index, (attr, ..)) in (0..).zip(attrs) {
            file.extend([attr, words(&[ids_at + 8 * index, 8])].concat());
        }
        file.extend(data);
        let mut offset = (file.len() + 16 * features.len()) as u64;
        for (_, bytes) in &features {
            file.extend(words(&[offset, bytes.len() as u64]));
            offset += bytes.len() as u64;
        }
        file.extend(features.into_iter().flat_map(|(_, bytes)| bytes));
        file
    }

    /// As `perf record --kcore` lays it out.
    pub fn write_with_kcore(&self, folder: &Path, kernel: &Section) {
        let copies = folder.join("kcore_dir");
        let line = |(name, range): (&str, Range<u64>)| format!("{:x} T {name}\n", range.start);
        let symbols = String::from_iter(kernel.functions().into_iter().map(line));
        std::fs::create_dir_all(&copies).unwrap();
        for (path, bytes) in [
            (folder.join("data"), self.perf_data(&Form::default())),
            (copies.join("kcore"), elf::file(kernel, kernel.address)),
            (copies.join("kallsyms"), symbols.into()),
            (copies.join("modules"), Vec::new()),
        ] {
            std::fs::write(path, bytes).unwrap();
        }
    }
}
