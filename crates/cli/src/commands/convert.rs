//! `sillage convert`.

mod perfetto;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clap::{Args, ValueEnum};
use indicatif::HumanBytes;
use sillage_catalog::{EventEntry, FieldEntry};
use sillage_convert::{Destination, Error, Glossary, Options, Version, Written};
use sillage_model::{EventClass, Scope, Severity};
use sillage_render::Times;
use sillage_system::System;

use crate::Outcome;
use crate::args::{Input, TimeArgs, Traces};
use crate::progress::Progress;
use crate::report::{self, Failure, Status, count};

/// Write a trace in another format, with its losses.
///
/// Exits with 1 if the input is damaged. All that is readable is written even so.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage convert records.bin --to ctf -o trace
  sillage convert lttng-session --to ctf2 -o trace --force
  sillage convert perf.data --to perfetto -o run.pftrace")]
pub struct Convert {
    #[command(flatten)]
    traces: Traces,
    /// The format to write.
    #[arg(long, value_enum, value_name = "FORMAT", ignore_case = true)]
    to: Target,
    /// The folder to make, or for Perfetto the file. In CTF, several traces each get a folder inside it.
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace OUT if it is a file, or an output of the same kind. The input is never replaced.
    #[arg(long)]
    force: bool,
    /// Leave an RTOS's switches and interrupts as they are, not in the form of LTTng's.
    #[arg(long)]
    as_recorded: bool,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    bare: super::flow::BareArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// CTF 1.8, which Trace Compass and every Babeltrace read.
    Ctf,
    /// CTF 2, which Babeltrace reads since 2.1.
    Ctf2,
    /// One file for ui.perfetto.dev: scheduling, calls, spans and counters.
    Perfetto,
    /// A folder with a file for each table. This runs the program sillage-sql.
    Parquet,
}

impl Convert {
    pub fn run(self) -> Outcome {
        match self.to {
            Target::Ctf => self.to_ctf(Version::Ctf1),
            Target::Ctf2 => self.to_ctf(Version::Ctf2),
            Target::Parquet => crate::companion::run(),
            Target::Perfetto => perfetto::run(&self),
        }
    }

    fn to_ctf(&self, version: Version) -> Outcome {
        if self.output.as_os_str() == "-" {
            let why = "a CTF trace is a folder, so it cannot go to standard output";
            return Err(Failure::Usage(why.into()));
        }
        let failure = |error| match error {
            Error::Refused(why) => Failure::Usage(why),
            Error::Write(cause) => {
                Failure::Usage(format!("cannot write {}: {cause}", self.output.display()))
            }
        };
        // A limit on a file's size must fail the write, as a full disk does, and not end the program.
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default())?;
        let destination = Destination::new(&self.output, self.force).map_err(failure)?;
        let (system, _spools) = self.input.open(&self.traces.paths)?;
        destination.spare(&self.inputs(&system)).map_err(failure)?;
        let status = report::show_briefly(&system.recording.notices);

        let system = Arc::new(system);
        let posing = (!self.as_recorded)
            .then(|| sillage_convert::kernel_form(&system))
            .flatten();
        let posing = posing.map(|recording| System::new(recording, &Default::default()));
        let posing = posing.transpose().map_err(Failure::Usage)?;
        let converted = posing.as_ref().unwrap_or(&system);
        let recording = &converted.recording;
        let progress = Mutex::new(Progress::new(recording.bytes(), true));
        let options = Options {
            version,
            jobs: self.input.jobs.count(),
            glossary: &Catalogue(converted),
            progress: &|bytes| {
                let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
                progress.advance(bytes);
            },
        };

        let written =
            destination.fill(|folder| sillage_convert::write(recording, folder, &options));
        drop(progress);
        let written = written.map_err(failure)?;
        self.tell(&written, version, &self.time.of(recording));
        Ok(status.max(Status::damaged_if(written.damaged > 0)))
    }

    /// Every file and folder that is read.
    fn inputs(&self, system: &System) -> Vec<PathBuf> {
        let recording = &system.recording;
        let traces = recording.traces.iter().flat_map(|trace| &trace.paths);
        let streams = recording.streams.iter().flat_map(|stream| &stream.paths);
        let flags = self.input.flags().into_iter();
        let files = flags.filter(|(flag, _)| ["--metadata", "--map"].contains(flag));
        let paths = self.traces.paths.iter().chain(traces).chain(streams);
        paths
            .cloned()
            .chain(files.map(|(_, path)| path.into()))
            .collect()
    }

    fn tell(&self, written: &Written, version: Version, times: &Times) {
        for gap in &written.damage {
            report::show(&report::notice_of(gap, times));
        }
        if written.damaged > 0 {
            let message = format!(
                "the input is damaged in {}; where that hides events, the output tells of a lost packet",
                count(written.damaged, "place")
            );
            report::say(Severity::Error, &message);
        }
        let losses = [
            (written.lost_events, "event"),
            (written.lost_packets, "packet"),
        ];
        let losses = losses.into_iter().filter(|&(lost, _)| lost > 0);
        let losses: Vec<_> = losses.map(|(lost, thing)| count(lost, thing)).collect();
        if !losses.is_empty() {
            let losses = losses.join(" and ");
            let message = format!("the tracer lost {losses}; the output says where");
            report::say(Severity::Warning, &message);
        }
        for note in &written.notes {
            report::say(Severity::Note, note);
        }
        let message = format!(
            "wrote {} in {} to {} ({version}, {})",
            count(written.events, "event"),
            count(written.streams, "stream"),
            self.output.display(),
            HumanBytes(written.bytes)
        );
        report::say(Severity::Note, &message);
    }
}

struct Catalogue<'a>(&'a System);

impl Catalogue<'_> {
    fn entry(&self, class: &EventClass) -> Option<EventEntry> {
        self.0.platform_of(class).event(&class.name)
    }
}

impl Glossary for Catalogue<'_> {
    fn event(&self, class: &EventClass) -> Option<String> {
        self.entry(class).map(|entry| entry.summary().into())
    }

    fn field(&self, class: &EventClass, scope: Scope, path: &str) -> Option<String> {
        let entry: FieldEntry = match scope {
            Scope::Payload => self
                .entry(class)?
                .field_on(self.0.platform_of(class), path)?,
            _ => self.0.platform_of(class).context_field(path)?,
        };
        let unit = entry.unit().map(|unit| format!(" Unit: {unit}."));
        Some(format!("{}{}", entry.meaning(), unit.unwrap_or_default()))
    }
}
