//! The tables of threads and CPUs: each stretch in one state, and their sums.

use std::sync::atomic::{AtomicBool, Ordering};

use sillage_analysis::{Cast, ThreadId};
use sillage_timeline::{Change, Detail, Sink, State, Timeline, Totals, Track, TrackId, TrackKind};

use crate::builder::Cell;
use crate::cases::{HOST, PID, THREAD, name_of, track};
use crate::table::Kind::{Integer, Text};
use crate::table::{Column, Definition, Origin, Reading};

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
    origin: Origin::States,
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
    read: |reading| reading.stretches(TrackKind::Thread),
};

pub static CPU_STATES: Definition = Definition {
    name: "cpu_states",
    description: "Each stretch that a CPU spent in one state. A CPU's own are in time order.",
    origin: Origin::States,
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
    read: |reading| reading.stretches(TrackKind::Cpu),
};

pub static THREADS: Definition = Definition {
    name: "threads",
    description: "Each thread, with where its time went. A reused id has a row for each thread.",
    origin: Origin::States,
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
    ],
    read: threads,
};

pub static CPUS: Definition = Definition {
    name: "cpus",
    description: "Each CPU, with where its time went.",
    origin: Origin::States,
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
    ],
    read: cpus,
};

fn threads(reading: &mut Reading<'_, '_>) -> Result<(), String> {
    let Some(cast) = reading.source.cast(reading.out.stop) else {
        return Ok(());
    };
    let ((_, totals), hosts, window) = (
        reading.totals(),
        reading.source.hosts(),
        reading.scan.window(),
    );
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
        let figures = sums.map_or([Cell::Null; 7], |it| {
            [
                it.switch_ins,
                it.migrations,
                it.running,
                it.runnable,
                it.sleeping,
                it.blocked,
                it.unknown,
            ]
            .map(Cell::from)
        });
        let who = [
            track.number.into(),
            track.pid.into(),
            name_of(Some(track)),
            hosts[trace].into(),
        ];
        reading
            .out
            .push(&[&who[..], &times.map(Cell::from), &figures].concat());
    }
    Ok(())
}

fn cpus(reading: &mut Reading<'_, '_>) -> Result<(), String> {
    let ((timeline, totals), hosts) = (reading.totals(), reading.source.hosts());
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
        ];
        reading.out.push(
            &[
                &[track.number.into(), host.into()][..],
                &figures.map(Cell::from),
            ]
            .concat(),
        );
    }
    Ok(())
}

/// Passes on what [`Totals`] hears, until the flag is set.
struct Stoppable<'a, S>(S, &'a AtomicBool);

impl<S: Sink> Sink for Stoppable<'_, S> {
    fn change(&mut self, track: TrackId, change: Change) {
        self.0.change(track, change);
    }

    fn switch_in(&mut self, cpu: TrackId, thread: Option<TrackId>, time: i64) {
        self.0.switch_in(cpu, thread, time);
    }

    fn migration(&mut self, thread: TrackId, time: i64) {
        self.0.migration(thread, time);
    }

    fn is_stopped(&self) -> bool {
        self.1.load(Ordering::Relaxed)
    }
}

/// Tells of each state of the tracks of one kind, with its end.
struct Stretches<'a, F> {
    tracks: &'a [Track],
    kind: TrackKind,
    open: Vec<Option<Change>>,
    tell: F,
}

impl<F: FnMut(&Track, State, Change, i64) + Send> Sink for Stretches<'_, F> {
    fn change(&mut self, id: TrackId, change: Change) {
        if let Some(track) = self
            .tracks
            .get(id as usize)
            .filter(|it| it.kind == self.kind)
            && let Some(
                open @ Change {
                    state: Some(state), ..
                },
            ) = self.open[id as usize].replace(change)
        {
            (self.tell)(track, state, open, change.time);
        }
    }
}

/// The thread or the interrupt that a change's value stands for.
fn other_of(cast: &Cast, state: State, change: Change) -> Option<&Track> {
    let is_track = matches!(
        state.info().detail,
        Detail::Track | Detail::Waker | Detail::Rival
    );
    track(cast, change.value).filter(|_| is_track)
}

impl Reading<'_, '_> {
    fn build<S: Sink>(&mut self, sink: S) -> (Timeline, S) {
        let (system, jobs) = (self.source.for_states(), self.source.opening.jobs);
        let mut sink = Stoppable(sink, self.out.stop);
        let timeline =
            sillage_timeline::build_with(system, jobs, &mut sink, |batch| self.damage.see(batch));
        (timeline, sink.0)
    }

    fn totals(&mut self) -> (Timeline, Totals) {
        self.build(Totals::new(self.scan.window()))
    }

    fn stretches(&mut self, kind: TrackKind) -> Result<(), String> {
        let (source, scan, stop) = (self.source, self.scan, self.out.stop);
        let Some(cast) = source.cast(stop) else {
            return Ok(());
        };
        let (timeline, hosts, out) = (&cast.timeline, source.hosts(), &mut *self.out);
        let labels = Vec::from_iter(timeline.tracks.iter().map(Track::label));
        let tell = |own: &Track, state: State, change: Change, end: i64| {
            if !scan.has(Some(change.time)) {
                return;
            }
            let other = other_of(&cast, state, change);
            let (cpu, thread) = match kind {
                TrackKind::Cpu => (
                    Some(own.number),
                    other.filter(|it| it.kind == TrackKind::Thread),
                ),
                _ => (
                    (state.is_on_cpu() && change.cpu != Change::NO_CPU)
                        .then_some(change.cpu.into()),
                    Some(own),
                ),
            };
            let texts = match (state.info().detail, other) {
                (Detail::Label, _) => &timeline.labels[..],
                (_, Some(_)) if kind == TrackKind::Thread || thread.is_none() => &labels,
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
                hosts[timeline.machine_traces[own.machine]].into(),
                state.info().id.into(),
                if kind == TrackKind::Cpu {
                    detail
                } else {
                    state.group().into()
                },
                detail,
            ]);
        };
        let (tracks, open) = (&timeline.tracks, vec![None; timeline.tracks.len()]);
        let mut sink = Stoppable(
            Stretches {
                tracks,
                kind,
                open,
                tell,
            },
            stop,
        );
        sillage_timeline::build_with(
            source.for_states(),
            source.opening.jobs,
            &mut sink,
            |batch| self.damage.see(batch),
        );
        Ok(())
    }
}
