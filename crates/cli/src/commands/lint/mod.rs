//! `sillage lint`.

mod code;
mod inputs;
mod text;

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use sillage_ctf::Location;
use sillage_lint::Data;
use sillage_model::{Notice, Place, Recording, Severity, Trace};

use super::shell;
use crate::Outcome;
use crate::args::{Format, Jobs, Output};
use crate::console::Console;
use crate::input::Input;
use crate::report::{self, Failure, Status};
pub use code::explain;
use inputs::Inputs;

const COLUMNS: [&str; 7] = [
    "file", "line", "column", "severity", "code", "message", "help",
];

/// Find the mistakes in CTF metadata: a file alone, or a trace against its data.
///
/// Exits with 1 if there is an error: something that Sillage or Babeltrace refuses, or that the
/// data contradicts. Warnings are for what is legal but cannot be meant, and are no failure.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage lint tracer.tsdl
  sillage lint ./trace
  sillage lint uart.bin --metadata tracer.tsdl
  sillage explain size-in-bytes")]
pub struct Lint {
    /// Metadata files (TSDL or CTF 2), trace folders, archives, streams, or `-`.
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The metadata to lint against the streams at PATH.
    #[arg(long, value_name = "FILE")]
    metadata: Option<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    output: Output,
}

impl Lint {
    pub fn run(self) -> Outcome {
        let (mut inputs, mut refusals) = (Inputs::default(), Vec::new());
        for path in &self.paths {
            let added = inputs.add(path, self.metadata.as_deref());
            refusals.extend(added.err().map(|notice| *notice));
        }
        let (mut notices, mut data) = (Vec::new(), Vec::new());
        for folder in &inputs.folders {
            match sillage_lint::lint(folder) {
                Ok(report) => {
                    notices.extend(report.notices);
                    data.push(report.data);
                }
                Err(notice) => refusals.push(*notice),
            }
        }
        if data.is_empty() {
            return Err(Failure::Unreadable(refusals));
        }
        self.write(&notices, &data)?;
        if !refusals.is_empty() {
            return Err(Failure::Unreadable(refusals));
        }
        let is_error = |notice: &Notice| notice.severity == Severity::Error;
        Ok(Status::damaged_if(notices.iter().any(is_error)))
    }

    fn write(&self, notices: &[Notice], data: &[Data]) -> Result<(), Failure> {
        let counts = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
            notices
                .iter()
                .filter(|each| each.severity == severity)
                .count() as u64
        });
        let rows: Vec<_> = notices.iter().map(row).collect();
        let mut console = Console::new(&self.output, true);
        match self.output.format {
            Format::Text => {
                for notice in notices {
                    writeln!(console, "{}\n", text::finding(notice, console.color))?;
                }
                let tally = console.bold(&text::tally(counts));
                writeln!(console, "{tally}. {}", text::coverage(data))?;
                if let Some(gravest) = notices.iter().rev().max_by_key(|each| each.severity) {
                    writeln!(
                        console,
                        "For more on a code: sillage explain {}",
                        gravest.code
                    )?;
                }
            }
            format => console.rows(format, &COLUMNS, rows, |rows| {
                let decoded = decoded(data);
                json!({
                    "ok": counts[0] == 0,
                    "errors": counts[0],
                    "warnings": counts[1],
                    "notes": counts[2],
                    "events": decoded.map(|[events, ..]| events),
                    "unread_bytes": decoded.map(|[.., unread]| unread),
                    "rows": rows,
                })
            })?,
        }
        Ok(())
    }
}

/// For a command that has met damage. Where a person wrote the metadata, a mistake in it is the likelier cause.
pub fn suggest(recording: &Recording, paths: &[PathBuf], input: &Input) {
    let is_by_hand = |trace: &Trace| {
        let tracer = trace.env("tracer_name").unwrap_or_default();
        // The starter takes LTTng's name, for Trace Compass.
        let is_lttng = tracer.starts_with("lttng") && trace.env("rtos") != Some("custom");
        let is_generated = is_lttng || ["barectf", "perf"].contains(&tracer);
        trace.format.starts_with("CTF") && !is_generated
    };
    if !recording.traces.iter().any(is_by_hand) {
        return;
    }
    // To `lint`, a metadata file stands for itself alone.
    let with_data = |path: &PathBuf| match Location::new(path).is_metadata() {
        true => shell::word(&path.with_file_name(".").to_string_lossy()),
        false => shell::word(&path.to_string_lossy()),
    };
    let message = format!(
        "the metadata may not fit the data; to find where: sillage lint {}{}",
        Vec::from_iter(paths.iter().map(with_data)).join(" "),
        shell::some_flags(input, |flag| flag == "--metadata")
    );
    report::say(Severity::Note, &message);
}

fn row(notice: &Notice) -> Value {
    let (excerpt, message) = match &notice.place {
        Place::Text(excerpt) => (Some(excerpt), notice.message.clone()),
        Place::Offset(offset) => (None, format!("offset {offset}: {}", notice.message)),
        Place::Whole => (None, notice.message.clone()),
    };
    json!({
        "file": notice.path.to_string_lossy(),
        "line": excerpt.map(|excerpt| excerpt.line),
        "column": excerpt.map(|excerpt| excerpt.column),
        "severity": report::word_for(notice.severity),
        "code": notice.code,
        "message": message,
        "help": notice.help,
    })
}

/// The events, the bytes and the unread bytes of all the traces whose data was tried.
fn decoded(data: &[Data]) -> Option<[u64; 3]> {
    let totals = data.iter().filter_map(|data| match *data {
        Data::Decoded {
            events,
            bytes,
            unread_bytes,
        } => Some([events, bytes, unread_bytes]),
        Data::Absent | Data::Skipped => None,
    });
    totals.reduce(|a, b| std::array::from_fn(|index| a[index] + b[index]))
}
