//! An open trace, and what its tables share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sillage_analysis::{Cast, Pass, listing};
use sillage_flow::Flow;
use sillage_model::{Notice, Recording, Severity};
use sillage_open::{Options, SideBand, Spools};
use sillage_system::{Assumptions, Map, Misfit, System};

use crate::Damage;

/// What the command line's input flags say.
#[derive(Clone, Default)]
pub struct Opening {
    pub paths: Vec<PathBuf>,
    /// Its `jobs` give way to those below.
    pub options: Options,
    pub map: Option<PathBuf>,
    pub assumptions: Assumptions,
    pub jobs: usize,
}

pub struct Source {
    pub system: System,
    pub opening: Opening,
    pub(crate) has_flow: bool,
    /// A perf.data again, with its switch records, which are no events but tell of states.
    with_switches: OnceLock<Option<(System, Spools)>>,
    cast: Mutex<Option<Arc<Cast>>>,
    spools: Spools,
}

/// An instruction trace, with what there is to say of it so far.
pub(crate) struct ShiftedFlow {
    pub flow: Arc<Flow>,
    /// The nanoseconds to add to its times.
    pub shift: i64,
    pub notices: Vec<Notice>,
}

/// On one line, with what to do about it.
pub(crate) fn with_help(notice: &Notice) -> String {
    match &notice.help {
        Some(help) => format!("{notice}; {help}"),
        None => notice.to_string(),
    }
}

fn errors_of(notices: Vec<Notice>) -> String {
    let errors = notices.iter().filter(|it| it.severity == Severity::Error);
    Vec::from_iter(errors.map(with_help)).join("\n")
}

impl Opening {
    /// With `side_band`, unless the user has asked for more.
    fn options_with(&self, side_band: SideBand) -> Options {
        Options {
            side_band: match self.options.side_band {
                SideBand::None => side_band,
                asked => asked,
            },
            jobs: self.jobs,
            ..self.options.clone()
        }
    }

    fn system(&self, (recording, spools): (Recording, Spools)) -> Result<(System, Spools), String> {
        let map = self
            .map
            .as_deref()
            .map(Map::load)
            .transpose()
            .map_err(errors_of)?;
        match System::checked(recording, &self.assumptions, map.as_ref()) {
            Ok(system) => Ok((system, spools)),
            Err(Misfit::Map(mistakes)) => Err(errors_of(mistakes)),
            Err(Misfit::Assumption(message)) => Err(message),
        }
    }

    /// Fails with the file, the place and the cause, if nothing can be read.
    pub fn open(mut self) -> Result<Source, String> {
        if self.paths.is_empty() {
            return Err("no path was given".into());
        }
        let options = self.options_with(SideBand::None);
        let mut opened = sillage_open::open(&self.paths, &options).map_err(errors_of)?;
        let notices = &mut opened.0.notices;
        let has_flow = notices.iter().any(|it| it.code == Notice::HARDWARE_TRACE);
        notices.retain(|it| it.code != Notice::HARDWARE_TRACE);
        let (system, spools) = self.system(opened)?;
        // Some tables open a file again, and standard input can be read only once.
        for (position, path) in self.paths.iter_mut().enumerate() {
            if let Some(copy) = spools.file_at(position).filter(|_| path.as_os_str() == "-") {
                *path = copy.to_owned();
            }
        }
        Ok(Source {
            system,
            opening: self,
            has_flow,
            with_switches: OnceLock::new(),
            cast: Mutex::default(),
            spools,
        })
    }
}

impl Source {
    /// The system whose states and durations the command line reports.
    pub fn for_states(&self) -> &System {
        let reopened = self.with_switches.get_or_init(|| {
            let mut traces = self.system.recording.traces.iter();
            traces.find(|trace| trace.format.starts_with("perf"))?;
            let options = self.opening.options_with(SideBand::Switches);
            self.opening
                .system(sillage_open::open(&self.opening.paths, &options).ok()?)
                .ok()
        });
        reopened.as_ref().map_or(&self.system, |it| &it.0)
    }

    pub(crate) fn flow(&self) -> Result<ShiftedFlow, String> {
        if self.opening.paths.len() > 1 {
            return Err("calls and branches need an instruction trace that is opened alone; in SQL, --trace NAME=TRACE does that".into());
        }
        let (options, mut notices) = (self.opening.options_with(SideBand::None), Vec::new());
        match self.spools.flow(&options, &mut notices) {
            Ok(flow) => Ok(ShiftedFlow {
                shift: self.spools.shift_of(&flow.path),
                flow,
                notices,
            }),
            Err(failure) => {
                notices.extend(failure.map(|notice| *notice));
                Err(errors_of(notices))
            }
        }
    }

    pub fn pass<T>(&self, damage: &mut Damage, read: impl FnOnce(&mut Pass<'_>) -> T) -> T {
        read(&mut Pass {
            system: self.for_states(),
            jobs: self.opening.jobs,
            see: &mut |batch| damage.see(batch),
        })
    }

    /// When recording began and ended, if every stream tells that without being read.
    pub fn span(&self) -> Option<(i64, i64)> {
        let spans = self
            .system
            .recording
            .streams
            .iter()
            .filter(|it| it.bytes > 0);
        let spans = spans.map(|stream| stream.clock.as_ref().and(stream.span));
        spans.reduce(|one, other| Some((one?.0.min(other?.0), one?.1.max(other?.1))))?
    }

    /// What was amiss when it was opened.
    pub fn warnings(&self) -> Vec<String> {
        let notices = self.system.recording.notices.iter();
        notices
            .filter(|it| it.severity > Severity::Note)
            .map(with_help)
            .collect()
    }

    /// Where to look instead, if it has instructions and no events.
    pub fn why_no_events(&self) -> Option<String> {
        let why = "this trace has no events, only instructions, which are in the tables calls and branches";
        (self.has_flow && self.system.recording.streams.is_empty()).then(|| why.into())
    }

    /// Who is who, from a first pass that is made once. `None` if that was stopped.
    pub(crate) fn cast(&self, stop: &AtomicBool) -> Option<Arc<Cast>> {
        let mut known = self.cast.lock().unwrap_or_else(PoisonError::into_inner);
        if known.is_none() {
            let cast = self.pass(&mut Damage::default(), |pass| listing::cast(pass, stop));
            *known = (!stop.load(Ordering::Relaxed)).then(|| Arc::new(cast));
        }
        known.clone()
    }

    /// By trace.
    pub(crate) fn hosts(&self) -> Vec<Option<&str>> {
        let traces = self.system.recording.traces.iter();
        traces.map(|trace| trace.env("hostname")).collect()
    }
}
