//! `sillage info`.

pub mod instructions;
mod next;

use std::collections::BTreeSet;
use std::io::{self, Write};

use clap::Args;
use indicatif::HumanCount;
use serde_json::{Map, Value, json};
use sillage_flow::Flow;
use sillage_model::words::{self, count};
use sillage_model::{EventClass, Severity, Stream, Trace};
use sillage_render::Times;
use sillage_render::escape::for_terminal;
use sillage_system::map::{Suggestion, suggest};
use sillage_system::{Summary, System};
use sillage_timeline::{Missing, Recorder, View, larger_buffers, rtos_views};

use crate::Outcome;
use crate::args::{Format, Output, TimeArgs, Traces};
use crate::console::Console;
use crate::input::Input;
use crate::report::{self, Status};

/// Event names in the text, without `--all`.
const LISTED: usize = 15;

/// Each key of `platform`, and the label that its fact has in text.
const PLATFORM_KEYS: [(&str, &str); 9] = [
    ("tracer", "tracer"),
    ("kernel", "kernel"),
    ("arch", "architecture"),
    ("state_layout", "prev_state layout"),
    ("record_version", "version"),
    ("revision", "source"),
    ("bsp", "bsp"),
    ("tools", "tools"),
    ("counter_frequency", "counter"),
];

/// Say what a trace is: its tracer, kernel, span, CPUs, events and losses.
#[derive(Args)]
pub struct Info {
    #[command(flatten)]
    traces: Traces,
    /// List every event name, not only the most frequent.
    #[arg(long)]
    all: bool,
    /// Print only a map for --map, guessed from the names of the trace's events and fields.
    #[arg(long, conflicts_with_all = ["all", "format"])]
    suggest_map: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: Input,
}

struct Facts<'a> {
    system: &'a System,
    summary: Summary,
    times: Times,
    flows: Vec<Flow>,
}

impl Info {
    pub fn run(self) -> Outcome {
        let (system, spools) = self.input.open(&self.traces.paths)?;
        let (flows, more) = instructions::open(&system.recording, &spools, &self.input);
        let mut notices = [&system.recording.notices[..], &more].concat();
        notices.retain(|notice| !instructions::is_pointer(notice));
        let status = report::show_briefly(&notices);
        if self.suggest_map {
            let map =
                super::maps::suggestion(&system).unwrap_or_else(|| suggest(&system.recording, 0));
            io::stdout().write_all(map.text.as_bytes())?;
            return Ok(status);
        }
        let times = self.time.of(&system.recording);
        let (summary, _) = super::summarize(
            &system,
            self.input.jobs.count(),
            |(), _| {},
            |gap| {
                let notice = report::notice_of(gap, &times);
                if notice.severity > Severity::Warning {
                    report::show(&notice);
                }
            },
        );
        summary
            .doubts(&system)
            .iter()
            .for_each(|doubt| report::say(Severity::Warning, doubt));
        let status = status.max(Status::damaged_if(summary.damaged > 0));
        let (facts, mut console) = (
            Facts {
                system: &system,
                summary,
                times,
                flows,
            },
            Console::new(&self.output, self.all),
        );
        match self.output.format {
            Format::Text => {
                facts.write_overview(&mut console)?;
                facts.write_counts(&mut console, if self.all { usize::MAX } else { LISTED })?;
                facts.write_views(&mut console)?;
                facts.write_next(&mut console, &self.traces.paths, &self.input)?;
                facts.write_suggestion(&mut console)?;
            }
            Format::Csv => {
                let rows = facts
                    .counts()
                    .into_iter()
                    .map(|(name, count)| json!({ "name": name, "count": count }));
                console.csv(&["name", "count"], &rows.collect::<Vec<_>>())?;
            }
            format => console.json(&facts.as_json(&self.output), format)?,
        }
        Ok(status)
    }
}

/// Such as `CPUs 0-3, 8`.
pub fn cpu_list(cpus: &BTreeSet<u32>) -> String {
    let cpus: Vec<_> = cpus.iter().copied().collect();
    let run = |run: &[u32]| {
        if let [first, .., last] = run {
            format!("{first}-{last}")
        } else {
            run[0].to_string()
        }
    };
    let runs: Vec<_> = cpus
        .chunk_by(|cpu, next| cpu + 1 == *next)
        .map(run)
        .collect();
    match cpus.len() {
        0 => "no CPU numbers".into(),
        1 => format!("CPU {}", runs[0]),
        _ => format!("CPUs {}", runs.join(", ")),
    }
}

pub fn losses(summary: &Summary) -> Option<String> {
    let counted = [
        (summary.lost_events, "event"),
        (summary.lost_packets, "whole packet"),
    ];
    let counted = (counted.into_iter())
        .filter(|lost| lost.0 > 0)
        .map(|(number, what)| count(number, what));
    let places = summary.uncounted_losses;
    let uncounted =
        (places > 0).then(|| format!("an unknown number of events in {}", count(places, "place")));
    counted
        .chain(uncounted)
        .reduce(|first, second| format!("{first} and {second}"))
}

/// Every key is there, and is null if its fact is unknown or does not apply.
fn platform_json(facts: &[(&str, String)]) -> Value {
    let members = PLATFORM_KEYS.map(|(key, label)| {
        let text = facts.iter().find(|it| it.0 == label).map(|it| &it.1);
        let known = text.filter(|text| text.split(' ').next() != Some("unknown"));
        (key.to_owned(), json!(known))
    });
    Value::Object(Map::from_iter(members))
}

fn write_row(console: &mut Console, label: &str, text: &str) -> io::Result<()> {
    writeln!(
        console,
        "{} {}",
        console.bold(&format!("{label:<14}")),
        for_terminal(text)
    )
}

impl Facts<'_> {
    fn streams_of(&self, trace: usize) -> impl Iterator<Item = &Stream> {
        self.system
            .recording
            .streams
            .iter()
            .filter(move |stream| stream.trace == trace)
    }

    fn flow_of(&self, trace: &Trace) -> Option<&Flow> {
        self.flows.iter().find(|flow| flow.path == trace.paths[0])
    }

    /// False for a recording that has instructions, and nothing to tell of events.
    fn is_about_events(&self) -> bool {
        let summary = &self.summary;
        self.flows.is_empty() || summary.events + summary.damaged > 0 || losses(summary).is_some()
    }

    /// The most frequent first.
    fn counts(&self) -> Vec<(&str, u64)> {
        let mut counts: Vec<_> = self.summary.event_counts(self.system).into_iter().collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }

    fn write_overview(&self, console: &mut Console) -> io::Result<()> {
        for (index, trace) in self.system.recording.traces.iter().enumerate() {
            let more = match trace.paths.len() {
                1 => String::new(),
                folders => format!(" and {}", count(folders as u64 - 1, "more chunk")),
            };
            write_row(
                console,
                "Trace",
                &format!("{}{more}", trace.paths[0].display()),
            )?;
            let streams = count(self.streams_of(index).count() as u64, "stream");
            let bytes = words::bytes(self.streams_of(index).map(|stream| stream.bytes).sum());
            let flow = self.flow_of(trace);
            let is_bare = flow.is_some_and(|flow| flow.format == trace.format);
            let format = match flow {
                _ if is_bare => "a bare stream of packets".into(),
                Some(_) if self.streams_of(index).next().is_none() => trace.format.into(),
                _ => format!("{}, {streams}, {bytes}", trace.format),
            };
            write_row(console, "  format", &format)?;
            if let Some(flow) = flow {
                write_row(console, "  instructions", &instructions::describe(flow))?;
            }
            if is_bare {
                continue;
            }
            let host = trace.env("hostname").map(|host| ("host", host.to_owned()));
            let map = self.system.map_of(index).map(|map| ("map", map.title()));
            let platform = self.system.platforms[index].facts();
            let settings = [("plugin", "current_tracer"), ("clock", "clock")].into_iter();
            let settings = settings.filter_map(|(label, key)| {
                let value = trace.env(key).filter(|&value| value != "nop")?;
                Some((label, value.to_owned()))
            });
            for (label, text) in host.into_iter().chain(platform).chain(settings).chain(map) {
                // Only one word fits the column, and the rest starts the text.
                let (label, rest) = label.split_once(' ').unwrap_or((label, ""));
                write_row(
                    console,
                    &format!("  {label}"),
                    format!("{rest} {text}").trim_start(),
                )?;
            }
        }
        if !self.is_about_events() {
            return Ok(());
        }
        let summary = &self.summary;
        let span = summary.span.map(|(begin, end)| {
            let length = end.abs_diff(begin);
            format!(
                "{}, from {} to {}",
                words::duration(length),
                self.times.text(begin, true),
                self.times.text(end, length / 1_000_000_000 > 40_000)
            )
        });
        write_row(
            console,
            "Span",
            span.as_deref().unwrap_or("unknown: no event has a time"),
        )?;
        let cpus = if summary.cpus.is_empty() {
            String::new()
        } else {
            format!(", on {}", cpu_list(&summary.cpus))
        };
        let kinds = count(summary.event_counts(self.system).len() as u64, "kind");
        write_row(
            console,
            "Events",
            &format!("{} of {kinds}{cpus}", HumanCount(summary.events)),
        )?;
        let lost = losses(summary).map(|lost| format!("the tracer lost {lost}"));
        write_row(
            console,
            "Losses",
            lost.as_deref().unwrap_or("none reported by the tracer"),
        )?;
        if summary.damaged > 0 {
            write_row(
                console,
                "Damage",
                &format!("in {}", count(summary.damaged, "place")),
            )?;
        }
        Ok(())
    }

    fn write_counts(&self, console: &mut Console, listed: usize) -> io::Result<()> {
        let counts = self.counts();
        let Some(&(_, most)) = counts.first() else {
            return Ok(());
        };
        let width = HumanCount(most).to_string().len();
        writeln!(console)?;
        for (name, count) in counts.iter().take(listed) {
            writeln!(
                console,
                "  {:>width$}  {}",
                HumanCount(*count).to_string(),
                for_terminal(name)
            )?;
        }
        if counts.len() > listed {
            writeln!(
                console,
                "  and {} (--all lists them)",
                count((counts.len() - listed) as u64, "more kind")
            )?;
        }
        Ok(())
    }

    /// The name of each, whether the traces support it, and what it takes, in their tracer's terms.
    fn views(&self) -> Vec<(&'static str, bool, Option<String>)> {
        let linux = Recorder::of(self.system).into_iter().flat_map(|recorder| {
            let views = View::all(self.system, recorder).into_iter();
            views.map(move |(view, is_there)| (view.name, is_there, Some(view.command(recorder))))
        });
        let is_unnamed = |class: &EventClass| {
            class.name == "raw_syscalls:sys_enter"
                && !self.system.platform_of(class).knows_architecture()
        };
        let names = self.system.classes().iter().any(is_unnamed).then(|| {
            let how = "the trace does not tell its architecture: give --arch";
            ("system calls' names", false, Some(how.into()))
        });
        let rtos = rtos_views(self.system, |class| self.summary.class_counts()[class] > 0);
        let rtos = (rtos.into_iter())
            .map(|(name, missing)| (name, missing.is_none(), missing.map(|it| it.command)));
        let unmapped = self
            .suggestion()
            .map(|_| ("threads", false, Some(Missing::map().command)));
        let flow = (!self.flows.is_empty()).then_some(("instructions and calls", true, None));
        let all = flow.into_iter().chain(linux).chain(names);
        all.chain(rtos).chain(unmapped).collect()
    }

    fn suggestion(&self) -> Option<Suggestion> {
        super::maps::suggestion(self.system).filter(|_| self.is_about_events())
    }

    /// The text of a map, if the trace lacks one and its events' names make one plain.
    fn suggested_map(&self) -> Option<String> {
        let suggestion = self.suggestion()?;
        suggestion.has_switch.then_some(suggestion.text)
    }

    fn write_suggestion(&self, console: &mut Console) -> io::Result<()> {
        let Some(map) = self.suggested_map() else {
            return Ok(());
        };
        let title = "No built-in map fits this trace. This one may:";
        writeln!(console, "\n{}\n", console.bold(title))?;
        console.write_all(map.as_bytes())
    }

    fn write_views(&self, console: &mut Console) -> io::Result<()> {
        writeln!(console)?;
        let (supported, missing): (Vec<_>, Vec<_>) = self
            .views()
            .into_iter()
            .partition(|&(_, is_supported, _)| is_supported);
        if !supported.is_empty() {
            let names: Vec<_> = supported.iter().map(|&(name, ..)| name).collect();
            write_row(console, "Can show", &names.join(", "))?;
        }
        let width = missing
            .iter()
            .map(|(name, ..)| name.len())
            .max()
            .unwrap_or(0);
        for (index, (name, _, how)) in missing.iter().enumerate() {
            let label = if index == 0 { "Cannot show" } else { "" };
            let how = how.as_deref().unwrap_or_default();
            let programs = ["lttng ", "perf ", "trace-cmd "];
            let link = if programs.iter().any(|program| how.starts_with(program)) {
                "to record that: "
            } else {
                ""
            };
            write_row(console, label, &format!("{name:<width$}  {link}{how}"))?;
        }
        if losses(&self.summary).is_some() {
            let advice = match larger_buffers(self.system) {
                Some(how) => format!("record with larger buffers: {how}"),
                None => "record fewer events, or with larger buffers".into(),
            };
            write_row(console, "To lose less", &advice)?;
        }
        Ok(())
    }

    fn as_json(&self, output: &Output) -> Value {
        let Self {
            system,
            summary,
            times,
            ..
        } = self;
        let (begin, end) = summary.span.unzip();
        let time = |time: Option<i64>| output.big(time.map(|time| times.nanoseconds(None, time)));
        let traces = system.recording.traces.iter().enumerate().map(|(index, trace)| {
            json!({
                "paths": trace.paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
                "format": trace.format,
                "streams": self.streams_of(index).count(),
                "bytes": self.streams_of(index).map(|stream| stream.bytes).sum::<u64>(),
                "instruction_trace": self.flow_of(trace).map(instructions::as_json),
                "platform": platform_json(&system.platforms[index].facts()),
                "map": system.map_of(index).map(|map| map.title()),
                "env": trace.env.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect::<Map<_, _>>(),
            })
        });
        let views = self.views().into_iter().map(|(name, is_supported, how)| {
            json!({ "name": name, "supported": is_supported, "record_with": how })
        });
        json!({
            "events": summary.events,
            "begin_ns": time(begin),
            "end_ns": time(end),
            "lost_events": summary.lost_events,
            "lost_packets": summary.lost_packets,
            "uncounted_losses": summary.uncounted_losses,
            "damaged_places": summary.damaged,
            "cpus": summary.cpus,
            "traces": traces.collect::<Vec<_>>(),
            "views": views.collect::<Vec<_>>(),
            "suggested_map": self.suggested_map(),
            "event_counts": summary.event_counts(system),
        })
    }
}
