//! ftrace's events as the kernel, `trace-cmd report` and Android's tools print them.
//!
//! One pass reads the lines, learns each event's fields, and sorts the events by CPU into a private
//! temporary file. They are packed when they are read back, since only then are the types known.

mod body;
mod classes;
mod columns;
mod forms;
mod graph;
mod input;
mod live;
mod pairs;
mod reader;
mod record;
mod remarks;
mod source;
mod stacks;
mod store;
mod trace;
mod value;

#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use sillage_model::{Excerpt, Notice, Place, Recording, Severity, read_unshrunk};
use sillage_tracefs::Options;

use columns::MAX_CPUS;
use input::{HEADER, Lines, MAX_LINE};
pub use live::LiveText;
use reader::{Reader, Strays};
use store::{MAX_INSTANCES, Store};

pub const FORMAT: &str = "ftrace text";

/// A text without the kernel's header must have its first event within this many lines.
const BANNER_LINES: usize = 1000;

/// Of this many lines from its first event on, at least half must belong to a trace.
const SAMPLE_LINES: usize = 40;

/// Whether the file is of this format, judging by its first `reach` bytes.
pub fn holds(path: &Path, reach: u64) -> bool {
    Lines::open(path, reach, 16 << 20).is_ok_and(is_trace)
}

fn is_trace(mut lines: Lines) -> bool {
    let (mut passed, mut sampled, mut fitting) = (0, 0, 0);
    while passed < BANNER_LINES
        && sampled < SAMPLE_LINES
        && let Ok(Some(line)) = lines.next()
    {
        let text = line.text.trim_end();
        let tracer = text.trim_start().strip_prefix(HEADER);
        if tracer.is_some_and(|name| name.trim().bytes().all(value::is_name_byte)) {
            return true;
        }
        let is_event = columns::read(text).is_some() || graph::read(text, true).is_some();
        if sampled == 0 && !is_event {
            passed += 1;
        } else if !text.is_empty() {
            sampled += 1;
            fitting += usize::from(is_event || text.trim_start().starts_with(['=', '-', '#']));
        }
    }
    sampled > 0 && 2 * fitting >= sampled
}

/// Adds the file's traces to `recording`, or an error to its notices. `shown` is the user's name for it.
pub fn read(path: &Path, shown: &Path, options: &Options, recording: &mut Recording) {
    let error = |code, message| Notice::new(Severity::Error, code, shown, message);
    let no_room = |cause| no_room(cause, shown);
    let mut reader = match Store::new() {
        Ok(store) => Reader::new(store),
        Err(cause) => return recording.notices.push(no_room(cause)),
    };
    let mut last = 0;
    let outcome = read_unshrunk(path, || {
        let mut lines = Lines::open(path, u64::MAX, options.max_unpacked)?;
        while reader.store.failure.is_none()
            && let Some(line) = lines.next()?
        {
            last = line.number;
            reader.add(&line);
        }
        Ok(())
    });
    reader.finish();
    if let Some(cause) = reader.store.failure.take() {
        return recording.notices.push(no_room(cause));
    }
    let unread = |cause| {
        error(
            "unreadable",
            format!("cannot read past line {last}: {cause}"),
        )
    };
    recording.notices.extend(outcome.err().map(unread));
    recording.notices.extend(notices(&reader, shown));
    let lanes = std::mem::take(&mut reader.store.lanes);
    trace::add(&mut reader.store, lanes, &reader.header, shown, recording);
}

fn no_room(cause: io::Error, shown: &Path) -> Notice {
    let message = format!("cannot write a temporary file for its events: {cause}");
    Notice::new(Severity::Error, "temporary-file", shown, message)
        .with_help("set TMPDIR to a folder with room for about as much as the text takes")
}

fn notices(reader: &Reader, shown: &Path) -> Vec<Notice> {
    let (events, held) = (reader.store.presence.events, reader.header.held);
    let mut notices = Vec::new();
    notices.extend(past_limit(
        &reader.past_cpus,
        MAX_CPUS as usize,
        "CPUs",
        shown,
    ));
    // The top instance, which has no name, is always there.
    notices.extend(past_limit(
        &reader.past_instances,
        MAX_INSTANCES - 1,
        "instances",
        shown,
    ));
    if events == 0 && reader.around.count > 0 {
        let help = "the options raw, hex and bin leave out the events' names and fields; print the buffer without them";
        notices.extend(
            strays(&reader.around, Severity::Error, "", shown).map(|it| it.with_help(help)),
        );
        return notices;
    }
    notices.extend(strays(
        &reader.around,
        Severity::Note,
        " before or after the trace",
        shown,
    ));
    notices.extend(strays(&reader.among, Severity::Error, "", shown));
    let mut warn =
        |code, message| notices.push(Notice::new(Severity::Warning, code, shown, message));
    if events < held {
        let message = format!(
            "its header announces {held} events, but it has {events}: it was cut or filtered"
        );
        warn("fewer-events", message);
    }
    if reader.store.has_ticks {
        let message = "its times are counts of a clock such as counter or x86-tsc, and are shown as if each were a nanosecond";
        warn("clock-unit", message.into());
    }
    notices
}

fn past_limit(lines: &Strays, most: usize, what: &str, shown: &Path) -> Option<Notice> {
    let notice = strays(lines, Severity::Error, "", shown)?;
    let message = match lines.count {
        1 => format!("passed over a line that is past the limit of {most} {what}"),
        count => format!("passed over {count} lines that are past the limit of {most} {what}"),
    };
    Some(Notice {
        code: "over-limit",
        message,
        ..notice
    })
}

const UNENDED: &str = "the last line has no line end, and more events are announced, so it may be cut within a value; if it is whole, add a line end";

fn strays(strays: &Strays, severity: Severity, place: &str, shown: &Path) -> Option<Notice> {
    let numbers: Vec<_> = strays.numbers.iter().map(u64::to_string).collect();
    let more = if strays.count > numbers.len() as u64 {
        ", ..."
    } else {
        ""
    };
    let message = match strays.count {
        0 => return None,
        1 => format!("passed over a line{place} that is no event"),
        count => format!(
            "passed over {count} lines{place} that are no events (lines {}{more})",
            numbers.join(", ")
        ),
    };
    Some(Notice {
        place: Place::Text(Excerpt {
            line: strays.numbers[0] as usize,
            ..Excerpt::new(&strays.first, 0..strays.first.len())
        }),
        help: (strays.has_too_long)
            .then(|| format!("the limit for a line is {} KiB", MAX_LINE >> 10))
            .or_else(|| strays.has_unended.then(|| UNENDED.into())),
        ..Notice::new(severity, "not-an-event", shown, message)
    })
}
