//! `sillage babeltrace2`: a stand-in for scripts, with its peer's text and exit statuses.

mod args;
mod trim;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};
use sillage_model::{Batch, ByteBuffer, GapKind, NANOS_PER_SECOND, Notice, Severity};
use sillage_open::Options;
use sillage_render::babeltrace::Babeltrace;
use sillage_render::{Format, Scratch, TimeStyle, Times};

use crate::lines::Lines;
use crate::progress::Progress;
use crate::report::{self, Failure, Status};
use crate::{Outcome, cleanup};
use args::{Arguments, OutputFormat};
use trim::Trimmed;

const OTHER_COMMANDS: [&str; 4] = ["run", "query", "list-plugins", "help"];

pub fn main(words: &[OsString]) -> ExitCode {
    let outcome = parse(words)
        .and_then(|arguments| arguments.map_or(Ok(Status::Done), |arguments| run(&arguments)));
    let status = outcome.unwrap_or_else(|failure| {
        cleanup::remove_unfinished();
        failure.report()
    });
    ExitCode::from(u8::from(status != Status::Done))
}

/// `None` once the help or the version has been written.
fn parse(words: &[OsString]) -> Result<Option<Arguments>, Failure> {
    let words = words.strip_prefix(&["convert".into()]).unwrap_or(words);
    if let Some(command) = OTHER_COMMANDS
        .iter()
        .find(|command| words.first().is_some_and(|word| word == *command))
    {
        return Err(Failure::Usage(format!(
            "babeltrace2's `{command}` command is not supported, only `convert`"
        )));
    }
    match Arguments::try_parse_from([OsString::from("sillage babeltrace2")].iter().chain(words)) {
        Ok(arguments) => Ok(Some(arguments)),
        Err(error) if !error.use_stderr() => Ok(error.print().map(|()| None)?),
        Err(error) if error.kind() == ErrorKind::UnknownArgument => {
            let flag = error
                .get(ContextKind::InvalidArg)
                .map(ToString::to_string)
                .unwrap_or_default();
            let definition = Arguments::command();
            let supported: Vec<_> = definition
                .get_arguments()
                .filter_map(clap::Arg::get_long)
                .collect();
            Err(Failure::Usage(format!(
                "{flag} is not supported; these are: --{}",
                supported.join(", --")
            )))
        }
        Err(error) => {
            _ = error.print();
            Err(Failure::Unreadable(Vec::new()))
        }
    }
}

fn run(arguments: &Arguments) -> Outcome {
    let shift = i128::from(arguments.clock_offset) * i128::from(NANOS_PER_SECOND)
        + i128::from(arguments.clock_offset_ns);
    let mut options = Options {
        shifts: vec![(PathBuf::new(), shift)],
        ..Options::default()
    };
    options.ctf.like_babeltrace = true;
    let status = match arguments.output_format {
        OutputFormat::CtfMetadata => write_metadata(arguments, &options)?,
        OutputFormat::Text | OutputFormat::Dummy => write_events(arguments, &options)?,
    };
    cleanup::set_unfinished(None);
    Ok(status)
}

fn destination(arguments: &Arguments) -> io::Result<Box<dyn Write + Send>> {
    let Some(path) = &arguments.output else {
        return Ok(Box::new(io::stdout()));
    };
    let file = File::create(path)
        .map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
    cleanup::set_unfinished(Some(path));
    Ok(Box::new(file))
}

fn write_metadata(arguments: &Arguments, options: &Options) -> Outcome {
    let [path] = &arguments.paths[..] else {
        return Err(Failure::Usage("-o ctf-metadata takes one path".into()));
    };
    let file = sillage_open::metadata_file(path.clone(), options).map_err(Failure::Unreadable)?;
    let status = report::show_briefly(&file.container_notices().collect::<Vec<_>>());
    let text = file.text();
    let signature = if file.is_tsdl() && !text.starts_with("/* CTF 1.8") {
        "/* CTF 1.8 */\n\n"
    } else {
        ""
    };
    let mut out = destination(arguments)?;
    writeln!(out, "{signature}{text}")?;
    out.flush()?;
    Ok(status)
}

/// For `-o dummy`.
struct Nothing;

impl Format for Nothing {
    fn prepare(&self, _: &Batch, _: &mut Scratch) {}

    fn write(&self, _: &Batch, _: Range<usize>, _: &mut Scratch, _: &mut ByteBuffer) {}
}

fn write_events(arguments: &Arguments, options: &Options) -> Outcome {
    let style = arguments.style().map_err(Failure::Usage)?;
    let (mut recording, _spools) =
        sillage_open::open(&arguments.paths, options).map_err(Failure::Unreadable)?;
    let is_moot = |notice: &Notice| match notice.code {
        "unrelated-clocks" => arguments.clock_force_correlate,
        code => code == "metadata-mismatch",
    };
    recording
        .notices
        .retain(|notice| notice.severity > Severity::Note && !is_moot(notice));
    // babeltrace2 fails on unused buffer space, and scripts may rely on that.
    let mut has_filler = recording
        .notices
        .iter()
        .any(|notice| notice.code == "unused-space");
    let status = report::show_briefly(&recording.notices);
    let ranges = trim::ranges(arguments, &recording).map_err(Failure::Usage)?;

    let (text, times) = (
        Babeltrace::new(&recording, style),
        Times::new(&recording, TimeStyle::Wall(arguments.zone())),
    );
    let is_text = arguments.output_format == OutputFormat::Text;
    let lines = Lines {
        jobs: arguments.jobs.count(),
        format: if is_text { &text } else { &Nothing },
        out: &mut *destination(arguments)?,
        progress: Progress::new(0, false),
        first_skip: 0,
        has_gaps_inline: false,
    };
    let written = lines.write(
        &mut Trimmed::new(&recording, &ranges),
        |_| {},
        |gap| {
            if matches!(gap.kind, GapKind::Damage { .. } | GapKind::Unused(_)) {
                has_filler |= !gap.is_damage();
                let notice = report::notice_of(gap, &times);
                return Some(report::line(notice.severity, &notice.to_string()));
            }
            let shown = &ranges[recording.streams[gap.stream].trace];
            text.warning(gap, shown)
                .filter(|_| is_text)
                .map(|warning| warning + "\n")
        },
    )?;
    Ok(status.max(Status::damaged_if(written.is_damaged || has_filler)))
}
