//! The arguments that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use jiff::tz::TimeZone;
use sillage_live::Address;
use sillage_model::Recording;
use sillage_model::units::parse_duration;
use sillage_open::{Options, SideBand, Sources, Spools};
use sillage_program::data::BigIntegers;
pub use sillage_program::data::Format;
use sillage_render::{TimeStyle, Times};
use sillage_system::{Assumptions, Map, Misfit, System};

use crate::report::Failure;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// Read the input as this format instead of judging by its content.
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    input_format: Option<InputFormat>,
    /// The metadata for CTF streams that have none beside them.
    #[arg(long, value_name = "FILE")]
    metadata: Option<PathBuf>,
    /// Which events are switches, interrupts, names and times: a TOML file, or cortex-m, freertos, rtems,
    /// zephyr or zephyr-instrumentation. [default: the built-in map that fits]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// A folder of TOML files that describe your own events. [default: $SILLAGE_ENTRIES]
    #[arg(long, value_name = "DIR", value_parser = existing)]
    entries: Option<PathBuf>,
    /// A copy of tracefs or of its `events` folder, for the formats that a cut perf.data or
    /// trace.dat lacks.
    #[arg(long, value_name = "DIR", value_parser = existing)]
    pub tracefs: Option<PathBuf>,
    /// Take perf's side-band records (mappings, names, forks, switches) for events too.
    #[arg(long)]
    side_band: bool,
    /// Move one trace's times, as in `ust=-3us`. May be repeated.
    #[arg(long, value_name = "TRACE=DURATION", value_parser = parse_shift)]
    shift: Vec<(PathBuf, i128)>,
    /// The most that an archive may unpack to.
    #[arg(long, value_name = "SIZE", default_value = "64G", value_parser = parse_size)]
    max_unpacked: u64,
    #[command(flatten)]
    pub stamps: StampArgs,
    #[command(flatten)]
    pub jobs: Jobs,
    #[command(flatten)]
    pub code: CodeArgs,
    #[command(flatten)]
    pub platform: PlatformArgs,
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
    symfs: Option<PathBuf>,
    /// A program, a library, a debug file or a vmlinux. May be repeated.
    #[arg(long, value_name = "FILE", value_parser = existing)]
    elf: Vec<PathBuf>,
    /// A copy of the traced kernel's /proc/kallsyms.
    #[arg(long, value_name = "FILE", value_parser = existing)]
    kallsyms: Option<PathBuf>,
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
pub struct Traces {
    /// Folders, archives or files, or `-`. Several are merged by time.
    #[arg(value_name = "TRACE", required = true)]
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum InputFormat {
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

#[derive(Args)]
#[command(next_help_heading = "What recorded the trace, where it does not say or is wrong")]
pub struct PlatformArgs {
    /// The kernel's release, such as 4.4.3.
    #[arg(long, value_name = "RELEASE")]
    kernel: Option<String>,
    /// Such as lttng-2.13.9, perf, ftrace, rtems or zephyr.
    #[arg(long)]
    tracer: Option<String>,
    /// Such as x86-64, arm64 or mips.
    #[arg(long)]
    arch: Option<String>,
    /// The layout of sched_switch's prev_state: raw-old, raw-new, index, shifted or report.
    #[arg(long, value_name = "LAYOUT")]
    state_layout: Option<String>,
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

impl Input {
    pub fn open(&self, paths: &[PathBuf]) -> Result<(System, Spools), Failure> {
        self.open_with(paths, false, SideBand::None)
    }

    /// With perf's switch records among the events, since states may rest on them.
    pub fn open_for_states(&self, paths: &[PathBuf]) -> Result<(System, Spools), Failure> {
        self.open_with(paths, false, SideBand::Switches)
    }

    /// The classes and the platforms, with no streams.
    pub fn open_metadata(&self, paths: &[PathBuf]) -> Result<System, Failure> {
        Ok(self.open_with(paths, true, SideBand::None)?.0)
    }

    /// Gives the catalogue the user's own entries, and reports their mistakes.
    pub fn add_entries(&self) {
        static ONCE: std::sync::Once = std::sync::Once::new();
        let usual = std::env::var_os("SILLAGE_ENTRIES").filter(|it| !it.is_empty());
        if let Some(folder) = self.entries.clone().or(usual.map(PathBuf::from)) {
            ONCE.call_once(|| {
                _ = crate::report::show_briefly(&sillage_catalog::add_entries(&folder))
            });
        }
    }

    /// The flags that another command needs to read the same traces in the same way.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let files = [
            ("--metadata", &self.metadata),
            ("--map", &self.map),
            ("--entries", &self.entries),
            ("--tracefs", &self.tracefs),
            ("--symfs", &self.code.symfs),
            ("--kallsyms", &self.code.kallsyms),
        ];
        let files = (files.into_iter())
            .filter_map(|(flag, path)| Some((flag, path.as_ref()?)))
            .chain(self.code.elf.iter().map(|path| ("--elf", path)))
            .map(|(flag, path)| (flag, path.display().to_string()));
        let shifts = self
            .shift
            .iter()
            .map(|(path, by)| ("--shift", format!("{}={by}ns", path.display())));
        let PlatformArgs {
            kernel,
            tracer,
            arch,
            state_layout,
        } = &self.platform;
        let hertz = self.stamps.timestamp_freq.map(|it| it.to_string());
        let platform = [
            ("--kernel", kernel),
            ("--timestamp-freq", &hertz),
            ("--tracer", tracer),
            ("--arch", arch),
            ("--state-layout", state_layout),
        ];
        let platform = platform
            .into_iter()
            .filter_map(|(flag, value)| Some((flag, value.clone()?)));
        files.chain(shifts).chain(platform).collect()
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

    pub fn load_map(&self) -> Result<Option<Map>, Failure> {
        self.map
            .as_deref()
            .map(Map::load)
            .transpose()
            .map_err(Failure::Unreadable)
    }

    fn open_with(
        &self,
        paths: &[PathBuf],
        metadata_only: bool,
        side_band: SideBand,
    ) -> Result<(System, Spools), Failure> {
        if let Some(path) = paths.iter().find(|path| Address::is_always_live(path)) {
            return Err(Failure::Usage(format!(
                "{} is a live source, which only print, view and capture take, and by itself; `sillage capture SOURCE -o OUT` saves it for the others",
                path.display()
            )));
        }
        self.add_entries();
        let (options, map) = (self.options(metadata_only, side_band), self.load_map()?);
        let opening = crate::progress::Spinner::start("Opening");
        let (recording, spools) =
            sillage_open::open(paths, &options).map_err(Failure::Unreadable)?;
        drop(opening);
        match System::checked(recording, &self.platform.assumptions(), map.as_ref()) {
            Ok(system) => Ok((system, spools)),
            Err(Misfit::Map(mistakes)) => Err(Failure::Unreadable(mistakes)),
            Err(Misfit::Assumption(message)) => Err(Failure::Usage(message)),
        }
    }
}

impl Input {
    /// All that the timeline of these traces depends on. It must be taken before they are opened.
    pub fn index_key(&self, paths: &[PathBuf]) -> sillage_index::Key {
        // The name of a built-in map is among the options, and no file.
        let map_file = self.map.iter().filter(|path| path.exists());
        // Spans are named after symbols.
        let code = self.code.elf.iter().chain(&self.code.kallsyms);
        let files: Vec<_> = paths
            .iter()
            .chain(&self.metadata)
            .chain(map_file)
            .chain(code)
            .collect();
        let options = (
            paths.len(),
            self.input_format,
            &self.map,
            &self.tracefs,
            &self.code.symfs,
            self.side_band,
            &self.shift,
            self.max_unpacked,
            self.stamps.timestamp_freq,
            self.platform.assumptions(),
        );
        sillage_index::Key::new(&files, &format!("{options:?}"))
    }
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

pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    sillage_model::units::parse_size(text).ok_or("expected a size such as 500M or 200G")
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum When {
    Auto,
    Always,
    Never,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Text for people, or data for programs.
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    pub format: Format,
    /// How JSON holds 64-bit integers, which jq and JavaScript round unless they are strings.
    #[arg(
        long,
        value_enum,
        value_name = "FORM",
        default_value = "number",
        ignore_case = true
    )]
    big_ints: BigIntegers,
    /// When text has colour. `auto` means on a terminal, unless NO_COLOR is set.
    #[arg(
        long,
        value_enum,
        value_name = "WHEN",
        default_value = "auto",
        ignore_case = true
    )]
    pub color: When,
    /// Write straight to the terminal.
    #[arg(long)]
    pub no_pager: bool,
}

impl Output {
    pub fn quotes_big_integers(&self) -> bool {
        self.big_ints == BigIntegers::String
    }

    /// A 64-bit value in JSON.
    pub fn big(&self, value: Option<impl Into<serde_json::Value> + ToString>) -> serde_json::Value {
        match value {
            Some(value) if self.quotes_big_integers() => value.to_string().into(),
            value => value.into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ClockChoice {
    /// Time since the clock's origin: the time of day, where that is 1970.
    Wall,
    /// The same, in seconds.
    Seconds,
    /// The clock's own value.
    Raw,
}

#[derive(Args)]
#[command(next_help_heading = "Time")]
pub struct TimeArgs {
    /// The time zone for times of day: `local`, a name such as Europe/Paris, or +01:00.
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = parse_zone, allow_hyphen_values = true)]
    tz: TimeZone,
    /// How times are shown, and typed after --begin and --end.
    #[arg(long, value_enum, default_value = "wall", ignore_case = true)]
    clock: ClockChoice,
}

impl TimeArgs {
    pub fn of(&self, recording: &Recording) -> Times {
        let style = match self.clock {
            ClockChoice::Wall => TimeStyle::Wall(self.tz.clone()),
            ClockChoice::Seconds => TimeStyle::Seconds,
            ClockChoice::Raw => TimeStyle::Raw,
        };
        Times::new(recording, style)
    }
}

fn parse_zone(text: &str) -> Result<TimeZone, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "utc" | "z" => Ok(TimeZone::UTC),
        "local" => TimeZone::try_system().map_err(|_| "this system does not say what its time zone is"),
        _ => jiff::fmt::temporal::DateTimeParser::new()
            .parse_time_zone(text)
            .map_err(|_| "expected UTC, local, an offset such as +01:00, or a zone that this system knows, such as Europe/Paris"),
    }
}
