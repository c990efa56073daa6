//! `sillage print`.

mod follow;

use std::io::{self, IsTerminal, Write};

use clap::Args;
use serde_json::{Value, json};
use sillage_model::{Gap, GapKind, Severity, words};
use sillage_render::escape::json_for_terminal;
use sillage_render::{CsvRows, JsonRows, JsonStyle, Readable, ReadableStyle, Times};
use sillage_system::{Filter, Matcher, Selection, System};

use super::outside;
use crate::Outcome;
use crate::args::{Format, Output, TimeArgs, Traces};
use crate::console::Console;
use crate::following::LiveArgs;
use crate::input::Input;
use crate::lines::Lines;
use crate::progress::Progress;
use crate::range::RangeArgs;
use crate::report::{self, Failure, Status};

/// Gaps listed at the end of `--format json`. Standard error has them all.
const LISTED_GAPS: usize = 10_000;

/// Print events, each raw value followed by its meaning.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage print trace --event 'sched_*' --where 'prev_state == preempted'
  sillage print trace --thread wl-errors --where 'ret < 0'
  sillage print trace --begin +1.5s --limit 100 --format jsonl
  sillage print net://localhost/host/HOST/SESSION
  perf record -e 'sched:*' -a -o - | sillage print --follow -")]
pub struct Print {
    #[command(flatten)]
    traces: Traces,
    /// Leave out the meanings.
    #[arg(long)]
    raw: bool,
    /// In text, also show the routine and the bulky fields of perf's and ftrace's events.
    #[arg(short, long)]
    verbose: bool,
    /// Print events as they are recorded, from a folder or a file that grows, or from standard input.
    /// net://, tcp:// and serial devices are always followed.
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    live: LiveArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Filters")]
struct FilterArgs {
    /// Only events with this name; * and ? are wildcards. May be repeated.
    #[arg(short, long, value_name = "GLOB", value_delimiter = ',')]
    event: Vec<String>,
    /// Only events that came while this thread ran: an id, or the name it ended with, in
    /// which * and ? are wildcards. May be repeated.
    #[arg(short, long, value_name = "ID|NAME")]
    thread: Vec<String>,
    /// Only events of this CPU. May be repeated.
    #[arg(long, value_name = "N", value_delimiter = ',')]
    cpu: Vec<u32>,
    /// Only events for which this holds, by raw value or by meaning: `ret < 0`,
    /// `prev_state == preempted`, `flags & O_CREAT`, `filename ~ "*.so"`, with and, or, not.
    #[arg(short = 'w', long = "where", value_name = "EXPR")]
    conditions: Vec<String>,
    #[command(flatten)]
    range: RangeArgs,
    /// Stop after this many events.
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<u64>,
}

impl FilterArgs {
    fn within(&self, (begin, end): (Option<i64>, Option<i64>), is_raw: bool) -> Filter {
        let threads = self
            .thread
            .iter()
            .map(|thread| thread.as_str().into())
            .collect();
        Filter {
            is_raw: is_raw && self.conditions.is_empty(),
            is_live: false,
            events: self.event.clone(),
            threads,
            cpus: self.cpu.clone(),
            conditions: self.conditions.clone(),
            begin,
            end,
            limit: self.limit,
        }
    }
}

impl Print {
    pub fn run(self) -> Outcome {
        if let Some(address) = self.live.address(&self.traces.paths, self.follow)? {
            return follow::run(&self, address);
        }
        let (system, _spools) = self.input.open(&self.traces.paths)?;
        let times = self.time.of(&system.recording);
        let filter = self
            .filter
            .within(self.filter.range.resolve(&system, &times)?, self.raw);
        let matcher = Matcher::new(&system, &filter)
            .map_err(|error| Failure::Usage(format!("--where: {error}")))?;
        let status = report::show_briefly(&system.recording.notices);
        matcher
            .hints
            .iter()
            .for_each(|hint| report::say(Severity::Warning, hint));

        let (output, jobs) = (&self.output, self.input.jobs.count());
        let mut console = Console::new(output, true);
        let format = self.format(&system, &times, console.color, false);
        console.write_all(self.header(false).as_bytes())?;

        let (is_json, mut gaps) = (output.format == Format::Json, Vec::new());
        let lines = Lines {
            jobs,
            format: &*format,
            progress: Progress::new(system.recording.bytes(), !std::io::stdout().is_terminal()),
            first_skip: usize::from(is_json),
            has_gaps_inline: console.is_paging()
                && output.format == Format::Text
                && std::io::stderr().is_terminal(),
            out: &mut console,
        };
        let mut batches = Selection::new(&system, &matcher).batches(&system, &matcher);
        let written = lines.write(
            &mut batches,
            |batch| matcher.narrow(&system, batch),
            |gap| self.describe(gap, &times, &mut gaps),
        )?;
        self.finish(gaps, &mut console)?;
        drop(console);
        let code_status = report::show_code_notices(&system);
        if written.events == 0
            && matcher.hints.is_empty()
            && let Some(why) = why_empty(&system, &filter, &times, jobs)
        {
            report::say(Severity::Note, &why);
        }
        let status = status.max(Status::damaged_if(written.is_damaged));
        if status == Status::Damaged {
            super::lint::suggest(&system.recording, &self.traces.paths, &self.input);
        }
        Ok(status.max(code_status))
    }

    fn header(&self, is_live: bool) -> &'static str {
        match self.output.format {
            Format::Text | Format::Jsonl => "",
            Format::Json => "{\"rows\":[",
            Format::Csv if is_live => CsvRows::LIVE_HEADER,
            Format::Csv => CsvRows::HEADER,
        }
    }

    fn format<'a>(
        &self,
        system: &'a System,
        times: &Times,
        color: bool,
        is_live: bool,
    ) -> Box<dyn sillage_render::Format + 'a> {
        let json = |around| JsonStyle {
            times: times.clone(),
            meanings: !self.raw,
            quote_big_integers: self.output.quotes_big_integers(),
            around,
        };
        let readable = ReadableStyle {
            times: times.clone(),
            meanings: !self.raw,
            color,
            is_verbose: self.verbose,
        };
        match self.output.format {
            Format::Text => Box::new(Readable::new(system, readable)),
            Format::Json => Box::new(JsonRows::new(system, json([",\n", ""]))),
            Format::Jsonl => Box::new(JsonRows::new(system, json(["", "\n"]))),
            Format::Csv if is_live => Box::new(CsvRows::live(system, json(["", ""]))),
            Format::Csv => Box::new(CsvRows::new(system, json(["", ""]))),
        }
    }

    /// The line for standard error. `listed` are for the end of `--format json`.
    fn describe(&self, gap: &Gap, times: &Times, listed: &mut Vec<Value>) -> Option<String> {
        if self.output.format == Format::Json && listed.len() < LISTED_GAPS {
            listed.push(gap_as_json(gap, times, &self.output));
        }
        let notice = report::notice_of(gap, times);
        Some(report::line(notice.severity, &notice.to_string()))
    }

    fn finish(&self, gaps: Vec<Value>, console: &mut Console) -> io::Result<()> {
        match self.output.format {
            Format::Json => writeln!(
                console,
                "\n],\"gaps\":{}}}",
                json_for_terminal(Value::from(gaps).to_string())
            ),
            _ => Ok(()),
        }
    }
}

fn gap_as_json(gap: &Gap, times: &Times, output: &Output) -> Value {
    let time =
        |time: Option<i64>| output.big(time.map(|time| times.nanoseconds(Some(gap.stream), time)));
    let (lost_events, lost_packets) = match gap.kind {
        GapKind::DiscardedEvents(count) => (Some(count), None),
        GapKind::LostPackets(count) => (None, Some(count)),
        _ => (None, None),
    };
    json!({
        "code": report::notice_of(gap, times).code,
        "cpu": gap.cpu,
        "begin_ns": time(gap.begin),
        "end_ns": time(gap.end),
        "lost_events": lost_events,
        "lost_packets": lost_packets,
        "file": gap.path.to_string_lossy(),
        "offset": gap.offset,
        "message": gap.kind.to_string(),
    })
}

/// `None` if the trace's own note has said it.
fn why_empty(system: &System, filter: &Filter, times: &Times, jobs: usize) -> Option<String> {
    if filter.limit == Some(0) {
        return Some("nothing was printed, because --limit is 0".into());
    }
    let (summary, _) = super::summarize(system, jobs, |(), _| {}, |_| {});
    let by_name = Matcher::new(
        system,
        &Filter {
            events: filter.events.clone(),
            ..Filter::default()
        },
    );
    let named = summary
        .class_counts()
        .iter()
        .enumerate()
        .filter(|&(class, _)| by_name.as_ref().is_ok_and(|m| m.may_match(class)));
    let named: u64 = named.map(|(_, count)| count).sum();
    let has_range = filter.begin.is_some() || filter.end.is_some();
    if summary.events == 0 && super::info::instructions::are_in(&system.recording) {
        return None;
    }
    let why = if summary.events == 0 && system.recording.streams.is_empty() {
        "this trace has metadata but no stream, and so no events".into()
    } else if summary.events == 0 {
        "this trace has no events".into()
    } else if let Some(cause) = outside::range_or_cpus(&summary, filter, times) {
        cause
    } else if named == 0 {
        format!("{} was enabled, but never came", filter.events.join(" or "))
    } else if let Some(cause) = outside::threads(system, filter) {
        cause
    } else {
        let flags = [
            ("--thread", !filter.threads.is_empty()),
            ("--cpu", !filter.cpus.is_empty()),
            ("--where", !filter.conditions.is_empty()),
            ("the time range", has_range),
        ];
        let flags: Vec<_> = flags
            .into_iter()
            .filter_map(|(flag, is_given)| is_given.then_some(flag))
            .collect();
        let of_that_name = if filter.events.is_empty() {
            ""
        } else {
            " of that name"
        };
        format!(
            "no event matches {}, out of {}{of_that_name}",
            flags.join(" and "),
            words::count(named, "event")
        )
    };
    Some(why)
}
