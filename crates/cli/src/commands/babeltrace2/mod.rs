//! `sillage babeltrace2`: a stand-in for scripts, with its peer's text and exit statuses.

mod args;
mod live;
mod time;
mod trim;

use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use sillage_model::pipeline::Batches;
use sillage_model::{
    Batch, ByteBuffer, GapKind, NANOS_PER_SECOND, NO_TIME, Notice, Recording, Severity, Stream,
};
use sillage_open::Options;
use sillage_render::babeltrace::{Babeltrace, Style};
use sillage_render::{Format, Scratch, TimeStyle, Times};

use super::info::instructions::is_pointer;
use crate::destination::Destination;
use crate::lines::Lines;
use crate::progress::Progress;
use crate::report::{self, Failure, Status};
use crate::{Outcome, peer};
pub use args::Arguments;
use args::{InputFormat, OutputFormat, terminal_colors};
use trim::Trimmed;

const OTHER_COMMANDS: [&str; 4] = ["run", "query", "list-plugins", "help"];

const NEGATIVE_TIME: &str =
    "[warning] Fallback to [sec.ns] to print negative time value. Use --clock-seconds.\n";

pub fn main(words: &[OsString]) -> u8 {
    let outcome = parse(words)
        .and_then(|arguments| arguments.map_or(Ok(Status::Done), |arguments| run(&arguments)));
    let status = outcome.unwrap_or_else(peer::report);
    u8::from(status != Status::Done)
}

/// `None` once the help or the version has been written.
fn parse(words: &[OsString]) -> Result<Option<Arguments>, Failure> {
    let words = words.strip_prefix(&["convert".into()]).unwrap_or(words);
    if words.is_empty() {
        return Ok(Arguments::command().print_help().map(|()| None)?);
    }
    if let Some(command) = OTHER_COMMANDS
        .iter()
        .find(|command| words.first().is_some_and(|word| word == *command))
    {
        return Err(Failure::Usage(format!(
            "babeltrace2's `{command}` command is not supported, only `convert`"
        )));
    }
    peer::parse(words)
}

fn run(arguments: &Arguments) -> Outcome {
    let shift = i128::from(arguments.clock_offset) * i128::from(NANOS_PER_SECOND)
        + i128::from(arguments.clock_offset_ns);
    let mut options = Options {
        shifts: vec![(PathBuf::new(), shift)],
        // As for the peer, what lies beside the CTF in a folder is no part of it.
        format: (arguments.paths.iter().all(|path| path.is_dir()))
            .then_some(sillage_open::Format::Ctf),
        ..Options::default()
    };
    options.ctf.like_babeltrace = true;
    let is_live = match arguments.input_format {
        Some(format) => format == InputFormat::LttngLive,
        None => arguments.paths.iter().any(|it| {
            matches!(
                sillage_live::Address::parse(it),
                Ok(sillage_live::Address::Relay(_))
            )
        }),
    };
    match arguments.output_format {
        _ if is_live => live::run(arguments, options),
        OutputFormat::CtfMetadata => write_metadata(arguments, &options),
        OutputFormat::Dummy if arguments.has_text_flags() => Err(Failure::Usage(
            "-o dummy writes no text, so it takes no flag that shapes text".into(),
        )),
        OutputFormat::Text | OutputFormat::Dummy => write_events(arguments, &options),
    }
}

fn write_metadata(arguments: &Arguments, options: &Options) -> Outcome {
    let [path] = &arguments.paths[..] else {
        return Err(Failure::Usage("-o ctf-metadata takes one path".into()));
    };
    if path.is_dir() && !path.join("metadata").exists() {
        return Err(Failure::Usage(format!(
            "{}: -o ctf-metadata takes the folder that holds the `metadata` file",
            path.display()
        )));
    }
    let file = sillage_open::metadata_file(path.clone(), options).map_err(Failure::Unreadable)?;
    let status = report::show_briefly(&file.container_notices().collect::<Vec<_>>());
    let text = file.text();
    let signature = if file.is_tsdl() && !text.starts_with("/* CTF 1.8") {
        "/* CTF 1.8 */\n\n"
    } else {
        ""
    };
    Destination::new(arguments.file(), true, arguments.paths.iter())?
        .write(&format!("{signature}{text}\n"))?;
    Ok(status)
}

/// For `-o dummy`.
struct Nothing;

impl Format for Nothing {
    fn prepare(&self, _: &Batch, _: &mut Scratch) {}

    fn write(&self, _: &Batch, _: Range<usize>, _: &mut Scratch, _: &mut ByteBuffer) {}
}

/// As in `babeltrace2 session/*`, a path that holds no trace is passed over if another has one.
fn paths_with_traces(paths: &[PathBuf], options: &Options) -> Vec<PathBuf> {
    let holds_none = |path: &PathBuf| match path.metadata() {
        // Standard input and pipes can be read only once.
        _ if paths.len() == 1 || path == Path::new("-") => false,
        Ok(file) if !file.is_dir() && !file.is_file() => false,
        Ok(_) => sillage_open::metadata_file(path.clone(), options)
            .is_err_and(|notices| notices.iter().all(|notice| notice.code == "no-trace")),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    };
    let (strays, traces): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(holds_none);
    if traces.is_empty() {
        return strays;
    }
    for path in strays {
        report::say(
            Severity::Warning,
            &format!("{}: no trace here", path.display()),
        );
    }
    traces
}

fn write_events(arguments: &Arguments, options: &Options) -> Outcome {
    let style = arguments.style().map_err(Failure::Usage)?;
    let paths = paths_with_traces(&arguments.paths, options);
    let (mut recording, _spools) =
        sillage_open::open(&paths, options).map_err(Failure::Unreadable)?;
    let has_clock = |stream: &Stream| stream.clock.is_some();
    let are_clocks_related = !recording.streams.iter().any(has_clock)
        || arguments.clock_force_correlate && recording.streams.iter().all(has_clock);
    let is_moot = |notice: &Notice| match notice.code {
        "unrelated-clocks" => are_clocks_related,
        code => code == "metadata-mismatch",
    };
    // Without its note, an instruction trace would pass for an empty one.
    recording.notices.retain(|notice| {
        is_pointer(notice) || notice.severity > Severity::Note && !is_moot(notice)
    });
    // The events are all there, but scripts may rely on babeltrace2's failing.
    let peer_fails = recording
        .notices
        .iter()
        .any(|notice| matches!(notice.code, "unused-space" | "unrelated-clocks"));
    let status = report::show_briefly(&recording.notices);
    let ranges = trim::ranges(arguments, &recording).map_err(Failure::Usage)?;
    let streams = recording.streams.iter().flat_map(|stream| &stream.paths);
    let destination = Destination::new(arguments.file(), true, paths.iter().chain(streams))?;
    let mut batches = Trimmed::new(&recording, &ranges);
    let written = destination
        .write_with(|out| write_text(arguments, style, (&recording, &ranges), &mut batches, out))?;
    reset_colors()?;
    Ok(status.max(written).max(Status::damaged_if(peer_fails)))
}

/// Whatever --color, -w and -o say.
fn reset_colors() -> io::Result<()> {
    let mut stdout = io::stdout();
    stdout.write_all(terminal_colors().reset().as_bytes())?;
    stdout.flush()
}

/// The batches have been cut to the `ranges`.
fn write_text(
    arguments: &Arguments,
    style: Style,
    (recording, ranges): (&Recording, &[RangeInclusive<i64>]),
    batches: &mut dyn Batches,
    out: &mut (dyn Write + Send),
) -> io::Result<Status> {
    let mut peer_fails = false;
    let is_text = arguments.output_format == OutputFormat::Text;
    let is_time_of_day = is_text && !style.clock.cycles && !style.clock.seconds;
    let (text, times) = (
        Babeltrace::new(recording, style),
        Times::new(recording, TimeStyle::Wall(arguments.zone())),
    );
    let lines = Lines {
        jobs: arguments.jobs.count(),
        format: if is_text { &text } else { &Nothing },
        out,
        progress: Progress::new(0, false),
        first_skip: 0,
        has_gaps_inline: false,
    };
    let written = lines.write(
        batches,
        |batch| {
            let first = batch.rows.first().filter(|_| batch.previous.is_none());
            if is_time_of_day && first.is_some_and(|row| row.time < 0 && row.time != NO_TIME) {
                report::to_stderr(NEGATIVE_TIME);
            }
        },
        |gap| {
            if matches!(gap.kind, GapKind::Damage { .. } | GapKind::Unused(_)) {
                peer_fails |= !gap.is_damage();
                let notice = report::notice_of(gap, &times);
                return Some(report::line(notice.severity, &notice.to_string()));
            }
            let shown = &ranges[recording.streams[gap.stream].trace];
            text.warning(gap, shown)
                .filter(|_| is_text)
                .map(|warning| warning + "\n")
        },
    )?;
    Ok(Status::damaged_if(written.is_damaged || peer_fails))
}
