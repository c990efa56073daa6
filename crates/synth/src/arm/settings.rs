//! How the trace units are set up, and how a recording says so.

use super::etm::Etm;
use crate::hardware::Hardware;
use crate::perf_data::{Copied, Form, UNIT, record, words};

const RAW: usize = 0x100;

#[derive(Clone, Debug)]
pub struct Settings {
    /// With a sink for each core, and no frames.
    pub is_ete: bool,
    /// Of perf's metadata. With 2, the kernel announces the trace IDs, and the stamps are its times.
    pub version: u64,
    pub sync_bytes: usize,
    pub return_stack: usize,
    /// How many elements may be in doubt.
    pub speculation: u32,
    pub has_timestamps: bool,
    pub has_cycles: bool,
    pub has_context_ids: bool,
    pub traces_kernel: bool,
    /// Of the choices that a unit is free to make.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            is_ete: false,
            version: 2,
            sync_bytes: 4096,
            return_stack: 0,
            speculation: 0,
            has_timestamps: true,
            has_cycles: false,
            has_context_ids: true,
            traces_kernel: false,
            seed: 0,
        }
    }
}

impl Settings {
    pub fn trace_id(&self, cpu: usize) -> u8 {
        match self.version {
            2 => 1 + cpu as u8,
            _ => 0x10 + 2 * cpu as u8,
        }
    }

    /// TRCCONFIGR, TRCIDR0, TRCIDR1, TRCIDR2 and TRCIDR8.
    pub fn registers(&self) -> [u64; 5] {
        let configr = u64::from(self.has_cycles) << 4
            | u64::from(self.has_context_ids) << 6
            | u64::from(self.has_timestamps) << 11
            | u64::from(self.return_stack > 0) << 12;
        let idr1 = if self.is_ete {
            0x4100_fff0
        } else {
            0x4100_f403
        };
        [
            configr | 1,
            0x2801_8ea1,
            idr1,
            0x488,
            self.speculation.into(),
        ]
    }
}

impl Hardware for Settings {
    type Unit = Etm;
    const EVENT: &str = "cs_etm";
    const ARCHITECTURE: &str = "aarch64";

    fn unit(&self, cpu: usize) -> Etm {
        Etm::new(self, self.trace_id(cpu))
    }

    fn traces_kernel(&self) -> bool {
        self.traces_kernel
    }

    fn config(&self) -> u64 {
        u64::from(self.has_cycles) << 12
            | u64::from(self.has_context_ids) << 14
            | u64::from(self.has_timestamps) << 28
            | u64::from(self.return_stack > 0) << 29
    }

    fn description(&self, cpus: usize, _: bool, form: &Form) -> Vec<u8> {
        let is_snapshot = matches!(form.copied, Copied::Snapshots(_)).into();
        let mut info = vec![3, self.version, UNIT << 32 | cpus as u64, is_snapshot];
        for cpu in 0..cpus as u64 {
            let [configr, idr0, idr1, idr2, idr8] = self.registers();
            let mut own = vec![configr, 0x10 + 2 * cpu, idr0, idr1, idr2, idr8, 0xcc];
            own.extend(self.is_ete.then_some(0x4770_5a13));
            // The virtual counter.
            own.extend((self.version == 2).then_some(1));
            info.extend([0x1010_1010_1010_1010 * (4 + u64::from(self.is_ete)), cpu]);
            info.extend((self.version > 0).then_some(own.len() as u64));
            info.extend(own);
        }
        // TIME_CONV: each tick is a nanosecond.
        [
            record(79, 0, &words(&[0, 1, 0])),
            record(70, 0, &words(&info)),
        ]
        .concat()
    }

    fn aux_flags(&self) -> usize {
        usize::from(self.is_ete) * RAW
    }

    fn hardware_id(&self, cpu: usize) -> Option<u64> {
        (self.version == 2).then(|| self.trace_id(cpu).into())
    }
}
