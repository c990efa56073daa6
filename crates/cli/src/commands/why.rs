//! `sillage why`.

mod path;

use std::io::{self, Write};
use std::ops::Range;

use clap::Args;
use serde_json::{Value, json};
use sillage_analysis::why::{Answer, Claim, Finding, STATES};
use sillage_analysis::{History, ThreadId};
use sillage_model::words::{count, duration};
use sillage_model::{NANOS_PER_SECOND, Severity};
use sillage_render::Times;
use sillage_render::escape::for_terminal;
use sillage_system::System;
use sillage_timeline::{Timeline, Track, TrackId, TrackKind};

use super::reading::{self, Reading, history_failed};
use super::{outside, rows, shell};
use crate::Outcome;
use crate::args::{Format, Output, TimeArgs, Traces};
use crate::console::Console;
use crate::input::Input;
use crate::range::RangeArgs;
use crate::report::{self, Failure};

const CANDIDATES_LISTED: usize = 20;
const FINDING_COLUMNS: &[&str] = &["kind", "tid", "name", "total_ns", "text", "command"];

/// Say where a thread's time went, and what it was waiting for.
///
/// With no thread, list the few things most worth a look.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage why trace
  sillage why trace --thread wl-waiter
  sillage why trace --thread 233 --at +1.5s --format json")]
pub struct Why {
    #[command(flatten)]
    traces: Traces,
    /// The thread: an id, or the name it ended with.
    #[arg(short, long, value_name = "ID|NAME")]
    thread: Option<String>,
    /// Only the one wait that the thread was in at this time.
    #[arg(long, value_name = "TIME", requires = "thread", conflicts_with_all = ["begin", "end"], allow_negative_numbers = true)]
    at: Option<String>,
    /// With no thread, list this many findings.
    #[arg(
        short = 'n',
        long,
        value_name = "N",
        default_value = "5",
        conflicts_with = "thread"
    )]
    limit: usize,
    #[command(flatten)]
    range: RangeArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: Input,
}

/// What every answer is written with.
struct Page<'a> {
    arguments: &'a Why,
    system: &'a System,
    times: &'a Times,
}

impl Why {
    pub fn run(self) -> Outcome {
        let (system, _spools) = self.input.open_for_states(&self.traces.paths)?;
        let times = self.time.of(&system.recording);
        let first_time = || system.recording.first_time();
        let (begin, end) = self.range.resolve_from(first_time, &times)?;
        let window = begin.unwrap_or(i64::MIN)..end.unwrap_or(i64::MAX);
        let at = self.at.as_ref().map(|at| {
            times
                .parse(at, first_time)
                .map_err(|cause| format!("--at {at}: {cause}"))
        });
        let at = at.transpose().map_err(Failure::Usage)?;
        let mut reading = Reading::new(&system, &times, self.input.jobs.count());
        let mut history = reading.run(History::record).map_err(history_failed)?;
        reading::say_warnings(&history.cast.timeline);

        let page = Page {
            arguments: &self,
            system: &system,
            times: &times,
        };
        match &self.thread {
            None => page.overview(&mut history, window)?,
            Some(choice) => {
                let asked = at.map_or(window.clone(), |at| at..at.saturating_add(1));
                let thread = page.choose(&history, choice, &asked)?;
                let range = history
                    .times_asked(thread, at, window)
                    .map_err(history_failed)?;
                if range.is_empty() {
                    let life = history.life(thread).map_err(history_failed)?;
                    let label = history.cast.label(ThreadId::Track(thread));
                    return Err(Failure::Usage(format!(
                        "{label} is not there then: it lives from {}",
                        page.span(&life)
                    )));
                }
                page.answer(&mut history, thread, range)?;
            }
        }
        Ok(reading.status)
    }
}

impl Page<'_> {
    fn span(&self, times: &Range<i64>) -> String {
        [times.start, times.end]
            .map(|time| self.times.text(time, false))
            .join(" to ")
    }

    fn time(&self, time: i64) -> Value {
        self.amount(self.times.nanoseconds(None, time))
    }

    fn amount(&self, amount: impl Into<Value> + ToString) -> Value {
        self.arguments.output.big(Some(amount))
    }

    fn choose(
        &self,
        history: &History,
        choice: &str,
        asked: &Range<i64>,
    ) -> Result<TrackId, Failure> {
        let timeline = &history.cast.timeline;
        let threads = Vec::from_iter(
            (0..)
                .zip(&timeline.tracks)
                .filter(|it| it.1.kind == TrackKind::Thread),
        );
        if let Some(cause) = rows::why_no_threads(timeline) {
            return Err(Failure::Usage(cause));
        }
        let mut found = rows::find(&threads, choice).map_err(Failure::Usage)?;
        let track = |id: TrackId| &timeline.tracks[id as usize];
        let is_there = |id: &TrackId| track(*id).begin < asked.end && asked.start < track(*id).end;
        if found.iter().any(is_there) {
            found.retain(is_there);
        }
        if let [only] = found[..] {
            return Ok(only);
        }
        let line = |&id: &TrackId| {
            format!(
                "\n  {}, from {}",
                for_terminal(&history.cast.label(ThreadId::Track(id))),
                self.span(&(track(id).begin..track(id).end))
            )
        };
        let lines: String = found.iter().take(CANDIDATES_LISTED).map(line).collect();
        let more = (found.len() > CANDIDATES_LISTED)
            .then(|| format!("\n  and {} more", found.len() - CANDIDATES_LISTED));
        let message = format!(
            "{choice} fits {}; choose one by its id, or with --at or --begin:",
            count(found.len() as u64, "thread")
        );
        report::say(Severity::Error, &message);
        report::to_stderr(&format!("{}{}\n", &lines[1..], more.unwrap_or_default()));
        Err(Failure::Unreadable(Vec::new()))
    }

    fn claims_json(&self, claims: &[Claim]) -> Value {
        let claim = |claim: &Claim| {
            json!({
                "depth": claim.depth,
                "text": claim.text,
                "total_ns": self.amount(claim.total),
                "count": claim.count,
                "begin_ns": self.time(claim.times.start),
                "end_ns": self.time(claim.times.end),
                "evidence": claim.evidence,
            })
        };
        claims.iter().map(claim).collect()
    }

    fn write_claims(&self, claims: &[Claim], console: &mut Console) -> io::Result<()> {
        for claim in claims {
            writeln!(
                console,
                "{}{}",
                "  ".repeat(claim.depth),
                for_terminal(&claim.text)
            )?;
        }
        for claim in claims {
            let line = format!(
                "  * {}  {}",
                self.span(&claim.times),
                for_terminal(&claim.evidence)
            );
            writeln!(console, "{}", console.dim(&line))?;
        }
        Ok(())
    }

    fn answer(
        &self,
        history: &mut History,
        thread: TrackId,
        range: Range<i64>,
    ) -> Result<(), Failure> {
        let answer = history
            .why(self.system, thread, range.clone())
            .map_err(history_failed)?;
        let mut console = Console::new(&self.arguments.output, true);
        match self.arguments.output.format {
            Format::Text => self.write_answer(
                &history.cast.label(ThreadId::Track(thread)),
                &range,
                &answer,
                &mut console,
            )?,
            _ => {
                let head = self.answer_json(&history.cast.timeline, thread, &range, &answer);
                self.write_path(history, (thread, range), &head, &mut console)?;
            }
        }
        drop(console);
        reading::say_notes(&answer.notes);
        Ok(())
    }

    fn write_answer(
        &self,
        label: &str,
        range: &Range<i64>,
        answer: &Answer,
        console: &mut Console,
    ) -> io::Result<()> {
        let states = answer.times_by_state().into_iter();
        let states =
            Vec::from_iter(states.map(|(state, time)| format!("{state} {}", duration(time))));
        let title = format!(
            "{}, {} from {}",
            for_terminal(label),
            duration(range.end.abs_diff(range.start)),
            self.span(range)
        );
        writeln!(console, "{}\n{}", console.bold(&title), states.join(", "))?;
        for claims in answer.all_paragraphs() {
            writeln!(console)?;
            self.write_claims(claims, console)?;
        }
        answer
            .rest
            .iter()
            .try_for_each(|rest| writeln!(console, "\n{rest}"))
    }

    fn answer_json(
        &self,
        timeline: &Timeline,
        thread: TrackId,
        range: &Range<i64>,
        answer: &Answer,
    ) -> Value {
        let track = |id: TrackId| &timeline.tracks[id as usize];
        let rivals = answer.held_off_by.iter().map(|rival| {
            let track = track(rival.thread);
            json!({ "tid": track.number, "name": name_of(track), "ns": self.amount(rival.total), "priority": rival.priority })
        });
        let mut whole = json!({
            "tid": track(thread).number,
            "name": name_of(track(thread)),
            "begin_ns": self.time(range.start),
            "end_ns": self.time(range.end),
        });
        for (state, time) in STATES.iter().zip(answer.states) {
            whole[format!("{state}_ns")] = self.amount(time);
        }
        whole["causes"] = answer
            .paragraphs
            .iter()
            .map(|claims| self.claims_json(claims))
            .collect();
        whole["inversions"] = self.claims_json(&answer.inversions);
        whole["held_off_by"] = rivals.collect();
        whole["notes"] = answer.notes.clone().into();
        whole["warnings"] = timeline.warnings.clone().into();
        whole
    }

    /// The command that goes deeper.
    fn command(&self, timeline: &Timeline, finding: &Finding, window: &Range<i64>) -> String {
        let (arguments, track) = (self.arguments, &timeline.tracks[finding.thread as usize]);
        let mut command = format!(
            "sillage why {}",
            shell::traces(&arguments.traces.paths, &arguments.input, "")
        );
        let namesakes = timeline
            .tracks
            .iter()
            .filter(|it| it.kind == track.kind && it.number == track.number);
        let is_shared = namesakes.count() > 1;
        command += &format!(
            " --thread {}",
            if is_shared {
                shell::word(&track.label())
            } else {
                track.number.to_string()
            }
        );
        let bounds = match finding.at {
            Some(at) => vec![("--at", at)],
            None if is_shared || *window != (timeline.begin..timeline.end) => {
                vec![
                    ("--begin", window.start.max(track.begin)),
                    ("--end", window.end.min(track.end)),
                ]
            }
            None => Vec::new(),
        };
        // A delay from the first event means the same whatever --tz and --clock were.
        let first = self.system.recording.first_time().unwrap_or(timeline.begin);
        for (flag, time) in bounds {
            let delay = time.saturating_sub(first).max(0);
            command += &format!(
                " {flag} +{}.{:09}s",
                delay / NANOS_PER_SECOND,
                delay % NANOS_PER_SECOND
            );
        }
        command
    }

    fn overview(&self, history: &mut History, window: Range<i64>) -> Result<(), Failure> {
        let timeline = &history.cast.timeline;
        let window = window.start.max(timeline.begin)..window.end.min(timeline.end);
        let (findings, mut notes) = history
            .findings(self.system, window.clone(), self.arguments.limit)
            .map_err(history_failed)?;
        let (timeline, output) = (&history.cast.timeline, &self.arguments.output);
        match rows::why_no_threads(timeline) {
            Some(cause) => notes = vec![cause],
            None if window.is_empty() => {
                notes = vec![outside::range(timeline.begin, timeline.end, self.times)];
            }
            None if findings.is_empty() => {
                notes.insert(0, "no thread is seen to wait long for a CPU, a lock or a disk; --thread explains any one of them".into());
            }
            None => {}
        }
        let row = |finding: &Finding| {
            let track = &timeline.tracks[finding.thread as usize];
            json!({
                "kind": finding.kind,
                "tid": track.number,
                "name": name_of(track),
                "total_ns": self.amount(finding.total),
                "text": Vec::from_iter(finding.claims.iter().map(|it| it.text.as_str())).join(" "),
                "command": self.command(timeline, finding, &window),
                "claims": self.claims_json(&finding.claims),
            })
        };
        let (rows, mut console) = (
            Vec::from_iter(findings.iter().map(row)),
            Console::new(output, true),
        );
        match output.format {
            Format::Text => {
                for (place, finding) in findings.iter().enumerate() {
                    write!(console, "{}", if place > 0 { "\n" } else { "" })?;
                    self.write_claims(&finding.claims, &mut console)?;
                    let command = self.command(timeline, finding, &window);
                    writeln!(console, "  $ {}", console.bold(&for_terminal(&command)))?;
                }
            }
            format => {
                let whole = |rows: Vec<Value>| json!({ "notes": notes, "warnings": timeline.warnings, "rows": rows });
                console.rows(format, FINDING_COLUMNS, rows, whole)?;
            }
        }
        drop(console);
        reading::say_notes(&notes);
        Ok(())
    }
}

fn name_of(track: &Track) -> Option<&str> {
    Some(track.name.as_str()).filter(|name| !name.is_empty())
}
