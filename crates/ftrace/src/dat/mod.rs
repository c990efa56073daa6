//! trace.dat, in which trace-cmd saves the ring buffer's pages with the formats of their records.
//!
//! Opening reads the header, and then walks over the records once without decoding them. That finds
//! the events that occur, since the file has the formats of all, and the places to seek to.

mod classes;
mod compression;
mod contents;
mod cursor;
mod lane;
mod latency;
mod page;
mod salvage;
mod settings;
mod source;
mod stacks;
mod survey;
#[cfg(test)]
mod tests;
mod timing;
mod trace;
mod version6;
mod version7;

use std::fs::File;
use std::path::Path;

use sillage_model::{Notice, Recording, Severity, read_at};
use sillage_tracefs::{MAGIC, Options};

use contents::Contents;

pub const FORMAT: &str = "trace.dat";

/// Whether the file is of this format, which its first bytes tell.
pub fn holds(path: &Path, _reach: u64) -> bool {
    let mut start = [0; MAGIC.len()];
    File::open(path)
        .and_then(|file| read_at(&file, 0, &mut start))
        .is_ok()
        && start == MAGIC
}

/// Adds the file's traces to `recording`, or an error to its notices. `shown` is the user's name for it.
pub fn read(path: &Path, shown: &Path, options: &Options, recording: &mut Recording) {
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let (length, file) = match opened {
        Ok(opened) => opened,
        Err(cause) => {
            let message = format!("cannot read this: {cause}");
            return (recording.notices).push(Notice::new(
                Severity::Error,
                "unreadable",
                shown,
                message,
            ));
        }
    };
    let mut contents = Contents::read(&file, length, options.max_unpacked);
    if options.checks_symbols {
        contents.check_kallsyms(&file);
    }
    recording
        .notices
        .extend(contents.problems.drain(..).map(|problem| {
            Notice::new(Severity::Error, "damaged-header", shown, problem.cause).at(problem.offset)
        }));
    for text in &contents.texts {
        latency::read(&file, text, &contents, shown, options, recording);
    }
    if !contents.buffers.is_empty() {
        trace::add(file, contents, shown, options, recording);
    }
}
