//! A machine's CPUs, and the records that the kernel writes beside their packets.

use std::path::Path;

use crate::cpu::{Settings, clock};
use crate::elf::{self, numbers};
use crate::executed::Executed;
use crate::hardware::{Hardware, Unit};
use crate::perf_data::{self, record, text};
use crate::program::Section;

/// Five seconds after the boot.
const FIRST_CYCLE: u64 = 15_000_000_000;
/// Between a record and the packets around it.
const MARGIN_CYCLES: u64 = 3000;

/// Bits of a record's `misc`.
const KERNEL: u16 = 1;
const USER: u16 = 2;
const EXEC_OR_OUT: u16 = 1 << 13;
const BUILD_ID_OR_PREEMPTED: u16 = 1 << 14;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    pub pid: i32,
    pub tid: i32,
}

impl Thread {
    pub const fn main(pid: i32) -> Self {
        Self { pid, tid: pid }
    }

    pub(crate) fn bytes(self) -> Vec<u8> {
        [self.pid, self.tid].map(i32::to_le_bytes).concat()
    }
}

#[derive(Clone, Debug)]
pub struct Mapping {
    pub start: u64,
    pub length: u64,
    pub offset: u64,
    pub path: String,
    pub build_id: Option<[u8; 20]>,
}

impl Mapping {
    /// From the text of `/proc/PID/maps`, each with its file.
    pub(crate) fn all_of_code(maps: &str) -> impl Iterator<Item = (Self, Vec<u8>)> {
        maps.lines().filter_map(|line| {
            let hex = |digits| u64::from_str_radix(digits, 16).unwrap();
            let [range, "r-xp", offset, _, _, path] = Vec::from_iter(line.split_whitespace())[..]
            else {
                return None;
            };
            let ((start, end), file) = (range.split_once('-')?, std::fs::read(path).ok()?);
            let mapping = Self {
                start: hex(start),
                length: hex(end) - hex(start),
                offset: hex(offset),
                path: path.into(),
                build_id: elf::build_id(&file),
            };
            Some((mapping, file))
        })
    }

    /// Writes a section into `folder` as a position-independent file, and maps that.
    pub fn install(section: &Section, folder: &Path, name: &str) -> Self {
        let file = elf::file(section, elf::CODE_OFFSET);
        std::fs::write(folder.join(name), &file).unwrap();
        Self {
            start: section.address,
            length: (section.bytes.len() as u64).next_multiple_of(4096),
            offset: elf::CODE_OFFSET,
            path: format!("/opt/demo/{name}"),
            build_id: elf::build_id(&file),
        }
    }
}

/// What a real program ran.
pub struct Stepped {
    pub path: Vec<Executed>,
    /// Those of code, when the path began.
    pub mappings: Vec<Mapping>,
}

#[derive(Clone, Debug)]
pub struct Recording<H: Hardware = Settings> {
    pub settings: H,
    /// One for each buffer.
    pub cpus: Vec<H::Unit>,
    /// In cycles: the time of the next record or turn. Set it back to run two CPUs at once.
    pub now: u64,
    /// That of each buffer, unless they are by CPU.
    pub(crate) threads: Option<Vec<Thread>>,
    /// Each with its time.
    pub(crate) records: Vec<(u64, Vec<u8>)>,
    /// The bytes of each buffer that an AUX record has told of.
    announced: Vec<usize>,
}

impl<H: Hardware> Recording<H> {
    pub fn per_cpu(settings: &H, cpus: usize) -> Self {
        Self {
            settings: settings.clone(),
            cpus: (0..cpus).map(|cpu| settings.unit(cpu)).collect(),
            now: FIRST_CYCLE,
            threads: None,
            records: Vec::new(),
            announced: vec![0; cpus],
        }
    }

    pub fn per_thread(settings: &H, threads: &[Thread]) -> Self {
        Self {
            threads: Some(threads.into()),
            ..Self::per_cpu(settings, threads.len())
        }
    }

    fn add(&mut self, kind: u32, misc: u16, body: &[u8], thread: Thread, cpu: usize) {
        let time = clock::nanoseconds(self.now);
        let trailer = [time, cpu as u64, perf_data::SIDE_BAND_ID].map(|it| (it, 8));
        let body = [body, &thread.bytes(), &numbers(&trailer)].concat();
        self.records.push((time, record(kind, misc, &body)));
        self.now += 30;
    }

    pub fn exec(&mut self, thread: Thread, name: &str) {
        let body = [thread.bytes(), text(name)].concat();
        self.add(3, USER | EXEC_OR_OUT, &body, thread, 0);
    }

    pub fn fork(&mut self, parent: Thread, child: Thread) {
        let ids = [child.pid, parent.pid, child.tid, parent.tid].map(i32::to_le_bytes);
        let time = clock::nanoseconds(self.now).to_le_bytes();
        self.add(7, 0, &[&ids.concat()[..], &time].concat(), parent, 0);
    }

    pub fn map(&mut self, thread: Thread, mapping: &Mapping) {
        self.add_mapping(USER, thread, mapping);
    }

    /// The section starts with `_text`.
    pub fn map_kernel(&mut self, section: &Section) {
        let mapping = Mapping {
            start: section.address,
            length: section.bytes.len() as u64,
            offset: section.address,
            path: "[kernel.kallsyms]_text".into(),
            build_id: elf::build_id(&elf::file(section, section.address)),
        };
        self.add_mapping(KERNEL, Thread { pid: -1, tid: 0 }, &mapping);
    }

    fn add_mapping(&mut self, mode: u16, thread: Thread, mapping: &Mapping) {
        let place = [mapping.start, mapping.length, mapping.offset].map(|it| (it, 8));
        let (misc, file) = match mapping.build_id {
            Some(id) => (BUILD_ID_OR_PREEMPTED, [&[20, 0, 0, 0], &id[..]].concat()),
            None => (0, vec![0; 24]),
        };
        let (access, path) = (numbers(&[(5, 4), (2, 4)]), text(&mapping.path));
        let body = [thread.bytes(), numbers(&place), file, access, path].concat();
        self.add(10, mode | misc, &body, thread, 0);
    }

    /// The kernel rewrites its own code.
    pub fn poke(&mut self, address: u64, old: &[u8], new: &[u8]) {
        let head = numbers(&[(address, 8), (old.len() as u64, 2), (new.len() as u64, 2)]);
        let mut body = [&head, old, new].concat();
        body.resize(body.len().next_multiple_of(8), 0);
        self.add(20, KERNEL, &body, Thread::default(), 0);
    }

    /// One turn of a thread on a CPU, which ends with an interrupt.
    pub fn run(&mut self, cpu: usize, thread: Thread, path: &[Executed]) {
        self.turn(cpu, thread, |cpu| cpu.run(path));
    }

    pub fn turn(&mut self, cpu: usize, thread: Thread, work: impl FnOnce(&mut H::Unit)) {
        self.now = self.now.max(self.cpus[cpu].cycles()) + MARGIN_CYCLES;
        if self.cpus[cpu].bytes().is_empty() {
            self.add(12, 0, &thread.bytes(), thread, cpu);
            if let Some(id) = self.settings.hardware_id(cpu) {
                self.add(21, 0, &id.to_le_bytes(), thread, cpu);
            }
        }
        self.note_switch(0, thread, cpu);
        self.cpus[cpu].take_turn(thread, self.now + MARGIN_CYCLES, work);
        self.now = self.cpus[cpu].cycles() + MARGIN_CYCLES;
        self.announce(cpu, thread, false);
        let is_runnable = BUILD_ID_OR_PREEMPTED;
        self.note_switch(EXEC_OR_OUT | is_runnable, thread, cpu);
    }

    /// The last turn ended because its thread had to wait.
    pub fn block(&mut self) {
        let (_, record) = self.records.last_mut().expect("a turn");
        record[4..6].copy_from_slice(&EXEC_OR_OUT.to_le_bytes());
    }

    /// A switch while the CPU goes on tracing, at the CPU's own time.
    pub fn switch(&mut self, cpu: usize, from: Thread, to: Thread) {
        self.now = self.cpus[cpu].cycles();
        self.add(15, EXEC_OR_OUT, &to.bytes(), from, cpu);
        self.add(15, 0, &from.bytes(), to, cpu);
    }

    fn note_switch(&mut self, misc: u16, thread: Thread, cpu: usize) {
        if self.threads.is_none() {
            self.add(14, misc, &[], thread, cpu);
        }
    }

    fn announce(&mut self, cpu: usize, thread: Thread, is_truncated: bool) {
        let end = self.cpus[cpu].bytes().len();
        let start = std::mem::replace(&mut self.announced[cpu], end);
        let flags = self.settings.aux_flags() | usize::from(is_truncated);
        let body = [start, end.saturating_sub(start), flags].map(|it| (it as u64, 8));
        self.add(11, 0, &numbers(&body), thread, cpu);
    }
}

impl Recording {
    /// The buffer is full, and the kernel stops tracing until the next turn.
    pub fn truncate(&mut self, cpu: usize, thread: Thread) {
        self.announce(cpu, thread, true);
        self.cpus[cpu].restart_packets();
    }
}
