//! Opening traces as the input flags say.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use sillage_flow::Flow;
use sillage_live::Address;
use sillage_model::Notice;
use sillage_open::spool::Limits;
use sillage_open::{Options, SideBand, Spools};
use sillage_program::input::{BareArgs, InputArgs, PlatformArgs};
use sillage_system::{Map, Misfit, System};

use crate::report::Failure;

#[derive(Args)]
pub struct Input {
    #[command(flatten)]
    args: InputArgs,
}

impl Deref for Input {
    type Target = InputArgs;

    fn deref(&self) -> &InputArgs {
        &self.args
    }
}

impl DerefMut for Input {
    fn deref_mut(&mut self) -> &mut InputArgs {
        &mut self.args
    }
}

impl Input {
    pub fn open(&self, paths: &[PathBuf]) -> Result<(System, Spools), Failure> {
        self.open_with(paths, &self.options(false, SideBand::None))
    }

    /// With the damage in what is otherwise read only when it is needed.
    pub fn open_to_check(&self, paths: &[PathBuf]) -> Result<(System, Spools), Failure> {
        let options = Options {
            checks_symbols: true,
            ..self.options(false, SideBand::None)
        };
        self.open_with(paths, &options)
    }

    /// With perf's switch records among the events, since states may rest on them.
    pub fn open_for_states(&self, paths: &[PathBuf]) -> Result<(System, Spools), Failure> {
        self.open_with(paths, &self.options(false, SideBand::Switches))
    }

    /// The events, and the first instruction trace among the files.
    pub fn open_with_flow(
        &self,
        bare: &BareArgs,
        paths: &[PathBuf],
    ) -> Result<(System, Option<Arc<Flow>>, Spools), Failure> {
        let options = self.options_with(bare);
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
        Ok(self
            .open_with(paths, &self.options(true, SideBand::None))?
            .0)
    }

    /// Gives the catalogue the user's own entries, and reports their mistakes.
    pub fn add_entries(&self) {
        crate::report::show_briefly(&self.load_entries());
    }

    /// The flags that another command needs to read the same traces in the same way. The value is
    /// empty for one that takes none.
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
        let format = self.input_format.and_then(|it| it.to_possible_value());
        let format = format.map(|it| ("--input-format", it.get_name().to_owned()));
        let side_band = self.side_band.then(|| ("--side-band", String::new()));
        let limit = (self.max_unpacked != Limits::default().bytes)
            .then(|| ("--max-unpacked", self.max_unpacked.to_string()));
        let others = [format, side_band, limit].into_iter().flatten();
        others.chain(files).chain(shifts).chain(platform).collect()
    }

    /// Every file and folder that is read, which no output may replace.
    pub fn files(&self, paths: &[PathBuf], system: &System) -> Vec<PathBuf> {
        let recording = &system.recording;
        let traces = recording.traces.iter().flat_map(|trace| &trace.paths);
        let streams = recording.streams.iter().flat_map(|stream| &stream.paths);
        let all = paths.iter().chain(traces).chain(streams);
        all.chain(self.named_files()).cloned().collect()
    }

    pub fn load_map(&self) -> Result<Option<Map>, Failure> {
        self.map
            .as_deref()
            .map(Map::load)
            .transpose()
            .map_err(Failure::Unreadable)
    }

    fn open_with(&self, paths: &[PathBuf], options: &Options) -> Result<(System, Spools), Failure> {
        if let Some(path) = paths.iter().find(|path| Address::is_always_live(path)) {
            return Err(Failure::Usage(format!(
                "{} is a live source, which only print, view and capture take, and by itself; `sillage capture SOURCE -o OUT` saves it for the others",
                path.display()
            )));
        }
        self.add_entries();
        let map = self.load_map()?;
        let opening = crate::progress::Spinner::start("Opening");
        let (recording, spools) =
            sillage_open::open(paths, options).map_err(Failure::Unreadable)?;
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
