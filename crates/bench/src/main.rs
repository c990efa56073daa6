//! Private to Sillage: measures it beside its peers, and prints the tables of docs/performance.md.
//!
//!     cargo run --release -p sillage-bench -- SETS_DIR

mod analyses;
mod conversion;
mod coresight;
mod floor;
mod instruction_traces;
mod intel_pt;
mod kernel_tools;
mod lengthen;
mod live;
mod lttng_writer;
mod measure;
mod random;
mod records;
mod repeat;
mod report;
mod rows;
mod start;
mod subject;
mod viewer;
mod widen;
mod width;

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

use subject::Subject;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures Sillage beside the babeltrace2, perf and trace-cmd on PATH, libipt, the iptr crates and OpenCSD. Needs GNU time, a C compiler, and 3 GB of temporary space.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct Arguments {
    /// The folder in which the trace sets `linux`, `intel-pt` and `coresight` are unpacked.
    #[arg(value_name = "SETS_DIR", required = true)]
    sets: Option<PathBuf>,
    /// Runs of each command; the best time and the highest memory count.
    #[arg(long, value_name = "N", default_value = "5")]
    rounds: NonZeroU64,
    /// Measure this binary instead of building one.
    #[arg(long, value_name = "FILE")]
    sillage: Option<PathBuf>,
    /// Measure only on traces of this kind.
    #[arg(long, value_name = "KIND")]
    only: Option<Kind>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Lttng,
    Analyses,
    /// Generated ones, with many streams, threads or event classes.
    Width,
    Rtems,
    /// perf.data and trace.dat.
    Kernel,
    IntelPt,
    Coresight,
    Live,
    /// One of each format, against only reading its bytes.
    Floor,
}

#[derive(Subcommand)]
enum Command {
    /// Write a longer copy of an LTTng trace, by repeating its packets at later times.
    Lengthen {
        /// The folder with the `metadata` file.
        trace: PathBuf,
        /// A folder to create.
        output: PathBuf,
        #[arg(long, value_name = "N", default_value = "10")]
        times: NonZeroU64,
    },
    /// Write a kernel trace of two million events, as the section on width does.
    Widen {
        /// A folder to create.
        output: PathBuf,
        #[command(flatten)]
        width: widen::Width,
    },
    /// Write the stream of RTEMS records that the conversion is measured on.
    Records {
        output: PathBuf,
        #[arg(long, value_name = "N", default_value = "10000000")]
        count: u64,
    },
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("error: {cause}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: Arguments) -> Result<()> {
    match &arguments.command {
        Some(Command::Lengthen {
            trace,
            output,
            times,
        }) => return lengthen::lengthen(trace, output, times.get()),
        Some(Command::Widen { output, width }) => {
            return widen::widen(output, *width, widen::EVENTS);
        }
        Some(Command::Records { output, count }) => return records::generate(output, *count),
        None => {}
    }
    let sets = arguments.sets.ok_or("SETS_DIR is missing")?;
    let rounds = arguments.rounds.get();
    let setting = report::setting(rounds)?;
    let subject = Subject::new(arguments.sillage, &sets)?;
    let is_wanted = |kind| arguments.only.is_none_or(|only| only == kind);
    if is_wanted(Kind::Lttng) {
        measure_lttng(&subject, rounds)?;
    }
    if is_wanted(Kind::Analyses) {
        println!("{}", analyses::measure(&subject, rounds)?);
    }
    if is_wanted(Kind::Width) {
        println!("{}", width::measure(&subject)?);
    }
    if is_wanted(Kind::Rtems) {
        println!("{}", conversion::measure(&subject, rounds)?);
    }
    if is_wanted(Kind::Kernel) {
        println!("{}", kernel_tools::measure(&subject, rounds)?);
    }
    if is_wanted(Kind::IntelPt) {
        println!("{}", intel_pt::measure(&subject, &sets, rounds)?);
    }
    if is_wanted(Kind::Coresight) {
        println!("{}", coresight::measure(&subject, &sets, rounds)?);
    }
    if is_wanted(Kind::Live) {
        println!("{}", live::measure(&subject)?);
    }
    if is_wanted(Kind::Floor) {
        println!("{}", floor::measure(&subject, &sets, rounds)?);
    }
    println!("{setting}");
    Ok(())
}

fn measure_lttng(subject: &Subject, rounds: u64) -> Result<()> {
    subject.verify_text()?;
    let times = measure::best_times(subject, rounds)?;
    println!("{}", report::speed(rows::SPEED, &times));
    println!("{}", start::measure(subject, rounds)?);
    let longer = subject.longer(rows::LONGER)?;
    let peaks = measure::peak_memory(subject, longer.path(), rounds)?;
    println!("{}", report::memory(rows::MEMORY, &peaks));
    eprintln!("Measuring the viewer");
    let [short, long] =
        [&subject.trace, longer.path()].map(|trace| viewer::measure(subject, trace, rounds));
    println!("{}", report::viewing(&[short?, long?]));
    Ok(())
}
