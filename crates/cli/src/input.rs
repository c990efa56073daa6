//! The arguments that say how traces are read, and opening them by those.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use sillage_flow::Flow;
use sillage_live::Address;
use sillage_model::Notice;
use sillage_model::units::parse_duration;
use sillage_open::{Options, SideBand, Spools};
use sillage_system::{Assumptions, Map, Misfit, System};

use crate::args::{CodeArgs, Jobs, StampArgs, existing, parse_size};
use crate::commands::flow::BareArgs;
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

    /// The events, and the first instruction trace among the files.
    pub fn open_with_flow(
        &self,
        bare: &BareArgs,
        paths: &[PathBuf],
    ) -> Result<(System, Option<Arc<Flow>>, Spools), Failure> {
        let options = Options {
            bare: bare.settings(self.stamps.timestamp_freq),
            ..self.options(false, SideBand::None)
        };
        let (mut system, spools) = self.open_for_states(paths)?;
        let (notices, mut more) = (&mut system.recording.notices, Vec::new());
        // Looking for one takes a pass over the file, which most recordings are spared.
        if !notices.iter().any(|it| it.code == Notice::HARDWARE_TRACE) {
            return Ok((system, None, spools));
        }
        let flow = spools.flow(&options, &mut more);
        match &flow {
            Ok(flow) => {
                notices.retain(|it| it.code != Notice::HARDWARE_TRACE || it.path != flow.path)
            }
            Err(failure) => more.extend(failure.as_deref().cloned()),
        }
        more.retain(|new| notices.iter().all(|it| it.to_string() != new.to_string()));
        notices.extend(more);
        Ok((system, flow.ok(), spools))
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

    /// Every file and folder that is read, which no output may replace.
    pub fn files(&self, paths: &[PathBuf], system: &System) -> Vec<PathBuf> {
        let recording = &system.recording;
        let traces = recording.traces.iter().flat_map(|trace| &trace.paths);
        let streams = recording.streams.iter().flat_map(|stream| &stream.paths);
        let named = self.metadata.iter().chain(&self.map);
        let code = self.code.elf.iter().chain(&self.code.kallsyms);
        let all = paths.iter().chain(traces).chain(streams);
        all.chain(named).chain(code).cloned().collect()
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
