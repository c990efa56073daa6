//! What a timeline can show, which events that takes, and how to record them.

use serde::{Deserialize, Serialize};
use sillage_catalog::Rtos;
use sillage_system::System;
use sillage_system::map::Section;

use crate::Missing;
use crate::adapter::Adapter;
use crate::fact::Recorded;

/// Which figures and rows a lack of events bears on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Time,
    Switches,
    Wakeups,
    Interrupts,
    Other,
}

/// Something that a timeline shows if the trace has the events for it.
pub struct View {
    pub name: &'static str,
    topic: Topic,
    /// What else is wrong without it.
    consequence: &'static str,
    events: &'static str,
    /// What LTTng takes to record them.
    arguments: &'static str,
    /// The same for perf and ftrace. Empty if they cannot.
    tracepoints: &'static str,
    is_recorded: fn(&Recorded) -> bool,
}

const VIEWS: [View; 9] = [
    View {
        name: "threads",
        topic: Topic::Switches,
        consequence: ", and what each CPU runs",
        events: "sched_switch",
        arguments: "sched_switch,'sched_process_*'",
        tracepoints: "sched:sched_switch sched:sched_process_* task:*",
        is_recorded: |has| has.switches,
    },
    View {
        name: "every thread",
        topic: Topic::Switches,
        consequence: ", and when the recorded ones get a CPU",
        events: "sched:sched_switch of all threads",
        arguments: "",
        tracepoints: "sched:sched_switch",
        is_recorded: |has| has.switches && !has.only_some_threads,
    },
    View {
        name: "who woke whom",
        topic: Topic::Wakeups,
        consequence: ", and waiting for a CPU apart from sleeping",
        events: "sched_waking, sched_wakeup",
        arguments: "'sched_wak*'",
        tracepoints: "sched:sched_wak*",
        is_recorded: |has| has.waking || has.wakeup,
    },
    View {
        name: "system calls",
        topic: Topic::Other,
        consequence: " apart from user mode",
        events: "syscall_entry_*, syscall_exit_*",
        arguments: "--syscall --all",
        tracepoints: "raw_syscalls:*",
        is_recorded: |has| has.all_calls,
    },
    View {
        name: "interrupts",
        topic: Topic::Interrupts,
        consequence: ", so a wake-up from one is put down to the thread that it stopped",
        events: "irq_handler_entry, irq_handler_exit",
        arguments: "'irq_handler_*,x86_irq_vectors_*'",
        tracepoints: "irq:irq_handler_*",
        is_recorded: |has| has.irqs,
    },
    View {
        name: "softirqs",
        topic: Topic::Interrupts,
        consequence: "",
        events: "irq_softirq_entry, irq_softirq_exit, irq_softirq_raise",
        arguments: "'irq_softirq_*'",
        tracepoints: "irq:softirq_*",
        is_recorded: |has| has.softirqs,
    },
    View {
        name: "page faults",
        topic: Topic::Other,
        consequence: "",
        events: "x86_exceptions_page_fault_*",
        arguments: "'x86_exceptions_*'",
        tracepoints: "exceptions:page_fault_*",
        is_recorded: |has| has.traps,
    },
    View {
        name: "block devices",
        topic: Topic::Other,
        consequence: "",
        events: "block_rq_issue, block_rq_complete",
        arguments: "'block_rq_*'",
        tracepoints: "block:block_rq_*",
        is_recorded: |has| has.disks,
    },
    View {
        name: "threads that never run",
        topic: Topic::Other,
        consequence: ", and the names of disks",
        events: "lttng_statedump_*",
        arguments: "'lttng_statedump_*'",
        tracepoints: "",
        is_recorded: |has| has.dump,
    },
];

/// The program whose command would record a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recorder {
    Lttng,
    Perf,
    TraceCmd,
}

impl Recorder {
    /// That of the first trace that is Linux's, if it names its tracer.
    pub fn of(system: &System) -> Option<Self> {
        let traces = system.recording.traces.iter().enumerate();
        let mut linux = traces.filter(|(index, _)| system.rtos_map(*index).is_none());
        linux.find_map(|(_, trace)| match trace.env("tracer_name")? {
            "perf" => Some(Self::Perf),
            "trace-cmd" | "ftrace" => Some(Self::TraceCmd),
            name => name.starts_with("lttng").then_some(Self::Lttng),
        })
    }

    /// Records what LTTng takes `arguments` for, and the others `tracepoints`.
    pub fn command(self, arguments: &str, tracepoints: &str) -> String {
        let option = |event: &str| match event.contains('*') {
            true => format!(" -e '{event}'"),
            false => format!(" -e {event}"),
        };
        let options: String = tracepoints.split(' ').map(option).collect();
        match self {
            Self::Lttng => format!("lttng enable-event --kernel {arguments}"),
            Self::Perf => format!("perf record -a{options}"),
            Self::TraceCmd => format!("trace-cmd record{options}"),
        }
    }
}

/// How to give the traces' tracer larger buffers, if that is known.
pub fn larger_buffers(system: &System) -> Option<&'static str> {
    let is_rtems = system
        .platforms
        .iter()
        .any(|it| it.rtos() == Some(Rtos::Rtems));
    match Recorder::of(system) {
        _ if is_rtems => Some("raise CONFIGURE_RECORD_PER_PROCESSOR_ITEMS"),
        Some(Recorder::Lttng) => Some("lttng enable-channel --subbuf-size=4M --num-subbuf=8 ..."),
        Some(Recorder::Perf) => Some("perf record -m 16M ..."),
        Some(Recorder::TraceCmd) => Some("trace-cmd record -b 16384 ..."),
        None => None,
    }
}

impl View {
    /// Every view that `recorder` has, and whether `system` supports it. An event that was enabled
    /// counts, even if it never came.
    pub fn all(system: &System, recorder: Recorder) -> Vec<(&'static Self, bool)> {
        let recorded = Adapter::new(system).recorded;
        Self::offered(&recorded, recorder).collect()
    }

    fn offered(
        recorded: &[Recorded],
        recorder: Recorder,
    ) -> impl Iterator<Item = (&'static Self, bool)> {
        let is_partial = recorded
            .iter()
            .any(|has| has.switches && has.only_some_threads);
        let is_offered = move |view: &&Self| match recorder {
            _ if view.arguments.is_empty() => is_partial,
            Recorder::Lttng => true,
            Recorder::Perf | Recorder::TraceCmd => !view.tracepoints.is_empty(),
        };
        let views = VIEWS.iter().filter(is_offered);
        views.map(|view| (view, recorded.iter().any(view.is_recorded)))
    }

    pub fn command(&self, recorder: Recorder) -> String {
        recorder.command(self.arguments, self.tracepoints)
    }
}

/// What the traces that are under a map can show, each with what it lacks if it cannot. A tracer for
/// an RTOS declares every event that it knows, so only the classes for which `occurs` holds count.
pub fn rtos_views(
    system: &System,
    occurs: impl Fn(usize) -> bool,
) -> Vec<(&'static str, Option<Missing>)> {
    use Section::{Blocked, InterruptEntry, InterruptExit, Ready, Switch, SwitchIn};
    const NEEDS: [(&str, Topic, &str, &[Section]); 3] = [
        ("threads", Topic::Switches, "switch", &[Switch, SwitchIn]),
        (
            "why a thread is not running",
            Topic::Wakeups,
            "ready",
            &[Ready, Blocked],
        ),
        (
            "interrupts",
            Topic::Interrupts,
            "interrupt",
            &[InterruptEntry, InterruptExit],
        ),
    ];
    let mut traces = 0..system.recording.traces.len();
    let Some(map) = traces.find_map(|trace| system.rtos_map(trace)) else {
        return Vec::new();
    };
    let view = |(name, topic, key, sections): (&'static str, _, _, &[Section])| {
        let plays =
            |class| (system.role_of(class)).is_some_and(|it| sections.contains(&it.section()));
        let is_there = (0..system.classes().len()).any(|class| plays(class) && occurs(class));
        let named: Vec<_> = sections.iter().flat_map(|&it| map.events(it)).collect();
        let tables: Vec<_> = sections
            .iter()
            .map(|it| format!("[{}]", it.key()))
            .collect();
        let tables = tables.join(", ");
        let (events, how) = match named[..] {
            [] => (
                format!("events in a map's {tables}"),
                format!("trace such events, and name them in a map's {tables} (--map)"),
            ),
            _ => (named.join(", "), format!("trace {}", named.join(", "))),
        };
        let missing = Missing {
            topic,
            what: name.into(),
            events,
            command: map.advice(key).map_or(how, String::from),
        };
        (name, (!is_there).then_some(missing))
    };
    NEEDS.map(view).into()
}

impl Missing {
    /// What a tracer that Sillage knows nothing of lacks.
    pub fn map() -> Self {
        Self {
            topic: Topic::Switches,
            what: "threads".into(),
            events: "an event for each thread switch, with the new thread's id".into(),
            command: "name the event for a thread switch in a map, and add --map FILE; `sillage info TRACE --suggest-map` writes one".into(),
        }
    }

    /// The end of a sentence that tells of it.
    pub fn remedy(&self) -> String {
        match *self == Self::map() {
            true => self.command.clone(),
            false => format!("to record that: {}", self.command),
        }
    }
}

/// `recorded` has one for each trace, and `occurs` one for each class.
pub(crate) fn missing(
    system: &System,
    recorded: &[Recorded],
    occurs: &[bool],
    has_clock: bool,
) -> Vec<Missing> {
    if !has_clock {
        let has_metadata = system
            .recording
            .traces
            .iter()
            .any(|it| it.format.starts_with("CTF"));
        let command = match Recorder::of(system) {
            Some(Recorder::Perf) => "perf record -T",
            Some(Recorder::TraceCmd) => {
                "print the buffer with the options context-info and funcgraph-abstime"
            }
            _ if !has_metadata => "turn on the tracer's time stamps",
            _ => {
                "in the metadata, map the event header's timestamp to a clock; for a time in the payload, name it in a map's [time] (--map)"
            }
        };
        return vec![Missing {
            topic: Topic::Time,
            what: "anything: no event has a time".into(),
            events: "timestamps".into(),
            command: command.into(),
        }];
    }
    let rtos = rtos_views(system, |class| occurs[class]);
    let is_linux = |(trace, has): (usize, &Recorded)| {
        has.switches || system.rtos_map(trace).is_none() && system.platforms[trace].is_linux()
    };
    let has_linux = recorded.iter().enumerate().any(is_linux);
    if !has_linux && rtos.is_empty() {
        let mut missing = Missing::map();
        // A bare instruction trace has no event for a map to name.
        if system.classes().is_empty() {
            missing.command = "perf record -e intel_pt//u, or -e cs_etm//u".into();
        }
        return vec![missing];
    }
    let recorder = Recorder::of(system).unwrap_or(Recorder::Lttng);
    let lacking = View::offered(recorded, recorder).filter(|(_, is_there)| has_linux && !is_there);
    let describe = |(view, _): (&View, _)| Missing {
        topic: view.topic,
        what: [view.name, view.consequence].concat(),
        events: match recorder {
            Recorder::Lttng => view.events.into(),
            _ if view.arguments.is_empty() => view.events.into(),
            _ => view.tracepoints.replace(' ', ", "),
        },
        command: view.command(recorder),
    };
    let rtos = rtos.into_iter().filter_map(|(_, missing)| missing);
    lacking.map(describe).chain(rtos).collect()
}
