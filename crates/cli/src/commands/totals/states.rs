//! `sillage report threads` and `sillage report cpus`.

mod rtos;

use std::io;

use serde_json::{Value, json};
use sillage_model::Severity;
use sillage_model::words::{count, duration};
use sillage_render::Times;
use sillage_render::escape::for_terminal;
use sillage_timeline::{CpuTotals, Topic, TrackId, TrackKind};

use super::{Kind, Report, Sort};
use crate::Outcome;
use crate::args::{Format, Output};
use crate::commands::reading::Reading;
use crate::commands::reading::say_notes;
use crate::commands::rows::Rows;
use crate::console::Console;
use crate::report;

const THREAD_COLUMNS: &[&str] = &[
    "tid",
    "pid",
    "name",
    "switch_ins",
    "migrations",
    "running_ns",
    "runnable_ns",
    "sleeping_ns",
    "blocked_ns",
    "unknown_ns",
    "begin_ns",
    "end_ns",
    "user_ns",
    "kernel_ns",
    "interrupted_ns",
    "stopped_ns",
    "zombie_ns",
    "host",
    "not_running_ns",
];
const CPU_COLUMNS: &[&str] = &[
    "cpu",
    "switches",
    "busy_ns",
    "irq_ns",
    "softirq_ns",
    "trap_ns",
    "idle_ns",
    "unknown_ns",
    "host",
    "between_threads_ns",
];

pub fn run(report: Report) -> Outcome {
    let (system, _spools) = report.input.open_for_states(&report.traces.paths)?;
    let times = report.time.of(&system.recording);
    let mut reading = Reading::new(&system, &times, report.input.jobs.count());
    let mut rows = report.rows.read(&mut reading)?;
    rows.threads.sort_by_cached_key(|&id| {
        std::cmp::Reverse(rows.totals.thread(id).map(|sums| {
            match report.sort.unwrap_or(Sort::Running) {
                Sort::Runnable => sums.runnable,
                Sort::Sleeping => sums.sleeping,
                Sort::Blocked => sums.blocked,
                Sort::SwitchIns => sums.switch_ins,
                Sort::Migrations => sums.migrations,
                _ => sums.running,
            }
        }))
    });
    if rows.names_threads {
        rows.cpus.retain(|cpu| {
            rows.threads
                .iter()
                .any(|&thread| rows.totals.cpus_of(thread).contains(cpu))
        });
    }
    let (kind, ids, columns) = match report.kind {
        Kind::Cpus => (
            TrackKind::Cpu,
            &rows.cpus[..if rows.window.is_empty() {
                0
            } else {
                rows.cpus.len()
            }],
            CPU_COLUMNS,
        ),
        _ => (TrackKind::Thread, &rows.threads[..], THREAD_COLUMNS),
    };
    let listed = &ids[..ids.len().min(report.limit.unwrap_or(usize::MAX))];
    let table = Table {
        rows: &rows,
        times: &times,
        output: &report.output,
    };
    let objects = listed.iter().filter_map(|&id| {
        if kind == TrackKind::Cpu {
            Some(table.cpu(id))
        } else {
            table.thread(id)
        }
    });
    let mut console = Console::new(&report.output, true);
    match report.output.format {
        Format::Text if listed.is_empty() => {}
        Format::Text if rows.is_rtos && kind == TrackKind::Cpu => {
            table.write_rtos_cpus(listed, &mut console)?
        }
        Format::Text if rows.is_rtos => table.write_rtos_threads(listed, &mut console)?,
        Format::Text if kind == TrackKind::Cpu => table.write_cpus(listed, &mut console)?,
        Format::Text => table.write_threads(listed, &mut console)?,
        format => console.rows(format, columns, objects.collect(), |rows| {
            table.whole(kind, rows)
        })?,
    }
    drop(console);
    if ids.is_empty() {
        report::say(Severity::Note, &rows.why_empty(kind, &times));
    } else {
        table.say_caveats(kind);
    }
    Ok(reading.status)
}

struct Table<'a> {
    rows: &'a Rows,
    times: &'a Times,
    output: &'a Output,
}

/// The first column is text, and the others are numbers.
fn write_aligned(header: &[&str], rows: &[Vec<String>], console: &mut Console) -> io::Result<()> {
    crate::commands::table::write(header, |column| column == 0, rows, console)
}

impl Table<'_> {
    fn time(&self, time: i64) -> Value {
        self.output.big(Some(self.times.nanoseconds(None, time)))
    }

    fn host(&self, id: TrackId) -> &str {
        let timeline = &self.rows.timeline;
        &timeline.machines[timeline.tracks[id as usize].machine]
    }

    fn label(&self, id: TrackId) -> String {
        let label = self.rows.timeline.tracks[id as usize].label();
        for_terminal(&if self.rows.timeline.machines.len() > 1 {
            format!("{}: {label}", self.host(id))
        } else {
            label
        })
        .into()
    }

    fn whole(&self, kind: TrackKind, rows: Vec<Value>) -> Value {
        let Rows {
            window, timeline, ..
        } = self.rows;
        let bound = |time| {
            if window.is_empty() {
                Value::Null
            } else {
                self.time(time)
            }
        };
        json!({
            "begin_ns": bound(window.start),
            "end_ns": bound(window.end),
            "losses": self.rows.losses(),
            "missing": timeline.missing,
            "notes": self.notes(kind),
            "warnings": timeline.warnings,
            "rows": rows,
        })
    }

    fn thread(&self, id: TrackId) -> Option<Value> {
        let (track, sums) = (
            &self.rows.timeline.tracks[id as usize],
            self.rows.totals.thread(id)?,
        );
        let time = |nanoseconds: u64| self.output.big(Some(nanoseconds));
        Some(json!({
            "tid": track.number,
            "pid": track.pid,
            "name": Some(&track.name).filter(|name| !name.is_empty()),
            "switch_ins": sums.switch_ins,
            "migrations": sums.migrations,
            "running_ns": time(sums.running),
            "runnable_ns": time(sums.runnable),
            "sleeping_ns": time(sums.sleeping),
            "blocked_ns": time(sums.blocked),
            "unknown_ns": time(sums.unknown),
            "begin_ns": self.time(sums.begin),
            "end_ns": self.time(sums.end),
            "user_ns": time(sums.user),
            "kernel_ns": time(sums.kernel),
            "interrupted_ns": time(sums.interrupted),
            "stopped_ns": time(sums.stopped),
            "zombie_ns": time(sums.zombie),
            "host": self.host(id),
            "not_running_ns": time(sums.not_running),
        }))
    }

    fn cpu(&self, id: TrackId) -> Value {
        let (sums, time) = (self.rows.totals.cpu(id), |nanoseconds: u64| {
            self.output.big(Some(nanoseconds))
        });
        json!({
            "cpu": self.rows.timeline.tracks[id as usize].number,
            "switches": sums.switches,
            "busy_ns": time(sums.busy),
            "irq_ns": time(sums.irq),
            "softirq_ns": time(sums.softirq),
            "trap_ns": time(sums.trap),
            "idle_ns": time(sums.idle),
            "unknown_ns": time(sums.unknown + sums.vacant),
            "host": self.host(id),
            "between_threads_ns": time(sums.vacant),
        })
    }

    fn write_threads(&self, ids: &[TrackId], console: &mut Console) -> io::Result<()> {
        let row = |&id: &TrackId| {
            let (sums, pid) = (
                self.rows.totals.thread(id)?,
                self.rows.timeline.tracks[id as usize].pid,
            );
            let [running, runnable, sleeping, blocked, unknown] = [
                sums.running,
                sums.runnable,
                sums.sleeping,
                sums.blocked,
                sums.unknown,
            ]
            .map(duration);
            let pid = pid.map_or("?".into(), |pid| pid.to_string());
            Some(vec![
                self.label(id),
                pid,
                running,
                runnable,
                sleeping,
                blocked,
                unknown,
                sums.switch_ins.to_string(),
                sums.migrations.to_string(),
            ])
        };
        let header = [
            "thread",
            "pid",
            "running",
            "runnable",
            "sleeping",
            "blocked",
            "unknown",
            "switch-ins",
            "migrations",
        ];
        write_aligned(
            &header,
            &ids.iter().filter_map(row).collect::<Vec<_>>(),
            console,
        )
    }

    fn used(&self, sums: &CpuTotals) -> String {
        let whole = self.rows.window.end.abs_diff(self.rows.window.start) as f64;
        match sums.busy + sums.irq + sums.softirq + sums.trap {
            _ if sums.busy + sums.idle == 0 && sums.unknown > 0 => "?".into(),
            used => format!("{:.1}%", 100.0 * used as f64 / whole),
        }
    }

    fn write_cpus(&self, ids: &[TrackId], console: &mut Console) -> io::Result<()> {
        let row = |&id: &TrackId| {
            let sums = self.rows.totals.cpu(id);
            let [busy, irq, softirq, idle, unknown] = [
                sums.busy + sums.trap,
                sums.irq,
                sums.softirq,
                sums.idle,
                sums.unknown + sums.vacant,
            ]
            .map(duration);
            vec![
                self.label(id),
                self.used(&sums),
                busy,
                irq,
                softirq,
                idle,
                unknown,
                sums.switches.to_string(),
            ]
        };
        let header = [
            "", "used", "threads", "IRQ", "softirq", "idle", "unknown", "switches",
        ];
        write_aligned(&header, &ids.iter().map(row).collect::<Vec<_>>(), console)
    }

    /// What the figures cannot tell apart.
    fn say_caveats(&self, kind: TrackKind) {
        if let losses @ 1.. = self.rows.losses() {
            let losses = count(losses as u64, "place");
            report::say(
                Severity::Warning,
                &format!("events are missing in {losses}; what they hide counts as unknown"),
            );
        }
        say_notes(&self.notes(kind));
    }

    /// What to record for the figures that the trace cannot give.
    fn notes(&self, kind: TrackKind) -> Vec<String> {
        let needed: &[_] = if kind == TrackKind::Cpu {
            &[Topic::Switches, Topic::Interrupts]
        } else {
            &[Topic::Wakeups]
        };
        (self.rows.timeline.missing.iter())
            .filter(|missing| needed.contains(&missing.topic))
            .map(|missing| {
                format!(
                    "this trace cannot show {}; {}",
                    missing.what,
                    missing.remedy()
                )
            })
            .collect()
    }
}
