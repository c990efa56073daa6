//! The real binary against the public trace sets and against babeltrace2.
//!
//!     SILLAGE_SETS=$PWD/target/sets cargo test --release -p sillage-cli --test reference
//!
//! `SILLAGE_SETS` is the folder in which the sets `ctf`, `linux`, `rtos`, `intel-pt` and `coresight` are unpacked; a relative path
//! starts at the workspace. A missing set, a missing peer or a wrong number of cases is a failure.

mod analyses;
mod catalogue;
mod convert;
mod coresight;
mod ctf;
mod disputed;
mod feedback;
mod flags;
mod flow;
mod ftrace_text;
mod itrace;
mod layout;
mod lint;
mod linux;
mod live;
mod maps;
mod meanings;
mod perf;
mod rtems;
mod run;
mod serial;
mod set;
mod states;
mod symbols;
mod trace_dat;
#[path = "../traced/mod.rs"]
mod traced;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

fn main() -> ExitCode {
    let groups: [(&str, Group); 24] = [
        ("valid", ctf::valid),
        ("invalid", ctf::invalid),
        ("disputed", disputed::trials),
        ("linux", linux::trials),
        ("feedback", feedback::trials),
        ("flags", flags::trials),
        ("states", states::trials),
        ("analyses", analyses::trials),
        ("convert", convert::trials),
        ("layout", layout::trials),
        ("lint", lint::trials),
        ("catalogue", catalogue::trials),
        ("live", live::trials),
        ("maps", maps::trials),
        ("meanings", meanings::trials),
        ("rtems", rtems::trials),
        ("serial", serial::trials),
        ("perf", perf::trials),
        ("trace_dat", trace_dat::trials),
        ("ftrace_text", ftrace_text::trials),
        ("symbols", symbols::trials),
        ("flow", flow::trials),
        ("itrace", itrace::trials),
        ("coresight", coresight::trials),
    ];
    let arguments = Arguments::from_args();
    let mut trials = Vec::new();
    for (name, group) in groups {
        match group() {
            Ok(group) => trials.extend(group),
            // Not as a trial, which a filter could hide.
            Err(cause) => {
                eprintln!("error: {name}: {}", cause.message().unwrap_or_default());
                return ExitCode::FAILURE;
            }
        }
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

type Group = fn() -> Result<Vec<Trial>, Failed>;
