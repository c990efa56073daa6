//! `sillage convert`.

pub mod ctf;
mod perfetto;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use sillage_convert::{Destination, Version};

use crate::Outcome;
use crate::args::{TimeArgs, Traces};
use crate::input::Input;
use crate::report::{self, Failure};
use ctf::Saving;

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
    /// In CTF, leave an RTOS's switches and interrupts as they are, not in the form of LTTng's.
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
    /// Refuses a flag that would have no effect.
    fn check(&self, words: &[OsString]) -> Result<(), Failure> {
        let mistake = match self.to {
            Target::Perfetto | Target::Parquet if self.as_recorded => {
                "--as-recorded is for --to ctf and ctf2, which alone rewrite an RTOS's events; leave it out"
            }
            Target::Parquet if TimeArgs::are_among(words) => {
                "--to parquet takes no --tz or --clock, since the tables' times are always nanoseconds since the clock's origin; set a zone where you read them, or move them with --shift"
            }
            _ => return Ok(()),
        };
        Err(Failure::Usage(mistake.into()))
    }

    /// `words` are the command line that this was parsed from.
    pub fn run(self, words: &[OsString]) -> Outcome {
        self.check(words)?;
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
        let failure = |error| ctf::failure(error, &self.output);
        let destination = Destination::new(&self.output, self.force).map_err(failure)?;
        let (system, _spools) = self.input.open(&self.traces.paths)?;
        let mut inputs = self.input.files(&self.traces.paths, &system);
        inputs.extend(self.bare.named_files().cloned());
        destination.spare(&inputs).map_err(failure)?;
        let status = report::show_briefly(&system.recording.notices);
        if system.recording.streams.is_empty()
            && super::info::instructions::are_in(&system.recording)
        {
            let why = "nothing to write: CTF holds events, and this trace has only instructions; --to perfetto writes its calls";
            return Err(Failure::Usage(why.into()));
        }

        let saving = Saving {
            destination,
            shown: &self.output,
            version,
            as_recorded: self.as_recorded,
            jobs: self.input.jobs.count(),
        };
        let times = self.time.of(&system.recording);
        Ok(status.max(saving.write(&Arc::new(system), &times)?))
    }
}
