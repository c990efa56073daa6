//! The formats other than CTF: how they are told apart, and who reads them.

use sillage_coresight::software::Kind;
use sillage_ctf::Location;
use sillage_model::{Notice, Recording, Severity, Trace};

use crate::Options;
use crate::hardware::snapshot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Ctf,
    Rtems,
    Perf,
    TraceDat,
    FtraceText,
    /// A bare stream of packets.
    IntelPt,
    /// Of CoreSight: a folder, or its `snapshot.ini`.
    Snapshot,
    /// These two are bare streams, which nothing gives away.
    Itm,
    Stm,
}

/// Bytes at the start of a file that show what it is, unless it is text with a preamble.
pub const GLANCE: u64 = 4 << 10;

pub const TRIED: &str = "CTF, perf.data, trace.dat, ftrace text, RTEMS records, console logs with a dump of them, Intel PT, and CoreSight snapshots";

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ctf => "CTF",
            Self::Rtems => sillage_rtems::FORMAT,
            Self::Perf => sillage_perf::FORMAT,
            Self::TraceDat => sillage_ftrace::dat::FORMAT,
            Self::FtraceText => sillage_ftrace::text::FORMAT,
            Self::IntelPt => sillage_intel_pt::FORMAT,
            Self::Snapshot => sillage_coresight::snapshot::FORMAT,
            Self::Itm => "ITM",
            Self::Stm => "STM",
        }
    }

    /// What a file other than CTF's holds, judging by its first `reach` bytes.
    pub(crate) fn of(file: &Location, reach: u64) -> Option<Self> {
        let path = &file.path;
        if sillage_perf::holds(path) {
            Some(Self::Perf)
        } else if sillage_coresight::snapshot::index_at(path).is_some() {
            Some(Self::Snapshot)
        } else if !path.is_file() || file.is_stream() || file.is_metadata() {
            None
        } else if sillage_ftrace::dat::holds(path, reach) {
            Some(Self::TraceDat)
        } else if sillage_rtems::holds_records(path, reach) {
            Some(Self::Rtems)
        } else if sillage_ftrace::text::holds(path, reach) {
            Some(Self::FtraceText)
        } else {
            crate::hardware::holds_bare(path, reach).then_some(Self::IntelPt)
        }
    }
}

/// What the user has supplied for Linux's tracers, made ready for one file.
pub fn supplements(
    file: &Location,
    options: &Options,
    notices: &mut Vec<Notice>,
) -> sillage_tracefs::Options {
    let formats = options.tracefs.as_deref();
    sillage_tracefs::Options {
        max_unpacked: options.limits.bytes,
        jobs: options.jobs,
        formats: formats.map_or(Vec::new(), |folder| {
            sillage_tracefs::read_folder(folder, notices)
        }),
        sources: sillage_symbols::Sources {
            beside: match file.path.is_dir() {
                true => Some(file.path.clone()),
                false => file.path.parent().map(Into::into),
            },
            ..options.sources.clone()
        },
        checks_symbols: options.checks_symbols,
    }
}

pub(crate) fn read(format: Format, file: &Location, options: &Options, recording: &mut Recording) {
    let (path, shown) = (&file.path, &file.shown);
    let mut linux = || supplements(file, options, &mut recording.notices);
    match format {
        Format::Ctf => unreachable!("CTF is read by the folder"),
        Format::Rtems => {
            let options = sillage_rtems::Options {
                max_unpacked: options.limits.bytes,
                jobs: options.jobs,
            };
            sillage_rtems::read(path, shown, options, recording);
        }
        Format::Perf => sillage_perf::read(path, shown, &linux(), options.side_band, recording),
        Format::IntelPt => {
            let message = "a bare Intel PT stream has no events; `sillage flow TRACE --elf PROGRAM` decodes it";
            (recording.notices).push(Notice::new(
                Severity::Note,
                Notice::HARDWARE_TRACE,
                shown,
                message,
            ));
            recording.traces.push(Trace {
                paths: vec![shown.into()],
                format: format.name(),
                ..Trace::default()
            });
        }
        Format::Snapshot => snapshot::read(file, options, recording),
        Format::Itm => snapshot::read_bare(Kind::Itm { prescaler: 1 }, file, options, recording),
        Format::Stm => snapshot::read_bare(Kind::Stm, file, options, recording),
        Format::TraceDat => sillage_ftrace::dat::read(path, shown, &linux(), recording),
        Format::FtraceText => sillage_ftrace::text::read(path, shown, &linux(), recording),
    }
}
