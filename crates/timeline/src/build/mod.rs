//! One pass over a recording, through the adapter and the trackers, to a sink.

mod losses;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use foldhash::HashMap;
use sillage_model::pipeline::Batches;
use sillage_model::{Batch, EventClass, NO_TIME, Row, Thread, pipeline};
use sillage_system::{Matcher, Selection, System};

use crate::adapter::Adapter;
use crate::echoes::Echoes;
use crate::tracker::{Machine, Rtos, Tracker, Tracks};
use crate::{Loss, Scene, Sink, Timeline, Track, needs};
use losses::Timer;

/// `progress` is told how many more bytes have been read.
pub fn build(
    system: &System,
    jobs: usize,
    sink: &mut impl Sink,
    mut progress: impl FnMut(u64) + Send,
) -> Timeline {
    build_with(system, jobs, sink, |batch| progress(batch.input_bytes))
}

/// Like [`build`], for a caller that wants to see each batch, in order.
pub fn build_with<S: Sink>(
    system: &System,
    jobs: usize,
    sink: &mut S,
    mut see: impl FnMut(&Batch) + Send,
) -> Timeline {
    let first_time = first_time(system);
    let matcher = Matcher::all(sink.wants_descriptors());
    let mut batches: Box<dyn Batches> = match S::SEES_EVENTS {
        true => Box::new(Selection::new(system, &matcher).batches(system, &matcher)),
        false => Box::new(system.recording.merge(|_| None, None)),
    };
    let mut pass = Pass::new(system, Tracks::new(sink, first_time.unwrap_or(0)));
    pipeline::relay(jobs, &mut *batches, |batch| {
        pass.add(batch);
        see(batch);
        match pass.tracks.sink.is_stopped() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    pass.finish(first_time.is_some())
}

/// A pass whose batches its owner brings, for as long as a trace is being recorded.
pub struct Growing<'a, S>(Pass<'a, S>);

impl<'a, S: Sink> Growing<'a, S> {
    pub fn new(system: &'a System, sink: &'a mut S) -> Self {
        Self(Pass::new(
            system,
            Tracks::new(sink, first_time(system).unwrap_or(0)),
        ))
    }

    pub fn add(&mut self, batch: &Batch) {
        self.0.add(batch);
    }

    pub fn sink(&mut self) -> &mut S {
        self.0.tracks.sink
    }

    pub fn now(&self) -> i64 {
        self.0.now
    }

    pub fn tracks(&self) -> &[Track] {
        &self.0.tracks.list
    }

    /// As if the trace ended here, without the losses that ended before `since`.
    pub fn so_far(&mut self, since: i64) -> Timeline {
        let pass = &mut self.0;
        pass.losses.retain(|loss| loss.end >= since);
        let streams = &pass.system.recording.streams;
        let has_clock = streams.iter().any(|stream| stream.clock.is_some());
        Timeline {
            tracks: pass.tracks.so_far(pass.now),
            ..pass.describe(has_clock)
        }
    }
}

/// The records that perf makes up for what was there before it have the time 0.
fn first_time(system: &System) -> Option<i64> {
    let is_side_band = |class: &EventClass| class.name.starts_with("perf:");
    if system.classes().iter().any(is_side_band) {
        let (mut merge, mut batch) = (system.recording.merge(|_| None, None), Batch::default());
        while merge.fill(&mut batch) {
            if let Some(row) = batch.rows.iter().find(|row| row.cycles > 0) {
                return Some(row.time);
            }
        }
    }
    system.recording.first_time()
}

struct Pass<'a, S> {
    system: &'a System,
    adapter: Adapter<'a>,
    echoes: Echoes,
    tracks: Tracks<'a, S>,
    machines: Vec<Tracker<'a>>,
    machine_traces: Vec<usize>,
    /// By stream, if its events tell of states.
    streams: Vec<Option<StreamRole>>,
    /// What happens at times when no event does, the earliest on top.
    timers: BinaryHeap<Reverse<(i64, usize, Timer)>>,
    first_threads: HashMap<usize, Thread>,
    losses: Vec<Loss>,
    /// By class, for those that have a role in a map: whether an event has come.
    occurs: Vec<bool>,
    /// For each segment of the batch: its machine and its CPU there.
    places: Vec<Option<(usize, usize)>>,
    /// The same for scenes, which the events of user space have too.
    scenes: Vec<(Option<usize>, Option<usize>)>,
    /// The latest time so far. A stream's events can be a little out of order; states cannot.
    now: i64,
    events: u64,
}

#[derive(Clone, Copy)]
struct StreamRole {
    machine: usize,
    has_switches: bool,
    /// It has switches or wake-ups, so what it loses can concern any thread.
    schedules: bool,
}

impl<'a, S: Sink> Pass<'a, S> {
    fn new(system: &'a System, tracks: Tracks<'a, S>) -> Self {
        let mut pass = Self {
            system,
            adapter: Adapter::new(system),
            echoes: Echoes::new(system),
            machines: Vec::new(),
            machine_traces: Vec::new(),
            streams: Vec::new(),
            timers: BinaryHeap::new(),
            first_threads: HashMap::default(),
            losses: Vec::new(),
            occurs: vec![false; system.classes().len()],
            places: Vec::new(),
            scenes: Vec::new(),
            now: tracks.begin,
            events: 0,
            tracks,
        };
        let (recording, mut machines) = (&system.recording, HashMap::default());
        let tells: Vec<_> = recording
            .streams
            .iter()
            .map(|stream| {
                stream.clock.is_some()
                    && stream
                        .classes
                        .clone()
                        .any(|class| !pass.adapter.ignores(class))
            })
            .collect();
        let mut complete_since = vec![pass.now; recording.traces.len()];
        for (stream, _) in recording
            .streams
            .iter()
            .zip(&tells)
            .filter(|(_, tells)| **tells)
        {
            let since = &mut complete_since[stream.trace];
            *since = stream.span.map_or(*since, |(begin, _)| begin.max(*since));
        }
        for (index, stream) in recording.streams.iter().enumerate() {
            let role = tells[index].then(|| {
                let machine = *machines.entry(stream.trace).or_insert_with(|| {
                    pass.machine_traces.push(stream.trace);
                    pass.tracks.sink.added_machine(stream.trace);
                    let (machine, since) = (pass.machines.len(), complete_since[stream.trace]);
                    let recorded = pass.adapter.recorded[stream.trace];
                    pass.machines.push(match system.rtos_map(stream.trace) {
                        Some(map) => Tracker::Rtos(Box::new(Rtos::new(machine, map, since))),
                        None => Tracker::Linux(Machine::new(machine, recorded, since)),
                    });
                    machine
                });
                let has_switches =
                    system.may_have_switches(index) || pass.adapter.recorded[stream.trace].arrivals;
                StreamRole {
                    machine,
                    has_switches,
                    schedules: has_switches
                        || stream
                            .classes
                            .clone()
                            .any(|class| pass.adapter.wakes(class)),
                }
            });
            pass.streams.push(role);
            role.into_iter().for_each(|role| pass.prepare(index, role));
        }
        pass
    }

    fn add(&mut self, batch: &Batch) {
        self.events += batch.rows.len() as u64;
        self.places.clear();
        for segment in &batch.segments {
            let place = |role: StreamRole| {
                (
                    role.machine,
                    self.machines[role.machine].cpu(segment.cpu.unwrap_or(0), &mut self.tracks),
                )
            };
            self.places.push(self.streams[segment.stream].map(place));
        }
        self.scenes.clear();
        for segment in batch.segments.iter().filter(|_| S::SEES_EVENTS) {
            let machine_of = |trace| self.machine_traces.iter().position(|&own| own == trace);
            let machine = machine_of(self.system.recording.streams[segment.stream].trace)
                .or_else(|| machine_of(self.system.machine_of(segment.stream)));
            let cpu = machine.and_then(|it| self.machines[it].known_cpu(segment.cpu.unwrap_or(0)));
            self.scenes.push((machine, cpu));
        }
        let mut start = 0;
        for (before, gap) in &batch.gaps {
            self.follow(batch, &batch.rows[start..*before]);
            self.gap(gap);
            start = *before;
        }
        self.follow(batch, &batch.rows[start..]);
    }

    fn follow(&mut self, batch: &Batch, rows: &[Row]) {
        let (classes, mut next_timer) = (self.system.classes(), self.next_timer());
        for row in rows {
            if row.time >= next_timer {
                self.run_timers(row.time);
                next_timer = self.next_timer();
            }
            self.now = self.now.max(row.time);
            let class = row.class as usize;
            let is_echo =
                !self.adapter.ignores(class) && row.time != NO_TIME && self.track(batch, row);
            if S::SEES_EVENTS && self.tracks.sink.wants(class) && !is_echo && row.time != NO_TIME {
                let (machine, cpu) = self.scenes[row.segment as usize];
                let scene = Scene {
                    time: self.now,
                    tracks: &self.tracks.list,
                    machine,
                    tracker: machine.map(|machine| &self.machines[machine]),
                    cpu,
                };
                self.tracks.sink.event(&batch.event(row, classes), scene);
            }
        }
    }

    /// Returns true if the event only repeats another channel's.
    #[inline(always)]
    fn track(&mut self, batch: &Batch, row: &Row) -> bool {
        let Some(place @ (machine, cpu)) = self.places[row.segment as usize] else {
            return false;
        };
        let (class, classes) = (row.class as usize, self.system.classes());
        if let Some(label) = self.adapter.call(class, || batch.event(row, classes))
            && !self.echoes.may_echo(class)
            && let Tracker::Linux(machine) = &mut self.machines[machine]
        {
            machine.follow_call(cpu, self.now, label, &mut self.tracks);
            return false;
        }
        self.track_any(batch, row, place)
    }

    #[inline(never)]
    fn track_any(&mut self, batch: &Batch, row: &Row, place: (usize, usize)) -> bool {
        let ((machine, cpu), class, classes) = (place, row.class as usize, self.system.classes());
        let (tracks, time) = (&mut self.tracks, self.now);
        let machine = match &mut self.machines[machine] {
            Tracker::Linux(machine) => machine,
            Tracker::Rtos(rtos) => {
                if let Some(role) = self.system.role_of(class) {
                    self.occurs[class] = true;
                    rtos.follow(cpu, time, (role, &batch.event(row, classes)), tracks);
                }
                return false;
            }
        };
        let witness = (self.adapter).witness(class, || batch.event(row, classes));
        let mut is_echo = false;
        self.adapter.read(
            class,
            || batch.event(row, classes),
            |fact| {
                let stream = || batch.segments[row.segment as usize].stream;
                is_echo = self.echoes.may_echo(class) && self.echoes.is_echo(place, stream(), fact);
                if !is_echo {
                    if let Some(who) = witness {
                        machine.sight(cpu, time, who, &fact, tracks);
                    }
                    machine.follow(cpu, time, fact, tracks);
                }
            },
        );
        is_echo
    }

    fn finish(mut self, has_clock: bool) -> Timeline {
        let end = self.now;
        // Events were discarded after the last one that is there, too.
        self.timers
            .retain(|timer| matches!(timer.0.2, Timer::DiscardEnds(_)));
        self.run_timers(i64::MAX);
        self.machines
            .iter_mut()
            .for_each(|machine| machine.finish(end, &mut self.tracks));
        let timeline = self.describe(has_clock);
        Timeline {
            tracks: self.tracks.finish(end),
            ..timeline
        }
    }

    /// All but the tracks.
    fn describe(&self, has_clock: bool) -> Timeline {
        let (mut losses, end) = (self.losses.clone(), self.now);
        losses
            .iter_mut()
            .for_each(|loss| (loss.begin, loss.end) = (loss.begin.min(end), loss.end.min(end)));
        losses.sort_by_key(|loss| loss.begin);
        let mut warnings = self.adapter.warnings();
        warnings.extend(self.machines.iter().find_map(Tracker::warning));
        Timeline {
            begin: self.tracks.begin,
            end,
            events: self.events,
            machines: machine_names(self.system, &self.machine_traces),
            machine_traces: self.machine_traces.clone(),
            tracks: Vec::new(),
            missing: needs::missing(
                self.system,
                &self.adapter.recorded,
                &self.occurs,
                has_clock || self.events == 0,
            ),
            legend: crate::legend(self.system),
            warnings,
            labels: self.adapter.labels.clone(),
            losses,
        }
    }
}

pub(crate) fn machine_names(system: &System, traces: &[usize]) -> Vec<String> {
    let mut counts = HashMap::<String, usize>::default();
    let name = |&trace: &usize| {
        let is_rtos = system.rtos_map(trace).is_some();
        let trace = &system.recording.traces[trace];
        let whole = trace.paths[0].as_os_str();
        let last = trace.paths[0].file_name().filter(|_| is_rtos);
        let path = || last.unwrap_or(whole).display().to_string();
        let host = trace.env("hostname").map_or_else(path, String::from);
        match counts
            .entry(host.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1)
        {
            1 => host,
            count => format!("{host} ({count})"),
        }
    };
    traces.iter().map(name).collect()
}
