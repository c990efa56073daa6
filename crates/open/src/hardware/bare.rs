//! A stream of Intel PT packets with nothing around it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sillage_ctf::Location;
use sillage_flow::{Chunk, Code, Flow, Schedule, Timebase};
use sillage_intel_pt::{Config, Errata, IntelPt, X86, slices};
use sillage_model::{Notice, ThreadName};
use sillage_symbols::Sources;

use super::Opened;
use super::buffers::{Joined, remark, unreadable};

/// How far into a file its first sync point is sought, to tell what it is.
const MOST_SOUGHT: u64 = 1 << 20;

/// What the user says of a trace that does not describe itself.
#[derive(Clone, Debug, Default)]
pub struct Bare {
    /// Position-independent files, each with the address of its first segment.
    pub loads: Vec<(PathBuf, u64)>,
    /// IA32_RTIT_CTL's MTCFreq. Without it, MTC packets are passed over.
    pub mtc_frequency: Option<u8>,
    /// CPUID leaf 15H's EBX and EAX.
    pub crystal_ratio: Option<(u32, u32)>,
    /// The highest ratio without turbo.
    pub nominal_ratio: Option<u8>,
    /// Of the time stamps. The TSC's is otherwise 100 MHz times the ratio above.
    pub hertz: Option<u64>,
    /// The family and the model, for their errata.
    pub cpu: Option<(u32, u32)>,
}

pub fn holds(path: &Path, reach: u64) -> bool {
    let mut start = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(reach.min(MOST_SOUGHT)).read_to_end(&mut start));
    read.is_ok() && slices::holds_sync(&start)
}

pub fn open(file: &Location, bare: &Bare, sources: Sources, notices: &mut Vec<Notice>) -> Opened {
    let read = || {
        let (opened, mut joined) = (File::open(&file.path)?, Joined::default());
        joined.stream.push(Chunk {
            bytes: 0..opened.metadata()?.len(),
            file: Arc::new(opened),
            reference: 0,
        });
        let has_cycles = slices::has_cycles(&joined.stream)?;
        io::Result::Ok((joined.into_buffer(None, Schedule::default())?, has_cycles))
    };
    let ((buffer, skipped), has_cycles) = read().map_err(|cause| unreadable(&file.shown, cause))?;
    let buffers = vec![buffer];
    notices.extend(remark(&buffers, skipped, &file.shown));

    let mut machine = super::firmware(sources, bare)?;
    (bare.loads.iter()).for_each(|(path, address)| machine.map_given(-1, path, *address));
    let config = Config {
        mtc_bit: bare.mtc_frequency.unwrap_or(0) & 15,
        crystal_ratio: (bare.mtc_frequency.and(bare.crystal_ratio))
            .filter(|&(tsc, per)| tsc != 0 && per != 0),
        nominal_ratio: bare.nominal_ratio.unwrap_or(0),
        has_cycles,
        errata: (bare.cpu.map(|(family, model)| Errata::of(family, model))).unwrap_or_default(),
        ..Config::default()
    };
    let hertz = (bare.hertz).or(bare
        .nominal_ratio
        .map(|ratio| u64::from(ratio) * 100_000_000));
    let is_timed = buffers[0].slices.iter().any(|slice| slice.begin != 0);
    Ok(Flow {
        path: file.shown.clone(),
        format: sillage_intel_pt::FORMAT,
        code: Arc::new(Code::new(machine.finish(), &X86)),
        buffers,
        timebase: hertz.filter(|_| is_timed).and_then(Timebase::of_frequency),
        has_cycles,
        nominal_ratio: config.nominal_ratio,
        switch_address: None,
        thread_name: Box::new(|_, _| ThreadName::EMPTY),
        decoder: Box::new(IntelPt::new(config)),
    })
}
