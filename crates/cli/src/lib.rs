//! Private to Sillage: the `sillage` command's arguments and presentation.

mod args;
mod commands;
mod companion;
mod console;
mod destination;
mod following;
mod input;
mod lines;
mod peer;
mod progress;
mod range;
mod report;

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};
use sillage_program::{cleanup, data};

use args::TimeArgs;
use commands::{babeltrace2, check, explain, info, print, view};
use report::{Failure, Status};

/// Turns system traces into understanding.
///
/// A TRACE is a folder, an archive of one (.tar.xz, .tar.gz, .tar.zst, .zip) or `-` for standard
/// input. `print`, `view` and `capture` also take live sources, such as net://RELAY/host/HOST/SESSION.
/// `sillage TRACE` is short for `sillage info TRACE`.
#[derive(Parser)]
#[command(
    name = "sillage",
    version,
    arg_required_else_help = true,
    max_term_width = 100
)]
#[command(
    after_help = "Exit status: 0 done; 1 the input is damaged, and all that was readable has been output, or \
                        `diff --fail-over` failed; \
                        2 wrong usage, nothing could be read, or a write failed."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Info(info::Info),
    Print(Box<print::Print>),
    Check(check::Check),
    Explain(explain::Explain),
    Report(Box<commands::totals::Report>),
    Why(commands::why::Why),
    Diff(Box<commands::diff::Diff>),
    Plot(commands::plot::Plot),
    View(view::View),
    Flow(Box<commands::flow::Flow>),
    Lint(commands::lint::Lint),
    Init(commands::init::Init),
    Convert(commands::convert::Convert),
    Capture(commands::capture::Capture),
    Demo(commands::demo::Demo),
    Completions(commands::generate::Completions),
    Manual(commands::generate::Manual),
    /// Query traces with SQL. This runs the program sillage-sql.
    Sql,
    /// Take babeltrace2's arguments and print its text.
    Babeltrace2,
    /// Take `perf script`'s arguments and print its text.
    PerfScript,
}

/// Runs a command line, whose first word is the program. Returns the exit status.
pub fn run(mut words: Vec<OsString>) -> u8 {
    if words.first().is_some_and(|program| {
        Path::new(program)
            .file_stem()
            .is_some_and(|name| name == "babeltrace2")
    }) {
        return babeltrace2::main(&words[1..]);
    }
    if words.get(1).is_some_and(|word| word == "babeltrace2") {
        return babeltrace2::main(&words[2..]);
    }
    if words.get(1).is_some_and(|word| word == "perf-script") {
        return commands::perf_script::main(&words[2..]);
    }
    add_default_command(&mut words);
    let outcome = match words.get(1) {
        Some(word) if word == "sql" => companion::run(),
        Some(word) if word == "flow" && TimeArgs::are_among(&words) => {
            Err(Failure::Usage(commands::flow::NO_TIME_FLAGS.into()))
        }
        _ => dispatch(&words),
    };
    outcome.unwrap_or_else(Failure::report) as u8
}

/// Whether these words, from the command's name on, are well formed. Nothing is run, so the fuzzer
/// can try any.
pub fn accepts(words: &[String]) -> bool {
    if words.first().is_some_and(|word| word == "perf-script") {
        let span = || Some((1_000, u64::from(u32::MAX)));
        return commands::perf_script::Arguments::try_parse_from(words)
            .is_ok_and(|it| it.style().is_ok() && it.wanted(span).is_ok());
    }
    let words = words.iter().map(String::as_str);
    Arguments::try_parse_from(std::iter::once("sillage").chain(words)).is_ok()
}

fn dispatch(words: &[OsString]) -> Outcome {
    match Arguments::try_parse_from(words).map(|arguments| arguments.command) {
        Ok(Command::Info(command)) => command.run(),
        Ok(Command::Print(command)) => command.run(),
        Ok(Command::Check(command)) => command.run(),
        Ok(Command::Explain(command)) => command.run(),
        Ok(Command::Report(command)) => command.run(),
        Ok(Command::Why(command)) => command.run(),
        Ok(Command::Diff(command)) => command.run(),
        Ok(Command::Plot(command)) => command.run(),
        Ok(Command::View(command)) => command.run(),
        Ok(Command::Flow(command)) => command.run(),
        Ok(Command::Lint(command)) => command.run(),
        Ok(Command::Init(command)) => command.run(),
        Ok(Command::Convert(command)) => command.run(words),
        Ok(Command::Capture(command)) => command.run(),
        Ok(Command::Demo(command)) => command.run(),
        Ok(Command::Completions(command)) => command.run(),
        Ok(Command::Manual(command)) => command.run(),
        Ok(Command::Sql | Command::Babeltrace2 | Command::PerfScript) => Err(Failure::Usage(
            "this command must be the first argument".into(),
        )),
        Err(mistake) if mistake.use_stderr() => {
            _ = mistake.print();
            Ok(Status::Failed)
        }
        Err(help) => Ok(help.print().map(|()| Status::Done)?),
    }
}

fn add_default_command(words: &mut Vec<OsString>) {
    let Some(first) = words.get(1).map(|word| word.to_string_lossy().into_owned()) else {
        return;
    };
    let definition = Arguments::command();
    let commands: Vec<_> = definition
        .get_subcommands()
        .map(clap::Command::get_name)
        .chain(["help"])
        .collect();
    let is_misspelt = || {
        !Path::new(&first).exists()
            && !sillage_model::closest(&first, commands.iter().copied()).is_empty()
    };
    if !(commands.contains(&&*first)
        || ["-h", "--help", "-V", "--version"].contains(&&*first)
        || is_misspelt())
    {
        words.insert(1, "info".into());
    }
}

type Outcome = Result<Status, Failure>;
