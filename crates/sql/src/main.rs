//! `sillage sql` and `sillage convert --to parquet`, which `sillage` runs with its own arguments.

mod catalog;
mod engine;
mod export;
mod meaning;
mod mistakes;
mod output;
mod prompt;
mod provider;
mod query;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use clap::{Args, Parser};
use sillage_model::{Notice, Severity};
use sillage_program::input::{BareArgs, InputArgs};
use sillage_render::escape::for_terminal;
use sillage_tables::{Damage, Opening, Source};

#[derive(Parser)]
#[command(
    name = "sillage-sql",
    bin_name = "sillage",
    version,
    max_term_width = 100
)]
enum Command {
    Sql(query::Query),
    Convert(export::Export),
}

#[derive(Args)]
struct Input {
    #[command(flatten)]
    args: InputArgs,
    #[command(flatten)]
    bare: BareArgs,
}

/// A trace's path, and the nanoseconds to add to its times.
type Shift = (PathBuf, i128);

impl Input {
    fn jobs(&self) -> usize {
        let count = self.args.jobs.count();
        count.min(sillage_model::pipeline::MAX_JOBS)
    }

    /// `shifts` are those of `--shift` that concern these paths.
    fn open(&self, paths: Vec<PathBuf>, shifts: Vec<Shift>, jobs: usize) -> Result<Source, String> {
        let mistakes = self.args.load_entries();
        warn(mistakes.iter().map(Notice::to_string).collect(), false);
        let mut options = self.args.options_with(&self.bare);
        options.shifts = shifts;
        let opening = Opening {
            paths,
            options,
            map: self.args.map.clone(),
            assumptions: self.args.platform.assumptions(),
            jobs,
        };
        let source = opening.open()?;
        let notices = &source.system.recording.notices;
        warn(
            source.warnings(),
            notices.iter().any(|it| it.severity == Severity::Error),
        );
        Ok(source)
    }
}

/// What has been said, since several passes meet the same; and whether any of it was damage.
static WARNINGS: Mutex<(Vec<String>, bool)> = Mutex::new((Vec::new(), false));

fn say(severity: &str, message: &str) {
    let lines = Vec::from_iter(message.lines().map(for_terminal));
    _ = writeln!(io::stderr(), "{severity}: {}", lines.join("\n"));
}

fn warn(warnings: Vec<String>, is_damage: bool) {
    let (said, is_damaged) = &mut *WARNINGS.lock().unwrap_or_else(PoisonError::into_inner);
    *is_damaged |= is_damage;
    for warning in warnings {
        if !said.contains(&warning) {
            say("warning", &for_terminal(&warning));
            said.push(warning);
        }
    }
}

fn warn_of(damage: Damage) {
    let is_damage = damage.is_any();
    warn(damage.into_warnings(), is_damage);
}

fn main() -> ExitCode {
    sillage_program::start();
    let run = || match Command::parse() {
        Command::Sql(query) => query.run(),
        Command::Convert(export) => export.run(),
    };
    let outcome = match std::thread::Builder::new()
        .stack_size(engine::STACK_BYTES)
        .spawn(run)
    {
        Ok(thread) => thread
            .join()
            .unwrap_or(Err("an internal fault ended the work".into())),
        Err(cause) => Err(format!("cannot start a thread: {cause}")),
    };
    // A pass that a LIMIT has left behind may still hold its trace.
    sillage_model::leftovers::remove_all();
    match outcome {
        Ok(()) => u8::from(WARNINGS.lock().is_ok_and(|it| it.1)).into(),
        Err(message) => {
            say("error", &message);
            2.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_as_promised() {
        let definition = super::Command::command();
        sillage_promised::check("sql-flags", sillage_promised::flags(definition));
    }
}
