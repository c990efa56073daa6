//! The flags that say how traces are read.

mod bare;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Once;

use clap::{Args, ValueEnum};
use sillage_model::Notice;
use sillage_model::units::parse_duration;
use sillage_open::{Options, SideBand, Sources};
use sillage_system::Assumptions;

pub use bare::BareArgs;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Read the input as this format instead of judging by its content.
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub input_format: Option<InputFormat>,
    /// The metadata for CTF streams that have none beside them.
    #[arg(long, value_name = "FILE")]
    pub metadata: Option<PathBuf>,
    /// Which events are switches, interrupts, names and times: a TOML file, or cortex-m, freertos, rtems,
    /// zephyr or zephyr-instrumentation. [default: the built-in map that fits]
    #[arg(long, value_name = "FILE")]
    pub map: Option<PathBuf>,
    /// A folder of TOML files that describe your own events. [default: $SILLAGE_ENTRIES]
    #[arg(long, value_name = "DIR", value_parser = existing)]
    pub entries: Option<PathBuf>,
    /// A copy of tracefs or of its `events` folder, for the formats that a cut perf.data or
    /// trace.dat lacks.
    #[arg(long, value_name = "DIR", value_parser = existing)]
    pub tracefs: Option<PathBuf>,
    /// Take perf's side-band records (mappings, names, forks, switches) for events too.
    #[arg(long)]
    pub side_band: bool,
    /// Move one trace's times, as in `ust=-3us`. May be repeated.
    #[arg(long, value_name = "TRACE=DURATION", value_parser = parse_shift)]
    pub shift: Vec<(PathBuf, i128)>,
    /// The most that an archive may unpack to.
    #[arg(long, value_name = "SIZE", default_value = "64G", value_parser = parse_size)]
    pub max_unpacked: u64,
    #[command(flatten)]
    pub stamps: StampArgs,
    #[command(flatten)]
    pub jobs: Jobs,
    #[command(flatten)]
    pub code: CodeArgs,
    #[command(flatten)]
    pub platform: PlatformArgs,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum InputFormat {
    Ctf,
    Rtems,
    Perf,
    TraceDat,
    FtraceText,
    IntelPt,
    /// A CoreSight snapshot.
    Snapshot,
    /// The bytes of an ITM, as saved from SWO with the formatter off.
    Itm,
    /// The bytes of an STM, with no frames.
    Stm,
}

#[derive(Args)]
#[command(next_help_heading = "What recorded the trace, where it does not say or is wrong")]
pub struct PlatformArgs {
    /// The kernel's release, such as 4.4.3.
    #[arg(long, value_name = "RELEASE")]
    pub kernel: Option<String>,
    /// Such as lttng-2.13.9, perf, ftrace, rtems or zephyr.
    #[arg(long)]
    pub tracer: Option<String>,
    /// Such as x86-64, arm64 or mips.
    #[arg(long)]
    pub arch: Option<String>,
    /// The layout of sched_switch's prev_state: raw-old, raw-new, index, shifted or report.
    #[arg(long, value_name = "LAYOUT")]
    pub state_layout: Option<String>,
}

impl PlatformArgs {
    pub fn assumptions(&self) -> Assumptions {
        Assumptions {
            kernel: self.kernel.clone(),
            tracer: self.tracer.clone(),
            arch: self.arch.clone(),
            state_layout: self.state_layout.clone(),
        }
    }
}

impl InputArgs {
    /// The files that these flags name to be read, which no output may replace.
    pub fn named_files(&self) -> impl Iterator<Item = &PathBuf> {
        let code = self.code.elf.iter().chain(&self.code.kallsyms);
        self.metadata.iter().chain(&self.map).chain(code)
    }

    pub fn options(&self, metadata_only: bool, side_band: SideBand) -> Options {
        let mut options = Options {
            metadata_only,
            metadata: self.metadata.clone(),
            format: self.input_format.map(|format| match format {
                InputFormat::Ctf => sillage_open::Format::Ctf,
                InputFormat::Rtems => sillage_open::Format::Rtems,
                InputFormat::Perf => sillage_open::Format::Perf,
                InputFormat::TraceDat => sillage_open::Format::TraceDat,
                InputFormat::FtraceText => sillage_open::Format::FtraceText,
                InputFormat::IntelPt => sillage_open::Format::IntelPt,
                InputFormat::Snapshot => sillage_open::Format::Snapshot,
                InputFormat::Itm => sillage_open::Format::Itm,
                InputFormat::Stm => sillage_open::Format::Stm,
            }),
            tracefs: self.tracefs.clone(),
            sources: self.code.sources(),
            side_band: if self.side_band {
                SideBand::All
            } else {
                side_band
            },
            jobs: self.jobs.count(),
            shifts: self.shift.clone(),
            ..Options::default()
        };
        options.limits.bytes = self.max_unpacked;
        options.bare.hertz = self.stamps.timestamp_freq;
        options
    }

    /// For opening an instruction trace too, which may be a bare stream.
    pub fn options_with(&self, bare: &BareArgs) -> Options {
        Options {
            bare: bare.settings(self.stamps.timestamp_freq),
            ..self.options(false, SideBand::None)
        }
    }

    /// Gives the catalogue the user's own entries. Only the first call returns their mistakes.
    pub fn load_entries(&self) -> Vec<Notice> {
        static ONCE: Once = Once::new();
        let usual = std::env::var_os("SILLAGE_ENTRIES").filter(|it| !it.is_empty());
        let mut mistakes = Vec::new();
        if let Some(folder) = self.entries.clone().or(usual.map(PathBuf::from)) {
            ONCE.call_once(|| mistakes = sillage_catalog::add_entries(&folder));
        }
        mistakes
    }
}

#[derive(Args)]
pub struct StampArgs {
    /// The rate of a CoreSight trace's time stamps, where it does not tell it.
    #[arg(long, value_name = "HZ", value_parser = clap::value_parser!(u64).range(1_000..))]
    pub timestamp_freq: Option<u64>,
}

#[derive(Args)]
#[command(next_help_heading = "Code and symbols")]
pub struct CodeArgs {
    /// Look for the traced machine's files below this folder.
    #[arg(long, value_name = "DIR", value_parser = existing)]
    pub symfs: Option<PathBuf>,
    /// A program, a library, a debug file or a vmlinux. May be repeated.
    #[arg(long, value_name = "FILE", value_parser = existing)]
    pub elf: Vec<PathBuf>,
    /// A copy of the traced kernel's /proc/kallsyms.
    #[arg(long, value_name = "FILE", value_parser = existing)]
    pub kallsyms: Option<PathBuf>,
}

impl CodeArgs {
    /// Takes those that are given in place of its own.
    pub fn replace(&mut self, symfs: Option<PathBuf>, elf: Vec<PathBuf>) {
        self.symfs = symfs.or(self.symfs.take());
        if !elf.is_empty() {
            self.elf = elf;
        }
    }

    pub fn sources(&self) -> Sources {
        Sources {
            symfs: self.symfs.clone(),
            elf: self.elf.clone(),
            kallsyms: self.kallsyms.clone(),
            ..Sources::default()
        }
    }
}

pub fn existing(text: &str) -> std::io::Result<PathBuf> {
    std::fs::metadata(text).map(|_| text.into())
}

#[derive(Args)]
pub struct Jobs {
    /// Threads to use; the output does not depend on it. [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    pub fn count(&self) -> usize {
        self.jobs
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get)
    }
}

pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    sillage_model::units::parse_size(text).ok_or("expected a size such as 500M or 200G")
}

fn parse_shift(text: &str) -> Result<(PathBuf, i128), String> {
    let (trace, duration) = text.rsplit_once('=').ok_or("expected TRACE=DURATION")?;
    let duration = parse_duration(duration.trim()).or_else(|| duration.trim().parse().ok());
    let duration = duration.filter(|&nanoseconds| i64::try_from(nanoseconds).is_ok());
    Ok((
        trace.into(),
        duration.ok_or("expected a duration such as -1.5ms after the =")?,
    ))
}
