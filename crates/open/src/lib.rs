//! Private to Sillage: finds the traces in a folder, an archive or standard input.

mod clocks;
mod code;
mod format;
mod hardware;
mod input;
mod search;
mod shifted;
pub mod spool;
pub mod tracefs;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sillage_flow::Flow;
use sillage_model::{Notice, Recording, Severity};

pub use format::{Format, supplements};
pub use hardware::Bare;
use input::{Inputs, TraceFile};
pub use search::{SEARCH_DEPTH, format_at};
pub use sillage_perf::SideBand;
pub use sillage_symbols::Sources;
use spool::Spool;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The metadata of CTF streams that have none beside them, or instead of what they have.
    pub metadata: Option<PathBuf>,
    /// Take a file for this whatever it looks like, and open only this in a folder.
    pub format: Option<Format>,
    /// Threads that may be used while opening.
    pub jobs: usize,
    /// Nanoseconds to add to the times of the traces at or below a path; of all, for an empty one.
    pub shifts: Vec<(PathBuf, i128)>,
    /// Leave the streams unopened, for whoever needs only the classes and the environment.
    pub metadata_only: bool,
    /// A copy of tracefs, for the event formats that a file lacks.
    pub tracefs: Option<PathBuf>,
    pub sources: Sources,
    /// Look for damage in a trace.dat's kallsyms now, and not when a symbol is first needed.
    pub checks_symbols: bool,
    pub side_band: SideBand,
    pub bare: Bare,
    /// Cuts CoreSight trace finer than is fastest, so that a short one has many slices.
    pub slice_bytes: Option<u64>,
    pub limits: spool::Limits,
    pub ctf: sillage_ctf::Options,
}

/// The temporary folders that a recording's files are in. They go when this is dropped.
#[derive(Debug)]
pub struct Spools {
    _spools: Vec<Spool>,
    /// Those in other formats than CTF.
    files: Vec<TraceFile>,
    /// By file, the nanoseconds that [`Options::shifts`] add to it.
    shifts: Vec<i128>,
}

impl Spools {
    /// Where the trace at this position among the paths can be read, unless it is CTF.
    pub fn file_at(&self, position: usize) -> Option<&Path> {
        let file = self.files.iter().find(|it| it.position == position)?;
        Some(&file.location.path)
    }

    /// What [`Options::shifts`] add to the file that is shown under this path. A [`Flow`]'s times lack it.
    pub fn shift_of(&self, shown: &Path) -> i64 {
        let mut files = self.files.iter().zip(&self.shifts);
        let found = files.find(|(file, _)| file.location.shown == shown);
        // One that does not fit has failed the opening.
        found.map_or(0, |(_, &shift)| i64::try_from(shift).unwrap_or(0))
    }

    /// The instruction trace of the first file that has one, or else why the first has none.
    pub fn flow(
        &self,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Result<Arc<Flow>, Option<Box<Notice>>> {
        let mut failure = None;
        for file in &self.files {
            match hardware::of_file(file, options, notices) {
                Ok(flow) => return Ok(Arc::new(flow)),
                Err(notice) => _ = failure.get_or_insert(notice),
            }
        }
        Err(failure)
    }

    /// The instruction trace of the file that is shown under this path, if there is such a file.
    pub fn flow_of(
        &self,
        shown: &Path,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Option<Result<Flow, Box<Notice>>> {
        let file = self.files.iter().find(|it| it.location.shown == shown)?;
        Some(hardware::of_file(file, options, notices))
    }
}

/// An instruction trace, with what there is to say of it so far.
pub struct OpenFlow {
    pub flow: Arc<Flow>,
    pub notices: Vec<Notice>,
    pub spools: Spools,
}

/// Opens the instruction trace at `path`, and none of its events.
pub fn flow(path: PathBuf, options: &Options) -> Result<OpenFlow, Vec<Notice>> {
    options.sources.check().map_err(|notice| vec![*notice])?;
    let inputs = Inputs::find(std::slice::from_ref(&path), options)?;
    let mut notices = inputs.notices;
    notices.retain(|notice| notice.severity > Severity::Note);
    let spools = Spools {
        _spools: inputs.spools,
        files: inputs.files,
        shifts: Vec::new(),
    };
    match spools.flow(options, &mut notices) {
        Ok(flow) => Ok(OpenFlow {
            flow,
            notices,
            spools,
        }),
        Err(failure) => {
            let absent = || {
                hardware::absent(
                    &path,
                    "this is no perf.data, no CoreSight snapshot, and no stream of Intel PT packets",
                )
            };
            Err(notices
                .into_iter()
                .chain([*failure.unwrap_or_else(absent)])
                .collect())
        }
    }
}

/// Opens all the traces at `paths` as one recording; `-` is standard input.
///
/// Fails, with at least one error among the notices, if a path holds no trace or if no trace can
/// be read.
pub fn open(paths: &[PathBuf], options: &Options) -> Result<(Recording, Spools), Vec<Notice>> {
    options.sources.check().map_err(|notice| vec![*notice])?;
    let Inputs {
        mut folders,
        files,
        ctf_position,
        mut notices,
        spools,
        ..
    } = Inputs::find(paths, options)?;
    if options.metadata_only {
        folders.iter_mut().for_each(|folder| folder.files.clear());
    }
    let places = folders
        .iter()
        .map(|folder| (&folder.location, Path::new(&folder.relative)));
    let places: Vec<_> = places
        .chain(files.iter().map(|file| (&file.location, Path::new(""))))
        .collect();
    let shifts = clocks::shifts(&places, &options.shifts).map_err(|notice| vec![*notice])?;
    let (of_folders, of_files) = shifts.split_at(folders.len());
    folders
        .iter_mut()
        .zip(of_folders)
        .for_each(|(folder, &shift)| folder.shift_ns = shift);
    let mut recording = sillage_ctf::read(&folders, options.ctf);
    let mut order: Vec<_> = (recording.traces.iter()).map(|_| ctf_position).collect();
    let mut later_shifts = vec![0; order.len()];
    for (file, &shift) in files.iter().zip(of_files) {
        format::read(file.format, &file.location, options, &mut recording);
        order.resize(recording.traces.len(), file.position);
        later_shifts.resize(recording.traces.len(), shift);
    }
    let first = (0..order.len()).min_by_key(|&trace| order[trace]);
    let moved = clocks::align(&mut recording, first.unwrap_or(0), &later_shifts);
    moved.map_err(|notice| vec![*notice])?;
    notices.append(&mut recording.notices);
    if recording.traces.is_empty() {
        notices.retain(|notice| notice.severity > Severity::Note);
        return Err(notices);
    }
    notices.extend(clocks::unrelated(&recording));
    recording.notices = notices;
    code::attach(&mut recording, &folders, &options.sources);
    Ok((
        recording,
        Spools {
            _spools: spools,
            files,
            shifts: of_files.to_vec(),
        },
    ))
}

/// The metadata file of the first trace at `path`, unparsed.
pub fn metadata_file(
    path: PathBuf,
    options: &Options,
) -> Result<sillage_ctf::MetadataFile, Vec<Notice>> {
    let inputs = Inputs::find(&[path], options)?;
    let Some(folder) = inputs.folders.first() else {
        let file = &inputs.files[0];
        let message = format!("this holds {}, and no CTF metadata", file.format.name());
        return Err(vec![Notice::new(
            Severity::Error,
            "no-metadata",
            &file.location.shown,
            message,
        )]);
    };
    sillage_ctf::MetadataFile::read(&folder.metadata).map_err(|notice| vec![*notice])
}

/// A perf.data as it is, for `perf-script`.
pub struct OpenPerf {
    pub file: sillage_perf::PerfFile,
    pub notices: Vec<Notice>,
    /// Its folder, if code and symbols are to be taken from there: as perf does for one with a copy
    /// of the kernel, and for an archive, into which no flag can point.
    pub beside: Option<PathBuf>,
    shown: PathBuf,
    _spools: Vec<Spool>,
}

impl OpenPerf {
    /// Its instruction trace.
    pub fn flow(
        &self,
        sources: &Sources,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Result<sillage_flow::Flow, Box<Notice>> {
        hardware::of_perf(&self.file, &self.shown, sources, options, notices)
    }
}

pub fn perf_file(path: PathBuf, options: &Options) -> Result<OpenPerf, Vec<Notice>> {
    let options = Options {
        format: Some(Format::Perf),
        ..options.clone()
    };
    let Inputs {
        files,
        mut notices,
        spools,
        ..
    } = Inputs::find(&[path], &options)?;
    notices.retain(|notice| notice.severity > Severity::Note);
    let location = &files[0].location;
    if let Some(found) = format_at(location).filter(|&found| found != Format::Perf) {
        notices.push(input::other_format(location, found, Format::Perf));
        return Err(notices);
    }
    let supplied = format::supplements(location, &options, &mut notices);
    match sillage_perf::PerfFile::open(&location.path, &location.shown, &supplied, &mut notices) {
        Ok(file) => Ok(OpenPerf {
            file,
            notices,
            beside: supplied.sources.beside.filter(|folder| {
                folder.join("kcore_dir").is_dir()
                    || spools.iter().any(|it| folder.starts_with(it.path()))
            }),
            shown: location.shown.clone(),
            _spools: spools,
        }),
        Err(notice) => Err(notices.into_iter().chain([*notice]).collect()),
    }
}
