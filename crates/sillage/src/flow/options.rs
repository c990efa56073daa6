use std::path::{Path, PathBuf};

use sillage_open::{Bare, Sources};

use super::Flow;
use crate::Error;

/// What an instruction trace does not hold: the code that ran and, for a bare stream of packets,
/// how the hardware was set up.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    sources: Sources,
    loads: Vec<(PathBuf, u64)>,
    intel_pt: IntelPt,
    timestamp_hertz: Option<u64>,
}

impl Options {
    /// The options of [`open`](super::open).
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks for the traced machine's files below this folder, and not in this machine's root.
    pub fn symfs(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sources.symfs = Some(folder.into());
        self
    }

    /// Adds a program, a library, a debug file or a vmlinux. A recording finds it by its build id
    /// or else by its name. For a bare stream it lies at the addresses that it was linked for.
    pub fn elf(mut self, file: impl Into<PathBuf>) -> Self {
        self.sources.elf.push(file.into());
        self
    }

    /// For a bare stream, adds a position-independent file whose first segment lay at `address`.
    pub fn load(mut self, file: impl Into<PathBuf>, address: u64) -> Self {
        self.loads.push((file.into(), address));
        self
    }

    /// Takes the kernel's symbols from this copy of `/proc/kallsyms`.
    pub fn kallsyms(mut self, file: impl Into<PathBuf>) -> Self {
        self.sources.kallsyms = Some(file.into());
        self
    }

    /// For a bare stream of Intel PT. A perf.data has its own settings, and these are not used.
    pub fn intel_pt(mut self, settings: IntelPt) -> Self {
        self.intel_pt = settings;
        self
    }

    /// The rate of CoreSight's time stamps. Most recordings do not state it, and then have no times.
    pub fn timestamp_hertz(mut self, hertz: u64) -> Self {
        self.timestamp_hertz = Some(hertz);
        self
    }

    /// As [`open`](super::open), which this extends to a bare stream.
    ///
    /// Fails if there is no instruction trace at `path`, or if a file that was given is no ELF file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Flow, Error> {
        let options = sillage_open::Options {
            sources: self.sources.clone(),
            bare: Bare {
                loads: self.loads.clone(),
                hertz: self.intel_pt.0.hertz.or(self.timestamp_hertz),
                ..self.intel_pt.0.clone()
            },
            ..sillage_open::Options::default()
        };
        let opened = sillage_open::flow(path.as_ref().into(), &options);
        opened
            .map(Flow)
            .map_err(|notices| Error::from_notices(&notices))
    }
}

/// How a bare stream of Intel PT was recorded. The flow needs none of it, and has no times without
/// [`nominal_ratio`](Self::nominal_ratio) or [`tsc_hertz`](Self::tsc_hertz).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct IntelPt(Bare);

impl IntelPt {
    /// Nothing is known.
    pub fn new() -> Self {
        Self::default()
    }

    /// What makes times of MTC packets: `frequency` is IA32_RTIT_CTL's MTCFreq, from 0 to 15, and
    /// `ebx` and `eax` are those of CPUID's leaf 15H.
    pub fn mtc(mut self, frequency: u8, ebx: u32, eax: u32) -> Self {
        self.0.mtc_frequency = Some(frequency);
        self.0.crystal_ratio = Some((ebx, eax));
        self
    }

    /// The CPU's highest frequency without turbo, as a multiple of the bus clock.
    pub fn nominal_ratio(mut self, ratio: u8) -> Self {
        self.0.nominal_ratio = Some(ratio);
        self
    }

    /// The time stamp counter's frequency, where that is not 100 MHz times the nominal ratio.
    pub fn tsc_hertz(mut self, hertz: u64) -> Self {
        self.0.hertz = Some(hertz);
        self
    }

    /// The CPU's family and model, for the remedies of its errata.
    pub fn cpu_model(mut self, family: u32, model: u32) -> Self {
        self.0.cpu = Some((family, model));
        self
    }
}
