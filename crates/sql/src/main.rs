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
use sillage_model::Severity;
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
#[command(next_help_heading = "Input")]
struct Input {
    /// The metadata for CTF streams that have none beside them.
    #[arg(long, value_name = "FILE")]
    metadata: Option<PathBuf>,
    /// Which events are switches, interrupts, names and times.
    #[arg(long, value_name = "FILE|NAME")]
    map: Option<PathBuf>,
    /// The folder below which the recorded paths of binaries are.
    #[arg(long, value_name = "DIR")]
    symfs: Option<PathBuf>,
    /// A binary that ran. May be repeated.
    #[arg(long, value_name = "FILE")]
    elf: Vec<PathBuf>,
    /// The kernel's symbols.
    #[arg(long, value_name = "FILE")]
    kallsyms: Option<PathBuf>,
    /// Threads. [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

impl Input {
    fn jobs(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.jobs
            .map_or_else(cores, usize::from)
            .min(sillage_model::pipeline::MAX_JOBS)
    }

    fn open(&self, paths: Vec<PathBuf>, jobs: usize) -> Result<Source, String> {
        let opening = Opening {
            paths,
            metadata: self.metadata.clone(),
            map: self.map.clone(),
            symfs: self.symfs.clone(),
            elf: self.elf.clone(),
            kallsyms: self.kallsyms.clone(),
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
    sillage_program::cleanup::on_signals();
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
