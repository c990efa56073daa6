//! From what the user named to folders of traces.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sillage_ctf::{Folder, Location};
use sillage_model::{Notice, Severity};

use crate::format::{GLANCE, TRIED};
use crate::search::{Search, format_at};
use crate::spool::{self, Limit, Spool, SpoolError};
use crate::{Format, Options};

const STANDARD_INPUT: &str = "standard input";

/// A trace in another format than CTF.
#[derive(Debug)]
pub struct TraceFile {
    pub format: Format,
    pub location: Location,
    /// Which of the user's paths led to it.
    pub position: usize,
}

#[derive(Default)]
pub struct Inputs {
    /// This or the next is not empty.
    pub folders: Vec<Folder>,
    pub files: Vec<TraceFile>,
    /// Which of the user's paths led to the first of `folders`.
    pub ctf_position: usize,
    added: usize,
    pub notices: Vec<Notice>,
    pub spools: Vec<Spool>,
}

fn error(code: &'static str, path: &Path, message: impl Into<String>) -> Box<Notice> {
    Box::new(Notice::new(Severity::Error, code, path, message))
}

impl Inputs {
    pub fn find(paths: &[PathBuf], options: &Options) -> Result<Self, Vec<Notice>> {
        let (mut inputs, mut seen) = (Self::default(), HashSet::new());
        let added = paths.iter().try_for_each(|path| {
            if inputs.folders.is_empty() {
                inputs.ctf_position = inputs.added;
            }
            inputs
                .add(path, options, &mut seen)
                .map(|()| inputs.added += 1)
        });
        match added.err() {
            None if !(inputs.folders.is_empty() && inputs.files.is_empty()) => Ok(inputs),
            failure => {
                inputs
                    .notices
                    .retain(|notice| notice.severity == Severity::Error);
                inputs.notices.extend(failure.map(|notice| *notice));
                Err(inputs.notices)
            }
        }
    }

    fn add(
        &mut self,
        path: &Path,
        options: &Options,
        seen: &mut HashSet<PathBuf>,
    ) -> Result<(), Box<Notice>> {
        let location = self.unpack(path, options)?;
        match (&options.metadata, location.path.is_dir()) {
            (Some(metadata), _) => self.add_streams(location, Location::new(metadata)),
            (None, true) => self.search(&location, options.format, seen),
            (None, false) => {
                let format = match options.format.or_else(|| Format::of(&location, GLANCE)) {
                    Some(format) if format != Format::Ctf => format,
                    given => match self.add_file(location.clone(), given.is_some()) {
                        // In a log, a dump may be anywhere.
                        Err(cause) if given.is_none() => {
                            Format::of(&location, u64::MAX).ok_or(cause)?
                        }
                        outcome => return outcome,
                    },
                };
                let real = location.path.canonicalize();
                if seen.insert(real.unwrap_or_else(|_| location.path.clone())) {
                    self.add_other(format, location);
                }
                Ok(())
            }
        }
    }

    fn add_other(&mut self, format: Format, location: Location) {
        let position = self.added;
        self.files.push(TraceFile {
            format,
            location,
            position,
        });
    }

    /// Where the content of `path` can be read: there, or in a new spool.
    fn unpack(&mut self, path: &Path, options: &Options) -> Result<Location, Box<Notice>> {
        let (shown, unpacked) = match path {
            _ if path == Path::new("-") => {
                let spool =
                    spool::unpack_stream(std::io::stdin().lock(), STANDARD_INPUT, options.limits);
                (Path::new(STANDARD_INPUT), spool.map(Some))
            }
            _ if path.is_dir() => (path, Ok(None)),
            _ => (path, spool::unpack_file(path, options.limits)),
        };
        let Some(spool) = unpacked.map_err(|cause| spool_error(shown, &cause))? else {
            return Ok(Location::new(path));
        };
        for damage in spool.damage() {
            let member = damage
                .member
                .as_ref()
                .map_or(shown.to_owned(), |member| shown.join(member));
            self.notices
                .push(error("damaged-archive", &member, &damage.cause).at(damage.offset));
        }
        let notes = spool.notes().iter().map(|note| {
            let note = note
                .strip_prefix(&format!("{}: ", shown.display()))
                .unwrap_or(note);
            Notice::new(Severity::Note, "archive-member", shown, note)
        });
        self.notices.extend(notes);
        let path = spool.single_file().unwrap_or(spool.path()).to_owned();
        self.spools.push(spool);
        Ok(Location {
            path,
            shown: shown.to_owned(),
        })
    }

    fn search(
        &mut self,
        root: &Location,
        format: Option<Format>,
        seen: &mut HashSet<PathBuf>,
    ) -> Result<(), Box<Notice>> {
        let mut search = Search::below(root, format, seen);
        if let Some((format, location)) = search.choose()? {
            self.add_other(format, location);
        }
        let is_explained =
            search.was_seen_before || search.has_others || !search.notices.is_empty();
        if search.folders.is_empty() && !is_explained {
            if let Some(wanted) = format
                && let Some(found) = format_at(root).filter(|&found| found != wanted)
            {
                return Err(Box::new(other_format(root, found, wanted)));
            }
            return Err(match search.strays.0.iter().find(|file| file.is_stream()) {
                Some(file) => not_a_trace(file),
                None => error(
                    "no-trace",
                    &root.shown,
                    format!(
                        "no trace here: this folder and those below it have no CTF `metadata` file, and none of {TRIED}"
                    ),
                ),
            });
        }
        self.notices.extend(search.stray_note());
        self.notices.append(&mut search.notices);
        self.folders.append(&mut search.folders);
        Ok(())
    }

    /// A metadata file stands for its trace, and a stream file for itself alone.
    fn add_file(&mut self, file: Location, force_ctf: bool) -> Result<(), Box<Notice>> {
        let parent = |path: &Path| {
            path.parent()
                .filter(|parent| *parent != Path::new(""))
                .unwrap_or(Path::new("."))
                .to_owned()
        };
        let folder = Location {
            path: parent(&file.path),
            shown: parent(&file.shown),
        };
        let entries = folder.entries().unwrap_or_default();
        let beside = Folder::metadata_among(&entries)
            .first()
            .map(|&metadata| metadata.clone());
        match beside {
            Some(metadata) if metadata.name() == file.name() => {
                self.folders.push(Folder::new(folder, metadata, &entries))
            }
            _ if file.is_metadata() || force_ctf && beside.is_none() && !file.is_stream() => {
                self.folders.push(Folder::new(file.clone(), file, &[]));
            }
            Some(metadata) => {
                return self.add_streams(file, metadata);
            }
            _ => return Err(not_a_trace(&file)),
        }
        Ok(())
    }

    /// `streams` is one file, or a folder of them.
    fn add_streams(&mut self, streams: Location, metadata: Location) -> Result<(), Box<Notice>> {
        let mut files = vec![streams.clone()];
        if streams.path.is_dir() {
            let listed = streams.entries();
            files = listed.map_err(|cause| {
                error(
                    "unreadable",
                    &streams.shown,
                    format!("cannot list this folder: {cause}"),
                )
            })?;
        }
        let is_same =
            |folder: &&mut Folder| folder.metadata == metadata && !folder.location.path.is_dir();
        match self
            .folders
            .iter_mut()
            .find(is_same)
            .filter(|_| !streams.path.is_dir())
        {
            Some(folder) if folder.files.contains(&streams) => {}
            Some(folder) => folder.files.push(streams),
            None => self.folders.push(Folder::new(streams, metadata, &files)),
        }
        Ok(())
    }
}

/// For a command or a flag that asks for one format, and meets another.
pub fn other_format(location: &Location, found: Format, wanted: Format) -> Notice {
    let message = format!(
        "this is no {}: its format is {}",
        wanted.name(),
        found.name()
    );
    let help = match found {
        Format::IntelPt => "`sillage flow` shows its instructions",
        Format::Perf | Format::Snapshot => {
            "`sillage print` shows its events, and `sillage flow` any instructions"
        }
        _ => "`sillage print` shows its events",
    };
    Notice::new(Severity::Error, "no-trace", &location.shown, message).with_help(help)
}

fn not_a_trace(file: &Location) -> Box<Notice> {
    let (message, help) = if file.is_stream() {
        (
            "this is a CTF stream, and there is no `metadata` file beside it".into(),
            Some("name one with --metadata FILE"),
        )
    } else if file.start().is_empty() {
        ("no trace here: it is empty".into(), None)
    } else {
        (
            format!("no trace here: it is no archive, and none of {TRIED}"),
            Some(
                "if it is a bare CTF stream, name its metadata with --metadata FILE; if it is from a debug probe's SWO pin, add --input-format itm",
            ),
        )
    };
    Box::new(Notice {
        help: help.map(String::from),
        ..*error("no-trace", &file.shown, message)
    })
}

fn spool_error(path: &Path, cause: &SpoolError) -> Box<Notice> {
    let message = cause.to_string();
    let message = message
        .strip_prefix(&format!("{} ", path.display()))
        .map_or(message.clone(), |rest| format!("it {rest}"));
    match cause {
        SpoolError::Read { source, .. } => {
            error("unreadable", path, format!("cannot open this: {source}"))
        }
        SpoolError::OverLimit {
            limit: Limit::Bytes(_),
            ..
        } => Box::new(
            error("over-limit", path, message).with_help("--max-unpacked SIZE sets the limit"),
        ),
        SpoolError::OverLimit { .. } => error("over-limit", path, message),
        _ => error("cannot-unpack", path, message),
    }
}
