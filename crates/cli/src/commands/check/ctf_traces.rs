//! The metadata and the files behind a recording, for the commands that show its bytes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sillage_ctf::Location;
use sillage_ctf::metadata::TraceClass;
use sillage_model::{Notice, Recording, Severity};
use sillage_open::spool::{self, Spool};

use crate::input::Input;
use crate::report::Failure;

pub struct CtfTrace {
    pub path: PathBuf,
    pub format: &'static str,
    pub class: TraceClass,
    /// With those in which no packet was found.
    pub files: Vec<Location>,
}

pub struct CtfTraces {
    pub traces: Vec<CtfTrace>,
    _archives: Archives,
}

/// A recording names a file in an archive only as it is shown, so the archive is unpacked again.
struct Archives(Vec<(PathBuf, Spool)>);

impl Archives {
    fn unpack(paths: &[PathBuf]) -> Result<Self, Failure> {
        // Opening the recording has held them against the user's limit.
        let limits = spool::Limits {
            bytes: u64::MAX,
            ..Default::default()
        };
        let mut archives = Vec::new();
        for path in paths.iter().filter(|path| path.is_file()) {
            let spool = spool::unpack_file(path, limits);
            let spool = spool.map_err(|cause| Failure::Usage(cause.to_string()))?;
            archives.extend(spool.map(|spool| (path.clone(), spool)));
        }
        Ok(Self(archives))
    }

    fn locate(&self, shown: &Path) -> Location {
        let unpacked = self.0.iter().find_map(|(archive, spool)| {
            let member = shown.strip_prefix(archive).ok()?;
            Some((spool.single_file()).map_or_else(|| spool.path().join(member), Path::to_owned))
        });
        Location {
            path: unpacked.unwrap_or_else(|| shown.into()),
            shown: shown.into(),
        }
    }
}

/// `what` is the command, which reads its input twice.
pub fn refuse_pipes(paths: &[PathBuf], what: &str) -> Result<(), Failure> {
    let is_pipe = |path: &&PathBuf| {
        *path == Path::new("-") || path.exists() && !path.is_file() && !path.is_dir()
    };
    paths.iter().find(is_pipe).map_or(Ok(()), |path| {
        let path = path.display();
        Err(Failure::Usage(format!(
            "{path}: {what} reads its input twice, so save it to a file first"
        )))
    })
}

impl CtfTraces {
    /// `recording` was opened from `paths`. `what` is the command, for a trace that is not CTF.
    pub fn of(
        recording: &Recording,
        paths: &[PathBuf],
        input: &Input,
        what: &str,
    ) -> Result<Self, Failure> {
        if let Some(other) = recording
            .traces
            .iter()
            .find(|trace| !trace.format.starts_with("CTF"))
        {
            let message = format!(
                "{what} shows the layout of CTF only, and this is {}",
                other.format
            );
            let notice = Notice::new(Severity::Error, "not-ctf", &other.paths[0], message);
            let help =
                "`sillage print` shows its events, and `sillage convert --to ctf` makes CTF of it";
            return Err(Failure::Unreadable(vec![notice.with_help(help)]));
        }
        let archives = Archives::unpack(paths)?;
        let metadata = input
            .flags()
            .into_iter()
            .find(|(flag, _)| *flag == "--metadata");
        let options = sillage_open::Options {
            metadata: metadata.map(|(_, path)| path.into()),
            format: Some(sillage_open::Format::Ctf),
            ..Default::default()
        };
        let mut traces = Vec::new();
        for (index, trace) in recording.traces.iter().enumerate() {
            let mut classes = Vec::new();
            for folder in &trace.paths {
                let file = sillage_open::metadata_file(archives.locate(folder).path, &options);
                classes.extend(file.map_err(Failure::Unreadable)?.parse(&mut Vec::new()));
            }
            // Each folder of a rotated trace has the metadata as it was then.
            let size = |class: &TraceClass| {
                class
                    .streams
                    .iter()
                    .map(|stream| 1 + stream.events.len())
                    .sum::<usize>()
            };
            let files = files_of(recording, index);
            traces.extend(classes.into_iter().rev().max_by_key(size).map(|class| {
                CtfTrace {
                    path: trace.paths[0].clone(),
                    format: trace.format,
                    class,
                    files: files
                        .into_iter()
                        .map(|file| archives.locate(file))
                        .collect(),
                }
            }));
        }
        Ok(Self {
            traces,
            _archives: archives,
        })
    }

    pub fn classes(&self) -> impl Iterator<Item = &TraceClass> {
        self.traces.iter().map(|trace| &trace.class)
    }
}

fn files_of(recording: &Recording, trace: usize) -> BTreeSet<&PathBuf> {
    let streams = recording
        .streams
        .iter()
        .filter(|stream| stream.trace == trace);
    let is_own = |file: &&PathBuf| {
        let holds = |folder: &PathBuf| folder == *file || Some(&**folder) == file.parent();
        recording.traces.len() == 1 || recording.traces[trace].paths.iter().any(holds)
    };
    let notices = recording.notices.iter();
    let without_packets =
        notices.filter(|notice| matches!(notice.code, "no-packet" | "unused-space"));
    (streams.flat_map(|stream| &stream.paths))
        .chain(without_packets.map(|notice| &notice.path).filter(is_own))
        .collect()
}
