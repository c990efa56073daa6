//! The reports of durations: latency, system calls, interrupts, I/O, locks and spans.

use std::cmp::Reverse;
use std::io::{self, Write};

use clap::Args;
use serde_json::json;
use sillage_analysis::reports::{
    Cell, Column, FIGURES, Kind, Numbers, Report as Figures, Request, Row, Summary, Table,
};
use sillage_analysis::spans::Pair;
use sillage_analysis::{Cast, Selection};
use sillage_model::words::{count, duration, number};
use sillage_model::{Severity, did_you_mean};
use sillage_render::Times;
use sillage_render::escape::for_terminal;
use sillage_system::{Filter, NamePattern, System};

use super::{Report, Sort};
use crate::Outcome;
use crate::args::{Format, Output};
use crate::commands::reading::{self, Reading};
use crate::commands::{outside, rows, table};
use crate::console::Console;
use crate::data::Rows;
use crate::report::{self, Failure};

/// In text, unless --limit says otherwise: of the main tables, and of the others.
const ROWS_SHOWN: [usize; 2] = [100, 10];
const BAR_WIDTH: u64 = 40;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Durations")]
pub struct DurationArgs {
    /// Only this grouping. syscalls: name, error, path, thread. io: device, file, thread. locks
    /// and spans: name, thread.
    #[arg(long, value_name = "GROUPING")]
    by: Option<String>,
    /// Only calls, spans or other rows with this name; * and ? are wildcards. May be repeated.
    #[arg(long, value_name = "GLOB")]
    name: Vec<String>,
    /// How many of the longest cases to list. [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    worst: Option<u16>,
    #[command(flatten)]
    pairs: PairArgs,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Spans")]
pub struct PairArgs {
    /// Take these two events of a thread for a span's, and no others. May be repeated.
    #[arg(long, value_name = "BEGIN,END")]
    pair: Vec<String>,
    /// Match a pair's events by this field, in any thread; by two, with a comma, if their names differ.
    #[arg(long, value_name = "FIELD", requires = "pair")]
    key: Option<String>,
    /// Name a pair's spans after this field of its first event.
    #[arg(long, value_name = "FIELD", requires = "pair")]
    label: Option<String>,
}

impl PairArgs {
    pub fn of(&self, system: &System) -> Result<Vec<Pair>, Failure> {
        Pair::all(
            system,
            &self.pair,
            self.key.as_deref(),
            self.label.as_deref(),
        )
        .map_err(Failure::Usage)
    }
}

pub fn run(arguments: Report, kind: Kind) -> Outcome {
    let DurationArgs {
        by,
        name,
        worst,
        pairs,
    } = &arguments.durations;
    let groupings = kind.groupings();
    let known = |by: &String| {
        let found = groupings
            .iter()
            .find(|it| it.eq_ignore_ascii_case(by.trim()))
            .copied();
        found.ok_or_else(|| {
            Failure::Usage(format!(
                "--by {by}: this report groups by {}",
                groupings.join(", ")
            ))
        })
    };
    let by = by.as_ref().map(known).transpose()?;
    if kind != Kind::Spans && *pairs != PairArgs::default() {
        return Err(Failure::Usage("--pair is for `report spans`".into()));
    }
    let (system, _spools) = arguments.input.open_for_states(&arguments.traces.paths)?;
    let times = arguments.time.of(&system.recording);
    let (selection, threads) = arguments.rows.selection(&system, &times)?;
    let mut request = Request {
        names: name.iter().map(|it| NamePattern::new(it)).collect(),
        worst: worst.unwrap_or(5).into(),
        pairs: pairs.of(&system)?,
        ..Request::new(kind)
    };
    let mut reading = Reading::new(&system, &times, arguments.input.jobs.count());
    let mut chosen = None;
    let mut unchecked: &[String] = &[];
    if !threads.is_empty() {
        // Which threads end with a name is known only after a pass, in which nothing is summed.
        request.selection.window = 0..0;
        let cast = reading.run(|pass| request.run(pass)).cast;
        // In a trace without threads, `chosen` warns of none.
        if cast.threads().is_empty() {
            unchecked = threads;
        }
        chosen = Some(
            threads
                .iter()
                .flat_map(|it| rows::chosen(&cast.threads(), it))
                .collect(),
        );
    }
    request.selection = Selection {
        threads: chosen,
        ..selection
    };
    let mut figures = reading.run(|pass| request.run(pass));
    reading::say_warnings(&figures.cast.timeline);

    let main = by.unwrap_or(groupings[0]);
    figures
        .tables
        .retain(|table| by.is_none_or(|by| table.by == by));
    for table in &mut figures.tables {
        if let Some(sort) = arguments.sort {
            table
                .rows
                .sort_by_key(|row| Reverse(sort.figure(row, table.columns)));
        }
    }
    let page = Page {
        figures: &figures,
        main,
        limit: arguments.limit,
        times: &times,
        output: &arguments.output,
    };
    page.write(&request.selection)?;
    let is_empty = figures.tables.iter().all(|table| table.rows.is_empty());
    let cause =
        is_empty.then(|| why_outside(&reading, &request.selection, unchecked, &figures.cast));
    if let Some(cause) = cause.flatten() {
        report::say(Severity::Note, &cause);
    } else if is_empty && (!name.is_empty() || request.selection != Selection::default()) {
        request.names.clear();
        let unnamed = (!name.is_empty()).then(|| reading.run(|pass| request.run(pass)).tables);
        let known = unnamed
            .iter()
            .flatten()
            .flat_map(|table| &table.rows)
            .map(|row| row.name.as_str());
        let suggestion = name
            .first()
            .map_or(String::new(), |name| did_you_mean(name, known));
        let rule = if request.selection.window == Selection::default().window {
            ""
        } else {
            " (a case counts where it begins)"
        };
        report::say(
            Severity::Note,
            &format!("no case passes the filters{rule}{suggestion}"),
        );
    } else if is_empty && !figures.tells_of_lack {
        report::say(
            Severity::Note,
            "the events were enabled, but no case both begins and ends in this trace",
        );
    }
    reading::say_notes(&figures.notes);
    if kind == Kind::Spans {
        reading.status = reading.status.max(report::show_code_notices(&system));
    }
    Ok(reading.status)
}

/// What the selection or `threads` ask for that the trace does not have.
fn why_outside(
    reading: &Reading<'_>,
    selection: &Selection,
    threads: &[String],
    cast: &Cast,
) -> Option<String> {
    let mut filter = Filter {
        threads: threads.iter().map(|it| it.as_str().into()).collect(),
        begin: Some(selection.window.start).filter(|&it| it != i64::MIN),
        end: Some(selection.window.end).filter(|&it| it != i64::MAX),
        is_raw: true,
        ..Filter::default()
    };
    // A timeline may have a CPU even though the events have no CPU numbers.
    let known = rows::cpu_numbers(&cast.timeline);
    if !selection.cpus.iter().any(|cpu| known.contains(cpu)) {
        filter.cpus.clone_from(&selection.cpus);
    }
    outside::cause(reading.system, &filter, reading.times, reading.jobs)
}

impl Sort {
    fn figure(self, row: &Row, columns: &[Column]) -> Option<u64> {
        match (self, columns.iter().position(|it| it.0 == "self_ns")) {
            (Self::Own, Some(column)) => row.cells[column].amount(),
            (Self::Count, _) => Some(row.summary.count + row.untimed),
            (Self::Mean, _) => row.summary.mean,
            (Self::P99, _) => row.summary.p99,
            (Self::Max, _) => row.summary.max,
            _ => Some(row.summary.total),
        }
    }
}

struct Page<'a> {
    figures: &'a Figures,
    /// The grouping of the report's rows.
    main: &'a str,
    limit: Option<usize>,
    times: &'a Times,
    output: &'a Output,
}

impl Page<'_> {
    fn write(&self, selection: &Selection) -> io::Result<()> {
        let mut console = Console::new(self.output, true);
        if self.output.format != Format::Text {
            return self.write_data(selection, &mut console);
        }
        let shown = self
            .figures
            .tables
            .iter()
            .filter(|table| !table.rows.is_empty());
        shown
            .enumerate()
            .try_for_each(|(place, table)| self.write_table(table, place == 0, &mut console))
    }

    fn write_data(&self, selection: &Selection, console: &mut Console) -> io::Result<()> {
        let (
            Figures {
                cast,
                tables,
                notes,
                ..
            },
            format,
        ) = (self.figures, self.output.format);
        let numbers = Numbers {
            time: &|time| self.output.big(Some(self.times.nanoseconds(None, time))),
            amount: &|amount| self.output.big(Some(amount)),
        };
        let timeline = &cast.timeline;
        let window =
            selection.window.start.max(timeline.begin)..selection.window.end.min(timeline.end);
        let bound = |time| (!window.is_empty()).then(|| (numbers.time)(time));
        let head = json!({
            "begin_ns": bound(window.start),
            "end_ns": bound(window.end),
            "losses": timeline.losses.iter().filter(|it| it.begin < window.end && it.end > window.start).count(),
            "notes": notes,
            "warnings": timeline.warnings,
        });
        let own = tables
            .iter()
            .take(1)
            .flat_map(|table| table.columns)
            .map(|it| it.0);
        let columns = Vec::from_iter(["name"].into_iter().chain(own).chain(FIGURES));
        let mut rows = Rows::new(console, format, &columns, &head)?;
        let groupings = tables.chunk_by(|a, b| a.by == b.by);
        for tables in groupings.filter(|tables| format == Format::Json || tables[0].by == self.main)
        {
            rows.list(&if tables[0].by == self.main {
                "rows".into()
            } else {
                format!("by_{}", tables[0].by)
            })?;
            for table in tables {
                let mut listed = table.rows.iter().take(self.limit.unwrap_or(usize::MAX));
                listed.try_for_each(|row| rows.push(&row.json(table.columns, cast, &numbers)))?;
            }
        }
        rows.finish()
    }

    fn write_table(&self, table: &Table, is_first: bool, console: &mut Console) -> io::Result<()> {
        let is_main = table.by == self.main;
        let listed = &table.rows[..table
            .rows
            .len()
            .min(self.limit.unwrap_or(ROWS_SHOWN[usize::from(!is_main)]))];
        writeln!(
            console,
            "{}{}",
            if is_first { "" } else { "\n" },
            console.bold(table.title)
        )?;
        let is_text = |column: usize| {
            listed
                .iter()
                .any(|row| matches!(row.cells[column], Cell::Text(_) | Cell::Counts(_)))
        };
        let is_shown = |&column: &usize| {
            table.columns[column].1.is_some()
                && listed
                    .iter()
                    .any(|row| !row.cells[column].text().is_empty())
        };
        let (texts, amounts): (Vec<_>, Vec<_>) = (0..table.columns.len())
            .filter(is_shown)
            .partition(|&it| is_text(it));
        let has_untimed = listed.iter().any(|row| row.untimed > 0);
        let mut header = vec![
            table.heading,
            "count",
            "total",
            "mean",
            "median",
            "p90",
            "p99",
            "max",
        ];
        header.extend(has_untimed.then_some("untimed"));
        header.extend(
            amounts
                .iter()
                .chain(&texts)
                .filter_map(|&column| table.columns[column].1),
        );
        let line = |row: &Row| {
            let Summary {
                count,
                total,
                mean,
                p50,
                p90,
                p99,
                max,
                ..
            } = row.summary;
            let mut cells = vec![table::cell(&row.name), number(count)];
            cells.extend(
                [mean.and(Some(total)), mean, p50, p90, p99, max]
                    .map(|it| it.map_or("-".into(), duration)),
            );
            cells.extend(has_untimed.then(|| number(row.untimed)));
            cells.extend(
                amounts
                    .iter()
                    .chain(&texts)
                    .map(|&column| table::cell(&row.cells[column].text())),
            );
            cells
        };
        let first_text = header.len() - texts.len();
        table::write(
            &header,
            |it| it == 0 || it >= first_text,
            &Vec::from_iter(listed.iter().map(line)),
            console,
        )?;
        if let more @ 1.. = table.rows.len() - listed.len() {
            writeln!(
                console,
                "and {}, which a larger --limit lists",
                count(more as u64, "more row")
            )?;
        }
        if is_main && table.whole.summary.count > 0 {
            write_histogram(&table.whole.summary, console)?;
            self.write_worst(table, &self.figures.cast, console)?;
        }
        Ok(())
    }

    fn write_worst(&self, table: &Table, cast: &Cast, console: &mut Console) -> io::Result<()> {
        writeln!(console, "\n  The longest:")?;
        for case in &table.whole.worst {
            let thread = case
                .thread
                .map(|it| cast.label(it))
                .filter(|label| *label != case.name);
            let detail = case.detail.iter().map(|it| match it.split(' ').next() {
                Some("on" | "in") => format!(" {it}"),
                _ => format!(", {it}"),
            });
            let place = thread
                .into_iter()
                .chain(case.cpu.map(|cpu| format!("CPU {cpu}")));
            let place = Some(Vec::from_iter(place).join(", ")).filter(|it| !it.is_empty());
            let text = table::cell(&case.name)
                + &String::from_iter(detail.chain(place.map(|it| format!(" ({it})"))));
            let (length, begin) = (duration(case.duration), self.times.text(case.begin, false));
            writeln!(
                console,
                "  {length:>8} from {begin}  {}",
                for_terminal(&text)
            )?;
        }
        Ok(())
    }
}

fn write_histogram(summary: &Summary, console: &mut Console) -> io::Result<()> {
    let figures = [
        ("median", summary.p50),
        ("p90", summary.p90),
        ("p99", summary.p99),
        ("max", summary.max),
    ];
    let figures = figures.map(|(name, figure)| format!("{name} {}", duration(figure.unwrap_or(0))));
    let (cases, total) = (count(summary.count, "case"), duration(summary.total));
    writeln!(
        console,
        "\n  {cases}, {total} in all: {}",
        figures.join(", ")
    )?;
    let highest = summary
        .histogram
        .iter()
        .map(|bar| bar.count)
        .max()
        .unwrap_or(1);
    let digits = number(highest).len();
    for bar in &summary.histogram {
        let (from, to, cases) = (duration(bar.from), duration(bar.to), number(bar.count));
        let blocks = "█".repeat((bar.count * BAR_WIDTH).div_ceil(highest) as usize);
        writeln!(
            console,
            "{}",
            format!("  {from:>8} to {to:>7}  {cases:>digits$} {blocks}").trim_end()
        )?;
    }
    Ok(())
}
