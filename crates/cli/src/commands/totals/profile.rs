//! `sillage report profile`.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::json;
use sillage_model::Severity;
use sillage_model::words::count;
use sillage_profile::{Amount, Pass, Profile, Row};
use sillage_render::Times;
use sillage_render::escape::for_terminal;
use sillage_system::{Filter, Matcher, System};

use super::{Report, Sort};
use crate::Outcome;
use crate::args::{Format, Output};
use crate::commands::info::instructions;
use crate::commands::{outside, plot};
use crate::console::Console;
use crate::destination::Destination;
use crate::progress::Progress;
use crate::report::{self, Failure, Status};

const COLUMNS: &[&str] = &[
    "function",
    "binary",
    "kernel",
    "inlined",
    "self_ns",
    "total_ns",
    "self_count",
    "total_count",
    "self_samples",
    "total_samples",
];
const EVENTS_LISTED: usize = 8;
const NO_SAMPLE: &str = "no sample was recorded, or none passes the filters";

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Profile")]
pub struct ProfileArgs {
    /// The event whose stacks are summed. [default: a clock, or else the one with most samples]
    #[arg(short, long, value_name = "NAME")]
    event: Option<String>,
    /// Write stacks instead of the table. [default: svg for an OUT that ends in .svg]
    #[arg(long, value_enum, value_name = "FORM", ignore_case = true)]
    to: Option<Form>,
    /// The file for --to, or `-` for standard output.
    #[arg(short = 'o', long = "output", value_name = "OUT")]
    out: Option<PathBuf>,
    /// Leave out inlined functions.
    #[arg(long)]
    no_inline: bool,
    /// Of the flame graph, in pixels. [default: 1200]
    #[arg(long, value_parser = clap::value_parser!(u32).range(640..=8000))]
    width: Option<u32>,
    /// Draw the flame graph on a dark ground.
    #[arg(long)]
    dark: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Form {
    /// One line for each stack, as FlameGraph and speedscope read them.
    Folded,
    /// A flame graph.
    Svg,
}

impl ProfileArgs {
    fn form(&self) -> Result<Option<Form>, Failure> {
        let is_svg = |path: &Path| {
            path.extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("svg"))
        };
        if let (None | Some(Form::Svg), Some(path)) = (self.to, &self.out) {
            plot::check_ending(path)?;
        }
        let mistake = match (self.to, self.out.as_deref()) {
            (None, Some(path)) if is_svg(path) => return Ok(Some(Form::Svg)),
            (None, Some(_)) => "-o needs --to folded or --to svg",
            (Some(Form::Svg), None) => "--to svg needs -o OUT, or -o - for standard output",
            (form, _) => return Ok(form),
        };
        Err(Failure::Usage(mistake.into()))
    }
}

pub fn run(report: Report) -> Outcome {
    let (arguments, form) = (&report.profile, report.profile.form()?);
    let (system, _spools) = report.input.open(&report.traces.paths)?;
    let inputs = report.input.files(&report.traces.paths, &system);
    let destination = Destination::new(arguments.out.as_deref(), true, inputs.iter())?;
    let times = report.time.of(&system.recording);
    let mut filter = report.rows.filter(&system, &times)?;
    filter.events.extend(arguments.event.clone());
    let matcher = Matcher::new(&system, &filter).map_err(|it| Failure::Usage(it.to_string()))?;
    let notices = system.recording.notices.iter().cloned();
    let (pointers, notices): (Vec<_>, Vec<_>) = notices.partition(instructions::is_pointer);
    let mut status = report::show_briefly(&notices);
    (matcher.hints.iter()).for_each(|hint| report::say(Severity::Warning, hint));

    let jobs = report.input.jobs.count();
    let pass = Pass {
        matcher: &matcher,
        keep: &|_| true,
        has_inlined: !arguments.no_inline,
        jobs,
    };
    let (mut progress, mut losses) = (Progress::new(system.recording.bytes(), true), 0);
    let profiles = sillage_profile::gather(&system, &pass, |batch| {
        progress.advance(batch.input_bytes);
        for (_, gap) in &batch.gaps {
            losses += u64::from(gap.hides_events());
            if gap.is_damage() {
                progress.suspend(|| report::show(&report::notice_of(gap, &times)));
                status = Status::Damaged;
            }
        }
        ControlFlow::Continue(())
    });
    drop(progress);
    if let (Some(event), [_, _, ..]) = (&arguments.event, &profiles[..]) {
        let all = list(&profiles);
        let message = format!("--event {event} fits several events, which do not add up: {all}");
        return Err(Failure::Usage(message));
    }

    let lost = (losses > 0 && !profiles.is_empty())
        .then(|| format!("samples are missing in {}", count(losses, "place")));
    match (form, profiles.first()) {
        (None, profile) => {
            let mut rows = profile.map_or(Vec::new(), Profile::rows);
            if report.sort == Some(Sort::Total) {
                rows.sort_by_key(|row| Reverse(row.total));
            }
            rows.truncate(report.limit.unwrap_or(usize::MAX));
            write_rows(profile, &rows, losses, &report.output)?;
        }
        (Some(Form::Folded), profile) => {
            let text = profile.map(sillage_export::folded_stacks);
            destination.write(&text.unwrap_or_default())?;
        }
        (Some(Form::Svg), Some(profile)) => {
            let remark = lost
                .as_ref()
                .map(|it| format!("; {it}"))
                .unwrap_or_default();
            let (title, width) = (
                plot::title(&report.traces.paths),
                arguments.width.unwrap_or(1200),
            );
            let svg = sillage_export::flame_graph(profile, &title, &remark, width, arguments.dark);
            destination.write(&svg)?;
        }
        (Some(Form::Svg), None) => {
            let cause = why_empty(&system, &filter, &matcher, &times, jobs);
            return Err(Failure::Usage(format!("nothing to draw: {cause}")));
        }
    }
    // Otherwise the reason for having none points to `flow`.
    if !profiles.is_empty() {
        report::show_briefly(&pointers);
    }
    match &profiles[..] {
        [] => report::say(
            Severity::Note,
            &why_empty(&system, &filter, &matcher, &times, jobs),
        ),
        [_] => {}
        [first, others @ ..] => {
            let (first, others) = (first.event, list(others));
            let message =
                format!("this is the profile of {first}; --event chooses another: {others}");
            report::say(Severity::Note, &message);
        }
    }
    (lost.iter()).for_each(|lost| report::say(Severity::Warning, lost));
    Ok(status.max(report::show_code_notices(&system)))
}

fn list(profiles: &[Profile<'_>]) -> String {
    let one = |it: &Profile<'_>| format!("{} ({})", it.event, count(it.total.samples, "sample"));
    let mut all: Vec<_> = profiles.iter().take(EVENTS_LISTED).map(one).collect();
    if profiles.len() > EVENTS_LISTED {
        all.push(format!("and {} more", profiles.len() - EVENTS_LISTED));
    }
    all.join(", ")
}

fn why_empty(
    system: &System,
    filter: &Filter,
    matcher: &Matcher,
    times: &Times,
    jobs: usize,
) -> String {
    let classes = system.classes().iter().enumerate();
    let with_stacks: Vec<_> = classes
        .filter(|(_, it)| sillage_profile::has_stacks(system, it))
        .collect();
    match with_stacks.first() {
        _ if instructions::are_in(&system.recording) => {
            "no sample was found, but this trace has instructions: `sillage flow TRACE --show tree` sums them by function, and `sillage flow TRACE -o flame.svg` draws them".into()
        }
        None if system.has_linux() => "this trace has no samples and no stacks; to record that: perf record -g".into(),
        None => "this trace has no samples and no stacks; `sillage report spans` times any calls that it has".into(),
        Some((_, class))
            if !with_stacks
                .iter()
                .any(|(index, _)| matcher.may_match(*index)) =>
        {
            format!("no event of that name has stacks, as {} does", class.name)
        }
        // A hint has given the cause already.
        Some(_) if !matcher.hints.is_empty() => NO_SAMPLE.into(),
        Some(_) => outside::cause(system, filter, times, jobs).unwrap_or_else(|| NO_SAMPLE.into()),
    }
}

fn write_rows(
    profile: Option<&Profile<'_>>,
    rows: &[Row<'_>],
    losses: u64,
    output: &Output,
) -> io::Result<()> {
    let is_time = profile.is_some_and(|profile| profile.is_time);
    let time = |amount: Amount| output.big(is_time.then_some(amount.weight));
    let object = |row: &Row<'_>| {
        json!({
            "function": row.function.name,
            "binary": row.function.binary,
            "kernel": row.function.is_kernel,
            "inlined": row.function.is_inlined,
            "self_ns": time(row.own),
            "total_ns": time(row.total),
            "self_count": output.big(Some(row.own.weight)),
            "total_count": output.big(Some(row.total.weight)),
            "self_samples": row.own.samples,
            "total_samples": row.total.samples,
        })
    };
    let mut console = Console::new(output, true);
    match output.format {
        Format::Text => profile.map_or(Ok(()), |it| write_table(it, rows, &mut console)),
        format => console.rows(format, COLUMNS, rows.iter().map(object).collect(), |rows| {
            let total = profile.map_or(Amount::default(), |profile| profile.total);
            json!({
                "event": profile.map(|profile| profile.event),
                "samples": total.samples,
                "total_ns": time(total),
                "total_count": output.big(Some(total.weight)),
                "losses": losses,
                "rows": rows,
            })
        }),
    }
}

fn milliseconds(nanoseconds: u64) -> String {
    format!(
        "{}.{:03}",
        nanoseconds / 1_000_000,
        nanoseconds / 1000 % 1000
    )
}

/// Names come last, since some are longer than a screen is wide.
fn write_table(profile: &Profile<'_>, rows: &[Row<'_>], console: &mut Console) -> io::Result<()> {
    let (event, total) = (for_terminal(profile.event), profile.total);
    let weight = |amount: Amount| match profile.is_time {
        true => milliseconds(amount.weight),
        false => amount.weight.to_string(),
    };
    let (unit, sum) = match profile.is_time {
        true => ("ms", format!("{} ms", weight(total))),
        false => (
            "count",
            format!("a count of {}, in the event's own unit", weight(total)),
        ),
    };
    let percent = |amount: Amount| format!("{:.2}%", 100.0 * amount.share_of(total));
    let cells = |row: &Row<'_>| {
        let function = &row.function;
        let own = |text: String| {
            if function.is_inlined {
                "-".into()
            } else {
                text
            }
        };
        let name = for_terminal(function.name.unwrap_or("[unknown]"));
        [
            own(percent(row.own)),
            own(weight(row.own)),
            percent(row.total),
            weight(row.total),
            own(row.own.samples.to_string()),
            for_terminal(function.file_name().unwrap_or("[unknown]")).into(),
            format!(
                "{name}{}",
                if function.is_inlined {
                    " (inlined)"
                } else {
                    ""
                }
            ),
        ]
    };
    let (own, all) = (format!("self {unit}"), format!("total {unit}"));
    let header = ["self", &own, "total", &all, "samples", "binary", "function"].map(String::from);
    let lines: Vec<_> = [header].into_iter().chain(rows.iter().map(cells)).collect();
    let width = |column: usize| lines.iter().map(|it| it[column].chars().count()).max();
    let widths: [usize; 6] = std::array::from_fn(|column| width(column).unwrap_or(0).min(32));
    let line = |[numbers @ .., binary, name]: &[String; 7]| {
        let numbers = (numbers.iter().zip(widths)).map(|(cell, width)| format!("{cell:>width$}  "));
        format!(
            "{}{binary:<1$}  {name}",
            numbers.collect::<String>(),
            widths[5]
        )
    };
    let body: String = lines[1..].iter().map(|cells| line(cells) + "\n").collect();
    let (samples, header) = (
        count(total.samples, "sample"),
        console.bold(&line(&lines[0])),
    );
    write!(
        console,
        "{samples} of {event}, which stand for {sum}\n\n{header}\n{body}"
    )
}
