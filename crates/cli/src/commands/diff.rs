//! `sillage diff`.

mod functions;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;
use sillage_analysis::diff::{self, Kind, Measure, Row, Run, Verdict};
use sillage_model::Severity;
use sillage_model::units::parse_duration;
use sillage_model::words::{count, duration, number};
use sillage_system::NamePattern;

use super::flow::{BareArgs, Weight};
use super::reading::{self, Reading, history_failed};
use super::rows::{self, RowArgs};
use super::totals::PairArgs;
use super::{outside, table};
use crate::Outcome;
use crate::args::{Format, Output, TimeArgs, existing};
use crate::console::Console;
use crate::input::Input;
use crate::report::{self, Failure, Status};

const COLUMNS: &[&str] = &[
    "kind",
    "name",
    "before",
    "after",
    "change",
    "percent",
    "unit",
    "measure",
    "thread",
    "before_count",
    "after_count",
    "verdict",
];
/// In text, unless --limit says otherwise: changes, effects and noise.
const ROWS_SHOWN: [usize; 3] = [30, 10, 5];

/// Rank what changed between two runs.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage diff before after
  sillage diff before after --kind span --name 'render*' --fail-over 10
  sillage diff old.data new.data --symfs old-root --after-symfs new-root")]
pub struct Diff {
    /// The run to compare with.
    before: PathBuf,
    /// The run to judge.
    after: PathBuf,
    /// Exit with 1 if a row grew by more than this, unless it is noise or a wait for other threads.
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_over: Option<f64>,
    /// With --fail-over, pass a row that grew by less than this: a duration, or a count for instructions.
    #[arg(long, value_name = "AMOUNT", default_value = "0", hide_default_value = true, requires = "fail_over", value_parser = parse_amount)]
    min_change: i128,
    /// Only rows of this kind. May be repeated.
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true)]
    kind: Vec<KindChoice>,
    /// Only rows with this name; * and ? are wildcards. May be repeated.
    #[arg(long, value_name = "GLOB")]
    name: Vec<String>,
    /// List only this many rows.
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// What the functions of instruction traces are compared by. [default: instructions]
    #[arg(long, value_enum, ignore_case = true)]
    weight: Option<Weight>,
    /// Like --symfs, for the second run only.
    #[arg(long, value_name = "DIR", value_parser = existing)]
    after_symfs: Option<PathBuf>,
    /// Like --elf, for the second run only. May be repeated.
    #[arg(long, value_name = "FILE", value_parser = existing)]
    after_elf: Vec<PathBuf>,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    pairs: PairArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    bare: BareArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum KindChoice {
    Syscall,
    Span,
    Function,
    Thread,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text
        .trim()
        .trim_end_matches('%')
        .trim_end()
        .parse::<f64>()
        .ok();
    percent
        .filter(|it| it.is_finite() && *it >= 0.0)
        .ok_or("expected a percentage, such as 10")
}

fn parse_amount(text: &str) -> Result<i128, &'static str> {
    let amount = parse_duration(text.trim()).or_else(|| text.trim().parse().ok());
    amount.ok_or("expected a duration such as 10ms, or a number")
}

impl Diff {
    pub fn run(mut self) -> Outcome {
        let (mut before, first_status) = self.measure(&self.before)?;
        self.input
            .code
            .replace(self.after_symfs.take(), std::mem::take(&mut self.after_elf));
        let (mut after, second_status) = self.measure(&self.after)?;
        let has_functions = |run: &Run| run.amounts.keys().any(|key| key.kind == Kind::Function);
        if before.function_unit != after.function_unit
            && (has_functions(&before) && has_functions(&after)
                || before.duration.min(after.duration) == 0)
        {
            let [one, other] =
                [&before, &after].map(|run| run.function_unit.as_deref().unwrap_or("time"));
            return Err(Failure::Usage(format!(
                "these runs cannot be compared: the first counts {one}, and the second {other}"
            )));
        }
        if let Some(what) = diff::match_recordings(&mut before, &mut after) {
            report::say(
                Severity::Warning,
                &format!(
                    "only one run recorded {what}, so the rows that rest on them are left out"
                ),
            );
        }
        let (mut rows, names) = (
            diff::compare(&before, &after),
            Vec::from_iter(self.name.iter().map(|it| NamePattern::new(it))),
        );
        rows.retain(|row| {
            (self.kind.is_empty()
                || self
                    .kind
                    .iter()
                    .any(|&kind| kind as usize == row.key.kind as usize))
                && (names.is_empty() || names.iter().any(|name| name.matches(&row.key.name)))
        });
        self.write(&rows, [&before, &after])?;

        // A check that has compared nothing must not pass.
        let is_matched = |row: &Row| {
            row.before.count.max(row.before.total) > 0 && row.after.count.max(row.after.total) > 0
        };
        if !rows.iter().any(is_matched) {
            let cause = match [&before, &after].map(|run| run.amounts.is_empty()) {
                [false, false] if rows.is_empty() && names.is_empty() && self.kind.is_empty() => {
                    "no time or instruction could be counted in either run".into()
                }
                [false, false] if rows.is_empty() => "no row passes the filters".into(),
                [false, false] => "no row has the same name in both runs".into(),
                [is_first, _] => format!(
                    "{} has no threads, system calls, spans or functions that pass the filters; `sillage info` says what to record",
                    if is_first { &self.before } else { &self.after }.display()
                ),
            };
            if self.fail_over.is_some() && rows.iter().all(|row| row.after.total == 0) {
                return Err(Failure::Usage(format!("nothing was compared: {cause}")));
            }
            report::say(Severity::Note, &cause);
        }
        let grown = Vec::from_iter(rows.iter().filter(|row| {
            self.fail_over.is_some_and(|it| row.grew_by_more_than(it))
                && row.change() >= self.min_change
        }));
        if let (Some(first), Some(percent)) = (grown.first(), self.fail_over) {
            let (rows, name) = (count(grown.len() as u64, "row"), name_of(first));
            let message = format!(
                "{rows} grew by more than {percent}%, most of all {} {name} ({})",
                first.key.kind.word(),
                percent_of(first)
            );
            report::say(Severity::Error, &message);
        }
        Ok(first_status
            .max(second_status)
            .max(Status::damaged_if(!grown.is_empty())))
    }

    fn measure(&self, path: &PathBuf) -> Result<(Run, Status), Failure> {
        let (system, flow, spools) = self
            .input
            .open_with_flow(&self.bare, std::slice::from_ref(path))?;
        let (times, jobs) = (self.time.of(&system.recording), self.input.jobs.count());
        let mut reading = Reading::new(&system, &times, jobs);
        if let Some(flow) = flow {
            let (run, status) = functions::of_flow(
                &flow,
                spools.shift_of(&flow.path),
                &self.rows,
                self.weight.unwrap_or(Weight::Instructions),
                jobs,
            )?;
            return Ok((run, status.max(reading.status)));
        } else if self.weight.is_some() {
            return Err(Failure::Usage(format!(
                "--weight is for instruction traces, and {} is none",
                path.display()
            )));
        }
        let ((selection, threads), pairs) = (
            self.rows.selection(&system, &times)?,
            self.pairs.of(&system)?,
        );
        let is_wanted = |track: &_| {
            threads.is_empty() || threads.iter().any(|choice| rows::is_chosen(choice)(track))
        };
        let mut run = reading
            .run(|pass| diff::measure(pass, &selection, &pairs, &is_wanted))
            .map_err(history_failed)?;
        let filter = self.rows.filter(&system, &times)?;
        functions::add_samples(&mut run, &system, &filter, jobs)?;
        if run.amounts.is_empty()
            && let Some(cause) = outside::cause(&system, &filter, &times, jobs)
        {
            report::say(Severity::Note, &format!("{}: {cause}", path.display()));
        }
        let status = reading.status.max(report::show_code_notices(&system));
        for warning in &run.warnings {
            report::say(Severity::Warning, &format!("{}: {warning}", path.display()));
        }
        if run.losses > 0 {
            let places = count(run.losses as u64, "place");
            reading::say_notes(&[format!(
                "{}: events are missing in {places}, so its sums are too low",
                path.display()
            )]);
        }
        Ok((run, status))
    }

    fn write(&self, rows: &[Row], runs: [&Run; 2]) -> io::Result<()> {
        let (output, mut console) = (&self.output, Console::new(&self.output, true));
        let object = |row: &Row| {
            json!({
                "kind": row.key.kind.word(),
                "name": row.key.name,
                "before": output.big(Some(row.before.total)),
                "after": output.big(Some(row.after.total)),
                "change": output.big(i64::try_from(row.change()).ok()),
                "percent": row.percent().map(|it| (it * 100.0).round() / 100.0),
                "unit": row.unit.as_deref().unwrap_or("ns"),
                "measure": row.key.measure.word(),
                "thread": row.key.thread,
                "before_count": row.before.count,
                "after_count": row.after.count,
                "verdict": row.verdict.word(),
            })
        };
        let listed = &rows[..rows.len().min(self.limit.unwrap_or(usize::MAX))];
        match output.format {
            Format::Text if rows.is_empty() => Ok(()),
            Format::Text => self.write_text(listed, runs, &mut console),
            format => console.rows(format, COLUMNS, listed.iter().map(object).collect(), |rows| {
                let [before, after] =
                    runs.map(|run| output.big(Some(run.duration).filter(|&it| it > 0)));
                json!({ "before_duration_ns": before, "after_duration_ns": after, "rows": rows })
            }),
        }
    }

    fn write_text(
        &self,
        rows: &[Row],
        [before, after]: [&Run; 2],
        console: &mut Console,
    ) -> io::Result<()> {
        match &before.function_unit {
            Some(unit) if before.duration == 0 => {
                writeln!(console, "Each function's own {}.", table::cell(unit))?
            }
            None if before.duration == 0 => writeln!(console, "Each function's own time.")?,
            _ => writeln!(
                console,
                "The runs take {} and {}.",
                duration(before.duration),
                duration(after.duration)
            )?,
        }
        if rows
            .first()
            .is_some_and(|row| row.verdict != Verdict::Change)
        {
            writeln!(console, "Nothing changed by more than noise.")?;
        }
        let changed = &rows[..rows.len()
            - rows
                .iter()
                .rev()
                .take_while(|row| row.change() == 0)
                .count()];
        for section in changed.chunk_by(|a, b| a.verdict == b.verdict) {
            let verdict = section[0].verdict as usize;
            let title = ["Changes", "What follows from changes elsewhere", "Noise"][verdict];
            writeln!(console, "\n{}", console.bold(title))?;
            let shown = &section[..section.len().min(self.limit.unwrap_or(ROWS_SHOWN[verdict]))];
            let line = |row: &Row| {
                let amount = if row.unit.is_some() { number } else { duration };
                let sign = ["-", "", "+"][(row.change().signum() + 1) as usize];
                let counts = [row.before.count, row.after.count].map(number);
                vec![
                    format!(
                        "{sign}{}",
                        amount(row.before.total.abs_diff(row.after.total))
                    ),
                    percent_of(row),
                    amount(row.before.total),
                    amount(row.after.total),
                    if counts[0] == counts[1] {
                        counts[0].clone()
                    } else {
                        counts.join(" to ")
                    },
                    row.key.kind.word().into(),
                    table::cell(&name_of(row)),
                ]
            };
            let header = ["change", "", "before", "after", "count", "kind", "name"];
            table::write(
                &header,
                |column| column >= 5,
                &Vec::from_iter(shown.iter().map(line)),
                console,
            )?;
            if let more @ 1.. = section.len() - shown.len() {
                writeln!(
                    console,
                    "and {}, which a larger --limit lists",
                    count(more as u64, "more row")
                )?;
            }
        }
        Ok(())
    }
}

fn name_of(row: &Row) -> String {
    let thread = row
        .key
        .thread
        .as_ref()
        .map(|thread| format!(" in {thread}"));
    let measure =
        (row.key.measure != Measure::Own).then(|| format!(", {}", row.key.measure.word()));
    format!(
        "{}{}{}",
        row.key.name,
        thread.unwrap_or_default(),
        measure.unwrap_or_default()
    )
}

fn percent_of(row: &Row) -> String {
    match row.percent() {
        None => "new".into(),
        Some(_) if row.after.total == 0 => "gone".into(),
        Some(percent) => format!("{percent:+.1}%"),
    }
}
