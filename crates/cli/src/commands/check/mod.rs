//! `sillage check`.

pub(super) mod ctf_traces;
mod dump;

use std::io::Write;

use clap::Args;
use serde_json::{Value, json};
use sillage_flow::Tally;
use sillage_model::words::count;
use sillage_model::{Gap, Inspection, Inspector, Notice, Place, Severity};
use sillage_system::Summary;

use super::info::instructions;
use crate::Outcome;
use crate::args::{Format, Output, TimeArgs, Traces};
use crate::console::Console;
use crate::input::Input;
use crate::report::{self, Failure, Status};

/// Findings that machine-readable output lists. Standard error has them all.
const LISTED: usize = 10_000;
const COLUMNS: [&str; 7] = [
    "file", "line", "offset", "severity", "code", "message", "help",
];

/// Decode every field of every event and any instruction trace, and report damage.
///
/// Exits with 1 if the trace is damaged or departs from its specification. What the tracer itself
/// lost is counted, and is no failure.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage check trace
  sillage check --dump trace --limit 3
  sillage check --dump trace/stream_0 --offset 4096")]
pub struct Check {
    #[command(flatten)]
    traces: Traces,
    #[command(flatten)]
    dump: dump::DumpArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: Input,
}

#[derive(Default)]
struct Findings {
    errors: u64,
    departures: u64,
    rows: Vec<Value>,
    /// Of all the instruction traces, if there are any.
    flow: Option<Tally>,
}

impl Findings {
    fn add(&mut self, notice: &Notice) {
        self.errors += u64::from(notice.severity == Severity::Error);
        self.departures += u64::from(notice.severity == Severity::Departure);
        let (line, offset) = match &notice.place {
            Place::Whole => (None, None),
            Place::Offset(offset) => (None, Some(*offset)),
            Place::Text(excerpt) => (Some(excerpt.line), None),
        };
        if self.rows.len() < LISTED {
            self.rows.push(json!({
                "file": notice.path.to_string_lossy(),
                "line": line,
                "offset": offset,
                "severity": report::word_for(notice.severity),
                "code": notice.code,
                "message": notice.message,
                "help": notice.help,
            }));
        }
    }

    fn report(&mut self, notice: &Notice) {
        report::show(notice);
        self.add(notice);
    }

    fn is_sound(&self) -> bool {
        self.errors == 0 && self.departures == 0
    }
}

impl Check {
    pub fn run(self) -> Outcome {
        let mut findings = Findings::default();
        self.dump.refuse_pipes(&self.traces.paths)?;
        let (system, spools) = match self.input.open_to_check(&self.traces.paths) {
            Err(Failure::Unreadable(notices))
                if self.output.format != Format::Text && !self.dump.is_wanted() =>
            {
                notices.iter().for_each(|notice| findings.report(notice));
                return self.write(findings, None, None).map(|_| Status::Failed);
            }
            opened => opened?,
        };
        let dump = self
            .dump
            .prepare(&system.recording, &self.traces.paths, &self.input)?;
        let mut gaps = Vec::new();
        (system.recording.notices.iter())
            .filter(|notice| !instructions::is_pointer(notice))
            .for_each(|notice| findings.report(notice));
        let (times, inspector) = (
            self.time.of(&system.recording),
            Inspector::new(system.classes()),
        );
        let inspect = |found: &mut Inspection, batch: &_| inspector.inspect(batch, found);
        let (summary, inspections) =
            super::summarize(&system, self.input.jobs.count(), inspect, |gap| {
                let notice = report::notice_of(gap, &times);
                if notice.severity > Severity::Warning {
                    findings.report(&notice);
                    gaps.extend(dump.is_some().then(|| gap.clone()));
                }
            });
        let (flows, notices) = instructions::open(&system.recording, &spools, &self.input);
        notices.iter().for_each(|notice| findings.report(notice));
        for flow in &flows {
            let mut tally = Tally::default();
            let buffers = flow.count(self.input.jobs.count());
            buffers.iter().for_each(|buffer| tally.add(buffer));
            let notices = tally.faults.notices(flow);
            notices.iter().for_each(|notice| findings.report(notice));
            findings.flow.get_or_insert_default().add(&tally);
        }
        drop(spools);
        let mut inspection = Inspection::default();
        inspections
            .into_iter()
            .for_each(|part| inspection.add(part));
        let path = &self.traces.paths[0];
        if inspection.odd_texts > 0 {
            let message = format!(
                "text is not UTF-8 in {}",
                count(inspection.odd_texts, "field")
            );
            findings.report(&Notice::new(Severity::Note, "not-utf8", path, message));
        }
        for doubt in summary.doubts(&system) {
            findings.report(&Notice::new(Severity::Warning, "state-layout", path, doubt));
        }
        let is_damaged = findings.errors > 0;
        let status = self.write(
            findings,
            Some((&summary, inspection)),
            dump.map(|dump| (dump, gaps)),
        )?;
        if is_damaged {
            super::lint::suggest(&system.recording, &self.traces.paths, &self.input);
        }
        Ok(status)
    }

    fn write(
        &self,
        findings: Findings,
        decoded: Option<(&Summary, Inspection)>,
        dump: Option<(dump::Dump<'_>, Vec<Gap>)>,
    ) -> Outcome {
        let status = Status::damaged_if(!findings.is_sound());
        let totals = decoded.map(|(all, inspection)| {
            [
                all.events,
                inspection.fields,
                all.lost_events,
                all.lost_packets,
            ]
        });
        let [events, fields, lost_events, lost_packets] = totals.unwrap_or_default();
        let mut whole = json!({
            "ok": findings.is_sound(),
            "events": events,
            "fields": fields,
            "lost_events": lost_events,
            "lost_packets": lost_packets,
            "uncounted_losses": decoded.map_or(0, |(all, _)| all.uncounted_losses),
            "instructions": findings.flow.as_ref().map(|flow| flow.instructions),
            "flow_errors": findings.flow.as_ref().map(|flow| flow.faults.errors()),
            "errors": findings.errors,
            "departures": findings.departures,
        });
        let mut console = Console::new(&self.output, dump.is_some());
        if let Some((dump, gaps)) = dump {
            dump.write(&gaps, &whole, &self.output, &mut console)?;
            if self.output.format != Format::Text {
                return Ok(status);
            }
        }
        match self.output.format {
            Format::Text => {
                let faults = [
                    (findings.errors, "error", ""),
                    (findings.departures, "departure", " from the specification"),
                ];
                let faults = faults
                    .into_iter()
                    .filter(|fault| fault.0 > 0)
                    .map(|(n, what, more)| count(n, what) + more);
                let verdict = if findings.is_sound() {
                    "No damage".into()
                } else {
                    faults.collect::<Vec<_>>().join(", ")
                };
                let of_events =
                    format!("{} with {}", count(events, "event"), count(fields, "field"));
                let amount = match findings
                    .flow
                    .as_ref()
                    .map(|it| count(it.instructions, "instruction"))
                {
                    None => of_events,
                    Some(of_flow) if events == 0 => of_flow,
                    Some(of_flow) => format!("{of_events}, and {of_flow}"),
                };
                writeln!(console, "{}. Decoded {amount}.", console.bold(&verdict))?;
                if let Some(errors @ 1..) = findings.flow.as_ref().map(|it| it.faults.errors()) {
                    writeln!(
                        console,
                        "The flow of instructions is lost in {}; `sillage flow --show branches` shows where.",
                        count(errors, "place")
                    )?;
                }
                if let Some(losses) = decoded.and_then(|(all, _)| super::info::losses(all)) {
                    writeln!(
                        console,
                        "The tracer lost {losses} while recording; `sillage print` shows where."
                    )?;
                }
            }
            format => console.rows(format, &COLUMNS, findings.rows, |rows| {
                whole["rows"] = rows.into();
                whole
            })?,
        }
        Ok(status)
    }
}
