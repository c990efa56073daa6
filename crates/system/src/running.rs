//! Which thread runs on each CPU.
//!
//! What is known of a CPU depends only on that CPU's events since its last switch. A pass that
//! starts at that switch therefore gives the same answers as one that starts at the beginning.
//! The exception is a tracer whose switches have no names: its passes start at the beginning.

mod mapped;

use foldhash::HashMap;
use sillage_model::{Batch, Event, Gap, Row, Thread, ThreadName};

use crate::vocabulary::{Action, Naming, ThreadFields};
use crate::{Map, System};

const UNKNOWN: Thread = Thread {
    tid: None,
    name: ThreadName::EMPTY,
};

pub(crate) struct Running {
    /// By class: whether its events say nothing of threads.
    is_silent: Vec<bool>,
    cpus: Vec<Cpu>,
    cpu_indexes: HashMap<CpuKey, usize>,
    /// By stream, if it may hold switches: the first time after its end.
    switch_ends: Vec<Option<i64>>,
    /// For each segment of the batch, its index in `cpus`.
    segment_cpus: Vec<usize>,
    threads: Vec<Thread>,
    answers: Vec<u32>,
    names: mapped::Names,
}

/// A machine, and a CPU or else a stream.
type CpuKey = (usize, Result<u32, usize>);

#[derive(Clone)]
struct Cpu {
    thread: Thread,
    /// Where `thread` is in the batch's threads, once it is.
    answer: Option<u32>,
    /// The last thread that an event named itself, and where that is.
    named: Option<(Thread, u32)>,
    /// The earliest of the times below.
    next_change: i64,
    /// Who ran before the first switch, and from when switches were being recorded.
    first: Option<(i64, Thread)>,
    /// The end of a stretch in which switches may have been lost.
    doubt_ends: Option<i64>,
    /// After this, switches were no longer recorded.
    recording_ends: Option<i64>,
    /// The first time after its thread was switched out, until another is switched in.
    vacant_from: Option<i64>,
}

impl Cpu {
    fn set(&mut self, thread: Thread) {
        if thread != self.thread {
            (self.thread, self.answer) = (thread, None);
        }
    }

    #[cold]
    fn reach(&mut self, time: i64) {
        if let Some((_, thread)) = self.first.take_if(|(from, _)| time >= *from) {
            self.set(thread);
        }
        let ended = [
            &mut self.doubt_ends,
            &mut self.recording_ends,
            &mut self.vacant_from,
        ]
        .map(|end| end.take_if(|end| time >= *end));
        if ended != [None; 3] {
            self.set(UNKNOWN);
        }
        self.schedule();
    }

    fn schedule(&mut self) {
        let times = [
            self.first.map(|(from, _)| from),
            self.doubt_ends,
            self.recording_ends,
            self.vacant_from,
        ];
        self.next_change = times.into_iter().flatten().min().unwrap_or(i64::MAX);
    }

    fn rename(&mut self, naming: &Naming, event: &Event<'_>) {
        if self.thread.tid.is_some() && naming.tid(event) == self.thread.tid {
            let thread = naming.thread(event);
            if !thread.name.as_bytes().is_empty() {
                self.set(thread);
            }
        }
    }

    #[inline]
    fn answer(&mut self, threads: &mut Vec<Thread>) -> u32 {
        *self.answer.get_or_insert_with(|| add(threads, self.thread))
    }

    fn apply(
        &mut self,
        fields: &ThreadFields,
        event: &Event<'_>,
        threads: &mut Vec<Thread>,
    ) -> u32 {
        match fields.action.as_deref() {
            Some(Action::Switch { prev, .. }) => self.set(prev.thread(event)),
            Some(Action::Exec(exec)) => self.set(exec.after_exec(event)),
            Some(
                Action::Fork {
                    parent: current, ..
                }
                | Action::Exit(current),
            ) => self.set(current.thread(event)),
            Some(Action::Mention(naming)) => self.rename(naming, event),
            Some(Action::Mapped(_)) | None => {}
        }
        let answer = if fields.own_tid.is_some() || fields.own_name.is_some() {
            self.own_answer(fields, event, threads)
        } else {
            self.answer(threads)
        };
        if let Some(Action::Switch { next, .. }) = fields.action.as_deref() {
            self.set(next.thread(event));
            self.first = None;
        } else if self.recording_ends.is_none() {
            // With no switches to say when it leaves, an event's own thread tells nothing of the next.
            self.set(UNKNOWN);
        }
        answer
    }

    fn own_answer(
        &mut self,
        fields: &ThreadFields,
        event: &Event<'_>,
        threads: &mut Vec<Thread>,
    ) -> u32 {
        let own_tid = fields
            .own_tid
            .as_ref()
            .and_then(|tid| event.integer(tid)?.try_into().ok());
        // As it exits, a thread leaves its namespace and has no id there; perf then gives -1.
        let tid = own_tid
            .filter(|&tid| tid != -1 && (tid != 0 || !fields.is_namespaced))
            .or(self.thread.tid);
        let own_name = fields.own_name.as_ref().and_then(|name| event.text(name));
        let name = match own_name.filter(|name| !name.is_empty()) {
            Some(name) => name,
            None if tid == self.thread.tid && self.thread.name != ThreadName::EMPTY => {
                self.thread.name.as_bytes()
            }
            None => (fields.saved_name.as_ref())
                .and_then(|name| event.text(name))
                .unwrap_or_default(),
        };
        match &self.named {
            Some((last, answer)) if last.tid == tid && last.name.as_bytes() == name => *answer,
            _ => {
                let thread = Thread {
                    tid,
                    name: ThreadName::new(name),
                };
                self.named.insert((thread, add(threads, thread))).1
            }
        }
    }
}

fn add(threads: &mut Vec<Thread>, thread: Thread) -> u32 {
    if thread == UNKNOWN {
        return Row::NO_THREAD;
    }
    threads.push(thread);
    threads.len() as u32 - 1
}

impl Running {
    pub fn new(system: &System) -> Self {
        let streams = &system.recording.streams;
        let end = |stream: usize| {
            streams[stream]
                .span
                .map_or(i64::MAX, |(_, end)| end.saturating_add(1))
        };
        let mut running = Self {
            is_silent: system
                .thread_fields
                .iter()
                .map(ThreadFields::is_silent)
                .collect(),
            cpus: Vec::new(),
            cpu_indexes: HashMap::default(),
            switch_ends: (0..streams.len())
                .map(|s| system.may_have_switches(s).then(|| end(s)))
                .collect(),
            segment_cpus: Vec::new(),
            threads: Vec::new(),
            answers: Vec::new(),
            names: mapped::Names::new(system),
        };
        for (index, stream) in streams.iter().enumerate() {
            let (end, cpu) = (
                running.switch_ends[index],
                running.cpu_index(system, index, stream.cpu),
            );
            let cpu = &mut running.cpus[cpu];
            cpu.recording_ends = cpu.recording_ends.max(end);
            cpu.schedule();
        }
        running
    }

    /// For a pass that reads each stream from about `start_of(its index)` on.
    pub fn from(system: &System, start_of: impl Fn(usize) -> Option<i64>) -> Self {
        let mut running = Self::new(system);
        for (index, stream) in system.recording.streams.iter().enumerate() {
            let is_from_start =
                (start_of(index).zip(stream.span)).is_none_or(|(start, (first, _))| start <= first);
            if is_from_start
                && system.may_have_switches(index)
                && let Some((from, thread)) = crate::seek::first_thread(system, index)
            {
                running.begin_with(system, index, from, thread);
            }
        }
        running
    }

    /// Goes on under a system that has more classes or streams than the one so far.
    pub fn renew(&mut self, system: &System) {
        let old = std::mem::replace(self, Self::from(system, |_| None));
        for (key, index) in old.cpu_indexes {
            let mut cpu = old.cpus[index].clone();
            let own = *self.cpu_indexes.entry(key).or_insert_with(|| {
                self.cpus.push(cpu.clone());
                self.cpus.len() - 1
            });
            // Where switches were not recorded until now, nothing has been learnt.
            if cpu.recording_ends.is_some() {
                cpu.recording_ends = self.cpus[own].recording_ends;
                cpu.schedule();
                self.cpus[own] = cpu;
            }
        }
        self.names.take_over(old.names);
    }

    /// Tells who ran on a stream's CPU from `from` to its first switch.
    pub fn begin_with(&mut self, system: &System, stream: usize, from: i64, thread: Thread) {
        let cpu = self.cpu_index(system, stream, system.recording.streams[stream].cpu);
        let cpu = &mut self.cpus[cpu];
        if cpu.first.is_none_or(|(earlier, _)| from < earlier) {
            cpu.first = Some((from, thread));
            cpu.schedule();
        }
    }

    fn cpu_index(&mut self, system: &System, stream: usize, cpu: Option<u32>) -> usize {
        let key = (system.machine_of(stream), cpu.ok_or(stream));
        *self.cpu_indexes.entry(key).or_insert_with(|| {
            // Where events name their CPUs, the stream's switches are those of them all.
            let is_in_payload = system.map_of(key.0).is_some_and(Map::has_cpu_field);
            self.cpus.push(Cpu {
                thread: UNKNOWN,
                answer: None,
                named: None,
                next_change: i64::MAX,
                first: None,
                doubt_ends: None,
                recording_ends: self.switch_ends[stream].filter(|_| is_in_payload),
                vacant_from: None,
            });
            self.cpus.len() - 1
        })
    }

    /// Sets the thread of each row.
    pub fn attach(&mut self, system: &System, batch: &mut Batch) {
        self.segment_cpus.clear();
        for segment in &batch.segments {
            let cpu = self.cpu_index(system, segment.stream, segment.cpu);
            (self.cpus[cpu].answer, self.cpus[cpu].named) = (None, None);
            self.segment_cpus.push(cpu);
        }
        self.answers.clear();
        for (before, gap) in &batch.gaps {
            self.follow(system, batch, &batch.rows[self.answers.len()..*before]);
            self.doubt(system, gap);
        }
        self.follow(system, batch, &batch.rows[self.answers.len()..]);
        batch
            .rows
            .iter_mut()
            .zip(&self.answers)
            .for_each(|(row, &answer)| row.thread = answer);
        if batch.segments.iter().any(|segment| segment.is_late) {
            // Its CPU may have been switched since, unless the switches come the same way.
            let is_stale = |row: &&mut Row| {
                let segment = &batch.segments[row.segment as usize];
                segment.is_late
                    && self.switch_ends[segment.stream].is_none()
                    && system.thread_fields[row.class as usize].own_tid.is_none()
            };
            (batch.rows.iter_mut().filter(is_stale)).for_each(|row| row.thread = Row::NO_THREAD);
        }
        std::mem::swap(&mut batch.threads, &mut self.threads);
        self.threads.clear();
    }

    fn follow(&mut self, system: &System, batch: &Batch, rows: &[Row]) {
        let Self {
            is_silent,
            cpus,
            segment_cpus,
            threads,
            answers,
            names,
            ..
        } = self;
        answers.extend(rows.iter().map(|row| {
            let cpu = &mut cpus[segment_cpus[row.segment as usize]];
            if row.time >= cpu.next_change {
                cpu.reach(row.time);
            }
            if is_silent[row.class as usize] {
                return cpu.answer(threads);
            }
            let fields = &system.thread_fields[row.class as usize];
            let event = batch.event(row, system.classes());
            match fields.action.as_deref() {
                Some(Action::Mapped(role)) => cpu.play(role, &event, names, threads),
                _ => cpu.apply(fields, &event, threads),
            }
        }));
    }

    /// A lost switch could be anywhere in the gap, so what was learnt during it ends with it.
    fn doubt(&mut self, system: &System, gap: &Gap) {
        if gap.hides_events() && self.switch_ends[gap.stream].is_some() {
            let mut concerned = vec![self.cpu_index(system, gap.stream, gap.cpu)];
            let machine = system.machine_of(gap.stream);
            if gap.cpu.is_none() && system.map_of(machine).is_some_and(Map::has_cpu_field) {
                let all = self.cpu_indexes.iter().filter(|(key, _)| key.0 == machine);
                concerned.extend(all.map(|(_, &cpu)| cpu));
            }
            for cpu in concerned {
                let cpu = &mut self.cpus[cpu];
                cpu.set(UNKNOWN);
                (cpu.first, cpu.doubt_ends) = (None, cpu.doubt_ends.max(gap.end));
                cpu.schedule();
            }
        }
    }
}
