//! Tracks, and the changes of their states.

use serde::{Deserialize, Serialize};

use sillage_model::Event;
use sillage_system::System;

use crate::{Scene, Service, State, Term, Topic, TrackKind, Transfer};

/// An index in [`Timeline::tracks`]. Tracks are numbered as they are first met.
pub type TrackId = u32;

/// A track enters a state, and stays in it until its next change. Two changes at the same time
/// make an interval of no length, which is drawn as a mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub time: i64,
    /// `None` ends the track: it always has such a last change.
    pub state: Option<State>,
    /// As the state's [`Detail`](crate::Detail) says, or [`Change::NO_VALUE`].
    pub value: u32,
    /// The CPU that recorded the event behind the change, or [`Change::NO_CPU`] if none did.
    pub cpu: u16,
    /// For a woken thread, how many nanoseconds earlier its waker acted. Otherwise zero.
    pub lead: u32,
}

impl Change {
    pub const NO_VALUE: u32 = u32::MAX;
    pub const NO_CPU: u16 = u16::MAX;
}

/// Takes each track's changes in time order. Between tracks there is no order: a change may be
/// told long after its time, once a later event has shown it.
pub trait Sink: Send {
    /// Whether it is shown events. They then have their threads and descriptors.
    const SEES_EVENTS: bool = false;

    fn change(&mut self, track: TrackId, change: Change);

    /// The next of [`Timeline::machines`] is this trace's.
    fn added_machine(&mut self, _trace: usize) {}

    /// The next track is this machine's.
    fn added_track(&mut self, _machine: usize) {}

    /// A CPU is given to a thread, or to its idle task.
    fn switch_in(&mut self, _cpu: TrackId, _thread: Option<TrackId>, _time: i64) {}

    /// A thread is moved to another CPU.
    fn migration(&mut self, _thread: TrackId, _time: i64) {}

    /// A handler or a softirq that was seen to begin is seen to end.
    fn served(&mut self, _service: Service, _machine: usize, _cpu: u16, _time: i64) {}

    /// A block device completes a request that it was seen to be given.
    fn completed(&mut self, _transfer: Transfer, _machine: usize, _cpu: u16) {}

    /// Events of a stream are missing, from now or earlier. `end` is `i64::MAX` if it is not known.
    fn lost(&mut self, _stream: usize, _cpu: Option<u32>, _end: i64) {}

    /// Whether the pass is to end early.
    fn is_stopped(&self) -> bool {
        false
    }

    /// Whether it needs the descriptors of events to be named, which takes time.
    fn wants_descriptors(&self) -> bool {
        false
    }

    /// Whether it is to be shown the events of the class with this index.
    fn wants(&self, _class: usize) -> bool {
        false
    }

    /// Comes after the changes that the event causes.
    fn event(&mut self, _event: &Event<'_>, _scene: Scene<'_>) {}
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Track {
    pub kind: TrackKind,
    /// Such as `CPU 2`, `IRQ 4 ttyS0`, `TIMER` or `vdc`; for a thread, the name that it ended
    /// with, which is empty if it was never named. This is text from the trace.
    pub name: String,
    /// The CPU's, interrupt's, vector's or device's number, or the thread's id.
    pub number: i64,
    /// A thread's process, where known.
    pub pid: Option<i64>,
    /// Index in [`Timeline::machines`].
    pub machine: usize,
    /// For a row of spans, their thread. Its own number is their depth.
    pub parent: Option<TrackId>,
    /// A thread with no address space of its own.
    pub is_kernel_thread: bool,
    /// A thread of a trace that is under a map. It has no process, and its id may be an address.
    pub is_rtos_thread: bool,
    /// Whether anything happened on it: a thread ran, a CPU or a resource was busy.
    pub is_active: bool,
    /// The times of its first and last changes.
    pub begin: i64,
    pub end: i64,
}

/// A stretch in which events of one CPU are missing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub machine: usize,
    pub cpu: Option<u32>,
    pub begin: i64,
    pub end: i64,
    /// Such as `the tracer discarded 834 events`.
    pub cause: String,
    pub is_damage: bool,
}

/// Rows or states that the trace lacks the events for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Missing {
    pub topic: Topic,
    pub what: String,
    pub events: String,
    /// The command that records them, or what else to do.
    pub command: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    /// The times of the first and the last event. Every change is within them.
    pub begin: i64,
    pub end: i64,
    pub events: u64,
    /// One for each kernel trace, named after its host. A name that recurs is numbered: `box (2)`.
    pub machines: Vec<String>,
    /// For each machine, its index in the recording's traces.
    pub machine_traces: Vec<usize>,
    pub tracks: Vec<Track>,
    /// What [`Detail::Label`](crate::Detail::Label) values stand for: the names of system calls.
    pub labels: Vec<String>,
    /// By their beginning.
    pub losses: Vec<Loss>,
    pub missing: Vec<Missing>,
    pub legend: Vec<Term>,
    /// Why the states may be wrong: the switches contradict the way that `prev_state` is read, or
    /// a limit was passed.
    #[serde(default)]
    pub warnings: Vec<String>,
}

/// Rows under one heading.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Group {
    /// Such as `CPUs` or `bash 146`. This is text from the trace.
    pub title: String,
    pub tracks: Vec<TrackId>,
}

impl Track {
    pub fn new(kind: TrackKind, machine: usize, number: i64, name: String, begin: i64) -> Self {
        Self {
            kind,
            name,
            number,
            pid: None,
            machine,
            parent: None,
            is_kernel_thread: false,
            is_rtos_thread: false,
            is_active: false,
            begin,
            end: begin,
        }
    }

    /// What a row is called: for a thread, `name/id`.
    pub fn label(&self) -> String {
        let (id, name) = (self.number, self.name.as_str());
        match (self.kind, name) {
            _ if self.is_rtos_thread => {
                let name = Some(name.trim_end()).filter(|name| !name.is_empty());
                match (
                    name.unwrap_or("(unnamed)"),
                    sillage_system::shows_in_hex(id),
                ) {
                    (name, true) => format!("{name}/{id:#010x}"),
                    (name, false) => format!("{name}/{id}"),
                }
            }
            (TrackKind::Thread, "") => format!("(not yet named)/{id}"),
            (TrackKind::Thread, name) => format!("{name}/{id}"),
            (_, name) => name.into(),
        }
    }
}

impl Timeline {
    pub fn term(&self, state: State) -> Option<&Term> {
        self.legend.iter().find(|term| term.state == state)
    }

    /// The machine of this trace. One that has no states, such as one of user space, is added.
    pub fn machine_for(&mut self, system: &System, trace: usize) -> usize {
        let known = self.machine_traces.iter().position(|&own| own == trace);
        known.unwrap_or_else(|| {
            self.machine_traces.push(trace);
            self.machines = crate::build::machine_names(system, &self.machine_traces);
            self.machines.len() - 1
        })
    }

    /// Adds the states of spans to the legend, and that of a thread which has nothing else.
    pub fn list_spans(&mut self) {
        if self.tracks.iter().all(|track| track.kind != TrackKind::Cpu) {
            self.legend.clear();
        }
        for state in [
            State::Unknown,
            State::Span,
            State::SpanUnfinished,
            State::NoSpan,
        ] {
            if self.term(state).is_none() {
                self.legend.push(Term::of(state));
            }
        }
        self.legend.sort_by_key(|term| term.state);
    }

    /// As the legend calls it.
    pub fn name_of(&self, state: State) -> &str {
        self.term(state)
            .map_or(state.info().name, |term| &term.name)
    }

    /// All tracks in the order in which they are shown: resources, then threads by process, the
    /// kernel's last.
    pub fn groups(&self) -> Vec<Group> {
        let section = |track: &Track| match track.kind {
            TrackKind::Cpu | TrackKind::Frequency => (0, 0),
            TrackKind::Irq => (1, 0),
            TrackKind::Softirq => (2, 0),
            TrackKind::Trap => (3, 0),
            TrackKind::Disk => (4, 0),
            TrackKind::Thread if track.is_rtos_thread => (8, 0),
            TrackKind::Thread if track.is_kernel_thread => (7, 0),
            TrackKind::Thread | TrackKind::Span => track.pid.map_or((6, 0), |pid| (5, pid)),
        };
        // A row of spans goes where its thread does.
        let owner = |(id, track): (TrackId, &Track)| {
            (id, &self.tracks[track.parent.unwrap_or(id) as usize])
        };
        let mut order: Vec<_> = (0..).zip(&self.tracks).map(owner).collect();
        order.sort_by_key(|&(id, track)| {
            let own = &self.tracks[id as usize];
            (
                track.machine,
                section(track),
                track.number,
                track.kind,
                track.begin,
                own.parent.unwrap_or(id),
                own.parent.map(|_| own.number),
            )
        });
        let is_together = |(_, a): &(TrackId, &Track), (_, b): &(TrackId, &Track)| {
            (a.machine, section(a)) == (b.machine, section(b))
        };
        let group = |members: &[(TrackId, &Track)]| {
            let first = members[0].1;
            let title = match section(first) {
                (5, pid) => {
                    let leader = members
                        .iter()
                        .find(|(_, track)| track.number == pid)
                        .map_or(first, |m| m.1);
                    format!(
                        "{} {pid}",
                        if leader.name.is_empty() {
                            "Process"
                        } else {
                            &leader.name
                        }
                    )
                }
                (section, _) => SECTIONS[section].into(),
            };
            let host = self
                .machines
                .get(first.machine)
                .filter(|_| self.machines.len() > 1);
            let title = host.map_or(title.clone(), |host| format!("{host}: {title}"));
            Group {
                title,
                tracks: members.iter().map(|&(id, _)| id).collect(),
            }
        };
        order.chunk_by(is_together).map(group).collect()
    }
}

const SECTIONS: [&str; 9] = [
    "CPUs",
    "Interrupts",
    "Softirqs",
    "Traps",
    "Block devices",
    "",
    "Threads of unknown processes",
    // The page knows this group by its title: see web/src/logic/sections.ts.
    "Kernel threads",
    "Threads",
];
