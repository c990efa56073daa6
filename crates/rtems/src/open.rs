//! From a file to the traces of a recording.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};
use std::ops::Range;
use std::path::Path;

use sillage_model::{Notice, Recording, Severity, read_unshrunk};

use crate::format::{Format, SIGNATURE};
use crate::log::{self, Extraction};
use crate::run::{Origin, Run};
use crate::storage::{Storage, Window};
use crate::{limits, trace};

/// Decoded dumps stay in memory up to this size.
const IN_MEMORY: usize = 8 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Bytes that a log's dumps may unpack to.
    pub max_unpacked: u64,
    pub jobs: usize,
}

/// Whether the first `reach` bytes of a file have the header of records, or a dump's marker.
pub fn holds_records(path: &Path, reach: u64) -> bool {
    File::open(path).is_ok_and(|file| first_run(&file, reach).is_ok_and(|start| start.is_some()))
        || File::open(path).is_ok_and(|file| log::has_marker(file.take(reach)))
}

/// Where raw records start. A terminal program may have saved a banner before them.
fn first_run(file: &File, reach: u64) -> io::Result<Option<u64>> {
    let end = file.metadata()?.len().min(reach);
    let mut window = Window::new(&Storage::new(file.try_clone()?), Window::LARGE);
    if Format::announced(window.at(0, SIGNATURE, end)?).is_some() {
        return Ok(Some(0));
    }
    for offset in (0..end).step_by(Window::LARGE - SIGNATURE) {
        if let Some(at) = Format::find_run(window.at(offset, Window::LARGE, end)?) {
            return Ok(Some(offset + at as u64));
        }
    }
    Ok(None)
}

/// Adds the runs in the file at `path` to `recording`, each as a trace, and what there is to say.
pub fn read(path: &Path, shown: &Path, options: Options, recording: &mut Recording) {
    let mut reader = Reader {
        shown,
        options,
        runs: Vec::new(),
        notices: &mut recording.notices,
    };
    if let Err(error) = reader.read_file(path) {
        reader.fail("unreadable", format!("cannot read this: {error}"));
    }
    let runs = reader.runs;
    let count = runs.len();
    for (number, run) in runs.into_iter().enumerate() {
        let name = if count > 1 {
            format!("run {}", number + 1)
        } else {
            String::new()
        };
        trace::add(run, name, options, recording);
    }
}

struct Reader<'a> {
    shown: &'a Path,
    options: Options,
    runs: Vec<Run>,
    notices: &'a mut Vec<Notice>,
}

impl Reader<'_> {
    fn fail(&mut self, code: &'static str, message: String) {
        self.notices
            .push(Notice::new(Severity::Error, code, self.shown, message));
    }

    fn read_file(&mut self, path: &Path) -> io::Result<()> {
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        let Some(start) = first_run(&file, length)? else {
            file.rewind()?;
            return read_unshrunk(path, || self.read_log(file));
        };
        let origin = Origin {
            path: self.shown.into(),
            dump: None,
        };
        if start > 0 {
            let message = format!("passed over {start} bytes before the header of the records");
            self.notices
                .push(origin.notice(Severity::Note, "before-records", 0, &message));
        }
        self.read_runs(&Storage::new(file), &origin, start..length);
        Ok(())
    }

    fn read_log(&mut self, log: File) -> io::Result<()> {
        let (mut spool, said) = (tempfile::spooled_tempfile(IN_MEMORY), self.notices.len());
        let dumps = {
            let mut extraction = Extraction {
                path: self.shown,
                out: BufWriter::new(&mut spool),
                limit: self.options.max_unpacked,
                dumps: Vec::new(),
                notices: self.notices,
            };
            extraction.run(log)?;
            extraction.dumps
        };
        if self.notices.len() == said {
            let message = "no RTEMS records here: there is neither their header nor a line `*** BEGIN OF RECORDS BASE64 ***`";
            self.fail("no-trace", message.into());
        }
        let storage = Storage::new(spool);
        for dump in dumps {
            let origin = Origin {
                path: self.shown.into(),
                dump: Some((dump.line, dump.bytes.start)),
            };
            if !self.read_runs(&storage, &origin, dump.bytes) {
                break;
            }
        }
        Ok(())
    }

    /// A target sends a new header on each connection. Returns whether the file is within the limit on those.
    fn read_runs(&mut self, storage: &Storage, origin: &Origin, bytes: Range<u64>) -> bool {
        let mut next = Some(bytes.start);
        while let Some(start) = next {
            if self.runs.len() == limits::RUNS {
                let message = format!(
                    "not read from here: the limit is {} headers in one file",
                    limits::RUNS
                );
                self.notices
                    .push(origin.notice(Severity::Error, "over-limit", start, &message));
                return false;
            }
            match Run::open(storage, origin, start..bytes.end) {
                Ok(run) => {
                    next = run.index.next_run;
                    self.runs.push(run);
                }
                Err(notice) => {
                    self.notices.push(*notice);
                    break;
                }
            }
        }
        true
    }
}
