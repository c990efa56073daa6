//! Instruction traces: from a recording's records, or a bare stream, to its decoder.

mod bare;
mod buffers;
mod coresight;
mod intel_pt;
pub mod snapshot;

use std::path::Path;

use sillage_ctf::Location;
use sillage_flow::Flow;
use sillage_model::{Notice, Severity};
use sillage_perf::{PerfFile, hardware};
use sillage_symbols::{MachineBuilder, Sources};

use crate::input::TraceFile;
use crate::{Format, Options, format};
pub use bare::{Bare, holds as holds_bare};

type Opened = Result<Flow, Box<Notice>>;

fn error(code: &'static str, path: &Path, message: impl Into<String>) -> Box<Notice> {
    Box::new(Notice::new(Severity::Error, code, path, message))
}

pub(crate) fn absent(path: &Path, message: &str) -> Box<Notice> {
    let help = "`perf record -e intel_pt//u COMMAND` records one, on an Intel CPU since Broadwell, and `-e cs_etm//u` on Arm";
    Box::new(error("no-instruction-trace", path, message).with_help(help))
}

/// A machine with no processes, whose code is that of `--elf`.
fn firmware(mut sources: Sources, bare: &Bare) -> Result<MachineBuilder, Box<Notice>> {
    (sources.elf).extend(bare.loads.iter().map(|(path, _)| path.clone()));
    sources.check()?;
    let mut machine = MachineBuilder::new(sources);
    machine.map_firmware();
    Ok(machine)
}

pub(crate) fn of_file(file: &TraceFile, options: &Options, notices: &mut Vec<Notice>) -> Opened {
    let Location { path, shown } = &file.location;
    let supplied = format::supplements(&file.location, options, notices);
    match file.format {
        Format::IntelPt => bare::open(&file.location, &options.bare, supplied.sources, notices),
        Format::Snapshot => snapshot::flow(&file.location, options, supplied.sources, notices),
        Format::Perf => {
            let perf = PerfFile::open(path, shown, &supplied, notices)?;
            of_perf(&perf, shown, &supplied.sources, options, notices)
        }
        other => Err(absent(
            shown,
            &format!("this holds {}, and no instruction trace", other.name()),
        )),
    }
}

pub fn of_perf(
    file: &PerfFile,
    shown: &Path,
    sources: &Sources,
    options: &Options,
    notices: &mut Vec<Notice>,
) -> Opened {
    let mut trace = file.hardware_trace(sources, notices);
    match trace.records.info.take() {
        Some((hardware::INTEL_PT, info)) => intel_pt::open(file, shown, trace, &info, notices),
        Some((hardware::CORESIGHT, info)) => {
            coresight::open(file, shown, trace, &info, options, notices)
        }
        Some((kind, _)) => {
            let names = [
                "",
                "",
                "Intel BTS",
                "",
                "Arm SPE",
                "s390 CPU measurement",
                "HiSilicon PTT",
            ];
            let name = names.get(kind as usize).filter(|name| !name.is_empty());
            let name = name.map_or(format!("type {kind}"), |&name| name.into());
            Err(error(
                "unknown-instruction-trace",
                shown,
                format!("its hardware trace is of {name}, which is not decoded"),
            ))
        }
        None if trace.records.buffers.is_empty() => {
            Err(absent(shown, "this recording has no instruction trace"))
        }
        None => Err(error(
            "damage",
            shown,
            "the record that describes the hardware trace is missing",
        )),
    }
}
