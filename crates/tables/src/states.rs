//! The tables of threads and CPUs: each stretch in one state, and their sums.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use sillage_analysis::{Cast, ThreadId};
use sillage_timeline::{Change, Detail, Sink, State, Timeline, Totals, Track, TrackId, TrackKind};

use crate::Scan;
use crate::builder::Cell;
use crate::cases::{HOST, PID, THREAD, name_of, track};
use crate::reading::{Family, Reading};
use crate::table::Kind::{Integer, Text};
use crate::table::{Column, Definition};
use crate::writer::Writer;

const BEGIN: Column = (
    "begin_ns",
    Integer,
    "When the state began, in nanoseconds since the clock's origin.",
);
const DURATION: Column = ("duration_ns", Integer, "How long it lasted.");
const STATE: Column = (
    "state",
    Text,
    "One of those that `sillage explain states` describes.",
);
const TID: Column = ("tid", Integer, "The thread's id.");

pub static THREAD_STATES: Definition = Definition {
    name: "thread_states",
    description: "Each stretch that a thread spent in one state. A thread's own are in time order.",
    family: Family::States,
    columns: &[
        BEGIN,
        DURATION,
        ("cpu", Integer, "The CPU that it was on, if it was running."),
        TID,
        PID,
        THREAD,
        HOST,
        STATE,
        (
            "category",
            Text,
            "running, runnable, sleeping, blocked or unknown; null for a zombie.",
        ),
        (
            "detail",
            Text,
            "The system call that it was in, the interrupt that stopped it, or what woke or preempted it.",
        ),
    ],
};

pub static CPU_STATES: Definition = Definition {
    name: "cpu_states",
    description: "Each stretch that a CPU spent in one state. A CPU's own are in time order.",
    family: Family::States,
    columns: &[
        BEGIN,
        DURATION,
        ("cpu", Integer, "The CPU's number."),
        (
            "tid",
            Integer,
            "The thread that ran, if it was busy with one.",
        ),
        PID,
        THREAD,
        HOST,
        STATE,
        ("detail", Text, "The interrupt that it served."),
    ],
};

pub static THREADS: Definition = Definition {
    name: "threads",
    description: "Each thread, with where its time went. A reused id has a row for each thread.",
    family: Family::States,
    columns: &[
        TID,
        PID,
        ("name", Text, "The one that it ended with."),
        HOST,
        (
            "begin_ns",
            Integer,
            "When it was first known, within the range.",
        ),
        (
            "end_ns",
            Integer,
            "When it was last known, within the range.",
        ),
        (
            "switch_ins",
            Integer,
            "How often it was given a CPU. This and the times are null without thread switches.",
        ),
        (
            "migrations",
            Integer,
            "How often it was moved to another CPU.",
        ),
        (
            "running_ns",
            Integer,
            "On a CPU, with the interrupts that came meanwhile.",
        ),
        ("runnable_ns", Integer, "Waiting for a CPU."),
        (
            "sleeping_ns",
            Integer,
            "Asleep, stopped, or waiting in a way that the trace does not tell.",
        ),
        ("blocked_ns", Integer, "Uninterruptible."),
        (
            "unknown_ns",
            Integer,
            "Before its first event, or hidden by a loss.",
        ),
        ("user_ns", Integer, "Of running_ns, in user mode."),
        ("kernel_ns", Integer, "Of running_ns, in the kernel."),
        ("interrupted_ns", Integer, "Of running_ns, in interrupts."),
        ("stopped_ns", Integer, "Of sleeping_ns, stopped."),
        ("zombie_ns", Integer, "After its life, as a zombie."),
        (
            "not_running_ns",
            Integer,
            "Of unknown_ns, off the CPU in an RTOS that does not say why.",
        ),
    ],
};

pub static CPUS: Definition = Definition {
    name: "cpus",
    description: "Each CPU, with where its time went.",
    family: Family::States,
    columns: &[
        ("cpu", Integer, "Its number."),
        HOST,
        ("switches", Integer, "How often it changed threads."),
        ("busy_ns", Integer, "Running threads."),
        ("irq_ns", Integer, "In interrupt handlers."),
        ("softirq_ns", Integer, "In softirqs."),
        ("trap_ns", Integer, "In traps."),
        ("idle_ns", Integer, "Idle."),
        ("unknown_ns", Integer, "Not known."),
        (
            "between_threads_ns",
            Integer,
            "Of unknown_ns, from an RTOS's switch-out to the next switch-in.",
        ),
    ],
};

fn add_threads(
    out: &mut Writer<'_>,
    cast: &Cast,
    totals: &Totals,
    hosts: &[Option<&str>],
    window: Range<i64>,
) {
    for (id, track) in cast.threads() {
        let (trace, times, sums) = match id {
            ThreadId::Track(id) => match totals.thread(id) {
                Some(sums) => (
                    cast.timeline.machine_traces[track.machine],
                    [sums.begin, sums.end],
                    Some(sums),
                ),
                None => continue,
            },
            _ if track.begin >= window.end || track.end < window.start => continue,
            ThreadId::Bare { host, .. } => (
                host as usize,
                [track.begin.max(window.start), track.end.min(window.end)],
                None,
            ),
        };
        let figures = sums.map_or([Cell::Null; 13], |it| {
            [
                it.switch_ins,
                it.migrations,
                it.running,
                it.runnable,
                it.sleeping,
                it.blocked,
                it.unknown,
                it.user,
                it.kernel,
                it.interrupted,
                it.stopped,
                it.zombie,
                it.not_running,
            ]
            .map(Cell::from)
        });
        let who = [
            track.number.into(),
            track.pid.into(),
            name_of(Some(track)),
            hosts[trace].into(),
        ];
        out.push(&[&who[..], &times.map(Cell::from), &figures].concat());
    }
}

fn add_cpus(out: &mut Writer<'_>, timeline: &Timeline, totals: &Totals, hosts: &[Option<&str>]) {
    let mut cpus = Vec::from_iter(
        (0..)
            .zip(&timeline.tracks)
            .filter(|it| it.1.kind == TrackKind::Cpu),
    );
    cpus.sort_by_key(|(_, track)| (track.machine, track.number));
    for (id, track) in cpus {
        let (it, host) = (
            totals.cpu(id),
            hosts[timeline.machine_traces[track.machine]],
        );
        let figures = [
            it.switches,
            it.busy,
            it.irq,
            it.softirq,
            it.trap,
            it.idle,
            it.unknown + it.vacant,
            it.vacant,
        ];
        out.push(
            &[
                &[track.number.into(), host.into()][..],
                &figures.map(Cell::from),
            ]
            .concat(),
        );
    }
}

/// Hears of states for whichever of the tables are wanted, until the flag is set.
struct Listener<'a, 'w> {
    totals: Option<Totals>,
    stretches: Option<Stretches<'a, 'w>>,
    stop: &'a AtomicBool,
}

impl Sink for Listener<'_, '_> {
    fn change(&mut self, track: TrackId, change: Change) {
        if let Some(totals) = &mut self.totals {
            totals.change(track, change);
        }
        if let Some(stretches) = &mut self.stretches {
            stretches.change(track, change);
        }
    }

    fn switch_in(&mut self, cpu: TrackId, thread: Option<TrackId>, time: i64) {
        (self.totals.iter_mut()).for_each(|it| it.switch_in(cpu, thread, time));
    }

    fn migration(&mut self, thread: TrackId, time: i64) {
        (self.totals.iter_mut()).for_each(|it| it.migration(thread, time));
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// Writes each state once it has ended.
struct Stretches<'a, 'w> {
    cast: &'a Cast,
    scan: &'a Scan,
    hosts: &'a [Option<&'a str>],
    /// By state.
    categories: Vec<Option<&'static str>>,
    /// These two are by track.
    labels: Vec<String>,
    open: Vec<Option<Change>>,
    of_threads: Option<Writer<'w>>,
    of_cpus: Option<Writer<'w>>,
}

/// The thread or the interrupt that a change's value stands for.
fn other_of(cast: &Cast, state: State, change: Change) -> Option<&Track> {
    let is_track = matches!(
        state.info().detail,
        Detail::Track | Detail::Waker | Detail::Rival
    );
    track(cast, change.value).filter(|_| is_track)
}

impl Stretches<'_, '_> {
    #[inline]
    fn change(&mut self, id: TrackId, next: Change) -> Option<()> {
        let (own, timeline) = (track(self.cast, id)?, &self.cast.timeline);
        let (kind, end) = (own.kind, next.time);
        let out = match kind {
            TrackKind::Thread => self.of_threads.as_mut()?,
            TrackKind::Cpu => self.of_cpus.as_mut()?,
            _ => return None,
        };
        let change = self.open[id as usize].replace(next)?;
        let state = change.state.filter(|_| self.scan.has(Some(change.time)))?;
        let other = other_of(self.cast, state, change);
        let (cpu, thread) = match kind {
            TrackKind::Cpu => (
                Some(own.number),
                other.filter(|it| it.kind == TrackKind::Thread),
            ),
            _ => (
                (state.is_on_cpu() && change.cpu != Change::NO_CPU).then_some(change.cpu.into()),
                Some(own),
            ),
        };
        let texts = match (state.info().detail, other) {
            (Detail::Label, _) => &timeline.labels[..],
            (_, Some(_)) if kind == TrackKind::Thread || thread.is_none() => &self.labels,
            _ => &[],
        };
        let detail = texts.get(change.value as usize).map(String::as_str).into();
        out.push(&[
            change.time.into(),
            end.abs_diff(change.time).into(),
            cpu.into(),
            thread.map(|it| it.number).into(),
            thread.and_then(|it| it.pid).into(),
            name_of(thread),
            self.hosts[timeline.machine_traces[own.machine]].into(),
            state.info().id.into(),
            if kind == TrackKind::Cpu {
                detail
            } else {
                self.categories[state as usize].into()
            },
            detail,
        ]);
        Some(())
    }
}

pub fn read(reading: &mut Reading<'_>) {
    let (source, scan, stop) = (reading.source, reading.scan, reading.stop);
    let [threads, cpus, of_threads, of_cpus] =
        [&THREADS, &CPUS, &THREAD_STATES, &CPU_STATES].map(|it| reading.writer(it));
    let (hosts, has_stretches) = (source.hosts(), of_threads.is_some() || of_cpus.is_some());
    let cast = (has_stretches || threads.is_some())
        .then(|| source.cast(stop))
        .flatten();
    let mut listener = Listener {
        totals: (threads.is_some() || cpus.is_some()).then(|| Totals::new(scan.window())),
        stretches: cast
            .as_deref()
            .filter(|_| has_stretches)
            .map(|cast| Stretches {
                cast,
                scan,
                hosts: &hosts,
                categories: State::ALL.iter().map(|state| state.group()).collect(),
                labels: cast.timeline.tracks.iter().map(Track::label).collect(),
                open: vec![None; cast.timeline.tracks.len()],
                of_threads,
                of_cpus,
            }),
        stop,
    };
    let (system, jobs) = (source.for_states(), source.opening.jobs);
    let timeline = sillage_timeline::build_with(system, jobs, &mut listener, |batch| {
        reading.damage.see(batch)
    });
    reading
        .damage
        .warnings
        .extend_from_slice(&timeline.warnings);
    let Some(totals) = listener.totals else {
        return;
    };
    if let (Some(mut out), Some(cast)) = (threads, &cast) {
        add_threads(&mut out, cast, &totals, &hosts, scan.window());
    }
    if let Some(mut out) = cpus {
        add_cpus(&mut out, &timeline, &totals, &hosts);
    }
}
