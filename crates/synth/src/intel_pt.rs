//! Intel PT's part of a recording.

use crate::cpu::{Cpu, Settings, clock};
use crate::executed::Executed;
use crate::hardware::{Hardware, Unit};
use crate::perf_data::{Copied, Form, UNIT, record, text, words};
use crate::recording::Thread;

/// Bits of the event's configuration.
const CYC: u64 = 1 << 1;
const MTC: u64 = 1 << 9;
const TSC: u64 = 1 << 10;
const NO_RETURN_COMPRESSION: u64 = 1 << 11;
const BRANCH: u64 = 1 << 13;
const MTC_PERIOD_SHIFT: u64 = 14;

impl Hardware for Settings {
    type Unit = Cpu;
    const EVENT: &str = "intel_pt";
    const ARCHITECTURE: &str = "x86_64";

    fn unit(&self, _: usize) -> Cpu {
        Cpu::new(self)
    }

    fn traces_kernel(&self) -> bool {
        self.traces_kernel
    }

    fn config(&self) -> u64 {
        let bit = |is_set, bits| if is_set { bits } else { 0 };
        (1 | BRANCH)
            | bit(self.has_cyc, CYC)
            | bit(self.has_tsc, TSC)
            | bit(!self.compresses_returns, NO_RETURN_COMPRESSION)
            | bit(
                self.has_mtc,
                MTC | u64::from(clock::MTC_BIT) << MTC_PERIOD_SHIFT,
            )
    }

    fn description(&self, _: usize, is_per_cpu: bool, form: &Form) -> Vec<u8> {
        let is_per_cpu = u64::from(is_per_cpu);
        let is_snapshot = matches!(form.copied, Copied::Snapshots(_)).into();
        let switches = is_per_cpu * (2 + u64::from(self.traces_kernel));
        let mut info = words(&[1, UNIT, clock::SHIFT, clock::MULTIPLIER, 0, 1, TSC]);
        info.extend(words(&[NO_RETURN_COMPRESSION, switches, is_snapshot]));
        info.extend(words(&[is_per_cpu, MTC, 15 << MTC_PERIOD_SHIFT]));
        info.extend(words(&[2 * clock::TICKS_PER_CRYSTAL, 2, CYC]));
        info.extend(words(&[
            clock::NOMINAL_RATIO.into(),
            form.filter.len() as u64,
        ]));
        if !form.filter.is_empty() {
            info.extend(text(&form.filter));
        }
        info.resize(form.info_words.map_or(info.len(), |it| 8 * it) + 8, 0);
        record(70, 0, &info)
    }
}

impl Unit for Cpu {
    fn bytes(&self) -> &[u8] {
        &self.packets.bytes
    }

    fn cycles(&self) -> u64 {
        self.cycles
    }

    fn take_turn(&mut self, thread: Thread, cycles: u64, work: impl FnOnce(&mut Self)) {
        self.tid = thread.tid;
        self.start(cycles);
        work(self);
        self.stop();
    }

    fn run(&mut self, path: &[Executed]) {
        Cpu::run(self, path);
    }
}
